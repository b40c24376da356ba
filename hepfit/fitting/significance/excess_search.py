"""The largest excess over the background, in the data or in many toys at once."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import CostTerm, Mask, Rows, project
from hepfit.fitting.costs.unbinned import EventsCost
from hepfit.fitting.minimise.covariance import inverse_root
from hepfit.fitting.minimise.fisher_scoring import descend
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.minimise.parameters import given_values
from hepfit.fitting.minimise.problem import Problem, chained_jacobian
from hepfit.fitting.minimise.start_rows import start_rows
from hepfit.fitting.significance.search_grid import SearchGrid, search_grid

TOLERANCE = 1e-4
VALUES_AT_ONCE = 50_000


@dataclass(frozen=True)
class ExcessSearch:
    """The free parameter ``signal`` against 0, where the ``own`` ones lose their effect.

    ``null`` is the fit without the signal. ``problem`` is ``exact`` in bins. Arrays over the bins
    are in units of their errors under the null, and end with the constraints.
    """

    exact: Problem
    problem: Problem
    signal: int
    own: Mask
    null: Floats
    grid: SearchGrid

    @classmethod
    def of(cls, found: Minimum, signal: int) -> Self | None:
        """None if the rest of the model cannot be fitted alone."""
        exact, x = found.problem, found.x.copy()
        problem = exact.with_terms([_in_bins(term) for term in exact.terms.values()])
        parameters, is_signal = problem.parameters, np.arange(len(x)) == signal
        given = given_values(parameters.settings) | {parameters.free_names[signal]: 0.0}
        starts = np.r_[x[None], start_rows(problem, given)[:4]] * ~is_signal
        effects = [_jacobian(problem, row[None])[0].any(-1) for row in starts]
        own = ~np.any(effects, axis=0) & ~is_signal
        ends = descend(problem, np.where(own, x, starts), TOLERANCE, held=own | is_signal)
        if not np.isfinite(ends.slope.cost).any():
            return None
        null = ends.x[ends.slope.cost.argmin()]
        grid = search_grid(problem, null, own)
        return cls(exact, problem, signal, own, null, grid)

    @property
    def is_signal(self) -> Mask:
        return np.asarray(np.arange(len(self.null)) == self.signal)

    def at(self, row: Floats) -> Self:
        """With nothing to search but this place."""
        return replace(self, grid=replace(self.grid, rows=row[None] * ~self.is_signal, ranges={}))

    @cached_property
    def _null_bins(self) -> tuple[Floats, Floats]:
        """Each bin's error, and the weight of a count with its variance: 0 if it is Gaussian."""
        sigmas, sizes = [], []
        for term, theta, _ in self.problem.parts(self.null):
            _, variance, _, entries = term.binned.standardised(theta)
            sigmas.append(np.where(variance > 1e-200, np.sqrt(variance), np.inf))
            sizes.append(0 * sigmas[-1] if entries is None else np.maximum(entries, 1e-6) ** -0.5)
        count = len(self.problem.constrained)
        return np.hstack([*sigmas, np.ones(count)]), np.nan_to_num(
            np.hstack([*sizes, np.zeros(count)])
        )

    @cached_property
    def background(self) -> Floats:
        """Orthonormal rows that span what the other parameters can take up."""
        jacobian = _jacobian(self.problem, self.null[None])[0] / self._null_bins[0]
        lengths = np.linalg.norm(jacobian, axis=-1)
        moving = (lengths > 0) & ~self.is_signal
        _, sizes, rows = np.linalg.svd(jacobian[moving] / lengths[moving, None], False)
        return np.asarray(rows[sizes > 1e-7])

    @cached_property
    def signals(self) -> Floats:
        """What a signal of 1 adds to each bin, at each place of the grid."""
        rows, sigmas = self.grid.rows, self._null_bins[0]
        problem = _moving(self.problem, self.null, self.is_signal)
        found = [
            _jacobian(problem, rows[own])[:, self.signal] / sigmas
            for own in chunks(len(rows), len(sigmas))
        ]
        return np.nan_to_num(np.concatenate(found))

    @cached_property
    def _beyond_background(self) -> tuple[Floats, Floats]:
        rest = self.signals - self.signals @ self.background.T @ self.background
        lengths = np.linalg.norm(rest, axis=-1)
        lengths[lengths <= 1e-6 * np.linalg.norm(self.signals, axis=-1)] = np.inf
        return rest / lengths[:, None], lengths

    @property
    def directions(self) -> Floats:
        """Unit vectors, whose product with the pulls is each place's z to first order."""
        return self._beyond_background[0]

    @cached_property
    def skewness(self) -> Floats:
        """Of that z. It is 1/√b for a plain count with b expected."""
        return np.asarray(self.directions**2 * self.directions @ self._null_bins[1])

    def guesses(self, data: Problem) -> tuple[Floats, Floats]:
        """z and the signal's size at each place, for each toy, without a fit."""
        residuals = [
            term.binned.standardised(theta)[0] for term, theta, _ in data.parts(self.null[None])
        ]
        residuals.append(data.constraint_residuals(self.null[None])[0])
        count = max(map(len, residuals))
        pulls = np.hstack([np.broadcast_to(r, (count, r.shape[-1])) for r in residuals])
        linear = pulls / self._null_bins[0] @ self.directions.T
        # The likelihood ratio of a count with the same skewness.
        ratio = np.maximum(linear * np.maximum(self.skewness, 0), 1e-3)
        z = linear * np.sqrt(2 * ((1 + ratio) * np.log1p(ratio) - ratio)) / ratio
        return z, np.maximum(linear, 0) / self._beyond_background[1]

    def null_costs(self, data: Problem) -> Floats:
        held = self.own | self.is_signal
        data = _moving(data, self.null, ~held)
        return descend(data, self.null[None], TOLERANCE, held=held).slope.cost

    def fitted(
        self, data: Problem, starts: Floats, null: Floats, roam: bool
    ) -> tuple[Floats, Floats]:
        """The parameters and z from each start. An excess may ``roam`` over the searched ranges."""
        limits, held = data.parameters.limits.copy(), np.tile(self.own, (len(starts), 1))
        for index, ends in self.grid.ranges.items() if roam else ():
            limits[data.parameters.free[index]] = ends
            held[:, index] = starts[:, self.signal] <= 0
        data = replace(data, parameters=replace(data.parameters, limits=limits))
        data = _moving(data, self.null, np.asarray(~held.all(0)))
        x, slope, _ = descend(data, starts, TOLERANCE, iterations=30, held=held)
        gain = np.maximum(null - slope.cost, 0)
        if (variance := data.score_variance(x, normalised=False)) is not None:
            # With weights, the ratio is divided by how much the sandwich widens the error.
            root = inverse_root(slope.information * ~self.own * ~self.own[:, None]).matrix
            row = project(root, root[:, self.signal])
            factor = (project(variance, row) * row).sum(-1) / row[:, self.signal]
            gain = gain / np.where(factor > 0, factor, 1)
        return x, np.sign(x[:, self.signal]) * np.sqrt(gain)

    def starts(self, places: Rows, sizes: Floats) -> Floats:
        return np.where(self.is_signal, sizes[:, None], self.grid.rows[places])

    def candidates(self, data: Problem, count: int) -> Iterator[Floats]:
        """A start for each toy at its most promising place, then at the next distinct one."""
        z, sizes = self.guesses(data)
        for _ in range(min(count, len(self.grid.rows))):
            best = z.argmax(-1)
            yield self.starts(best, sizes[np.arange(len(z)), best])
            z = z - 1e9 * (self.directions[best] @ self.directions.T > 0.6)

    def scan(self) -> tuple[Floats, Floats]:
        """Positions, and z there with the most promising width."""
        values = self.grid.rows[:, self.grid.position]
        (z,), (sizes,) = self.guesses(self.problem)
        lines = np.split(np.arange(len(z)), np.flatnonzero(np.diff(values) <= 0) + 1)
        finest = values[max(lines, key=len)]
        guesses = [
            [np.interp(finest, values[line], own[line]) for line in lines] for own in (z, sizes)
        ]
        best = np.argmax(guesses[0], axis=0)
        places = np.array([line[0] for line in lines])[best]
        starts = self.starts(places, np.array(guesses[1])[best, np.arange(len(best))])
        starts[:, self.grid.position] = finest
        null = self.null_costs(self.problem)
        found = [
            self.fitted(self.problem, starts[own], null, roam=False)[1]
            for own in chunks(len(starts), self.signals.shape[1])
        ]
        return finest, np.concatenate(found)


