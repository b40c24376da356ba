"""A weighted histogram that finds its own bins, for values of any scale and any pile-up.

It keeps Σw and Σw² for occupied keys (see ``float_keys``) only, and coarsens them just enough to
stay within ``MAX_BINS``. The outcome depends on the data alone, not on chunks or the order of
merging; with fewer distinct values than that, it is exact.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hepfit.core.additive import Weights
from hepfit.core.arrays import taken
from hepfit.core.dense_pages import DensePages, Slices
from hepfit.core.float_keys import (
    Keys,
    bin_number,
    coarsen,
    float32_below,
    keys_of,
    largest_value,
    shift_for,
)
from hepfit.core.numpy_speed import Packed, packed_counts
from hepfit.core.results import Floats
from hepfit.core.sorted_bins import SortedBins, add_equal, numbered_runs

MAX_BINS = 1 << 17
_BLOCK = 1 << 18  # entries filled at once, which keeps temporary arrays small
_BELOW_FLOAT32 = (1 << 29) - 1
# Up to here, the sums of each fill are added in at once, which takes no working memory.
_FEW_BINS = 1 << 15
_LONGEST_TABLE = 1 << 22
_SHARED_BINS = 1 << 20

_Entries = tuple[Keys, Packed, Slices]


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
        self.values, self.are_float32 = values, values.dtype == np.float32
        if not self.are_float32:
            bits = np.ascontiguousarray(values, dtype=np.float64).view(np.int64)
            self.are_float32 = not np.bitwise_or.reduce(bits) & _BELOW_FLOAT32
        self._keys: Keys | None = None
        self._binned: dict[tuple[int, int, bytes], tuple[int, Keys, NDArray[np.intp]]] = {}

    @property
    def keys(self) -> Keys:
        # Python 3.11's cached_property would let only one thread at a time in here.
        if self._keys is None:
            self._keys = keys_of(np.ascontiguousarray(self.values, dtype=np.float64))
        return self._keys

    def binned(self, shift: int, max_bins: int, known: Keys) -> tuple[int, Keys, NDArray[np.intp]]:
        """A shift no smaller than this, the keys of the occupied bins that are not ``known``, and
        each value's place among the known bins followed by those."""
        if (asked := (shift, max_bins, known.tobytes())) not in self._binned:
            keys = self.keys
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
    """Fill, merge, and read with ``common_bins``. NaN must not be filled; ±inf may.

    With several ``slices``, it is that many histograms that are filled together: read each with
    ``of_slice``.
    """

    def __init__(self, max_bins: int = MAX_BINS, slices: int = 1) -> None:
        self._max_bins = max_bins
        self._bins = [SortedBins(max_bins) for _ in range(slices)]
        self._float32 = True
        self._waiting: list[_Entries] = []
        self._n_waiting = 0
        self._dense: DensePages | None = None

    def fill(
        self,
        values: NDArray[Any] | KeyedValues,
        weight: Floats | Weights | None = None,
        slices: Slices = None,
    ) -> None:
        keyed = values if isinstance(values, KeyedValues) else KeyedValues(values)
        weights = Weights(weight) if isinstance(weight, np.ndarray) else weight
        if weights and weights.has_zeros:
            counts = weights.values != 0
            keyed, weights = KeyedValues(keyed.values[counts]), Weights(weights.values[counts])
            slices = taken(slices, counts)
        both = weights.packed if weights else None
        if not (length := len(keyed.values)):
            return
        self._float32 = self._float32 and keyed.are_float32
        if slices is None and self._max_bins <= _FEW_BINS:
            self._add_at_once(keyed, both)
            return
        for start in range(0, length, _BLOCK):
            rows = slice(start, start + _BLOCK)
            block = keyed if length <= _BLOCK else KeyedValues(keyed.values[rows])
            own = np.broadcast_to(1 + 1j, len(block.values)) if both is None else both[rows]
            self._add(block.keys, own, taken(slices, rows))
            if self._n_waiting >= 2 * self._max_bins * len(self._bins):
                self._make_room()

    def merge(self, other: Self) -> None:
        other._settle()
        for own, more in zip(self._bins, other._bins, strict=True):
            own.merge(more)
        self._float32 &= other._float32

    def shrink(self) -> None:
        """Give back the working memory of filling."""
        self._settle()
        for bins in self._bins:
            bins.compact()

    def of_slice(self, number: int) -> Self:
        self._settle()
        one = type(self)(self._max_bins)
        one._bins, one._float32 = [self._bins[number]], self._float32
        return one

    def __getstate__(self) -> dict[str, Any]:
        self.shrink()
        return self.__dict__

    def _add_at_once(self, keyed: KeyedValues, weight: Packed | None) -> None:
        (bins,) = self._bins
        known, sums = bins.first()
        shift, new, index = keyed.binned(bins.shift, self._max_bins, known)
        bins.coarsen_to(shift)
        counts = packed_counts(index, weight, len(known) + len(new))
        sums += counts[: len(known)]
        if len(new):
            bins.add((new, counts[len(known) :].copy()))

    def _add(self, keys: Keys, weight: Packed, slices: Slices) -> None:
        if self._dense and self._dense.can_hold(keys, [bins.shift for bins in self._bins]):
            left = self._dense.fill(keys, weight, slices)
            keys, weight, slices = keys[left], weight[left], taken(slices, left)
        if len(keys):
            self._waiting.append((keys, weight, slices))
            self._n_waiting += len(keys)

    def _make_room(self) -> None:
        """Lay dense pages where the waiting entries crowd, and sort in those that lie elsewhere."""
        if self._dense is None or self._dense.entries < self._n_waiting:
            keys, weight, slices = self._taken_off_waiting()
            self._settle()
            samples = [np.sort(keys[rows]) for rows in self._rows_of_each(slices)]
            for bins, sample in zip(self._bins, samples, strict=True):
                bins.coarsen_to(shift_for(sample, self._max_bins))
            self._dense = DensePages(samples, [bins.shift for bins in self._bins])
            self._add(keys, weight, slices)
        if self._n_waiting >= self._max_bins * len(self._bins):
            self._sort_in_waiting()

    def _settle(self) -> None:
        """Move all sums into the sorted bins."""
        self._sort_in_waiting()
        if self._dense:
            for number, bins in enumerate(self._bins):
                bins.add(self._dense.sums(number))
            self._dense = None

    def _sort_in_waiting(self) -> None:
        if self._waiting:
            keys, weight, slices = self._taken_off_waiting()
            for bins, rows in zip(self._bins, self._rows_of_each(slices), strict=True):
                order = np.argsort(own := keys[rows])
                bins.add(add_equal(own.take(order), weight[rows].take(order)))

    def _taken_off_waiting(self) -> _Entries:
        waiting, self._waiting, self._n_waiting = self._waiting, [], 0
        if len(waiting) == 1:
            return waiting[0]
        keys, weights, slices = zip(*waiting, strict=True)
        joined = None if slices[0] is None else np.concatenate(slices)
        return np.concatenate(keys), np.concatenate(weights), joined

    def _rows_of_each(self, slices: Slices) -> Sequence[slice | NDArray[np.intp]]:
        if slices is None:
            return [slice(None)]
        small = slices.astype(np.min_scalar_type(len(self._bins)))
        order = np.argsort(small, kind="stable")  # a radix sort
        starts = np.arange(1, len(self._bins), dtype=small.dtype)
        return np.split(order, np.searchsorted(small, starts, sorter=order))


