"""The cost of a spectrum against a histogram."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from hepfit.core.event_pairs import PairCovariance
from hepfit.core.merged_bins import MERGE_UNTIL, merged_groups
from hepfit.core.results import Floats
from hepfit.core.weight_scales import ENTRIES_PER_KNOT
from hepfit.fitting.costs import deviance
from hepfit.fitting.costs.base import EntriesCost, Given, Limits, Mask, gram, project
from hepfit.fitting.costs.mixed_weights import Mixture, mixture_of
from hepfit.fitting.models import Spectrum, Start


class Pairs(NamedTuple):
    """What entries of one event add to the covariance of the bins, beside their Σw² ``alone``."""

    covariance: PairCovariance
    alone: Floats


@dataclass(frozen=True, kw_only=True)
class CountsCost(EntriesCost):
    """Σw (``y``) and Σw² in the ``used`` bins among ``edges``, against the model's integrals.

    ``gaussian`` marks a histogram that is no Poisson count, as after a subtraction. It is tested
    and redrawn with its own errors. ``heavy`` is the weight of rare entries that stand out, or 0.
    The variances of a ``mixture`` take the place of the scales, and make the likelihood Gaussian.
    """

    model: Spectrum
    method: str
    edges: Floats
    used: Mask
    variances: Floats
    test_scale: Floats
    gaussian: bool
    heavy: float = 0.0
    mixture: Mixture | None = None
    pairs: Pairs | None = None
    per_toy: ClassVar = ("y", "variances", "fit_scale", "test_scale")

    @property
    def size(self) -> int:
        return int(np.count_nonzero(self.variances)) if self.method == "neyman" else super().size

    @cached_property
    def _selection(self) -> Any:
        return slice(None) if self.used.all() else self.used

    def expected(self, theta: Floats) -> Floats:
        return self.model.counts(theta, self.edges)[..., self._selection]

    def expected_gradient(self, theta: Floats) -> tuple[Floats, Floats]:
        counts, jacobian = self.model.counts_gradient(theta, self.edges, self.steps)
        return counts[..., self._selection], jacobian[..., self._selection]

    @cached_property
    def _crowding(self) -> Floats | float:
        """By which factor the entries that share an event and a bin raise its variance."""
        if self.pairs is None:
            return 1.0
        covariance, alone = self.pairs
        entries = (alone / np.median(self.test_scale) ** 2)[None]
        groups = merged_groups(entries, entries, ENTRIES_PER_KNOT)[0]
        more = np.bincount(groups, covariance.diagonal) / np.bincount(groups, alone)
        return np.asarray(np.maximum(1 + more, 0.01)[groups])

    def _independent_variance(self, expected: Floats) -> Floats:
        if self.gaussian:
            return 1 / self._inverse_variances
        return self.mixture.variances if self.mixture else self.test_scale * np.abs(expected)

    def variance(self, theta: Floats, expected: Floats) -> Floats:
        return self._independent_variance(expected) * self._crowding

    def effective_entries(self, expected: Floats) -> Floats | None:
        if self.gaussian:
            return None
        if not self.mixture:
            return np.maximum(expected, 0) / (self.test_scale * self._crowding)
        # Its variances follow the few heavy entries, which tames the tails of the χ². So its groups
        # may be smaller, and there are always about ten.
        entries = self.mixture.entries / self._crowding
        factor = np.maximum(2, 10 * MERGE_UNTIL / entries.sum(-1, keepdims=True))
        return np.broadcast_to(factor * entries, expected.shape)

    def standardised(self, theta: Floats) -> tuple[Floats, Floats, Floats, Floats | None]:
        residuals, variance, jacobian, entries = super().standardised(theta)
        return residuals, variance / self._crowding, jacobian, entries

    @property
    def has_pairs(self) -> bool:
        return self.pairs is not None

    def pair_covariance(self, theta: Floats, factors: Floats) -> Floats | float:
        return self._scaled_pairs(factors, self._independent_variance(self.expected(theta)))

    def _scaled_pairs(self, factors: Floats, variance: Floats) -> Floats | float:
        """Each sum is scaled from its observed variance to the model's, as Pearson's χ² is."""
        if self.pairs is None:
            return 0.0
        covariance, alone = self.pairs
        modelled = project(factors**2, np.where(np.isfinite(variance), variance, 0))
        observed = factors**2 @ alone
        scale = np.sqrt(modelled / np.where(observed > 0, observed, np.inf))
        return covariance.of(factors * scale[..., None])

    def score_variance(self, theta: Floats) -> Floats | None:
        plain = self.exact or self.mixture or self.method != "poisson"
        if plain and not self.pairs:
            return None
        expected, jacobian = self.expected_gradient(theta)
        information = self._bin_weights(expected)[1]
        own = gram(jacobian, information if plain else self.variances * information**2)
        if not self.pairs:
            return own
        # As observed, since a sum of the score over bins has no one scale.
        return own + self.pairs.covariance.of(jacobian * information[..., None, :])

    def reweighed(self, theta: Floats) -> Self:
        if self.exact or len(self.y) < 4 or self.y.sum() <= 0:
            return self
        parts = np.array(list(self.model.part_counts(theta, self.edges).values()))[:, self.used]
        widths, rival = np.diff(self.edges)[self.used], self.fit_scale * np.abs(parts.sum(0))
        mixture = mixture_of(self.y, self.variances, parts, widths, rival, self.heavy)
        return self if mixture is None else replace(self, mixture=mixture)

    def _bin_costs(self, expected: Floats) -> Floats:
        if self.method == "neyman" or self.mixture:
            return np.asarray((self.y - expected) ** 2 * self._inverse_variances)
        if self.method == "pearson":
            return deviance.pearson(self.y / self.test_scale, expected / self.test_scale)
        statistic = deviance.poisson if self.exact else deviance.quasi_poisson
        return statistic(self.y / self.fit_scale, expected / self.fit_scale)

    def _bin_weights(self, expected: Floats) -> tuple[Floats, Floats]:
        if self.method == "neyman" or self.mixture:
            return (self.y - expected) * self._inverse_variances, self._inverse_variances
        scale = self.fit_scale
        weights = deviance.poisson_weights if self.exact else deviance.quasi_poisson_weights
        if self.method == "pearson":
            scale, weights = self.test_scale, deviance.pearson_weights
        score, information = weights(self.y / scale, expected / scale)
        return score / scale, information / scale**2

    @cached_property
    def _inverse_variances(self) -> Floats:
        if self.mixture and self.method != "neyman":
            return 1 / self.mixture.variances
        return np.asarray(1 / np.where(self.variances > 0, self.variances, np.inf))

    def starts(self, given: Given, limits: Limits) -> list[Start]:
        values, variances = np.zeros((2, len(self.used)))
        values[self.used], variances[self.used] = self.y, self.variances
        return self.model.starts(self.edges, values, variances, given=given, limits=limits)

    def toys(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        """Weighted bins are drawn as entries that all have their bin's scale as weight."""
        expected = np.tile(self.expected(theta), (count, 1))
        if self.gaussian:
            y = rng.normal(expected, np.sqrt(self.variances * self._crowding))
        elif mixture := self.mixture:
            entries = mixture.entries / self._crowding
            y = rng.poisson(entries, expected.shape) - entries
            y = expected + mixture.weight * self._crowding * y
        else:
            weight = self.test_scale * self._crowding
            y = weight * rng.poisson(np.maximum(expected, 0) / weight)
        if self.pairs:
            y = expected + self._correlated(y - expected, expected[0])
        if self.gaussian or self.mixture:
            return replace(self, y=y)
        y = np.maximum(y, 0)
        return replace(self, y=y, variances=y * self.test_scale)

    def _correlated(self, residuals: Floats, expected: Floats) -> Floats:
        """Independent residuals, mixed so that they covary as the entries of an event make them."""
        assert self.pairs
        covariance, variance = self.pairs.covariance, self.variance(expected, expected)
        sigma = np.sqrt(np.where(np.isfinite(variance) & (variance > 0), variance, np.inf))
        basis, triangle = np.linalg.qr((covariance.shares / sigma).T)
        gains, vectors = np.linalg.eigh(triangle @ covariance.between @ triangle.T)
        modes = basis @ vectors
        change = (residuals / sigma) @ modes * (np.sqrt(np.maximum(1 + gains, 0)) - 1) @ modes.T
        return np.asarray(residuals + change * np.where(np.isfinite(sigma), sigma, 0))
