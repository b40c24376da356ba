"""Working points in slices, at one threshold for all or at a threshold found anew in each.

The first pass brackets each slice's threshold, with the *anchor* alone: the class whose efficiency
is asked for. The second counts every class at fine steps inside the bracket, which settles the
threshold, and at wider steps around it, which give the slope that carries its fluctuation over.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from hepfit.classify.roc.score_result import ScoreResult
from hepfit.classify.scores.paired_ratio import level_influence
from hepfit.classify.scores.rates import Rates, rates
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.classify.scores.score_sums import is_populated, score_bins
from hepfit.classify.scores.working_points import Target
from hepfit.classify.tagging.slice_sums import SliceBrackets, from_the_top
from hepfit.core.float_keys import float32_below
from hepfit.core.grid import PerCell
from hepfit.core.results import Floats

_PROBITS = np.r_[-0.7, np.linspace(-0.5, 0.5, 41), 0.7]


@dataclass(frozen=True)
class SlicePlan:
    """What the second pass counts for one score. Each array has a row per slice.

    ``guesses`` has a column per target: its threshold, as well as the first pass can tell.
    """

    targets: Sequence[Target]
    drop_missing: bool
    thresholds: Floats
    guesses: Floats

    @classmethod
    def of(
        cls,
        targets: Sequence[Target],
        anchors: Mapping[str, PerCell | SliceBrackets],
        slices: int,
        score: ScoreResult,
        is_nominal: bool = True,
    ) -> Self:
        """A target's threshold must be that of the oriented score.

        A variation's brackets are wider, so it is counted at more steps inside them.
        """
        drop_missing, narrow = score.drop_missing, is_nominal and _is_float32(score)
        steps = np.linspace(0, 1, 17 if is_nominal else 65)
        bins = {
            name: [score_bins({name: anchors[name][i]}, drop_missing) for i in range(slices)]
            for name in {target.of for target in targets if target.of}
        }
        columns = [
            np.full((slices, 1), target.value)
            if target.of is None
            else np.array([_candidates(own, target, steps, narrow) for own in bins[target.of]])
            for target in targets
        ]
        guesses = np.column_stack([column[:, 0] for column in columns])
        return cls(targets, drop_missing, np.sort(np.hstack(columns), axis=1), guesses)


def _is_float32(score: ScoreResult) -> bool:
    """Whether the scores of every class are float32 numbers. A stated threshold need not be one."""
    stated = [point.threshold for point in score.working_points.values()]
    edges = score.bins.upper[~np.isin(score.bins.thresholds, stated)]
    return np.array_equal(float32_below(edges), edges)


def _candidates(bins: ScoreBins, target: Target, steps: Floats, narrow: bool) -> Floats:
    """A guess at the threshold, and then all others to count at."""
    from scipy.special import ndtr, ndtri

    assert target.of is not None
    if target.of not in bins.sumw or len(bins.upper) < 2:
        return np.full(2 + len(steps) + len(_PROBITS), np.inf)
    crossing = np.clip(target.cut(bins) + (target.kind == "efficiency"), 1, len(bins.upper) - 1)
    lower, upper = bins.lower[crossing], bins.upper[crossing]
    loose, tight = bins.efficiency(target.of)[[crossing - 1, crossing]]
    share = np.clip((loose - target.value) / (loose - tight), 0, 1) if loose != tight else 0.0
    if lower == upper:
        share = float(target.kind == "mistag")
    steps = np.r_[share, steps]
    with np.errstate(over="ignore", invalid="ignore"):
        below = np.nextafter(lower, -np.inf)
        inside = np.where(steps == 0, below, np.fmin(lower + steps * (upper - lower), upper))
    inside[steps == 1] = upper
    if narrow:
        # These pass the same entries of a float32 branch in either precision.
        inside = float32_below(inside)
    around = bins.cut_keeping(target.of, ndtr(ndtri(target.value) + _PROBITS))
    return np.concatenate([inside, bins.upper[around], [-np.inf]])


@dataclass(frozen=True)
class SlicedPoint:
    """One target's threshold per slice, which is NaN where it cannot be found, and its effect."""

    thresholds: Floats
    classes: dict[str, Rates]


