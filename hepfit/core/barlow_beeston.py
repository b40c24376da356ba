"""Barlow and Beeston's likelihood for a bin whose prediction is a sum of finite samples.

Each sample is a Poisson count of entries times a weight. The data are one more sample, with a
negative weight, so the hypothesis is that a known offset and the samples' true means add up to 0.
One Lagrange multiplier per bin finds the likeliest means (Comput. Phys. Commun. 77 (1993) 219).
"""

from typing import NamedTuple

import numpy as np

from hepfit.core.results import Floats


class Balance(NamedTuple):
    """``means`` are the samples' likeliest numbers of entries, and ``deviance`` is their −2 ln L.

    ``multiplier`` is half the derivative of the deviance by the offset.
    """

    means: Floats
    multiplier: Floats
    deviance: Floats


def balanced(entries: Floats, weights: Floats, offset: Floats | float = 0.0) -> Balance:
    """Solve offset + Σ weight × mean = 0, for arrays of shape (..., samples, bins)."""
    entries, weights = np.broadcast_arrays(entries, weights)
    with np.errstate(all="ignore"):
        multiplier = _multiplier(entries * weights, weights, offset)
        change = weights * multiplier[..., None, :]
        means = entries / (1 + change)
        # The multiplier can stop at the weight of a sample without entries, which then gets the
        # rest. For any other sample this only mends the rounding next to its pole.
        rest = offset + (weights * means).sum(-2)
        nearest = np.arange(change.shape[-2])[:, None] == change.argmin(-2)[..., None, :]
        means = means - np.where(nearest & (change < -0.5), rest[..., None, :] / weights, 0)
        deviance = 2 * (offset * multiplier + (entries * np.log1p(change)).sum(-2))
    return Balance(np.maximum(means, 0), multiplier, deviance)


def _multiplier(sums: Floats, weights: Floats, offset: Floats | float) -> Floats:
    """The root t of offset + Σ sum/(1 + weight t), which falls between two poles."""
    size = np.abs(weights).max(-2)
    heaviest, lightest = (np.maximum((sign * weights).max(-2), 1e-30 * size) for sign in (1, -1))

    def excess(t: Floats) -> tuple[Floats, Floats]:
        factors = 1 / (1 + weights * t[..., None, :])
        terms = sums * factors
        return offset + terms.sum(-2), -(terms * factors * weights).sum(-2)

    low, high = (1e-13 - 1) / heaviest, (1 - 1e-13) / lightest
    at_low, at_high = excess(low)[0] <= 0, excess(high)[0] >= 0
    t = np.where(at_low, low, np.where(at_high, high, 0.0))
    t = np.where(at_low & at_high, 0.0, t)
    done = at_low | at_high
    for _ in range(100):
        value, slope = excess(t)
        low, high = np.where(value > 0, t, low), np.where(value > 0, high, t)
        # Newton's step for the function times the distance to the pole that it heads for.
        pole = np.where(value > 0, -lightest, heaviest)
        step = -value / (slope + value * pole / (1 + pole * t))
        plain = -value / slope
        step = np.where((t + step >= low) & (t + step <= high), step, plain)
        step = np.where((t + step >= low) & (t + step <= high), step, (low + high) / 2 - t)
        t = np.where(done, t, t + step)
        done = done | ~(np.abs(step) > 1e-9 * np.abs(t) + 1e-15 / size)
        if done.all():
            break
    return t
