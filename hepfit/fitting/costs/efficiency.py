"""The binomial likelihood of an efficiency curve."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs import deviance
from hepfit.fitting.costs.base import EntriesCost, Given, Limits, gram
from hepfit.fitting.models import CurveModel, Start

NODES, NODE_WEIGHTS = np.polynomial.legendre.leggauss(8)


def nodes_in(low: Floats, high: Floats) -> Floats:
    """Where a curve is evaluated to average it over each bin."""
    return ((low + high)[:, None] / 2 + (high - low)[:, None] / 2 * NODES).ravel()


def bin_average(at_nodes: Floats) -> Floats:
    *rows, size = at_nodes.shape
    return at_nodes.reshape(*rows, size // len(NODES), len(NODES)) @ (NODE_WEIGHTS / 2)


@dataclass(frozen=True, kw_only=True)
class EfficiencyCost(EntriesCost):
    """Passed entries (``y``) out of ``total``, against the curve's average over each bin.

    The binomial deviance is the sum of the Poisson deviances of what passed and what failed.
    """

    model: CurveModel
    low: Floats
    high: Floats
    total: Floats
    passed_variance: Floats
    failed_variance: Floats
    passed_scale: Floats
    failed_scale: Floats
    # The density of entries at each node, relative to its bin's mean.
    crowding: Floats | float = 1.0
    per_toy: ClassVar = ("y", "passed_variance", "failed_variance")

    @cached_property
    def _nodes(self) -> Floats:
        return nodes_in(self.low, self.high)

    def expected(self, theta: Floats) -> Floats:
        return self._passing(self.model.values(theta, self._nodes))

    def expected_gradient(self, theta: Floats) -> tuple[Floats, Floats]:
        values, jacobian = self.model.gradient(theta, self._nodes, self.steps)
        return self._passing(values), self._passing(jacobian)

    def _passing(self, at_nodes: Floats) -> Floats:
        return self.total * bin_average(at_nodes * self.crowding)

    def following_total(self) -> Self:
        """With the entries spread within each bin as the totals of its neighbours suggest."""
        widths = self.high - self.low
        slopes = np.diff(np.log(self.total / widths)) / np.diff(self.low + widths / 2)
        if not len(slopes):
            return self
        left, right = np.r_[slopes[0], slopes], np.r_[slopes, slopes[-1]]
        # The gentler side, and none at an extremum: a step or a fluctuation is no slope.
        slope = np.median([left, right, np.zeros_like(left)], axis=0)
        density = np.exp((slope * widths / 2)[:, None] * NODES)
        return replace(self, crowding=(density / bin_average(density)).ravel())

    def _efficiency(self, expected: Floats) -> Floats:
        return np.clip(expected / self.total, 0, 1)

    def _scale(self, efficiency: Floats) -> Floats:
        return (1 - efficiency) * self.passed_scale + efficiency * self.failed_scale

    def variance(self, theta: Floats, expected: Floats) -> Floats:
        # A curve may end a hair beyond 0 or 1, where a variance of 0 would give endless pulls.
        binomial = np.abs(expected * (1 - expected / self.total))
        return np.asarray(binomial * self._scale(self._efficiency(expected)))

    def effective_entries(self, expected: Floats) -> Floats:
        efficiency = self._efficiency(expected)
        return self.total * np.minimum(efficiency, 1 - efficiency) / self._scale(efficiency)

    def _sides(self, expected: Floats) -> list[tuple[Floats, Floats]]:
        sides = [(self.y, expected), (self.total - self.y, self.total - expected)]
        return [(n / self.fit_scale, mu / self.fit_scale) for n, mu in sides]

    def _bin_costs(self, expected: Floats) -> Floats:
        statistic = deviance.poisson if self.exact else deviance.quasi_poisson
        passed, failed = (statistic(n, mu) for n, mu in self._sides(expected))
        return passed + failed

    def _bin_weights(self, expected: Floats) -> tuple[Floats, Floats]:
        weights = deviance.poisson_weights if self.exact else deviance.quasi_poisson_weights
        passed, failed = (weights(n, mu) for n, mu in self._sides(expected))
        return (passed[0] - failed[0]) / self.fit_scale, (passed[1] + failed[1]) / self.fit_scale**2

    def score_variance(self, theta: Floats) -> Floats | None:
        if self.exact:
            return None
        expected, jacobian = self.expected_gradient(theta)
        efficiency = self._efficiency(expected)
        variance = (1 - efficiency) ** 2 * self.passed_variance
        variance = variance + efficiency**2 * self.failed_variance
        return gram(jacobian, variance * self._bin_weights(expected)[1] ** 2)

    def starts(self, given: Given, limits: Limits) -> list[Start]:
        trials = self.total / self.fit_scale
        inside = (np.clip(self.y / self.total, 0, 1) * trials + 1) / (trials + 2)
        errors = np.sqrt(inside * (1 - inside) / trials)
        centres = (self.low + self.high) / 2
        return self.model.starts(centres, self.y / self.total, errors, given=given, limits=limits)

    def toys(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        efficiency = self._efficiency(self.expected(theta))
        trials = np.maximum(np.round(self.total / self._scale(efficiency)), 1).astype(np.int64)
        weight = self.total / trials
        passed = rng.binomial(trials, efficiency, (count, len(trials)))
        return replace(
            self,
            y=np.where(passed == trials, self.total, passed * weight),
            passed_variance=passed * weight**2,
            failed_variance=(trials - passed) * weight**2,
        )
