"""Ways around two slow spots of NumPy: fresh memory, and binary searches."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.results import Floats

# Up to here, comparing with each edge beats a search, whose branches cannot be predicted.
FEW_EDGES = 32
_MOST_CELLS = 1 << 15


def keep_freed_memory() -> None:
    """Spare temporary arrays the page faults of fresh memory.

    glibc hands freed blocks back to the system, unless it has once freed a larger one.
    """
    np.empty(16 * 2**20, dtype=np.uint8)


def count_edges(holds: np.ufunc, values: NDArray[Any], edges: Floats) -> NDArray[np.intp]:
    """For each value, the number of ``FEW_EDGES`` or fewer for which holds(value, edge)."""
    values = np.asarray(values, dtype=np.float64)
    count = np.zeros(values.shape, dtype=np.uint8)
    for edge in edges:
        count += holds(values, edge).view(np.uint8)
    return count.astype(np.intp)


def count_below(
    edges: Floats, values: NDArray[Any], row: NDArray[np.intp] | int
) -> NDArray[np.intp]:
    """For each value, how many in its ``row`` of rising ``edges`` are below it; 0 for NaN.

    A table over equal cells gives the answer for most values. Only those that share a cell with an
    edge are searched for, all in step. Edges get their cells by the very same arithmetic, which
    never reverses two numbers, so the answer is exact.
    """
    given, values = values, np.asarray(values, dtype=np.float64)
    finite = edges[np.isfinite(edges)]
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    size = min(max(len(values) // (4 * len(edges)), 4), _MOST_CELLS)
    with np.errstate(all="ignore"):
        scale = np.clip((size - 2) / (high - low), 1e-300, 1e300)

    def cells(numbers: Floats) -> NDArray[np.intp]:
        with np.errstate(over="ignore"):
            position = numbers - low
            position *= scale
        position += 1
        return np.minimum(np.fmax(position, 0, out=position), size, out=position).astype(np.intp)

    # Infinite edges are in no cell, so that values beyond all finite ones need no search.
    rows, columns = np.nonzero(np.isfinite(edges))
    in_cell = np.bincount(
        cells(edges[rows, columns]) + (size + 1) * rows, None, (size + 1) * len(edges)
    )
    in_cell = in_cell.reshape(len(edges), -1)
    before = in_cell.cumsum(axis=1) - in_cell + (edges == -np.inf).sum(axis=1, keepdims=True)
    at = cells(values)
    if len(edges) > 1:
        at += (size + 1) * row
    count: NDArray[np.intp] = np.where(in_cell > 0, ~before, before).take(at)
    if len(open_ones := np.flatnonzero(count < 0)):
        step = 1 << int(in_cell.max()).bit_length() - 1
        padded = np.pad(edges, ((0, 0), (0, 2 * step)), constant_values=np.inf)
        first = padded.shape[1] * (row if isinstance(row, int) else row.take(open_ones))
        at, values = first + ~count.take(open_ones), values.take(open_ones)
        while step:
            at += step * (values > padded.ravel()[step - 1 :].take(at))
            step >>= 1
        count[open_ones] = at - first
    if not given.min(initial=0) > -np.inf:
        count[~(given > -np.inf)] = 0
    return count
