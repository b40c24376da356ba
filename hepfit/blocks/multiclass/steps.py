"""The ``multiclass`` block: histograms and matrices in one pass, errors of averages in a second."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from hepfit.blocks.context import Context, Steps, read, together
from hepfit.blocks.metric_keys import part_cuts, split_columns
from hepfit.blocks.multiclass.entry import MulticlassEntry
from hepfit.blocks.true_classes import TrueClasses, class_looks, resolved_classes
from hepfit.classify.multiclass.auc_averages import InfluenceSums
from hepfit.classify.multiclass.class_sums import ClassSums, Layout
from hepfit.classify.multiclass.multiclass_result import ClassVariation, Multiclass
from hepfit.classify.multiclass.two_passes import Judging, under_variation
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.classify.splits.part_pairs import pair_columns
from hepfit.classify.splits.part_sums import PartSums, by_part
from hepfit.core.event_pairs import EVENT
from hepfit.core.ordered_histogram import shared_bins
from hepfit.data.request import given


def multiclass_steps(
    entry: MulticlassEntry, context: Context
) -> Steps[Multiclass | ClassVariation]:
    layout = Layout(list(entry.classes), entry.threshold, entry.groups, entry.missing)
    layout.check_one_each(entry.scores, "scores")
    scores = {f"score {name}": value for name, value in entry.scores.items()}
    start = partial(ClassSums, layout)
    truth = TrueClasses(entry, resolved_classes(entry.classes))
    if context.variation is not None:
        return (yield from _varied(entry, layout, truth, scores, context))
    requests: dict[Any, Any] = {
        name: truth.request(start, name, None, scores) for name in layout.labels
    }
    if entry.split is not None:
        columns, names = split_columns(entry.split)
        requests |= truth.each_class(partial(PartSums, start, names), None, scores | columns)
    both: list[Steps[Any]] = [read(requests), truth.overlaps()]
    filled, warnings = yield from together(both)

    warnings += [f"{name}: {text}" for name in layout.labels for text in filled[name].warnings]
    warnings += truth.unscaled(context)
    parts: dict[str, dict[str, ClassSums]] = {}
    cuts: dict[Any, str] = {}
    if entry.split is not None:
        classes = {name: filled[None, name].sums for name in layout.labels}
        parts, doubts = by_part(classes)
        warnings += doubts
        cuts = part_cuts(entry.split, parts, classes.values())
    whole = {name: filled[name].sums for name in layout.labels}
    judging = Judging(layout, whole, parts, entry.beta)
    again: dict[Any, Any] = {}
    context.from_nominal("bins", judging.judged[None].bins)
    for (part, name), influence in judging.influences():
        summed = partial(InfluenceSums, layout, influence)
        again[part, name] = truth.request(summed, name, None, scores, given(cuts.get(part)))
    if parts and not all(filled[None, name].per_event for name in layout.labels):
        for name, paired in judging.pairs().items():
            again[name] = truth.request(paired, name, None, scores | pair_columns(EVENT, cuts))
    second = {subset: found.sums for subset, found in (yield from read(again)).items()}
    pairs = {name: second.pop(name) for name in layout.labels if name in second}
    return judging.result(second, pairs, warnings, classes=class_looks(truth.classes))


def _varied(
    entry: MulticlassEntry,
    layout: Layout,
    truth: TrueClasses,
    scores: Mapping[str, str],
    context: Context,
) -> Steps[ClassVariation]:
    """With fewer bins, and without the split or the errors of the averages."""
    histograms = len(layout.labels) * (len(layout.labels) + len(layout.groups))
    max_bins = shared_bins(histograms * len(truth.variations_of_samples(context)))
    requests = {}
    for name in layout.labels:
        is_varied = context.is_varied(*truth.request(None, name, None, scores))
        start = partial(ClassSums, layout, max_bins) if is_varied else partial(ClassSums, layout)
        requests[name] = truth.request(start, name, None, scores)
    filled = yield from read(requests)
    redefined = {
        key for key, text in entry.scores.items() if truth.are_redefined(context, None, text)
    }
    nominal = {
        name: None if redefined.intersection(layout.groups.get(name, [name])) else bins
        for name, bins in context.from_nominal("bins", dict[str, ScoreBins]()).items()
    }
    sums = {name: part.sums for name, part in filled.items()}
    warnings = [f"{name}: {text}" for name, part in filled.items() for text in part.warnings]
    return under_variation(layout, sums, entry.beta, nominal, warnings)
