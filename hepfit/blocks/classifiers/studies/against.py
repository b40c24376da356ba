"""The ``against`` study: working points in the bins of a variable, at fixed and flat cuts."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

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
from hepfit.blocks.classifiers.study import Study, first_pass, for_each_name
from hepfit.blocks.context import Steps, read
from hepfit.classify.classifier import Classifier, joined
from hepfit.classify.scores.paired_ratio import paired_ratio
from hepfit.classify.scores.working_points import Target
from hepfit.classify.tagging.against import BinnedPoint, BinnedPoints, RatesAgainst, gaps
from hepfit.classify.tagging.points_in_slices import SlicedPoint, SlicePlan, correlation, measure
from hepfit.classify.tagging.slice_sums import (
    BRACKET_BINS,
    BRACKETING,
    JointLevels,
    SliceBrackets,
    SliceLevels,
)
from hepfit.core.grid import PerCell
from hepfit.core.ordered_histogram import shared_bins
from hepfit.core.results import Floats
from hepfit.core.variable import Variable
from hepfit.plot.canvas.drawing import Drawing


class AgainstEntry(Choice, Variable):
    flat: bool = True
    """Also find the threshold separately in each bin, to keep the efficiency or the rejection
    flat."""


def steps(setup: Setup, name: str, entry: AgainstEntry) -> Steps[RatesAgainst | None]:
    scores, points = scores_and_points(setup, entry)
    axis = entry.axis(MAX_BINS)
    flat = {score: flat_targets(setup, score, points) if entry.flat else {} for score in scores}
    columns = {score: {"x": entry.value, "score": setup.scores[score].oriented} for score in scores}
    requests = announced(setup, scores, {"x": entry.value})
    varied = [score for score in scores if setup.is_varied(score, columns[score])]
    histograms = setup.n_variations * len(scores) * len(axis.centres)
    fewer = partial(BRACKETING, max_bins=shared_bins(histograms, BRACKET_BINS, fewest=512))
    lean: Callable[[], Any] = partial(PerCell, fewer, {"x": axis.edges})
    for score, own in flat.items():
        anchors = [str(target.of) for target in own.values()]
        start = lean if score in varied else partial(SliceBrackets, axis.edges)
        requests |= setup.each_class(start, score, columns[score], anchors, narrow=True)
    first, scored = yield from first_pass(requests)
    keys, plans, requests = {}, {}, {}
    for score, thresholds in scored.thresholds(scores, points).items():
        targets = {("fixed", k): Target(kind="threshold", value=t) for k, t in thresholds.items()}
        targets |= {("flat", key): flat[score][key] for key in thresholds if key in flat[score]}
        plan = SlicePlan.of(
            list(targets.values()),
            {key: first.pop((score, key)).sums for key in setup.classes if (score, key) in first},
            len(axis.centres),
            scored.results[score],
            is_nominal=score not in varied,
        )
        keys[score], plans[score] = list(targets), plan
        counting = partial(SliceLevels, axis.edges, plan.thresholds, score not in varied)
        requests |= setup.each_class(
            counting, score, columns[score], scored.classes(score), narrow=True
        )
    if not plans:
        return None
    joint, reference = {}, setup.reference
    for score in plans if reference in plans else ():
        if reference and score != reference and scored.share_entries(score, reference):
            pair = {"score": plans[score], "reference": plans[reference]}
            counted_at = {key: plan.thresholds for key, plan in pair.items()}
            guesses = {key: plan.guesses for key, plan in pair.items()}
            together = partial(JointLevels, axis.edges, counted_at, guesses)
            both = columns[score] | {"reference": columns[reference]["score"]}
            for name in scored.classes(score):
                joint[score, name, "joint"] = setup.request(
                    together, name, score, both, narrow=True
                )
    second = yield from read(requests | joint)
    counted = _Counted(scored, keys, plans, {key: one.sums.sums for key, one in second.items()})
    result = RatesAgainst(
        signal=setup.signal, variable=axis, fixed=counted.of("fixed"), flat=counted.of("flat")
    )
    return result._warned(*scored.unbinned({key: second[key] for key in requests}), *gaps(result))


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
        reference = self.scored.setup.reference
        if reference is None or reference == score or key not in self.keys.get(reference, ()):
            return {}
        pair = score, reference
        plans, targets = [self.plans[s] for s in pair], [self.keys[s].index(key) for s in pair]
        own, other = (self.points[s][at].classes for s, at in zip(pair, targets, strict=True))

        def covariance(name: str) -> Floats:
            joint, levels = self.sums[score, name, "joint"], [self.sums[s, name] for s in pair]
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
    follows_variations=True,
)
