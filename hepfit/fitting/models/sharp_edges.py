"""Which parameters move a step, a cusp or a kink of a model."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hepfit.core.results import Floats
from hepfit.fitting import shapes
from hepfit.fitting.models.model import Model
from hepfit.fitting.models.parts import Part, columns
from hepfit.fitting.shapes.backgrounds import Argus, DstarThreshold
from hepfit.fitting.shapes.base import Shape

_GRID, _PLACES, _ZOOMS = 1025, 8, 7
_AROUND = np.linspace(-3, 3, 97)
# Of a parameter's scale. Over so short a step, a smooth shape hardly bends.
_STEP = 1e-7


class Edges(NamedTuple):
    """Their places, and a row for each that marks the parameters which move it."""

    places: Floats
    movers: NDArray[np.bool_]


def sharp_edges(model: Model, theta: Floats, varied: NDArray[np.bool_]) -> Edges:
    """At one vector of parameters, the edges that any of the ``varied`` ones moves."""
    places, movers = np.zeros(0), np.zeros((0, len(theta)), dtype=bool)
    for part in model.parts:
        has_effect = (varied[part.at] & ~part.linear).any()
        if has_effect and any(_may_be_sharp(shape) for shape, _ in part.leaves()):
            found, bends = _bends(part, theta[part.at])
            around = part.at.start + part.has_yield, len(theta) - part.at.stop
            places, movers = np.r_[places, found], np.r_[movers, np.pad(bends, [(0, 0), around])]
    moved = (movers & varied).any(-1)
    return Edges(places[moved], movers[moved] & varied)


def _may_be_sharp(shape: Shape) -> bool:
    is_built_in = type(shape).__module__.startswith(shapes.__name__)
    return not is_built_in or isinstance(shape, Argus | DstarThreshold)


def _bends(part: Part, values: Floats) -> Edges:
    """Where a tiny step in one of the shape's parameters differs from the same step back."""
    shape, own, steps = part.shape, values[part.has_yield :], part.scales(values)[part.has_yield :]
    grid = np.linspace(shape.low, shape.high, _GRID)
    x = np.r_[grid, _sharpest_places(shape, own, grid)]
    above, below, here = (
        _density(shape, x, own + sign * np.diag(_STEP * steps)).T for sign in (1, -1, 0)
    )
    bend, change = np.abs(above + below - 2 * here), np.abs(above - below)
    allowed = 0.1 * np.maximum(change, change[:_GRID].max(0)) + 1e-12 * np.abs(here).max()
    return Edges(x[_GRID:], (bend > allowed)[_GRID:])


def _sharpest_places(shape: Shape, own: Floats, grid: Floats) -> Floats:
    """Closes in on the largest fourth differences."""
    size = np.pad(np.abs(np.diff(_density(shape, grid, own), 4)), 2)
    peaks = np.flatnonzero(size >= np.maximum(np.roll(size, 1), np.roll(size, -1)))
    places, spacing = grid[peaks[np.argsort(size[peaks])[-_PLACES:]]], grid[1] - grid[0]
    for _ in range(_ZOOMS):
        inside = np.clip(places, grid[0] + 3 * spacing, grid[-1] - 3 * spacing)
        x = inside[:, None] + spacing * _AROUND
        size = np.abs(np.diff(_density(shape, x.ravel(), own).reshape(x.shape), 4))
        places, spacing = x[np.arange(len(x)), size.argmax(-1) + 2], spacing * np.diff(_AROUND)[0]
    return places


def _density(shape: Shape, x: Floats, rows: Floats) -> Floats:
    density = np.nan_to_num(shape.density(x, *columns(rows)), posinf=0, neginf=0)
    return np.broadcast_to(density, (*rows.shape[:-1], len(x)))
