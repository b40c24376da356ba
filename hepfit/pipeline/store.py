"""The output folder."""

import os
import tempfile
from pathlib import Path

from hepfit.pipeline.blocks import Run, drawings_of
from hepfit.pipeline.encoding import read_results, write_results
from hepfit.plot.drawing import save_drawings


def save(run: Run, out: Path, plots: bool) -> None:
    (out / "plots").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out) as name:
        staging = Path(name)
        write_results(run, staging)
        if plots:
            (staging / "plots").mkdir()
            jobs = [
                (staging / "plots" / "_".join(filter(None, (block, entry, drawing.name))), drawing)
                for block, entry, result in run.entries()
                for drawing in drawings_of(block, result)
            ]
            save_drawings(jobs, run.style)
        for file in [path for path in staging.rglob("*") if path.is_file()]:
            file.replace(out / file.relative_to(staging))


def load(folder: str | os.PathLike[str]) -> Run:
    """The results of an earlier run, from its output folder."""
    return read_results(Path(folder))