def common_bins(histograms: Sequence[OrderedHistogram]) -> OrderedBins:
    """The histograms on one binning: the one that all their entries together would get."""
    own = [histogram.of_slice(0)._bins[0] for histogram in histograms]
    parts = [bins.compact() for bins in own]
    shift = max(bins.shift for bins in own)
    keys = np.concatenate([keys for keys, _ in parts])
    order = np.argsort(keys, kind="stable")
    keys = keys.take(order)
    shift = shift_for(keys, min(bins.max_bins for bins in own), shift)
    places = np.empty(len(keys), dtype=np.intp)
    keys, places[order] = numbered_runs(coarsen(keys, shift))
    ends = np.cumsum([len(part) for _, part in parts])
    sums = np.array(
        [
            packed_counts(places[end - len(part) : end], part, len(keys))
            for (_, part), end in zip(parts, ends, strict=True)
        ]
    )
    reach = ((keys >> shift) & 1) * ((1 << shift) - 1)
    lower, upper = 0.0 - largest_value((reach - keys)[::-1])[::-1], largest_value(keys + reach)
    if all(histogram._float32 for histogram in histograms):
        lower, upper = 0.0 - float32_below(-lower), float32_below(upper)
    return OrderedBins(lower, upper, sums.real.copy(), sums.imag.copy())
