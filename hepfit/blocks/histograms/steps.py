"""The ``histograms`` block."""

from functools import partial

from hepfit.blocks.blinding import blinded
from hepfit.blocks.context import Context, Steps, read, stored_file
from hepfit.blocks.histograms.entry import HistogramEntry
from hepfit.core.histogram import Histogram, HistogramSums, bin_edges
from hepfit.data.request import Request, given
from hepfit.data.stored_objects import stored_histogram


def histograms_steps(entry: HistogramEntry, context: Context) -> Steps[Histogram]:
    histogram = yield from (_filled(entry) if entry.file is None else _stored(entry, context))
    return blinded(histogram, entry.origin, context.config)


def _filled(entry: HistogramEntry) -> Steps[Histogram]:
    assert entry.sample is not None
    assert entry.value is not None
    assert entry.bins is not None
    start = partial(HistogramSums, bin_edges(entry.bins, entry.range))
    request = Request(start, {"value": entry.value}, given(entry.cut), given(entry.weight))
    (filled,) = (yield from read({"value": (entry.sample, request)})).values()
    label = entry.value if entry.label is None else entry.label
    counted = "Events" if filled.per_event else "Entries"
    histogram: Histogram = filled.sums.freeze(label, entry.unit, counted)
    return histogram.model_copy(update={"warnings": filled.warnings + histogram.warnings})


def _stored(entry: HistogramEntry, context: Context) -> Steps[Histogram]:
    assert entry.file is not None
    assert entry.object is not None
    # Read at once, so that a check finds what is wrong with it.
    histogram = stored_histogram(stored_file(entry.file, context), entry.object)
    yield from read({})
    label = histogram.label if entry.label is None else entry.label
    return histogram.model_copy(update={"label": label, "unit": entry.unit})
