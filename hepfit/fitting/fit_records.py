"""The parts of a fit's result."""

from typing import Any, Literal

import numpy as np

from hepfit.core.results import Array, BulkArray, Record
from hepfit.core.tables import Binned, Curve, Export, Measurement, Quantity

Window = tuple[float, float]
Sign = Literal["data-model", "model-data"]
ONE_SIGMA = 0.6826894921370859


class Estimate(Record):
    """A value with its standard error."""

    value: float
    error: float

    def cell(self) -> Measurement:
        return Measurement(self.value, self.error)


class Parameter(Record):
    """A fitted parameter.

    Attributes:
        value: The best value.
        error: Its standard error. That is 0 if it is fixed, and propagated if it is tied.
        fixed: Whether it was kept at its value.
        limits: Its lower and upper limit; None for an open side.
        at_limit: Whether it ended at one of them. The symmetric error then means little.
        constraint: The mean and sigma of its Gaussian constraint.
        tied: The expression that it is computed from.
        interval: The MINOS interval at the fit's ``confidence_level``, if that was asked for.
        unit: Its unit.
        source: The fit that it was fixed, constrained or started from.
        error_with_total: For a template's yield, the error with that of the template's own total.
    """

    value: float
    error: float
    fixed: bool = False
    limits: tuple[float | None, float | None] = (None, None)
    at_limit: bool = False
    constraint: tuple[float, float] | None = None
    tied: str | None = None
    interval: Window | None = None
    unit: str = ""
    source: str | None = None
    error_with_total: float | None = None

    def cell(self) -> Measurement:
        return Measurement(self.value, self.error, self.interval)


class Statistic(Record):
    """A χ² at the fitted parameters, over unmerged bins."""

    chi2: float
    ndof: int


class ChannelTest(Record):
    """One channel's part of a simultaneous fit's χ².

    ``ndof`` is the number of its bins or points, less its share of the free parameters.
    """

    chi2: float
    ndof: float
    pvalue: float


class ValuesInBins(Record):
    """A fitted number in each bin of one or two variables. NaN where it was not measured.

    ``variations`` has its values under each variation, and ``down`` and ``up`` their totals.
    """

    values: Array
    errors: Array
    unit: str = ""
    variations: dict[str, Array] = {}
    down: Array | None = None
    up: Array | None = None

    def quantity(self, name: str, chosen: Any = ...) -> Quantity:
        varied = {key: values[chosen] for key, values in self.variations.items()}
        return Quantity(name, self.values[chosen], self.unit, self.errors[chosen], None, varied)


class ShapeSummary(Record):
    """One part of a fitted spectrum, over the fit range. NaN where it has no such width."""

    mean: Estimate
    variance: Estimate
    fwhm: Estimate


class Regression(Record):
    """R² = 1 − SSE/SST of a fit to points, unweighted, and σ = √(SSE/ndof)."""

    sse: float
    r2: float
    adjusted_r2: float
    sigma: float


class FittedCurve(Record):
    """The model on a fine grid, in the units of the data, with its 1σ ``error``."""

    x: BulkArray
    y: BulkArray
    error: BulkArray
    components: dict[str, BulkArray] = {}


class Dataset(Record):
    """One histogram or set of points beside the model: an entry per bin of the range, or point.

    ``y_low`` to ``y_high`` and ``x_low`` to ``x_high`` are the ends of the bars. Pulls, residuals
    and ratios are NaN where the fit did not use the entry; all that comes from the data is NaN in
    blinded entries. Counts are per bin. Draw them times ``per_width``, which is 1 for equal bins
    and 1/width otherwise: the curve is in those units. With several variables there is no curve,
    and ``x`` is the first of them.
    """

    kind: Literal["counts", "points", "efficiency"]
    model: str
    range: Window
    exclude: tuple[Window, ...] = ()
    blind: tuple[Window, ...] = ()
    label: str = ""
    unit: str = ""
    y_label: str = ""
    bin_width: float | None = None
    variables: tuple[str, ...] = ("x",)
    edges: BulkArray | None = None
    x: BulkArray
    x_low: BulkArray
    x_high: BulkArray
    y: BulkArray
    y_low: BulkArray
    y_high: BulkArray
    per_width: BulkArray
    used: BulkArray
    expected: BulkArray
    expected_error: BulkArray
    sigma: BulkArray
    residuals: BulkArray
    pulls: BulkArray
    curve: FittedCurve | None = None

    def exports(self, prefix: str) -> list[Export]:
        """The data without blinded entries, the expected counts, and the curve."""
        label, y_label = self.label or "x", self.y_label or "y"
        seen = ~np.isnan(self.y)
        x, y = (self.x_low[seen], self.x_high[seen]), (self.y_low[seen], self.y_high[seen])
        columns = [
            Quantity(label, self.x[seen], self.unit, interval=x),
            Quantity(y_label, self.y[seen], interval=y),
            Quantity("model", self.expected[seen], error=self.expected_error[seen]),
            Quantity("pull", self.pulls[seen]),
        ]
        exports: list[Export] = [Curve(f"{prefix}data", columns)]
        if self.kind == "counts" and self.edges is not None:
            axes = [Quantity(label, self.edges, self.unit)]
            variances = self.expected_error**2
            exports.append(Binned(f"{prefix}expected", axes, self.expected, variances, y_label))
        if curve := self.curve:
            columns = [
                Quantity(label, curve.x, self.unit),
                Quantity("model", curve.y, error=curve.error),
                *(Quantity(name, values) for name, values in curve.components.items()),
            ]
            exports.append(Curve(f"{prefix}model", columns))
        return exports


class StoredChannel(Record):
    """What it takes to build a dataset's model and cost again. Arrays stand apart, by number.

    ``ends`` are those of the range and, between them, of the pieces that were fitted. ``names`` are
    what the fit calls the model's parameters.
    """

    model: Any
    data: dict[str, Any]
    arrays: dict[str, BulkArray]
    ends: tuple[float, ...]
    given: dict[str, float]
    names: tuple[str, ...]


class Profile(Record):
    """The rise of −2 ln L (or χ²) along one parameter, with the others refitted."""

    values: Array
    rise: Array


class Contour(Record):
    """Closed curves (points, 2) around the regions of given confidence for two parameters."""

    parameters: tuple[str, str]
    levels: tuple[float, ...]
    points: tuple[BulkArray, ...]


def chi2_cell(chi2: float) -> str:
    """Hopeless models give 300 digits, and a sum of squares without errors may be tiny."""
    return f"{chi2:.2f}" if 0.1 <= chi2 < 1e7 else f"{chi2:.3g}"
