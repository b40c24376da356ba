"""Marks that several plots of distributions share."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.container import ErrorbarContainer

from hepfit.results import Floats
from hepfit.stats.intervals import count_interval


def draw_counts(
    ax: Axes, edges: Floats, values: Floats, variances: Floats, label: str
) -> ErrorbarContainer:
    """The bins that hold anything, as points with Poisson bars (√Σw² if weighted)."""
    low, high = count_interval(values, variances)
    y = np.where(variances > 0, values, np.nan)
    centres = (edges[1:] + edges[:-1]) / 2
    return ax.errorbar(centres, y, (y - low, high - y), fmt="ko", ms=4, lw=1.2, label=label)


def gaussian_density(z: Floats) -> Floats:
    return np.exp(-0.5 * z**2) / math.sqrt(2 * math.pi)
