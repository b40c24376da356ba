"""The ``multiclass`` block: histograms and matrices in one pass, errors of averages in a second."""

import itertools
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from hepfit.classify.averages import InfluenceSums
from hepfit.classify.class_sums import ClassSums, Layout
from hepfit.classify.many import ClassSplit, Judging, Multiclass
from hepfit.classify.parts import PartSums, by_part, part_title, spreads
from hepfit.classify.scores import EntryCount
from hepfit.classify.split import overtraining_checks, part_bins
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
    judged: dict[str | None, Judging] = {
        None: Judging(layout, {of: filled[of].sums for of in layout.labels}, entry.beta)
    }
    parts: dict[str, dict[str, ClassSums]] = {}
    if entry.split is not None:
        parts, doubts = by_part({of: filled[of, None].sums for of in layout.labels})
        warnings += doubts
    for part, sums in parts.items():
        with suppress(HepfitError):
            judged[part] = Judging(layout, sums, entry.beta)
        present = judged[part].present if part in judged else []
        if lacking := [of for of in judged[None].present if of not in present]:
            warnings.append(f"{part_title(part)} has no curves for {', '.join(lacking)}")

    second = yield from read(
        {
            (key, of): _request(
                entry,
                partial(InfluenceSums, layout, judging.averages.influence(of)),
                of,
                scores,
                _cut_for(entry, key),
            )
            for key, judging in judged.items()
            for of in judging.present
        }
    )

    def result(key: str | None, *arguments: Any, **fields: Any) -> Multiclass:
        sums = {of: second[key, of].sums for of in judged[key].present}
        return judged[key].result(sums, *arguments, **fields)

    split = None
    if parts:
        estimates = {part: result(part).estimates() if part in judged else {} for part in parts}
        split = ClassSplit(
            parts=tuple(parts),
            metrics=spreads(estimates),
            overtraining={name: _overtraining(parts, name) for name in judged[None].present},
        )
    return result(
        None,
        warnings,
        split=split,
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


def _cut_for(entry: MulticlassEntry, part: str | None) -> str | None:
    if part is None or entry.split is None:
        return None
    if isinstance(entry.split, str):
        return f"{enclosed(entry.split)} == {part}"
    return entry.split[part]


def _overlaps(entry: MulticlassEntry) -> dict[tuple[str, str], tuple[str, Request]]:
    requests = {}
    for (one, first), (other, second) in itertools.combinations(entry.classes.items(), 2):
        if (sample := first.sample or entry.sample) and sample == (second.sample or entry.sample):
            both = " && ".join(map(enclosed, given(first.cut, second.cut, entry.cut))) or "1"
            request = Request(EntryCount, {"any": "1"}, (both,), use_sample_weight=False)
            requests[one, other] = sample, request
    return requests


def _overtraining(parts: Mapping[str, Mapping[str, ClassSums]], name: str) -> dict[str, Any]:
    sums = {part: {of: own.scores[name] for of, own in parts[part].items()} for part in parts}
    return overtraining_checks(part_bins(sums), name, None)
