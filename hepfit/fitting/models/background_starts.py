"""Rough, quick fits of some of a model's parts, on the way to start values."""

from collections.abc import Mapping, Sequence

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.models.custom import Custom
from hepfit.fitting.models.model import Model, evaluate, gradient
from hepfit.fitting.models.parts import Part
from hepfit.fitting.models.search_targets import SearchTarget
from hepfit.fitting.shapes.base import Limits

_ITERATIONS = 25
_DAMPINGS = np.array([1e-7, 1e-3, 0.03, 0.3, 3.0, 30.0, 1e3])
# A step goes at most this part of the way to a limit.
_TOWARD_LIMIT = 0.8


def has_formula(part: Part) -> bool:
    return any(isinstance(shape, Custom) for shape, _ in part.leaves())


class RoughFit:
    """A model and its data, with the values that the user gave held, and all limits kept."""

    def __init__(
        self,
        model: Model,
        target: SearchTarget,
        given: Mapping[str, float],
        limits: Limits,
    ) -> None:
        self.model, self.target = model, target
        self.given = np.array([given.get(name, np.nan) for name in model.names], dtype=np.float64)
        self.free = np.isnan(self.given)
        self.low, self.high = model.limits.T.copy()
        for name, ends in limits.items():
            i = model.names.index(name)
            self.low[i], self.high[i] = ends
        # A fit may end with a negative yield, but one that starts there is easily lost.
        self.counting = model.is_yield & target.positive & (self.high > 0)
        self.low[self.counting] = np.maximum(self.low[self.counting], 0)

    def steps(self, theta: Floats) -> Floats:
        expected, jacobian = self._gradient(self.model.parts, theta, None)
        unit = self.target.unit(float(self.target.cost(expected)))
        errors = np.sqrt(unit / (jacobian**2 @ self.target.weights(expected)))
        scales = self.model.steps(theta)
        errors = np.where(self.model.linear, errors, np.minimum(errors, scales))
        usable = np.isfinite(errors) & (errors > 0)
        return np.where(usable, np.maximum(errors, 1e-13 * np.abs(theta)), 0.1 * scales)

    def _gradient(
        self, parts: Sequence[Part], theta: Floats, steps: Floats | None
    ) -> tuple[Floats, Floats]:
        expected, jacobian = gradient(parts, self.target.where, theta, steps)
        return expected[..., self.target.used], jacobian[..., self.target.used]

    def _cost(self, parts: Sequence[Part], theta: Floats) -> Floats:
        return self.target.cost(evaluate(parts, self.target.where, theta)[..., self.target.used])

    def _free_in(self, parts: Sequence[Part]) -> np.typing.NDArray[np.bool_]:
        free = np.zeros_like(self.free)
        for part in parts:
            free[part.at] = self.free[part.at]
        return free

    def _allowed(self, theta: Floats) -> Floats:
        """Given values as given, and others inside their limits, not on them."""
        width = self.high - self.low
        inset = 0.01 * np.minimum(width, self.model.steps(np.clip(theta, self.low, self.high)))
        theta = np.where(theta <= self.low, self.low + inset, theta)
        theta = np.where(theta >= self.high, self.high - inset, theta)
        return np.where(self.free, theta, self.given)

    def _solve_linear(self, parts: Sequence[Part], table: Floats) -> tuple[Floats, Floats]:
        """Each row with its linear parameters at their least-squares values, and its cost."""
        linear = self._free_in(parts) & self.model.linear
        if not linear.any():
            return table, self._cost(parts, table)
        table = np.where(linear, 0.0, table)
        rest, jacobian = self._gradient(parts, table, 1.0 * linear)
        root, basis = np.sqrt(self.target.plain_weights), jacobian[:, linear]
        design = np.nan_to_num(basis * root, posinf=0, neginf=0)
        sizes = np.abs(design).max(axis=-1, keepdims=True)
        sizes[sizes < 1e-150] = np.inf
        residual = np.nan_to_num((self.target.y - rest) * root, posinf=0, neginf=0)
        solved = np.einsum("kn,knl->kl", residual, np.linalg.pinv(design / sizes, 1e-13))
        table[:, linear] = solved / sizes[..., 0]
        least = 1e-3 * (self.target.y.sum() or 1.0)
        table = self._allowed(np.where(self.counting & linear & (table <= 0), least, table))
        return table, self.target.cost(rest + np.einsum("kl,kln->kn", table[:, linear], basis))

    def _improve(self, parts: Sequence[Part], theta: Floats) -> tuple[float, Floats]:
        """Levenberg-Marquardt steps, trying several dampings at once."""
        free, cost = self._free_in(parts), float(self._cost(parts, theta))
        for _ in range(_ITERATIONS if free.any() and np.isfinite(cost) else 0):
            expected, jacobian = self._gradient(parts, theta, np.where(free, np.nan, 0.0))
            root = np.sqrt(self.target.weights(expected))
            design = np.nan_to_num(jacobian[free] * root, posinf=0, neginf=0)
            lengths = np.linalg.norm(design, axis=1)
            lengths[~(lengths > 0)] = np.inf
            left, sizes, right = np.linalg.svd(design / lengths[:, None], full_matrices=False)
            along = right @ ((self.target.y - expected) * root)
            moves = (along * sizes / (sizes**2 + _DAMPINGS[:, None])) @ left.T / lengths
            trials = np.tile(theta, (len(moves), 1))
            room = (_TOWARD_LIMIT * (limit - theta)[free] for limit in (self.low, self.high))
            trials[:, free] += np.clip(moves, *room)
            if any(map(has_formula, parts)):
                # In a*exp(b*x) far from x = 0, a must follow b further than a linear step goes.
                trials = np.concatenate([trials, self._solve_linear(parts, trials)[0]])
            costs = self._cost(parts, trials)
            gain = cost - costs.min()
            if gain > 0:
                cost, theta = float(costs.min()), trials[np.argmin(costs)]
            if not gain > max(0.05 * self.target.unit(cost), 1e-3 * cost):
                break
        return cost, theta
