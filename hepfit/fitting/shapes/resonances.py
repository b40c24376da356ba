"""Peaks with long tails: Breit-Wigner, Voigt and Johnson SU."""

from collections.abc import Sequence

import numpy as np
from scipy.special import voigt_profile

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.fitting.shapes.base import FWHM_PER_SIGMA, Hint, Limits, Starts, around
from hepfit.fitting.shapes.gaussians import ROOT_TWO_PI, Peak, normal_integrals


class BreitWigner(Peak):
    """1 / ((x − mean)² + width²/4): a Cauchy distribution whose FWHM is ``width``."""

    parameters = ("mean", "width")
    widths = ("width",)

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        mean, width = parameters
        return 0.5 * width / ((x - mean) ** 2 + 0.25 * width**2)

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        mean, width = parameters
        z = 2 * (edges - mean) / width
        # The difference of two arctangents, without cancellation in the tails.
        return np.arctan2(2 * np.diff(edges) / width, 1 + z[..., :-1] * z[..., 1:])

    def starts(self, hint: Hint) -> Starts:
        return [(hint.position, 2 * hint.sigma)]

    def peak(self, *parameters: Floats) -> tuple[Floats, Floats]:
        return parameters[0], parameters[1]


class RelativisticBreitWigner(BreitWigner):
    """1 / ((x² − mean²)² + mean² width²), with a constant width."""

    integrals = Peak.integrals
    lowest = 0.0

    def __init__(self, low: float, high: float) -> None:
        super().__init__(low, high)
        if low < 0:
            raise HepfitError(f"x is a mass, so the fit range cannot start at {low:g}")

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        mean, width = parameters
        return 1 / (1 + ((x - mean) * (x + mean) / (mean * width)) ** 2)

    def limits(self) -> Limits:
        limits = super().limits()
        return {**limits, "mean": (max(limits["mean"][0], 0.0), limits["mean"][1])}


class Voigt(Peak):
    """A Breit-Wigner of FWHM ``width``, convolved with a Gaussian."""

    parameters = ("mean", "sigma", "width")
    widths = ("sigma", "width")

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        mean, sigma, width = parameters
        return np.asarray(voigt_profile(x - mean, sigma, 0.5 * width))

    def starts(self, hint: Hint) -> Starts:
        mixes = [(0.7, 1.0), (0.9, 0.3), (0.35, 1.6)]
        return [(hint.position, a * hint.sigma, b * hint.sigma) for a, b in mixes]

    def limits(self) -> Limits:
        limits = super().limits()
        # Either width may vanish: the other keeps the peak.
        return {**limits, **{name: (0.0, limits[name][1]) for name in self.widths}}

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return [self.peak(*parameters)[1] / FWHM_PER_SIGMA] * 3

    def peak(self, *parameters: Floats) -> tuple[Floats, Floats]:
        """The FWHM is Olivero and Longbothum's approximation, good to 0.02%."""
        mean, sigma, width = parameters
        return mean, 0.5346 * width + np.sqrt(0.2166 * width**2 + (FWHM_PER_SIGMA * sigma) ** 2)


class JohnsonSU(Peak):
    """The x for which gamma + delta asinh((x − location)/scale) is a standard normal."""

    parameters = ("location", "scale", "gamma", "delta")
    widths = ("scale",)

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        location, scale, gamma, delta = parameters
        u = (x - location) / scale
        normal = np.exp(-0.5 * (gamma + delta * np.arcsinh(u)) ** 2) / ROOT_TWO_PI
        return np.asarray(normal * delta / (scale * np.hypot(1, u)))

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        location, scale, gamma, delta = parameters
        return normal_integrals(gamma + delta * np.arcsinh((edges - location) / scale))

    def starts(self, hint: Hint) -> Starts:
        return [(hint.position, delta * hint.sigma, 0.0, delta) for delta in (1.2, 2.0)]

    def limits(self) -> Limits:
        return {**super().limits(), "gamma": (-20.0, 20.0), "delta": (0.1, 50.0)}

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        place, scale, _, delta = super().scales(*parameters)
        return [place, scale, 1.0, delta]

    def peak(self, *parameters: Floats) -> tuple[Floats, Floats]:
        location, scale, gamma, delta = parameters
        # The mode has delta (gamma + delta t) + tanh t = 0, with t = asinh u: Newton's method.
        t = -gamma * delta / (1 + delta**2)
        for _ in range(6):
            t = t - (delta * (gamma + delta * t) + np.tanh(t)) / (delta**2 + np.cosh(t) ** -2)
        half = FWHM_PER_SIGMA / 2 / np.sqrt(delta**2 + np.cosh(t) ** -2)
        return location + scale * np.sinh(t), 2 * scale * np.cosh(t) * np.sinh(half)

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return [*super().landmarks(*parameters), around(*parameters[:2])]
