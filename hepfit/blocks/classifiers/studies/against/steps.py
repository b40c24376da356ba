"""The ``against`` study: working points in the bins of a variable, at fixed and flat cuts."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.studies.choices import (
    Requests,
    announced,
    axis_of,
    flat_targets,
    oriented_thresholds,
    scores_and_points,
    unbinned,
)
from hepfit.blocks.classifiers.tagging_keys import AgainstEntry
from hepfit.blocks.context import Steps, read
from hepfit.classify.scores.working_points import Target
from hepfit.classify.tagging.against import BinnedPoint, BinnedPoints, RatesAgainst, gaps
from hepfit.classify.tagging.points_in_slices import (
    SlicedPoint,
    SlicePlan,
    correlation,
    efficiency_ratio,
    measure,
)
from hepfit.classify.tagging.slice_sums import (
    JointLevels,
    SliceHistograms,
    SliceLevels,
    VariableSlices,
)
from hepfit.core.results import Floats


def against(setup: Setup, name: str, entry: AgainstEntry) -> Steps[RatesAgainst | None]:
    scores, points = scores_and_points(setup, entry)
    axis = axis_of(entry)
    slices = VariableSlices(axis.edges)
    flat = {score: flat_targets(setup, score, points) if entry.flat else {} for score in scores}
    columns = {score: {"x": entry.value, "score": setup.scores[score].oriented} for score in scores}
    first = yield from read(
        announced(setup, scores, {"x": entry.value})
        | {
            (score, class_name): setup.request(
                partial(SliceHistograms, slices), class_name, score, columns[score]
            )
            for score in scores
            for class_name in dict.fromkeys(str(target.of) for target in flat[score].values())
        }
    )
    keys, plans = {}, {}
    for score, thresholds in oriented_thresholds(setup, scores, points).items():
        targets = {("fixed", k): Target(kind="threshold", value=t) for k, t in thresholds.items()}
        targets |= {("flat", key): flat[score][key] for key in thresholds if key in flat[score]}
        anchors = {
            class_name: first[score, class_name].sums
            for class_name in setup.classes
            if (score, class_name) in first
        }
        keys[score] = list(targets)
        plans[score] = SlicePlan.of(
            list(targets.values()), anchors, len(slices), setup.results[score]
        )
    if not plans:
        return None
    counting = {
        (score, class_name): setup.request(
            partial(SliceLevels, slices, plan.thresholds), class_name, score, columns[score]
        )
        for score, plan in plans.items()
        for class_name in setup.results[score].bins.sumw
    }
    second = yield from read(counting | _joint_requests(setup, slices, plans, columns))
    counted = _Counted(setup, keys, plans, {key: part.sums.sums for key, part in second.items()})
    result = RatesAgainst(
        signal=setup.signal, variable=axis, fixed=counted.of("fixed"), flat=counted.of("flat")
    )
    warnings = [*unbinned(setup, {key: second[key] for key in counting}), *gaps(result)]
    return result.model_copy(update={"warnings": tuple(dict.fromkeys(warnings))})


def _joint_requests(
    setup: Setup,
    slices: VariableSlices,
    plans: Mapping[str, SlicePlan],
    columns: Mapping[str, dict[str, str]],
) -> Requests:
    if (reference := setup.entry.reference) not in plans or reference is None:
        return {}
    guesses = {score: np.sort(plan.guesses, axis=1) for score, plan in plans.items()}
    return {
        (score, class_name, "joint"): setup.request(
            partial(JointLevels, slices, guesses[score], guesses[reference]),
            class_name,
            score,
            columns[score] | {"reference": columns[reference]["score"]},
        )
        for score in plans
        for class_name in setup.results[score].bins.sumw
        if score != reference and setup.share_entries(score, reference)
    }


@dataclass
class _Counted:
    """The second pass of ``against``. ``keys`` names each of a plan's targets: (cut, point)."""

    setup: Setup
    keys: Mapping[str, list[tuple[str, str]]]
    plans: Mapping[str, SlicePlan]
    sums: Mapping[tuple[str, ...], Floats]

    def __post_init__(self) -> None:
        self.points: dict[str, list[SlicedPoint]] = {
            score: measure(
                plan,
                {class_name: self.sums[score, class_name] for class_name in self._classes(score)},
            )
            for score, plan in self.plans.items()
        }

    def of(self, cut: str) -> BinnedPoints:
        found: BinnedPoints = {}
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
        classes = [
            class_name
            for class_name in self._classes(score)
            if class_name in self._classes(reference)
        ]
        correlations = {
            class_name: correlation(
                plans,
                targets,
                self.sums[score, class_name, "joint"],
                [self.sums[one, class_name] for one in pair],
            )
            for class_name in classes
            if (score, class_name, "joint") in self.sums
        }
        points = [self.points[one][index] for one, index in zip(pair, targets, strict=True)]
        anchor = plans[0].targets[targets[0]].of
        return {
            class_name: efficiency_ratio(points, class_name, anchor, correlations)
            for class_name in classes
            if class_name != anchor
        }
