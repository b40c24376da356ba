"""Adaptive integration over many bins and many parameter vectors at once."""

from collections.abc import Callable, Sequence

import numpy as np
from numpy.polynomial import legendre

from hepfit.core.results import Floats

_NODES, _WEIGHTS = legendre.leggauss(10)
_FRACTIONS = (_NODES + 1) / 2
# Columns: the mean over a panel, and the two highest Legendre coefficients that its nodes resolve.
_RULES = _WEIGHTS[:, None] * legendre.legvander(_NODES, 9)[:, [0, 8, 9]] * [0.5, 8.5, 9.5]
# For a smooth function the rule's own error is about the 2.5th power of those coefficients.
_RESOLVED = 1e-5
_NEGLIGIBLE_IN_BIN, _NEGLIGIBLE_IN_RANGE = 1e-11, 1e-30
_MIN_PANELS, _MAX_PANELS_PER_BIN, _MAX_DEPTH = 16, 200, 30
_QUARTERS = np.arange(4) / 4


def integrate(
    function: Callable[..., Floats],
    edges: Floats,
    parameters: Sequence[Floats],
    landmarks: Sequence[Floats] = (),
) -> Floats:
    """∫ function(x, *parameters) dx between neighbouring edges.

    Parameters have the shape (..., 1), and landmarks (..., k). Bins are cut at the landmarks, so
    that no narrow peak or kink falls between nodes, and then quartered until 10-point
    Gauss-Legendre resolves every piece.
    """
    batch = np.broadcast_shapes((1,), *(np.shape(value) for value in parameters))[:-1]
    rows, bins = int(np.prod(batch)), len(edges) - 1
    columns = [np.broadcast_to(value, (*batch, 1)).reshape(rows, 1) for value in parameters]
    low, width, cell = _panels(edges, landmarks, batch)
    total = np.zeros(rows * bins)
    negligible = None
    for depth in range(_MAX_DEPTH + 1):
        x = low[:, None] + width[:, None] * _FRACTIONS
        row = cell // bins
        values = np.broadcast_to(function(x, *(column[row] for column in columns)), x.shape)
        integral, *unresolved = (values @ _RULES).T * width
        error, size = np.abs(unresolved).sum(axis=0), np.abs(integral)
        if negligible is None:
            sizes = np.bincount(cell, size, rows * bins).reshape(rows, bins)
            whole = sizes.sum(axis=1, keepdims=True)
            negligible = (_NEGLIGIBLE_IN_BIN * sizes + _NEGLIGIBLE_IN_RANGE * whole).ravel()
        split = (error > _RESOLVED * size + negligible[cell]) & (width > 1e-12 * np.abs(low))
        # Rounding noise never resolves, so there is a limit to the effort.
        if depth == _MAX_DEPTH or len(cell) > _MAX_PANELS_PER_BIN * rows * max(bins, _MIN_PANELS):
            split[:] = False
        total += np.bincount(cell, np.where(split, 0.0, integral), rows * bins)
        if not split.any():
            break
        low = (low[split, None] + width[split, None] * _QUARTERS).ravel()
        width, cell = np.repeat(width[split] / 4, 4), np.repeat(cell[split], 4)
    return total.reshape(*batch, bins)


def _panels(
    edges: Floats, landmarks: Sequence[Floats], batch: tuple[int, ...]
) -> tuple[Floats, Floats, np.typing.NDArray[np.intp]]:
    """Each panel's low end, its width, and the flat index of its row and bin."""
    groups = [edges, *landmarks]
    if len(edges) <= _MIN_PANELS:
        groups.append(np.linspace(edges[0], edges[-1], _MIN_PANELS + 1)[1:-1])
    cuts = np.concatenate([np.broadcast_to(g, (*batch, np.shape(g)[-1])) for g in groups], axis=-1)
    cuts = np.fmin(np.fmax(cuts.reshape(-1, cuts.shape[-1]), edges[0]), edges[-1])
    order = np.argsort(cuts, axis=1, kind="stable")
    cuts = np.take_along_axis(cuts, order, axis=1)
    first = np.arange(len(cuts))[:, None] * (len(edges) - 1)
    cell = first + np.cumsum(order[:, :-1] < len(edges), axis=1) - 1
    width = np.diff(cuts, axis=1)
    keep = width > 0
    return cuts[:, :-1][keep], width[keep], cell[keep]
