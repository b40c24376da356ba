"""The list of a result's plots, as jobs that any process can draw."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hepfit.plot.style import Style


@dataclass(frozen=True)
class Drawing:
    """``draw(style=...)`` returns (figure, axes); it is a ``partial`` of a plot function.

    ``name`` follows the result's name in the file name, and is empty for its main plot.
    """

    name: str
    draw: Callable[..., tuple[Any, Any]]


def save_drawings(drawings: Iterable[tuple[Path, Drawing]], style: Style) -> None:
    """Write each drawing to its path, in each of the style's formats."""
    from hepfit.plot.canvas import styled

    for path, drawing in drawings:
        with styled(style, detached=True):
            figure, _ = drawing.draw(style=style)
            for extension in style.formats:
                figure.savefig(f"{path}.{extension}")
