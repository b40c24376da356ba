"""Profile-likelihood intervals, scans and contours, by Minuit."""

import warnings
from typing import Any

import numpy as np

from hepfit.fitting.covariance import errors_of
from hepfit.fitting.minimum import Minimum
from hepfit.fitting.minuit import Frame
from hepfit.fitting.records import Contour, Profile, Window

PROFILE_POINTS = 41
PROFILE_SIGMAS = 3.0
CONTOUR_POINTS = 80
CONTOUR_LEVELS = (0.6827, 0.9545)


def _scanner(found: Minimum, names: list[str]) -> tuple[Frame, Any, list[int]]:
    """Minuit at the minimum, with the named parameters as its first coordinates.

    With weights, the cost is scaled so that it rises by 1 at the sandwich error.
    """
    indices = [found.problem.parameters.free_names.index(name) for name in names]
    frame = Frame(found.problem, found.x, found.cost, found.cost_root, indices)
    minuit = frame.minuit()
    ratios = errors_of(found.root)[indices] / errors_of(found.cost_root)[indices]
    minuit.errordef = float(np.mean(ratios**2)) or 1.0
    minuit.tol = 0.01
    return frame, minuit.migrad(), indices


def minos_interval(found: Minimum, name: str) -> Window | None:
    """Where the profile has risen by 1, or the limit if that comes first. None if MINOS fails."""
    frame, minuit, (index,) = _scanner(found, [name])
    if not minuit.valid:
        return None
    result = minuit.minos(0).merrors[0]
    if not result.is_valid:
        return None
    low, high = frame.to_x(index, minuit.values[0] + np.array([result.lower, result.upper]))
    return (
        float(frame.low[index] if result.at_lower_limit else low),
        float(frame.high[index] if result.at_upper_limit else high),
    )


def profile(found: Minimum, name: str) -> Profile:
    """Out to three times the MINOS errors. NaN where the other parameters found no minimum."""
    frame, minuit, (index,) = _scanner(found, [name])
    value, error = found.x[index], errors_of(found.root)[index]
    ends = np.array(minos_interval(found, name) or (value - error, value + error))
    ends = np.clip(value + PROFILE_SIGMAS * (ends - value), frame.low[index], frame.high[index])
    values = np.linspace(*ends, PROFILE_POINTS)
    with warnings.catch_warnings(action="ignore"):
        _, rise, good = minuit.mnprofile(0, grid=frame.to_z(index, values))
    good &= rise < 1e7
    return Profile(values=values, rise=np.where(good, rise / minuit.errordef, np.nan))


def contour(found: Minimum, names: tuple[str, str]) -> Contour:
    """A level that Minuit cannot trace is left out."""
    frame, minuit, indices = _scanner(found, list(names))
    curves = {}
    for level in CONTOUR_LEVELS if minuit.valid else ():
        z = np.reshape(minuit.mncontour(0, 1, cl=level, size=CONTOUR_POINTS), (-1, 2))
        if len(z) > CONTOUR_POINTS // 4:
            curves[level] = np.transpose([frame.to_x(i, z[:, k]) for k, i in enumerate(indices)])
    return Contour(parameters=names, levels=tuple(curves), points=tuple(curves.values()))
