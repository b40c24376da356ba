"""How often the background alone gives so large an excess, by importance sampling.

Most toys are given a signal of the observed significance, at a random place of the search. Each
then counts with its probability under the background, over that under this mixture. So a
thousand toys measure 5σ as well as they do 2σ.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.counts import CountsCost
from hepfit.fitting.significance.excess_search import ExcessSearch, chunks

PLAIN_SHARE = 0.3
# Equal counts give equal statistics only up to the fits' tolerance.
TIE = 2e-3


class Tail(NamedTuple):
    """A tail probability as its z, with the error from the number of toys."""

    z: float
    error: float


def gaussian_tail(search: ExcessSearch, z: float, n: int, rng: np.random.Generator) -> Tail:
    """With many entries, the significance over the grid is a Gaussian field."""
    directions, shift, found = search.directions, max(z, 0.0), []
    # To first order in the skewness, the root of a likelihood ratio has this mean.
    means = -np.clip(search.skewness, 0, 1) / 6
    places = _places(n, len(directions))
    for own in chunks(n, len(directions) // 10 + 1):
        pulls = rng.standard_normal((len(places[own]), directions.shape[1]))
        field = (pulls + shift * (places[own, None] >= 0) * directions[places[own]]) @ directions.T
        found.append([(field + means).max(-1) >= z, _log_weights(shift * field - shift**2 / 2)])
    return _tail(*np.hstack(found))


def can_be_counted(search: ExcessSearch) -> bool:
    """Whether all bins are independent counts, which ``counted_tail`` needs."""
    return all(
        isinstance(term, CountsCost)
        and not (term.gaussian or term.mixture or term.heavy or term.pairs)
        for term in search.problem.terms.values()
    )


def counted_tail(search: ExcessSearch, z: float, n: int, rng: np.random.Generator) -> Tail:
    """Poisson toys, each of which is searched and fitted as the data were."""
    problem = search.problem
    terms: list[Any] = list(problem.terms.values())
    expected = np.hstack(
        [term.binned.expected(theta) for term, theta, _ in problem.parts(search.null)]
    )
    weights = np.hstack([np.broadcast_to(term.test_scale, term.y.shape) for term in terms])
    means = np.maximum(expected / weights, 1e-9)
    chosen = np.linspace(0, len(search.grid.rows) - 1, min(len(search.grid.rows), 1000))
    tilts = _tilts(search, search.signals[chosen.round().astype(int)], means, max(z, 0.0))
    added, places, found = np.expm1(tilts) @ means, _places(n, len(tilts)), []
    for own in chunks(n, len(means)):
        counts = rng.poisson(means * np.exp(tilts[places[own]] * (places[own, None] >= 0)))
        split = np.split(counts * weights, np.cumsum([len(term.y) for term in terms])[:-1], axis=1)
        drawn = [
            replace(t, y=y, variances=y * t.test_scale) for t, y in zip(terms, split, strict=True)
        ]
        centres = problem.drawn_means(search.null[problem.constrained], rng, len(counts))
        toys = replace(problem.with_terms(drawn), means=centres)
        toys = toys.with_drawn_templates(rng, len(counts))
        null = search.null_costs(toys)
        largest = np.fmax.reduce(
            [search.fitted(toys, one, null, roam=True)[1] for one in search.candidates(toys, 2)]
        )
        found.append([largest >= z - TIE, _log_weights(counts @ tilts.T - added)])
    return _tail(*np.hstack(found))


def _tilts(search: ExcessSearch, signals: Floats, means: Floats, z: float) -> Floats:
    """ln(μ′/μ) in each bin, for signals whose median significance is about z."""
    roots = np.sqrt(means)
    shapes = np.maximum(signals[:, : len(means)], 0) / roots
    background = search.background[:, : len(means)]
    low, high = np.full((2, len(shapes), 1), [[[-5.0]], [[25.0]]])
    shapes /= np.maximum(np.linalg.norm(shapes * roots, axis=-1, keepdims=True), 1e-300)
    for _ in range(12):
        middle = (low + high) / 2
        tilts = np.log1p(np.exp(middle) * shapes)
        # What the background's parameters would take up is no help.
        tilts = np.clip(tilts - tilts * roots @ background.T @ background / roots, -30, 30)
        is_weak = 2 * (np.exp(tilts) * (tilts - 1) + 1) @ means < z**2
        low, high = np.where(is_weak[:, None], [middle, high], [low, middle])
    return np.asarray(tilts)


def _places(n: int, count: int) -> Any:
    """Where each toy gets its signal, evenly over the grid; −1 for none."""
    tilted = n - round(PLAIN_SHARE * n)
    return np.r_[np.full(n - tilted, -1), ((np.arange(tilted) + 0.5) * count / tilted).astype(int)]


def _log_weights(log_ratios: Floats) -> Floats:
    """From each toy's ln(likelihood with the signal at each place / that without)."""
    top = log_ratios.max(-1)
    mean = top + np.log(np.exp(log_ratios - top[:, None]).mean(-1))
    return np.asarray(-np.logaddexp(np.log(PLAIN_SHARE), np.log1p(-PLAIN_SHARE) + mean))


def _tail(beyond: Floats, log_weights: Floats) -> Tail:
    """In logarithms, since the probability may be too small for a float."""
    from scipy.special import ndtri_exp

    n, weights = len(beyond), np.exp(log_weights)
    if not beyond.any():
        return Tail(np.nan, np.nan)
    top = log_weights[beyond > 0].max()
    shares = np.exp(np.where(beyond > 0, log_weights - top, -np.inf))
    log_p = top + np.log(shares.sum() / weights.sum())
    relative = np.linalg.norm(shares / shares.sum() - weights / weights.sum())
    z, lower = -ndtri_exp(np.minimum([log_p, log_p - np.log1p(relative)], np.log1p(-0.5 / n)))
    return Tail(float(z), float(lower - z))
