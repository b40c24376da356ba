"""Users' formulas and Python functions as shapes."""

import inspect
import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError, suggest
from hepfit.core.results import Floats
from hepfit.expr import Formula, quoted
from hepfit.expr.tf1 import from_tf1
from hepfit.fitting.models.parts import columns
from hepfit.fitting.shapes.base import Function, Hint, Starts
from hepfit.fitting.shapes.catalogue import shape_names
from hepfit.fitting.shapes.quadrature import integrate

_RANDOM_STARTS = 300
_NEARBY = np.array([-1e-4, 0, 1e-4])
_DECADES, _MAGNITUDES_KEPT = 10 ** np.arange(-60, 60, 0.25), 18
_FEW_EDGES, _PANELS = 10, 512
# Names of shapes that may just as well be a formula's parameters or functions.
_PLAIN_WORDS = ("decay", "kernel", "poisson", "binomial", "negative_binomial")
_SUMS = "Write a sum as {sig: gauss, bkg: exponential}"


@dataclass(frozen=True)
class Feature:
    """The indices of a position and a width among the parameters; the width goes as σ^power."""

    position: int
    width: int
    power: int

    def put(self, values: Floats, position: Floats | float, sigma: Floats | float) -> None:
        values[..., self.position], values[..., self.width] = position, sigma**self.power


