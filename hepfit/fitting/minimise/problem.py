"""The whole cost of a fit, as a function of rows of its free parameters."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import CostTerm, Mask, Rows, Slope, gram, project
from hepfit.fitting.costs.xy_points import PointsCost
from hepfit.fitting.minimise.parameters import Parameters, Settings
from hepfit.fitting.models import Model
from hepfit.fitting.models.custom import Custom
from hepfit.fitting.options import ParameterOptions


@dataclass(frozen=True)
class Problem:
    """Terms that share parameters, and Gaussian constraints on some of the free ones.

    ``columns`` say where each term's parameters stand among all. Where the model is undefined, the
    cost is infinite. Callers silence NumPy's floating-point warnings.
    """

    terms: Mapping[str, CostTerm]
    columns: Mapping[str, Rows]
    parameters: Parameters
    constrained: Rows
    means: Floats
    whitening: Floats  # the inverse of a root of the constraints' covariance

    @classmethod
    def of(
        cls,
        terms: Mapping[str, CostTerm],
        names: Mapping[str, list[str]],
        settings: Settings,
        correlations: Mapping[tuple[str, str], float] | None = None,
    ) -> Self:
        """``names`` are what the fit calls the parameters of each term's model.

        ``correlations`` are between constraints, by the names of their parameters.
        """
        defaults: dict[str, tuple[float, float]] = {}
        for key, term in terms.items():
            for name, (low, high) in zip(names[key], term.model.limits, strict=True):
                known = defaults.get(name, (low, high))
                defaults[name] = min(low, known[0]), max(high, known[1])
        held = {
            name: ParameterOptions(value=term.model.held[own], fixed=True)
            for key, term in terms.items()
            for name, own in zip(names[key], term.model.names, strict=True)
            if own in term.model.held
        }
        for name, usual in held.items():
            if (setting := settings.get(name, usual)).fixed and setting.value == usual.value:
                defaults[name] = -np.inf, np.inf
        parameters = Parameters.of(defaults, held | dict(settings))
        constraints = {
            index: constraint
            for index, name in enumerate(parameters.free_names)
            if (constraint := parameters.settings[name].constraint)
        }
        means, sigmas = np.array(list(constraints.values())).reshape(-1, 2).T
        own, matrix = [parameters.free_names[index] for index in constraints], np.eye(len(means))
        for i, j in np.ndindex(matrix.shape):
            matrix[i, j] = (correlations or {}).get((own[i], own[j]), matrix[i, j])
        whitening = np.linalg.inv(np.linalg.cholesky(matrix)) / sigmas
        columns = {
            key: np.array([parameters.names.index(name) for name in names[key]], dtype=np.intp)
            for key in terms
        }
        constrained = np.array(list(constraints), dtype=np.intp)
        steps = np.array([0 if s.fixed else np.nan for s in parameters.settings.values()], float)
        terms = {key: term.with_steps(steps[columns[key]]) for key, term in terms.items()}
        return cls(terms, columns, parameters, constrained, means, whitening)

    @property
    def limits(self) -> tuple[Floats, Floats]:
        low, high = self.parameters.limits[self.parameters.free].T
        return low, high

    @property
    def points(self) -> PointsCost | None:
        """The only term, if this is a least-squares fit to points."""
        first, *others = self.terms.values()
        return first if isinstance(first, PointsCost) and not others else None

    @property
    def spare(self) -> int:
        """What ndof has beyond the number of bins: constraints less free parameters."""
        return len(self.constrained) - len(self.parameters.free)

    def parts(self, x: Floats) -> Iterator[tuple[CostTerm, Floats, Floats]]:
        """Each term with its parameters, and their derivatives by the free ones."""
        values, chain = self.parameters.expand(x), self.parameters.chain(x)
        for key, term in self.terms.items():
            yield term, values[..., self.columns[key]], chain[..., self.columns[key]]

    def natural_scales(self, x: Floats) -> Floats:
        """For each free parameter, a change that alters its shape markedly.

        It is infinite for yields, coefficients and the parameters of formulas, which have none.
        """
        values = self.parameters.expand(x)
        scales = np.full(values.shape, np.inf)
        for key, term in self.terms.items():
            known, columns = of_shapes(term.model) & ~term.model.linear, self.columns[key]
            scales[..., columns[known]] = term.model.steps(values[..., columns])[..., known]
        return scales[..., self.parameters.free]

    def constraint_residuals(self, x: Floats) -> tuple[Floats, Floats]:
        """(mean − value)/sigma, decorrelated, and minus its Jacobian."""
        jacobian = np.eye(x.shape[-1])[:, self.constrained] @ self.whitening.T
        return (self.means - x[..., self.constrained]) @ self.whitening.T, jacobian

    def cost(self, x: Floats) -> Floats:
        values = self.parameters.expand(x)
        cost = (self.constraint_residuals(x)[0] ** 2).sum(-1)
        for key, term in self.terms.items():
            cost = cost + term.cost(values[..., self.columns[key]])
        return np.where(np.isfinite(cost), cost, np.inf)

    def slope(self, x: Floats) -> Slope:
        residuals, jacobian = self.constraint_residuals(x)
        cost, score = (residuals**2).sum(-1), residuals @ jacobian.T
        information = jacobian @ jacobian.T
        for term, theta, chain in self.parts(x):
            slope = term.slope(theta)
            cost = cost + slope.cost
            score = score + project(chain, np.where(_moving(chain), slope.score, 0))
            information = information + _chained(slope.information, chain)
        defined = np.isfinite(cost + score.sum(-1) + information.sum((-1, -2)))
        return Slope(np.where(defined, cost, np.inf), score, information)

    def score_variance(self, x: Floats, normalised: bool = True) -> Floats | None:
        """The middle of the sandwich covariance; None where every likelihood is exact.

        ``normalised`` templates keep their totals, which the cost itself lets fluctuate.
        """
        parts = list(self.parts(x))
        variances = [term.score_variance(theta) for term, theta, _ in parts]
        if all(variance is None for variance in variances):
            return None
        jacobian = self.constraint_residuals(x)[1]
        total = jacobian @ jacobian.T
        for (term, theta, chain), variance in zip(parts, variances, strict=True):
            own = term.slope(theta).information if variance is None else variance
            total = total + _chained(own, chain)
        shifts = self.template_shifts(x, normalised)
        return total + sum(gram(own, 1.0) for own in shifts.values())

    def template_shifts(self, x: Floats, normalised: bool = True) -> dict[Hashable, Floats]:
        """How the score falls with each bin of each template, in all the terms that have it."""
        shifts: dict[Hashable, Floats] = {}
        for term, theta, chain in self.parts(x):
            for identity, own in term.template_shifts(theta, normalised=normalised):
                shifts[identity] = shifts.get(identity, 0) + chained_jacobian(own, chain)
        return shifts

    def residuals(self, x: Floats) -> Floats:
        """For points, at one vector of parameters: what the cost sums the squares of."""
        ((term, theta, _),) = self.parts(x)
        assert isinstance(term, PointsCost)
        return np.append(term.residuals(theta), self.constraint_residuals(x)[0])

    def residuals_gradient(self, x: Floats) -> tuple[Floats, Floats]:
        """Those residuals, and minus their Jacobian."""
        ((term, theta, chain),) = self.parts(x)
        assert isinstance(term, PointsCost)
        residuals, jacobian = term.residuals_gradient(theta)
        extra, extra_jacobian = self.constraint_residuals(x)
        jacobian = chained_jacobian(jacobian.reshape(len(theta), residuals.size), chain)
        return np.append(residuals, extra), np.hstack([jacobian, extra_jacobian])

    def with_terms(self, terms: list[CostTerm]) -> Self:
        return replace(self, terms=dict(zip(self.terms, terms, strict=True)))

    def take(self, rows: Rows) -> Self:
        """Some of the toys that this problem holds; itself, if it holds plain data."""
        taken = self.with_terms([term.take(rows) for term in self.terms.values()])
        return replace(taken, means=self.means[rows]) if self.means.ndim == 2 else taken

    def toys(self, x: Floats, rng: np.random.Generator, count: int) -> Self:
        """Pseudo-data at x. Constraints stand for measurements, so their means are drawn too."""
        terms = [term.toys(theta, rng, count) for term, theta, _ in self.parts(x)]
        drawn = self.with_terms(terms).with_drawn_templates(rng, count)
        return replace(drawn, means=self.drawn_means(x[self.constrained], rng, count))

    def with_drawn_templates(self, rng: np.random.Generator, count: int) -> Self:
        """Each template is drawn once, for all the terms that have it."""
        templates = {k: one for t in self.terms.values() for k, one in t.templates.items()}
        drawn = {identity: one.drawn(rng, count) for identity, one in templates.items()}
        return self.with_terms([term.with_templates(drawn) for term in self.terms.values()])

    def drawn_means(self, true: Floats, rng: np.random.Generator, count: int) -> Floats:
        noise = rng.standard_normal((count, len(true)))
        return np.asarray(true + noise @ np.linalg.inv(self.whitening).T)


def of_shapes(model: Model) -> Mask:
    """Which parameters belong to shapes, not to the user's formulas and functions."""
    known = np.ones(len(model.names), dtype=bool)
    for part in model.parts:
        for shape, at in part.leaves():
            known[at] = not isinstance(shape, Custom)
    return known


def _moving(chain: Floats) -> Mask:
    """Which of a term's parameters depend on free ones. The others may have NaN derivatives."""
    return np.asarray((chain != 0).any(-2))


def chained_jacobian(jacobian: Floats, chain: Floats) -> Floats:
    """A Jacobian by a term's parameters as one by the free parameters."""
    moving = _moving(chain)
    return chain @ (jacobian if moving.all() else np.where(moving[..., None], jacobian, 0))


def _chained(matrix: Floats, chain: Floats) -> Floats:
    return chained_jacobian(chained_jacobian(matrix, chain).swapaxes(-1, -2), chain)
