"""What judging a predictor gives. A residual is predicted − actual."""

from collections.abc import Mapping
from typing import Any, Generic, Self, TypeVar

import numpy as np
from pydantic import Field

from hepfit.core.histogram import Histogram
from hepfit.core.results import Array, BulkArray, Record, Result, without_warnings_of
from hepfit.core.systematics import Systematic, shifts_table
from hepfit.core.tables import Cell, Curve, Export, Measurement, Quantity, Table
from hepfit.core.variable import Axis

Number = TypeVar("Number")

# Three ways to measure a centre and a width, each as the names of its two fields.
ESTIMATORS = {
    "moments": ("bias", "resolution"),
    "quantiles": ("median", "half_68"),
    "core": ("core_mean", "core_sigma"),
}
_FIELDS = [name for pair in ESTIMATORS.values() for name in pair]
_HEADINGS = ["bias", "resolution", "median", "half 68% range", "core mean", "core σ"]
KINDS = {"residual": "residual", "relative": "relative residual", "pulls": "pull"}


class Spread(Record, Generic[Number]):
    """The centre and width of some residuals, three ways, each with its standard error.

    ``bias`` and ``resolution`` are the mean and the standard deviation. ``half_68`` is half the
    range between the 15.87% and 84.13% quantiles. The core is a Gaussian fitted within two of its
    own σ around its own mean; ``core_fraction`` is its area over that of the data.
    """

    entries: Number
    bias: Number
    bias_error: Number
    resolution: Number
    resolution_error: Number
    median: Number
    median_error: Number
    half_68: Number
    half_68_error: Number
    core_mean: Number
    core_mean_error: Number
    core_sigma: Number
    core_sigma_error: Number
    core_fraction: Number


class Distribution(Spread[float]):
    """All entries together. The histogram spans the bulk; far tails are in its flow bins."""

    entries: int
    histogram: Histogram


class BinnedSpread(Spread[Array]):
    """One value for each bin; NaN where a bin has too few entries."""


class ResidualsAgainst(Axis, BinnedSpread):
    """Residuals in bins of a variable, and likewise the relative residuals and the pulls."""

    relative: BinnedSpread | None
    pulls: BinnedSpread | None


class PredictionPlane(Record):
    """Σw in bins of [actual, predicted], over the bulk of the entries."""

    actual_edges: BulkArray
    predicted_edges: BulkArray
    values: BulkArray


