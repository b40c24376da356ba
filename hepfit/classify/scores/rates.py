"""Efficiencies at cuts, with intervals that include the fluctuation of the threshold itself."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hepfit.classify.scores.score_bins import Cuts, ScoreBins
from hepfit.core.intervals import efficiency_interval, efficiency_variance
from hepfit.core.results import Floats

_ENOUGH_HEAVY_ENTRIES = 5


@dataclass(frozen=True)
class Rates:
    """A class's efficiency at some cuts, and its 68.27% interval.

    ``slope`` is dε/dε_anchor, and ``variance`` is σ² + slope² σ_anchor², where the anchor is the
    class whose efficiency set the cuts. ``passed`` and ``total`` hold Σw and Σw².
    """

    efficiency: Floats
    low: Floats
    high: Floats
    variance: Floats
    slope: Floats
    passed: Floats
    total: Floats

    @property
    def counting_error(self) -> Floats:
        """The error on the efficiency if the threshold did not fluctuate."""
        return np.sqrt(efficiency_variance(*self.passed, *self.total))


def rates(bins: ScoreBins, name: str, cuts: Cuts, anchor: str | None = None) -> Rates:
    """Without an ``anchor``, the thresholds are taken as fixed beforehand."""
    sums = _sums(bins, name, cuts)
    efficiency, variance = sums[0] / sums[2], efficiency_variance(*sums)
    low, high = efficiency_interval(*sums, _least_squares(bins, name, sums[0]))
    counts = np.array(sums[:2]), np.array(sums[2:])[:, None]
    if anchor is None or anchor == name:
        return Rates(efficiency, low, high, variance, np.zeros_like(efficiency), *counts)
    anchor_sums = _sums(bins, anchor, cuts)
    anchor_error = np.sqrt(efficiency_variance(*anchor_sums))
    slope, down, up = _follow(
        bins, anchor, name, anchor_sums[0] / anchor_sums[2], anchor_error, efficiency
    )
    bounded = (efficiency >= 0) & (efficiency <= 1) & (low >= 0) & (high <= 1)
    low = efficiency - np.hypot(efficiency - low, down)
    high = efficiency + np.hypot(high - efficiency, up)
    low, high = (np.where(bounded, end.clip(0, 1), end) for end in (low, high))
    return Rates(efficiency, low, high, variance + (slope * anchor_error) ** 2, slope, *counts)


def rejection_of(efficiency: ArrayLike) -> Floats:
    """1/ε: infinite where nothing passes, undefined where negative weights win."""
    with np.errstate(divide="ignore"):
        return np.where(np.greater_equal(efficiency, 0), 1 / np.abs(efficiency), np.nan)


def rejection_interval_of(low: ArrayLike, high: ArrayLike) -> tuple[Floats, Floats]:
    """From the ends of the efficiency's interval."""
    return rejection_of(high), rejection_of(np.maximum(low, 0))


def _sums(bins: ScoreBins, name: str, cuts: Cuts) -> tuple[Floats, Floats, float, float]:
    sumw, sumw2 = bins.passed(name)
    return sumw[cuts], sumw2[cuts], *bins.total(name)


def _least_squares(bins: ScoreBins, name: str, passed: Floats) -> tuple[Floats, Floats]:
    """The Σw² to expect of what passes and of what fails, where either is too little to show it.

    It is its share of the Σw² of a tail that is long enough to hold some of the heaviest entries.
    If they are not even there, their scores lie elsewhere, and do not widen the interval.
    """
    (total, total_w2), (sumw, sumw2) = bins.total(name), bins.passed(name)
    share = _ENOUGH_HEAVY_ENTRIES / bins.heavy_entries(name)
    upper, lower = bins.cut_keeping(name, [share, 1 - share])
    lower = min(lower + 1, len(sumw) - 1)
    tails = [(sumw[upper], sumw2[upper]), (total - sumw[lower], total_w2 - sumw2[lower])]
    least = []
    for side, (tail, tail_w2) in zip((passed, total - passed), tails, strict=True):
        if share >= 1 or tail <= 0:
            tail, tail_w2 = total, total_w2
        least.append(np.where(side < share * total, side * tail_w2 / tail, 0.0))
    return least[0], least[1]


def _follow(
    bins: ScoreBins, anchor: str, name: str, x: Floats, x_error: Floats, y: Floats
) -> tuple[Floats, Floats, Floats]:
    """dy/dx along the curve, and how far y falls and rises when x moves by its error.

    The curve is nearly straight between probits (exactly so for Gaussian scores), so a wide and
    therefore quiet difference there gives the local slope.
    """
    from scipy.special import ndtr, ndtri

    n_x, n_y = bins.effective_entries(anchor), bins.effective_entries(name)
    curve = bins.reach(anchor), bins.reach(name)

    def probit(share: Floats, entries: float) -> Floats:
        least = 0.5 / (entries + 1)
        return np.asarray(ndtri(np.clip(share, least, 1 - least)))

    z_x, z_y = probit(x, n_x), probit(y, n_y)
    fewest = np.minimum(n_x * ndtr(-np.abs(z_x)), n_y * ndtr(-np.abs(z_y)))
    window = np.clip(0.9 * fewest**-0.2, 0.02, 0.5)
    ends = [np.minimum(ndtr(z_x + side * window), curve[0][-1]) for side in (-1, 1)]
    rise = np.diff([probit(np.interp(end, *curve), n_y) for end in ends], axis=0)[0]
    run = np.diff([probit(end, n_x) for end in ends], axis=0)[0]
    steepness = np.divide(rise, run, out=np.zeros_like(rise), where=run > 0)
    step = steepness * x_error * np.sqrt(2 * np.pi) * np.exp(z_x**2 / 2)
    inside = (y > 0) & (y < 1)
    down = np.where(inside, ndtr(z_y) - ndtr(z_y - step), y - np.interp(x - x_error, *curve))
    up = np.where(inside, ndtr(z_y + step) - ndtr(z_y), np.interp(x + x_error, *curve) - y)
    slope = np.where(inside, steepness * np.exp((z_x**2 - z_y**2) / 2), 0.0)
    moves = x_error > 0
    return slope, moves * down.clip(0), moves * up.clip(0)
