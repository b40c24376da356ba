"""Minuit in whitened coordinates: a round bowl, whatever the units and correlations."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.minimise.covariance import errors_of
from hepfit.fitting.minimise.problem import Problem

# A limit within this many σ is handed to Minuit. Further ones only clip.
NEAR_LIMIT = 6.0
UNDEFINED_COST = 1e8


class Frame:
    """Coordinates z with x = origin + axes·z, and the cost above that at the origin.

    The ``own`` parameters, and those near a limit, each follow one coordinate alone, so that Minuit
    can bound or scan them.
    """

    def __init__(
        self, problem: Problem, origin: Floats, cost: float, root: Floats, own: Sequence[int] = ()
    ) -> None:
        self.problem, self.origin, self.level = problem, origin, cost
        self.low, self.high = problem.limits
        # A parameter without any effect has no error to take its scale from.
        root = root + np.diag(np.where(errors_of(root) > 0, 0, 0.1 * np.abs(origin) + 1e-30))
        errors = errors_of(root)
        near = np.minimum(origin - self.low, self.high - origin) < NEAR_LIMIT * errors
        self.own = list(dict.fromkeys([*own, *np.flatnonzero(near).tolist()]))
        self.axes = root
        if count := len(self.own):
            left, singular, right = np.linalg.svd(root[self.own] / errors[self.own, None])
            moves = right[:count].T @ (left / np.maximum(singular, 1e-12)).T
            self.axes = root @ np.c_[moves / np.linalg.norm(moves, axis=0), right[count:].T]
            self.axes[self.own] *= np.eye(count, len(origin))

    def x(self, z: Any) -> Floats:
        return np.asarray(np.clip(self.origin + self.axes @ np.asarray(z), self.low, self.high))

    def to_z(self, parameter: int, value: Any) -> Any:
        return (value - self.origin[parameter]) / self.axes[parameter, self.own.index(parameter)]

    def to_x(self, parameter: int, z: Any) -> Any:
        value = self.origin[parameter] + z * self.axes[parameter, self.own.index(parameter)]
        return np.clip(value, self.low[parameter], self.high[parameter])

    def cost(self, z: Floats) -> float:
        cost = self.problem.cost(self.x(z)[None])[0] - self.level if np.any(z) else 0.0
        return float(cost if np.isfinite(cost) else UNDEFINED_COST * (1 + z @ z))

    def gradient(self, z: Floats) -> Floats:
        slope = self.problem.slope(self.x(z)[None])
        defined = np.isfinite(slope.cost[0])
        return np.asarray(-2 * slope.score[0] @ self.axes if defined else 2 * UNDEFINED_COST * z)

    def minuit(self, score: Floats | None = None) -> Any:
        """The ``score`` at an origin that is a minimum spares Minuit from measuring derivatives."""
        from iminuit import Minuit

        size = len(self.origin)

        def gradient(z: Floats) -> Floats:
            return self.gradient(z) if np.any(z) or score is None else -2 * score @ self.axes

        known = {} if score is None else {"grad": gradient, "g2": lambda z: np.full(size, 2.0)}
        minuit = Minuit(self.cost, np.zeros(size), **known)
        minuit.errordef, minuit.print_level = 1.0, 0
        minuit.strategy = 0 if known else 1
        minuit.errors = 1.0
        for index, parameter in enumerate(self.own):
            ends = np.array([self.low[parameter], self.high[parameter]])
            minuit.limits[index] = tuple(self.to_z(parameter, ends))
        return minuit
