"""A weighted histogram that finds its own bins, for values of any scale and any pile-up.

It keeps Σw and Σw² for occupied keys (see ``keys``) only, and coarsens them just enough to stay
within ``MAX_BINS``. The outcome depends on the data alone, not on chunks or the order of merging;
with fewer distinct values than that, it is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hepfit.core.float_keys import Keys, bin_number, coarsen, keys_of, largest_value, shift_for
from hepfit.core.grid import weighted_counts
from hepfit.core.numpy_speed import Packed, packed
from hepfit.core.results import Floats

MAX_BINS = 1 << 17
_BLOCK = 1 << 16  # temporaries of this length stay in the processor's cache
_BELOW_FLOAT32 = (1 << 29) - 1
# Up to here, the sums of each fill are added in at once, which takes no working memory.
_FEW_BINS = 1 << 15
_LONGEST_TABLE = 1 << 22
_SHARED_BINS = 1 << 20

WeightedKeys = tuple[Keys, Packed | None]
Sums = tuple[Keys, Floats, Floats]


@dataclass(frozen=True)
class OrderedBins:
    """Occupied bins in rising order; ``sumw`` and ``sumw2`` have one row per histogram.

    Every value in bin i lies in [lower[i], upper[i]]; the two are equal where the bin holds one
    value only. If all values were float32 numbers, so is ``upper``: a cut there gives the same
    entries in either precision.
    """

    lower: Floats
    upper: Floats
    sumw: Floats
    sumw2: Floats


def shared_bins(histograms: int, most: int = MAX_BINS, fewest: int = 1 << 11) -> int:
    """The ``max_bins`` of each of so many histograms, which share ``_SHARED_BINS`` if they can."""
    return min(max(_SHARED_BINS >> (histograms - 1).bit_length(), fewest), most)


class KeyedValues:
    """Values to fill several histograms with, each with its own weights: they are binned once."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = values
        self._binned: dict[tuple[int, int, bytes], tuple[int, Keys, NDArray[np.intp]]] = {}

    @cached_property
    def are_float32(self) -> bool:
        if self.values.dtype == np.float32:
            return True
        bits = np.ascontiguousarray(self.values, dtype=np.float64).view(np.int64)
        return not np.bitwise_or.reduce(bits) & _BELOW_FLOAT32

    def keys(self, rows: slice = slice(None)) -> Keys:
        return keys_of(np.ascontiguousarray(self.values[rows], dtype=np.float64))

    def binned(self, shift: int, max_bins: int, known: Keys) -> tuple[int, Keys, NDArray[np.intp]]:
        """A shift no smaller than this, the keys of the occupied bins that are not ``known``, and
        each value's place among the known bins followed by those."""
        if (asked := (shift, max_bins, known.tobytes())) not in self._binned:
            keys = self.keys()
            if int(keys.max()) - int(keys.min()) >> shift > _LONGEST_TABLE:
                shift = shift_for(np.sort(keys[: 16 * max_bins]), max_bins, shift)
            occupied, slots, slot_of_value = _occupied(bin_number(keys, shift))
            occupied <<= shift
            places = np.searchsorted(known, occupied)
            is_new = np.r_[known, occupied[0] - 1].take(places) != occupied
            places[is_new] = len(known) + np.arange(np.count_nonzero(is_new))
            table = np.empty(slots[-1] + 1, dtype=np.intp)
            table[slots] = places
            self._binned[asked] = shift, occupied[is_new], table.take(slot_of_value)
        return self._binned[asked]


def _occupied(bins: Keys) -> tuple[Keys, NDArray[np.intp], NDArray[np.intp]]:
    """The distinct bins, a slot in a table for each, and every entry's slot.

    Nothing is sorted where a table can span the bins.
    """
    first = int(bins.min())
    if (span := int(bins.max()) - first + 1) > min(_LONGEST_TABLE, 256 * len(bins)):
        occupied, inverse = np.unique(bins, return_inverse=True)
        return occupied, np.arange(len(occupied)), inverse
    bins -= first
    seen = np.zeros(span, dtype=bool)
    seen[bins] = True
    slots = np.flatnonzero(seen)
    return slots + first, slots, bins


