"""Merging neighbouring bins until a χ² test can be trusted, for one histogram or rows of toys."""

import numpy as np
from numpy.typing import NDArray

from hepfit.core.results import Floats

MERGE_UNTIL = 5.0


def merged_groups(
    variances: Floats, fourth_cumulants: Floats, until: float = MERGE_UNTIL
) -> NDArray[np.intp]:
    """A group number for each bin (rows, bins): neighbours join until they hold ``until`` entries.

    Those are counted as variance² / fourth cumulant, which says how nearly Gaussian a sum is.
    For plain counts both are the mean. What is left over at the end joins the last group.
    """
    enough = until * (1 - 1e-6)
    if (variances**2 > enough * fourth_cumulants).all():
        return np.broadcast_to(np.arange(variances.shape[-1]), variances.shape)
    closes = np.empty(variances.shape[::-1], dtype=bool)
    running = np.zeros((2, len(variances)))
    for index, column in enumerate(np.stack([variances.T, fourth_cumulants.T], axis=1)):
        running += column
        closes[index] = running[0] ** 2 > enough * running[1]
        running[:, closes[index]] = 0
    closed = np.cumsum(closes.T, axis=-1)
    return np.asarray(np.minimum(closed - closes.T, np.maximum(closed[:, -1:] - 1, 0)))


def group_sums(groups: NDArray[np.intp], array: Floats) -> Floats:
    """Of an array (rows, ..., bins), padded with 0 where a row has fewer groups than others."""
    width = int(groups[:, -1].max()) + 1
    shape = np.broadcast_shapes(array.shape[:-1], (len(groups),) + (1,) * (array.ndim - 2))
    lines = np.arange(np.prod(shape, dtype=int)).reshape(*shape, 1)
    cells = np.expand_dims(groups, tuple(range(1, array.ndim - 1))) + width * lines
    sums = np.bincount(
        cells.ravel(), np.broadcast_to(array, cells.shape).ravel(), lines.size * width
    )
    return np.asarray(sums, float).reshape(*shape, width)


def group_covariance(groups: NDArray[np.intp], covariance: Floats) -> Floats:
    """That of the sums (rows, groups, groups), from that of the bins (rows, bins, bins)."""
    return group_sums(groups, group_sums(groups, covariance).swapaxes(-1, -2))