def measure(plan: SlicePlan, levels: Mapping[str, Floats]) -> list[SlicedPoint]:
    """Each target's outcome, from each class's sums at the plan's thresholds."""
    slices = [_slice_bins(plan, levels, number) for number in range(len(plan.thresholds))]
    thresholds = np.full((len(plan.targets), len(slices)), np.nan)
    found = {name: np.full((9, *thresholds.shape), np.nan) for name in levels}
    for number, bins in enumerate(slices):
        cuts = np.array([_cut(bins, target) for target in plan.targets])
        for anchor in {target.of for target in plan.targets}:
            own = np.array([target.of == anchor for target in plan.targets]) & (cuts > 0)
            thresholds[own, number] = bins.upper[cuts[own]]
            for name in bins.sumw if own.any() else ():
                rate = rates(bins, name, cuts[own], anchor)
                total = np.broadcast_to(rate.total, rate.passed.shape)
                rows = rate.efficiency, rate.low, rate.high, rate.variance, rate.slope
                found[name][:, own, number] = np.vstack([*rows, rate.passed, total])
    return [
        SlicedPoint(
            own,
            {
                name: Rates(*[*rows[:5, at], rows[5:7, at], rows[7:, at]])
                for name, rows in found.items()
            },
        )
        for at, own in enumerate(thresholds)
    ]


def _slice_bins(plan: SlicePlan, levels: Mapping[str, Floats], number: int) -> ScoreBins:
    kept = {name: sums[:, number].copy() for name, sums in levels.items()}
    for sums in kept.values():
        sums[:, 0] *= not plan.drop_missing
    kept = {name: sums for name, sums in kept.items() if is_populated(sums.sum(axis=1))}
    upper = np.r_[-np.inf, plan.thresholds[number], np.inf]
    return ScoreBins(
        lower=upper,
        upper=upper,
        sumw={name: sums[0] for name, sums in kept.items()},
        sumw2={name: sums[1] for name, sums in kept.items()},
    )


def _cut(bins: ScoreBins, target: Target) -> int:
    """0 where a target cannot be met. That cut would pass −inf, which no threshold does."""
    if target.of is None:
        return 1 + int(np.searchsorted(bins.upper[1:], target.value))
    if target.of in bins.sumw and not 0 < target.value * _entries(bins, target.of) < 1:
        return max(target.cut(bins), 1)
    return 0


def _entries(bins: ScoreBins, name: str) -> float:
    return bins.effective_entries(name) * (1 + 1e-9)


def correlation(
    plans: Sequence[SlicePlan], targets: Sequence[int], joint: Floats, levels: Sequence[Floats]
) -> Floats:
    """Per slice, the correlation between a class's efficiencies under two scores.

    ``joint`` is Σw² at the sorted guesses of both, and ``levels`` has the sums at their thresholds.
    """
    influences = []
    for plan, target, sums, size in zip(plans, targets, levels, joint.shape[1:], strict=True):
        guess = plan.guesses[:, target, None]
        above = from_the_top(sums[0])
        passed = np.take_along_axis(above, 2 + (plan.thresholds < guess).sum(1)[:, None], axis=1)
        total = above[:, int(plan.drop_missing), None]
        efficiency = np.divide(passed, total, out=np.zeros_like(total), where=total > 0)[:, 0]
        looser = (plan.guesses < guess).sum(1)
        influences.append(level_influence(size, looser, efficiency, plan.drop_missing))
    a, b = influences
    covariance = np.einsum("si,sij,sj->s", a, joint, b)
    scale = np.sqrt(np.einsum("si,sij->s", a**2, joint) * np.einsum("sij,sj->s", joint, b**2))
    return np.asarray(np.divide(covariance, scale, out=np.zeros_like(scale), where=scale > 0))
