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
) -> None:
    import joblib

    jobs = [joblib.delayed(save_drawing)(path, drawing, style) for path, drawing in drawings]
    # A new process pays for importing matplotlib, which only several figures earn back.
    processes = max(1, min(workers or joblib.cpu_count(), len(jobs) // 4))
    saved = joblib.Parallel(processes, return_as="generator_unordered", max_nbytes=None)(jobs)
    for done, failure in enumerate(saved, 1):
        if failure:
            warnings.warn(failure, HepfitWarning, stacklevel=2)
        progress("drawing plots", done, len(jobs))
