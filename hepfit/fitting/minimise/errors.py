"""The errors at a minimum, or at those of many toys, and what is wrong with them."""

from typing import NamedTuple

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Mask
from hepfit.fitting.minimise import covariance
from hepfit.fitting.minimise.fisher_scoring import Descent, newton_step, unit_scales
from hepfit.fitting.minimise.idle import may_be_held
from hepfit.fitting.minimise.problem import Problem

# How far above its minimum the cost may be estimated to lie.
_CONVERGED = 1e-3


class Errors(NamedTuple):
    """A row for each minimum. ``idle`` parameters are held, and have zeros in the ``root``."""

    root: Floats
    at_limit: Mask
    idle: Mask
    undetermined: Mask
    curved: Mask
    converged: Mask


def errors_at(problem: Problem, descent: Descent, idle: Mask, central: bool) -> Errors:
    """``idle`` are those known to be so. ``central`` differences are slower and more precise."""
    x, slope, _ = descent
    at_limit, idle = covariance.at_limits(problem, x, slope.information), idle.copy()
    allowed = may_be_held(problem, unit_scales(slope.information))
    scales = problem.natural_scales(x)
    # A width of 0 is a result, though it has no effect to first order.
    allowed &= ~(at_limit & (np.abs(x) < 1e-3 * scales))
    idle |= allowed & ~(np.diagonal(slope.information, 0, -2, -1) * scales**2 > 1e-8)
    root, undetermined = _expected(problem, descent, np.arange(len(x)), idle, at_limit)
    while True:
        vagueness = covariance.errors_of(root) / scales
        undetermined |= (vagueness > 1e3) & ~at_limit & ~idle
        # What would leave a yield or a position undetermined is not mended by holding anything.
        rows = np.flatnonzero(undetermined.any(-1) & ~(undetermined & ~allowed).any(-1))
        if not rows.size:
            break
        weakness = np.where(undetermined, unit_scales(slope.information) / scales, -1)
        idle[rows, weakness[rows].argmax(-1)] = True
        root[rows], undetermined[rows] = _expected(problem, descent, rows, idle, at_limit)

    at_limit &= ~idle
    curved = np.ones(len(x), dtype=bool)
    rows = np.flatnonzero(~(undetermined | at_limit).any(-1) & np.isfinite(slope.cost))
    if rows.size and x.size and not problem.points:
        root[rows], curved[rows] = covariance.observed_root(
            problem.take(rows), x[rows], slope.score[rows], root[rows], central
        )
        vague = covariance.errors_of(root) > 1e3 * scales
        undetermined |= vague & ~at_limit
    distance = (newton_step(slope.score, slope.information, at_limit | idle) * slope.score).sum(-1)
    return Errors(root, at_limit, idle, undetermined, curved, np.abs(distance) < _CONVERGED)


def _expected(
    problem: Problem, descent: Descent, rows: np.typing.NDArray[np.intp], idle: Mask, at_limit: Mask
) -> covariance.Root:
    information, idle, at_limit = descent.slope.information[rows], idle[rows], at_limit[rows]
    if problem.points and len(descent.x) == 1 and descent.x.size and not idle.any():
        single = covariance.least_squares_root(problem.residuals_gradient(descent.x[0])[1])
        root, undetermined = single.matrix[None], single.undetermined[None]
    else:
        root, undetermined = covariance.inverse_root(_apart(information, idle))
    if (again := (undetermined & ~idle).any(-1) & (at_limit & ~idle).any(-1)).any():
        held = _apart(information[again], (idle | at_limit)[again])
        root[again], undetermined[again] = covariance.inverse_root(held)
    return covariance.Root(np.where(idle[..., None], 0.0, root), undetermined & ~idle)


def _apart(information: Floats, held: Mask) -> Floats:
    """As if the ``held`` parameters were independent of all others."""
    cut = (held[..., None] | held[..., None, :]) & ~np.eye(held.shape[-1], dtype=bool)
    return np.where(cut, 0.0, information)
