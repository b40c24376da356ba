"""The χ² statistics of counts, bin by bin, in effective entries: n observed, μ expected.

Each gives its value, and a score and information per bin: −½ dχ²/dμ, and about ½ d²χ²/dμ².
"""

import numpy as np

from hepfit.core.results import Floats

TINY = 1e-300
# An empty bin would gain without end from a negative expectation. A parabola this steep joins its
# cost smoothly at 0, and holds the expectation near −1/STIFFNESS.
STIFFNESS = 100.0
# Below this expectation, weighted bins are treated as Gaussian: with a negative sum of weights the
# Poisson likelihood grows without bound as μ falls to 0.
GAUSSIAN_BELOW = 0.1


def negative_penalty(mu: Floats) -> Floats:
    return np.asarray(STIFFNESS * np.minimum(mu, 0) ** 2)


def poisson(n: Floats, mu: Floats) -> Floats:
    """Baker and Cousins' 2 [μ − n + n ln(n/μ)]."""
    cost = 2 * (mu - n + n * _log_ratio(np.where(n > 0, n, 1.0), np.maximum(mu, TINY)))
    return _guard_negative(cost, n, mu)


def poisson_weights(n: Floats, mu: Floats) -> tuple[Floats, Floats]:
    score = n / np.maximum(mu, TINY) - 1 - STIFFNESS * np.minimum(mu, 0)
    return score, _information(n, mu)


def pearson(n: Floats, mu: Floats) -> Floats:
    """(n − μ)²/μ. Where μ < 0 it continues as the Poisson statistic does."""
    return _guard_negative(mu - 2 * n + n**2 / np.maximum(mu, TINY), n, mu)


def pearson_weights(n: Floats, mu: Floats) -> tuple[Floats, Floats]:
    score = ((n / np.maximum(mu, TINY)) ** 2 - 1) / 2 - STIFFNESS * np.minimum(mu, 0)
    return score, _information(n, mu)


def quasi_poisson(n: Floats, mu: Floats) -> Floats:
    """2 ∫ (n − t)/V(t) dt from μ to n, with V(t) = max(t, GAUSSIAN_BELOW).

    Wedderburn's quasi-deviance: Poisson's above that floor, and defined for any n and μ.
    """
    floor = GAUSSIAN_BELOW
    n_above, mu_above = np.maximum(n, floor), np.maximum(mu, floor)
    n_below, mu_below = np.minimum(n, floor), np.minimum(mu, floor)
    above = n * _log_ratio(n_above, mu_above) - (n_above - mu_above)
    below = (n_below - mu_below) * (n - (n_below + mu_below) / 2) / floor
    return np.asarray(2 * (above + below))


def quasi_poisson_weights(n: Floats, mu: Floats) -> tuple[Floats, Floats]:
    information = 1 / np.maximum(mu, GAUSSIAN_BELOW)
    return (n - mu) * information, information


def _log_ratio(n: Floats, mu: Floats) -> Floats:
    """ln(n/μ). Large counts would magnify the rounding of the plain ratio."""
    plain = np.log(n / mu)
    return plain if n.max() < 1e6 else np.where(n > 1e6, np.log1p((n - mu) / mu), plain)


def _guard_negative(cost: Floats, n: Floats, mu: Floats) -> Floats:
    if not (negative := mu < 0).any():
        return cost
    return np.where(negative & (n != 0), np.inf, cost + negative_penalty(mu))


def _information(n: Floats, mu: Floats) -> Floats:
    # 1/μ, capped in empty bins so that a fit which touches μ = 0 there can move away again.
    return np.asarray(1 / np.maximum(mu, np.where(n == 0, 1 / STIFFNESS, TINY)))
