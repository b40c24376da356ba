"""The shortcuts of the accumulators in slices, against counting every entry."""

import numpy as np
import pytest

from hepfit.classify.tagging.slice_sums import BlendLevels
from hepfit.core.edge_search import FEW_EDGES
from hepfit.core.grid import levels


def counted(thresholds, score):
    return np.where(np.isnan(score), 0, 1 + (score[:, None] > thresholds).sum(axis=1))


@pytest.mark.parametrize("count", [12, FEW_EDGES + 1])
@pytest.mark.parametrize("bottom", [0, 1, 3, "all"])
def test_levels_with_thresholds_at_minus_infinity(count, bottom):
    bottom = count if bottom == "all" else bottom
    thresholds = np.r_[np.full(bottom, -np.inf), np.arange(count - bottom)]
    score = np.r_[np.nan, -np.inf, np.inf, np.arange(-2, count + 2, 0.5)]
    assert levels(thresholds, score).tolist() == counted(thresholds, score).tolist()


def test_blends_that_fail_everywhere_are_still_counted():
    rng = np.random.default_rng(1)
    first, last = rng.normal(size=(2, 500))
    first[:5] = last[:5] = -np.inf
    first[5:9] = last[5:9] = np.nan
    shares, weight = np.array([0, 0.3, 1]), rng.normal(1, 1, 500)
    thresholds = np.sort(rng.uniform(0, 2, (3, 12)), axis=1)
    thresholds[0, :1] = thresholds[1, :3] = -np.inf
    sums = BlendLevels(thresholds, shares)
    sums.fill({"first": first, "last": last}, weight)
    for number, share in enumerate(shares):
        score = np.r_[first[:9], (1 - share) * first[9:] + share * last[9:]]
        level = counted(thresholds[number], score)
        expected = np.array([np.bincount(level, weight**power, 14) for power in (1, 2)])
        assert sums[number].sums == pytest.approx(expected)
