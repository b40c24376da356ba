"""The ``classifiers`` block: score histograms in one pass, what needs thresholds in a second."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from hepfit.blocks.classifiers.entry import STUDIES
from hepfit.blocks.classifiers.first_pass import Scored
from hepfit.blocks.classifiers.keys import ClassifierKeys
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.study import Requests, first_pass
from hepfit.blocks.classifiers.variations import varied_scores
from hepfit.blocks.context import Context, Steps, announce, read, result_of, resumed, together
from hepfit.blocks.true_classes import class_looks
from hepfit.classify.classifier import Classifier
from hepfit.classify.roc.paired import Lookup, PairedSums, compare
from hepfit.classify.roc.score_result import ScoreResult
from hepfit.classify.scores.score_sums import EntryCount, why_left_out
from hepfit.core.errors import HepfitError, known_name, under
from hepfit.core.ordered_histogram import shared_bins
from hepfit.data.request import Filled, Request, given
from hepfit.expr import enclosed


def classifiers_steps(entry: ClassifierKeys, context: Context) -> Steps[Classifier]:
    setup, borrowed = Setup(entry, context), {}
    if sources := _borrowed_points(setup):
        yield from announce(_analysis(setup))
        for name, source in sources.items():
            borrowed[name] = yield from result_of("classifiers", source)
        borrowed = context.from_nominal("borrowed", borrowed)
    return (yield from _analysis(Setup(entry, context, borrowed)))


def _analysis(setup: Setup) -> Steps[Classifier]:
    """Under a variation: the nominal scores with that one variation, and the studies again."""
    entry, is_nominal = setup.entry, setup.context.variation is None
    asked = {
        key: study
        for key, study in STUDIES.items()
        if getattr(entry, key) and (is_nominal or study.follows_variations)
    }
    own = dict(_score_requests(setup))
    parts: list[Steps[Any]] = [study.steps(setup, getattr(entry, k)) for k, study in asked.items()]
    checks = [setup.overlaps(), _negative_probabilities(setup)] if is_nominal else []
    running = together([_compared(setup), *checks, *parts])
    wanted: Any = next(running)
    requests = {key: request for key, request in wanted.items() if request is not Scored}
    filled, others = yield from together([read(own), read(requests)])
    if is_nominal:
        scored, warnings = _scored(setup, filled)
        setup.context.from_nominal("scored", scored)
    else:
        if (nominal := setup.context.nominal_values.get("scored")) is None:
            raise HepfitError("there is no nominal result to vary")
        scored = replace(nominal, setup=setup)
        varied, warnings = varied_scores(scored, filled)
        scored = replace(scored, results=varied)
    filled.clear()  # The histograms are large, and the second pass is still to come.
    others |= dict.fromkeys(wanted.keys() - requests.keys(), scored)
    scores, *outcomes = yield from resumed(running, others)
    warnings += [text for texts in outcomes[: len(checks)] for text in texts]
    studies = outcomes[len(checks) :]
    warnings += [text for _, texts in studies for text in texts]
    counted = "events" if all(scored.per_event.values()) else "entries"
    return Classifier(
        signal=setup.signal,
        reference=entry.reference,
        counted="jets" if setup.preset else counted,
        classes=class_looks(setup.classes, entry.preset),
        scores=scores,
        curves=setup.curve_look,
        point_labels=setup.point_labels,
        warnings=tuple(dict.fromkeys(warnings)),
        **{key: result for key, (result, _) in zip(asked, studies, strict=True)},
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


def _scored(setup: Setup, filled: dict[Any, Filled]) -> tuple[Scored, list[str]]:
    results = {}
    for name, score in setup.scores.items():
        entry = score.entry
        sums = {class_name: filled[name, class_name].sums for class_name in setup.classes}
        targets = {
            key: setup.targets[name][key] for key in setup.points if key in setup.targets[name]
        }
        looks: dict[str, Any] = {"label": entry.label or name, "colour": entry.colour}
        looks["is_discriminant"] = bool(score.probabilities) and entry.form == "log"
        results[name] = ScoreResult.of(
            sums, setup.signal, targets, entry.drop_missing, entry.range, **looks
        )
    results, shared = _without_shared_warnings(results)
    scored = Scored(setup, results, {key: part.per_event for key, part in filled.items()})
    warnings = [f"{key[1]}: {text}" for key, part in filled.items() for text in part.warnings]
    return scored, [*warnings, *_left_out(setup, scored), *shared, *_unpaired(setup, scored)]


def _score_requests(setup: Setup) -> Iterator[tuple[Any, tuple[str, Request]]]:
    """A variation asks only for the scores that it touches, and with fewer bins."""
    is_nominal = setup.context.variation is None
    max_bins = shared_bins(setup.n_variations * len(setup.scores) * len(setup.classes))
    for name, score in setup.scores.items():
        start, columns = setup.score_sums(name)
        varied = [key for key in setup.classes if setup.is_varied(name, columns, [key])]
        for key in setup.classes if is_nominal or varied else ():
            own = partial(start, max_bins=max_bins) if key in varied else start
            yield (name, key), setup.request(own, key, name, columns, narrow=True)
            if is_nominal:
                # As typed, so that a mistake in one is reported at its own line.
                typed = given(*score.inputs, setup.entry.truth)
                inputs = {str(number): text for number, text in enumerate(typed)}
                yield (name, key, "typed"), setup.request(None, key, name, inputs)


def _without_shared_warnings(
    results: dict[str, ScoreResult],
) -> tuple[dict[str, ScoreResult], list[str]]:
    """What holds for several scores alike is said once, for the classifier."""
    first, *others = results.values()
    shared = [text for text in first.warnings if others and all(text in o.warnings for o in others)]
    for name, result in results.items():
        own = tuple(text for text in result.warnings if text not in shared)
        results[name] = result.model_copy(update={"warnings": own})
    return results, shared


def _left_out(setup: Setup, scored: Scored) -> Iterator[str]:
    for name, result in scored.results.items():
        for class_name, counts in result.counts.items():
            if class_name not in result.bins.sumw:
                whose = f"{name}: " if counts.entries or setup.scores[name].entry.sample else ""
                lost = "so there are no curves" if class_name == setup.signal else "and is left out"
                yield f"{whose}{why_left_out(class_name, counts)}, {lost}"
        for key, point in setup.points.items():
            if key not in result.working_points and not isinstance(point.threshold, dict):
                yield f"working point '{key}' is left out: the class that defines it is absent"


def _unpaired(setup: Setup, scored: Scored) -> Iterator[str]:
    reference = setup.entry.reference
    for name in setup.scores if reference else ():
        alike = setup.sample_of(setup.signal, name) == setup.sample_of(setup.signal, reference)
        if alike and not scored.share_entries(name, str(reference)):
            yield (
                f"'{name}' and '{reference}' do not cover the same entries, so they are compared "
                "as independent. One is per object and one per event, or one indexes an object "
                "that some events lack: a cut can remove those events"
            )


def _compared(setup: Setup) -> Steps[dict[str, ScoreResult]]:
    _, scored = yield from first_pass({})
    results, reference = dict(scored.results), setup.reference
    if reference is None or not results[reference].roc:
        return results
    others = [name for name, result in results.items() if name != reference and result.roc]
    paired = [name for name in others if scored.share_entries(name, reference)]
    requests = {}
    for class_name in results[reference].bins.sumw if paired else ():
        names = [name for name in (reference, *paired) if class_name in results[name].bins.sumw]
        lookups = {name: Lookup.of(results[name], class_name) for name in names}
        start = partial(PairedSums, lookups, reference)
        columns = {name: setup.scores[name].oriented for name in names}
        requests[class_name] = setup.request(start, class_name, reference, columns, narrow=True)
    sums = {class_name: filled.sums for class_name, filled in (yield from read(requests)).items()}
    return results | {
        name: compare(name, reference, results, sums if name in paired else {}) for name in others
    }


def _negative_probabilities(setup: Setup) -> Steps[list[str]]:
    """A sentinel in every probability cancels in the discriminant, which then looks ordinary."""
    requests: Requests = {}
    for name, score in setup.scores.items():
        if score.probabilities:
            negative = " || ".join(f"{enclosed(text)} < 0" for text in score.inputs)
            declared = f" && !({score.is_missing})" if score.is_missing else ""
            requests |= setup.each_class(EntryCount, name, {"any": f"({negative}){declared}"})
    counts = dict.fromkeys(setup.scores, 0)
    for (name, _), part in (yield from read(requests)).items():
        counts[name] += part.sums.entries
    return [
        f"{name}: {count} entries have a negative probability, which counts as an ordinary "
        "one; if it means 'no score', declare it, as in missing: [-1]"
        for name, count in counts.items()
        if count
    ]
