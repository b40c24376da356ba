"""The Hypatia peak: Martínez Santos and Dupertuis, Nucl. Instrum. Meth. A 764 (2014) 150."""

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np
from scipy.special import beta as beta_function
from scipy.special import exprel, kve, stdtr

from hepfit.core.results import Floats
from hepfit.fitting.shapes.base import Hint, Limits, Starts, between_tails
from hepfit.fitting.shapes.gaussians import ALPHA_LIMITS, POWER_LIMITS, Peak


class Hypatia(Peak):
    """A generalised hyperbolic core with a power-law tail on each side, as RooHypatia2."""

    parameters = (
        *("mean", "sigma", "lambda", "zeta", "beta"),
        *("alpha_low", "n_low", "alpha_high", "n_high"),
    )
    is_costly = True
    held = MappingProxyType({"zeta": 0.0, "beta": 0.0})

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        mean, sigma, order, zeta, beta, *tails = parameters
        z = (x - mean) / sigma
        inner = np.clip(z, -tails[0], tails[2])
        logs = _core(inner, order, zeta)[0] - _core(np.zeros(1), order, zeta)[0]
        logs = logs + beta * sigma * inner
        for side, alpha, n in zip((-1, 1), tails[::2], tails[1::2], strict=True):
            fall = _core(alpha, order, zeta)[1] - side * beta * sigma
            logs = logs - n * np.log1p(fall / n * np.maximum(side * z - alpha, 0))
        return np.asarray(np.exp(logs))

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        """With zeta and beta at 0, the core is Student's t."""
        mean, sigma, order, zeta, beta, *tails = parameters
        if zeta.any() or beta.any():
            return super().integrals(edges, *parameters)
        z = (edges - mean) / sigma
        inner = np.clip(z, -tails[0], tails[2])
        beyond = stdtr(-2 * order, -np.sqrt(-2 * order) * np.abs(inner))
        total = beta_function(0.5, -order) * between_tails(inner, beyond)
        for side, alpha, n in zip((-1, 1), tails[::2], tails[1::2], strict=True):
            at_joint, fall = _core(alpha, order, zeta)
            u = np.log1p(fall / n * np.maximum(side * z - alpha, 0))
            near, length = u[..., 1:] if side < 0 else u[..., :-1], side * np.diff(u)
            height = n / fall * np.exp(at_joint + (1 - n) * near)
            total = total + height * length * exprel((1 - n) * length)
        return np.asarray(sigma * total)

    def starts(self, hint: Hint) -> Starts:
        return [
            (hint.position, width * hint.sigma, order, 0.1, 0.0, *tail * 2)
            for width, order in ((2.2, -2.5), (3.3, -5.0), (1.0, -2.5))
            for tail in ((1.0, 3.0), (2.0, 3.0))
        ]

    def limits(self) -> Limits:
        tails = dict(zip(self.parameters[5:], [ALPHA_LIMITS, POWER_LIMITS] * 2, strict=True))
        return {**super().limits(), "lambda": (-20.0, 20.0), "zeta": (1e-6, 1e3), **tails}

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        place, sigma, order, zeta, _, *tails = super().scales(*parameters)
        return [place, sigma, order + 1, zeta, 1 / sigma, *tails]

    def peak(self, *parameters: Floats) -> tuple[Floats, Floats]:
        mean, sigma, order, zeta = parameters[:4]
        half = np.sqrt(2 ** (1 / (0.5 - np.minimum(order, 0))) - 1)
        return mean, 2 * sigma * np.where(zeta > 0, 1.0, half)

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        mean, sigma = parameters[:2]
        joints = [mean - parameters[5] * sigma, mean + parameters[7] * sigma]
        return [*super().landmarks(*parameters), *joints]


def _core(z: Floats, order: Floats, zeta: Floats) -> tuple[Floats, Floats]:
    """The logarithm of the symmetric core at z = (x − mean)/sigma, and minus its slope.

    With zeta above 0, sigma is the core's standard deviation. At 0 it is the paper's δ.
    """
    power, squared = order - 0.5, 1 + z * z
    logs, fall = np.where(order < 0, power, np.nan) * np.log(squared), -2 * power * z / squared
    if not (zeta > 0).any():
        return logs, fall
    ratio = kve(order + 1, zeta) / kve(order, zeta)
    rate, distance = np.sqrt(zeta * ratio), np.sqrt(zeta / ratio + z * z)
    bessel = kve(power, rate * distance)
    return (
        np.where(zeta > 0, power * np.log(distance) + np.log(bessel) - rate * distance, logs),
        np.where(zeta > 0, rate * z / distance * kve(power - 1, rate * distance) / bessel, fall),
    )
