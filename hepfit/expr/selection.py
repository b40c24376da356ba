"""The entries of a chunk that pass some cuts, and columns gathered at them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.results import Floats
from hepfit.expr.column import Column, Mask, Offsets, same_offsets


@dataclass(frozen=True)
class Selection:
    """The entries (events, or objects in them) that pass, as flat read-only arrays of one length.

    Numbers are float64 or int64. Entries whose weight is not finite are left out, and counted in
    ``bad_weights``; those that lack an indexed object, in ``absent``.
    """

    columns: dict[str, NDArray[Any]]
    weight: Floats | None
    per_event: bool
    bad_weights: int = 0
    absent: int = 0
    largest_weight: float = 0.0  # in size


class Parents:
    """For each object, the list that it is in: worked out once per collection."""

    def __init__(self) -> None:
        self._known: list[tuple[NDArray[np.int64], NDArray[np.intp]]] = []

    def __call__(self, offsets: NDArray[np.int64]) -> NDArray[np.intp]:
        for known, parents in self._known:
            if same_offsets(known, offsets):
                return parents
        # Three times as quick as np.repeat.
        parents = np.bincount(offsets[1:-1], minlength=offsets[-1] + 1)[:-1]
        np.cumsum(parents, out=parents)
        self._known = [(offsets, parents), *self._known[:3]]
        return parents


class ChosenRows:
    """Some of the entries at the deepest level of ``offsets``."""

    def __init__(self, offsets: Offsets, events: int, passing: Column, parents: Parents) -> None:
        self.offsets, self._parents = offsets, parents
        self._size = int(offsets[-1][-1]) if offsets else events
        # The chosen entries' indices, at each level of nesting. None stands for all.
        self._index: dict[int, NDArray[np.intp] | None] = {len(offsets): None}
        if passing.values.ndim or not passing.values:
            self.keep(self.gather(passing.values, len(passing.offsets)))

    def keep(self, mask: Mask) -> int:
        """Narrow down to the chosen entries where ``mask`` holds. Returns how many go."""
        if mask.all():
            return 0
        index, before = self._index[len(self.offsets)], self._size
        index = np.flatnonzero(mask) if index is None else index[mask]
        self._index, self._size = {len(self.offsets): index}, len(index)
        return before - self._size

    def keep_present(self, column: Column) -> int:
        """Narrow down to the entries for which a column has a value. Returns how many go."""
        if column.present is None:
            return 0
        return self.keep(self.gather(column.present, len(column.offsets)))

    def gather(self, values: NDArray[Any], level: int) -> NDArray[Any]:
        """At each chosen entry, the value of its own or of the event or list above it."""
        if not values.ndim:
            return np.full(self._size, values)
        index = self._index_at(level)
        return values.view() if index is None else values.take(index)

    def _index_at(self, level: int) -> NDArray[np.intp] | None:
        if level not in self._index:
            parents, below = self._parents(self.offsets[level]), self._index_at(level + 1)
            self._index[level] = parents if below is None else parents.take(below)
        return self._index[level]
