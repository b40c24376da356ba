"""The Gaussian, and peaks made of its pieces."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from scipy.special import erfcx, ndtr

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.fitting.shapes.base import (
    FWHM_PER_SIGMA,
    Gradient,
    Hint,
    Limits,
    Shape,
    Starts,
    around,
    between_tails,
    position_limits,
    width_limits,
)

ROOT_TWO_PI = float(np.sqrt(2 * np.pi))
ALPHA_LIMITS, POWER_LIMITS = (0.01, 10.0), (0.1, 200.0)


def normal_integrals(z: Floats) -> Floats:
    """The standard normal's probability between neighbouring z."""
    return between_tails(z, ndtr(-np.abs(z)))


class Peak(Shape):
    """A peak whose first parameter is a position, and whose ``widths`` are lengths in x."""

    is_peak = True
    widths: tuple[str, ...] = ("sigma",)

    def limits(self) -> Limits:
        widths = dict.fromkeys(self.widths, width_limits(self))
        return {self.parameters[0]: position_limits(self), **widths}

    def starts(self, hint: Hint) -> Starts:
        return [(hint.position, hint.sigma)]


class Gauss(Peak):
    """exp(−z²/2), z = (x − mean)/sigma."""

    parameters = ("mean", "sigma")

    def _lift(self, mean: Floats, sigma: Floats) -> Floats:
        """z²/2 at the nearest point of the range: taken out, so that a far tail cannot vanish."""
        return 0.5 * ((np.clip(mean, self.low, self.high) - mean) / sigma) ** 2

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        mean, sigma = parameters
        return np.exp(self._lift(mean, sigma) - (x - mean) ** 2 * (0.5 / sigma**2))

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        return self._integrals(edges, *parameters)[0]

    def _integrals(
        self, edges: Floats, mean: Floats, sigma: Floats
    ) -> tuple[Floats, Floats, Floats]:
        z, lift = (edges - mean) / sigma, self._lift(mean, sigma)
        heights = np.exp(lift - 0.5 * z * z)
        tails = 0.5 * heights * erfcx(np.abs(z) * np.sqrt(0.5))
        return ROOT_TWO_PI * sigma * between_tails(z, tails, np.exp(lift)), z, heights

    def density_gradient(self, x: Floats, /, *parameters: Floats) -> Gradient:
        mean, sigma = parameters
        z = (x - mean) * (1 / sigma)
        density = np.exp(self._lift(mean, sigma) - 0.5 * z * z)
        by_mean = density * z * (1 / sigma)
        return density, (by_mean, by_mean * z)

    def integrals_gradient(self, edges: Floats, /, *parameters: Floats) -> Gradient:
        integrals, z, heights = self._integrals(edges, *parameters)
        return integrals, (-np.diff(heights), integrals / parameters[1] - np.diff(z * heights))


class DoubleGauss(Peak):
    """Two Gaussians of one mean; ``fraction`` of the whole area belongs to the first."""

    parameters = ("mean", "sigma1", "sigma2", "fraction")
    widths = ("sigma1", "sigma2")

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        mean, sigma1, sigma2, fraction = parameters
        first, second = (np.exp(-0.5 * ((x - mean) / s) ** 2) / s for s in (sigma1, sigma2))
        return np.asarray(fraction * first + (1 - fraction) * second) / ROOT_TWO_PI

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        mean, sigma1, sigma2, fraction = parameters
        first, second = (normal_integrals((edges - mean) / s) for s in (sigma1, sigma2))
        return fraction * first + (1 - fraction) * second

    def starts(self, hint: Hint) -> Starts:
        pairs = [(0.7, 1.6), (0.9, 3.0), (0.4, 1.1)]
        return [(hint.position, a * hint.sigma, b * hint.sigma, 0.6) for a, b in pairs]

    def limits(self) -> Limits:
        return {**super().limits(), "fraction": (0.0, 1.0)}

    def switches(self) -> Sequence[Mapping[str, float]]:
        return [{"fraction": 1.0}]

    def nested_widths(self) -> Sequence[int]:
        return 1, 2

    def conventional(self, *parameters: float) -> Sequence[float]:
        mean, sigma1, sigma2, fraction = parameters
        return parameters if sigma1 <= sigma2 else (mean, sigma2, sigma1, 1 - fraction)

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return [*super().scales(*parameters)[:3], 0.5]

    def peak(self, *parameters: Floats) -> tuple[Floats, Floats]:
        mean, sigma1, sigma2, fraction = parameters
        share_of_height = fraction * sigma2 / (fraction * sigma2 + (1 - fraction) * sigma1)
        return mean, FWHM_PER_SIGMA * sigma2 * (sigma1 / sigma2) ** share_of_height

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return [around(parameters[0], 2 * sigma) for sigma in parameters[1:3]]


class BifurcatedGauss(Peak):
    """A Gaussian with one width below its maximum, at ``mean``, and another above."""

    parameters = ("mean", "sigma_low", "sigma_high")
    widths = ("sigma_low", "sigma_high")

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        mean, below, above = parameters
        return np.exp(-0.5 * ((x - mean) / np.where(x < mean, below, above)) ** 2)

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        mean, below, above = parameters
        sigma = np.where(edges < mean, below, above)
        z = (edges - mean) / sigma
        return ROOT_TWO_PI * between_tails(z, sigma * ndtr(-np.abs(z)), (below + above) / 2)

    def starts(self, hint: Hint) -> Starts:
        return [(hint.position, hint.sigma, hint.sigma)]

    def peak(self, *parameters: Floats) -> tuple[Floats, Floats]:
        mean, below, above = parameters
        return mean, FWHM_PER_SIGMA * (below + above) / 2


