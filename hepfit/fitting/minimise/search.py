"""Finding the lowest minimum: starts, first stages and retries."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Given
from hepfit.fitting.minimise.fisher_scoring import descend
from hepfit.fitting.minimise.least_squares import least_squares, with_estimated_sigma
from hepfit.fitting.minimise.minimum import Minimum, finish, tolerance_for
from hepfit.fitting.minimise.parameters import given_values
from hepfit.fitting.minimise.problem import Problem

SCATTERED_STARTS = 16


def minimise(problem: Problem) -> Minimum | None:
    """The best of up to three attempts. None if the cost is undefined at every start."""
    best = None
    for starts in _attempts(problem):
        found = minimise_from(problem, starts)
        if found is not None and (best is None or _is_better(found, best)):
            best = found
        if best is not None and best.valid:
            break
    return best


def minimise_from(problem: Problem, starts: Floats) -> Minimum | None:
    if not starts.size:
        starts = starts[:1]
    elif problem.points:
        starts = least_squares(problem, starts)
    elif len(starts) > 1 or any(term.rough is not term for term in problem.terms.values()):
        rough = problem.with_terms([term.rough for term in problem.terms.values()])
        ends, (cost, *_), _ = descend(rough, starts, tolerance=1e-5)
        # Of equally good minima, such as two peaks swapped, the one from the first start.
        starts = ends[[np.argmax(cost <= cost.min() + 1e-3)]]
    if problem.points and problem.points.estimated:
        problem, starts = with_estimated_sigma(problem, starts)
    descent = descend(problem, starts, tolerance_for(problem))
    return finish(problem, descent) if np.isfinite(descent.slope.cost[0]) else None


def _is_better(found: Minimum, best: Minimum) -> bool:
    """A valid minimum replaces an invalid one, unless it describes the data clearly worse."""
    return bool(best.problem.cost(found.x[None])[0] < best.cost + (1.0 if found.valid else -0.01))


def _attempts(problem: Problem) -> Iterator[Floats]:
    """From the user's starts; then without them; then from starts scattered at random."""
    parameters = problem.parameters
    given = given_values(parameters.settings)
    first = _starts(problem, given)
    yield first
    if not first.size:
        return
    in_models = {parameters.names[i] for columns in problem.columns.values() for i in columns}
    needed = {
        name: value
        for name, value in given.items()
        if parameters.settings[name].fixed or name not in in_models
    }
    if needed != given:
        yield _starts(problem, needed)
    values = parameters.expand(first[0])
    scales = np.abs(values)
    for key, term in problem.terms.items():
        scales[problem.columns[key]] = term.model.steps(values[problem.columns[key]])
    noise = np.random.default_rng(0).normal(0, 0.5, (SCATTERED_STARTS, len(parameters.free)))
    yield first[0] + noise * scales[parameters.free]


def _starts(problem: Problem, given: Given) -> Floats:
    """Rows of free parameters, best first. A shared one starts where it is best measured."""
    rows = _proposed(problem, given)
    uses = np.bincount(np.concatenate(list(problem.columns.values())))
    if shared := {problem.parameters.names[i]: rows[0, i] for i in np.flatnonzero(uses > 1)}:
        rows = np.r_[_proposed(problem, shared | dict(given)), rows[:1]]
    return rows[:, problem.parameters.free]


def _proposed(problem: Problem, given: Given) -> Floats:
    parameters = problem.parameters
    proposals = {}
    for key, term in problem.terms.items():
        pairs = list(zip(term.model.names, problem.columns[key], strict=True))
        known = {own: given[name] for own, i in pairs if (name := parameters.names[i]) in given}
        limits = {own: (parameters.limits[i, 0], parameters.limits[i, 1]) for own, i in pairs}
        proposals[key] = term.starts(known, limits)
    count = max(map(len, proposals.values()))
    rows = np.tile([given.get(name, 0.0) for name in parameters.names], (count, 1))
    for rank, row in enumerate(rows):
        precision = np.full(len(row), np.inf)
        for key, starts in proposals.items():
            start, columns = starts[min(rank, len(starts) - 1)], problem.columns[key]
            sharper = ~(start.steps > precision[columns])
            row[columns[sharper]] = start.values[sharper]
            precision[columns[sharper]] = start.steps[sharper]
    return rows


def rescaled_to_residuals(found: Minimum) -> Minimum:
    """For points without errors: errors from the residuals even where those are mere rounding."""
    points = found.problem.points
    if not (points and points.estimated) or found.problem.constrained.size:
        return found
    factor = np.sqrt(found.cost / (points.size + found.problem.spare))
    return replace(found, root=found.root * factor)
