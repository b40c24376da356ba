"""Least squares for x-y points."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import BinnedCost, Given, Limits, Slope, gram, project
from hepfit.fitting.models import CurveModel, Start


def _across(above: Floats, centre: Floats, below: Floats) -> Floats:
    """above − below; from one side alone at the edge of a function's domain, as for √x at 0."""
    one_sided = np.where(np.isnan(below), above - centre, centre - below)
    return np.where(np.isnan(above + below), 2 * one_sided, above - below)


@dataclass(frozen=True, kw_only=True)
class PointsCost(BinnedCost):
    """Σ (y − f(x))²/σ², where σ² is the y error on the side of the curve plus (∂f/∂x · σx)².

    With a covariance matrix, its Cholesky factor decorrelates the residuals instead. Where no
    errors were given, ``estimated`` is set and the errors all equal the estimate of σ.
    """

    model: CurveModel
    x: Mapping[str, Floats]
    down: Floats
    up: Floats
    x_errors: Mapping[str, Floats] = field(default_factory=dict)
    cholesky: Floats | None = None
    estimated: bool = False

    @property
    def batches(self) -> bool:
        return not self.x_errors

    @cached_property
    def _decorrelation(self) -> Floats | None:
        return None if self.cholesky is None else np.asarray(np.linalg.inv(self.cholesky), float).T

    def expected(self, theta: Floats) -> Floats:
        return self.model.values(theta, self.x)

    def expected_gradient(self, theta: Floats) -> tuple[Floats, Floats]:
        return self.model.gradient(theta, self.x, self.steps)

    def _shifted(self, name: str) -> list[dict[str, Floats]]:
        """x a little to either side: the values there differ by a tenth of ∂f/∂x · σx."""
        return [{**self.x, name: self.x[name] + s * self.x_errors[name]} for s in (0.05, -0.05)]

    def variance(self, theta: Floats, expected: Floats) -> Floats:
        variance = np.where(expected > self.y, self.up, self.down) ** 2
        for name in self.x_errors:
            above, below = (self.model.values(theta, x) for x in self._shifted(name))
            variance = variance + (10 * _across(above, expected, below)) ** 2
        return variance

    def residuals(self, theta: Floats) -> Floats:
        """Independent, with unit variance: the cost is the sum of their squares."""
        expected = self.expected(theta)
        if self._decorrelation is not None:
            return (self.y - expected) @ self._decorrelation
        return (self.y - expected) / np.sqrt(self.variance(theta, expected))

    def residuals_gradient(self, theta: Floats) -> tuple[Floats, Floats]:
        """The residuals, and minus their Jacobian."""
        expected, jacobian = self.expected_gradient(theta)
        if self._decorrelation is not None:
            return (self.y - expected) @ self._decorrelation, jacobian @ self._decorrelation
        sigma = np.sqrt(self.variance(theta, expected))
        residuals, of_curve = (self.y - expected) / sigma, jacobian
        for name in self.x_errors:
            above, below = (self.model.gradient(theta, x, self.steps) for x in self._shifted(name))
            factor = 100 * _across(above[0], expected, below[0]) * residuals / sigma
            jacobian = jacobian + factor[..., None, :] * _across(above[1], of_curve, below[1])
        return residuals, jacobian / sigma[..., None, :]

    def cost(self, theta: Floats) -> Floats:
        return np.asarray((self.residuals(theta) ** 2).sum(-1))

    def slope(self, theta: Floats) -> Slope:
        residuals, jacobian = self.residuals_gradient(theta)
        return Slope((residuals**2).sum(-1), project(jacobian, residuals), gram(jacobian, 1.0))

    def standardised(self, theta: Floats) -> tuple[Floats, Floats, Floats, None]:
        residuals, jacobian = self.residuals_gradient(theta)
        return residuals, np.ones_like(residuals), jacobian, None

    def starts(self, given: Given, limits: Limits) -> list[Start]:
        errors = (self.down + self.up) / 2
        usable = errors if not self.estimated and (errors > 0).all() else None
        return self.model.starts(self.x, self.y, usable, given=given, limits=limits)

    def toys(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        noise = rng.standard_normal((count, self.size))
        if self.cholesky is not None:
            return replace(self, y=self.expected(theta) + noise @ self.cholesky.T)
        # A point below the curve reaches it with its upper bar.
        y = self.expected(theta) + noise * np.where(noise < 0, self.up, self.down)
        moved = {name: rng.normal(self.x[name], error) for name, error in self.x_errors.items()}
        return replace(self, y=y, x={**self.x, **moved})
