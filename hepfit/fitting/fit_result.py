"""What a fit, a toy study and a comparison of models report."""

import math
from typing import Any, Self

import numpy as np
from pydantic import PrivateAttr

from hepfit.core.results import Array, BulkArray, Record, Result
from hepfit.core.tables import Cell, Export, Measurement, Table
from hepfit.fitting.fit_records import (
    Contour,
    Dataset,
    Estimate,
    Parameter,
    Profile,
    Regression,
    ShapeSummary,
    Sign,
    Statistic,
)

UNDEFINED = Estimate(value=math.nan, error=math.nan)


class ToyParameter(Record):
    """One parameter over toys. ``coverage`` is how often value ± error holds the truth."""

    true: float
    bias: Estimate
    pull_mean: Estimate
    pull_width: Estimate
    coverage: Estimate


class ToyStudy(Result):
    """Fits to pseudo-data drawn from a fitted model. Arrays hold the toys that did not fail.

    ``pulls`` are (fitted − true)/error. ``pvalue`` is the share of toys that fit no better than the
    data, ``rejected`` the share with p ≤ 0.05, and ``uniformity_pvalue`` comes from a
    Kolmogorov-Smirnov test of ``pvalues`` against the uniform distribution.
    """

    n: int
    seed: int
    failed: int
    pvalue: Estimate
    rejected: Estimate
    uniformity_pvalue: float
    parameters: dict[str, ToyParameter]
    pvalues: BulkArray
    values: dict[str, BulkArray]
    errors: dict[str, BulkArray]
    pulls: dict[str, BulkArray]

    def tables(self) -> list[Table]:
        rows: list[list[Cell]] = [
            [name, p.true, *(e.cell() for e in (p.bias, p.pull_mean, p.pull_width, p.coverage))]
            for name, p in self.parameters.items()
        ]
        columns = ["parameter", "true", "bias", "pull mean", "pull width", "coverage"]
        summary = (self.pvalue.cell(), self.rejected.cell(), self.uniformity_pvalue)
        return [
            Table("Parameters over toys", columns, rows),
            Table(
                "p-values over toys",
                ["toys", "failed", "p-value from toys", "share with p ≤ 0.05", "uniformity p"],
                [(self.n, self.failed, *summary)],
            ),
        ]


