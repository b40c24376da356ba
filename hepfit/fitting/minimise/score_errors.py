"""Errors of an efficiency that rests on few failures, or on few passes.

The variance at the fitted value is then too small whenever that count is low by chance. Wilson's
score interval takes it at the interval's end instead: J. Am. Stat. Assoc. 22 (1927) 209.
"""

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Mask, gram, project
from hepfit.fitting.costs.deviance import TINY
from hepfit.fitting.costs.efficiency import EfficiencyCost
from hepfit.fitting.minimise.covariance import errors_of, inverse_root
from hepfit.fitting.minimise.problem import Problem, chained_jacobian

# By how much the longer side exceeds the plain error at a count of 25, and of 9. In between, it
# takes over gradually.
NEGLIGIBLE, DECISIVE = 0.12, 0.21
# The variances are taken a little further out, so that a count of 0 gets its exact 68% limit.
REACH = 1.15


def with_score_errors(problem: Problem, x: Floats, root: Floats, idle: Mask) -> Floats:
    """Rows of roots in which a plateau's error is the longer side of its score interval.

    The same goes for any linear parameter of an efficiency. Its correlated partners follow.
    """
    linear = [
        problem.columns[key][term.model.linear]
        for key, term in problem.terms.items()
        if isinstance(term, EfficiencyCost)
    ]
    if not linear:
        return root
    for index in np.flatnonzero(np.isin(problem.parameters.free, np.concatenate(linear))):
        plain, longer, direction = _sides(problem, x, int(index), idle)
        share = np.clip((longer / plain - 1 - NEGLIGIBLE) / (DECISIVE - NEGLIGIBLE), 0, 1)
        error = errors_of(root)[:, index]
        more = (share * np.maximum(longer - error, 0) / error)[:, None] * direction
        root = root + np.nan_to_num(more, posinf=0, neginf=0)[:, :, None] * root[:, None, index]
    return root


def _sides(problem: Problem, x: Floats, index: int, idle: Mask) -> tuple[Floats, Floats, Floats]:
    """The error with the variances at the minimum, and with those one such error away.

    The third result is how all parameters move along with this one.
    """
    constraints = problem.constraint_residuals(x)[1]
    others, curves = constraints @ constraints.T, []
    for term, theta, chain in problem.parts(x):
        expected, jacobian = term.binned.expected_gradient(theta)
        jacobian = chained_jacobian(jacobian, chain)
        if isinstance(term, EfficiencyCost):
            curves.append((term, theta, expected, jacobian))
        else:
            others = others + gram(jacobian, 1 / (term.binned.variance(theta, expected) + TINY))

    def root_at(shift: Floats) -> Floats:
        information = others
        for term, theta, expected, jacobian in curves:
            shifted = expected + project(jacobian.swapaxes(-1, -2), shift)
            variance = term.variance(theta, np.clip(shifted, 0, term.total))
            information = information + gram(jacobian, 1 / (variance + 1e-9 * term.fit_scale**2))
        return inverse_root(information * ~(idle[:, None] | idle[..., None])).matrix

    def error_at(distance: Floats) -> Floats:
        return errors_of(root_at(distance[:, None] * direction))[:, index]

    root = root_at(np.zeros_like(x))
    longer = plain = errors_of(root)[:, index]
    direction = project(root, root[:, index]) / plain[:, None] ** 2
    sign = np.where(error_at(plain) > error_at(-plain), 1, -1)
    for _ in range(12):
        longer = error_at(sign * REACH * longer)
    return plain, longer, direction
