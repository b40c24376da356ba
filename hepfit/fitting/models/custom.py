"""Users' formulas and Python functions as shapes."""

import inspect
import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from hepfit.errors import HepfitError, suggest
from hepfit.expr import Formula
from hepfit.fitting.shapes.base import Function, Hint, Limits, Shape, Starts
from hepfit.fitting.shapes.catalogue import shape_names
from hepfit.results import Floats

_RANDOM_STARTS = 200


class Custom(Function):
    """A user's function of one or more variables, about whose parameters nothing is known."""

    label: str

    def __init__(self, low: float, high: float, variables: Sequence[str]) -> None:
        super().__init__(low, high)
        self.variables = tuple(variables)
        self.defaults: dict[str, float] = {}

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        # Any parameter may be the position of a peak or a step.
        return parameters

    def starts(self, hint: Hint) -> Starts:
        """Random mixtures of the numbers that parameters tend to be near."""
        reach, size = max(abs(self.low), abs(self.high)), abs(hint.height) or 1.0
        lengths = np.array([*(self.span * np.array([0.03, 0.1, 0.3, 1])), reach])
        rates = np.r_[1 / lengths, -1 / lengths]
        places = self.low + self.span * np.array([0.0, 0.25, 0.5, 0.75])
        pool = np.r_[lengths, rates, places, 0.01, 0.5, 1, 1, 2, 3, -1, -3, size, np.log(size)]
        count, random = len(self.parameters), np.random.default_rng(0)
        starts = [np.ones((1, count)), random.choice(pool, (_RANDOM_STARTS, count))]
        free = [i for i, name in enumerate(self.parameters) if name not in self.linear]
        if len(free) == 1:
            starts = [np.repeat(np.r_[1.0, pool, hint.position, hint.sigma][:, None], count, 1)]
        pairs = list(itertools.permutations(free[:8], 2))
        for pair in pairs:
            bump = random.choice(pool, (max(_RANDOM_STARTS // len(pairs), 4), count))
            bump[:, pair] = hint.position, hint.sigma
            starts.append(bump)
        table = np.concatenate(starts)
        for name, value in self.defaults.items():
            table[:, self.parameters.index(name)] = value
        return list(map(tuple, table))

    def _named(self, x: Any) -> Mapping[str, Floats]:
        return x if isinstance(x, Mapping) else {self.variables[0]: x}


class FormulaShape(Custom):
    """An expression; each name that is not a variable is a parameter."""

    def __init__(self, low: float, high: float, variables: Sequence[str], text: str) -> None:
        super().__init__(low, high, variables)
        self.formula, self.label = Formula(text), text.strip()
        names = self.formula.names
        self.parameters = tuple(name for name in names if name not in variables)
        # One short name is a constant to fit; anything else without x is a slip.
        if len(self.parameters) == len(names) and len(self.label) > 2:
            raise HepfitError(self._why_constant(names), subject=text)

    def _why_constant(self, names: Sequence[str]) -> str:
        if self.label.isidentifier():
            return f"unknown shape '{self.label}'{suggest(self.label, shape_names())}"
        if shapes := [name for name in names if name in shape_names()]:
            return (
                f"'{shapes[0]}' is a shape, and cannot stand in a formula; "
                "write a sum as {sig: gauss, bkg: exponential}"
            )
        return f"the formula '{self.label}' does not depend on {' or '.join(self.variables)}"

    def density(self, x: Any, /, *parameters: Floats) -> Floats:
        values = {**dict(zip(self.parameters, parameters, strict=True)), **self._named(x)}
        return np.asarray(self.formula(values), dtype=np.float64)


class PythonShape(Custom):
    """f(x, a, b, ...), called with an array x and one number for each parameter."""

    def __init__(
        self, low: float, high: float, variables: Sequence[str], function: Callable[..., Any]
    ) -> None:
        super().__init__(low, high, variables)
        self.function = function
        self.label = getattr(function, "__name__", type(function).__name__).strip("<>")
        try:
            arguments = list(inspect.signature(function).parameters.values())
        except ValueError:
            arguments = []
        if not arguments or any(a.kind is a.VAR_POSITIONAL for a in arguments):
            raise HepfitError(
                f"the function {self.label} must name its arguments, as in f(x, a, b): "
                "they become the parameters"
            )
        # With several variables, either each has its argument or the first takes them all.
        self._by_name = set(variables) <= {a.name for a in arguments} and len(variables) > 1
        inputs = variables if self._by_name else [arguments[0].name]
        numeric = [
            a
            for a in arguments
            if a.name not in inputs
            and a.kind is not a.VAR_KEYWORD
            and (a.default is a.empty or _is_number(a.default))
        ]
        self.parameters = tuple(a.name for a in numeric)
        self.defaults = {a.name: float(a.default) for a in numeric if a.default is not a.empty}
        self._inputs = tuple(inputs)
        self._positional = [a.name for a in arguments if a.kind is a.POSITIONAL_ONLY]

    def density(self, x: Any, /, *parameters: Floats) -> Floats:
        named = self._named(x)
        shape = np.broadcast_shapes(*map(np.shape, [*named.values(), *parameters]))
        grids = {
            name: np.broadcast_to(v, shape).reshape(-1, shape[-1]) for name, v in named.items()
        }
        result = np.empty(shape).reshape(-1, shape[-1])
        rows = np.empty((len(result), len(parameters)))
        for i, values in enumerate(parameters):
            rows[:, i] = np.broadcast_to(values, (*shape[:-1], 1)).ravel()
        # One call for each run of rows that share their parameters.
        changes = np.flatnonzero((rows[1:] != rows[:-1]).any(axis=1)) + 1
        for start, stop in itertools.pairwise([0, *changes, len(rows)]):
            block = {name: grid[start:stop].flatten() for name, grid in grids.items()}
            result[start:stop] = self._call(block, rows[start]).reshape(-1, shape[-1])
        return result.reshape(shape)

    def _call(self, x: dict[str, Floats], values: Floats) -> Floats:
        first = x[self.variables[0]]
        inputs = x if self._by_name else {self._inputs[0]: x if len(x) > 1 else first}
        arguments: dict[str, Any] = {**inputs, **dict(zip(self.parameters, values, strict=True))}
        try:
            returned = self.function(*map(arguments.pop, self._positional), **arguments)
            return np.broadcast_to(np.asarray(returned, dtype=np.float64), first.shape)
        except Exception as error:
            if isinstance(error, ArithmeticError) or str(error) == "math domain error":
                return np.full(first.shape, np.nan)
            raise HepfitError(
                f"the function {self.label} failed with {error!r}; it must take an array of x "
                "and return one number for each (use np.exp and np.where, not math.exp and if)"
            ) from error


class Unnormalised(Shape):
    """A user's function, taken as a shape that hepfit normalises."""

    def __init__(self, custom: Custom) -> None:
        super().__init__(custom.low, custom.high)
        self.custom, self.parameters = custom, custom.parameters

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        return self.custom.density(x, *parameters)

    def starts(self, hint: Hint) -> Starts:
        return self.custom.starts(hint)

    def limits(self) -> Limits:
        return self.custom.limits()

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return self.custom.landmarks(*parameters)


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)
