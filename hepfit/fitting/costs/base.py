"""One dataset's share of a fit's cost: a χ², or −2 ln L.

Parameters come as rows, (rows, parameters), so that many starts or toys are evaluated at once.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hepfit.core.results import Floats
from hepfit.fitting.models import Model, Start
from hepfit.fitting.shapes.template import Template

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]
Given = Mapping[str, float]
Limits = Mapping[str, tuple[float, float]]


class Slope(NamedTuple):
    """The cost near a point: cost − 2 score·step + step·information·step."""

    cost: Floats
    score: Floats
    information: Floats


def gram(jacobian: Floats, weight: Any) -> Floats:
    """Σ weight · J Jᵀ over the last axis."""
    weighted = jacobian * np.atleast_1d(weight)[..., None, :]
    return np.asarray(weighted @ jacobian.swapaxes(-1, -2))


def project(jacobian: Floats, vector: Floats) -> Floats:
    """Σ J · vector over the last axis."""
    return np.asarray((jacobian @ vector[..., None])[..., 0])


@dataclass(frozen=True, kw_only=True)
class CostTerm(ABC):
    """A model and the data that it is fitted to."""

    model: Model
    # For the model's numerical derivatives: 0 skips a fixed parameter, NaN finds a step.
    steps: Floats | None = None

    def with_steps(self, steps: Floats) -> Self:
        return replace(self, steps=steps)

    @property
    @abstractmethod
    def binned(self) -> "BinnedCost":
        """The form in which the data are shown and tested."""

    @property
    def rough(self) -> "CostTerm":
        """A cheaper term with nearly the same minimum."""
        return self

    @property
    def batches(self) -> bool:
        """Whether one term can hold many toys, a row each."""
        return True

    @abstractmethod
    def cost(self, theta: Floats) -> Floats: ...

    @abstractmethod
    def slope(self, theta: Floats) -> Slope: ...

    def score_variance(self, theta: Floats) -> Floats | None:
        """The middle of the sandwich covariance; None where the likelihood is exact."""
        return None

    @property
    def templates(self) -> Mapping[Hashable, Template]:
        """Those whose fluctuations count, by their identity. Other terms may have them too."""
        return {}

    def template_shifts(
        self, theta: Floats, factors: Floats | None = None, normalised: bool = True
    ) -> list[tuple[Hashable, Floats]]:
        """For each template, how the score falls if one of its bins rises by its error.

        The shape is (..., parameters, its bins). With ``factors`` (..., sums, bins) it is that of
        such sums of the residuals. A ``normalised`` template keeps its total.
        """
        return []

    def with_templates(self, drawn: Mapping[Hashable, Floats]) -> Self:
        """For toys, with a row of each template's ``drawn`` contents."""
        return self

    def reweighed(self, theta: Floats) -> Self:
        """With better variances, if a fit that ended at one vector of parameters offers them."""
        return self

    @abstractmethod
    def starts(self, given: Given, limits: Limits) -> list[Start]: ...

    @abstractmethod
    def toys(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        """The same term with pseudo-data drawn at one vector of parameters."""

    def take(self, rows: Rows) -> Self:
        """Some of the toys that this term holds."""
        return self


@dataclass(frozen=True, kw_only=True)
class BinnedCost(CostTerm):
    """A term that compares a number ``y`` with an expectation in each bin, or at each point.

    Its arrays hold only the entries that are fitted.
    """

    y: Floats
    # The fields that have a row per toy.
    per_toy: ClassVar[tuple[str, ...]] = ("y",)

    @property
    def binned(self) -> Self:
        return self

    @property
    def size(self) -> int:
        """The number of entries that count towards ndof."""
        return int(self.y.shape[-1])

    @abstractmethod
    def expected(self, theta: Floats) -> Floats: ...

    @abstractmethod
    def expected_gradient(self, theta: Floats) -> tuple[Floats, Floats]:
        """The expectation (rows, entries) and its Jacobian (rows, parameters, entries)."""

    @abstractmethod
    def variance(self, theta: Floats, expected: Floats) -> Floats:
        """The variance of ``y`` if the model is true."""

    def effective_entries(self, expected: Floats) -> Floats | None:
        """What decides whether neighbours are merged for the test. None: never merge."""
        return None

    @property
    def has_pairs(self) -> bool:
        """Whether some entries share an event."""
        return False

    def pair_covariance(self, theta: Floats, factors: Floats) -> Floats | float:
        """What those add for sums of the residuals times ``factors``, (..., sums, bins)."""
        return 0.0

    def standardised(self, theta: Floats) -> tuple[Floats, Floats, Floats, Floats | None]:
        """Residuals, their variances if independent, the Jacobian, and the effective entries."""
        expected, jacobian = self.expected_gradient(theta)
        variance = np.broadcast_to(self.variance(theta, expected), expected.shape)
        return self.y - expected, variance, jacobian, self.effective_entries(expected)

    def take(self, rows: Rows) -> Self:
        arrays = {name: getattr(self, name) for name in self.per_toy}
        return replace(self, **{name: a[rows] for name, a in arrays.items() if np.ndim(a) == 2})


@dataclass(frozen=True, kw_only=True)
class EntriesCost(BinnedCost):
    """A sum over bins of entries. ``exact`` means that all of those have the same weight."""

    fit_scale: Floats
    exact: bool

    @abstractmethod
    def _bin_costs(self, expected: Floats) -> Floats: ...

    @abstractmethod
    def _bin_weights(self, expected: Floats) -> tuple[Floats, Floats]:
        """Each bin's score and information, by its expectation."""

    def cost(self, theta: Floats) -> Floats:
        return np.asarray(self._bin_costs(self.expected(theta)).sum(-1))

    def slope(self, theta: Floats) -> Slope:
        expected, jacobian = self.expected_gradient(theta)
        score, information = self._bin_weights(expected)
        cost = self._bin_costs(expected).sum(-1)
        return Slope(cost, project(jacobian, score), gram(jacobian, information))
