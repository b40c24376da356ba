"""The ``multiclass`` block: histograms and matrices in one pass, errors of averages in a second."""

import itertools
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from hepfit.classify.averages import InfluenceSums
from hepfit.classify.class_sums import ClassSums, Layout
from hepfit.classify.judging import Judging
from hepfit.classify.many import Multiclass
from hepfit.classify.parts import PartSums, by_part
from hepfit.classify.scores import EntryCount
from hepfit.config.judging import MulticlassEntry
from hepfit.data.request import Request
from hepfit.data.sample import given
from hepfit.errors import HepfitError
from hepfit.expr import enclosed
from hepfit.pipeline.judging import split_columns
from hepfit.pipeline.steps import Context, Steps, read


def steps(entry: MulticlassEntry, context: Context) -> Steps[Multiclass]:
    layout = Layout(list(entry.classes), entry.threshold, entry.groups, entry.missing)
    layout.check_one_each(entry.scores, "scores")
    scores = {f"score {name}": value for name, value in entry.scores.items()}
    start = partial(ClassSums, layout)
    requests: dict[Any, Any] = {of: _request(entry, start, of, scores) for of in layout.labels}
    if entry.split is not None:
        columns, names = split_columns(entry.split)
        for of in layout.labels:
            requests[of, None] = _request(
                entry, partial(PartSums, start, names), of, scores | columns
            )
    overlaps = _overlaps(entry)
    filled = yield from read(requests | overlaps)

    warnings = [f"{of}: {text}" for of in layout.labels for text in filled[of].warnings]
    warnings += [
        f"{count} entries are in both '{one}' and '{other}', and count in both"
        for one, other in overlaps
        if (count := filled[one, other].sums.entries)
    ]
    parts: dict[str, dict[str, ClassSums]] = {}
    cuts: dict[str | None, str] = {}
    if entry.split is not None:
        classes = {of: filled[of, None].sums for of in layout.labels}
        parts, doubts = by_part(classes)
        warnings += doubts
        is_text = any(sums.is_text for sums in classes.values())
        cuts = {part: _cut_for(entry.split, part, is_text) for part in parts}
    judging = Judging(layout, {of: filled[of].sums for of in layout.labels}, parts, entry.beta)
    again = {}
    for (part, of), influence in judging.influences():
        summed = partial(InfluenceSums, layout, influence)
        again[part, of] = _request(entry, summed, of, scores, cuts.get(part))
    second = yield from read(again)
    return judging.result(
        {subset: found.sums for subset, found in second.items()},
        warnings,
        class_labels={name: own.label for name, own in entry.classes.items() if own.label},
        class_colours={name: own.colour for name, own in entry.classes.items() if own.colour},
    )


def _request(
    entry: MulticlassEntry,
    start: Callable[[], Any],
    of: str,
    columns: Mapping[str, str],
    cut: str | None = None,
) -> tuple[str, Request]:
    own = entry.classes[of]
    if own.cut is None and own.sample is None:
        raise HepfitError("a class needs a cut or a sample", key=("classes", of))
    if not (sample := own.sample or entry.sample):
        raise HepfitError(f"class '{of}' has no sample: give the entry one")
    cuts, weights = given(entry.cut, own.cut, cut), given(entry.weight, own.weight)
    return sample, Request(start, columns, cuts, weights)


def _cut_for(split: str | Mapping[str, str], part: str, is_text: bool) -> str:
    if not isinstance(split, str):
        return split[part]
    quote = "" if not is_text else "'" if '"' in part else '"'
    return f"{enclosed(split)} == {quote}{part}{quote}"


def _overlaps(entry: MulticlassEntry) -> dict[tuple[str, str], tuple[str, Request]]:
    requests = {}
    for (one, first), (other, second) in itertools.combinations(entry.classes.items(), 2):
        if (sample := first.sample or entry.sample) and sample == (second.sample or entry.sample):
            both = " && ".join(map(enclosed, given(first.cut, second.cut, entry.cut))) or "1"
            request = Request(EntryCount, {"any": "1"}, (both,), use_sample_weight=False)
            requests[one, other] = sample, request
    return requests
