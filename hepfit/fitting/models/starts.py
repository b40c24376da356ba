"""Start values from the data.

Parts join the model one by one, backgrounds first. Each offers candidates, a peak at each of the
bumps left unexplained so far; yields and other linear parameters are solved for; and the few best
combinations are improved by damped Gauss-Newton steps.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hepfit.errors import HepfitError, suggest
from hepfit.fitting.models.custom import Custom, Unnormalised
from hepfit.fitting.models.model import Model, evaluate, gradient
from hepfit.fitting.models.parts import Part
from hepfit.fitting.models.targets import Target
from hepfit.fitting.shapes.base import Hint
from hepfit.results import Floats

_BUMPS, _KEPT, _ITERATIONS = 3, 3, 25
_DAMPINGS = np.array([1e-7, 1e-3, 0.03, 0.3, 3.0, 30.0, 1e3])
# A step goes at most this part of the way to a limit.
_TOWARD_LIMIT = 0.8


@dataclass(frozen=True)
class Start:
    """Parameter values, and roughly the error of each when the others are held."""

    values: Floats
    steps: Floats


def find_starts(
    model: Model,
    target: Target,
    given: Mapping[str, float],
    limits: Mapping[str, Sequence[float | None]],
) -> list[Start]:
    """Best first. The ``given`` values are kept, and all others lie within their limits."""
    for name in (*given, *limits):
        if name not in model.names:
            raise HepfitError(
                f"the model has no parameter '{name}'{suggest(name, model.names)}",
                key=("parameters", name),
            )
    with np.errstate(all="ignore"):
        search = _Search(model, target, given, limits)
        return [Start(theta, search.steps(theta)) for theta in search.run()]


def _is_custom(part: Part) -> bool:
    return isinstance(part.shape, Custom | Unnormalised)


class _Search:
    def __init__(
        self,
        model: Model,
        target: Target,
        given: Mapping[str, float],
        limits: Mapping[str, Sequence[float | None]],
    ) -> None:
        self.model, self.target = model, target
        self.given = np.array([given.get(name, np.nan) for name in model.names], dtype=np.float64)
        self.free = np.isnan(self.given)
        self.low, self.high = model.limits.T.copy()
        for name, (low, high) in limits.items():
            i = model.names.index(name)
            self.low[i], self.high[i] = (
                -np.inf if low is None else low,
                np.inf if high is None else high,
            )
        # A fit may end with a negative yield, but one that starts there is easily lost.
        is_yield = np.array([name in model.yield_names for name in model.names], dtype=bool)
        self.counting = is_yield & target.positive & (self.high > 0)
        self.low[self.counting] = np.maximum(self.low[self.counting], 0)

    def run(self) -> list[Floats]:
        if not self.free.any():
            return [self.given]
        # A peak whose position is known claims its bump before the others look for theirs.
        order = sorted(
            self.model.parts,
            key=lambda p: (
                p.shape.is_peak,
                p.shape.is_peak and self.free[p.at.start + p.has_yield],
            ),
        )
        best = [np.where(self.free, 0.0, self.given)]
        for count, part in enumerate(order, start=1):
            parts = order[:count]
            found = [
                self._improve(parts, self._revisit(parts, theta, hint))
                for previous in best[: 2 if count > 1 else 1]
                for hint in self._hints(parts, previous)
                for theta in self._choose(parts, part, previous, hint)
            ]
            best = self._distinct(found, _KEPT if count == len(order) or part.shape.is_peak else 1)
        return [self._in_order(theta) for theta in best]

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

    def _hints(self, parts: Sequence[Part], theta: Floats) -> list[Hint]:
        """Where the last of the parts might have its peak."""
        *others, part = parts
        target, domain = self.target, self.model.domain
        span = domain.high - domain.low
        middle = target.hint(domain.low + span / 2, span / 4)
        if not (part.shape.is_peak or (_is_custom(part) and not part.linear.all())):
            return [middle]
        steps = np.where(self._free_in(others), np.nan, 0.0)
        expected, jacobian = self._gradient(others, theta, steps)
        freedom = jacobian[self._free_in(others)]
        if _is_custom(part):
            # It may hold a background of its own.
            t = (target.lows - domain.low) / span
            freedom = np.vstack([freedom, target.flat * t ** np.arange(3)[:, None]])
        sign = int(target.positive)
        if part.has_yield and (self.given[part.at.start] < 0 or self.high[part.at.start] <= 0):
            sign = -1
        hints = target.bumps(expected, freedom, 2 if _is_custom(part) else _BUMPS, sign)
        if part.shape.is_peak and not self.free[place := part.at.start + part.has_yield]:
            return [
                target.hint(self.given[place], s) for s in (hints[0].sigma, span / 50, span / 8)
            ]
        if part.shape.is_peak:
            # The user's limits may rule out every bump that stands out.
            low, high = self.low[place], self.high[place]
            if np.isfinite(high - low) and not low <= hints[0].position <= high:
                hints.append(target.hint((low + high) / 2, (high - low) / 6))
        return hints

    def _choose(self, parts: Sequence[Part], part: Part, theta: Floats, hint: Hint) -> Floats:
        """The best of a part's candidates, with the other parts' shapes as they are."""
        offered = np.array(part.shape.starts(hint), dtype=np.float64)
        table = np.tile(theta, (len(offered), 1))
        table[:, part.at.start + part.has_yield : part.at.stop] = offered
        table = np.unique(self._allowed(table), axis=0)
        table, costs = self._solve_linear(parts, table)
        return table[np.argsort(costs, kind="stable")[: 3 if _is_custom(part) else 1]]

    def _revisit(self, parts: Sequence[Part], theta: Floats, hint: Hint) -> Floats:
        """Backgrounds choose again: on their own they may have bent to follow the new peak."""
        for part in parts[:-1]:
            if not part.shape.is_peak and (self.free & ~self.model.linear)[part.at].any():
                rivals = np.array([theta, self._choose(parts, part, theta, hint)[0]])
                theta = rivals[np.argmin(self._cost(parts, rivals))]
        return theta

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
            costs = self._cost(parts, trials)
            gain = cost - costs.min()
            if gain > 0:
                cost, theta = float(costs.min()), trials[np.argmin(costs)]
            if not gain > max(0.05 * self.target.unit(cost), 1e-3 * cost):
                break
        return cost, theta

    def _distinct(self, found: list[tuple[float, Floats]], count: int) -> list[Floats]:
        kept: list[Floats] = []
        for _, theta in sorted(found, key=lambda pair: pair[0]):
            near = 0.1 * self.model.steps(theta)
            if not any((np.abs(theta - other) <= near).all() for other in kept):
                kept.append(theta)
        return kept[:count]

    def _in_order(self, theta: Floats) -> Floats:
        """Peaks that nothing else tells apart take their places from left to right."""
        alike: dict[tuple[str, bytes], list[Part]] = {}
        for part in self.model.parts:
            if part.shape.is_peak:
                stated = np.stack([self.given, self.low, self.high])[:, part.at].tobytes()
                alike.setdefault((part.label, stated), []).append(part)
        ordered = theta.copy()
        for parts in alike.values():
            by_place = sorted(parts, key=lambda part: theta[part.at.start + part.has_yield])
            for part, source in zip(parts, by_place, strict=True):
                ordered[part.at] = theta[source.at]
        return ordered
