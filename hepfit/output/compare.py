"""Comparing two runs or output folders."""

import os
from pathlib import Path

from hepfit.analysis.run_result import Run
from hepfit.core.errors import HepfitError
from hepfit.output.report.comparison_page import comparison_page, page_path
from hepfit.output.run_comparison import RunComparison, compared
from hepfit.output.store import load

RunLike = Run | str | os.PathLike[str]


def compare_runs(
    first: RunLike, second: RunLike, out: str | os.PathLike[str] | None = None
) -> RunComparison:
    """List what moved from one run to another: table cells, histograms, config keys and inputs.

    A shift is given in units of √(σ₁² + σ₂²), which holds only for independent events. So there
    is none for a result that both runs made from a common file, from copies of one, or from arrays
    in memory.

    Args:
        first: A run, or its output folder.
        second: The run to set beside it.
        out: An HTML file to write, with the figures of both runs overlaid. For a folder, the
            file is comparison.html in it.

    Returns:
        The ``changes`` of the results, those of the ``settings``, and the ``unchanged`` results.

    Example:
        >>> narrow = hf.run("dimuon.yaml", set={"fits.z.range": [70, 110]})
        >>> comparison = hf.compare_runs(run, narrow)
        >>> {change.result for change in comparison.changes}
        {'fits.z'}
    """
    for run in (first, second):
        if not isinstance(run, Run | str | os.PathLike):
            kind = type(run).__name__
            raise HepfitError(f"compare_runs needs two runs or output folders, not a {kind}")
    path = None if out is None else page_path(Path(out).expanduser())
    runs = [run if isinstance(run, Run) else load(run) for run in (first, second)]
    comparison = compared(*runs)
    if path is not None:
        page = comparison_page(comparison, dict(zip(_names(first, second), runs, strict=True)))
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(page, encoding="utf-8", errors="backslashreplace")
        except OSError as error:
            raise HepfitError(f"cannot write {path}: {error.strerror}") from error
    return comparison


def _names(first: RunLike, second: RunLike) -> tuple[str, str]:
    """Of each folder, the innermost part of its path that tells it from the other."""
    if isinstance(first, Run) or isinstance(second, Run):
        return "first", "second"
    paths = (reversed(Path(os.path.abspath(one)).parts) for one in (first, second))
    differing = (pair for pair in zip(*paths, strict=False) if pair[0] != pair[1])
    return next(differing, ("first", "second"))