def chunks(count: int, bins: int) -> Iterator[slice]:
    """Rows few enough for the processor's cache."""
    size = max(VALUES_AT_ONCE // bins, 1)
    return (slice(start, min(start + size, count)) for start in range(0, count, size))


def _in_bins(term: CostTerm) -> CostTerm:
    """Events in fine bins, which are weighed alike, as the events are."""
    if not isinstance(term, EventsCost):
        return term
    return replace(term.rough, fit_scale=np.full(term.rough.y.shape, term.scale))


def _moving(problem: Problem, x: Floats, moves: Mask) -> Problem:
    """Without numerical derivatives by the other free parameters: a convolution's are slow."""
    terms = [
        term.with_steps(np.where(chain[moves].any(0), term.steps, 0.0))
        if term.steps is not None
        else term
        for term, _, chain in problem.parts(np.where(x == 0, 1.0, x))
    ]
    return problem.with_terms(terms)


def _jacobian(problem: Problem, x: Floats) -> Floats:
    """Of all bins and constraints, by the free parameters: (rows, free, bins)."""
    parts: list[Any] = [
        chained_jacobian(term.binned.standardised(theta)[2], chain)
        for term, theta, chain in problem.parts(x)
    ]
    constraints = problem.constraint_residuals(x)[1]
    return np.concatenate([*parts, np.broadcast_to(constraints, (len(x), *constraints.shape))], -1)
