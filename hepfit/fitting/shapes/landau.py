"""Energy loss in a thin layer: the Landau distribution, plain and smeared."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import ndtr
from scipy.stats import landau

from hepfit.core.results import Floats
from hepfit.fitting.shapes.base import FWHM_PER_SIGMA, Hint, Starts, between_tails
from hepfit.fitting.shapes.gaussians import ROOT_TWO_PI, Peak

# Landau's φ(λ), as in CERNLIB and ROOT, in SciPy's parametrisation. The methods that SciPy
# documents for subclasses are called directly: its checks of arguments would double a fit's time.
_LOCATION, _SCALE = np.log(np.pi / 2), np.pi / 2
_MODE, _FWHM = -0.2227829812564085, 4.018646
# Below this λ the density is under 1e-63.
_LEAST = -6.0
_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(64)
_BLOCK = 1024


def _standard(lam: Floats) -> Floats:
    # SciPy gives NaN at infinity.
    return np.asarray(np.clip((lam - _LOCATION) / _SCALE, -1e300, 1e300))


def _pdf(lam: Floats) -> Floats:
    return np.asarray(landau._pdf(_standard(lam)) / _SCALE)


def _tail(lam: Floats, below: np.typing.NDArray[np.bool_]) -> Floats:
    """The probability below λ where ``below`` is true, and above it elsewhere."""
    lower = np.broadcast_to(below, lam.shape)
    standard, tails = _standard(lam), np.empty(lam.shape)
    tails[lower] = landau._cdf(standard[lower])
    tails[~lower] = landau._sf(standard[~lower])
    return tails


class Landau(Peak):
    """φ(λ), λ = (x − mpv)/scale − 0.22278, so that ``mpv`` is the most probable value."""

    parameters: tuple[str, ...] = ("mpv", "scale")
    widths: tuple[str, ...] = ("scale",)

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        mpv, scale = parameters
        return _pdf((x - mpv) / scale + _MODE) / scale

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        lam = (edges - parameters[0]) / parameters[1] + _MODE
        return between_tails(lam, _tail(lam, lam < 0))

    def starts(self, hint: Hint) -> Starts:
        return [(hint.position - 0.3 * hint.sigma, 0.5 * hint.sigma)]

    def peak(self, *parameters: Floats) -> tuple[Floats, Floats]:
        return parameters[0], _FWHM * parameters[1]


class LandauGauss(Landau):
    """A Landau, whose own most probable value is ``mpv``, convolved with a Gaussian."""

    parameters = ("mpv", "scale", "sigma")
    widths = ("scale", "sigma")

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        mpv, scale, sigma = parameters
        return _smear(lambda lam, _: _pdf(lam), (x - mpv) / scale + _MODE, sigma / scale) / scale

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        mpv, scale, sigma = parameters
        lam, ratio = (edges - mpv) / scale + _MODE, sigma / scale
        tails = _smear(lambda at, centre: _tail(at, centre < 0), lam, ratio)
        # The upper tail's integrand is 1, not 0, where the Landau has not yet begun.
        return between_tails(lam, tails + np.where(lam < 0, 0.0, ndtr((_LEAST - lam) / ratio)))

    def starts(self, hint: Hint) -> Starts:
        mixes = [(0.35, 0.6), (0.15, 0.9)]
        return [
            (hint.position - 0.4 * hint.sigma, a * hint.sigma, b * hint.sigma) for a, b in mixes
        ]

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return [np.hypot(*parameters[1:]), *parameters[1:]]

    def peak(self, *parameters: Floats) -> tuple[Floats, Floats]:
        mpv, scale, sigma = parameters
        return mpv, np.hypot(_FWHM * scale, FWHM_PER_SIGMA * sigma)


def _smear(function: Callable[[Floats, Floats], Floats], lam: Floats, sigma: Floats) -> Floats:
    """∫ function(u, λ) N(u; λ, sigma) du above the least λ. The function may use λ's sign only."""
    lam, sigma = np.broadcast_arrays(lam, sigma)
    in_sigmas, sigmas = (lam / sigma).ravel(), sigma.ravel()
    smeared = np.empty(lam.size)
    for start in range(0, lam.size, _BLOCK):
        place, width = in_sigmas[start : start + _BLOCK], sigmas[start : start + _BLOCK]
        # Neighbours within the same σ share their nodes, since the function is what takes time.
        middle, is_new = np.floor(place) + 0.5, np.ones(len(place), dtype=bool)
        is_new[1:] = (middle[1:] != middle[:-1]) | (width[1:] != width[:-1])
        centre, width = (middle * width)[is_new, None], width[is_new, None]
        u, weights = _rule(centre, width)
        weights *= function(u, centre) / (ROOT_TWO_PI * width)
        group = np.cumsum(is_new) - 1
        z = (u / width).take(group, axis=0)
        z -= place[:, None]
        z *= z
        z *= -0.5
        smeared[start : start + _BLOCK] = np.vecdot(np.exp(z, out=z), weights.take(group, axis=0))
    return smeared.reshape(lam.shape)


def _rule(centre: Floats, width: Floats) -> tuple[Floats, Floats]:
    """Nodes and weights for Gaussians of this width, within half of it from the centre."""
    # On the steep side, most of the integral comes from nearer the peak.
    pull = np.minimum(np.maximum(width / 2 - centre, 0), 50 * width**2 * (1 + np.abs(centre)))
    ends = np.maximum([centre - 8 * width, centre + 8 * width + pull], _LEAST)
    # Nodes are spaced evenly in asinh: densely on the Landau's rise, ever wider in its tail.
    first, last = np.arcsinh((ends + 2) / 3)
    t = first + (last - first) * (_NODES + 1) / 2
    return 3 * np.sinh(t) - 2, 1.5 * np.cosh(t) * (last - first) * _WEIGHTS
