"""68.27% intervals on efficiencies and counts."""

import math

import numpy as np
from numpy.typing import ArrayLike

from hepfit.core.results import Floats

ONE_SIGMA_TAIL = 0.5 * math.erfc(math.sqrt(0.5))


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
    passed: ArrayLike, passed_w2: ArrayLike, total: ArrayLike, total_w2: ArrayLike
) -> tuple[Floats, Floats]:
    """Clopper-Pearson, for the number of trials that has the weighted variance.

    Equal weights give plain Clopper-Pearson. At ε = 0 or 1 the trials are (Σw)²/Σw². Where
    negative weights take ε out of [0, 1], the interval is ε ± σ. An empty total gives NaN.
    """
    from scipy.special import betaincinv

    variance = efficiency_variance(passed, passed_w2, total, total_w2)
    with np.errstate(divide="ignore", invalid="ignore"):
        efficiency = np.divide(passed, total)
        inside = (efficiency > 0) & (efficiency < 1) & (variance > 0)
        trials = np.where(
            inside, efficiency * (1 - efficiency) / variance, np.square(total) / total_w2
        )
        k = efficiency * trials
        low = np.where(k > 0, betaincinv(k, trials - k + 1, ONE_SIGMA_TAIL), 0.0)
        high = np.where(k < trials, betaincinv(k + 1, trials - k, 1 - ONE_SIGMA_TAIL), 1.0)
    bounded = inside | ((variance == 0) & (efficiency >= 0) & (efficiency <= 1))
    sigma = np.sqrt(variance)
    return np.where(bounded, low, efficiency - sigma), np.where(bounded, high, efficiency + sigma)


def count_interval(values: ArrayLike, variances: ArrayLike) -> tuple[Floats, Floats]:
    """Garwood's Poisson interval for plain counts; value ± √variance for weighted ones."""
    from scipy.special import gammaincinv

    counts = np.asarray(values, dtype=np.float64)
    if np.array_equal(counts, variances) and np.array_equal(counts, np.round(counts)):
        low = np.where(counts > 0, gammaincinv(np.maximum(counts, 1), ONE_SIGMA_TAIL), 0.0)
        return low, gammaincinv(counts + 1, 1 - ONE_SIGMA_TAIL)
    sigma = np.sqrt(variances)
    return counts - sigma, counts + sigma
