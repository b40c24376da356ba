"""The list of a result's plots, as jobs that any process can draw."""

import io
import textwrap
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from hepfit.core.errors import HepfitError
from hepfit.plot.canvas.options import merged
from hepfit.plot.canvas.style import Style

# The name under which a figure notes that it failed with its options as a whole.
ALL_OPTIONS = ""


@dataclass(frozen=True)
class Drawing:
    """``draw(style=...)`` returns (figure, axes); it is a ``partial`` of a plot function.

    ``name`` follows the result's name in the file name, and is empty for its main plot.
    ``options`` are those that the config's ``plots`` give it, and an overlay ``is_asked_for``
    there: if such a figure cannot be drawn, the config is at fault.
    """

    name: str
    draw: Callable[..., tuple[Any, Any]]
    options: dict[str, Any] = field(default_factory=dict)
    is_asked_for: bool = False
    topic: str = ""  # as that of a table

    def figure(self, style: Style) -> Any:
        own = getattr(self.draw, "keywords", {})
        shared = {key: value for key, value in own.items() if key in self.options}
        return self.draw(style=style, **merged(shared, self.options))[0]


class Drawn(NamedTuple):
    """What went wrong, if anything, and why each ``unused`` option could not be used."""

    failure: str | None
    unused: dict[str, str]


def save_drawing(path: Path, drawing: Drawing, style: Style) -> Drawn:
    """Write a file in each of the style's formats.

    One that fails must not lose the run: its picture says so.
    """
    from hepfit.plot.canvas.canvas import noting_unused_options
    from hepfit.plot.canvas.figure import new_figure, styled
    from hepfit.plot.canvas.shared_work import shared_work

    fonts = repr([style.experiment, style.rc, *map(drawing.options.get, ("experiment", "rc"))])
    with styled(style, detached=True), shared_work(fonts), noting_unused_options() as unused:
        try:
            _write(drawing.figure(style), path, style)
        except OSError:
            raise
        except Exception as error:
            failure = f"the plot {path.name} could not be drawn: {type(error).__name__}: {error}"
            notice = new_figure((8, 2.5))
            text = textwrap.fill(ascii(failure)[1:-1], 64, max_lines=6)
            notice.text(0.5, 0.5, text, ha="center", va="center", size=14, parse_math=False)
            _write(notice, path, style)
            if (drawing.options or drawing.is_asked_for) and isinstance(error, HepfitError):
                return Drawn(None, {ALL_OPTIONS: str(error)})
            return Drawn(failure, {})
    return Drawn(None, unused)


def _write(figure: Any, path: Path, style: Style) -> None:
    from hepfit.plot.canvas.quick_layout import lay_out

    with figure.own_settings():
        lay_out(figure)
    # With any engine left, each format would be drawn twice.
    figure.set_layout_engine(None)
    # Without dates, a rerun gives the same bytes.
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
    for extension in style.formats:
        if extension == "png":
            _write_png(figure, f"{path}.png")
        else:
            figure.savefig(f"{path}.{extension}", metadata=undated[extension])


def _write_png(figure: Any, file: str) -> None:
    """Without the alpha channel where nothing is transparent, which is quicker and smaller."""
    import numpy as np
    from PIL import Image  # it comes with matplotlib

    figure.savefig(io.BytesIO(), format="raw")
    renderer = figure.canvas.renderer
    pixels = np.asarray(renderer.buffer_rgba())
    image = Image.fromarray(pixels)
    image = image.convert("RGB") if pixels[..., 3].min() == 255 else image
    image.save(file, compress_level=3, dpi=(renderer.dpi, renderer.dpi))
