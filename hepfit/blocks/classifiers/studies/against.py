"""The ``against`` study: working points in the bins of a variable, at fixed and flat cuts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from hepfit import plot
from hepfit.blocks.classifiers.first_pass import Scored
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.studies.choices import (
    MAX_BINS,
    Choice,
    announced,
    flat_targets,
    scores_and_points,
)
from hepfit.blocks.classifiers.study import (
    Requests,
    Study,
    first_pass,
    for_each_name,
)
from hepfit.blocks.context import Steps, read
from hepfit.classify.classifier import Classifier, joined
from hepfit.classify.scores.paired_ratio import paired_ratio
from hepfit.classify.scores.working_points import Target
from hepfit.classify.tagging.against import BinnedPoint, BinnedPoints, RatesAgainst, gaps
from hepfit.classify.tagging.points_in_slices import SlicedPoint, SlicePlan, correlation, measure
from hepfit.classify.tagging.slice_sums import BRACKETING, at_thresholds, stacked
from hepfit.core.grid import PerCell
from hepfit.core.results import Floats
from hepfit.core.variable import Variable
from hepfit.plot.canvas.drawing import Drawing


class AgainstEntry(Choice, Variable):
    flat: bool = True
    """Also find each working point anew in every bin: flat efficiency, or flat rejection."""


def steps(setup: Setup, name: str, entry: AgainstEntry) -> Steps[RatesAgainst | None]:
    scores, points = scores_and_points(setup, entry)
    axis = entry.axis(MAX_BINS)
    slices = {"x": axis.edges}
    flat = {score: flat_targets(setup, score, points) if entry.flat else {} for score in scores}
    columns = {score: {"x": entry.value, "score": setup.scores[score].oriented} for score in scores}
    first, scored = yield from first_pass(
        announced(setup, scores, {"x": entry.value})
        | {
            (score, class_name): setup.request(
                partial(PerCell, BRACKETING, slices), class_name, score, columns[score]
            )
            for score in scores
            for class_name in dict.fromkeys(str(target.of) for target in flat[score].values())
        }
    )
    keys, plans = {}, {}
    for score, thresholds in scored.thresholds(scores, points).items():
        targets = {("fixed", k): Target(kind="threshold", value=t) for k, t in thresholds.items()}
        targets |= {("flat", key): flat[score][key] for key in thresholds if key in flat[score]}
        anchors = {
            class_name: first[score, class_name].sums
            for class_name in setup.classes
            if (score, class_name) in first
        }
        keys[score] = list(targets)
        plans[score] = SlicePlan.of(
            list(targets.values()), anchors, len(axis.centres), scored.results[score]
        )
    if not plans:
        return None
    counting = {
        (score, class_name): setup.request(
            partial(PerCell, at_thresholds(score=plan.thresholds), slices),
            class_name,
            score,
            columns[score],
        )
        for score, plan in plans.items()
        for class_name in scored.classes(score)
    }
    second = yield from read(counting | _joint_requests(scored, slices, plans, columns))
    counted = _Counted(
        scored, keys, plans, {key: stacked(part.sums) for key, part in second.items()}
    )
    result = RatesAgainst(
        signal=setup.signal, variable=axis, fixed=counted.of("fixed"), flat=counted.of("flat")
    )
    warnings = [*scored.unbinned({key: second[key] for key in counting}), *gaps(result)]
    return result.model_copy(update={"warnings": tuple(dict.fromkeys(warnings))})


def _joint_requests(
    scored: Scored,
    slices: Mapping[str, Floats],
    plans: Mapping[str, SlicePlan],
    columns: Mapping[str, dict[str, str]],
) -> Requests:
    setup = scored.setup
    if (reference := setup.entry.reference) not in plans or reference is None:
        return {}
    guesses = {score: np.sort(plan.guesses, axis=1) for score, plan in plans.items()}
    return {
        (score, class_name, "joint"): setup.request(
            partial(
                PerCell, at_thresholds(score=guesses[score], reference=guesses[reference]), slices
            ),
            class_name,
            score,
            columns[score] | {"reference": columns[reference]["score"]},
        )
        for score in plans
        for class_name in scored.classes(score)
        if score != reference and scored.share_entries(score, reference)
    }


@dataclass
class _Counted:
    """The second pass of ``against``. ``keys`` names each of a plan's targets: (cut, point)."""

    scored: Scored
    keys: Mapping[str, list[tuple[str, str]]]
    plans: Mapping[str, SlicePlan]
    sums: Mapping[tuple[str, ...], Floats]

    def __post_init__(self) -> None:
        self.points: dict[str, list[SlicedPoint]] = {}
        for score, plan in self.plans.items():
            sums = {name: self.sums[score, name] for name in self.scored.classes(score)}
            self.points[score] = measure(plan, sums)

    def of(self, cut: str) -> BinnedPoints:
        found: BinnedPoints = {}
        for score, plan in self.plans.items():
            sign = self.scored.setup.scores[score].sign
            for index, key in enumerate(self.keys[score]):
                if key[0] == cut:
                    found.setdefault(score, {})[key[1]] = BinnedPoint.of(
                        self.points[score][index],
                        plan.targets[index],
                        sign,
                        self._ratios(score, key),
                    )
        return found

    def _ratios(self, score: str, key: tuple[str, str]) -> dict[str, tuple[Floats, Floats]]:
        reference = self.scored.setup.entry.reference
        if reference is None or reference == score or key not in self.keys.get(reference, ()):
            return {}
        pair = score, reference
        plans, targets = [self.plans[s] for s in pair], [self.keys[s].index(key) for s in pair]
        own, other = (self.points[s][at].classes for s, at in zip(pair, targets, strict=True))

        def covariance(name: str) -> Floats:
            joint, levels = self.sums[score, name, "joint"][1], [self.sums[s, name] for s in pair]
            errors = own[name].counting_error * other[name].counting_error
            return correlation(plans, targets, joint, levels) * errors

        anchor, found = plans[0].targets[targets[0]].of, {}
        paired = covariance if self.scored.share_entries(*pair) else None
        for name in (own.keys() & other.keys()) - {anchor}:
            ratio, error = paired_ratio(own[name], other[name], name, anchor, paired)
            found[name] = ratio, ratio * error
        return found


def drawings(result: Classifier) -> Iterator[Drawing]:
    for name, found in result.against.items():
        for cut, point, class_name in dict.fromkeys(
            (cut, point, class_name)
            for cut, _, point, binned in found.points()
            for class_name, rates in binned.classes.items()
            if class_name != binned.requested.of and np.isfinite(rates.efficiency).any()
        ):
            draw = partial(
                plot.against, result, name, working_point=point, of=class_name, flat=cut == "flat"
            )
            yield Drawing(joined("against", name, point, cut, class_name), draw)


STUDY: Study = Study(
    "Variables in whose bins the working points are measured.",
    dict[str, AgainstEntry],
    {},
    for_each_name("against", steps),
    drawings,
)
