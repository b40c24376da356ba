"""Judging a predictor against the truth."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from hepfit.core.arrays import as_floats, finite_weights, flat_arrays
from hepfit.core.errors import HepfitError, suggest, under
from hepfit.core.variable import Axis, Variable
from hepfit.regression.moments import Moments
from hepfit.regression.residual_sums import MAX_AGAINST_BINS, AgainstSums, ResidualSums
from hepfit.regression.residuals_result import (
    BinnedSpread,
    PredictionPlane,
    Residuals,
    ResidualsAgainst,
    Spread,
)
from hepfit.regression.robust_widths import heavy_tie

_LARGEST = 1e60  # errors need fourth powers, summed in float64
_CHUNK = 2**17


def residuals(
    actual: Any,
    predicted: Any,
    sigma: Any = None,
    n_parameters: int | None = None,
    *,
    weight: Any = None,
    against: Mapping[str, Mapping[str, Any]] | None = None,
    label: str = "",
    unit: str = "",
) -> Residuals:
    """The bias and resolution of a predictor, from its residuals: predicted − actual.

    Centre and width are measured in three ways: by moments, by quantiles, and by a Gaussian fit to
    the core. Their errors assume independent entries, but not Gaussian residuals.

    Args:
        actual: The true values: a flat or jagged array, a Series or a list.
        predicted: The predicted values.
        sigma: The uncertainty of each prediction. It gives the pulls and χ².
        n_parameters: How many parameters were fitted to these same entries, counting the intercept.
            It gives the adjusted R², and lowers ndof.
        weight: A weight for each entry. It may be negative.
        against: Repeats the measurement in bins: ``{"pt": {"value": array, "bins": edges}}``, also
            with ``range``, ``label`` and ``unit``.
        label: The predicted quantity, for plots.
        unit: Its unit.

    Returns:
        The `Residuals`.

    Example:
        >>> quality = hf.residuals(events["mass_true"].array(), mass, unit="GeV")
        >>> round(quality.resolution, 1)
        1.4
    """
    if n_parameters is not None and not (
        isinstance(n_parameters, int | np.integer) and n_parameters >= 0
    ):
        raise HepfitError(f"n_parameters must be a whole number from 0 up, not {n_parameters!r}")
    arrays = {"actual": actual, "predicted": predicted, "sigma": sigma, "weight": weight}
    sums = ResidualSums()
    _fill(sums, arrays)
    binned = {}
    for name, variable in (against or {}).items():
        if not isinstance(variable, Mapping) or not {"value", "bins"} <= variable.keys():
            raise HepfitError(f"against: {name} needs a dict with 'value' and 'bins'")
        if unknown := [key for key in variable if key not in Variable.model_fields]:
            hint = suggest(str(unknown[0]), Variable.model_fields)
            raise HepfitError(f"against: {name} has an unknown key '{unknown[0]}'{hint}")
        with under("against", name):
            axis = Variable.model_construct(**{**variable, "value": name}).axis(MAX_AGAINST_BINS)
        binned[name] = AgainstSums(axis.edges), axis
        _fill(binned[name][0], arrays | {"value": variable["value"]})
    return judge(sums, binned, n_parameters, label, unit)._announced()


def _fill(sums: ResidualSums | AgainstSums, arrays: dict[str, Any]) -> None:
    columns = flat_arrays(**arrays)
    weight = finite_weights(columns.pop("weight", None))
    sigma = as_floats(columns.get("sigma", 1.0), "sigma")
    if bad := np.count_nonzero(~((sigma > 0) & (sigma < np.inf))):
        raise HepfitError(f"sigma holds {bad} values that are not positive and finite")
    for start in range(0, len(columns["actual"]), _CHUNK):
        rows = slice(start, start + _CHUNK)
        chunk = {name: column[rows] for name, column in columns.items()}
        sums.fill(chunk, None if weight is None else weight[rows])


def judge(
    sums: ResidualSums,
    against: Mapping[str, tuple[AgainstSums, Axis]],
    n_parameters: int | None,
    label: str,
    unit: str,
    warnings: tuple[str, ...] = (),
) -> Residuals:
    """The result from filled accumulators."""
    notes = [*warnings, *(f"{n} entries {why}" for why, n in sums.left_out.items() if n)]
    if sums.largest and not 1 / _LARGEST < sums.largest < _LARGEST:
        raise HepfitError(
            f"the values reach {sums.largest:.3g}, outside {1 / _LARGEST:g} to {_LARGEST:g}: "
            "rescale them, or cut away those that mark a missing value"
        )
    moments = sums.kinds["residual"].moments
    whole = sums.kinds["residual"].distribution("Predicted − actual", unit)
    if whole is None:
        cause = (
            "the weights do not sum to more than 0" if moments.entries else "there are no entries"
        )
        raise HepfitError("; ".join([cause, *notes]))
    pulls = sums.kinds["pulls"].distribution("(Predicted − actual) / σ")
    goodness = _explained(moments, n_parameters, notes)
    if pulls is not None:
        goodness |= _chi2(sums.kinds["pulls"].moments, n_parameters or 0, notes)
    if moments.mean({(2, 0): 1}) < 0:
        notes.append("negative weights make the variance negative, so there is no resolution")
    beyond_rounding = whole.resolution > 1e-12 * sums.largest
    if beyond_rounding and (tie := heavy_tie(sums.kinds["residual"].cells())):
        notes.append(
            f"{100 * tie[1]:.3g}% of the residuals are exactly {tie[0]:g}: with such ties the "
            "quantiles and the core move in steps, and their errors do not hold"
        )
    binned = {name: _against(name, *parts, notes) for name, parts in against.items()}
    x_edges, y_edges, values = sums.plane.histogram()
    return Residuals(
        **dict(whole),
        **goodness,
        effective_entries=moments.effective_entries,
        n_parameters=n_parameters,
        label=label,
        unit=unit,
        relative=sums.kinds["relative"].distribution("(Predicted − actual) / actual"),
        pulls=pulls,
        against=binned,
        plane=PredictionPlane(actual_edges=x_edges, predicted_edges=y_edges, values=values),
        warnings=tuple(notes),
    )


def _explained(moments: Moments, n_parameters: int | None, notes: list[str]) -> dict[str, Any]:
    """The sums of squares and what follows from them. In ``moments``, x is the residual."""
    total, entries, bias = moments.sum_of_weights, moments.effective_entries, moments.means[0]
    squared_residual = {(2, 0): 1, (1, 0): 2 * bias, (0, 0): bias**2}
    mse, variance = moments.mean(squared_residual), moments.mean({(0, 2): 1})
    rmse = math.sqrt(mse) if mse >= 0 else math.nan
    r2 = r2_error = math.nan
    if variance > 0:
        r2 = 1 - mse / variance
        r2_error = moments.error({**squared_residual, (0, 2): r2 - 1}) / variance
    else:
        cause = "have a negative variance" if variance < 0 else "do not vary"
        notes.append(f"the actual values {cause}, so R² is undefined")
    adjusted = adjusted_error = None
    if n_parameters is not None:
        if not (enough := entries > n_parameters):
            notes.append(
                f"{entries:g} entries are too few for an adjusted R² with {n_parameters} parameters"
            )
        penalty = (entries - 1) / (entries - n_parameters) if enough else math.nan
        adjusted, adjusted_error = 1 - (1 - r2) * penalty, r2_error * penalty
    return {
        "sse": total * mse,
        "ssr": total * (mse + variance + moments.mean({(1, 1): 2})),
        "sst": total * variance,
        "r2": r2,
        "r2_error": r2_error,
        "adjusted_r2": adjusted,
        "adjusted_r2_error": adjusted_error,
        "rmse": rmse,
        "rmse_error": rmse and moments.error(squared_residual) / (2 * rmse),
    }


def _chi2(pulls: Moments, n_parameters: int, notes: list[str]) -> dict[str, Any]:
    """Σ w·pull², scaled by Σw/Σw² to the mean and variance of a χ² (Satterthwaite)."""
    from scipy.special import chdtrc

    chi2 = pulls.effective_entries * (pulls.mean({(2, 0): 1}) + pulls.means[0] ** 2)
    ndof = pulls.effective_entries - n_parameters
    if ndof <= 0:
        notes.append("no degrees of freedom are left, so there is no p-value")
        return {"chi2": chi2, "ndof": ndof, "reduced_chi2": math.nan, "pvalue": math.nan}
    return {"chi2": chi2, "ndof": ndof, "reduced_chi2": chi2 / ndof, "pvalue": chdtrc(ndof, chi2)}


def _against(name: str, sums: AgainstSums, axis: Axis, notes: list[str]) -> ResidualsAgainst:
    def arrays(kind: str) -> dict[str, Any]:
        found = [sums[number].kinds[kind].estimates() for number in range(len(axis.centres))]
        return {field: [each[field] for each in found] for field in Spread.model_fields}

    residual, relative, pulls = map(arrays, ("residual", "relative", "pulls"))
    if sums.nan:
        notes.append(f"{sums.nan} entries have a NaN {name} and are in none of its bins")
    if empty := np.count_nonzero(np.isnan(residual["bias"])):
        notes.append(f"{empty} bins of {name} are empty or have no positive sum of weights")
    return ResidualsAgainst(
        **residual,
        **dict(axis),
        relative=BinnedSpread(**relative) if any(relative["entries"]) else None,
        pulls=BinnedSpread(**pulls) if any(pulls["entries"]) else None,
    )
