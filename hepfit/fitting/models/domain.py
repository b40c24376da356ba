"""The values of x that a fit uses."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats


@dataclass(frozen=True)
class Domain:
    """The range [low, high] less its excluded windows. ``ends`` are those of what is left."""

    low: float
    high: float
    ends: tuple[float, ...]

    @classmethod
    def of(cls, low: float, high: float, exclude: Iterable[Sequence[float]] = ()) -> Self:
        """Windows may overlap each other and the ends of the range."""
        if not (np.isfinite([low, high]).all() and low < high):
            raise HepfitError(
                f"the range must be finite and go from low to high, not [{low:g}, {high:g}]",
                key=("range",),
            )
        ends, start = [], float(low)
        for first, last in sorted(map(tuple, exclude)):
            if not first < last:
                raise HepfitError(
                    f"an excluded window must go from low to high, not [{first:g}, {last:g}]",
                    key=("exclude",),
                )
            if start < min(first, high):
                ends += [start, float(min(first, high))]
            start = max(start, float(last))
        if start < high:
            ends += [start, float(high)]
        if not ends:
            raise HepfitError("the excluded windows cover the whole range", key=("exclude",))
        return cls(float(low), float(high), tuple(ends))

    @cached_property
    def edges(self) -> Floats:
        """``ends`` as bin edges: every other bin, from the first, is inside."""
        return np.array(self.ends)

    @property
    def intervals(self) -> Floats:
        """One row of (low, high) for each piece."""
        return self.edges.reshape(-1, 2)

    def contains(self, x: Floats) -> NDArray[np.bool_]:
        """Whether each x is in one of the pieces [low, high), or at the top of the range."""
        inside = np.searchsorted(self.edges, x, side="right") % 2 == 1
        return np.asarray(inside | ((x == self.high) & (self.high == self.ends[-1])))

    def tiled_by(self, edges: Floats) -> NDArray[np.bool_] | None:
        """Which bins make up the domain, if whole bins do."""
        places = np.searchsorted(edges, self.edges)
        if places[-1] == len(edges) or (edges[places] != self.edges).any():
            return None
        return np.asarray(np.searchsorted(self.edges, edges[:-1], side="right") % 2 == 1)