class Fit(Result):
    """A fitted model and how well it describes the data.

    ``valid`` is about the minimum and its errors; ``verdict`` is about the model. ``chi2``,
    ``ndof`` and ``pvalue`` belong to ``test``. ``minimum`` is the minimised χ² or −2 ln L.
    ``pulls`` and ``residuals`` have an entry for each bin or point used. ``covariance`` and
    ``correlation`` are in the order of ``free``. A single dataset has the name ``"data"``.
    """

    valid: bool
    verdict: str
    method: str
    test: str = ""
    chi2: float = math.nan
    ndof: int = 0
    reduced_chi2: float = math.nan
    pvalue: float = math.nan
    minimum: float = math.nan
    aic: float = math.nan
    statistics: dict[str, Statistic] = {}
    regression: Regression | None = None
    parameters: dict[str, Parameter] = {}
    derived: dict[str, Estimate] = {}
    shapes: dict[str, ShapeSummary] = {}
    free: tuple[str, ...] = ()
    covariance: Array = np.zeros(0)
    correlation: Array = np.zeros(0)
    sign: Sign = "data-model"
    pulls: Array = np.zeros(0)
    residuals: Array = np.zeros(0)
    pull_mean: Estimate = UNDEFINED
    pull_width: Estimate = UNDEFINED
    runs_pvalue: float = math.nan
    notes: tuple[str, ...] = ()
    datasets: dict[str, Dataset] = {}
    profiles: dict[str, Profile] = {}
    contours: tuple[Contour, ...] = ()
    toys: ToyStudy | None = None
    # How a config asked for the plot: keyword arguments of hepfit.plot.fit.
    plot: dict[str, Any] = {}

    # The cost and its minimum, for toys and comparisons. Not stored.
    _live: Any = PrivateAttr(default=None)

    @classmethod
    def failure(cls, method: str, reason: str) -> Self:
        """A fit that gave no numbers at all."""
        verdict = f"The fit failed: {reason}"
        return cls(valid=False, method=method, verdict=verdict, warnings=(reason,))

    def tables(self) -> list[Table]:
        parameters = [(name, p.cell(), _remarks(p)) for name, p in self.parameters.items()]
        parameters += [(name, value.cell(), "derived") for name, value in self.derived.items()]
        tables = [
            Table("Parameters", ["parameter", "value", ""], parameters, " ".join(self.notes)),
            Table("Goodness of fit", ["quantity", "value"], self._goodness(), self.verdict),
        ]
        if self.shapes:
            rows = [
                (name, s.mean.cell(), s.variance.cell(), s.fwhm.cell())
                for name, s in self.shapes.items()
            ]
            columns = ["part", "mean", "variance", "FWHM"]
            tables.append(Table("Shapes over the fit range", columns, rows))
        return tables + (self.toys.tables() if self.toys else [])

    def exports(self) -> list[Export]:
        return [
            export
            for name, dataset in self.datasets.items()
            for export in dataset.exports(f"{name}_" if len(self.datasets) > 1 else "")
        ]

    def _goodness(self) -> list[tuple[str, Cell]]:
        rows: list[tuple[str, Cell]] = [("method", self.method), ("test", self.test)]
        if not math.isnan(self.chi2):
            rows += [
                ("χ² / ndof", f"{_chi2_text(self.chi2)} / {self.ndof} = {self.reduced_chi2:.3g}")
            ]
            rows += [("p-value", f"{self.pvalue:.3g}" if self.ndof > 0 else math.nan)]
        rows += [("pull mean", self.pull_mean.cell()), ("pull width", self.pull_width.cell())]
        rows += [("runs test p-value", float(f"{self.runs_pvalue:.3g}"))]
        rows += [
            (f"{name} χ² / ndof, unmerged", f"{_chi2_text(statistic.chi2)} / {statistic.ndof}")
            for name, statistic in self.statistics.items()
        ]
        if self.regression:
            rows += [("R²", self.regression.r2), ("adjusted R²", self.regression.adjusted_r2)]
            rows += [("residual σ", self.regression.sigma)]
        return rows


def _chi2_text(chi2: float) -> str:
    """Hopeless models give 300 digits, and a sum of squares without errors may be tiny."""
    return f"{chi2:.2f}" if 0.1 <= chi2 < 1e7 else f"{chi2:.3g}"


def _remarks(parameter: Parameter) -> str:
    remarks = [
        "fixed" if parameter.fixed else "",
        "at its limit" if parameter.at_limit else "",
        f"= {parameter.tied}" if parameter.tied else "",
        "constrained to {:g} ± {:g}".format(*parameter.constraint) if parameter.constraint else "",
    ]
    return ", ".join(filter(None, remarks))


class NestedTest(Record):
    """A model against a simpler one that it contains. A small p-value asks for the larger one."""

    against: str
    test: str
    statistic: float
    ndof: int
    pvalue: float


class ComparedFit(Record):
    """One row of a comparison. ``delta_aic`` is counted from the lowest AIC of a valid fit."""

    valid: bool
    n_free: int
    chi2: float
    ndof: int
    pvalue: float
    aic: float
    delta_aic: float
    nested: NestedTest | None = None


class FitComparison(Result):
    """Several models on the same data. ``preferred`` is the valid one with the lowest AIC."""

    models: dict[str, ComparedFit]
    preferred: str | None
    datasets: dict[str, Dataset] = {}

    def tables(self) -> list[Table]:
        rows: list[list[Cell]] = [
            [
                name if row.valid else f"{name} (invalid)",
                row.n_free,
                None if math.isnan(row.chi2) else f"{_chi2_text(row.chi2)} / {row.ndof}",
                float(f"{row.pvalue:.3g}"),
                Measurement(round(row.delta_aic, 2)),
                f"{row.nested.test} against {row.nested.against}" if row.nested else None,
                float(f"{row.nested.pvalue:.3g}") if row.nested else None,
            ]
            for name, row in self.models.items()
        ]
        columns = ["model", "free", "χ² / ndof", "p-value", "ΔAIC", "nested test", "its p-value"]
        note = f"Lowest AIC: {self.preferred}." if self.preferred else "No fit is valid."
        return [Table("Models compared", columns, rows, note)]
