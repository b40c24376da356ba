"""The studies that find thresholds anew in slices, and their curves as the input of a fit."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from hepfit.classify.classifier import Classifier
from hepfit.classify.tagging.against import Against, BinnedPoint, Points, gaps
from hepfit.classify.tagging.fractions import FractionScan, ScannedScore
from hepfit.classify.tagging.sliced import Plan, Point, correlation, efficiency_ratio, measure
from hepfit.classify.tagging.slices import Bins, Blends, JointLevels, SliceHistograms, SliceLevels
from hepfit.classify.working_points import Target
from hepfit.config.tagging import AgainstEntry, CurveSource, FractionScanEntry
from hepfit.errors import HepfitError, known_name, under
from hepfit.expr import enclosed
from hepfit.histogram import Histogram
from hepfit.pipeline.classifier_setup import Setup
from hepfit.pipeline.steps import Context, Steps, read, result_of
from hepfit.pipeline.tagging_setup import (
    Requests,
    announced,
    axis_of,
    chosen,
    oriented_thresholds,
    scores_and_points,
    unbinned,
)
from hepfit.results import Floats

# As parts of what the other fractions leave. Rejections change fastest near 0 and 1.
_USUAL_FRACTIONS = np.r_[0, 0.002, 0.005, 0.01, 0.02, 0.035, 0.05, 0.075, 0.1, 0.15, 0.2]
_USUAL_FRACTIONS = np.r_[_USUAL_FRACTIONS, 0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1]


def against(setup: Setup, name: str, entry: AgainstEntry) -> Steps[Against | None]:
    scores, points = scores_and_points(setup, entry)
    axis = axis_of(entry)
    slices = Bins(axis.edges)
    flat = {score: _flat_targets(setup, score, points) if entry.flat else {} for score in scores}
    columns = {score: {"x": entry.value, "score": setup.scores[score].oriented} for score in scores}
    first = yield from read(
        announced(setup, scores, {"x": entry.value})
        | {
            (score, of): setup.request(partial(SliceHistograms, slices), of, score, columns[score])
            for score in scores
            for of in dict.fromkeys(str(target.of) for target in flat[score].values())
        }
    )
    keys, plans = {}, {}
    for score, thresholds in oriented_thresholds(setup, scores, points).items():
        targets = {("fixed", k): Target(kind="threshold", value=t) for k, t in thresholds.items()}
        targets |= {("flat", key): flat[score][key] for key in thresholds if key in flat[score]}
        anchors = {of: first[score, of].sums for of in setup.classes if (score, of) in first}
        keys[score] = list(targets)
        plans[score] = Plan.of(list(targets.values()), anchors, len(slices), setup.results[score])
    if not plans:
        return None
    counting = {
        (score, of): setup.request(
            partial(SliceLevels, slices, plan.thresholds), of, score, columns[score]
        )
        for score, plan in plans.items()
        for of in setup.results[score].bins.sumw
    }
    second = yield from read(counting | _joint_requests(setup, slices, plans, columns))
    counted = _Counted(setup, keys, plans, {key: part.sums.sums for key, part in second.items()})
    result = Against(
        signal=setup.signal, variable=axis, fixed=counted.of("fixed"), flat=counted.of("flat")
    )
    warnings = [*unbinned(setup, {key: second[key] for key in counting}), *gaps(result)]
    return result.model_copy(update={"warnings": tuple(dict.fromkeys(warnings))})


def _flat_targets(setup: Setup, score: str, points: Collection[str]) -> dict[str, Target]:
    return {
        key: target for key, target in setup.targets[score].items() if key in points and target.of
    }


def _joint_requests(
    setup: Setup, slices: Bins, plans: Mapping[str, Plan], columns: Mapping[str, dict[str, str]]
) -> Requests:
    if (reference := setup.entry.reference) not in plans or reference is None:
        return {}
    guesses = {score: np.sort(plan.guesses, axis=1) for score, plan in plans.items()}
    return {
        (score, of, "joint"): setup.request(
            partial(JointLevels, slices, guesses[score], guesses[reference]),
            of,
            score,
            columns[score] | {"reference": columns[reference]["score"]},
        )
        for score in plans
        for of in setup.results[score].bins.sumw
        if score != reference and setup.share_entries(score, reference)
    }


@dataclass
class _Counted:
    """The second pass of ``against``. ``keys`` names each of a plan's targets: (cut, point)."""

    setup: Setup
    keys: Mapping[str, list[tuple[str, str]]]
    plans: Mapping[str, Plan]
    sums: Mapping[tuple[str, ...], Floats]

    def __post_init__(self) -> None:
        self.points: dict[str, list[Point]] = {
            score: measure(plan, {of: self.sums[score, of] for of in self._classes(score)})
            for score, plan in self.plans.items()
        }

    def of(self, cut: str) -> Points:
        found: Points = {}
        for score, plan in self.plans.items():
            for key, target, point in zip(
                self.keys[score], plan.targets, self.points[score], strict=True
            ):
                if key[0] == cut:
                    found.setdefault(score, {})[key[1]] = BinnedPoint.of(
                        point, target, self.setup.scores[score].sign, self._ratios(score, key)
                    )
        return found

    def _classes(self, score: str) -> list[str]:
        return list(self.setup.results[score].bins.sumw)

    def _ratios(self, score: str, key: tuple[str, str]) -> dict[str, tuple[Floats, Floats]]:
        reference = self.setup.entry.reference
        if reference is None or reference == score or key not in self.keys.get(reference, ()):
            return {}
        pair = score, reference
        plans, targets = (
            [self.plans[one] for one in pair],
            [self.keys[one].index(key) for one in pair],
        )
        classes = [of for of in self._classes(score) if of in self._classes(reference)]
        correlations = {
            of: correlation(
                plans, targets, self.sums[score, of, "joint"], [self.sums[one, of] for one in pair]
            )
            for of in classes
            if (score, of, "joint") in self.sums
        }
        points = [self.points[one][index] for one, index in zip(pair, targets, strict=True)]
        anchor = plans[0].targets[targets[0]].of
        return {
            of: efficiency_ratio(points, of, anchor, correlations) for of in classes if of != anchor
        }


