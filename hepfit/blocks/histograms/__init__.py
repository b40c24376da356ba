"""The ``histograms`` block."""

from collections.abc import Iterator
from functools import partial

from hepfit import plot
from hepfit.blocks.block import Block
from hepfit.blocks.histograms.entry import HistogramEntry
from hepfit.blocks.histograms.kinds import steps
from hepfit.blocks.histograms.ratio import as_correction
from hepfit.core.histogram import Histogram
from hepfit.core.histogram_2d import Histogram2D
from hepfit.plot.canvas.drawing import Drawing


def drawings(result: Histogram | Histogram2D) -> Iterator[Drawing]:
    parts = getattr(result, "classes", {"": result}).values()
    if any((one.variances > 0).any() for one in parts):
        yield Drawing("", partial(plot.histogram, result))


BLOCK: Block = Block(
    "Histograms to fill or to take from a file.",
    HistogramEntry,
    steps,
    drawings,
    with_variations=lambda nominal, varied: nominal.with_variations(varied),
    as_correction=as_correction,
)
