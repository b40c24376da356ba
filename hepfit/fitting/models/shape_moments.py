"""Mean, variance and full width at half maximum of a curve over a range."""

from collections.abc import Callable, Sequence

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.shapes.quadrature import integrate

Density = Callable[[Floats], Floats]
_ZOOM_POINTS = 65


def moments(
    density: Density, low: float, high: float, landmarks: Sequence[Floats]
) -> tuple[float, float, float]:
    """``landmarks`` keep a narrow peak from slipping between the points looked at."""
    marks = np.concatenate([np.linspace(low, high, 129), *landmarks])
    grid = np.unique(marks[(marks >= low) & (marks <= high)])

    def moment(order: int, about: float) -> np.float64:
        return np.float64(integrate(lambda x: (x - about) ** order * density(x), grid, ()).sum())

    area = moment(0, low)
    mean = float(low + moment(1, low) / area)
    fwhm = _fwhm(lambda x: np.sign(area) * density(x), grid)
    return mean, float(moment(2, mean) / area), fwhm


def _fwhm(density: Density, grid: Floats) -> float:
    """The distance between the half-maximum points nearest to the maximum."""
    heights = np.nan_to_num(density(grid))
    x, y = grid, heights
    for _ in range(4):
        best = int(np.argmax(y))
        x = np.linspace(x[max(best - 1, 0)], x[min(best + 1, len(x) - 1)], _ZOOM_POINTS)
        y = density(x)
    top, half = x[np.argmax(y)], y.max() / 2
    left, right = grid[(heights < half) & (grid < top)], grid[(heights < half) & (grid > top)]
    if not (half > 0 and left.size and right.size):
        return np.nan
    return _crossing(density, half, top, right[0]) - _crossing(density, half, top, left[-1])


def _crossing(density: Density, level: float, above: float, below: float) -> float:
    for _ in range(7):
        x = np.linspace(above, below, _ZOOM_POINTS)
        first = int(np.argmax(np.r_[density(x[1:-1]) < level, True]))
        above, below = x[first], x[first + 1]
    return float((above + below) / 2)
