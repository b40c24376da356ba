"""The first stage for points: a trust region, then Gauss-Newton steps to the last digit."""

from dataclasses import replace

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Rows
from hepfit.fitting.minimise.covariance import least_squares_root
from hepfit.fitting.minimise.fisher_scoring import descend, pressed
from hepfit.fitting.minimise.parameters import given_values
from hepfit.fitting.minimise.problem import Problem


def least_squares(problem: Problem, starts: Floats) -> Floats:
    """The lowest minimum that the starts lead to, as one row."""
    starts = np.clip(starts, *problem.limits)
    ends = descend(problem, starts, tolerance=1e-9).x
    # Scoring is quick, but the trust region finds its way from much further off.
    first, best = starts[0], ends[np.argmin(problem.cost(ends))]
    found = np.array([_polished(problem, _trust_region(problem, x)) for x in (first, best)])
    cost = problem.cost(found)
    lowest = found[int(_is_lower(problem, cost[1], cost[0]))]
    return _in_order(problem, lowest)[None]


def _is_lower(problem: Problem, cost: float, other: float) -> bool:
    return bool(cost < other * (1 - 1e-6) - _rounding(problem))


def _in_order(problem: Problem, x: Floats) -> Floats:
    """Terms that can trade places, like two exponentials, keep the order of the user's starts."""
    given = given_values(problem.parameters.settings)
    start = np.array([given.get(name, np.nan) for name in problem.parameters.free_names])
    ((term, _, chain),) = problem.parts(x)
    nonlinear = (chain[:, ~term.model.linear] != 0).any(-1)

    def reversed_pairs(x: Floats) -> Rows:
        opposed = np.sign(np.subtract.outer(x, x)) * np.sign(np.subtract.outer(start, start)) < 0
        return np.argwhere(np.triu(opposed & nonlinear & nonlinear[:, None]))

    for pair in (pairs := reversed_pairs(x)):
        swapped = x.copy()
        swapped[pair] = x[pair[::-1]]
        held = np.isin(np.arange(len(x)), pair)
        swapped = descend(problem, swapped[None], 1e-9, iterations=10, held=held).x[0]
        swapped = _polished(problem, swapped)
        costs = problem.cost(np.array([x, swapped]))
        if len(reversed_pairs(swapped)) < len(pairs) and not _is_lower(problem, *costs):
            return _in_order(problem, swapped)
    return x


def _rounding(problem: Problem) -> float:
    """The cost of residuals that are only the rounding of y."""
    points = problem.points
    assert points is not None
    errors = np.where(points.up > 0, points.up, np.inf)
    return float(np.sum((1e-14 * points.y / errors) ** 2))


def _trust_region(problem: Problem, start: Floats) -> Floats:
    from scipy.optimize import least_squares as solve

    if not np.isfinite(problem.slope(start[None]).cost[0]):
        return start
    # Relative to the starts, so that neither the path nor the tolerances depend on units.
    root = least_squares_root(problem.residuals_gradient(start)[1]).matrix
    unit = np.where(start != 0, np.abs(start), np.linalg.norm(root, axis=-1))
    unit = np.where(unit > 0, unit, 1.0)
    low, high = problem.limits
    solution = solve(
        lambda z: problem.residuals(z * unit),
        start / unit,
        lambda z: -np.nan_to_num(problem.residuals_gradient(z * unit)[1].T * unit),
        bounds=(low / unit, high / unit),
        ftol=1e-14,
        xtol=1e-14,
        gtol=1e-15,
        max_nfev=3000,
    )
    return np.asarray(np.clip(solution.x * unit, low, high))


def _polished(problem: Problem, x: Floats) -> Floats:
    """Steps while they shrink. They follow the gradient past where the cost stops changing."""
    low, high = problem.limits
    ceiling = problem.cost(x[None])[0] * (1 + 1e-9) + _rounding(problem)
    previous = np.inf
    for _ in range(30):
        residuals, jacobian = problem.residuals_gradient(x)
        if not (np.isfinite(jacobian).all() and np.isfinite(residuals).all()):
            break
        jacobian = jacobian * ~pressed(x, jacobian @ residuals, low, high)[:, None]
        root = least_squares_root(jacobian).matrix
        whitened = root.T @ jacobian @ residuals
        trial = np.clip(x + root @ whitened, low, high)
        if not (whitened @ whitened < previous and problem.cost(trial[None])[0] <= ceiling):
            break
        x, previous = trial, float(whitened @ whitened)
    return x


def with_estimated_sigma(problem: Problem, x: Floats) -> tuple[Problem, Floats]:
    """Give every point the error √(SSE/ndof). Constraints make that depend on the error itself."""
    for _ in range(20):
        ((_, theta, _),) = problem.parts(x)
        assert problem.points is not None
        residuals = problem.points.y - problem.points.expected(theta)
        sigma = np.sqrt(np.sum(residuals**2) / (problem.points.size + problem.spare))
        # Exact data leave only rounding, in which no minimiser can find its way.
        sigma = max(sigma, 1e-11 * np.abs(problem.points.y).max(), 1e-150)
        if not np.isfinite(sigma):
            break
        settled = abs(sigma / problem.points.up[0] - 1) < 1e-6
        errors = np.full(problem.points.size, sigma)
        problem = problem.with_terms([replace(problem.points, down=errors, up=errors)])
        if settled or not problem.constrained.size:
            break
        x = least_squares(problem, x)
    return problem, x
