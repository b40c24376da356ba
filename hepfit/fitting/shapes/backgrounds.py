"""Falling and bounded spectra."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.fitting.shapes.base import Gradient, Hint, Limits, Shape, Starts, width_limits
from hepfit.fitting.shapes.shape_options import number, whole_number

# Logarithms of the ratio of a spectrum's two ends.
_RISES = (0.0, *(sign * size for size in (1, 2, 4, 8, 16, 40, 100, 300) for sign in (-1, 1)))
# Shares of the range by which the entries of another part may reach beyond an endpoint.
_INSIDE = (-0.02, -0.05, -0.1, -0.2)


class Exponential(Shape):
    """exp(slope x)."""

    parameters = ("slope",)
    # Without a beginning, a resolution would leave it as it is.
    lowest = 0.0

    def _top(self, slope: Floats) -> Floats:
        """The end of the range where the density is 1, so that it cannot overflow inside."""
        return np.where(slope > 0, self.high, self.low)

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        (slope,) = parameters
        return np.exp(slope * (x - self._top(slope)))

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        return self.integrals_gradient(edges, *parameters)[0]

    def density_gradient(self, x: Floats, /, *parameters: Floats) -> Gradient:
        (slope,) = parameters
        distance = x - self._top(slope)
        density = np.exp(slope * distance)
        return density, (density * distance,)

    def integrals_gradient(self, edges: Floats, /, *parameters: Floats) -> Gradient:
        (slope,) = parameters
        distance, widths = edges - self._top(slope), np.diff(edges)
        higher = np.where(slope > 0, distance[..., 1:], distance[..., :-1])
        rate = np.maximum(np.abs(slope), 1e-30 / self.span)
        fall = rate * widths
        lost = -np.expm1(-fall)
        integrals = np.exp(slope * higher) * lost / rate
        # How far each bin's centre of gravity lies from its higher end, in bin widths.
        depth = np.where(fall < 1e-3, 0.5 - fall / 12, 1 + 1 / fall - 1 / lost)
        return integrals, (integrals * (higher + np.where(slope > 0, -1, 1) * depth * widths),)

    def starts(self, hint: Hint) -> Starts:
        return [(rise / self.span,) for rise in _RISES]

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return [np.abs(parameters[0]) + 1 / self.span]


class Decay(Shape):
    """exp(−x/lifetime) from x = 0 on, and 0 below."""

    parameters = ("lifetime",)
    lowest = 0.0

    def __init__(self, low: float, high: float) -> None:
        super().__init__(low, high)
        if high <= 0:
            raise HepfitError(f"a decay begins at x = 0, but the fit range ends at {high:g}")

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        return np.where(x >= 0, np.exp((max(self.low, 0) - x) / parameters[0]), 0.0)

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        (lifetime,), edges = parameters, np.maximum(edges, 0)
        at_start = np.exp((max(self.low, 0) - edges[:-1]) / lifetime)
        return np.asarray(-lifetime * at_start * np.expm1(-np.diff(edges) / lifetime))

    def starts(self, hint: Hint) -> Starts:
        return [(share * self.span,) for share in (0.003, 0.01, 0.03, 0.07, 0.15, 0.4, 1.5)]

    def limits(self) -> Limits:
        return {"lifetime": width_limits(self)}

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return [parameters[0] * np.array([0, 3, 12, 50])]


class PowerLaw(Shape):
    """x^exponent: an exponential in ln x."""

    parameters = ("exponent",)
    lowest = 0.0

    def __init__(self, low: float, high: float) -> None:
        super().__init__(low, high)
        if low <= 0:
            raise HepfitError(f"the fit range must lie above 0, but starts at {low:g}")
        self._in_logs = Exponential(0.0, float(self._log(np.asarray(high))))

    def _log(self, x: Floats) -> Floats:
        return np.log1p((x - self.low) / self.low)

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        return self._in_logs.density(self._log(x), parameters[0] + 1) / x

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        return self._in_logs.integrals(self._log(edges), parameters[0] + 1)

    def starts(self, hint: Hint) -> Starts:
        return self._in_logs.starts(hint)

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return self._in_logs.scales(*parameters)


class Argus(Shape):
    """x u^power exp(curvature u), u = 1 − (x/endpoint)², and 0 above the endpoint."""

    parameters = ("endpoint", "curvature")
    lowest = 0.0

    def __init__(self, low: float, high: float, *, power: float = 0.5) -> None:
        super().__init__(low, high)
        self.power = number(power, "power", above=-1.0)
        if low < 0:
            raise HepfitError(f"x is a mass, so the fit range cannot start at {low:g}")

    @staticmethod
    def _u(x: Floats | float, endpoint: Floats | float) -> Floats:
        return np.asarray((endpoint - x) * (endpoint + x) / endpoint**2)

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        endpoint, curvature = parameters
        u = self._u(x, endpoint)
        top = self._u(np.where(curvature > 0, self.low, np.minimum(self.high, endpoint)), endpoint)
        return np.where(u > 0, x * u**self.power * np.exp(curvature * (u - top)), 0.0)

    def starts(self, hint: Hint) -> Starts:
        ends = [hint.last + beyond * self.span for beyond in (1e-3, 0.03, 0.3, *_INSIDE)]
        return [(end, rise / float(self._u(self.low, end))) for end in ends for rise in _RISES[:9]]

    def limits(self) -> Limits:
        return {"endpoint": (self.low, self.high + 10 * self.span)}

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        endpoint, curvature = parameters
        return [0.05 * self.span, np.abs(curvature) + 1 / np.abs(self._u(self.low, endpoint))]

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        # The slope is infinite at the endpoint: close in on it at once, not pass by pass.
        return [parameters[0] - self.span * np.r_[0, 0.5 ** np.arange(3, 32)]]


class DstarThreshold(Shape):
    """(1 − exp(−(x − threshold)/scale)) r^a + b (r − 1), r = x/threshold, as RooDstD0BG."""

    parameters = ("threshold", "scale", "a", "b")

    def __init__(self, low: float, high: float) -> None:
        super().__init__(low, high)
        if low <= 0:
            raise HepfitError(f"x is a mass difference, so the fit range cannot start at {low:g}")

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        threshold, scale, a, b = parameters
        above = np.maximum(x - threshold, 0)
        rising = -np.expm1(-above / scale) * np.exp(a * np.log1p(above / threshold))
        return np.asarray(np.maximum(rising + b * above / threshold, 0))

    def starts(self, hint: Hint) -> Starts:
        thresholds = [hint.first - below * self.span for below in (1e-3, 0.02, 0.1)]
        grid = itertools.product(thresholds, (0.03, 0.1, 0.3, 1), (-1, 0, 0.5, 1))
        return [(t, c * self.span, a * self.high / self.span, 0.0) for t, c, a in grid]

    def limits(self) -> Limits:
        return {"threshold": (1e-3 * self.low, self.high), "scale": width_limits(self)}

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        _, scale, a, b = parameters
        ratio = self.high / self.span
        return [np.minimum(scale, 0.05 * self.span), scale, np.abs(a) + ratio, np.abs(b) + ratio]

    def switches(self) -> Sequence[Mapping[str, float]]:
        return [{"b": 0.0}]

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return [parameters[0] + parameters[1] * np.array([0, 3, 12])]


class Dijet(Shape):
    """(1 − z)^p1 / z^(p2 + p3 ln z + p4 ln² z), z = x/sqrt_s, up to p<order>."""

    lowest = 0.0

    def __init__(self, low: float, high: float, *, sqrt_s: float, order: int = 3) -> None:
        super().__init__(low, high)
        self.sqrt_s = number(sqrt_s, "sqrt_s", above=0.0)
        self.parameters = tuple(f"p{i + 1}" for i in range(whole_number(order, "order", 2, 5)))
        if low <= 0 or high > self.sqrt_s:
            raise HepfitError(
                f"the fit range, {low:g} to {high:g}, must lie between 0 and sqrt_s = "
                f"{self.sqrt_s:g}, in the same unit"
            )

    def _log_density(self, x: Floats | float, parameters: Sequence[Floats]) -> Floats:
        z = x / self.sqrt_s
        log_z = np.log(z)
        powers = sum(p * log_z**k for k, p in enumerate(parameters[1:], start=1))
        return np.asarray(parameters[0] * np.log1p(-z) - powers)

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        logs = self._log_density(x, parameters) - self._log_density(self.low, parameters)
        return np.where(x < self.sqrt_s, np.exp(logs), 0.0)

    def starts(self, hint: Hint) -> Starts:
        rest = [0.0] * (len(self.parameters) - 2)
        return [(p1, p2, *rest) for p1, p2 in itertools.product((2, 8, 20, 50), (0, 2, 5, 8))]

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return [1.0] * len(parameters)
