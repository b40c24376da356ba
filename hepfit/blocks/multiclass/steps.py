"""The ``multiclass`` block: histograms and matrices in one pass, errors of averages in a second."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from hepfit.blocks.context import Context, Steps, read, together
from hepfit.blocks.metric_keys import split_columns
from hepfit.blocks.multiclass.entry import MulticlassEntry
from hepfit.blocks.true_classes import TrueClasses, class_looks, resolved_classes
from hepfit.classify.multiclass.auc_averages import InfluenceSums
from hepfit.classify.multiclass.class_sums import ClassSums, Layout
from hepfit.classify.multiclass.multiclass_result import Multiclass
from hepfit.classify.multiclass.two_passes import Judging
from hepfit.classify.splits.part_sums import PartSums, by_part
from hepfit.data.request import given
from hepfit.expr import enclosed


def multiclass_steps(entry: MulticlassEntry, context: Context) -> Steps[Multiclass]:
    layout = Layout(list(entry.classes), entry.threshold, entry.groups, entry.missing)
    layout.check_one_each(entry.scores, "scores")
    scores = {f"score {name}": value for name, value in entry.scores.items()}
    start = partial(ClassSums, layout)
    truth = TrueClasses(entry, resolved_classes(entry.classes))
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
    cuts: dict[str | None, str] = {}
    if entry.split is not None:
        classes = {name: filled[None, name].sums for name in layout.labels}
        parts, doubts = by_part(classes)
        warnings += doubts
        is_text = any(sums.with_text for sums in classes.values())
        cuts = {part: _cut_for(entry.split, part, is_text) for part in parts}
    whole = {name: filled[name].sums for name in layout.labels}
    judging, again = Judging(layout, whole, parts, entry.beta), {}
    for (part, name), influence in judging.influences():
        summed = partial(InfluenceSums, layout, influence)
        again[part, name] = truth.request(summed, name, None, scores, given(cuts.get(part)))
    second = {subset: found.sums for subset, found in (yield from read(again)).items()}
    return judging.result(second, warnings, classes=class_looks(truth.classes))


def _cut_for(split: str | Mapping[str, str], part: str, is_text: bool) -> str:
    if not isinstance(split, str):
        return split[part]
    quote = "" if not is_text else "'" if '"' in part else '"'
    return f"{enclosed(split)} == {quote}{part}{quote}"
