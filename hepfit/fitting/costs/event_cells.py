"""Events as sums over narrow cells, from which the sum of any smooth function follows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hepfit.core.numpy_speed import confine, rows_of_sums
from hepfit.core.results import Floats

# Events are worked on in blocks: many more than there are cells, but with small temporaries.
BLOCK = 2**19
# The rows of the sums of weighted events. Unweighted ones have only the first four.
SQUARES, COUNT = 4, 6
_AS_WEIGHTED = [0, 1, 2, 3, 0, 1, 0]

Cells = NDArray[np.integer]


class CellSums:
    """Σ w tʲ up to j = 3 in each cell, with t from 0 to 1 across it; Σw², Σ w² t, and the count.

    Each bin between ``breaks`` has ``per_bin`` equal cells, so that there are ``most`` at most.
    Cell 0 and the last one are for what lies outside, or is NaN.
    """

    def __init__(self, breaks: Floats, most: int) -> None:
        bins = len(breaks) - 1
        self.breaks, self.per_bin = breaks, 2 ** max(int(np.log2(most / bins)), 2)
        self.sums = np.zeros((4, bins * self.per_bin + 2))
        rounding = 4 * np.spacing(np.abs(breaks).max())
        is_even = np.abs(breaks - np.linspace(breaks[0], breaks[-1], bins + 1)).max() <= rounding
        self._even_scale = bins * self.per_bin / np.ptp(breaks) if is_even else None
        # A value that is typed like an edge lies above it, whatever the rounding.
        self._nudge = 2 * rounding * (self._even_scale or 0)

    @property
    def counts(self) -> Floats:
        return np.asarray(self.sums[0 if len(self.sums) == 4 else COUNT])

    @property
    def edges(self) -> Floats:
        """Of the cells inside."""
        marks = np.arange(len(self.breaks)) * self.per_bin
        return np.interp(np.arange(marks[-1] + 1), marks, self.breaks)

    def located(self, x: NDArray[Any]) -> tuple[Cells, Floats]:
        """Each value's cell, and its t there."""
        last = self.sums.shape[1] - 1
        if self._even_scale is None:
            place = np.interp(x, self.breaks, np.arange(1, last + 1, self.per_bin), left=0)
        else:
            origin = self.breaks[0] - (1 + self._nudge) / self._even_scale
            place = np.subtract(x, origin, dtype=np.float64)
            with np.errstate(over="ignore"):
                place *= self._even_scale
        confine(place, last)
        cell = place.astype(np.int32)
        return cell, np.subtract(place, cell, out=place)

    def add(self, x: NDArray[Any], weight: Floats | None) -> Cells:
        """Returns each event's cell."""
        if weight is not None:
            self._allow_weights()
        elif len(self.sums) > SQUARES:
            weight = np.ones(len(x))
        cells = []
        for start in range(0, len(x) or 1, BLOCK):
            cell, t = self.located(x[start : start + BLOCK])
            terms = _terms(t, None if weight is None else weight[start : start + BLOCK])
            for row, sums in enumerate(rows_of_sums(cell, terms, self.sums.shape[1])):
                self.sums[row] += sums
            cells.append(cell)
        return np.concatenate(cells) if len(cells) > 1 else cells[0]

    def add_sums(self, sums: NDArray[Any]) -> None:
        if len(sums) > len(self.sums):
            self._allow_weights()
        self.sums += sums if len(sums) == len(self.sums) else sums[_AS_WEIGHTED]

    def _allow_weights(self) -> None:
        if len(self.sums) < len(_AS_WEIGHTED):
            self.sums = self.sums[_AS_WEIGHTED]


def _terms(t: Floats, weight: Floats | None) -> Iterator[Floats]:
    """Those of each row of the sums, in turn in one array, which stays in the processor's cache."""
    yield (term := np.ones(len(t)) if weight is None else weight.copy())
    for _ in range(3):
        yield np.multiply(term, t, out=term)
    if weight is not None:
        yield np.square(weight, out=term)
        yield np.multiply(term, t, out=term)
        yield np.ones(len(t))


@dataclass(frozen=True)
class CellEvents:
    """All seven ``sums`` in the cells between ``edges``, and those events that were kept.

    ``cell`` counts from 1. A cell is ``held`` if all of its events are among the kept ones.
    """

    edges: Floats
    per_bin: int
    sums: Floats
    x: NDArray[Any]
    weight: Floats | None
    cell: Cells
    held: NDArray[np.bool_]

    @classmethod
    def of(cls, sums: CellSums, x: NDArray[Any], weight: Floats | None, cell: Cells) -> Self:
        rows = sums.sums if len(sums.sums) > 4 else sums.sums[_AS_WEIGHTED]
        held = np.ones(rows.shape[1], dtype=bool)
        if len(x) < sums.counts.sum():
            held = np.bincount(cell, minlength=len(held)) == sums.counts
        return cls(sums.edges, sums.per_bin, rows[:, 1:-1], x, weight, cell, held[1:-1])

    @cached_property
    def centres(self) -> Floats:
        return (self.edges[1:] + self.edges[:-1]) / 2

    def in_bins(self, edges: Floats) -> Floats:
        """Σw and Σw² in bins that are made of whole cells."""
        bins = np.searchsorted(edges, self.centres)
        sums = [np.bincount(bins, self.sums[row], len(edges) + 1) for row in (0, SQUARES)]
        return np.array(sums, dtype=float)[:, 1:-1]

    def events_in(self, chosen: NDArray[np.bool_]) -> tuple[Floats, Floats]:
        """The values and weights in some of the held cells."""
        rows = np.flatnonzero(np.r_[False, chosen, False][self.cell] if chosen.any() else [])
        weight = np.ones(len(rows)) if self.weight is None else self.weight[rows]
        return self.x[rows[weight != 0]], weight[weight != 0]
