"""A test of whether two weighted samples have one distribution, with any weights and ties.

The statistic is Cramér and von Mises's: the mean squared difference of the two cumulative
distributions, at quantiles of both together. Its tabulated distribution holds for neither weights
nor ties. But the differences are nearly Gaussian, with a covariance that Σw² per bin and the pairs
of entries in one event give. So the statistic is a sum of χ² variables, each times an eigenvalue of
that covariance.
"""

import math
from typing import NamedTuple

import numpy as np

from hepfit.classify.scores.score_bins import Cuts
from hepfit.core.results import Floats, Record

MIN_ENTRIES = 10
# Just off round numbers, where rounding would choose between two equally near edges.
_QUANTILES = (np.arange(50) + 0.5) / 50 + 1e-9


class TwoSampleTest(Record):
    """``distance`` is the largest gap between the cumulative distributions (Kolmogorov's D).

    ``entries`` are the effective ones of each sample; below 10 there is no p-value.
    """

    pvalue: float
    distance: float
    entries: tuple[float, float]


class GapPairs(NamedTuple):
    """What pairs of entries from one event add to the covariance of the two samples' difference in
    each block's share. A block's last bin is one of ``ends``."""

    ends: Cuts
    covariance: Floats

    def at(self, cuts: Cuts, pooled: Floats) -> Floats:
        """What they add to the covariance of the gaps at some cuts."""
        bounds, below = np.r_[0, pooled[self.ends]], pooled[cuts, None]
        sizes = np.maximum(np.diff(bounds), 1e-12)
        influence = ((below - bounds[:-1]) / sizes).clip(0, 1) - below
        return np.asarray(influence @ self.covariance @ influence.T)


def two_sample_test(sumw: Floats, sumw2: Floats, pairs: GapPairs | None = None) -> TwoSampleTest:
    """From Σw and Σw² of two samples (the rows) in common, ordered bins."""
    totals = sumw.sum(axis=1, keepdims=True)
    below, squares = np.cumsum(sumw, axis=1) / totals, sumw2 / totals**2
    entries = 1 / squares.sum(axis=1)
    gap, pooled = below[0] - below[1], entries @ below / entries.sum()
    pvalue = math.nan
    if entries.min() >= MIN_ENTRIES:
        # A sample's Σw² is low just where it fluctuates down, which would reject too often. So it
        # is made up to the share that both samples give the bin, a term that averages to zero.
        shortfall = 1 / entries @ np.diff(pooled - below, prepend=0)
        edges = np.flatnonzero(squares.any(axis=0))[:-1]
        pvalue = _pvalue(gap, pooled, squares.sum(axis=0) + shortfall, edges, pairs)
    return TwoSampleTest(pvalue=pvalue, distance=np.abs(gap).max(), entries=tuple(entries))


def _pvalue(
    gap: Floats, pooled: Floats, variances: Floats, edges: Cuts, pairs: GapPairs | None
) -> float:
    if not len(edges):
        return 1.0
    # The edge nearest to each quantile: ties make several quantiles share one.
    reached = np.maximum.accumulate(pooled[edges])
    nearest = np.searchsorted((reached[1:] + reached[:-1]) / 2, _QUANTILES)
    cuts, uses = np.unique(edges[nearest], return_counts=True)
    cells = np.add.reduceat(variances, np.r_[0, cuts + 1]).clip(0)
    influence = np.tri(len(cuts), len(cells)) - pooled[cuts, None]
    influence *= np.sqrt(uses[:, None] * cells)
    covariance = influence @ influence.T
    if pairs:
        covariance += np.sqrt(np.outer(uses, uses)) * pairs.at(cuts, pooled)
    scales = np.linalg.eigvalsh(covariance).astype(np.float64)
    if not scales.max() > 0:
        return math.nan
    return chi2_sum_tail(float(np.sum(uses * gap[cuts] ** 2)), scales[scales > 0])


def chi2_sum_tail(value: float, scales: Floats) -> float:
    """P(Σ scale × χ²₁ > value), by the saddlepoint method (Kuonen, Biometrika 86 (1999) 929)."""
    from scipy.optimize import brentq

    value, scales = value / scales.max(), scales / scales.max()
    if value < 1e-12:
        return 1.0
    # The formula is 0/0 at the mean itself.
    if abs(value / scales.sum() - 1) < 1e-4:
        value = scales.sum() * (1 + 1e-4)
    point = brentq(
        lambda t: np.sum(scales / (1 - 2 * t * scales)) - value,
        -len(scales) / value,
        0.5 - 0.25 / max(value, 0.5),
    )
    cumulant = -np.log1p(-2 * point * scales).sum() / 2
    w = math.copysign(math.sqrt(2 * (point * value - cumulant)), point)
    v = point * math.sqrt(2 * np.sum((scales / (1 - 2 * point * scales)) ** 2))
    return math.erfc((w + math.log(v / w) / w) / math.sqrt(2)) / 2
