"""The ``histograms`` block."""

from functools import partial

from hepfit.blocks.blinding import blinded
from hepfit.blocks.context import Context, Steps, read, stored_file
from hepfit.blocks.histograms.entry import HistogramEntry
from hepfit.core.histogram import Histogram, HistogramSums
from hepfit.data.request import given, spectrum_request
from hepfit.data.stored_objects import stored_histogram


def histograms_steps(entry: HistogramEntry, context: Context) -> Steps[Histogram]:
    histogram = yield from (_filled(entry) if entry.file is None else _stored(entry, context))
    return blinded(histogram, entry.origin, context.config)


def _filled(entry: HistogramEntry) -> Steps[Histogram]:
    assert entry.sample is not None
    variable, cuts, weights = entry.variable, given(entry.cut), given(entry.weight)
    axis = variable.axis()
    request = spectrum_request(
        partial(HistogramSums, axis.edges), {"value": variable.value}, cuts, weights
    )
    (filled,) = (yield from read({"value": (entry.sample, request)})).values()
    counted = "Events" if filled.per_event else "Entries"
    histogram: Histogram = filled.sums.freeze(axis.label, axis.unit, counted)
    return histogram.model_copy(update={"warnings": filled.warnings + histogram.warnings})


def _stored(entry: HistogramEntry, context: Context) -> Steps[Histogram]:
    assert entry.file is not None
    assert entry.object is not None
    # Read at once, so that a check finds what is wrong with it.
    histogram = stored_histogram(stored_file(entry.file, context), entry.object)
    yield from read({})
    label = histogram.label if entry.label is None else entry.label
    return histogram.model_copy(update={"label": label, "unit": entry.unit})
