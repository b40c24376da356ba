"""Shapes with a smeared edge: turn-ons, and exponentials that begin somewhere."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.special import erfcx, expit, log_ndtr, ndtr

from hepfit.core.results import Floats
from hepfit.fitting.shapes.base import (
    FWHM_PER_SIGMA,
    Function,
    Hint,
    Limits,
    Shape,
    Starts,
    around,
    position_limits,
    width_limits,
)
from hepfit.fitting.shapes.gaussians import Peak

_PLACES = (0.0, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9)


class Erf(Shape):
    """Φ((x − midpoint)/sigma): a step smeared by a Gaussian. It falls if sigma is negative."""

    parameters: tuple[str, ...] = ("midpoint", "sigma")

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        return np.asarray(ndtr((x - parameters[0]) / parameters[1]))

    def starts(self, hint: Hint) -> Starts:
        grid = itertools.product(_PLACES, (0.015, 0.05, 0.2, -0.03, -0.15))
        return [(self.low + place * self.span, width * self.span) for place, width in grid]

    def limits(self) -> Limits:
        return {"midpoint": position_limits(self)}

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return [np.abs(parameters[1])] * 2

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return [around(parameters[0], 2 * parameters[1])]

    def as_curve(self, efficiency: bool) -> Function:
        return Plateau(self, efficiency)


class Logistic(Erf):
    """1 / (1 + exp(−(x − midpoint)/scale)). It falls if scale is negative."""

    parameters = ("midpoint", "scale")

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        return np.asarray(expit((x - parameters[0]) / parameters[1]))


class Plateau(Function):
    """A turn-on through points: ``plateau`` times a step from 0 to 1."""

    linear = ("plateau",)

    def __init__(self, step: Shape, efficiency: bool) -> None:
        super().__init__(step.low, step.high)
        self.step, self.efficiency = step, efficiency
        self.parameters = ("plateau", *step.parameters)

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        return parameters[0] * self.step.density(x, *parameters[1:])

    def starts(self, hint: Hint) -> Starts:
        return [(0.9, *start) for start in self.step.starts(hint)]

    def limits(self) -> Limits:
        return {**self.step.limits(), **({"plateau": (0.0, 1.0)} if self.efficiency else {})}

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return [*super().scales(parameters[0]), *self.step.scales(*parameters[1:])]

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return self.step.landmarks(*parameters[1:])


class ErfcExponential(Shape):
    """erfc((midpoint − x)/(√2 sigma)) exp(slope x): a spectrum with a turn-on (RooCMSShape)."""

    parameters = ("midpoint", "sigma", "slope")

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        midpoint, sigma, slope = parameters

        def log_density(at: Floats | float) -> Floats:
            return np.asarray(log_ndtr((at - midpoint) / sigma) + slope * (at - self.low))

        near_top = np.clip(midpoint + slope * sigma**2, self.low, self.high)
        top = np.maximum(log_density(near_top), log_density(self.high))
        return np.exp(log_density(x) - top)

    def starts(self, hint: Hint) -> Starts:
        grid = itertools.product(_PLACES[:9], (0.02, 0.06, 0.2), (-1, -3, -8, -20))
        return [(self.low + a * self.span, b * self.span, c / self.span) for a, b, c in grid]

    def limits(self) -> Limits:
        # Far above the range, the midpoint and the slope only mimic a Gaussian between them.
        return {"midpoint": (self.low - self.span, self.high), "sigma": width_limits(self)}

    def switches(self) -> Sequence[Mapping[str, float]]:
        return [{"midpoint": self.low - self.span, "sigma": 0.05 * self.span}]

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return [parameters[1], parameters[1], np.abs(parameters[2]) + 1 / self.span]

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return [around(parameters[0], 2 * parameters[1])]


class ExponentialGauss(Peak):
    """A decay exp(−(x − mean)/lifetime) for x > mean, convolved with a Gaussian resolution."""

    parameters = ("mean", "sigma", "lifetime")
    widths = ("sigma", "lifetime")

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        mean, sigma, lifetime = parameters
        ratio = sigma / lifetime

        def log_density(at: Floats) -> Floats:
            z = (at - mean) / sigma
            # Two forms of one function; each overflows or cancels where the other is taken.
            rising = np.log(0.5 * erfcx((ratio - z) * np.sqrt(0.5))) - 0.5 * z * z
            falling = ratio * (0.5 * ratio - z) + log_ndtr(z - ratio)
            return np.asarray(np.where(z < ratio, rising, falling))

        near_top = np.clip(mean, self.low, self.high)
        return np.asarray(np.exp(log_density(x) - log_density(near_top)))

    def starts(self, hint: Hint) -> Starts:
        grid = itertools.product((0.5, 1.0, 1.5), (0.1, 0.3, 0.7), (0.7, 1.5, 3.0))
        return [
            (hint.position - a * hint.sigma, b * hint.sigma, c * hint.sigma) for a, b, c in grid
        ]

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return [parameters[1], parameters[1], parameters[2]]

    def peak(self, *parameters: Floats) -> tuple[Floats, Floats]:
        mean, sigma, lifetime = parameters
        shift = sigma * lifetime / (sigma + lifetime)
        return mean + shift, FWHM_PER_SIGMA * sigma + np.log(2) * (lifetime - shift)

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        mean, sigma, lifetime = parameters
        return [around(mean, 2 * sigma), mean + lifetime * np.array([2, 6, 20, 60])]
