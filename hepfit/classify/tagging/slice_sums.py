"""Accumulators for a score in slices: the bins of a variable, or the steps of a fraction scan.

The column ``score`` is oriented: higher is more like signal, and NaN is no score.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from hepfit.classify.scores.score_sums import ScoreSums, weight_sums
from hepfit.core.additive import Columns
from hepfit.core.arrays import taken
from hepfit.core.grid import CellEntries, GridSums, PerCell, Thresholds
from hepfit.core.results import Floats

# The first pass only brackets each threshold, so its many histograms can be small.
BRACKET_BINS = 1 << 13
BRACKETING = partial(ScoreSums, max_bins=BRACKET_BINS)


def at_thresholds(**thresholds: Floats) -> dict[int, "partial[GridSums]"]:
    """What counts the levels of these columns in each slice, given a rising row for each slice."""
    return {
        number: partial(GridSums, dict(zip(thresholds, map(Thresholds, rows), strict=True)))
        for number, rows in enumerate(zip(*thresholds.values(), strict=True))
    }


def stacked(slices: PerCell) -> Floats:
    """What ``at_thresholds`` has counted, as [Σw or Σw², slice, level, ...]."""
    assert isinstance(slices.start, Mapping)
    return np.stack([slices[number].sums for number in slices.start], axis=1)


class PerBlend(PerCell):
    """Each slice has every entry, with the score (1 − share) × ``first`` + share × ``last``."""

    def __init__(self, start: Any, shares: Floats) -> None:
        super().__init__(start, {})
        self.shares = shares

    def split(self, columns: Columns, weight: Floats | None) -> Iterator[CellEntries]:
        first, last = columns["first"], columns["last"]
        with np.errstate(invalid="ignore"):
            rise = np.where(first == last, 0, last - first)
        for number, share in enumerate(self.shares):
            with np.errstate(invalid="ignore"):
                score = first + share * rise
            yield number, {"score": score}, weight


class BlendLevels(PerBlend):
    """Counts each blend at its row of rising ``thresholds``."""

    def __init__(self, thresholds: Floats, shares: Floats) -> None:
        super().__init__(at_thresholds(score=thresholds), shares)
        self.bottom = np.count_nonzero(thresholds == -np.inf, axis=1)
        self.loosest = thresholds.min(where=thresholds > -np.inf, initial=np.inf)

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        # Most of a background fails in every blend, and need not be blended.
        first, last = columns["first"], columns["last"]
        fails = (np.maximum(first, last) < self.loosest) & (np.minimum(first, last) > -np.inf)
        failed, rows = weight_sums(fails, weight), np.flatnonzero(~fails)
        for number, bottom in enumerate(self.bottom):
            self[number].sums[:, 1 + bottom] += failed
        super().fill({"first": first[rows], "last": last[rows]}, taken(weight, rows))


def from_the_top(sums: Floats, axis: int = -1) -> Floats:
    """The sum of each level and of those above it."""
    return np.flip(np.cumsum(np.flip(sums, axis), axis), axis)