class DoubleCrystalBall(Peak):
    """A Gaussian that goes over smoothly into a power law |z|^−n beyond alpha σ on each side."""

    parameters: tuple[str, ...] = ("mean", "sigma", "alpha_low", "n_low", "alpha_high", "n_high")
    sides: tuple[int, ...] = (-1, 1)

    def _tails(self, parameters: Sequence[Floats]) -> list[tuple[int, Floats, Floats]]:
        return list(zip(self.sides, parameters[2::2], parameters[3::2], strict=True))

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        z = (x - parameters[0]) / parameters[1]
        exponent = -0.5 * z * z
        for side, alpha, n in self._tails(parameters):
            beyond = np.maximum(side * z - alpha, 0)
            tail = -0.5 * alpha**2 - n * np.log1p(alpha / n * beyond)
            exponent = np.where(beyond > 0, tail, exponent)
        return np.exp(exponent)

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        return self._integrals(edges, parameters, derivatives=False)[0]

    def integrals_gradient(self, edges: Floats, /, *parameters: Floats) -> Gradient:
        return self._integrals(edges, parameters, derivatives=True)

    def _integrals(
        self, edges: Floats, parameters: Sequence[Floats], derivatives: bool
    ) -> Gradient:
        """A tail is exp(−alpha²/2 − n u) with u = ln(1 + alpha/n × the distance beyond alpha)."""
        sigma = parameters[1]
        core = z = (edges - parameters[0]) / sigma
        total: Any = 0.0
        fall: Any = 0.0
        by_tails = []
        for side, alpha, n in self._tails(parameters):
            core = side * np.minimum(side * core, alpha)
            u = np.log1p(alpha / n * np.maximum(side * z - alpha, 0))
            near, length = u[..., 1:] if side < 0 else u[..., :-1], side * np.diff(u)
            height = n / alpha * np.exp((1 - n) * near - 0.5 * alpha**2) * length
            rise = (1 - n) * length + 1e-200
            mean_height = np.expm1(rise) / rise
            area = height * mean_height
            total = total + area
            if derivatives:
                fall = fall + n * u
                # The tail's mean u in each bin, and its integral of exp(−u).
                exact = (1 + (rise - 1) * mean_height) / (rise * mean_height)
                mean_u = near + length * np.where(np.abs(rise) < 1e-4, 0.5 + rise / 12, exact)
                damped = -np.exp(-0.5 * alpha**2 - n * near) * np.expm1(-n * length) / alpha
                beyond = sigma * (area - damped)
                by_tails += [-(alpha + n / alpha) * beyond, beyond - sigma * area * mean_u]
        integrals = np.asarray(sigma * (total + ROOT_TWO_PI * normal_integrals(core)))
        if not derivatives:
            return integrals, ()
        heights = np.exp(-0.5 * core * core - fall)
        return integrals, (-np.diff(heights), integrals / sigma - np.diff(z * heights), *by_tails)

    def density_gradient(self, x: Floats, /, *parameters: Floats) -> Gradient:
        z, density = (x - parameters[0]) / parameters[1], self.density(x, *parameters)
        fall, by_tails = z, []
        for side, alpha, n in self._tails(parameters):
            stretch = alpha / n * np.maximum(side * z - alpha, 0)
            share = stretch / (1 + stretch)
            fall = np.where(stretch > 0, side * alpha * (1 - share), fall)
            by_tails += [-(alpha + n / alpha) * share, share - np.log1p(stretch)]
        by_mean = density * fall / parameters[1]
        return density, (by_mean, by_mean * z, *(density * slope for slope in by_tails))

    def starts(self, hint: Hint) -> Starts:
        tails = [(1.5, 4.0), (0.8, 4.0)]
        return [(hint.position, 0.9 * hint.sigma, *tail * len(self.sides)) for tail in tails]

    def limits(self) -> Limits:
        tails = [ALPHA_LIMITS, POWER_LIMITS] * len(self.sides)
        return {**super().limits(), **dict(zip(self.parameters[2:], tails, strict=True))}

    def switches(self) -> Sequence[Mapping[str, float]]:
        return [{alpha: ALPHA_LIMITS[1]} for alpha in self.parameters[2::2]]

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        mean, sigma = parameters[:2]
        joints = [mean + side * alpha * sigma for side, alpha, _ in self._tails(parameters)]
        return [*super().landmarks(*parameters), *joints]


class CrystalBall(DoubleCrystalBall):
    """A Crystal Ball with one power-law tail, on the ``low`` or the ``high`` side."""

    parameters = ("mean", "sigma", "alpha", "n")

    def __init__(self, low: float, high: float, *, tail: str = "low") -> None:
        super().__init__(low, high)
        if tail not in ("low", "high"):
            raise HepfitError(f"tail must be 'low' or 'high', not {tail!r}", key=("tail",))
        self.sides = (-1,) if tail == "low" else (1,)
