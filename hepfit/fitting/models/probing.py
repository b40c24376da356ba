"""Finding out, by calling it, how a user's function depends on its parameters."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.models.custom import Custom
from hepfit.fitting.models.model import Model
from hepfit.fitting.models.parts import columns
from hepfit.fitting.shapes.base import Hint

_POINTS = 80


class Probe:
    """The function at a few unremarkable parameter values, in the fit range and near x = 1."""

    def __init__(self, shape: Custom, given: Mapping[str, float]) -> None:
        self.shape = shape
        with np.errstate(all="ignore"):
            self.trials = [
                (x, theta)
                for x, theta in self._trials({**shape.defaults, **given})
                if np.isfinite(y := self._at(x, theta)).all() and (np.abs(y) > 1e-200).any()
            ]

    def _trials(self, given: Mapping[str, float]) -> Iterator[tuple[Any, Floats]]:
        shape, random = self.shape, np.random.default_rng(0)
        stated = np.array([given.get(name) or np.nan for name in shape.parameters])
        reach = max(abs(shape.low), abs(shape.high))
        for low, high, size in [(shape.low, shape.high, reach), (0.05, 2.0, 1.0), (0.02, 0.6, 1.0)]:
            count = _POINTS + 2 * len(stated)
            x = {name: random.uniform(low, high, count) for name in shape.variables}
            for guess in dict.fromkeys([1.0, size, 1 / size]):
                theta = guess * random.uniform(0.7, 1.3, len(stated))
                for i, sizes in shape.magnitudes.items() if low == shape.low else ():
                    theta[i] = sizes[len(sizes) // 2]
                yield x, theta
                if np.isfinite(stated).any():
                    yield x, np.where(np.isnan(stated), theta, stated)

    def _at(self, x: Any, theta: Floats) -> Floats:
        size = len(next(iter(x.values())))
        return np.broadcast_to(self.shape.density(x, *columns(theta)), (*theta.shape[:-1], size))

    def linear(self) -> tuple[str, ...]:
        """Parameters in which, all together, the function is a straight line."""
        chosen = np.zeros(len(self.shape.parameters), dtype=bool)
        factors = np.random.default_rng(0).uniform(0.3, 0.9, len(chosen))
        with np.errstate(all="ignore"):
            for i in range(len(chosen)):
                chosen[i] = True
                chosen[i] = self._straight(chosen * factors, i)
        return tuple(np.array(self.shape.parameters, dtype=object)[chosen])

    def _straight(self, direction: Floats, i: int) -> bool:
        matters = False
        for x, theta in self.trials:
            low, middle, high = self._at(x, theta * (1 + np.array([[-1], [0], [1]]) * direction))
            size = np.abs([low, middle, high]).max()
            if not np.abs(low + high - 2 * middle).max() <= 1e-11 * size:
                return False
            halved = np.where(np.arange(len(theta)) == i, theta / 2, theta)
            matters = matters or np.abs(self._at(x, halved) - middle).max() > 1e-7 * size
        return bool(matters)

    def sets_its_height(self) -> bool | None:
        """Whether some change of parameters multiplies the whole function by a constant.

        That is so if the function is a combination of its own derivatives. None if no trial tells.
        """
        with np.errstate(all="ignore"):
            tests = [test for x, theta in self.trials if (test := self._rescalable(x, theta))]
        # A trial in which some parameter has next to no effect may not show what that one can do.
        verdicts = [verdict for verdict, telling in tests if telling] or [v for v, _ in tests]
        return all(verdicts) if verdicts else None

    def _rescalable(self, x: Any, theta: Floats) -> tuple[bool, bool] | None:
        """The verdict of one trial, and whether every parameter mattered in it."""
        y, shifts = self._at(x, theta), 1e-5 * np.diag(theta)
        if not theta.size:
            return False, True
        slopes = (self._at(x, theta + shifts) - self._at(x, theta - shifts)) / 2e-5
        size = np.abs(y) + np.abs(slopes).sum(axis=0)
        usable = np.isfinite(size) & (size > 1e-200)
        if usable.sum() < _POINTS / 2:
            return None
        design, target = (slopes / size).T[usable], (y / size)[usable]
        rest = target - design @ np.linalg.lstsq(design, target, rcond=1e-9)[0]
        verdict = np.linalg.norm(rest) < 1e-6 * np.linalg.norm(target)
        return bool(verdict), bool(np.abs(design).max(axis=0).min() > 1e-3)


def undefined_region(model: Model, fixed: Floats, points: Any = None) -> str:
    """Names the x at which a formula is undefined whatever its parameters; NaN ones are free."""
    domain = model.domain
    grid = np.linspace(domain.low, domain.high, 1001)[1:-1]
    x: Any = {"x": grid[domain.contains(grid)]} if points is None else points
    along = next(iter(x.values()))
    for shape, at in (leaf for part in model.parts for leaf in part.leaves()):
        if isinstance(shape, Custom):
            table = np.array(
                shape.starts(Hint(along[0], shape.span / 10, along[0], along[-1], 1.0))
            )
            # Off the round numbers, at which alone x^a is defined for x < 0.
            table = np.where(np.isnan(fixed[at]), table * 1.003 + 1e-300, fixed[at])
            y = shape.density(x if len(x) > 1 else along, *columns(table))
            bad = ~np.isfinite(np.broadcast_to(y, (len(table), len(along)))).any(axis=0)
            if bad.any() and not bad.all():
                ends = dict.fromkeys(f"{end:.4g}" for end in (along[bad].min(), along[bad].max()))
                return (
                    f"'{shape.label}' is NaN or infinite at x = {' to '.join(ends)}, whatever its "
                    "parameters: narrow the range, or change the formula"
                )
    return ""
