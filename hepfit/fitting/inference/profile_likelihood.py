"""Profile-likelihood intervals, scans and contours."""

import warnings
from statistics import NormalDist
from typing import Any

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.deviance import TINY
from hepfit.fitting.fit_records import ONE_SIGMA, Contour, Profile, Window
from hepfit.fitting.minimise.covariance import errors_of
from hepfit.fitting.minimise.fisher_scoring import descend
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.minimise.minuit import Frame

PROFILE_POINTS = 41
PROFILE_SIGMAS = 3.0
CONTOUR_POINTS = 120
CONTOUR_LEVELS = (0.6827, 0.9545)


def _plain_root(found: Minimum) -> Floats:
    return found.root if found.plain_root is None else found.plain_root


def _unit_rise(found: Minimum, index: int) -> float:
    """How far the cost rises at a parameter's error: 1, except with weights."""
    return float((errors_of(_plain_root(found)) / errors_of(found.cost_root))[index] ** 2) or 1.0


def _scanner(found: Minimum, name: str, rise: float = 1.0) -> tuple[Frame, Any, int]:
    """Minuit at the minimum, with the named parameter as its first coordinate."""
    index = found.problem.parameters.free_names.index(name)
    frame = Frame(found.problem, found.x, found.cost, found.cost_root, [index])
    minuit = frame.minuit()
    minuit.errordef = rise * _unit_rise(found, index)
    minuit.tol = 0.01
    return frame, minuit.migrad(), index


def minos_interval(found: Minimum, name: str, level: float = ONE_SIGMA) -> Window | None:
    """Where the profile has risen far enough, or the limit if that comes first. None if never."""
    sigmas = NormalDist().inv_cdf((1 + level) / 2)
    if (interval := _profiled_interval(found, name, sigmas**2)) is None:
        return None
    index = found.problem.parameters.free_names.index(name)
    (low, high), value, error = interval, found.x[index], errors_of(found.root)[index]
    if not error > errors_of(_plain_root(found))[index]:
        return interval
    # With few failures the profile covers too rarely. Its longer side goes as far as the error.
    lowest, highest = (limit[index] for limit in found.problem.limits)
    if value - low > high - value:
        return float(np.clip(value - sigmas * error, lowest, low)), high
    return low, float(np.clip(value + sigmas * error, high, highest))


def _profiled_interval(found: Minimum, name: str, rise: float) -> Window | None:
    frame, minuit, index = _scanner(found, name, rise)
    if not minuit.valid:
        return _traced_interval(found, index, rise)
    result = minuit.minos(0).merrors[0]
    low, high = frame.to_x(index, minuit.values[0] + np.array([result.lower, result.upper]))
    lowest, highest, value = frame.low[index], frame.high[index], found.x[index]
    # MINOS calls the side of a limit invalid if the minimum lies on it.
    on_low = result.at_lower_limit or (found.at_limit[index] and value - lowest < highest - value)
    on_high = result.at_upper_limit or (found.at_limit[index] and value - lowest > highest - value)
    if not ((on_low or result.lower_valid) and (on_high or result.upper_valid)):
        return _traced_interval(found, index, rise)
    return float(lowest if on_low else low), float(highest if on_high else high)


def _traced_interval(found: Minimum, index: int, rise: float) -> Window | None:
    """The same crossings by bracketing: MINOS gives up where the profile is far from a parabola."""
    ray = found.cost_root @ found.cost_root[index] / errors_of(found.cost_root)[index]
    ends = _crossings(found, [index], np.array([-ray, ray]), rise * _unit_rise(found, index))
    return None if ends is None else (float(ends[0, 0]), float(ends[1, 0]))


def profile(found: Minimum, name: str) -> Profile:
    """Out to three times the MINOS errors. NaN where the other parameters found no minimum."""
    frame, minuit, index = _scanner(found, name)
    value, error = found.x[index], errors_of(found.root)[index]
    ends = np.array(minos_interval(found, name) or (value - error, value + error))
    ends = np.clip(value + PROFILE_SIGMAS * (ends - value), frame.low[index], frame.high[index])
    values = np.linspace(ends[0], ends[1], PROFILE_POINTS)
    with warnings.catch_warnings(action="ignore"):
        _, rise, good = minuit.mnprofile(0, grid=frame.to_z(index, values))
    good &= rise < 1e7
    return Profile(values=values, rise=np.where(good, rise / minuit.errordef, np.nan))


def contour(found: Minimum, names: tuple[str, str]) -> Contour:
    """Traced along rays from the minimum, all at once: MNCONTOUR gives up where it meets a limit.

    With weights, each ray has the rise that the sandwich covariance gives in its direction
    (Chandler and Bate, Biometrika 94 (2007) 167). A level that does not close is left out.
    """
    pair = [found.problem.parameters.free_names.index(name) for name in names]
    angles = np.linspace(0, 2 * np.pi, CONTOUR_POINTS + 1)[:-1]
    ellipse = np.c_[np.cos(angles), np.sin(angles)] @ np.linalg.qr(_plain_root(found)[pair].T).R
    units = np.maximum(errors_of(found.cost_root)[pair], TINY)
    steps = (ellipse / units) @ np.linalg.pinv(found.cost_root[pair] / units[:, None]).T
    lengths = np.linalg.norm(steps, axis=1)
    rays = steps / lengths[:, None] @ found.cost_root.T
    curves = {}
    for level in CONTOUR_LEVELS:
        rise = -2 * np.log1p(-level) * lengths**2
        if (points := _crossings(found, pair, rays, rise)) is not None:
            curves[level] = np.r_[points, points[:1]]
    return Contour(parameters=names, levels=tuple(curves), points=tuple(curves.values()))


def _crossings(found: Minimum, scanned: list[int], rays: Floats, rise: Any) -> Floats | None:
    """Where on each ray the profile has risen so far, or a scanned parameter meets a limit."""
    low, high = found.problem.limits
    room = (np.where(rays > 0, high, low) - found.x) / rays
    end = np.where(rays != 0, room, np.inf)[:, scanned].min(-1)
    held = np.isin(np.arange(len(found.x)), scanned)
    inside, outside = np.zeros(len(rays)), np.full(len(rays), np.inf)
    distance = np.minimum(np.sqrt(rise), end)
    x = found.x + distance[:, None] * rays
    for _ in range(30):
        x, slope, _ = descend(found.problem, x, 1e-4 * np.min(rise), held=held)
        share = np.maximum(slope.cost - found.cost, 0) / rise
        done = (np.abs(share - 1) < 2e-3) | ((share < 1) & (distance >= end))
        if done.all():
            return x[:, scanned]
        inside, outside = np.where(share < 1, [distance, outside], [inside, distance])
        guess = np.minimum(distance * np.clip(share**-0.5, 0.5, 2), end)
        bracketed = np.where(np.isfinite(outside), (inside + outside) / 2, guess)
        # A parabola's guess, unless that falls in the outer parts of what is still open.
        trusted = np.abs(guess - bracketed) <= 0.4 * (outside - inside)
        distance = np.where(done, distance, np.where(trusted, guess, bracketed))
        x = np.where(held, found.x + distance[:, None] * rays, x)
    return None
