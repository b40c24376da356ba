"""The data beside the fitted model, as everything that a plot needs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.deviance import TINY
from hepfit.fitting.costs.efficiency import EfficiencyCost, bin_average, nodes_in
from hepfit.fitting.fit_records import Dataset, FittedCurve, Sign
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.models import Model, Spectrum

CURVE_POINTS = 500


def dataset_of(found: Minimum, key: str, shown: dict[str, Any], sign: Sign) -> Dataset:
    term, columns = found.problem.terms[key].binned, found.problem.columns[key]
    theta, model, used = found.values[columns], term.model, shown["used"]

    def propagated(function: Callable[[Floats], Floats]) -> tuple[Floats, Floats]:
        return found.propagate(lambda values: function(values[..., columns]))

    def spread(values: Floats) -> Floats:
        full = np.full(len(used), np.nan)
        full[used] = values
        return full

    fitted = term.expected(theta)
    sigma = np.sqrt(np.maximum(term.variance(theta, fitted), TINY))
    residuals = (term.y - fitted) * (1 if sign == "data-model" else -1)
    per_entry = term.total if isinstance(term, EfficiencyCost) else 1.0

    several = len(shown.get("variables", "x")) > 1
    expected, error = propagated(term.expected if several else _at_entries(model, shown))
    curve = None
    if not several and shown["range"][0] < shown["range"][1]:
        x = _grid(model, theta, *shown["range"])
        unit = shown.get("bin_width") or 1.0
        y, band = propagated(lambda theta: model.values(theta, x) * unit)
        components = {name: own * unit for name, own in model.part_values(theta, x).items()}
        curve = FittedCurve(
            x=x, y=y, error=band, components=components if len(components) > 1 else {}
        )
    return Dataset(
        **shown,
        model=model.description,
        expected=expected,
        expected_error=error,
        sigma=spread(sigma / per_entry),
        residuals=spread(residuals / per_entry),
        pulls=spread(residuals / sigma),
        curve=curve,
    )


def _at_entries(model: Model, shown: dict[str, Any]) -> Callable[[Floats], Floats]:
    """The model in every bin, or at every point, that is shown."""
    if isinstance(model, Spectrum):
        return lambda theta: model.counts(theta, shown["edges"])
    if shown["kind"] == "efficiency":
        nodes = nodes_in(shown["x_low"], shown["x_high"])
        return lambda theta: bin_average(model.values(theta, nodes))
    return lambda theta: model.values(theta, shown["x"])


def _grid(model: Model, theta: Floats, low: float, high: float) -> Floats:
    """Fine enough for narrow peaks, and for a logarithmic axis where the range invites one."""
    grids = [np.linspace(low, high, CURVE_POINTS)]
    if low > 0 and high > 30 * low:
        grids.append(np.geomspace(low, high, CURVE_POINTS // 2)[1:-1])
    for peak in model.peaks(theta):
        if peak.fwhm < (high - low) / 20:
            grids.append(peak.position + peak.fwhm * np.linspace(-3, 3, 121))
    x = np.unique(np.concatenate(grids))
    return x[(x >= low) & (x <= high)]
