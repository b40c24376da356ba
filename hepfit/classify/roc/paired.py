"""Comparing a score with the reference on the same entries.

Each estimate is a smooth function of the weights, so the variance of a difference is Σ w² (a − b)²
over entries, with a and b their derivatives. These are known after the first pass, and the second
sums them.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hepfit.classify.roc.curve import GRID, Comparison, auc_influence, small_sample_factor
from hepfit.classify.roc.score_result import ScoreResult
from hepfit.classify.scores.paired_ratio import level_influence, paired_ratio
from hepfit.classify.scores.rates import rates
from hepfit.classify.scores.score_bins import Cuts, ScoreBins
from hepfit.classify.scores.working_points import Ratio
from hepfit.core.additive import Additive, Columns
from hepfit.core.grid import levels
from hepfit.core.numpy_speed import cell_sums
from hepfit.core.results import Floats

_MOST_BINS = 1 << 14


@dataclass(frozen=True)
class Lookup:
    """For one score and class, for NaN and then per bin: the level, and ∂AUC/∂w per background.

    The level is 0 for NaN, and otherwise 1 + how many of the score's cuts of interest are passed.
    Neighbouring bins of a large sample are joined where neither changes by much.
    """

    upper: Floats
    level: NDArray[np.intp]
    influence: dict[str, Floats]

    @classmethod
    def of(cls, score: ScoreResult, name: str) -> Self:
        bins, cuts = score.bins, _cuts_of_interest(score)
        ends = np.arange(len(bins.upper))
        if len(ends) > _MOST_BINS:
            ends = np.union1d(bins.landmarks(500, 30), cuts)
        influence = {}
        for background, curve in score.roc.items():
            if name in (curve.signal, background):
                per_bin = auc_influence(bins, curve.signal, background, curve.auc)[name]
                unscored = 0 if score.drop_missing else per_bin[0]
                influence[background] = np.r_[unscored, bins.averaged(name, per_bin, ends)]
        return cls(bins.upper[ends[:-1]], np.r_[0, 1 + np.searchsorted(cuts, ends)], influence)


class PairedSums(Additive):
    """Accumulates one class. Each column is a score times its sign, or NaN if it is missing."""

    ADDED = ("joint", "auc")

    def __init__(self, lookups: Mapping[str, Lookup], reference: str) -> None:
        self._lookups, self._reference = lookups, reference
        others = {name: lookup for name, lookup in lookups.items() if name != reference}
        size = 1 + max(int(lookup.level.max()) for lookup in lookups.values())
        self.joint = {name: np.zeros((size, size)) for name in others}
        self.auc = {name: dict.fromkeys(lookup.influence, 0.0) for name, lookup in others.items()}

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        reference = self._lookups[self._reference]
        at_reference = levels(reference.upper, columns[self._reference])
        squares = np.ones(len(at_reference)) if weight is None else weight**2
        its_level = reference.level.take(at_reference)
        others = {key: values.take(at_reference) for key, values in reference.influence.items()}
        for name, joint in self.joint.items():
            lookup = self._lookups[name]
            at = levels(lookup.upper, columns[name])
            cells = (lookup.level * len(joint)).take(at)
            cells += its_level
            joint += cell_sums(cells, squares, joint.size).reshape(joint.shape)
            for background in lookup.influence.keys() & others.keys():
                gap = lookup.influence[background].take(at)
                gap -= others[background]
                self.auc[name][background] += np.einsum("i,i,i", squares, gap, gap)

    def __getstate__(self) -> dict[str, Any]:
        """Only the sums travel back from a worker, or into the cache."""
        return self.__dict__ | {"_lookups": {}}


def compare(
    name: str, reference: str, scores: Mapping[str, ScoreResult], sums: Mapping[str, PairedSums]
) -> ScoreResult:
    """The score with its comparisons filled in. Without ``sums``, the samples are independent."""
    pair = _Pair(name, scores[name], scores[reference], sums)
    score, other = pair.scores
    backgrounds = [background for background in score.roc if background in other.roc]
    curves = {
        background: score.roc[background].model_copy(
            update={"comparison": pair.comparison(background, reference)}
        )
        for background in backgrounds
    }
    points = dict(score.working_points)
    for key in points.keys() & other.working_points.keys():
        classes = dict(points[key].classes)
        for background in backgrounds:
            ratio = pair.ratio_at(key, background)
            classes[background] = classes[background].model_copy(update={"ratio": ratio})
        points[key] = points[key].model_copy(update={"classes": classes})
    return score.model_copy(update={"roc": score.roc | curves, "working_points": points})


class _Pair:
    def __init__(
        self, name: str, score: ScoreResult, reference: ScoreResult, sums: Mapping[str, PairedSums]
    ) -> None:
        self.name, self.scores, self.sums = name, (score, reference), sums

    def comparison(self, background: str, reference: str) -> Comparison:
        own, other = (score.roc[background] for score in self.scores)
        variance = own.auc_error**2 + other.auc_error**2
        if self.sums:
            variance = sum(
                self.sums[name].auc[self.name][background] * small_sample_factor(own.bins, name)
                for name in (own.signal, background)
            )
        cuts = [score.bins.cut_keeping(own.signal, GRID) for score in self.scores]
        ratio, error = self._ratio(background, cuts, own.signal)
        for curve, at in zip((own, other), cuts, strict=True):
            step = 0.005 + 2 / curve.bins.effective_entries(own.signal)
            ratio[np.abs(curve.efficiency[at] - GRID) > step] = np.nan
        return Comparison(
            reference=reference,
            paired=bool(self.sums),
            auc_difference=own.auc - other.auc,
            auc_difference_error=math.sqrt(variance),
            pvalue=_two_sided(own.auc - other.auc, math.sqrt(variance)),
            ratio=ratio,
            ratio_error=ratio * error,
        )

    def ratio_at(self, point: str, background: str) -> Ratio:
        targets = [score.working_points[point].requested for score in self.scores]
        cuts = [np.array([t.cut(s.bins)]) for t, s in zip(targets, self.scores, strict=True)]
        (ratio,), (error,) = self._ratio(background, cuts, targets[0].of)
        if targets[0].of == background:
            error = math.nan
        pvalue = _two_sided(math.log(ratio), error)
        return Ratio(value=ratio, error=ratio * error, pvalue=pvalue, paired=bool(self.sums))

    def _ratio(
        self, background: str, cuts: Sequence[Cuts], anchor: str | None
    ) -> tuple[Floats, Floats]:
        """The ratio of rejections at pairs of cuts, and its relative error."""
        own, other = (
            rates(score.bins, background, at, anchor)
            for score, at in zip(self.scores, cuts, strict=True)
        )
        covariance = partial(self._covariance, cuts) if self.sums else None
        return paired_ratio(other, own, background, anchor, covariance)

    def _covariance(self, cuts: Sequence[Cuts], name: str) -> Floats:
        """Between the two scores' efficiencies for a class, at each pair of cuts."""
        joint = self.sums[name].joint[self.name]
        influences = []
        for score, at in zip(self.scores, cuts, strict=True):
            looser = np.searchsorted(_cuts_of_interest(score), at)
            efficiency = score.bins.efficiency(name)[at]
            influence = level_influence(len(joint), looser, efficiency, score.drop_missing)
            influences.append(influence / score.bins.total(name)[0])
        return np.asarray(np.sum(influences[0] @ joint * influences[1], axis=1))


def _cuts_of_interest(score: ScoreResult) -> Cuts:
    bins: ScoreBins = score.bins
    points = [point.requested.cut(bins) for point in score.working_points.values()]
    return np.union1d(bins.cut_keeping(score.signal, GRID), np.array(points, dtype=np.intp))


def _two_sided(difference: float, error: float) -> float:
    if error == 0:
        return 1.0 if abs(difference) < 1e-12 else math.nan
    return math.erfc(abs(difference) / error / math.sqrt(2))