class OrderedHistogram:
    """Fill, merge, and read with ``common_bins``. NaN must not be filled; ±inf may."""

    def __init__(self, max_bins: int = MAX_BINS) -> None:
        self._max_bins = max_bins
        self._shift = 0
        self._float32 = True
        self._sums: list[Sums] = []
        self._waiting: list[tuple[Keys, Floats | None]] = []
        self._n_waiting = 0
        self._dense: _DensePages | None = None

    def fill(
        self,
        values: NDArray[Any] | KeyedValues,
        weight: Floats | None = None,
        both: Packed | None = None,
    ) -> None:
        """``both`` are the weights ``packed``, for a caller that has them."""
        keyed = values if isinstance(values, KeyedValues) else KeyedValues(values)
        if weight is not None and (weight == 0).any():
            keyed, both = KeyedValues(keyed.values[weight != 0]), packed(weight[weight != 0])
        elif weight is not None and both is None:
            both = packed(weight)
        if not len(keyed.values):
            return
        self._float32 = self._float32 and keyed.are_float32
        if self._max_bins <= _FEW_BINS:
            self._add_at_once(keyed, both)
            return
        for start in range(0, len(keyed.values), _BLOCK):
            rows = slice(start, start + _BLOCK)
            self._add(keyed.keys(rows), None if both is None else both[rows])
            if self._n_waiting >= 2 * self._max_bins:
                self._make_room()

    def merge(self, other: Self) -> None:
        self._sums += other._all_sums()
        self._shift = max(self._shift, other._shift)
        self._float32 &= other._float32
        if sum(len(keys) for keys, _, _ in self._sums) > 1.2 * self._max_bins:
            self._compact()

    def shrink(self) -> None:
        """Give back the working memory of filling."""
        self._compact()

    def __getstate__(self) -> dict[str, Any]:
        self._compact()
        return self.__dict__

    def _add_at_once(self, keyed: KeyedValues, weight: Packed | None) -> None:
        known, sumw, sumw2 = self._sums[0] if self._sums else _no_sums()
        self._shift, new, index = keyed.binned(self._shift, self._max_bins, known)
        counts = weighted_counts(index, weight, len(known) + len(new))
        sumw += counts[0, : len(known)]
        sumw2 += counts[1, : len(known)]
        if len(new):
            self._sums.append((new, counts[0, len(known) :].copy(), counts[1, len(known) :].copy()))
        if len(self._sums) > 16 or sum(len(own) for own, _, _ in self._sums) > 1.2 * self._max_bins:
            self._compact()

    def _add(self, keys: Keys, weight: Packed | None) -> None:
        if self._dense is not None and self._dense.can_hold(keys, self._shift):
            keys, weight = self._dense.fill(keys, weight)
        if len(keys):
            self._waiting.append((keys, None if weight is None else weight.real.copy()))
            self._n_waiting += len(keys)

    def _make_room(self) -> None:
        """Lay dense pages where the waiting entries crowd, and sort in those that lie elsewhere."""
        if self._dense is None or self._dense.entries < self._n_waiting:
            waiting, self._waiting, self._n_waiting = self._waiting, [], 0
            self._sums = self._all_sums()
            sample = np.sort(np.concatenate([keys for keys, _ in waiting]))
            self._shift = shift_for(sample, self._max_bins, self._shift)
            self._dense = _DensePages(sample, self._shift)
            for keys, weight in waiting:
                self._add(keys, None if weight is None else packed(weight))
        if self._n_waiting >= self._max_bins:
            dense, self._dense = self._dense, None
            self._compact()
            self._dense = dense

    def _all_sums(self) -> list[Sums]:
        sums = self._sums + ([self._dense.sums()] if self._dense else [])
        if self._waiting:
            keys = np.concatenate([keys for keys, _ in self._waiting])
            own = [np.ones(len(k)) if w is None else w for k, w in self._waiting]
            weight = np.concatenate(own)
            order = np.argsort(keys)
            weight = weight[order]
            sums.append(_add_equal(keys[order], weight, weight * weight))
        return sums

    def _compact(self) -> Sums:
        """Bring everything into one sorted list of at most ``max_bins`` bins."""
        parts = self._all_sums() or [_no_sums()]
        keys, sumw, sumw2 = parts[0]
        if len(parts) > 1:
            keys, sumw, sumw2 = map(np.concatenate, zip(*parts, strict=True))
            keys = coarsen(keys, self._shift)
            order = np.argsort(keys, kind="stable")  # quick on runs that are sorted already
            keys, sumw, sumw2 = keys[order], sumw[order], sumw2[order]
        self._shift = shift_for(keys, self._max_bins, self._shift)
        self._sums = [_add_equal(coarsen(keys, self._shift), sumw, sumw2)]
        self._waiting, self._n_waiting, self._dense = [], 0, None
        return self._sums[0]