class Custom(Function):
    """A user's function of one or more variables, about whose parameters nothing is known."""

    label: str

    def __init__(self, low: float, high: float, variables: Sequence[str]) -> None:
        super().__init__(low, high)
        self.variables = tuple(variables)
        self.defaults: dict[str, float] = {}
        # For parameters that ordinary numbers do not suit, by their index: values that do.
        self.magnitudes: dict[int, Floats] = {}

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        # Any parameter may be the position of a peak or a step.
        return [value + self.span * _NEARBY for value in parameters]

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        landmarks = list(self.landmarks(*parameters))
        if len(edges) <= _FEW_EDGES:
            # A normalisation, or a window: unbinned data may hold a very narrow peak anywhere.
            landmarks.append(np.linspace(edges[0], edges[-1], _PANELS + 1))
        return integrate(self.density, edges, parameters, landmarks)

    def _guesses(self, count: int, height: float) -> Floats:
        """Random mixtures of the numbers that parameters tend to be near."""
        reach, size = max(abs(self.low), abs(self.high)), abs(height) or 1.0
        lengths = np.array([*(self.span * np.array([0.03, 0.1, 0.3, 1])), reach])
        places = self.low + self.span * np.array([0.0, 0.25, 0.5, 0.75])
        plain = [0.01, 0.5, 1, 1, 2, 3, -1, -3, size, np.log(size)]
        pool = np.r_[lengths, -self.span, 1 / lengths, -1 / lengths, places, plain]
        table = np.random.default_rng(0).choice(pool, (count, len(self.parameters)))
        table[0] = 1.0
        random = np.random.default_rng(2)
        for i, sizes in self.magnitudes.items():
            signs = random.choice([1, 1, -1], count)
            table[:, i] = np.where(
                random.random(count) < 0.8, signs * random.choice(sizes, count), table[:, i]
            )
        return np.where([name in self.linear for name in self.parameters], 1.0, table)

    def find_magnitudes(self, given: Mapping[str, float]) -> None:
        """Beside a constant such as 1.38e-23, a parameter acts only many decades away from 1."""
        random = np.random.default_rng(0)
        x: Any = {name: random.uniform(self.low, self.high, 24) for name in self.variables}
        stated = np.array([given.get(name) or np.nan for name in self.parameters])

        def acts(table: Floats, i: int) -> np.typing.NDArray[np.int_]:
            """1 where the parameter has an effect, and 2 if the function is then no mere spike."""
            both = np.stack([table, table])
            both[1, :, i] *= 1.5
            y = np.broadcast_to(self.density(x, *columns(both)), (2, len(table), 24))
            sizes = np.abs(y).max(-1)
            changed = np.abs(y[1] - y[0]).max(-1) > 3e-3 * sizes[0]
            is_spread = np.median(np.abs(y[0]), axis=-1) > 1e-9 * sizes[0]
            return np.asarray(
                (changed & ((sizes > 1e-45) & (sizes < 1e45)).all(0)) * (1 + is_spread)
            )

        for i in [*np.flatnonzero(np.isnan(stated)).tolist()] * 2:
            ordinary = np.where(np.isnan(stated), self._guesses(40, 1.0), stated)
            if i in self.magnitudes or (acts(ordinary, i) > 0).mean() > 0.1:
                continue
            found = np.zeros(len(_DECADES), dtype=int)
            for row in ordinary[:4]:
                table = np.tile(row, (len(_DECADES), 1))
                table[:, i] = _DECADES
                # The user's function need not be prepared for such numbers.
                with suppress(HepfitError):
                    found = acts(table, i)
                if found.any():
                    sizes = _DECADES[found == found.max()]
                    nearest = np.argsort(np.abs(np.log(sizes)))[:_MAGNITUDES_KEPT]
                    self.magnitudes[i] = np.sort(sizes[nearest])
                    break

    @cached_property
    def features(self) -> list[Feature]:
        """The peaks and steps in the function: pairs of parameters that act in one place alone."""
        if len(self.variables) > 1:
            return []
        place, sigma = self.low + 0.41 * self.span, 0.004 * self.span
        x = np.r_[place + sigma * np.linspace(-2, 2, 6), np.linspace(self.low, self.high, 4)]
        nonlinear = [i for i, name in enumerate(self.parameters) if name not in self.linear]
        found: dict[int, tuple[int, Feature]] = {}
        for (i, j), power in itertools.product(
            itertools.permutations(nonlinear, 2), (1, -1, 2, -2)
        ):
            trials = np.stack([self._guesses(12, 1.0)] * 3)
            trials[..., i] = place + sigma * np.array([[0], [1], [0]])
            trials[..., j] = (sigma * np.array([[1], [1], [1.5]])) ** power
            y = np.broadcast_to(self.density(x, *columns(trials)), (3, 12, len(x)))
            change = np.abs(y[1:] - y[0])
            near, far = change[..., :6], change[..., 6:]
            # Shifting and widening must each move all the near points, and none of the far ones.
            local = np.median(near, axis=-1) > 20 * far.max(axis=-1) + 0.02 * near.max(axis=-1)
            if (votes := int(local.all(axis=0).sum())) > found.get(i, (0,))[0]:
                found[i] = votes, Feature(i, j, power)
        return [feature for _, feature in found.values()]

    def starts(self, hint: Hint) -> Starts:
        table = self._guesses(_RANDOM_STARTS, hint.height)
        random = np.random.default_rng(1)
        for count, feature in enumerate(self.features):
            places = self.low + self.span * random.uniform(size=len(table))
            sigmas = self.span * 10 ** random.uniform(-2, -0.5, len(table))
            if count == 0:
                places[::2], sigmas[::2] = hint.position, hint.sigma
            feature.put(table, places, sigmas)
        # Defaults are start values, but often mere placeholders: they compete with the others.
        stated = table[: _RANDOM_STARTS // 4 * bool(self.defaults)].copy()
        for name, value in self.defaults.items():
            stated[:, self.parameters.index(name)] = value
        return list(map(tuple, np.concatenate([stated, table])))

    def _named(self, x: Any) -> Mapping[str, Floats]:
        return x if isinstance(x, Mapping) else {self.variables[0]: x}


class FormulaShape(Custom):
    """An expression; each name that is not a variable is a parameter."""

    def __init__(self, low: float, high: float, variables: Sequence[str], text: str) -> None:
        super().__init__(low, high, variables)
        self.label = text.strip()
        plain, numbered = from_tf1(text, quoted(variables[0]))
        _refuse_shapes(plain.strip())
        self.formula = Formula(plain)
        names = list(dict.fromkeys([*numbered, *self.formula.names]))
        self.parameters = tuple(name for name in names if name not in variables)
        if "e" in self.parameters and re.search(r"(?<![\w.])e\s*(\^|\*\*)\s*(?![\s\d.])", text):
            raise HepfitError(
                "e would be fitted as a parameter: write exp(...) for e^(...)", subject=text
            )
        if "x" in self.parameters:
            known = ", ".join(variables)
            message = f"x would be fitted as a parameter, since the variables are called {known}"
            raise HepfitError(message, subject=text)
        if dotted := [name for name in self.parameters if "." in name]:
            raise HepfitError(
                f"a formula cannot use '{dotted[0]}' of another part: give it a parameter of its "
                f"own, and set that to {{tied: {dotted[0]}}}",
                subject=text,
            )
        # One short name is a constant to fit; anything else without x is a slip.
        is_constant = len(plain.strip()) <= 2 or numbered == names
        if names and len(self.parameters) == len(names) and not is_constant:
            message = f"the formula '{self.label}' does not depend on {' or '.join(variables)}"
            if self.label.isidentifier():
                message = f"unknown shape '{self.label}'{suggest(self.label, shape_names())}"
            raise HepfitError(message, subject=text)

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
        bound = function.keywords if isinstance(function, partial) else {}
        numeric = [
            a
            for a in arguments
            if a.name not in (*inputs, *bound)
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
        positional = [arguments.pop(name) for name in self._positional if name in arguments]
        try:
            returned = self.function(*positional, **arguments)
            return np.broadcast_to(np.asarray(returned, dtype=np.float64), first.shape)
        except Exception as error:
            if isinstance(error, ArithmeticError) or str(error) == "math domain error":
                return np.full(first.shape, np.nan)
            raise HepfitError(
                f"the function {self.label} failed with {error!r}; it must take an array of x "
                "and return one number for each (use np.exp and np.where, not math.exp and if)"
            ) from error


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float | np.number) and not isinstance(value, bool)


def _refuse_shapes(text: str) -> None:
    """In a formula, a shape's name would quietly become a parameter."""
    for word, call in re.findall(r"([\w.]+)(\s*\()?", text):
        if word in shape_names() and word not in _PLAIN_WORDS and not (call and word == "erf"):
            raise HepfitError(
                f"the shape '{word}' cannot stand in a formula. {_SUMS}", subject=text
            )
