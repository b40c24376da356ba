"""Plain arrays over the stretches of keys where a sample crowds, which fill without sorting."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.float_keys import Keys, bin_number
from hepfit.core.numpy_speed import Packed, packed_counts
from hepfit.core.sorted_bins import Sums, starts_of_runs

Slices = NDArray[Any] | None

_PAGE_BITS = 10
_PAGE = 1 << _PAGE_BITS
_REACH = 1 << 15  # pages, on either side of the sample's median
_MIN_ENTRIES = 128  # of the sample, for a page to be worth its memory


class DensePages:
    """Each slice has its own pages, on the grid of its own shift."""

    def __init__(self, sorted_samples: Sequence[Keys], shifts: Sequence[int]) -> None:
        # Values stored with few digits are held exactly on a grid coarser than their shift.
        bits = [int(np.bitwise_or.reduce(sample)) | 1 << 48 for sample in sorted_samples]
        self._shifts = np.maximum(shifts, [(own & -own).bit_length() - 1 for own in bits])
        self._pages = list(map(_crowded_pages, sorted_samples, self._shifts.tolist()))
        self._firsts = np.array([own[0] - 1 if len(own) else 0 for own in self._pages])
        self._ends = np.cumsum([len(own) for own in self._pages]) + 1
        # Page 0 takes the entries that have no page, such as those at either end of a slice's row.
        span = max((int(own[-1] - own[0]) for own in self._pages if len(own)), default=0) + 3
        self._offsets = np.zeros((len(shifts), span), dtype=np.intp)
        for row, own, first, end in zip(
            self._offsets, self._pages, self._firsts, self._ends, strict=True
        ):
            row[own - first] = np.arange(end - len(own), end) << _PAGE_BITS
        # Unlike np.zeros, this touches the memory now, while other threads can run.
        self._cells = np.full(self._ends[-1] << _PAGE_BITS, 0j)
        self.entries = 0

    def can_hold(self, keys: Keys, shifts: Sequence[int]) -> bool:
        """Whether no pages are coarser than these shifts, or else hold the keys exactly."""
        grids = zip(self._shifts.tolist(), shifts, self._pages, strict=True)
        coarsest = max(
            (own for own, shift, pages in grids if own > shift and len(pages)), default=0
        )
        return not (coarsest and np.bitwise_or.reduce(keys) & (1 << coarsest) - 1)

    def fill(self, keys: Keys, weight: Packed, slices: Slices) -> NDArray[np.intp]:
        """Returns the entries that have no page."""
        at = 0 if slices is None else slices
        bins = bin_number(keys, self._shifts.take(at))
        cells = bins & _PAGE - 1
        bins >>= _PAGE_BITS
        bins -= self._firsts.take(at)
        if slices is not None:
            bins.clip(0, self._offsets.shape[1] - 1, out=bins)
            bins += np.multiply(slices, self._offsets.shape[1], dtype=np.intp)
        cells += self._offsets.take(bins, mode="clip")
        if 8 * len(cells) < len(self._cells):
            np.add.at(self._cells, cells, weight)
        else:
            # Our cells have left the processor's cache since the last fill. Memory just freed has
            # not, so scattering there and adding in order takes a third of the time.
            self._cells += packed_counts(cells, weight, len(self._cells))
        left = np.flatnonzero(cells < _PAGE)
        self.entries += len(keys) - len(left)
        return left

    def sums(self, number: int) -> Sums:
        """Of one slice."""
        pages, end = self._pages[number], self._ends[number]
        paged = self._cells[end - len(pages) << _PAGE_BITS : end << _PAGE_BITS]
        cells = np.flatnonzero(paged.imag != 0)
        bins = pages.take(cells >> _PAGE_BITS) << _PAGE_BITS
        bins += cells & _PAGE - 1
        return bins << self._shifts[number], paged.take(cells)


def _crowded_pages(sorted_sample: Keys, shift: int) -> Keys:
    """From every eighth entry, which tells well enough."""
    pages = bin_number(sorted_sample[::8], shift) >> _PAGE_BITS
    if not len(pages):
        return pages
    starts = starts_of_runs(pages)
    crowded = pages[starts[8 * np.diff(starts, append=len(pages)) >= _MIN_ENTRIES]]
    return crowded[np.abs(crowded - pages[len(pages) // 2]) < _REACH]  # type: ignore[no-any-return]
