"""Accumulators for a score in slices: the bins of a variable, or the steps of a fraction scan.

The column ``score`` is oriented: higher is more like signal, and NaN is no score.
"""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.classify.scores.score_sums import ScoreSums, weight_sums
from hepfit.core.additive import Columns, once, packed_once, shared_weights
from hepfit.core.arrays import taken
from hepfit.core.edge_search import levels_in_rows
from hepfit.core.grid import CellEntries, GridSums, OnGrid, PerCell, Thresholds, weighted_counts
from hepfit.core.numpy_speed import packed_counts
from hepfit.core.ordered_histogram import OrderedHistogram
from hepfit.core.results import Floats

# The first pass only brackets each threshold, so its many histograms can be small.
BRACKET_BINS = 1 << 13
BRACKETING = partial(ScoreSums, max_bins=BRACKET_BINS)


class SliceBrackets(OnGrid):
    """As ``PerCell(BRACKETING, {"x": edges})``, but quicker, for more working memory."""

    ADDED = ("_histogram", "_unscored", "nan", "infinite")

    def __init__(self, edges: Floats) -> None:
        super().__init__({"x": edges})
        self._histogram = OrderedHistogram(BRACKET_BINS, slices=len(edges) + 2)
        self._unscored = np.zeros((2, len(edges) + 2))

    def __getitem__(self, number: int) -> ScoreSums:
        """With what ``score_bins`` reads."""
        sums = BRACKETING()
        sums.histogram = self._histogram.of_slice(number + 1)
        sums.unscored = self._unscored[:, number + 1]
        return sums

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        slices, found = self.cells(columns), BRACKETING().prepared(columns)
        if found.nan:
            lacking = slices[found.unscored], taken(weight, found.unscored)
            self._unscored += weighted_counts(*lacking, self._unscored.shape[1])
            slices, weight = slices[~found.unscored], taken(weight, ~found.unscored)
        self._histogram.fill(found.scores, shared_weights(columns, weight), slices)

    def shrink(self) -> None:
        self._histogram.shrink()


class SliceLevels(OnGrid):
    """Counts the column ``score`` in the bins of ``x``, each at its own row of rising thresholds.

    ``sums`` is indexed [Σw or Σw², slice, level], with the levels of ``grid.levels``. The levels
    are kept for ``JointLevels`` if they ``are_shared``.
    """

    ADDED = ("_sums", "nan", "infinite")

    def __init__(self, edges: Floats, thresholds: Floats, are_shared: bool = False) -> None:
        super().__init__({"x": edges})
        self._thresholds, self._are_shared = thresholds, are_shared
        self._sums = np.zeros((2, len(thresholds) + 3, thresholds.shape[1] + 2))

    @property
    def sums(self) -> Floats:
        return self._sums[:, 1:-2]

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        cells = _cells(columns, "score", self._thresholds, self.cells(columns), self._are_shared)
        counts = weighted_counts(cells, packed_once(columns, weight), self._sums[0].size)
        self._sums += counts.reshape(self._sums.shape)


class JointLevels(OnGrid):
    """Σw² in the bins of ``x``, as [slice, level of one score, level of the other].

    Each score's column has its rows of ``thresholds``, and is counted at some of them: ``chosen``.
    """

    ADDED = ("_squares",)

    def __init__(
        self, edges: Floats, thresholds: Mapping[str, Floats], chosen: Mapping[str, Floats]
    ) -> None:
        super().__init__({"x": edges})
        self._thresholds, self._places = thresholds, {}
        sizes = [own.shape[1] + 2 for own in chosen.values()]
        self._squares = np.zeros((len(edges) + 2, *sizes))
        for name, stride in zip(thresholds, (sizes[1], 1), strict=True):
            passed = (chosen[name][:, None] <= thresholds[name][..., None]).sum(axis=-1)
            level = np.pad(np.pad(passed, ((1, 2), (1, 0))) + 1, ((0, 0), (1, 0)))
            self._places[name] = level * stride
        self._places[name] += np.arange(len(self._squares))[:, None] * self._squares[0].size

    @property
    def sums(self) -> Floats:
        return self._squares[1:-2]

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        slices = self.cells(columns)
        one, other = (
            self._places[name].take(_cells(columns, name, thresholds, slices, True))
            for name, thresholds in self._thresholds.items()
        )
        one += other
        counts = packed_counts(one, packed_once(columns, weight), self._squares.size)
        self._squares += counts.imag.reshape(self._squares.shape)


def _cells(
    columns: Columns, name: str, thresholds: Floats, slices: NDArray[np.intp], are_shared: bool
) -> NDArray[np.intp]:
    """Each entry's place in [slice, level]. The flow bins and NaN have slices too."""

    def find() -> NDArray[np.intp]:
        none = np.full((1, thresholds.shape[1]), np.inf)
        return levels_in_rows(np.concatenate([none, thresholds, none, none]), columns[name], slices)

    return once(columns, [name], (id(slices), thresholds.tobytes()), find) if are_shared else find()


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
        grids = ({"score": Thresholds(row)} for row in thresholds)
        super().__init__({at: partial(GridSums, grid) for at, grid in enumerate(grids)}, shares)
        self.bottom = np.count_nonzero(thresholds == -np.inf, axis=1)
        self.loosest = thresholds.min(where=thresholds > -np.inf, initial=np.inf)

    @property
    def sums(self) -> Floats:
        """As [Σw or Σw², blend, level]."""
        return np.stack([self[number].sums for number in range(len(self.shares))], axis=1)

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
