"""Covariances at minima, as square roots R with covariance = R Rᵀ.

The columns of R are steps of 1σ that are independent of each other. Derivatives along them stay
precise however strongly the parameters are correlated.
"""

from typing import NamedTuple

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Mask
from hepfit.fitting.minimise.fisher_scoring import unit_scales
from hepfit.fitting.minimise.problem import Problem

# The smallest eigenvalue of a correlation-like matrix that rounding leaves meaningful, and the
# smallest singular value that a numerical Jacobian does.
SMALLEST_EIGENVALUE = 1e-13
SMALLEST_SINGULAR_VALUE = 1e-9


class Root(NamedTuple):
    """A root of an inverse matrix. ``undetermined`` parameters share in a direction without one."""

    matrix: Floats
    undetermined: Mask


def inverse_root(information: Floats) -> Root:
    scale = unit_scales(information)
    unit = information * scale[..., None] * scale[..., None, :]
    eigenvalues, vectors = np.linalg.eigh(np.where(np.isfinite(unit), unit, 0))
    return _root(scale, vectors, eigenvalues, SMALLEST_EIGENVALUE)


def least_squares_root(jacobian: Floats) -> Root:
    """Of (J Jᵀ)⁻¹, without forming that product, which would square the condition number."""
    scale = unit_scales(jacobian @ jacobian.T)
    vectors, singular, _ = np.linalg.svd(jacobian * scale[:, None], full_matrices=False)
    return _root(scale, vectors, singular**2, SMALLEST_SINGULAR_VALUE**2)


def _root(scale: Floats, vectors: Floats, eigenvalues: Floats, smallest: float) -> Root:
    flat = (eigenvalues < smallest)[..., None, :]
    lengths = np.where(flat, 1, 1 / np.sqrt(np.abs(eigenvalues))[..., None, :])
    return Root(scale[..., None] * vectors * lengths, (vectors**2 * flat).sum(-1) > 1e-3)


def observed_root(
    problem: Problem, x: Floats, score: Floats, expected: Floats, central: bool
) -> tuple[Floats, Mask]:
    """From the cost's own second derivatives, as HESSE does, and whether they are positive.

    They are differences of the score along the columns of ``expected``, the information's root.
    """
    step = 1e-2 if central else 1e-3
    curvature = np.empty_like(expected)
    for column in range(x.shape[-1]):
        shift = step * expected[..., column]
        below = _score(problem, x - shift) if central else score
        change = (below - _score(problem, x + shift)) / (step * (1 + central))
        curvature[..., column] = (change[..., None, :] @ expected)[..., 0, :]
    curvature = (curvature + curvature.swapaxes(-1, -2)) / 2
    if not (errors := errors_of(expected)[..., None]).all():
        # Held parameters have no errors. The directions that move nothing get a curvature of 1.
        moves = np.where(errors > 0, expected / errors, 0)
        curvature += np.eye(x.shape[-1]) - np.linalg.pinv(moves, 1e-12) @ moves
    eigenvalues, vectors = np.linalg.eigh(np.where(np.isfinite(curvature), curvature, 0))
    positive = np.asarray(np.isfinite(curvature).all((-1, -2)) & (eigenvalues > 1e-3).all(-1))
    observed = expected @ (vectors / np.sqrt(np.abs(eigenvalues))[..., None, :])
    return np.where(positive[..., None, None], observed, expected), positive


def _score(problem: Problem, x: Floats) -> Floats:
    slope = problem.slope(x)
    return np.where(np.isfinite(slope.cost)[..., None], slope.score, np.nan)


def sandwich_root(root: Floats, score_variance: Floats) -> tuple[Floats, Floats]:
    """The root of C V C, and the trace of C V: Takeuchi's effective number of parameters."""
    middle = root.swapaxes(-1, -2) @ score_variance @ root
    eigenvalues, vectors = np.linalg.eigh(np.where(np.isfinite(middle), middle, 0))
    return root @ (vectors * np.sqrt(np.abs(eigenvalues))[..., None, :]), eigenvalues.sum(-1)


def at_limits(problem: Problem, x: Floats, information: Floats) -> Mask:
    low, high = problem.limits
    # A huge error alone does not bring a limit near.
    reach = 1e-3 * np.minimum(problem.natural_scales(x), high - low)
    reach = np.minimum(reach, 1e-2 * unit_scales(information))
    return np.asarray(np.minimum(x - low, high - x) <= reach)


def errors_of(root: Floats) -> Floats:
    return np.asarray(np.linalg.norm(root, axis=-1))
