"""Drawing many figures on all cores."""

import warnings
from collections.abc import Iterable
from pathlib import Path

from hepfit.core.errors import HepfitWarning
from hepfit.core.progress import Progress, no_progress
from hepfit.plot.canvas.drawing import Drawing, save_drawing
from hepfit.plot.canvas.style import Style


def save_drawings(
    drawings: Iterable[tuple[Path, Drawing]],
    style: Style,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> dict[str, dict[str, str]]:
    """Returns the options that each figure could not use, by its name."""
    import joblib

    listed = list(drawings)
    jobs = [joblib.delayed(save_drawing)(path, drawing, style) for path, drawing in listed]
    # A new process pays for importing matplotlib, which only several figures earn back.
    processes = max(1, min(workers or joblib.cpu_count(), len(jobs) // 4))
    saved = joblib.Parallel(processes, return_as="generator", max_nbytes=None)(jobs)
    unused = {}
    for done, (drawn, (path, _)) in enumerate(zip(saved, listed, strict=True), 1):
        if drawn.failure:
            warnings.warn(drawn.failure, HepfitWarning, stacklevel=2)
        unused[path.name] = drawn.unused
        progress("drawing plots", done, len(jobs))
    return unused
