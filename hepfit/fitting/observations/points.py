"""Points with errors of any kind, or none."""

from typing import Any

import numpy as np

from hepfit.core.arrays import as_floats, flat_arrays
from hepfit.core.errors import HepfitError, suggest
from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Given, Mask
from hepfit.fitting.costs.xy_points import PointsCost
from hepfit.fitting.models import CurveModel, Domain
from hepfit.fitting.observations.base import Observed, in_windows
from hepfit.fitting.options import Region


def observe_points(
    x: Any, y: Any, model: Any, yerr: Any, xerr: Any, covariance: Any, region: Region, given: Given
) -> Observed:
    variables, y = _coordinates(x, y)
    first = next(iter(variables.values()))
    if len(variables) > 1 and (region.range or region.exclude or region.blind):
        raise HepfitError("range, exclude and blind need a single variable: cut the points instead")
    inside = in_windows(first, (region.range or (-np.inf, np.inf),), True)
    hidden = in_windows(first, region.blind, True)
    used = inside & ~hidden & ~in_windows(first, region.exclude, True)
    if not used.any():
        raise HepfitError("no point is left to fit" if len(y) else "there are no points to fit")
    _refuse(~np.isfinite(y) & used, "y", "NaN or infinite")

    x_bars = _x_bars(xerr, variables, used)
    x_errors = {name: bars.mean(0)[used] for name, bars in x_bars.items() if bars[:, used].any()}
    cholesky = None
    if covariance is not None:
        if yerr is not None or x_errors:
            raise HepfitError("a covariance matrix holds all errors: give no yerr or xerr with it")
        bars, cholesky = _from_covariance(covariance, used)
    elif yerr is not None:
        bars = _bars(yerr, "yerr", used)
    else:
        bars = np.zeros((2, len(y)))
    estimated = yerr is None and covariance is None and not x_errors
    if not estimated:
        spread = bars.min(0) + sum(bars.mean(0) for bars in x_bars.values())
        _refuse((spread == 0) & used, "yerr", "zero", ": cut those points, or give them an error")
    down, up = np.ones((2, used.sum())) * (np.std(y[used]) or 1.0) if estimated else bars[:, used]

    span = region.range or (first.min(), first.max())
    windows = list(region.exclude + region.blind)
    domain = Domain.of(span[0], span[1], windows) if region.range or windows else None
    fitted = {name: values[used] for name, values in variables.items()}
    term = PointsCost(
        model=CurveModel(model, fitted, domain=domain, given=given),
        x=fitted,
        y=y[used],
        down=down,
        up=up,
        x_errors=x_errors,
        cholesky=cholesky,
        estimated=estimated,
    )
    y = np.where(hidden, np.nan, y)
    left, right = x_bars.get(next(iter(variables)), np.zeros((2, len(y))))
    columns = {"x": first, "x_low": first - left, "x_high": first + right, "used": used}
    columns |= {"y": y, "y_low": y - bars[0], "y_high": y + bars[1], "per_width": np.ones(len(y))}
    shown: dict[str, Any] = {
        "kind": "points",
        "range": span,
        "exclude": region.exclude,
        "blind": region.blind,
    }
    shown |= {"variables": tuple(variables), "label": next(iter(variables)), "y_label": "y"}
    return Observed(term, shown | {name: values[inside] for name, values in columns.items()})


def _coordinates(x: Any, y: Any) -> tuple[dict[str, Floats], Floats]:
    named = {str(name): x[name] for name in x} if has_names(x) else {"x": x}
    if not named or y is None or any(values is None for values in named.values()):
        raise HepfitError("points need both x and y")
    for name, values in named.items():
        if getattr(values, "ndim", 1) > 1 and isinstance(values, np.ndarray):
            raise HepfitError(f"{name} has shape {values.shape}: give several variables as a dict")
    # A variable may itself be called y.
    y_name = "the y values" if "y" in named else "y"
    arrays = flat_arrays(**named, **{y_name: y})
    variables = {name: as_floats(arrays[name], name) for name in named}
    for name, values in variables.items():
        _refuse(~np.isfinite(values), name, "NaN or infinite")
    return variables, as_floats(arrays[y_name], "y")


def has_names(x: Any) -> bool:
    """A mapping or a DataFrame, but not a Series."""
    return hasattr(x, "keys") and getattr(x, "ndim", 2) == 2


def _bars(errors: Any, name: str, used: Mask) -> Floats:
    """(down, up) from one number, one per point, or a pair of one per point."""
    if isinstance(errors, np.ma.MaskedArray):
        errors = np.where(errors.mask, np.nan, errors.data)
    values = as_floats(errors, name)
    if values.shape not in ((), (len(used),), (2, len(used)), (2, 1)):
        raise HepfitError(
            f"{name} has shape {values.shape}, for {len(used)} points: "
            "give one number, one per point, or a pair (down, up) of such arrays",
            key=(name,),
        )
    bars = np.broadcast_to(values, (2, len(used)))
    _refuse(~np.isfinite(bars).all(0) & used, name, "NaN or infinite")
    # HEPData writes a down error with its sign: +0.2, -0.1.
    if values.ndim == 2 and (bars[0, used] <= 0).all():
        bars = np.array([np.abs(bars[0]), bars[1]])
    hint = ": a pair is (down, up), where down may be signed" if values.ndim == 2 else ""
    _refuse((bars < 0).any(0) & used, name, "negative", hint)
    return bars


def _x_bars(xerr: Any, variables: dict[str, Floats], used: Mask) -> dict[str, Floats]:
    if xerr is None:
        return {}
    if not has_names(xerr):
        if len(variables) > 1:
            raise HepfitError("with several variables, xerr maps their names to errors")
        xerr = {next(iter(variables)): xerr}
    for name in xerr:
        if name not in variables:
            raise HepfitError(f"xerr names no variable: '{name}'{suggest(name, variables)}")
    return {name: _bars(xerr[name], "xerr", used) for name in xerr}


def _from_covariance(covariance: Any, used: Mask) -> tuple[Floats, Floats]:
    matrix = as_floats(covariance, "the covariance")
    if matrix.shape != (len(used), len(used)):
        raise HepfitError(f"the covariance has shape {matrix.shape}, for {len(used)} points")
    part = matrix[np.ix_(used, used)]
    sigma = np.sqrt(np.abs(np.diag(part)))
    if not np.isfinite(part).all():
        raise HepfitError("the covariance holds NaN or infinite numbers")
    if (np.abs(part - part.T) > 1e-6 * np.outer(sigma, sigma)).any():
        raise HepfitError("the covariance is not symmetric")
    try:
        cholesky = np.asarray(np.linalg.cholesky(part), float)
    except np.linalg.LinAlgError:
        cholesky = np.zeros_like(part)
    if not (np.diag(cholesky) > 1e-7 * sigma).all():
        raise HepfitError(
            "the covariance is not positive definite: if the points are normalised, leave one out"
        )
    return np.tile(np.sqrt(np.abs(np.diag(matrix))), (2, 1)), cholesky


def _refuse(bad: Mask, name: str, fault: str, advice: str = "") -> None:
    if bad.any():
        raise HepfitError(
            f"{name} is {fault} at {bad.sum()} of {len(bad)} points, "
            f"first at index {bad.argmax()}{advice}"
        )
