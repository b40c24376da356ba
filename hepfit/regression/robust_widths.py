"""Centres and widths that outliers do not move, from a fine histogram of the residuals."""

import math
from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from hepfit.core.intervals import ONE_SIGMA_TAIL
from hepfit.core.results import Floats

_NORMAL = NormalDist()
CORE_SIGMAS = 2.0
# A unit Gaussian within the core's window: its area, its density at the edge, and two moments.
_AREA = 2 * _NORMAL.cdf(CORE_SIGMAS) - 1
_EDGE = _NORMAL.pdf(CORE_SIGMAS) / _AREA
_VARIANCE = 1 - 2 * CORE_SIGMAS * _EDGE
# The density at the window's edge is measured within this many σ of it.
_BAND = 0.25
_PRIOR_ENTRIES = 20
_FEWEST_FOR_QUANTILE_ERRORS, _FEWEST_FOR_CORE = 5, 20


@dataclass(frozen=True)
class SortedCells:
    """Σw and Σw² of the values from ``low`` to ``high``, in rising order. Σw must be positive."""

    low: Floats
    high: Floats
    weights: Floats
    squares: Floats

    @cached_property
    def centres(self) -> Floats:
        return self.low + (self.high - self.low) / 2

    @cached_property
    def effective_entries(self) -> float:
        return round(float(self.weights.sum() ** 2 / self.squares.sum()), 6)

    def quantile(self, fraction: float) -> float:
        """Each entry stands at the middle of its weight, with straight lines in between (Hazen).

        Where negative weights make the cumulative sum fall, its values are sorted: a rearrangement,
        which favours neither tail.
        """
        return float(np.interp(fraction, *self._cumulative))

    @cached_property
    def _cumulative(self) -> tuple[Floats, Floats]:
        entries = self.weights**2 / np.where(self.squares > 0, self.squares, 1)
        half_entry = self.weights / np.maximum(entries, 1) / 2
        after = np.cumsum(self.weights)
        knots = np.column_stack([after - self.weights + half_entry, after - half_entry])
        values = np.column_stack([self.low, self.high])
        kept = self.weights != 0
        return np.sort(knots[kept].ravel()) / after[-1], values[kept].ravel()

    def error(self, influence: Floats) -> float:
        """The standard error of a statistic, from its influence function in each cell."""
        centred = influence - self.weights @ influence / self.weights.sum()
        return math.sqrt(self.squares @ centred**2) / float(self.weights.sum())


def quantile_estimates(cells: SortedCells) -> dict[str, float]:
    """The median and half the central 68.27% range, with their errors."""
    fractions = (ONE_SIGMA_TAIL, 0.5, 1 - ONE_SIGMA_TAIL)
    low, median, high = map(cells.quantile, fractions)
    estimates = {"median": median, "half_68": (high - low) / 2}
    if cells.effective_entries >= _FEWEST_FOR_QUANTILE_ERRORS:
        below, middle, above = (_quantile_influence(cells, p) for p in fractions)
        estimates["median_error"] = cells.error(middle)
        estimates["half_68_error"] = cells.error((above - below) / 2)
    return estimates


def heavy_tie(cells: SortedCells) -> tuple[float, float] | None:
    """A value at one of the three quantiles, and its share, if it pins the quantile.

    That takes a share well above 1/√N, by which the cumulative distribution fluctuates.
    """
    least = 3 / math.sqrt(cells.effective_entries)
    for fraction in (0.5, ONE_SIGMA_TAIL, 1 - ONE_SIGMA_TAIL):
        value = cells.quantile(fraction)
        tied = (cells.low == value) & (cells.high == value)
        if (share := float(cells.weights[tied].sum() / cells.weights.sum())) > least:
            return value, share
    return None


def _quantile_influence(cells: SortedCells, fraction: float) -> Floats:
    # 1/density is a difference of quantiles, with Hall and Sheather's bandwidth. It is taken in
    # Gaussian scores, which removes its bias for a Gaussian and keeps it inside (0, 1).
    score = _NORMAL.inv_cdf(fraction)
    density = _NORMAL.pdf(score)
    step = (5.76 / (density * (2 * score**2 + 1) * cells.effective_entries)) ** (1 / 3)
    step = min(step, 1.0)
    low, high = (cells.quantile(_NORMAL.cdf(score + side * step)) for side in (-1, 1))
    return (cells.centres > cells.quantile(fraction)) * (high - low) / (2 * step * density)


def core_estimates(cells: SortedCells, mean: float, sigma: float) -> dict[str, float]:
    """Fit a Gaussian within ±2σ, moving the window until it stays; nothing where none fits.

    The likelihood of a Gaussian cut to a window is highest where its first two moments match those
    of the data there, so no minimiser and no binning enter.
    """
    if cells.effective_entries < _FEWEST_FOR_CORE:
        return {}
    # With negative weights, an entry at the window's edge can go in and out for ever.
    tried: list[slice] = []
    for _ in range(100):
        if not sigma > 0:
            return {}
        window = _within(cells, mean, sigma * CORE_SIGMAS)
        weights, z = cells.weights[window], (cells.centres[window] - mean) / sigma
        if window in tried:
            inside = float(weights.sum())
            break
        tried.append(window)
        if len(z) < 3 or not (inside := float(weights.sum())) > 0:
            return {}
        shift = float(weights @ z) / inside
        mean += sigma * shift
        sigma *= math.sqrt(max(float(weights @ (z - shift) ** 2), 0) / inside / _VARIANCE)
    else:
        return {}

    # The sandwich covariance. As the window follows the fit, the density at its edges enters.
    left, right = (_edge_density(cells, mean, sigma, side, inside) for side in (-1, 1))
    k, excess = CORE_SIGMAS, CORE_SIGMAS**2 - _VARIANCE
    slopes = [
        [1 - k * (right + left), -(k**2) * (right - left)],
        [-excess * (right - left), 2 * _VARIANCE - k * excess * (right + left)],
    ]
    influence = np.linalg.solve(slopes, [z, z**2 - _VARIANCE])
    errors = sigma * np.sqrt(influence**2 @ cells.squares[window]) / inside
    return {
        "core_mean": mean,
        "core_mean_error": errors[0],
        "core_sigma": sigma,
        "core_sigma_error": errors[1],
        "core_fraction": inside / _AREA / float(cells.weights.sum()),
    }


def _within(cells: SortedCells, centre: float, reach: float) -> slice:
    return slice(*np.searchsorted(cells.centres, [centre - reach, centre + reach]))


def _edge_density(cells: SortedCells, mean: float, sigma: float, side: int, inside: float) -> float:
    """The Gaussian's density at an edge, scaled to the data there as far as their number allows."""
    band = _within(cells, mean + side * CORE_SIGMAS * sigma, _BAND * sigma)
    expected = (
        inside / _AREA * (_NORMAL.cdf(CORE_SIGMAS + _BAND) - _NORMAL.cdf(CORE_SIGMAS - _BAND))
    )
    prior = _PRIOR_ENTRIES * float(cells.weights.sum()) / cells.effective_entries
    return _EDGE * (float(cells.weights[band].sum()) + prior) / (expected + prior)
