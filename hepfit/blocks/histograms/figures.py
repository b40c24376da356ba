"""The figures that a run draws for this block."""

from collections.abc import Iterator
from functools import partial

from hepfit.core.histogram import Histogram
from hepfit.plot.canvas.drawing import Drawing
from hepfit.plot.spectra.histogram_figure import histogram


def drawings(result: Histogram) -> Iterator[Drawing]:
    if (result.variances > 0).any():
        yield Drawing("", partial(histogram, result))
