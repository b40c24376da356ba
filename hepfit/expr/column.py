"""A branch or an intermediate value, as a flat buffer with its nesting beside it."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.errors import HepfitError

Offsets = tuple[NDArray[np.int64], ...]
Mask = NDArray[np.bool_]


@dataclass(frozen=True, eq=False)
class Column:
    """``values`` are flat, in native byte order: numbers, booleans or NumPy strings.

    ``offsets`` has one array per level of nesting, outermost first, each starting at 0; it is
    empty for one value per event. Columns that share the very same offsets array skip a comparison.
    ``present``, if given, is False for each value that does not exist.
    """

    values: NDArray[Any]
    offsets: Offsets = ()
    present: Mask | None = None

    def events(self, start: int, stop: int) -> "Column":
        """The events [start, stop), without copying values."""
        offsets = []
        for level in self.offsets:
            part = level[start : stop + 1]
            start, stop = int(part[0]), int(part[-1])
            offsets.append(part - start if start else part)
        present = None if self.present is None else self.present[start:stop]
        return Column(self.values[start:stop], tuple(offsets), present)

    def spread(self, offsets: Offsets) -> "Column":
        """Each value repeated for the objects below it in ``offsets``. A constant stays one."""
        values, present = self.values, self.present
        if values.ndim:
            for level in offsets[len(self.offsets) :]:
                counts = np.diff(level)
                values = np.repeat(values, counts)
                present = None if present is None else np.repeat(present, counts)
        return Column(values, offsets, present)


def offsets_from(counts: NDArray[Any]) -> NDArray[np.int64]:
    offsets = np.zeros(len(counts) + 1, dtype=np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def same_offsets(a: NDArray[np.int64], b: NDArray[np.int64]) -> bool:
    return a is b or np.array_equal(a, b)


def common_offsets(columns: Iterable[Column]) -> Offsets:
    """The deepest nesting among the columns, with which all must agree."""
    nestings = [column.offsets for column in columns]
    deepest = max(nestings, key=len, default=())
    for offsets in nestings:
        for a, b in zip(deepest, offsets, strict=False):
            if not same_offsets(a, b):
                first = int(np.argmax(a != b))
                raise HepfitError(
                    f"collections of different lengths are mixed ({a[first] - a[first - 1]} and "
                    f"{b[first] - b[first - 1]} objects in one event): pick one object, as in "
                    "Muon_pt[0], or reduce, as in any(Muon_pt > 20) or max(Muon_pt)"
                )
    return deepest


def all_present(masks: Iterable[Mask | None]) -> Mask | None:
    """Where every one of several values exists; None stands for everywhere."""
    given = [mask for mask in masks if mask is not None]
    return reduce(np.logical_and, given) if given else None
