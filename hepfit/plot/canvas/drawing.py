"""The list of a result's plots, as jobs that any process can draw."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hepfit.plot.canvas.style import Style


@dataclass(frozen=True)
class Drawing:
    """``draw(style=...)`` returns (figure, axes); it is a ``partial`` of a plot function.

    ``name`` follows the result's name in the file name, and is empty for its main plot.
    """

    name: str
    draw: Callable[..., tuple[Any, Any]]


def save_drawing(path: Path, drawing: Drawing, style: Style) -> str | None:
    """Write a file in each of the style's formats, and return what went wrong, if anything.

    One that fails must not lose the run: its picture says so.
    """
    from hepfit.plot.canvas.figure import new_figure, styled

    with styled(style, detached=True):
        try:
            _write(drawing.draw(style=style)[0], path, style)
        except OSError:
            raise
        except Exception as error:
            failure = f"the plot {path.name} could not be drawn: {type(error).__name__}: {error}"
            notice = new_figure((8, 2.5))
            text = textwrap.fill(ascii(failure)[1:-1], 64, max_lines=6)
            notice.text(0.5, 0.5, text, ha="center", va="center", size=14, parse_math=False)
            _write(notice, path, style)
            return failure
    return None


def _write(figure: Any, path: Path, style: Style) -> None:
    # Laid out once for all formats: with any engine left, each savefig would draw twice.
    if figure.axes:
        figure.get_layout_engine().execute(figure)
    figure.set_layout_engine(None)
    # Without dates, a rerun gives the same bytes.
    undated = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
    for extension in style.formats:
        figure.savefig(f"{path}.{extension}", metadata=undated[extension])
