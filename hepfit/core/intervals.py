"""68.27% intervals on efficiencies and counts."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hepfit.core.results import Floats

ONE_SIGMA_TAIL = 0.5 * math.erfc(math.sqrt(0.5))
_ENOUGH_ENTRIES = 10
_MANY_ENTRIES = 900


def efficiency_variance(
    passed: ArrayLike, passed_w2: ArrayLike, total: ArrayLike, total_w2: ArrayLike
) -> Floats:
    """[(1 − ε)² Σ_pass w² + ε² Σ_fail w²] / (Σw)², from sums of weights and of their squares."""
    with np.errstate(divide="ignore", invalid="ignore"):
        efficiency = np.divide(passed, total)
        failed_w2 = np.maximum(np.subtract(total_w2, passed_w2), 0)
        variance = ((1 - efficiency) ** 2 * passed_w2 + efficiency**2 * failed_w2) / np.square(
            total
        )
    return np.asarray(variance)


def efficiency_interval(
    passed: ArrayLike,
    passed_w2: ArrayLike,
    total: ArrayLike,
    total_w2: ArrayLike,
    least_w2: tuple[Floats, Floats] | None = None,
) -> tuple[Floats, Floats]:
    """Clopper-Pearson, for the number of trials that has the weighted variance.

    Equal weights give plain Clopper-Pearson. At ε = 0 or 1 the trials are (Σw)²/Σw². Where
    negative weights take ε out of [0, 1], the interval is ε ± σ. An empty total gives NaN.

    Heavy entries may all have failed by chance. So for the upper end, the Σw² of what passes counts
    as at least ``least_w2[0]``; for the lower end, that of what fails as at least ``least_w2[1]``.
    By default these are their shares of the total's, fading out towards 10 effective entries.
    """
    sums = np.array(np.broadcast_arrays(passed, passed_w2, total, total_w2), dtype=np.float64)
    low, high = _clopper_pearson(*sums)
    sides, squares = (np.array([sums[i], sums[i + 2] - sums[i]]) for i in (0, 1))
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = sums[3] / sums[2]
        least = sides * (scale - sides / _ENOUGH_ENTRIES) if least_w2 is None else least_w2
        lacking = np.where((sides > 0).all(axis=0), least - squares, 0)
    for side, (end, wider) in enumerate([(high, np.maximum), (low, np.minimum)]):
        if (short := lacking[side] > 1e-9 * squares[side]).any():
            raised = sums[:, short] + np.outer([0, 1 - side, 0, 1], lacking[side, short])
            end[short] = wider(end[short], _clopper_pearson(*raised)[1 - side])
    return low, high


def _clopper_pearson(
    passed: Floats, passed_w2: Floats, total: Floats, total_w2: Floats
) -> tuple[Floats, Floats]:
    variance = efficiency_variance(passed, passed_w2, total, total_w2)
    with np.errstate(divide="ignore", invalid="ignore"):
        efficiency = np.divide(passed, total)
        inside = (efficiency > 0) & (efficiency < 1) & (variance > 0)
        trials = np.where(
            inside, efficiency * (1 - efficiency) / variance, np.square(total) / total_w2
        )
        k = efficiency * trials
        low = np.where(k > 0, _beta_quantile(k, trials - k + 1, -1), 0.0)
        high = np.where(k < trials, _beta_quantile(k + 1, trials - k, 1), 1.0)
    bounded = inside | ((variance == 0) & (efficiency >= 0) & (efficiency <= 1))
    sigma = np.sqrt(variance)
    return np.where(bounded, low, efficiency - sigma), np.where(bounded, high, efficiency + sigma)


def _beta_quantile(a: Floats, b: Floats, side: int) -> Floats:
    """One sigma below (−1) or above (1) the middle of a beta distribution.

    SciPy is slow for large counts, and wrong for exactly 1,000 among very many. There the
    Cornish-Fisher series of the logit, whose cumulants are polygamma functions, is within 10⁻⁶ σ.
    """
    from scipy.special import betaincinv

    are_many = np.minimum(a, b) > _MANY_ENTRIES
    x, y = (1 / (np.where(are_many, count, 1) - 0.5) for count in (a, b))
    mean, variance = np.log(y / x) + (x**2 - y**2) / 24, x + y - (x**3 + y**3) / 12
    excess, skew = 2 * (x**3 + y**3) / variance**2, (y**2 - x**2) / variance**1.5
    logit = mean + side * np.sqrt(variance) * (1 + (skew**2 - excess) / 12)
    quantile = np.array(1 / (1 + np.exp(-logit)))
    tail = ONE_SIGMA_TAIL if side < 0 else 1 - ONE_SIGMA_TAIL
    quantile[~are_many] = betaincinv(a[~are_many], b[~are_many], tail)
    return quantile


def count_interval(values: ArrayLike, variances: ArrayLike) -> tuple[Floats, Floats]:
    """Garwood's Poisson interval for plain counts; value ± √variance for weighted ones."""
    from scipy.special import gammaincinv

    counts = np.asarray(values, dtype=np.float64)
    if np.array_equal(counts, variances) and np.array_equal(counts, np.round(counts)):
        low = np.where(counts > 0, gammaincinv(np.maximum(counts, 1), ONE_SIGMA_TAIL), 0.0)
        return low, gammaincinv(counts + 1, 1 - ONE_SIGMA_TAIL)
    sigma = np.sqrt(variances)
    return counts - sigma, counts + sigma
