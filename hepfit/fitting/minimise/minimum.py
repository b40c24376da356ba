"""Finishing a fit: Minuit's minimum, its covariance, and whether both can be trusted."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Mask, Rows, Slope
from hepfit.fitting.costs.unbinned import MANY_EVENTS, EventsCost
from hepfit.fitting.minimise import covariance
from hepfit.fitting.minimise.edge_parameters import edge_parameters
from hepfit.fitting.minimise.edge_scan import scanned
from hepfit.fitting.minimise.errors import errors_at
from hepfit.fitting.minimise.fisher_scoring import Descent, descend
from hepfit.fitting.minimise.idle import without_idle_features
from hepfit.fitting.minimise.minuit import Frame
from hepfit.fitting.minimise.problem import Problem
from hepfit.fitting.minimise.score_errors import with_score_errors


@dataclass(frozen=True)
class Minimum:
    """The free parameters ``x`` with the root of their covariance.

    ``cost_root`` comes from the cost's curvature alone. It differs from ``root`` where weights call
    for the sandwich, and ``effective_size`` then differs from the number of parameters.
    """

    problem: Problem
    x: Floats
    cost: float
    root: Floats
    cost_root: Floats
    effective_size: float
    converged: bool
    curved: bool
    at_limit: Mask
    undetermined: Mask
    # Held, with no error, since the data give them nothing to do.
    idle: Mask
    # What the search has to say about other minima.
    remarks: tuple[str, ...] = ()
    # Before the bins were weighed by this model. Only such costs compare between models.
    first_stage: "Minimum | None" = None
    # Before the errors of plateaus were widened to their score intervals.
    plain_root: Floats | None = None

    @property
    def valid(self) -> bool:
        return self.converged and self.curved and not self.undetermined.any()

    @property
    def values(self) -> Floats:
        """All parameters, fixed and tied ones too."""
        return self.problem.parameters.expand(self.x)

    @cached_property
    def linear_root(self) -> Floats:
        """The root with those parameters held that end at a limit with an error beyond their size.

        A Voigt's σ at 0 has no effect to first order, so its error says nothing about the curve.
        """
        errors = covariance.errors_of(self.root)
        held = self.at_limit & (errors > self.problem.natural_scales(self.x))
        if not held.any():
            return self.root
        directions = np.linalg.qr((self.root[held] / errors[held, None]).T).Q
        return np.where(held[:, None], 0.0, self.root - self.root @ directions @ directions.T)

    def propagate(
        self, function: Callable[[Floats], Floats], through: Rows | None = None
    ) -> tuple[Floats, Floats]:
        """The value and linearly propagated error of a function of rows of all parameters.

        One that depends only on the parameters ``through`` needs fewer evaluations.
        """
        step, root = 1e-2, self.linear_root
        low, high = self.problem.limits
        if through is not None and not self.problem.parameters.ties:
            relevant = root[np.isin(self.problem.parameters.free, through)]
            root = root @ np.linalg.qr(relevant.T).Q
        shifted = self.x + step * np.array([root.T, -root.T])
        rows = np.concatenate([self.x[None], *shifted])
        results = function(self.problem.parameters.expand(rows))
        value, (above, below) = results[0], np.split(results[1:], 2)
        # Past a limit the function may be undefined: the other side then gives the derivative.
        inside = ((shifted >= low) & (shifted <= high)).all(-1)
        inside = inside.reshape(*inside.shape, *(1,) * value.ndim)
        change = np.select(
            [inside[0] == inside[1], inside[0]], [(above - below) / 2, above - value], value - below
        )
        return value, np.linalg.norm(change, axis=0) / step


def is_costly(problem: Problem) -> bool:
    return any(isinstance(t, EventsCost) and len(t.x) > MANY_EVENTS for t in problem.terms.values())


def tolerance_for(problem: Problem) -> float:
    """How far above its minimum a cost may stay: the square of a distance in σ."""
    if is_costly(problem):
        return 1e-5
    # Over very many events, the rounding of numerical derivatives would keep a descent going.
    has_nodes = any(isinstance(t, EventsCost) and t.points for t in problem.terms.values())
    return 1e-8 if has_nodes else 1e-12


def finish(problem: Problem, descent: Descent) -> Minimum:
    """From a descent of one row with a finite cost."""
    minuit_valid = True
    if descent.x.size:
        descent, minuit_valid = _migrad(problem, descent)
    descent, switches = without_idle_features(problem, descent, tolerance_for(problem))
    if not (edges := edge_parameters(problem, descent.x[0]).alone & ~switches[0]).any():
        return _with_errors(problem, descent, switches, minuit_valid)
    scan = scanned(problem, descent.x[0], edges, switches[0], tolerance_for(problem))
    if scan is None:
        found = _with_errors(problem, descent, switches, minuit_valid)
        return replace(found, undetermined=found.undetermined | edges)
    held = _with_errors(scan.problem, scan.descent, switches | edges, False)
    root = _square(np.c_[held.root, scan.root])
    limited = covariance.at_limits(problem, held.x, np.diag(covariance.errors_of(root) ** -2))
    return replace(
        held,
        root=root,
        plain_root=root,
        cost_root=_square(np.c_[held.cost_root, scan.cost_root]),
        effective_size=held.effective_size + edges.sum(),
        at_limit=held.at_limit | (edges & limited),
        idle=held.idle & ~edges,
    )


def _square(root: Floats) -> Floats:
    """A root of the same matrix, with no more columns than rows."""
    return np.asarray(np.linalg.qr(root.T).R.T)


def _with_errors(problem: Problem, descent: Descent, held: Mask, minuit_valid: bool) -> Minimum:
    errors = errors_at(problem, descent, held, central=not is_costly(problem))
    x, root = descent.x[0], errors.root[0]
    found = Minimum(
        problem,
        x,
        cost=float(descent.slope.cost[0]),
        root=root,
        cost_root=root,
        effective_size=len(x) - int(errors.idle.sum()),
        converged=bool(errors.converged[0]) or minuit_valid,
        curved=bool(errors.curved[0]),
        at_limit=errors.at_limit[0],
        undetermined=errors.undetermined[0],
        idle=errors.idle[0],
    )
    if x.size and (score_variance := problem.score_variance(x[None])) is not None:
        sandwich, size = covariance.sandwich_root(root, score_variance[0])
        found = replace(found, root=sandwich, effective_size=float(size))
    widened = with_score_errors(problem, descent.x, found.root[None], errors.idle)[0]
    return replace(found, root=widened, plain_root=found.root)


def _migrad(problem: Problem, descent: Descent) -> tuple[Descent, bool]:
    x, slope = descent.x[0], descent.slope
    frame = Frame(problem, x, slope.cost[0], _expected_root(problem, x, slope).matrix)
    minuit = frame.minuit(slope.score[0] if descent.settled[0] else None)
    minuit.migrad(ncall=300 * (len(x) + 1), iterate=2)
    # Scoring, which follows the gradient, places a minimum more finely than the cost's rounding
    # lets Minuit do. So only a real gain moves the result.
    if minuit.fval < -1e-5:
        descent = descend(problem, frame.x(minuit.values)[None], tolerance_for(problem))
    return descent, bool(minuit.valid) and descent.slope.cost[0] > frame.level + minuit.fval - 0.01


def _expected_root(problem: Problem, x: Floats, slope: Slope) -> covariance.Root:
    if problem.points and x.size:
        return covariance.least_squares_root(problem.residuals_gradient(x)[1])
    return covariance.inverse_root(slope.information[0])
