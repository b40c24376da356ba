"""The ``histograms`` block."""

from collections.abc import Iterator
from functools import partial

from hepfit import plot
from hepfit.blocks.block import Block
from hepfit.blocks.histograms.entry import HistogramEntry
from hepfit.blocks.histograms.ratio import as_correction
from hepfit.blocks.histograms.steps import histograms_steps
from hepfit.core.histogram import Histogram
from hepfit.plot.canvas.drawing import Drawing


def drawings(result: Histogram) -> Iterator[Drawing]:
    if (result.variances > 0).any():
        yield Drawing("", partial(plot.histogram, result))


BLOCK: Block = Block(
    "Histograms to fill or to take from a file.",
    HistogramEntry,
    histograms_steps,
    drawings,
    with_variations=Histogram.with_variations,
    as_correction=as_correction,
)
