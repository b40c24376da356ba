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


def count_edges(holds: np.ufunc, values: NDArray[Any], edges: Floats) -> NDArray[np.intp]:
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
    return count.astype(np.intp)


def count_below(
    edges: Floats, values: NDArray[Any], row: NDArray[np.intp] | int
) -> NDArray[np.intp]:
    """For each value, how many in its ``row`` of rising ``edges`` are below it; 0 for NaN."""
    size = min(1 << max(len(values) // len(edges), 4).bit_length(), _MOST_CELLS)
    table = _cell_table(edges.astype(np.float64, copy=False).tobytes(), len(edges), size)
    return table.count_below(values, row)


class _CellTable:
    """A table over equal cells gives the answer for most values.

    Only those that share a cell with an edge are searched for, all in step. Edges get their cells
    by the very same arithmetic, which never reverses two numbers, so the answer is exact.
    """

    def __init__(self, edges: Floats, size: int) -> None:
        finite = edges[np.isfinite(edges)].clip(-1e30, 1e30)
        low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
        step = max(high - low, 1e-30) / (size - 3)
        self._size, self._low, self._scale = size, low - 1.5 * step, np.float32(1 / step)
        # Infinite edges are in no cell, so that values beyond all finite ones need no search.
        places = np.where(edges == -np.inf, -1, self._cells(edges))
        counts = np.arange(edges.shape[1] + 1, dtype=np.min_scalar_type(-edges.shape[1] - 1))
        lengths = np.diff(places, prepend=-1, append=size).ravel()
        self._counts = np.tile(counts, len(edges)).repeat(lengths)
        places += (size + 1) * np.arange(len(edges))[:, None]
        places, crowds = np.unique(places[np.isfinite(edges)], return_counts=True)
        self._counts[places] = ~self._counts[places]
        self._first_step = 1 << int(crowds.max(initial=1)).bit_length() - 1
        self._padded = np.pad(edges, ((0, 0), (0, 2 * self._first_step)), constant_values=np.inf)

    def count_below(self, values: NDArray[Any], row: NDArray[np.intp] | int) -> NDArray[np.intp]:
        at = self._cells(values)
        if len(self._padded) > 1:
            at += (self._size + 1) * row
        found = self._counts.take(at, mode="clip")  # NaN may have any cell
        count: NDArray[np.intp] = found.astype(np.intp)
        if len(open_ones := np.flatnonzero(found < 0)):
            first = self._padded.shape[1] * (row if isinstance(row, int) else row.take(open_ones))
            at, some = first + ~count.take(open_ones), values.take(open_ones).astype(np.float64)
            step, edges = self._first_step, self._padded.ravel()
            while step:
                at += step * (some > edges[step - 1 :].take(at))
                step >>= 1
            count[open_ones] = at - first
        if not values.min(initial=0) > -np.inf:
            count[~(values > -np.inf)] = 0
        return count

    def _cells(self, numbers: NDArray[Any]) -> NDArray[np.intp]:
        with np.errstate(over="ignore", invalid="ignore"):
            position = np.subtract(numbers, self._low, dtype=np.float32)
            position *= self._scale
            cells: NDArray[np.int32] = position.clip(0, self._size, out=position).astype(np.int32)
        return cells.astype(np.intp)


@lru_cache(maxsize=32)
def _cell_table(edges: bytes, rows: int, size: int) -> _CellTable:
    """Every chunk of a pass asks for the same tables."""
    return _CellTable(np.frombuffer(edges).reshape(rows, -1), size)
