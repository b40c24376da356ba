"""Shapes that are costly to evaluate: computed at a few nodes, and interpolated between."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.polynomial import chebyshev

from hepfit.core.results import Floats

Row = tuple[float, ...]

_ORDER = 16
# The nodes include a panel's ends, so that a narrow feature at a cut is always seen.
_NODES = chebyshev.chebpts2(_ORDER)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _ORDER - 1)).T
_TOLERANCE, _MAX_PANELS, _MAX_DEPTH = 5e-7, 600, 24
# Relative to the maximum: below the first, precision no longer matters; the second stands for 0.
_NEGLIGIBLE, _FLOOR = 1e-18, 1e-60


def as_columns(row: Sequence[float]) -> list[Floats]:
    """One vector of parameters as a shape's methods take it."""
    return [np.array([value]) for value in row]


def row_by_row(
    function: Callable[[Floats, Row], Floats], x: Floats, parameters: Sequence[Floats]
) -> Floats:
    """``function(x, parameters)``, called once for each run of rows that share their parameters."""
    shape = np.broadcast_shapes(np.shape(x), *map(np.shape, parameters))
    grid = np.broadcast_to(x, shape).reshape(-1, shape[-1])
    rows = np.empty((len(grid), len(parameters)))
    for i, values in enumerate(parameters):
        rows[:, i] = np.broadcast_to(values, (*shape[:-1], 1)).ravel()
    result = np.empty(grid.shape)
    changes = np.flatnonzero((rows[1:] != rows[:-1]).any(axis=1)) + 1
    for start, stop in itertools.pairwise([0, *changes, len(rows)]):
        block = function(grid[start:stop].flatten(), tuple(rows[start]))
        result[start:stop] = block.reshape(-1, shape[-1])
    return result.reshape(shape)


@dataclass(frozen=True)
class Interpolation:
    """Chebyshev series on panels. They are of the logarithm, which keeps far tails precise,
    unless the function goes negative."""

    cuts: Floats
    coefficients: Floats
    logarithmic: bool

    def __call__(self, x: Floats) -> Floats:
        panel = np.searchsorted(self.cuts[1:-1], x)
        low, high = self.cuts[panel], self.cuts[panel + 1]
        twice = 4 * (x - low) / (high - low) - 2
        # Clenshaw's recurrence.
        later, now = np.zeros(()), self.coefficients[-1][panel]
        for order in self.coefficients[-2:0:-1]:
            later, now = now, order[panel] + twice * now - later
        values = self.coefficients[0][panel] + 0.5 * twice * now - later
        return np.asarray(np.exp(values) if self.logarithmic else values)


def interpolation(function: Callable[[Floats], Floats], cuts: Floats) -> Interpolation:
    """Panels between the ``cuts`` are halved until the function is resolved to about 10⁻⁷."""
    low, width = cuts[:-1], np.diff(cuts)
    lows: list[Floats] = []
    samples, top, logarithmic = [], 0.0, True
    for depth in range(_MAX_DEPTH + 1):
        x = low[:, None] + width[:, None] * (_NODES + 1) / 2
        y = function(x.ravel()).reshape(x.shape)
        top = max(top, float(np.abs(y).max()))
        if logarithmic and (y < 0).any():
            logarithmic = False
        scaled = np.log(y + _FLOOR * top) if logarithmic else y / top
        error = np.abs(scaled @ _TO_COEFFICIENTS[:, -2:]).sum(-1)
        split = (error > _TOLERANCE) & (np.abs(y).max(-1) > _NEGLIGIBLE * top)
        split &= depth < _MAX_DEPTH and sum(map(len, lows)) + 2 * len(low) < _MAX_PANELS
        lows.append(low[~split])
        samples.append(y[~split])
        if not split.any():
            break
        low = np.r_[low[split], low[split] + width[split] / 2]
        width = np.tile(width[split] / 2, 2)
    order = np.argsort(low := np.concatenate(lows))
    y = np.concatenate(samples)[order]
    coefficients = (np.log(y + _FLOOR * top) if logarithmic else y) @ _TO_COEFFICIENTS
    return Interpolation(np.r_[low[order], cuts[-1]], coefficients.T.copy(), logarithmic)
