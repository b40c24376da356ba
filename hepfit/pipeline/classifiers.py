"""The ``classifiers`` block: score histograms in one pass, and what needs thresholds in a second.

A study is a generator ``study(setup)`` that returns fields of ``Classifier``. It runs beside
``_scores``: after its first ``read``, ``setup.results`` is filled, and it may ``read`` once more.
"""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from hepfit.classify.classifier import Classifier
from hepfit.classify.paired import Lookup, PairedSums, compare
from hepfit.classify.result import ScoreResult
from hepfit.classify.scores import EntryCount, ScoreSums, why_left_out
from hepfit.classify.working_points import Target
from hepfit.config.classifiers import ClassifierEntry
from hepfit.data.request import Request
from hepfit.data.sample import given
from hepfit.errors import HepfitError, known_name, under
from hepfit.expr import enclosed
from hepfit.pipeline import judging, tagging
from hepfit.pipeline.classifier_setup import Setup
from hepfit.pipeline.steps import Context, Steps, announce, read, result_of, together

Fields = dict[str, Any]
STUDIES: list[Callable[[Setup], Steps[Fields]]] = [*judging.STUDIES, *tagging.STUDIES]


def steps(entry: ClassifierEntry, context: Context) -> Steps[Classifier]:
    setup = Setup(entry, context)

    def analysis() -> Steps[list[Fields]]:
        return together([study(setup) for study in (_scores, _overlaps, *STUDIES)])

    if borrowed := _borrowed_points(setup):
        yield from announce(analysis())
        for name, source in borrowed.items():
            other: Classifier = yield from result_of("classifiers", source)
            for score, targets in setup.targets.items():
                if point := other.scores[score].working_points.get(name):
                    targets[name] = Target(kind="threshold", value=point.threshold)
    parts = yield from analysis()
    warnings = [warning for part in parts for warning in part.pop("warnings", ())]
    return Classifier(
        signal=setup.signal,
        reference=entry.reference,
        classes=setup.class_looks,
        curves=setup.curve_look,
        warnings=tuple(dict.fromkeys(warnings)),
        **{field: value for part in parts for field, value in part.items()},
    )


def _borrowed_points(setup: Setup) -> dict[str, str]:
    borrowed = {name: point.derived_on for name, point in setup.points.items() if point.derived_on}
    classifiers = setup.context.config.classifiers
    for name, source in borrowed.items():
        with under("working_points", name, "derived_on"):
            other = Setup(classifiers[known_name(source, classifiers, "classifier")], setup.context)
            known_name(name, other.points, f"working point in '{source}' named")
            for score, own in setup.scores.items():
                known_name(score, other.scores, f"score in '{source}' named")
                if own.sign != other.scores[score].sign:
                    raise HepfitError(f"lower_is_signal of '{score}' differs in '{source}'")
    return borrowed


def _scores(setup: Setup) -> Steps[Fields]:
    filled = yield from read(dict(_score_requests(setup)))
    for name, score in setup.scores.items():
        entry = score.entry
        sums = {of: filled[name, of, None].sums for of in setup.classes}
        targets = {
            key: setup.targets[name][key] for key in setup.points if key in setup.targets[name]
        }
        looks = {"label": entry.label or name, "colour": entry.colour}
        result = ScoreResult.of(
            sums, setup.signal, targets, entry.drop_missing, entry.range, **looks
        )
        varied = {
            variation: {of: filled[name, of, variation].sums for of in setup.classes}
            for variation in setup.entry.variations
            if (name, setup.signal, variation) in filled
        }
        setup.results[name] = result.with_variations(varied) if varied else result
    warnings = [f"{of}: {text}" for (_, of, _), part in filled.items() for text in part.warnings]
    warnings += _left_out(setup)
    warnings += _take_shared_warnings(setup.results)
    counted = "events" if all(part.per_event for part in filled.values()) else "entries"
    return {
        "scores": (yield from _compared(setup)),
        "counted": "jets" if setup.preset else counted,
        "warnings": warnings,
    }


