"""Predicted against actual values, on a grid that finds its own scale."""

import math
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hepfit.core.results import Floats

PlanePoints = NDArray[np.complex128]

_MAX_CELLS = 2**16
_MAX_WAITING = 2**18
_MAX_BINS = 100
_EXACT, _COARSEST = -1074, 1023
_TAIL = 0.001


class PredictionSums:
    """Σw in square cells whose side is a power of two, keeping only those that are occupied.

    The side is the smallest at which the occupied cells stay under a cap, so it depends on the
    data alone, not on chunks or their order, and an outlier costs one cell.
    """

    def __init__(self) -> None:
        self._exponent = _EXACT
        # Each part has cell corners as x + iy, and Σw and the entries in each.
        self._parts: list[tuple[PlanePoints, Floats, Floats]] = []

    def fill(self, x: Floats, y: Floats, weight: Floats | None) -> None:
        ones = np.ones(len(x))
        self._add([(x + 1j * y, ones if weight is None else weight.copy(), ones)])

    def merge(self, other: Self) -> None:
        self._exponent = max(self._exponent, other._exponent)
        self._add(other._parts)

    def histogram(self) -> tuple[Floats, Floats, Floats]:
        """Edges in x and y, and Σw[x, y], over the central 99.8% of the entries in each."""
        self._compact()
        ((corners, sums, entries),) = self._parts
        x, y = (self._edges(values, entries) for values in (corners.real, corners.imag))
        inside = (corners.real < x[-1]) & (corners.imag < y[-1])
        return x, y, np.histogram2d(corners.real, corners.imag, (x, y), weights=sums * inside)[0]

    def _edges(self, values: Floats, entries: Floats) -> Floats:
        low, high = np.quantile(values, [_TAIL, 1 - _TAIL], weights=entries, method="inverted_cdf")
        bins = min(_MAX_BINS, 10 + 2 * math.sqrt(entries.sum()))
        finest = max((high - low) / bins or abs(high) or 1.0, 2 * np.spacing(max(-low, high)))
        # Bins that are whole cells show no false stripes.
        width = 2.0 ** max(math.ceil(math.log2(finest)), self._exponent)
        return np.arange(math.floor(low / width), math.floor(high / width) + 2) * width

    def _add(self, parts: list[tuple[PlanePoints, Floats, Floats]]) -> None:
        self._parts = self._parts + parts
        if sum(len(corners) for corners, _, _ in self._parts) > _MAX_WAITING:
            self._compact()

    def _compact(self) -> None:
        points, sums, entries = (np.concatenate(part) for part in zip(*self._parts, strict=True))
        corners, cell = np.unique(_snapped(points, self._exponent), return_inverse=True)
        if len(corners) > _MAX_CELLS:
            self._exponent = _coarse_enough(corners, self._exponent)
            corners, coarser = np.unique(_snapped(corners, self._exponent), return_inverse=True)
            cell = coarser[cell]
        sums, entries = (np.bincount(cell, each).astype(np.float64) for each in (sums, entries))
        self._parts = [(corners, sums, entries)]


def _coarse_enough(points: PlanePoints, too_fine: int) -> int:
    """The smallest exponent that meets the cap, searched from a guess that is usually near."""

    def fits(exponent: int) -> bool:
        ordered = np.sort(_snapped(points, exponent))
        return bool(np.count_nonzero(ordered[1:] != ordered[:-1]) < _MAX_CELLS)

    spread = float(np.ptp(np.quantile(points.real, [0.25, 0.75])))
    enough, step = _COARSEST, 1
    trial = math.frexp(spread)[1] - 7
    while enough - too_fine > 1:
        trial = min(max(trial, too_fine + 1), enough - 1)
        if fits(trial):
            enough, trial = trial, max(trial - step, (too_fine + trial) // 2)
        else:
            too_fine, trial = trial, min(trial + step, (trial + enough) // 2)
        step *= 2
    return enough


def _snapped(points: PlanePoints, exponent: int) -> PlanePoints:
    if exponent == _EXACT:
        return points
    flat = points.view(np.float64)
    with np.errstate(over="ignore", under="ignore"):
        corners = np.ldexp(np.floor(np.ldexp(flat, -exponent)), exponent)
    # A value too large to scale is a multiple of the side already.
    return np.where(np.isfinite(corners), corners, flat).view(np.complex128)
