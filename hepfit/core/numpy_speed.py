"""Ways around slow spots of NumPy: fresh memory, NaN in limits, and weighted counting."""

import ctypes
import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from hepfit.core.results import Floats

Packed = NDArray[np.complex128]
Number = TypeVar("Number", np.float64, np.complex128)

_WORTH_A_MATRIX = 20_000


def keep_freed_memory() -> None:
    """Spare temporary arrays the page faults of fresh memory.

    glibc hands freed blocks back to the system, unless it has once freed a larger one.
    """
    np.empty(16 * 2**20, dtype=np.uint8)


def release_freed_memory() -> None:
    """glibc keeps what a thread has freed for that thread, also when others need memory."""
    if sys.platform == "linux" and (trim := getattr(ctypes.CDLL(None), "malloc_trim", None)):
        trim(0)


def confine(places: Floats, top: float) -> None:
    """Moves them to between 0 and ``top``, and NaN to ``top``: ``np.fmin`` is four times slower."""
    places.clip(0, top, out=places)
    if np.isnan(places.max(initial=0)):
        places[np.isnan(places)] = top


def packed(weight: Floats) -> Packed:
    """w + i w², of which both parts are summed in half the time of two ``np.bincount``."""
    both = np.empty(len(weight), dtype=np.complex128)
    both.real = weight
    np.square(weight, out=both.imag)
    return both


def packed_counts(cell: NDArray[np.intp], weight: Packed | None, size: int) -> Packed:
    """Σw + i Σw² per cell."""
    if weight is None:
        return np.asarray(np.bincount(cell, minlength=size) * (1 + 1j), dtype=np.complex128)
    return cell_sums(cell, weight, size)


def cell_sums(cell: NDArray[np.intp], terms: NDArray[Number], size: int) -> NDArray[Number]:
    return next(rows_of_sums(cell, [terms], size))


def rows_of_sums(
    cell: NDArray[np.integer], rows: Iterable[NDArray[Number]], size: int
) -> Iterator[NDArray[Number]]:
    """``np.add.at`` keeps other threads waiting. Making a sparse row dense does not."""
    cell = cell if cell.dtype == np.int32 else cell.astype(np.intp, copy=False)
    # SciPy does not check the indices, so any bad one is left to NumPy's error.
    if len(cell) < _WORTH_A_MATRIX or cell.view(f"u{cell.itemsize}").max() >= size:
        for terms in rows:
            np.add.at(sums := np.zeros(size, dtype=terms.dtype), cell, terms)
            yield sums
        return
    from scipy.sparse import csr_array

    matrix = None
    for terms in rows:
        if matrix is None:
            matrix = csr_array((terms, cell, np.array([0, len(cell)], cell.dtype)), (1, size))
        matrix.data = terms
        yield matrix.toarray()[0]
