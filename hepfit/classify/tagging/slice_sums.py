"""Accumulators for a score in slices: the bins of a variable, or the steps of a fraction scan.

The column ``score`` is oriented: higher is more like signal, and NaN is no score.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hepfit.classify.scores.score_sums import ScoreSums, weight_sums
from hepfit.core.histogram import bin_index
from hepfit.core.numpy_speed import FEW_EDGES, count_edges
from hepfit.core.ordered_histogram import OrderedHistogram
from hepfit.core.results import Floats

Columns = Mapping[str, NDArray[Any]]
Slice = tuple[int, Columns, Floats | None]

# The first pass only brackets each threshold, so its many histograms can be small.
BRACKETING_BINS = 1 << 13


@dataclass(frozen=True)
class VariableSlices:
    """The bins of the column ``x``. What lies outside them is in no slice."""

    edges: Floats

    def __len__(self) -> int:
        return len(self.edges) - 1

    def split(self, columns: Columns, weight: Floats | None) -> Iterator[Slice]:
        index = bin_index(self.edges, columns["x"]).astype(np.uint16)
        order = np.argsort(index, kind="stable")
        ends = np.cumsum(np.bincount(index, minlength=len(self) + 2))
        for number in range(len(self)):
            if len(rows := order[ends[number] : ends[number + 1]]):
                own = {name: values[rows] for name, values in columns.items() if name != "x"}
                yield number, own, None if weight is None else weight[rows]


@dataclass(frozen=True)
class Blends:
    """Each slice has every entry, with the score (1 − share) × ``first`` + share × ``last``."""

    shares: Floats

    def __len__(self) -> int:
        return len(self.shares)

    def split(self, columns: Columns, weight: Floats | None) -> Iterator[Slice]:
        first, last = columns["first"], columns["last"]
        with np.errstate(invalid="ignore"):
            rise = np.where(first == last, 0, last - first)
        for number, share in enumerate(self.shares):
            with np.errstate(invalid="ignore"):
                score = first + share * rise
            yield number, {"score": score}, weight


Slices = VariableSlices | Blends


class SliceHistograms:
    """A score histogram per slice."""

    def __init__(self, slices: Slices) -> None:
        self._slices = slices
        self.sums = [ScoreSums() for _ in range(len(slices))]
        for sums in self.sums:
            sums.histogram = OrderedHistogram(BRACKETING_BINS)

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        for number, own, weights in self._slices.split(columns, weight):
            self.sums[number].fill(own, weights)

    def merge(self, other: Self) -> None:
        for sums, more in zip(self.sums, other.sums, strict=True):
            sums.merge(more)


class SliceLevels:
    """Σw and Σw² per slice and level, given a row of rising ``thresholds`` for each slice.

    An entry's level is 0 if it has no score, and otherwise 1 + the number of thresholds it passes.
    """

    def __init__(self, slices: Slices, thresholds: Floats) -> None:
        self._slices, self._thresholds = slices, thresholds
        self.sums = np.zeros((2, len(slices), thresholds.shape[1] + 2))
        self.nan = 0

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        if isinstance(self._slices, VariableSlices):
            self.nan += int(np.count_nonzero(np.isnan(columns["x"])))
        else:
            # Most of a background fails in every blend, and need not be blended.
            first, last = columns["first"], columns["last"]
            bottom = self._thresholds == -np.inf
            loosest = self._thresholds.min(where=~bottom, initial=np.inf)
            fails = (np.maximum(first, last) < loosest) & (np.minimum(first, last) > -np.inf)
            level = 1 + bottom.sum(axis=1)
            self.sums[:, np.arange(len(level)), level] += weight_sums(fails, weight)[:, None]
            rows = np.flatnonzero(~fails)
            columns = {name: values[rows] for name, values in columns.items()}
            weight = None if weight is None else weight[rows]
        for number, own, weights in self._slices.split(columns, weight):
            level = levels(self._thresholds[number], own["score"])
            self.sums[:, number] += weighted_counts(level, weights, self.sums.shape[2])

    def merge(self, other: Self) -> None:
        self.sums += other.sums
        self.nan += other.nan


class JointLevels:
    """Σw² per slice, level of ``score`` and level of ``reference``."""

    def __init__(self, slices: Slices, thresholds: Floats, of_reference: Floats) -> None:
        self._slices, self._thresholds = slices, (thresholds, of_reference)
        self.sums = np.zeros((len(slices), thresholds.shape[1] + 2, of_reference.shape[1] + 2))

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        for number, own, weights in self._slices.split(columns, weight):
            joint = self.sums[number]
            cell = levels(self._thresholds[0][number], own["score"]) * joint.shape[1]
            cell += levels(self._thresholds[1][number], own["reference"])
            squares = None if weights is None else weights**2
            joint += np.bincount(cell, squares, joint.size).reshape(joint.shape)

    def merge(self, other: Self) -> None:
        self.sums += other.sums


class GridLevels:
    """As ``SliceLevels``, with the same thresholds in every bin of the columns ``x`` and ``y``."""

    def __init__(self, edges: Mapping[str, Floats], thresholds: Floats) -> None:
        self._edges, self._thresholds = edges, np.sort(thresholds)
        self._place = np.searchsorted(self._thresholds, thresholds)
        self.sums = np.zeros((2, *(len(e) + 1 for e in edges.values()), len(thresholds) + 2))
        self.nan = 0

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        cell: Any = 0
        for name, edges in self._edges.items():
            cell = cell * (len(edges) + 1) + bin_index(edges, columns[name])
        self.nan += int(np.any([np.isnan(columns[name]) for name in self._edges], axis=0).sum())
        cell = cell * self.sums.shape[-1] + levels(self._thresholds, columns["score"])
        self.sums += weighted_counts(cell, weight, self.sums[0].size).reshape(self.sums.shape)

    def merge(self, other: Self) -> None:
        self.sums += other.sums
        self.nan += other.nan

    def passing(self, drop_missing: bool) -> tuple[list[Floats], Floats]:
        """Σw and Σw² per bin of what passes each threshold, in their given order, and of all."""
        above = from_the_top(self.sums[:, *(slice(1, -1) for _ in self._edges)])
        return [above[..., 2 + place] for place in self._place], above[..., int(drop_missing)]


def levels(thresholds: Floats, score: Floats) -> NDArray[np.intp]:
    """0 for NaN, and otherwise 1 + how many of the rising thresholds the score is above."""
    level: NDArray[np.intp] = (score == score).astype(np.intp)
    if len(thresholds) <= FEW_EDGES:
        level += count_edges(np.greater, score, thresholds)
    else:
        # Most of a background fails the loosest threshold above −inf, and needs no search.
        if bottom := int(np.count_nonzero(thresholds[:-1] == -np.inf)):
            level += bottom * (score > -np.inf)
        rows = np.flatnonzero(score > thresholds[bottom])
        level[rows] += np.searchsorted(thresholds[bottom:], score[rows])
    return level


def weighted_counts(cell: NDArray[np.intp], weight: Floats | None, size: int) -> Floats:
    """Σw and Σw² per cell."""
    sumw = np.bincount(cell, weight, size)
    sumw2 = sumw if weight is None else np.bincount(cell, weight**2, size)
    return np.array([sumw, sumw2], dtype=np.float64)


def from_the_top(sums: Floats, axis: int = -1) -> Floats:
    """The sum of each level and of those above it."""
    return np.flip(np.cumsum(np.flip(sums, axis), axis), axis)
