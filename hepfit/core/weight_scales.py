"""The scale s = Σw²/Σw that makes weighted bins nearly Poisson: n/s has the variance μ/s.

A bin's own ratio fluctuates with its content, which biases a fit at low counts; one pooled ratio is
wrong when the weights depend on x. So ln s is a linear spline with as many knots as the entries
can carry.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hepfit.core.results import Floats

ENTRIES_PER_KNOT = 50
# Pooling scales that differ by less than this factor widens the errors by about 2% at most.
NEARLY_EQUAL = 2.0
# A bin's Σw² shows a heavy entry, or the lack of one, if it is this many σ from its neighbours'.
STANDS_OUT = 7.0


class Scales(NamedTuple):
    """``fit`` weighs the bins in the cost; ``test`` gives their variances in pulls and tests.

    ``exact`` means that all entries have the same weight, so that the likelihood is Poisson's.
    ``heavy`` is the weight of rare entries that stand out among lighter ones, or 0 without such.
    """

    fit: Floats
    test: Floats
    exact: bool
    heavy: float = 0.0


def scales_of(values: Floats, variances: Floats) -> Scales:
    """From Σw, whose total must be positive, and Σw² per bin."""
    pooled = np.full(len(values), variances.sum() / values.sum())
    if np.allclose(variances, pooled * values, rtol=1e-6, atol=0):
        return Scales(pooled, pooled, True)
    if heavy := _heavy_weight(values, variances):
        # A bin that the heavy entries missed looks precise, but is only low.
        smooth = _smooth(values, variances, pooled, len(values), variances / heavy**2)
        return Scales(pooled, smooth, False, heavy)
    # Each half of the bins is weighed by the other half, so that no weight follows its own bin.
    even = np.arange(len(values)) % 2 == 0
    from_even, from_odd = (
        _smooth(values * half, variances * half, pooled, most_knots=12) for half in (even, ~even)
    )
    crossed = np.where(even, from_odd, from_even)
    both = np.sqrt(from_even * from_odd)
    fit = pooled if both.max() < NEARLY_EQUAL * both.min() else crossed
    return Scales(fit, _smooth(values, variances, pooled, most_knots=len(values)), False)


def as_entries(values: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """For each bin, a number of equal entries and their weight, which have its variance."""
    if not variances.any():
        return variances, np.ones(len(values))
    # Where signs cancel, Σw²/Σw is far more than any entry can weigh.
    weight = np.full(len(values), np.sqrt(variances.max()))
    if values.sum() > 0:
        scales = scales_of(values, variances)
        weight = scales.test if scales.exact else np.clip(scales.test, scales.heavy, weight)
    return variances / weight**2, weight


def _heavy_weight(values: Floats, variances: Floats) -> float:
    """From the spikes and dips of Σw²/Σw. Weights that rise, fall or step with x leave none."""
    n, v = values[values > 0], variances[values > 0]
    ratio = v / n
    usual = np.median([ratio[:-2], ratio[1:-1], ratio[2:]], axis=0)
    lighter = np.minimum(usual, ratio[1:-1])
    excess = np.abs(v[1:-1] - usual * n[1:-1])
    noise = usual * np.sqrt(np.maximum(v[1:-1], usual * n[1:-1]))
    marked = (excess > STANDS_OUT * noise) & (n[1:-1] > 5 * lighter)
    marked &= np.minimum(n[:-2], n[2:]) > 3 * lighter
    return float(np.sqrt(np.median(excess[marked]))) if marked.any() else 0.0


def _smooth(
    values: Floats,
    variances: Floats,
    fallback: Floats,
    most_knots: int,
    limit: Floats | None = None,
) -> Floats:
    """Solves Σ B(x) (Σw²/s² − Σw/s) = 0 for each hat function B: both count effective entries.

    No bin counts for more than its ``limit`` of entries when the knots are placed.
    """
    from scipy.linalg.lapack import dptsv as solve_tridiagonal

    filled = np.flatnonzero(variances > 0)
    n, v = values[filled], variances[filled]
    entries = n * np.abs(n) / v
    entries = entries if limit is None else np.minimum(entries, limit[filled])
    if entries.sum() < 5 or len(filled) < 2:
        return fallback
    knots = _knots(filled, entries, most_knots)
    left = np.minimum(np.searchsorted(knots, filled, side="right") - 1, len(knots) - 2)
    share = (filled - knots[left]) / np.diff(knots)[left]

    def at_knots(to_left: Floats, to_right: Floats) -> Floats:
        size = len(knots)
        return np.asarray(
            np.bincount(left, to_left, size) + np.bincount(left + 1, to_right, size), float
        )

    def spread(terms: Floats) -> Floats:
        return at_knots(terms * (1 - share), terms * share)

    log_scale = spread(np.log(v / np.maximum(np.abs(n), np.sqrt(v)))) / spread(np.ones(len(n)))
    for _ in range(50):
        scale = np.exp(np.interp(filled, knots, log_scale))
        count = v / scale**2
        excess = spread(count - n / scale)
        # Half an entry of damping keeps a knot finite where negative weights outweigh the rest.
        diagonal = at_knots(count * (1 - share) ** 2, count * share**2) + 0.5
        beside = np.bincount(left, count * share * (1 - share), len(knots) - 1)
        step = solve_tridiagonal(diagonal, beside, excess)[2].clip(-1, 1)
        log_scale += step
        if np.abs(step).max() < 1e-6:
            break
    return np.exp(np.interp(np.arange(len(values)), knots, log_scale))


def _knots(filled: NDArray[np.intp], entries: Floats, most: int) -> NDArray[np.intp]:
    """Bins, the first and last filled among them, with enough entries from each to the next."""
    running = np.maximum.accumulate(np.cumsum(entries) - entries / 2)
    spacing = max(ENTRIES_PER_KNOT, running[-1] / (most - 1) if most < len(filled) else 0)
    knots = [0]
    while True:
        # The nudge keeps rounding from moving a knot when all weights are rescaled.
        following = int(np.searchsorted(running, running[knots[-1]] + spacing * (1 - 1e-9)))
        if following >= len(filled) or running[-1] - running[following] < spacing * 0.501:
            return filled[[*knots, len(filled) - 1]]
        knots.append(following)
