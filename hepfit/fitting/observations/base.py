"""What all kinds of data share: the selection of bins, and the form in which they are handed on."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.fitting.costs.base import CostTerm, Mask
from hepfit.fitting.fit_records import Window
from hepfit.fitting.models import Domain
from hepfit.fitting.options import Region


@dataclass(frozen=True)
class Observed:
    """A term, and the fields of its ``Dataset`` that come from the data alone.

    Neither holds anything from a blinded window. ``model`` is the user's, as it was read.
    """

    term: CostTerm
    shown: dict[str, Any]
    warnings: list[str] = field(default_factory=list)
    notes: tuple[str, ...] = ()
    model: Any = None


def _slack(edges: Floats) -> Floats:
    """How far each edge may lie from the number that a user types, as in single precision.

    The narrower neighbour decides: a share of a very wide bin could swallow a whole window.
    """
    widths = np.r_[np.inf, np.diff(edges), np.inf]
    return np.asarray(1e-3 * np.minimum(widths[:-1], widths[1:]))


def overlapping(edges: Floats, windows: tuple[Window, ...]) -> Mask:
    """Which bins reach into a window."""
    ends, slack = np.reshape(windows, (-1, 2, 1)), _slack(edges)
    low, high = (edges + slack)[:-1], (edges - slack)[1:]
    return np.asarray(((high > ends[:, 0]) & (low < ends[:, 1])).any(0))


@dataclass(frozen=True)
class SelectedBins:
    """The bins that lie wholly in a range. One that overlaps a window is not used."""

    inside: slice
    edges: Floats
    used: Mask
    hidden: Mask
    region: Region

    @classmethod
    def of(cls, edges: Floats, region: Region) -> Self:
        slack = _slack(edges)
        first, last = region.range or (edges[0], edges[-1])
        inside = np.flatnonzero(((edges + slack)[:-1] >= first) & ((edges - slack)[1:] <= last))
        if not len(inside):
            raise HepfitError(
                f"no whole bin lies in the range {first:g} to {last:g}: "
                f"the histogram runs from {edges[0]:g} to {edges[-1]:g}",
                key=("range",),
            )
        chosen = slice(inside[0], inside[-1] + 1)
        hidden = overlapping(edges, region.blind)[chosen]
        used = ~(hidden | overlapping(edges, region.exclude)[chosen])
        if not used.any():
            raise HepfitError("the excluded and blinded windows leave no bin to fit")
        return cls(chosen, edges[inside[0] : inside[-1] + 2], used, hidden, region)

    def _windows(self, marked: Mask) -> list[Window]:
        changes = np.flatnonzero(np.diff(np.r_[False, marked, False]))
        return [(float(low), float(high)) for low, high in self.edges[changes].reshape(-1, 2)]

    @property
    def domain(self) -> Domain:
        return Domain.of(self.edges[0], self.edges[-1], exclude=self._windows(~self.used))

    def visible(self, values: Floats) -> Floats:
        """A histogram's bins in the range, with 0 in the blinded ones."""
        return np.where(self.hidden, 0.0, values[self.inside])

    def warnings(self) -> list[str]:
        """That the fit does not cover just what was asked for."""
        region = self.region
        asked = [*(region.range or ()), *np.ravel(region.exclude + region.blind)]
        off = [end for end in asked if (np.abs(self.edges - end) > _slack(self.edges)).all()]
        off = [e for e in off if e in (region.range or ()) or self.edges[0] < e < self.edges[-1]]
        if not off:
            return []
        fitted = " and ".join(f"{low:g} to {high:g}" for low, high in self._windows(self.used))
        ends = ", ".join(f"{end:g}" for end in dict.fromkeys(off))
        return [f"no bin edge lies at {ends}: the fit and its yields cover {fitted}"]

    def shown(self, y: Floats, y_low: Floats, y_high: Floats) -> dict[str, Any]:
        low, high = self.edges[:-1], self.edges[1:]
        bars = {"y": y, "y_low": y_low, "y_high": y_high}
        return {
            "range": (self.edges[0], self.edges[-1]),
            "exclude": self._windows(~self.used & ~self.hidden),
            "blind": self._windows(self.hidden),
            "edges": self.edges,
            "x": (low + high) / 2,
            "x_low": low,
            "x_high": high,
            "used": self.used,
            "per_width": np.ones(len(low)),
            **{name: np.where(self.hidden, np.nan, values) for name, values in bars.items()},
        }


def in_windows(x: Floats, windows: tuple[Window, ...], closed: bool) -> Mask:
    """Whether each x is in a window [low, high), or [low, high] if ``closed``."""
    ends = np.reshape(windows, (-1, 2, 1))
    return np.asarray(((x >= ends[:, 0]) & (x <= ends[:, 1] if closed else x < ends[:, 1])).any(0))
