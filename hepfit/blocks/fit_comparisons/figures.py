"""The figures that a run draws for this block."""

from collections.abc import Iterator
from functools import partial

from hepfit.fitting.fit_result import FitComparison
from hepfit.plot.canvas.drawing import Drawing
from hepfit.plot.fits.comparison_figure import fit_comparison


def drawings(result: FitComparison) -> Iterator[Drawing]:
    if result.datasets:
        yield Drawing("", partial(fit_comparison, result))
