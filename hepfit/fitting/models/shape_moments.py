"""Mean, variance and full width at half maximum of a curve over a range."""

from collections.abc import Callable, Sequence

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.shapes.quadrature import integrate

Density = Callable[[Floats], Floats]
_ZOOM = np.linspace(0, 1, 129)


def moments(
    density: Density, low: float, high: float, landmarks: Sequence[Floats]
) -> tuple[float, float, float]:
    """``landmarks`` keep a narrow peak from slipping between the points looked at."""
    marks = np.concatenate([np.linspace(low, high, 129), *landmarks])
    grid = np.unique(marks[(marks >= low) & (marks <= high)])

    known: dict[bytes, Floats] = {}

    def shared(x: Floats) -> Floats:
        """The three integrals mostly ask for the same points."""
        if (key := x.tobytes()) not in known:
            known[key] = density(x)
        return known[key]

    def moment(order: int, about: float) -> np.float64:
        return np.float64(integrate(lambda x: (x - about) ** order * shared(x), grid, ()).sum())

    area = moment(0, low)
    mean = float(low + moment(1, low) / area)
    fwhm = _fwhm(lambda x: np.sign(area) * density(x), grid)
    return mean, float(moment(2, mean) / area), fwhm


def _fwhm(density: Density, grid: Floats) -> float:
    """The distance between the half-maximum points nearest to the maximum."""
    heights = np.nan_to_num(density(grid))
    if np.argmax(heights) in (0, len(grid) - 1):
        return np.nan
    x, y = grid, heights
    for _ in range(3):
        best = int(np.argmax(y))
        first, last = x[max(best - 1, 0)], x[min(best + 1, len(x) - 1)]
        y = density(x := first + (last - first) * _ZOOM)
    top, half = x[np.argmax(y)], y.max() / 2
    left, right = grid[(heights < half) & (grid < top)], grid[(heights < half) & (grid > top)]
    if not (half > 0 and left.size and right.size):
        return np.nan
    above, below, sides = np.array([top, top]), np.array([left[-1], right[0]]), np.arange(2)
    for _ in range(5):
        x = above[:, None] + (below - above)[:, None] * _ZOOM
        is_below = density(x) < half
        is_below[:, 0], is_below[:, -1] = False, True
        crossing = is_below.argmax(1)
        above, below = x[sides, crossing - 1], x[sides, crossing]
    return float(np.diff(above + below).item() / 2)
