"""A branch or an intermediate value, as a flat buffer with its nesting beside it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.errors import HepfitError

Offsets = tuple[NDArray[np.int64], ...]


@dataclass(frozen=True, eq=False)
class Column:
    """``values`` are flat, in native byte order: numbers, booleans or NumPy strings.

    ``offsets`` has one array per level of nesting, outermost first, each starting at 0; it is
    empty for one value per event. Columns that share the very same offsets array skip a comparison.
    ``present``, if given, is False for each value that does not exist.
    """

    values: NDArray[Any]
    offsets: Offsets = ()
    present: NDArray[np.bool_] | None = None


def broadcast(columns: list[Column]) -> tuple[list[NDArray[Any]], Offsets]:
    """The columns' values, repeated to match the most deeply nested one."""
    offsets = max((column.offsets for column in columns), key=len)
    arrays = []
    for column in columns:
        if not all(map(np.array_equal, column.offsets, offsets)):
            raise HepfitError("collections of different lengths are mixed")
        values = column.values
        if values.ndim:
            for level in offsets[len(column.offsets) :]:
                values = np.repeat(values, np.diff(level))
        arrays.append(values)
    return arrays, offsets
