"""Whether a variable is independent of the fitted one within each part, as sWeights assume."""

import math

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.sweights import SWeights

MOST_ENTRIES = 20_000
FEWEST_ENTRIES = 200
IMPROBABLE = 1e-3
SLICES = 4


def dependence_warning(weights: SWeights, fitted: Floats, other: Floats, name: str) -> str | None:
    if not (pvalue := independence_pvalue(weights, fitted, other)) < IMPROBABLE:
        return None
    return (
        f"{name} depends on the fitted variable (p = {max(pvalue, 1e-300):.1g}), so its sWeighted "
        "distribution is biased: repeat the fit in bins of it with `against`, or narrow the range"
    )


def independence_pvalue(weights: SWeights, fitted: Floats, other: Floats) -> float:
    """Pearson's χ² of the entries in bins of both variables. NaN if it cannot be told.

    Each slice of the other variable must hold a mixture of the parts' fitted shapes. The total in
    each bin of the fitted variable is left free, so that a poor fit alone does not count.
    """
    from scipy.special import chdtrc

    rows = np.flatnonzero(weights.model.domain.contains(fitted) & np.isfinite(other))
    rows = rows[:: -(-len(rows) // MOST_ENTRIES) or 1]
    if len(rows) < FEWEST_ENTRIES:
        return math.nan
    shares = weights.shares(fitted[rows])
    count = len(shares) + int(np.clip(len(rows) // 150, 3, 10))
    row, column = _quantile_bins(fitted[rows], count), _quantile_bins(other[rows], SLICES)
    observed = np.zeros((row.max() + 1, column.max() + 1))
    np.add.at(observed, (row, column), 1)
    if (ndof := (len(observed) - len(shares)) * (observed.shape[1] - 1)) <= 0 or len(
        observed
    ) <= len(shares):
        return math.nan
    shapes = np.array([np.bincount(row, own) for own in np.abs(shares)]).T
    totals, mixtures = observed.sum(1, keepdims=True), np.ones((len(shares), observed.shape[1]))
    mixtures *= np.abs(weights.theta[weights.model.is_yield])[:, None] + 1
    for _ in range(1000):
        plain = shapes @ mixtures + 1e-300
        factors = totals / plain.sum(1, keepdims=True)
        mixtures *= shapes.T @ (observed / plain) / (shapes.T @ factors + 1e-300)
    expected = plain * factors
    return float(chdtrc(ndof, np.sum((observed - expected) ** 2 / np.maximum(expected, 0.5))))


def _quantile_bins(values: Floats, count: int) -> np.typing.NDArray[np.intp]:
    """Bins of nearly equal content, numbered without gaps. Equal values stay together."""
    cuts = np.quantile(values, np.arange(1, count) / count, method="lower")
    cuts = np.where(cuts == values.max(), np.nextafter(cuts, -np.inf), cuts)
    return np.unique(np.searchsorted(cuts, values), return_inverse=True)[1]
