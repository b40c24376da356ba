"""The studies of a classifier at thresholds, over all thresholds, and across a split."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from hepfit.blocks.classifiers.setup import Fields, Setup
from hepfit.blocks.context import Steps, read
from hepfit.classify.metrics.calibration import calibration
from hepfit.classify.metrics.confusion_matrix import Confusions, confusion_at
from hepfit.classify.metrics.significance import significance
from hepfit.classify.metrics.threshold_scan import best, scan
from hepfit.classify.roc.score_result import ScoreResult
from hepfit.classify.splits.part_sums import PartSums, by_part
from hepfit.classify.splits.split import Split
from hepfit.core.errors import HepfitError, under


def split_columns(split: str | Mapping[str, str]) -> tuple[dict[str, str], tuple[str, ...]]:
    """The columns that ``PartSums`` reads, and the names of the parts if they are stated."""
    if isinstance(split, str):
        return {"split": split}, ()
    return {f"split {name}": cut for name, cut in split.items()}, tuple(split)


def _thresholds(setup: Setup) -> Steps[Fields]:
    entry = setup.entry
    if entry.confusion and not setup.points:
        raise HepfitError(
            "confusion needs working_points, such as {half: {threshold: 0.5}}", key=("confusion",)
        )
    if entry.significance:
        with under("significance"):
            entry.significance.check_names(setup.backgrounds)
    yield from read({})
    fields: Fields = {"warnings": _unscaled(setup)}
    for name, score in setup.results.items():
        for field, study in _asked(setup, score) if score.roc else ():
            # What only the entries reveal should not cost the rest of the run.
            try:
                fields.setdefault(field, {})[name] = study()
            except HepfitError as error:
                fields["warnings"].append(f"{name}: {field} is left out: {error}")
        if entry.best and score.roc:
            points = {}
            for key, wanted in entry.best.items():
                try:
                    points[key] = best(*_sides(score), **dict(wanted), beta=entry.beta)
                except HepfitError as error:
                    fields["warnings"].append(f"{name}: best '{key}' is left out: {error}")
            note = "Chosen on these same entries, which flatters the metric that was optimised."
            if points:
                found = Confusions(title="Best thresholds", points=points, note=note)
                fields.setdefault("best", {})[name] = found
    return fields


def _unscaled(setup: Setup) -> list[str]:
    entry, yields = setup.entry, setup.entry.significance
    mixed = any((entry.confusion, entry.scan, entry.best, entry.calibration, entry.split))
    as_yields = bool(yields and yields.unstated(setup.signal, setup.backgrounds))
    # One yield for several backgrounds is shared among them by their sums of weights.
    shared = yields and len(setup.backgrounds) > 1 and not isinstance(yields.background_yield, dict)
    return setup.unscaled(setup.context, as_yields) if mixed or as_yields or shared else []


def _sides(score: ScoreResult) -> tuple[Any, str, list[str]]:
    return score.bins, score.signal, list(score.roc)


def _asked(setup: Setup, score: ScoreResult) -> Iterator[tuple[str, Callable[[], Any]]]:
    entry, sides = setup.entry, _sides(score)
    if entry.confusion and score.working_points:
        points = {
            key: confusion_at(*sides, point.threshold, entry.beta)
            for key, point in score.working_points.items()
        }
        title = "Metrics at the working points"
        note = "Against all backgrounds together. The intervals take each threshold as fixed."
        yield "confusion", partial(Confusions, title=title, points=points, note=note)
    looks = score.label, score.range
    if entry.scan:
        yield "scan", partial(scan, *sides, entry.beta, entry.scan.metrics, *looks)
    if entry.significance:
        yield "significance", partial(significance, *sides, entry.significance, *looks)
    if entry.calibration:
        yield "calibration", partial(calibration, *sides, entry.calibration.bins)


def _split(setup: Setup) -> Steps[Fields]:
    if setup.entry.split is None:
        return {}
    columns, names = split_columns(setup.entry.split)
    requests = {}
    for name in setup.scores:
        sums, own = setup.score_sums(name)
        start = partial(PartSums, sums, names)
        for class_name in setup.classes:
            sample, request = setup.request(start, class_name, name, own | columns)
            requests[name, class_name] = sample, replace(request, narrow=True)
    filled = yield from read(requests)
    found, warnings = {}, []
    for name, result in setup.results.items():
        parts, doubts = by_part(
            {class_name: filled[name, class_name].sums for class_name in setup.classes}
        )
        warnings += doubts
        for class_name in setup.classes:
            warnings += [f"{class_name}: {text}" for text in filled[name, class_name].warnings]
            warnings += setup.repeats("the split", name, class_name, filled[name, class_name])
        thresholds = {key: point.threshold for key, point in result.working_points.items()}
        if result.roc and parts:
            looks = result.drop_missing, result.label, result.range
            found[name] = Split.of(parts, setup.signal, thresholds, setup.entry.beta, *looks)
    return {"split": found, "warnings": warnings}


STUDIES: list[Callable[[Setup], Steps[Fields]]] = [_thresholds, _split]
