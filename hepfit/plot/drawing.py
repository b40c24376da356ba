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


def save_drawings(
    drawings: Iterable[tuple[Path, Drawing]],
    style: Style,
    workers: int | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> None:
    """Write each drawing to its path, in each of the style's formats, on ``workers`` cores."""
    import joblib

    jobs = [joblib.delayed(_save)(path, drawing, style) for path, drawing in drawings]
    # A new process pays for importing matplotlib, which only several figures earn back.
    processes = max(1, min(workers or joblib.cpu_count(), len(jobs) // 4))
    saved = joblib.Parallel(processes, return_as="generator_unordered", max_nbytes=None)(jobs)
    for done, _ in enumerate(saved, 1):
        progress(done, len(jobs))


def _save(path: Path, drawing: Drawing, style: Style) -> None:
    from hepfit.plot.canvas import styled

    # Without dates, a rerun gives the same bytes.
    undated = {"png": {}, "pdf": {"CreationDate": None}, "svg": {"Date": None}}
    with styled(style, detached=True):
        figure, _ = drawing.draw(style=style)
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
        for extension in style.formats:
            figure.savefig(f"{path}.{extension}", metadata=undated[extension])
