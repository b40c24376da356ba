"""Ways around slow spots of NumPy: fresh memory, binary searches, and weighted counting."""

import ctypes
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.results import Floats

Packed = NDArray[np.complex128]

# Up to here, comparing with each edge beats a search, whose branches cannot be predicted.
FEW_EDGES = 32
_MOST_CELLS = 1 << 16


def keep_freed_memory() -> None:
    """Spare temporary arrays the page faults of fresh memory.

    glibc hands freed blocks back to the system, unless it has once freed a larger one.
    """
    np.empty(16 * 2**20, dtype=np.uint8)


def release_freed_memory() -> None:
    """glibc keeps what a thread has freed for that thread, also when others need memory."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def packed(weight: Floats) -> Packed:
    """w + i w², of which ``np.add.at`` sums both parts in half the time of two ``np.bincount``."""
    both = np.empty(len(weight), dtype=np.complex128)
    both.real = weight
    np.square(weight, out=both.imag)
    return both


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
    finite = edges[np.isfinite(edges)].clip(-1e30, 1e30)
    low, high = (finite.min(), finite.max()) if finite.size else (0.0, 1.0)
    size = min(max(len(values) // (2 * len(edges)), 4), _MOST_CELLS)
    scale = np.float32((size - 2) / max(high - low, 1e-30))

    def cells(numbers: NDArray[Any]) -> NDArray[np.intp]:
        with np.errstate(over="ignore"):
            position = np.subtract(numbers, low, dtype=np.float32)
            position *= scale
        position += 1
        position[position != position] = 0
        return np.asarray(position.clip(0, size, out=position), dtype=np.intp)

    # Infinite edges are in no cell, so that values beyond all finite ones need no search.
    places = np.where(edges == -np.inf, -1, cells(edges))
    counts = np.arange(edges.shape[1] + 1, dtype=np.min_scalar_type(-edges.shape[1] - 1))
    table = np.tile(counts, len(edges)).repeat(np.diff(places, prepend=-1, append=size).ravel())
    places += (size + 1) * np.arange(len(edges))[:, None]
    places, crowds = np.unique(places[np.isfinite(edges)], return_counts=True)
    table[places] = ~table[places]
    at = cells(values)
    if len(edges) > 1:
        at += (size + 1) * row
    found = table.take(at)
    count: NDArray[np.intp] = found.astype(np.intp)
    if len(open_ones := np.flatnonzero(found < 0)):
        step = 1 << int(crowds.max()).bit_length() - 1
        padded = np.pad(edges, ((0, 0), (0, 2 * step)), constant_values=np.inf)
        first = padded.shape[1] * (row if isinstance(row, int) else row.take(open_ones))
        at, some = first + ~count.take(open_ones), values.take(open_ones).astype(np.float64)
        while step:
            at += step * (some > padded.ravel()[step - 1 :].take(at))
            step >>= 1
        count[open_ones] = at - first
    if not values.min(initial=0) > -np.inf:
        count[~(values > -np.inf)] = 0
    return count
