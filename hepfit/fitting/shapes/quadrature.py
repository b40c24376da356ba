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
_NEGLIGIBLE_IN_RANGE = 1e-30
_MIN_PANELS, _MAX_PANELS_PER_BIN, _MAX_DEPTH = 16, 200, 30
_QUARTERS = np.arange(4) / 4


def integrate(
    function: Callable[..., Floats],
    edges: Floats,
    parameters: Sequence[Floats],
    landmarks: Sequence[Floats] = (),
    negligible: float = 1e-11,
    panels: int = _MIN_PANELS,
) -> Floats:
    """∫ function(x, *parameters) dx between neighbouring edges.

    Parameters have the shape (..., 1), and landmarks (..., k). Bins are cut at the landmarks, so
    that no narrow peak or kink falls between nodes, and then quartered until 10-point
    Gauss-Legendre resolves every piece, but for a ``negligible`` share of its bin. A few wide
    bins are first cut into ``panels``.
    """
    batch = np.broadcast_shapes((1,), *(np.shape(value) for value in parameters))[:-1]
    rows, bins = int(np.prod(batch)), len(edges) - 1
    columns = [np.broadcast_to(value, (*batch, 1)).reshape(rows, 1) for value in parameters]
    low, width, cell = _panels(edges, landmarks, batch, panels)
    total = np.zeros(rows * bins)
    allowed = None
    for depth in range(_MAX_DEPTH + 1):
        x = low[:, None] + width[:, None] * _FRACTIONS
        row = cell // bins
        values = np.broadcast_to(function(x, *(column[row] for column in columns)), x.shape)
        integral, *unresolved = (values @ _RULES).T * width
        error, size = np.abs(unresolved).sum(axis=0), np.abs(integral)
        if allowed is None:
            sizes = np.bincount(cell, size, rows * bins).reshape(rows, bins)
            whole = sizes.sum(axis=1, keepdims=True)
            allowed = (negligible * sizes + _NEGLIGIBLE_IN_RANGE * whole).ravel()
        split = (error > _RESOLVED * size + allowed[cell]) & (width > 1e-12 * np.abs(low))
        # Rounding noise never resolves, so there is a limit to the effort.
        if depth == _MAX_DEPTH or len(cell) > _MAX_PANELS_PER_BIN * rows * max(bins, _MIN_PANELS):
            split[:] = False
        total += np.bincount(cell, np.where(split, 0.0, integral), rows * bins)
        if not split.any():
            break
        low = (low[split, None] + width[split, None] * _QUARTERS).ravel()
        width, cell = np.repeat(width[split] / 4, 4), np.repeat(cell[split], 4)
    return total.reshape(*batch, bins)


def panel_rule(cuts: Floats) -> tuple[Floats, Floats]:
    """The nodes and weights of that Gauss-Legendre rule on each panel between the cuts."""
    widths = np.diff(cuts)[:, None]
    return (cuts[:-1, None] + widths * _FRACTIONS).ravel(), (widths * _WEIGHTS / 2).ravel()


def _panels(
    edges: Floats, landmarks: Sequence[Floats], batch: tuple[int, ...], least: int
) -> tuple[Floats, Floats, np.typing.NDArray[np.intp]]:
    """Each panel's low end, its width, and the flat index of its row and bin."""
    groups = [edges, *landmarks]
    if len(edges) <= least:
        groups.append(np.linspace(edges[0], edges[-1], least + 1)[1:-1])
    cuts = np.concatenate([np.broadcast_to(g, (*batch, np.shape(g)[-1])) for g in groups], axis=-1)
    cuts = np.fmin(np.fmax(cuts.reshape(-1, cuts.shape[-1]), edges[0]), edges[-1])
    order = np.argsort(cuts, axis=1, kind="stable")
    cuts = np.take_along_axis(cuts, order, axis=1)
    first = np.arange(len(cuts))[:, None] * (len(edges) - 1)
    cell = first + np.cumsum(order[:, :-1] < len(edges), axis=1) - 1
    width = np.diff(cuts, axis=1)
    keep = width > 0
    return cuts[:, :-1][keep], width[keep], cell[keep]