def _score_requests(setup: Setup) -> Iterator[tuple[Any, tuple[str, Request]]]:
    for name, variation in setup.entry.variations.items():
        for score in variation.scores:
            known_name(score, setup.scores, "score", ("variations", name, "scores", score))
    for (name, score), of in itertools.product(setup.scores.items(), setup.classes):
        fixed = sorted({t.value for t in setup.targets[name].values() if t.kind == "threshold"})
        # A sentinel in a probability is not one in the discriminant.
        marked = {"missing": score.is_missing} if score.probabilities and score.is_missing else {}
        start = partial(ScoreSums, () if marked else score.entry.missing, fixed, score.sign)
        sample, request = setup.request(start, of, name, {"score": score.value} | marked)
        request = replace(request, narrow=True)
        yield (name, of, None), (sample, request)
        for key, variation in setup.entry.variations.items():
            if variation.weight is None and name not in variation.scores:
                continue
            columns = {"score": variation.scores.get(name, score.value)} | marked
            varied = replace(request, columns=columns)
            if variation.weight is not None:
                weights = given(variation.weight, setup.classes[of].weight)
                varied = replace(varied, weights=weights, use_sample_weight=False)
            yield (name, of, key), (sample, varied)
        # As typed, so that a mistake in one is reported at its own line.
        typed = dict(enumerate(given(*score.inputs, setup.entry.truth)))
        yield (name, of, 0), setup.request(None, of, name, {str(i): t for i, t in typed.items()})


def _take_shared_warnings(results: dict[str, ScoreResult]) -> list[str]:
    """What holds for several scores alike is said once, for the classifier."""
    first, *others = results.values()
    shared = [text for text in first.warnings if others and all(text in o.warnings for o in others)]
    for name, result in results.items():
        own = tuple(text for text in result.warnings if text not in shared)
        results[name] = result.model_copy(update={"warnings": own})
    return shared


def _left_out(setup: Setup) -> Iterator[str]:
    for name, result in setup.results.items():
        for of, counts in result.counts.items():
            if of not in result.bins.sumw:
                whose = f"{name}: " if counts.entries or setup.scores[name].entry.sample else ""
                lost = "so there are no curves" if of == setup.signal else "and is left out"
                yield f"{whose}{why_left_out(of, counts)}, {lost}"
        for key, point in setup.points.items():
            if key not in result.working_points and not isinstance(point.threshold, dict):
                yield f"working point '{key}' is left out: the class that defines it is absent"


def _compared(setup: Setup) -> Steps[dict[str, ScoreResult]]:
    results, reference = setup.results, setup.entry.reference
    if reference is None or not results[reference].roc:
        return results
    others = [name for name, result in results.items() if name != reference and result.roc]
    paired = [
        name
        for name in others
        if all(setup.sample_of(of, name) == setup.sample_of(of, reference) for of in setup.classes)
    ]
    requests = {}
    for of in results[reference].bins.sumw if paired else ():
        names = [name for name in (reference, *paired) if of in results[name].bins.sumw]
        start = partial(
            PairedSums, {name: Lookup.of(results[name], of) for name in names}, reference
        )
        columns = {name: setup.scores[name].oriented for name in names}
        requests[of] = setup.request(start, of, reference, columns)
    sums = {of: filled.sums for of, filled in (yield from read(requests)).items()}
    return results | {
        name: compare(name, reference, results, sums if name in paired else {}) for name in others
    }


def _overlaps(setup: Setup) -> Steps[Fields]:
    requests = {}
    score = next(iter(setup.scores))
    for one, other in itertools.combinations(setup.classes, 2):
        if setup.sample_of(one, score) == setup.sample_of(other, score):
            cuts = [setup.classes[name].cut for name in (one, other)]
            both = " && ".join(map(enclosed, given(*cuts, setup.entry.cut))) or "1"
            request = Request(EntryCount, {"any": "1"}, (both,), use_sample_weight=False)
            requests[one, other] = setup.sample_of(one, score), request
    filled = yield from read(requests)
    return {
        "warnings": [
            f"{part.sums.entries} entries are in both '{one}' and '{other}', and count in both"
            for (one, other), part in filled.items()
            if part.sums.entries
        ]
    }
