"""The kinds of histogram: plain, split into classes, and of two variables."""

from functools import partial
from typing import Any

from hepfit.blocks.blinding import blinded
from hepfit.blocks.context import Context, Steps, below, read, together
from hepfit.blocks.histograms.entry import HistogramEntry
from hepfit.blocks.histograms.steps import histograms_steps
from hepfit.blocks.true_classes import class_looks, resolved_classes
from hepfit.core.errors import HepfitError, under
from hepfit.core.grid import GridSums
from hepfit.core.histogram import MAX_BINS, Histogram
from hepfit.core.histogram_2d import Histogram2D
from hepfit.core.results import without_warnings_of
from hepfit.core.split_histogram import SplitHistogram
from hepfit.data.request import Request, given
from hepfit.expr import enclosed


def steps(entry: HistogramEntry, context: Context) -> Steps[Histogram | Histogram2D]:
    if entry.y is not None:
        return (yield from _two_variables(entry))
    if entry.classes or entry.preset or entry.truth:
        return (yield from _split(entry, context))
    return (yield from histograms_steps(entry, context))


def _split(entry: HistogramEntry, context: Context) -> Steps[SplitHistogram]:
    classes = resolved_classes(entry.classes, entry.preset, entry.truth)
    parts = [histograms_steps(entry, context)]
    for name, own in classes.items():
        changes = {
            "sample": own.sample or entry.sample,
            "cut": " && ".join(map(enclosed, given(entry.cut, own.cut))) or None,
            "weight": " * ".join(map(enclosed, given(entry.weight, own.weight))) or None,
        }
        part = histograms_steps(entry.model_copy(update=changes), context)
        parts.append(below(part, "classes", name) if entry.classes else part)
    whole, *found = yield from together(parts)
    if any(one.counted != whole.counted for one in found):
        raise HepfitError(
            "the classes would count objects, and the histogram events: "
            "classes per object need a value or a cut per object"
        )
    counted: dict[str, Any] = {"counted": "Jets" if entry.preset else whole.counted}
    histograms, looks = {}, class_looks(classes, entry.preset)
    for (name, own), one in zip(classes.items(), found, strict=True):
        origin = entry.model_copy(update={"sample": own.sample or entry.sample}).origin
        one = without_warnings_of(whole, blinded(one, origin, context.config))
        histograms[name] = one.model_copy(update=counted)
    return SplitHistogram(
        **dict(whole) | counted,
        classes=histograms,
        labels={name: look.label for name, look in looks.items()},
        colours={name: look.colour for name, look in looks.items()},
    )


def _two_variables(entry: HistogramEntry) -> Steps[Histogram2D]:
    assert entry.sample is not None
    assert entry.y is not None
    x = entry.variable.axis()
    with under("y"):
        y = entry.y.axis(max_bins=MAX_BINS // (len(x.edges) - 1))
    start = partial(GridSums, {"value": x.edges, "y": y.edges})
    columns = {"value": entry.variable.value, "y": entry.y.value}
    request = Request(start, columns, given(entry.cut), given(entry.weight))
    (filled,) = (yield from read({"value": (entry.sample, request)})).values()
    found = Histogram2D.of(filled.sums, x, y, "Events" if filled.per_event else "Entries")
    return found.model_copy(update={"warnings": filled.warnings + found.warnings})