def fraction_scan(setup: Setup, of: str, entry: FractionScanEntry) -> Steps[FractionScan | None]:
    having = [name for name, score in setup.scores.items() if of in score.entry.fractions]
    if not having:
        raise HepfitError(f"no score has '{of}' among its fractions")
    scores = chosen(entry.scores, having, f"score with a '{of}' fraction named", "scores")
    point = known_name(entry.working_point, setup.points, "working point", ("working_point",))
    if not (target := _flat_targets(setup, scores[0], [point]).get(point)):
        message = f"'{point}' must be an efficiency or a mistag rate: a threshold cannot be held"
        raise HepfitError(message, key=("working_point",))
    anchor = str(target.of)
    scans = {score: _Scan.of(setup, score, of, entry.values) for score in scores}
    first = yield from read(
        {
            score: setup.request(partial(SliceHistograms, scan.slices), anchor, score, scan.columns)
            for score, scan in scans.items()
        }
    )
    plans = {
        score: Plan.of(
            [target],
            {anchor: first[score].sums},
            len(scan.slices),
            setup.results[score],
        )
        for score, scan in scans.items()
        if point in setup.results[score].working_points
    }
    second = yield from read(
        {
            (score, name): setup.request(
                partial(SliceLevels, scans[score].slices, plan.thresholds),
                name,
                score,
                scans[score].columns,
            )
            for score, plan in plans.items()
            for name in setup.results[score].bins.sumw
        }
    )
    found = {}
    for score, plan in plans.items():
        (measured,) = measure(plan, {k[1]: v.sums.sums for k, v in second.items() if k[0] == score})
        if np.isfinite(measured.thresholds).any():
            found[score] = ScannedScore(
                values=scans[score].values,
                in_use=setup.scores[score].entry.fractions[of],
                rest=scans[score].rest,
                classes={name: own.efficiencies for name, own in measured.classes.items()},
            )
    if not found:
        return None
    scan = FractionScan(of=of, signal=setup.signal, requested=target, scores=found)
    warnings = [
        f"{score} is not drawn: that needs entries of '{setup.signal}', '{of}' and '{own.rest}'"
        for score, own in found.items()
        if score not in scan.comparable()
    ]
    return scan.model_copy(update={"warnings": tuple(warnings)})


