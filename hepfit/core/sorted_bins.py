"""Sums of weights for the occupied bins of float keys, in sorted lists that merge and coarsen."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hepfit.core.float_keys import Keys, coarsen, shift_for
from hepfit.core.numpy_speed import Packed, packed_counts

Sums = tuple[Keys, Packed]


class SortedBins:
    """Each of the ``parts`` has rising keys. ``shift`` is the coarsening known to be needed."""

    def __init__(self, max_bins: int) -> None:
        self.max_bins, self.shift = max_bins, 0
        self.parts: list[Sums] = []
        self._is_compact = False

    def add(self, *parts: Sums) -> None:
        self.parts += parts
        self._is_compact = False
        if len(self.parts) > 16 or sum(len(keys) for keys, _ in self.parts) > 1.2 * self.max_bins:
            self.compact()

    def coarsen_to(self, shift: int) -> None:
        if shift > self.shift:
            self.shift, self._is_compact = shift, False

    def merge(self, other: Self) -> None:
        self.coarsen_to(other.shift)
        self.add(*other.parts)

    def compact(self) -> Sums:
        """Bring everything into one list of at most ``max_bins`` bins."""
        keys, sums = self.first()
        if self._is_compact:
            return keys, sums
        if len(self.parts) > 1:
            keys, sums = map(np.concatenate, zip(*self.parts, strict=True))
            order = np.argsort(keys, kind="stable")  # quick on runs that are sorted already
            keys, sums = keys.take(order), sums.take(order)
        self.shift = shift_for(keys, self.max_bins, self.shift)
        self.parts = [add_equal(coarsen(keys, self.shift), sums)]
        self._is_compact = True
        return self.parts[0]

    def first(self) -> Sums:
        return self.parts[0] if self.parts else (np.empty(0, np.int64), np.empty(0, np.complex128))


def starts_of_runs(sorted_keys: NDArray[Any]) -> NDArray[np.intp]:
    return np.flatnonzero(_is_new(sorted_keys))


def numbered_runs(sorted_keys: Keys) -> tuple[Keys, NDArray[np.intp]]:
    """The distinct keys, and each key's place among them."""
    is_new = _is_new(sorted_keys)
    distinct = sorted_keys.compress(is_new)
    is_new[:1] = False
    places = is_new.astype(np.intp)
    return distinct, np.cumsum(places, out=places)


def add_equal(sorted_keys: Keys, sums: Packed) -> Sums:
    keys, places = numbered_runs(sorted_keys)
    return keys, sums if len(keys) == len(sums) else packed_counts(places, sums, len(keys))


def _is_new(sorted_keys: NDArray[Any]) -> NDArray[np.bool_]:
    is_new = np.ones(len(sorted_keys), dtype=bool)
    np.not_equal(sorted_keys[1:], sorted_keys[:-1], out=is_new[1:])
    return is_new
