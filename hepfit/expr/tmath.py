"""The distributions of ROOT's TMath, with its arguments, defaults and values at the edges."""

from collections.abc import Callable
from typing import Any

import numpy as np


def _gaus(x: Any, mean: Any = 0.0, sigma: Any = 1.0, norm: Any = 0.0) -> Any:
    peak = np.exp(-0.5 * np.square((x - mean) / sigma))
    return peak / np.where(norm != 0, np.sqrt(2 * np.pi) * sigma, 1.0)


def _landau(x: Any, location: Any = 0.0, sigma: Any = 1.0, norm: Any = 0.0) -> Any:
    from scipy.stats import landau

    density = landau.pdf((x - location) / sigma, loc=np.log(np.pi / 2), scale=np.pi / 2)
    return np.where(sigma <= 0, 0.0, density / np.where(norm != 0, sigma, 1.0))


def _poisson(x: Any, mean: Any) -> Any:
    from scipy.special import gammaln, xlogy

    return np.where(x < 0, 0.0, np.exp(xlogy(x, mean) - mean - gammaln(x + 1)))


def _breit_wigner(x: Any, mean: Any = 0.0, gamma: Any = 1.0) -> Any:
    return gamma / (np.square(x - mean) + np.square(gamma) / 4) / (2 * np.pi)


def _voigt(x: Any, sigma: Any, gamma: Any) -> Any:
    from scipy.special import voigt_profile

    return np.where((sigma < 0) | (gamma < 0), 0.0, voigt_profile(x, sigma, gamma / 2))


def _prob(chi2: Any, ndof: Any) -> Any:
    from scipy.special import chdtrc

    return np.where((ndof < 1) | (chi2 < 0), 0.0, chdtrc(np.trunc(ndof), chi2))


def _freq(x: Any) -> Any:
    from scipy.special import ndtr

    return ndtr(x)


def _norm_quantile(p: Any) -> Any:
    from scipy.special import ndtri

    return ndtri(p)


# The possible numbers of arguments, and the function. Other libraries give these names other
# arguments, so they need their TMath:: in front.
TMATH: dict[str, tuple[tuple[int, ...], Callable[..., Any]]] = {
    "TMath::Gaus": ((1, 2, 3, 4), _gaus),
    "TMath::Landau": ((1, 2, 3, 4), _landau),
    "TMath::Poisson": ((2,), _poisson),
    "TMath::PoissonI": ((2,), lambda x, mean: _poisson(np.trunc(x), mean)),
    "TMath::BreitWigner": ((1, 2, 3), _breit_wigner),
    "TMath::Voigt": ((3,), _voigt),
    "TMath::Prob": ((2,), _prob),
    "TMath::Freq": ((1,), _freq),
    "TMath::NormQuantile": ((1,), _norm_quantile),
}