class Residuals(Distribution, Result):
    """A predictor's residuals, predicted − actual, and how good it is.

    The centres, the widths, ``rmse``, ``r2`` and ``adjusted_r2`` each have a standard error, named
    like ``bias_error``.

    Attributes:
        entries: The number of entries.
        effective_entries: (Σw)² / Σw².
        bias: The mean residual.
        resolution: The standard deviation of the residuals.
        median: Their median.
        half_68: Half the range from their 15.87% to their 84.13% quantile.
        core_mean: The mean of a Gaussian that is fitted within ±2σ of that mean.
        core_sigma: The σ of that Gaussian.
        core_fraction: Its area over that of the data.
        histogram: The distribution of the residuals.
        relative: All of the above for residual / actual, where actual is not 0.
        pulls: All of the above for residual / σ, if σ was given.
        against: The centres and widths as arrays, for each set of bins by its name.
        rmse: The root of the mean squared residual.
        sse: Σw (actual − predicted)².
        ssr: Σw (predicted − mean of actual)².
        sst: Σw (actual − mean of actual)².
        r2: R² = 1 − SSE / SST.
        adjusted_r2: R² adjusted for ``n_parameters``, if that was given.
        n_parameters: How many parameters were fitted to these entries.
        chi2: The sum of the squared pulls, scaled to the effective entries.
        ndof: Its degrees of freedom.
        reduced_chi2: χ² / ndof.
        pvalue: The chance of so large a χ² if the pulls are a unit Gaussian.
        plane: The histogram of predicted against actual values.
        label: The predicted quantity.
        unit: Its unit.
        variations: The whole result under each systematic variation of the sample.
        systematics: Their total effect on each number, by its name, such as ``"relative.bias"``.
    """

    effective_entries: float
    n_parameters: int | None
    sse: float
    ssr: float
    sst: float
    r2: float
    r2_error: float
    adjusted_r2: float | None
    adjusted_r2_error: float | None
    rmse: float
    rmse_error: float
    chi2: float | None = None
    ndof: int | float | None = None
    reduced_chi2: float | None = None
    pvalue: float | None = None
    label: str
    unit: str
    relative: Distribution | None
    pulls: Distribution | None
    against: dict[str, ResidualsAgainst] = Field(default_factory=dict)
    plane: PredictionPlane
    variations: dict[str, "Residuals"] = Field(default_factory=dict)
    systematics: dict[str, Systematic] = Field(default_factory=dict)

    def with_variations(self, varied: Mapping[str, "Residuals"]) -> Self:
        """With these variations, and the systematic errors that follow from them."""
        own = {name: without_warnings_of(self, one) for name, one in varied.items()}
        joined = self.model_copy(update={"variations": own})
        errors = {name: Systematic.of(*both) for name, both in joined._varied_numbers().items()}
        return joined.model_copy(update={"systematics": errors})

    def varied(
        self, field: str, kind: str = "residual", against: str | None = None
    ) -> dict[str, Any]:
        """A field of ``Spread`` under each variation, for one of ``KINDS``: overall, or in bins."""
        found = {}
        for name, one in self.variations.items():
            whole = one if against is None else one.against[against]
            found[name] = getattr(getattr(whole, kind, whole), field, np.nan)
            if against is not None:
                found[name] = found[name] + np.zeros(len(one.against[against].centres))
        return found

    def _varied_numbers(self) -> dict[str, tuple[float, dict[str, float]]]:
        found = {name: (getattr(self, name), self.varied(name)) for name in ("rmse", "r2")}
        for kind in KINDS:
            if (part := getattr(self, kind, self)) is not None:
                for field in _FIELDS:
                    name = field if part is self else f"{kind}.{field}"
                    found[name] = getattr(part, field), self.varied(field, kind)
        return found

    def tables(self) -> list[Table]:
        parts = _parts(self)
        rows = [[title, part.entries, *_measurements(part)] for title, part in parts.items()]
        note = "Residual = predicted − actual" + (f", in {self.unit}." if self.unit else ".")
        if zeros := self.entries - (self.relative.entries if self.relative else 0):
            note += f" {zeros} entries with actual = 0 have no relative residual."
        tables = [Table("Residuals", ["", "entries", *_HEADINGS], rows, note), self._goodness()]
        for name, against in self.against.items():
            for title, part in _parts(against).items():
                rows = [
                    [against.span(index), int(entries), *_measurements(part, index)]
                    for index, entries in enumerate(part.entries)
                    if entries
                ]
                heading = f"{title.capitalize()}s against {name}"
                tables.append(Table(heading, [name, "entries", *_HEADINGS], rows))
        return tables + shifts_table(self._varied_numbers())

    def exports(self) -> list[Export]:
        exports: list[Export] = []
        for kind in KINDS:
            if (part := getattr(self, kind, self)) is not None:
                name = "" if part is self else kind
                exports.append(part.histogram.binned(name))
        for name, against in self.against.items():
            for kind in KINDS:
                if (part := getattr(against, kind, against)) is not None:
                    known = np.isfinite(part.bias)
                    unit = self.unit if part is against else ""
                    own = {field: getattr(part, field)[known] for field in Spread.model_fields}
                    columns = []
                    for field in _FIELDS:
                        varied = {k: v[known] for k, v in self.varied(field, kind, name).items()}
                        error = own[f"{field}_error"]
                        columns.append(Quantity(field, own[field], unit, error, variations=varied))
                    exports.append(Curve(f"{kind}_{name}", [against.points(known), *columns]))
        return exports

    def _goodness(self) -> Table:
        adjusted = self.adjusted_r2
        cells: dict[str, Cell] = {
            "RMSE": Measurement(self.rmse, self.rmse_error),
            "R²": Measurement(self.r2, self.r2_error),
            "adjusted R²": adjusted and Measurement(adjusted, self.adjusted_r2_error),
            "SSE": self.sse,
            "SSR": self.ssr,
            "SST": self.sst,
            "χ²": self.chi2,
            "ndof": self.ndof,
            "χ²/ndof": self.reduced_chi2,
            "p-value": self.pvalue,
        }
        known = {name: cell for name, cell in cells.items() if cell is not None}
        return Table("Goodness", list(known), [list(known.values())])


def _parts(whole: Residuals | ResidualsAgainst) -> dict[str, Any]:
    parts = {title: getattr(whole, kind, whole) for kind, title in KINDS.items()}
    return {title: part for title, part in parts.items() if part is not None}


def _measurements(part: Distribution | BinnedSpread, index: int | None = None) -> list[Cell]:
    def number(field: str) -> float:
        return float(getattr(part, field) if index is None else getattr(part, field)[index])

    return [Measurement(number(name), number(f"{name}_error")) for name in _FIELDS]
