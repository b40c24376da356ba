"""The ``histograms`` block."""

from functools import partial

from hepfit.config.histograms import HistogramEntry
from hepfit.data.request import Request
from hepfit.data.sample import given
from hepfit.histogram import Histogram, HistogramSums, bin_edges
from hepfit.pipeline.steps import Context, Steps, read


def steps(entry: HistogramEntry, context: Context) -> Steps[Histogram]:
    start = partial(HistogramSums, bin_edges(entry.bins, entry.range))
    request = Request(start, {"value": entry.value}, given(entry.cut), given(entry.weight))
    (filled,) = (yield from read({"value": (entry.sample, request)})).values()
    label = entry.value if entry.label is None else entry.label
    counted = "Events" if filled.per_event else "Entries"
    histogram: Histogram = filled.sums.freeze(label, entry.unit, counted)
    return histogram.model_copy(update={"warnings": filled.warnings + histogram.warnings})
