"""Polynomials. As densities they are written in t, which runs from −1 to 1 over the fit range."""

from collections.abc import Sequence
from math import comb

import numpy as np
from numpy.polynomial import chebyshev, legendre, polynomial

from hepfit.core.results import Floats
from hepfit.fitting.shapes.base import Function, Gradient, Hint, Limits, Shape, Starts
from hepfit.fitting.shapes.shape_options import number, whole_number

MAX_DEGREE = 20
# Plain powers of x may lose this factor in precision to cancellation.
_MAX_CANCELLATION = 1e6


def _combine(coefficients: Sequence[Floats | float], basis: Floats) -> Floats:
    return np.asarray(sum(c * term for c, term in zip(coefficients, basis, strict=True)))


class Series(Shape):
    """The first function of a polynomial basis, plus c1, c2, ... times the others."""

    def __init__(self, low: float, high: float, *, degree: int = 1) -> None:
        super().__init__(low, high)
        self.degree = whole_number(degree, "degree", 0, MAX_DEGREE)
        self.parameters = tuple(f"c{i + 1}" for i in range(self.degree))
        self._nodes, self._weights = legendre.leggauss(self.degree // 2 + 1)
        if self.degree:
            self.note = f"is in t, which runs from −1 at x = {low:.10g} to 1 at x = {high:.10g}"

    def basis(self, x: Floats) -> Floats:
        """The basis functions at x, along a new first axis."""
        raise NotImplementedError

    def _t(self, x: Floats) -> Floats:
        return (x - self.low) * (2 / self.span) - 1

    def _basis_integrals(self, edges: Floats) -> Floats:
        half = np.diff(edges) / 2
        return (
            self.basis(edges[:-1, None] + half[:, None] * (self._nodes + 1)) @ self._weights * half
        )

    def _coefficients(self, parameters: Sequence[Floats]) -> Sequence[Floats | float]:
        return [1.0, *parameters]

    def _gradient(self, basis: Floats, parameters: Sequence[Floats]) -> Gradient | None:
        return _combine(self._coefficients(parameters), basis), list(basis[1:])

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        return _combine(self._coefficients(parameters), self.basis(x))

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        return _combine(self._coefficients(parameters), self._basis_integrals(edges))

    def density_gradient(self, x: Floats, /, *parameters: Floats) -> Gradient | None:
        return self._gradient(self.basis(x), parameters)

    def integrals_gradient(self, edges: Floats, /, *parameters: Floats) -> Gradient | None:
        return self._gradient(self._basis_integrals(edges), parameters)

    def starts(self, hint: Hint) -> Starts:
        return [[0.0] * self.degree]

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return [np.abs(c) + 0.5 for c in parameters]

    def as_curve(self, efficiency: bool) -> Function:
        return Combination(self, efficiency)


class Combination(Function):
    """c0, c1, ... times the functions of a basis: a polynomial through x-y points."""

    def __init__(self, series: Series, efficiency: bool) -> None:
        super().__init__(series.low, series.high)
        self._is_share = efficiency and series.degree == 0
        self.series, self.note = series, series.note
        self.parameters = self.linear = tuple(f"c{i}" for i in range(series.degree + 1))

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        return _combine(parameters, self.series.basis(x))

    def density_gradient(self, x: Floats, /, *parameters: Floats) -> Gradient:
        basis = self.series.basis(x)
        return _combine(parameters, basis), list(basis)

    def starts(self, hint: Hint) -> Starts:
        return [[0.0] * len(self.parameters)]

    def limits(self) -> Limits:
        return {"c0": (0.0, 1.0)} if self._is_share else {}


class Polynomial(Series):
    """1 + c1 t + c2 t² + ...; through points, c0 + c1 (x − origin) + c2 (x − origin)² + ..."""

    def __init__(
        self, low: float, high: float, *, degree: int = 1, origin: float | None = None
    ) -> None:
        super().__init__(low, high, degree=degree)
        self.origin = None if origin is None else number(origin, "origin")
        if self.origin is not None:
            self.note = f"is in powers of (x − {self.origin!r})" if self.origin else ""

    def basis(self, x: Floats) -> Floats:
        if not self.degree:
            return np.ones((1, *np.shape(x)))
        variable = self._t(x) if self.origin is None else x - self.origin
        return np.asarray(np.moveaxis(polynomial.polyvander(variable, self.degree), -1, 0), float)

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        reach = np.abs(self.basis(np.array([self.low, self.high]))).max(axis=1)[1:]
        return [np.abs(c) + 0.5 / size for c, size in zip(parameters, reach, strict=True)]

    def as_curve(self, efficiency: bool) -> Function:
        if self.origin is not None:
            return Combination(self, efficiency)
        middle = self.low + self.span / 2
        far = abs(middle) / self.span > _MAX_CANCELLATION ** (1 / max(self.degree, 1))
        # A round number near the middle, so that the warning can state it in full.
        origin = round(middle, 1 - int(np.floor(np.log10(self.span)))) if far else 0.0
        series = Polynomial(self.low, self.high, degree=self.degree, origin=origin)
        curve = Combination(series, efficiency)
        if far and self.degree:
            curve.warnings = (
                f"the points lie too far from x = 0 for plain powers of x, so the polynomial is "
                f"in powers of (x − {origin!r}); its option `origin` chooses that point",
            )
        return curve


class Uniform(Polynomial):
    """A constant."""

    def __init__(self, low: float, high: float) -> None:
        super().__init__(low, high, degree=0)


class Chebyshev(Series):
    """1 + c1 T₁(t) + c2 T₂(t) + ..., as RooChebychev."""

    def basis(self, x: Floats) -> Floats:
        return np.asarray(np.moveaxis(chebyshev.chebvander(self._t(x), self.degree), -1, 0), float)


class Bernstein(Series):
    """A sum of Bernstein polynomials that cannot go negative.

    The first has the share f0 of the area, the second the share f1 of what is left, and so on.
    """

    def __init__(self, low: float, high: float, *, degree: int = 1) -> None:
        super().__init__(low, high, degree=degree)
        self.parameters = tuple(f"f{i}" for i in range(self.degree))
        self.note = ""

    def basis(self, x: Floats) -> Floats:
        n, up, down = self.degree, (x - self.low) / self.span, (self.high - x) / self.span
        return np.array([comb(n, k) * up**k * down ** (n - k) for k in range(n + 1)])

    def _coefficients(self, parameters: Sequence[Floats]) -> Sequence[Floats | float]:
        shares: list[Floats | float] = [1.0]
        for fraction in parameters:
            shares[-1:] = [shares[-1] * fraction, shares[-1] * (1 - fraction)]
        return shares

    def _gradient(self, basis: Floats, parameters: Sequence[Floats]) -> None:
        return None

    def starts(self, hint: Hint) -> Starts:
        return [[1 / (self.degree + 1 - k) for k in range(self.degree)]]

    def limits(self) -> Limits:
        return dict.fromkeys(self.parameters, (0.0, 1.0))
