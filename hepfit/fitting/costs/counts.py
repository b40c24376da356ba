"""The cost of a spectrum against a histogram."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from hepfit.core.merged_bins import MERGE_UNTIL
from hepfit.core.results import Floats
from hepfit.fitting.costs import deviance
from hepfit.fitting.costs.base import EntriesCost, Given, Limits, Mask, Slope, gram, project
from hepfit.fitting.costs.mixed_weights import Mixture, mixture_of
from hepfit.fitting.models import Spectrum, Start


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

    def variance(self, theta: Floats, expected: Floats) -> Floats:
        if self.gaussian:
            return 1 / self._inverse_variances
        return self.mixture.variances if self.mixture else self.test_scale * np.abs(expected)

    def effective_entries(self, expected: Floats) -> Floats | None:
        if self.mixture and not self.gaussian:
            # Its variances follow the few heavy entries, which tames the tails of the χ².
            # So its groups may be smaller, and there are always about ten.
            entries = self.mixture.entries
            factor = np.maximum(2, 10 * MERGE_UNTIL / entries.sum(-1, keepdims=True))
            return np.broadcast_to(factor * entries, expected.shape)
        return None if self.gaussian else np.maximum(expected, 0) / self.test_scale

    def score_variance(self, theta: Floats) -> Floats | None:
        if self.exact or self.mixture or self.method != "poisson":
            return None
        expected, jacobian = self.expected_gradient(theta)
        extra = self._template_variance(theta)
        return gram(jacobian, (self.variances + extra) * self._information(expected, extra) ** 2)

    def reweighed(self, theta: Floats) -> Self:
        if self.exact or len(self.y) < 4 or self.y.sum() <= 0:
            return self
        parts = np.array(list(self.model.part_counts(theta, self.edges).values()))[:, self.used]
        widths, rival = np.diff(self.edges)[self.used], self.fit_scale * np.abs(parts.sum(0))
        mixture = mixture_of(self.y, self.variances, parts, widths, rival, self.heavy)
        return self if mixture is None else replace(self, mixture=mixture)

    def _template_variance(self, theta: Floats) -> Floats:
        return self.model.template_variances(theta, self.edges)[..., self._selection]

    def _information(self, expected: Floats, extra: Floats) -> Floats:
        return np.asarray(1 / (1 / self._bin_weights(expected)[1] + extra))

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
        return self._drawn(np.tile(self.expected(theta), (count, 1)), rng)

    def _drawn(self, expected: Floats, rng: np.random.Generator) -> Self:
        """Weighted bins are drawn as entries that all have their bin's scale as weight."""
        if (mixture := self.mixture) and not self.gaussian:
            drawn = rng.poisson(mixture.entries, expected.shape)
            y = expected + mixture.weight * (drawn - mixture.entries)
            return replace(self, y=y)
        if (entries := self.effective_entries(expected)) is None:
            return replace(self, y=rng.normal(expected, np.sqrt(self.variances)))
        values = self.test_scale * rng.poisson(entries)
        return replace(self, y=values, variances=values * self.test_scale)


@dataclass(frozen=True, kw_only=True)
class TemplateCost(CountsCost):
    """Counts whose expectation has a statistical variance V of its own.

    The likelihood lets each bin's expectation move by a factor β, which is profiled in closed form
    (Barlow-Beeston with one factor per bin, after Dembinski and Abdelmotteleb). The χ² methods add
    V to their denominators.
    """

    def variance(self, theta: Floats, expected: Floats) -> Floats:
        return super().variance(theta, expected) + self._template_variance(theta)

    def cost(self, theta: Floats) -> Floats:
        costs = self._profiled(self.expected(theta), self._template_variance(theta))
        return np.asarray(costs.sum(-1))

    def slope(self, theta: Floats) -> Slope:
        expected, jacobian = self.expected_gradient(theta)
        extra = self._template_variance(theta)
        steps = 1e-5 * np.maximum(self.model.steps(theta), np.abs(theta) * self.model.linear)
        shifts = steps[..., None] * np.eye(theta.shape[-1])
        above, below = (self._template_variance(theta[..., None, :] + s) for s in (shifts, -shifts))
        extra_jacobian = (above - below) / (2 * steps[..., None])

        # Derivatives of each bin's cost by μ and by V, from relative changes of either.
        up, down = 1 + 1e-5, 1 - 1e-5
        by_mu = self._profiled(expected * down, extra) - self._profiled(expected * up, extra)
        by_extra = self._profiled(expected, extra * down) - self._profiled(expected, extra * up)
        score = project(jacobian, by_mu / np.where(expected == 0, np.inf, 4e-5 * expected))
        score += project(extra_jacobian, by_extra / np.where(extra == 0, np.inf, 4e-5 * extra))
        information = gram(jacobian, self._information(expected, extra))
        return Slope(self._profiled(expected, extra).sum(-1), score, information)

    def score_response(self, theta: Floats) -> Floats:
        """How the score falls as the expectation of each bin, used or not, rises by 1."""
        expected, jacobian = self.expected_gradient(theta)
        response = np.zeros((len(theta), len(self.used)))
        weights = self._information(expected, self._template_variance(theta))
        response[:, self.used] = jacobian * weights
        return response

    def _profiled(self, expected: Floats, extra: Floats) -> Floats:
        if self.method != "poisson":
            own = 1 / self._inverse_variances
            own = own if self.method == "neyman" else self.test_scale * np.abs(expected)
            return np.asarray((self.y - expected) ** 2 / np.maximum(own + extra, deviance.TINY))
        uncertain = (extra > 0) & (expected > 0)
        entries = np.where(uncertain, expected**2 / extra, 0)
        change = (np.maximum(self.y, 0) - expected) / (expected + entries * self.fit_scale)
        change = np.where(uncertain, change, 0)
        return np.asarray(
            self._bin_costs(expected * (1 + change)) + 2 * entries * (change - np.log1p(change))
        )

    def toys(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        """The true expectation scatters about the template's, by the template's own error."""
        expected, extra = self.expected(theta), self._template_variance(theta)
        uncertain = (extra > 0) & (expected > 0)
        entries = np.where(uncertain, expected**2 / np.where(uncertain, extra, 1), 1)
        factor = rng.gamma(entries, 1 / entries, (count, len(entries)))
        return self._drawn(expected * np.where(uncertain, factor, 1), rng)
