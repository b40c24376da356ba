"""Counting the edges below each value, without NumPy's slow binary search."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.float_keys import float32_below
from hepfit.core.results import Floats

# Up to here, comparing with each edge beats a search, whose branches cannot be predicted.
FEW_EDGES = 32
_MOST_CELLS = 1 << 16


def count_edges(holds: np.ufunc, values: NDArray[Any], edges: Floats) -> NDArray[np.uint8]:
    """For each value, how many of ``FEW_EDGES`` or fewer it is np.greater, or np.less, than."""
    if values.dtype == np.float32:
        # Rounded to the side on which no float32 lies between, the edges give the same counts.
        edges = float32_below(edges) if holds is np.greater else -float32_below(-edges)
        edges = edges.astype(np.float32)
    else:
        values = np.asarray(values, dtype=np.float64)
    count = np.zeros(values.shape, dtype=np.uint8)
    for edge in edges:
        count += holds(values, edge).view(np.uint8)
    return count


def levels_in_rows(
    edges: Floats, values: NDArray[Any], row: NDArray[np.intp] | None = None
) -> NDArray[np.intp]:
    """Each value's place in the flattened [row, level]: two levels more than a row has ``edges``.

    The level is 0 for NaN, and otherwise 1 + how many of its row's rising edges are below it.
    """
    size = min(1 << max(len(values) // len(edges), 4).bit_length(), _MOST_CELLS)
    table = _cell_table(edges.astype(np.float64, copy=False).tobytes(), len(edges), size)
    return table.levels(values, row)


class _CellTable:
    """A table over equal cells gives the answer for most values.

    Only those that share a cell with an edge are searched for, all in step. Edges get their cells
    by the very same arithmetic, which never reverses two numbers, so the answer is exact.
    """

    def __init__(self, edges: Floats, size: int) -> None:
        finite = edges[np.isfinite(edges)].clip(-1e30, 1e30)
        low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
        step = max(high - low, 1e-30) / (size - 4)
        self._size, self._low, self._scale = size, low - 1.5 * step, np.float32(1 / step)
        # Infinite edges are in no cell, so that values beyond all finite ones need no search.
        places = np.where(edges == -np.inf, -1, self._cells(edges))
        lengths = np.diff(places, prepend=-1, append=size - 1)
        self._row_length = edges.shape[1] + 2
        levels = np.arange(len(edges) * self._row_length).reshape(len(edges), -1)[:, 1:]
        self._levels = levels.astype(np.min_scalar_type(-levels.max() - 1)).repeat(lengths.ravel())
        places += size * np.arange(len(edges))[:, None]
        places, crowds = np.unique(places[np.isfinite(edges)], return_counts=True)
        self._levels[places] = ~self._levels[places]
        self._first_step = 1 << int(crowds.max(initial=1)).bit_length() - 1
        # At each level, the edge that ends it. A step past a row's last edge must not be taken.
        ends = np.pad(edges, ((0, 0), (1, 1 + 2 * self._first_step)), constant_values=np.inf)
        self._ends, self._padding = ends.ravel(), 2 * self._first_step

    def levels(self, values: NDArray[Any], row: NDArray[np.intp] | None) -> NDArray[np.intp]:
        at = self._cells(values)
        if row is not None:
            at += row << self._size.bit_length() - 1
        found = self._levels.take(at, mode="clip")  # NaN may have any cell
        level: NDArray[np.intp] = found.astype(np.intp)
        if len(open_ones := np.flatnonzero(found < 0)):
            skipped = 0 if row is None else self._padding * row.take(open_ones)
            at, some = skipped + ~level.take(open_ones), values.take(open_ones).astype(np.float64)
            step = self._first_step
            while step:
                at += step * (some > self._ends[step - 1 :].take(at))
                step >>= 1
            level[open_ones] = at - skipped
        if not values.min(initial=0) > -np.inf:
            lowest = np.flatnonzero(~(values > -np.inf))
            first = 0 if row is None else self._row_length * row.take(lowest)
            level[lowest] = first + (values.take(lowest) == -np.inf)
        return level

    def _cells(self, numbers: NDArray[Any]) -> NDArray[np.intp]:
        with np.errstate(over="ignore", invalid="ignore"):
            position = np.subtract(numbers, self._low, dtype=np.float32)
            position *= self._scale
            cells: NDArray[np.int32] = position.clip(0, self._size - 1, out=position).astype(
                np.int32
            )
        return cells.astype(np.intp)


@lru_cache(maxsize=32)
def _cell_table(edges: bytes, rows: int, size: int) -> _CellTable:
    """Every chunk of a pass asks for the same tables."""
    return _CellTable(np.frombuffer(edges).reshape(rows, -1), size)
