"""The tagging studies of a classifier. None does any work unless its key is given."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from hepfit.blocks.classifiers.setup import Fields, Setup
from hepfit.blocks.classifiers.studies.against.steps import against
from hepfit.blocks.classifiers.studies.choices import (
    announced,
    axis_of,
    chosen,
    oriented_thresholds,
    scores_and_points,
    unbinned,
)
from hepfit.blocks.classifiers.studies.fraction_scans.steps import fraction_scan
from hepfit.blocks.classifiers.tagging_keys import Choice, MapEntry, ScorePairEntry, SculptingEntry
from hepfit.blocks.context import Steps, read, together
from hepfit.blocks.regressions.entry import Variable
from hepfit.classify.scores.score_sums import is_populated
from hepfit.classify.tagging.efficiency_maps import ClassMap, EfficiencyMaps, flag_warnings
from hepfit.classify.tagging.probabilities import Probabilities, ProbabilitySums
from hepfit.classify.tagging.pseudo_continuous import PseudoContinuous, ScoreSteps
from hepfit.classify.tagging.score_pairs import PairPlane, PairSums, ScorePair, grid_thresholds
from hepfit.classify.tagging.sculpting import Sculpted, Sculpting
from hepfit.classify.tagging.slice_sums import GridLevels
from hepfit.core.errors import HepfitError, known_name, under
from hepfit.core.results import Floats, Result

# By score, working point and class: Σw and Σw² per bin of what passes, and of all.
Passing = dict[tuple[str, str, str], tuple[Floats, Floats]]


def _each(
    key: str, study: Callable[[Setup, str, Any], Steps[Result | None]], setup: Setup
) -> Steps[Fields]:
    """Run a study for each entry under a key. One that returns None had nothing to show."""

    def located(name: str) -> Steps[Result | None]:
        with under(key, name):
            return (yield from study(setup, name, entries[name]))

    entries = getattr(setup.entry, key)
    found = dict(zip(entries, (yield from together([*map(located, entries)])), strict=True))
    return {
        key: {name: result for name, result in found.items() if result is not None},
        "warnings": [
            f"{key}.{name} is left out: the entries that it needs are absent or too few"
            for name, result in found.items()
            if result is None
        ],
    }


def _passing(
    setup: Setup, choice: Choice, variables: list[Variable], classes: list[str]
) -> Steps[tuple[Passing, list[str]]]:
    """Count at the working points in the bins of one or two variables; with warnings."""
    scores, points = scores_and_points(setup, choice)
    columns = {name: variable.value for name, variable in zip("xy", variables, strict=False)}
    edges = {name: axis_of(variable).edges for name, variable in zip("xy", variables, strict=False)}
    yield from read(announced(setup, scores, columns))
    thresholds = oriented_thresholds(setup, scores, points)
    filled = yield from read(
        {
            (score, class_name): setup.request(
                partial(GridLevels, edges, np.array(list(own.values()))),
                class_name,
                score,
                columns | {"score": setup.scores[score].oriented},
            )
            for score, own in thresholds.items()
            for class_name in classes
            if class_name in setup.results[score].bins.sumw
        }
    )
    found: Passing = {}
    warnings = list(unbinned(setup, filled))
    for (score, class_name), part in filled.items():
        passed, total = part.sums.passing(setup.scores[score].entry.drop_missing)
        if is_populated(total.reshape(2, -1).sum(axis=1)):
            found |= {
                (score, point, class_name): (own, total)
                for point, own in zip(thresholds[score], passed, strict=True)
            }
        else:
            warnings.append(f"class '{class_name}' is left out: it has no weight inside the bins")
    return found, list(dict.fromkeys(warnings))


def _efficiency_maps(setup: Setup, name: str, entry: MapEntry) -> Steps[EfficiencyMaps | None]:
    axes = {}
    for key, variable in entry.variables.items():
        with under("variables", key):
            if key in ("systematic", "working_point", "flavour"):
                raise HepfitError(f"'{key}' is taken by another input of the correctionlib file")
            axes[key] = axis_of(variable)
    classes = list(setup.classes)
    passing, warnings = yield from _passing(setup, entry, list(entry.variables.values()), classes)
    scores: dict[str, dict[str, dict[str, ClassMap]]] = {}
    for (score, point, class_name), sums in passing.items():
        scores.setdefault(score, {}).setdefault(point, {})[class_name] = ClassMap.from_sums(*sums)
    codes = setup.preset.flavours if setup.preset else {}
    if not codes.keys() >= set(classes):
        codes = {class_name: number for number, class_name in enumerate(classes)}
    maps = EfficiencyMaps(
        variables=axes,
        flavours={class_name: codes[class_name] for class_name in classes},
        scores=scores,
    )
    return (
        maps.model_copy(update={"warnings": (*warnings, *flag_warnings(maps))}) if scores else None
    )


def _sculpting(setup: Setup, name: str, entry: SculptingEntry) -> Steps[Sculpting | None]:
    classes = chosen(entry.classes or setup.backgrounds, setup.classes, "class", "classes")
    passing, warnings = yield from _passing(setup, entry, [entry], classes)
    found: dict[str, dict[str, dict[str, Sculpted]]] = {}
    for (score, point, class_name), (after, before) in passing.items():
        if is_populated(after.sum(axis=1)):
            found.setdefault(class_name, {}).setdefault(point, {})[score] = Sculpted.of(
                before, after
            )
        else:
            warnings.append(
                f"{score}: nothing of '{class_name}' passes '{point}', which is left out"
            )
    if not passing:
        return None
    return Sculpting(variable=axis_of(entry), classes=found, warnings=tuple(warnings))


def _score_pair(setup: Setup, name: str, entry: ScorePairEntry) -> Steps[ScorePair | None]:
    _check_pair(setup, entry)
    yield from read({})
    x, y = (setup.scores[score] for score in entry.scores)
    stated = [point.threshold for point in entry.working_points.values() if point.threshold]
    limits = {
        item for point in entry.working_points.values() for item in (point.mistag or {}).items()
    }
    grid = {
        score: grid_thresholds(setup.results[score], [both[score] for both in stated], limits)
        for score in entry.scores
    }
    start, columns = partial(PairSums, *grid.values()), {"x": x.oriented, "y": y.oriented}
    filled = yield from read(
        {
            class_name: setup.request(start, class_name, entry.scores[0], columns, x.kept + y.kept)
            for class_name in (setup.signal, *setup.backgrounds)
        }
    )
    plane = PairPlane(
        grid, (x.sign, y.sign), {class_name: part.sums.sums for class_name, part in filled.items()}
    )
    points = {}
    warnings = [
        f"{class_name}: {text}" for class_name, part in filled.items() for text in part.warnings
    ]
    for key, point in entry.working_points.items():
        if point.threshold:
            points[key] = plane.at(point.threshold)
        elif not {setup.signal, *(rates := point.mistag or {})} <= plane.efficiency.keys():
            warnings.append(f"working point '{key}' is left out: a class that defines it is absent")
        elif best := plane.best(setup.signal, rates):
            points[key] = best
        else:
            warnings.append(f"working point '{key}' is left out: no signal passes at these rates")
    if not plane.efficiency:
        return None
    return ScorePair(
        signal=setup.signal,
        thresholds=plane.thresholds,
        efficiency=plane.efficiency,
        working_points=points,
        warnings=tuple(warnings),
    )


def _check_pair(setup: Setup, entry: ScorePairEntry) -> None:
    if len(chosen(entry.scores, setup.scores, "score", "scores")) < 2:
        raise HepfitError("a pair needs two different scores", key=("scores",))
    if len({setup.sample_of(setup.signal, score) for score in entry.scores}) > 1:
        raise HepfitError("the two scores must be of the same sample", key=("scores",))
    for name, point in entry.working_points.items():
        with under("working_points", name):
            if point.threshold is not None and point.threshold.keys() != set(entry.scores):
                message = f"give a threshold for {' and one for '.join(entry.scores)}"
                raise HepfitError(message, key=("threshold",))
            for class_name in point.mistag or ():
                known_name(class_name, setup.backgrounds, "background", ("mistag", class_name))


def _pseudo_continuous(setup: Setup) -> Steps[Fields]:
    if not (asked := setup.entry.pseudo_continuous):
        return {}
    if not setup.points:
        raise HepfitError("this needs working_points", key=("pseudo_continuous",))
    listed = None if asked is True else asked
    points = chosen(listed, setup.points, "working point", "pseudo_continuous")
    yield from read({})
    scores = {
        score: ScoreSteps.of(setup.results[score], list(thresholds))
        for score, thresholds in oriented_thresholds(setup, setup.scores, points).items()
    }
    return {"pseudo_continuous": PseudoContinuous(scores=scores)} if scores else {}


def _probability_distributions(setup: Setup) -> Steps[Fields]:
    if not setup.entry.probability_distributions:
        return {}
    requests = {}
    for name, score in setup.scores.items():
        for output, text in score.probabilities.items():
            value = score.unless_missing(text)
            for class_name in setup.classes:
                requests[name, output, class_name] = setup.request(
                    ProbabilitySums, class_name, name, {"value": value}
                )
    if not requests:
        raise HepfitError("no score is made from probabilities", key=("probability_distributions",))
    found: dict[str, dict[str, dict[str, Any]]] = {}
    outside = dict.fromkeys(setup.scores, 0)
    for (name, output, class_name), part in (yield from read(requests)).items():
        outside[name] += part.sums.outside
        if frozen := part.sums.freeze():
            found.setdefault(name, {}).setdefault(output, {})[class_name] = frozen
    return {
        "probability_distributions": {
            name: Probabilities(outputs=outputs) for name, outputs in found.items()
        },
        "warnings": [
            f"{name}: {count} probabilities lie outside [0, 1], and are in no distribution"
            for name, count in outside.items()
            if count
        ],
    }


STUDIES: list[Callable[[Setup], Steps[Fields]]] = [
    _pseudo_continuous,
    partial(_each, "score_pairs", _score_pair),
    partial(_each, "against", against),
    partial(_each, "fraction_scans", fraction_scan),
    partial(_each, "efficiency_maps", _efficiency_maps),
    partial(_each, "sculpting", _sculpting),
    _probability_distributions,
]
