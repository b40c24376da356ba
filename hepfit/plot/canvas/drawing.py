"""The list of a result's plots, as jobs that any process can draw."""

import textwrap
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hepfit.core.errors import HepfitWarning
from hepfit.plot.canvas.style import Style


@dataclass(frozen=True)
class Drawing:
    """``draw(style=...)`` returns (figure, axes); it is a ``partial`` of a plot function.

    ``name`` follows the result's name in the file name, and is empty for its main plot.
    """

    name: str
    draw: Callable[..., tuple[Any, Any]]


def save_drawings(
    drawings: Iterable[tuple[Path, Drawing]],
    style: Style,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Write each drawing to its path, in each of the style's formats, on ``workers`` cores.

    One that fails must not lose the run: it gives a warning, and a picture that says so.
    """
    import joblib

    jobs = [joblib.delayed(_save)(path, drawing, style) for path, drawing in drawings]
    # A new process pays for importing matplotlib, which only several figures earn back.
    processes = max(1, min(workers or joblib.cpu_count(), len(jobs) // 4))
    saved = joblib.Parallel(processes, return_as="generator_unordered", max_nbytes=None)(jobs)
    for done, failure in enumerate(saved, 1):
        if failure:
            warnings.warn(failure, HepfitWarning, stacklevel=2)
        progress(done, len(jobs))


def _save(path: Path, drawing: Drawing, style: Style) -> str | None:
    """Returns what went wrong, if anything."""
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
