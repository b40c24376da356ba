"""The figures that a run draws for this block."""

from collections.abc import Iterator
from functools import partial

from hepfit.classify.tagging.stack_result import Stack
from hepfit.plot.canvas.drawing import Drawing
from hepfit.plot.spectra.stack_figure import stack


def drawings(result: Stack) -> Iterator[Drawing]:
    if result.parts or result.data.variances.any():
        yield Drawing("", partial(stack, result))