def common_bins(histograms: Sequence[OrderedHistogram]) -> OrderedBins:
    """The histograms on one binning: the one that all their entries together would get."""
    parts = [histogram._compact() for histogram in histograms]
    shift = max(histogram._shift for histogram in histograms)
    keys = np.sort(coarsen(np.concatenate([part[0] for part in parts]), shift), kind="stable")
    shift = shift_for(keys, min(histogram._max_bins for histogram in histograms), shift)
    keys = coarsen(keys, shift)
    keys = keys[_starts(keys)]
    sums = np.zeros((2, len(parts), len(keys)))
    for row, (own_keys, sumw, sumw2) in enumerate(parts):
        index = np.searchsorted(keys, coarsen(own_keys, shift))
        sums[:, row] = [np.bincount(index, column, len(keys)) for column in (sumw, sumw2)]
    reach = ((keys >> shift) & 1) * ((1 << shift) - 1)
    lower, upper = 0.0 - largest_value((reach - keys)[::-1])[::-1], largest_value(keys + reach)
    if all(histogram._float32 for histogram in histograms):
        lower, upper = 0.0 - float32_below(-lower), float32_below(upper)
    return OrderedBins(lower, upper, sums[0], sums[1])


def float32_below(values: Floats) -> Floats:
    """The largest float32 numbers that are not above these values."""
    with np.errstate(over="ignore"):
        nearest = values.astype(np.float32)
    bits = nearest.view(np.int32)
    bits -= (nearest > values) * (bits >> 31 | 1)
    return nearest.astype(np.float64)


def _no_sums() -> Sums:
    return np.empty(0, np.int64), np.empty(0), np.empty(0)


def _starts(sorted_keys: Keys) -> NDArray[np.intp]:
    is_new = np.ones(len(sorted_keys), dtype=bool)
    is_new[1:] = sorted_keys[1:] != sorted_keys[:-1]
    return np.flatnonzero(is_new)


def _add_equal(sorted_keys: Keys, sumw: Floats, sumw2: Floats) -> Sums:
    starts = _starts(sorted_keys)
    if len(starts) == len(sorted_keys):
        return sorted_keys, sumw, sumw2
    return sorted_keys[starts], np.add.reduceat(sumw, starts), np.add.reduceat(sumw2, starts)


class _DensePages:
    """Plain arrays over the stretches of keys where a sample crowds: no sorting needed."""

    PAGE_BITS = 10
    PAGES = 1 << 16
    MIN_ENTRIES = 128  # of the sample, for a page to be worth its memory

    def __init__(self, sorted_sample: Keys, shift: int) -> None:
        # Values stored with few digits are held exactly on a grid coarser than ``shift``.
        bits = int(np.bitwise_or.reduce(sorted_sample)) | 1 << 48
        self.shift = max(shift, (bits & -bits).bit_length() - 1)
        pages = bin_number(sorted_sample, self.shift) >> self.PAGE_BITS
        self.first = int(pages[len(pages) // 2]) - self.PAGES // 2
        starts = _starts(pages)
        crowded = pages[starts[np.diff(starts, append=len(pages)) >= self.MIN_ENTRIES]]
        self.pages = crowded[(crowded > self.first) & (crowded < self.first + self.PAGES - 1)]
        # Cells start after page 0, which takes the entries that have no page.
        self.offsets = np.zeros(self.PAGES, dtype=np.int32)
        self.offsets[self.pages - self.first] = np.arange(1, len(self.pages) + 1) << self.PAGE_BITS
        self.cells = np.zeros((len(self.pages) + 1) << self.PAGE_BITS, dtype=np.complex128)
        self.entries = 0

    def can_hold(self, keys: Keys, shift: int) -> bool:
        return self.shift <= shift or not np.bitwise_or.reduce(keys) & (1 << self.shift) - 1

    def fill(self, keys: Keys, weight: Packed | None) -> WeightedKeys:
        """Fill, and give back the entries that have no page."""
        bins = bin_number(keys, self.shift)
        cells = bins & (1 << self.PAGE_BITS) - 1
        bins >>= self.PAGE_BITS
        bins -= self.first
        cells += self.offsets.take(bins, mode="clip")
        np.add.at(self.cells, cells, np.complex128(1 + 1j) if weight is None else weight)
        left = np.flatnonzero(cells < 1 << self.PAGE_BITS)
        self.entries += len(keys) - len(left)
        return keys[left], None if weight is None else weight[left]

    def sums(self) -> Sums:
        paged = self.cells[1 << self.PAGE_BITS :]
        sumw, sumw2 = paged.real, paged.imag
        cells = np.flatnonzero(sumw2 != 0)
        bins = self.pages[cells >> self.PAGE_BITS] << self.PAGE_BITS
        bins += cells & (1 << self.PAGE_BITS) - 1
        return bins << self.shift, sumw[cells], sumw2[cells]