@dataclass(frozen=True)
class _Scan:
    values: Floats
    rest: str
    slices: Blends
    columns: dict[str, str]

    @classmethod
    def of(cls, setup: Setup, name: str, of: str, stated: list[float] | None) -> "_Scan":
        score = setup.scores[name]
        fractions = score.entry.fractions
        rest = [key for key in score.probabilities if key not in (setup.signal, *fractions)]
        room = round(1 - sum(value for key, value in fractions.items() if key != of), 12)
        if not rest or room <= 0:
            raise HepfitError(f"'{name}' has no background without a fraction to take the rest")
        if stated and max(stated) > room:
            message = f"the other fractions of '{name}' leave at most {room:g}"
            raise HepfitError(message, key=("values",))
        usual = [min(float(f"{value:.3g}"), room) for value in room * _USUAL_FRACTIONS]
        values = np.union1d(stated or usual, fractions[of])
        # Either form has a rising function that is linear in a fraction: its two ends give all.
        linear = "-exp(-{})" if score.entry.form == "log" else "-1 / {}"
        columns = {}
        for column, value in {"first": 0.0, "last": room}.items():
            end = setup.with_fractions(name, {**fractions, of: value})
            columns[column] = replace(end, value=linear.format(enclosed(end.value))).oriented
        return cls(values, rest[0], Blends(values / room), columns)


@dataclass(frozen=True)
class CurveInput:
    """A curve's points, and at a fixed cut the histograms of what passes and of all."""

    counts: tuple[Histogram, Histogram] | None
    x: Floats
    y: Floats
    yerr: tuple[Floats, Floats]
    label: str
    unit: str
    y_label: str


def curve_input(source: CurveSource, context: Context) -> Steps[CurveInput]:
    classifiers = context.config.classifiers
    entry = classifiers[known_name(source.classifier, classifiers, "classifier", ("classifier",))]
    try:
        setup = Setup(entry, context)
        choices = {name: scores_and_points(setup, own) for name, own in entry.against.items()}
    except HepfitError:
        raise HepfitError(f"classifier '{source.classifier}' has a mistake") from None
    variable = _one_of(source.against, choices, "against", "variable under against")
    score = _one_of(source.score, choices[variable][0], "score", "score")
    point = _one_of(source.working_point, choices[variable][1], "working_point", "working point")
    of = known_name(source.of or setup.signal, setup.classes, "class", ("of",))
    if source.flat:
        target = _flat_targets(setup, score, [point]).get(point)
        if target is None or not entry.against[variable].flat:
            raise HepfitError(f"'{point}' has no flat curve against '{variable}'", key=("flat",))
        if target.of == of:
            message = f"'{point}' holds the efficiency of '{of}' flat: name another class under of"
            raise HepfitError(message, key=("flat",))
    classifier: Classifier = yield from result_of("classifiers", source.classifier)
    found = classifier.against.get(variable)
    binned = found and (found.flat if source.flat else found.fixed).get(score, {}).get(point)
    if not found or not binned or of not in binned.classes:
        raise HepfitError(f"there is no curve to fit: '{of}' or '{point}' is left out")
    rates, axis = binned.classes[of], found.variable
    filled = np.isfinite(rates.efficiency)
    y, (low, high) = rates.efficiency[filled], rates.interval[:, filled]
    return CurveInput(
        counts=None if source.flat else found.counts(score, point, of),
        x=axis.centres[filled],
        y=y,
        # At 0 and 1 the interval has one side only.
        yerr=(np.where(y > low, y - low, high - y), np.where(high > y, high - y, y - low)),
        label=axis.label,
        unit=axis.unit,
        y_label=f"{classifier.classes[of].label} efficiency",
    )


def _one_of(name: str | None, known: Collection[str], key: str, kind: str) -> str:
    if name is None and len(known) != 1:
        message = f"give {key}: one of {', '.join(known)}" if known else f"there is no {kind}"
        raise HepfitError(message)
    with under(key):
        return known_name(name or next(iter(known)), known, kind)
