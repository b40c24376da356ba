"""What a comparison of models reports."""

import math

from hepfit.core.results import Record, Result
from hepfit.core.tables import Cell, Measurement, Table
from hepfit.fitting.fit_records import (
    Dataset,
    Estimate,
    chi2_cell,
)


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
    """Several models fitted to the same data.

    Attributes:
        models: For each fit: ``valid``, ``n_free``, ``chi2``, ``ndof``, ``pvalue``, ``aic``,
            ``delta_aic``, and its ``nested`` test against a simpler model that it contains.
        preferred: The valid fit with the lowest AIC. A model that only adds a floating peak to
            another is not preferred if that peak may well be a fluctuation.
        shared: The parameters and derived values that several valid fits have, by name and fit.
        datasets: Each fit's data and curve, as the plot draws them.
    """

    models: dict[str, ComparedFit]
    preferred: str | None
    shared: dict[str, dict[str, Estimate]] = {}
    datasets: dict[str, Dataset] = {}

    def tables(self) -> list[Table]:
        rows: list[list[Cell]] = [
            [
                name if row.valid else f"{name} (invalid)",
                row.n_free,
                None if math.isnan(row.chi2) else f"{chi2_cell(row.chi2)} / {row.ndof}",
                float(f"{row.pvalue:.3g}"),
                Measurement(round(row.delta_aic, 2)),
                f"{row.nested.test} against {row.nested.against}" if row.nested else None,
                float(f"{row.nested.pvalue:.3g}") if row.nested else None,
            ]
            for name, row in self.models.items()
        ]
        columns = ["model", "free", "χ² / ndof", "p-value", "ΔAIC", "nested test", "its p-value"]
        note = "No fit is valid."
        if self.preferred:
            is_lowest = not self.models[self.preferred].delta_aic
            reason = "" if is_lowest else " without a peak that may be chance"
            note = f"Lowest AIC{reason}: {self.preferred}."
            note += " Nested tests are two-sided." * any(row.nested for row in self.models.values())
        tables = [Table("Models compared", columns, rows, note)]
        if self.shared:
            rows = [
                [name, *(own[fit].cell() if fit in own else None for fit in self.models)]
                for name, own in self.shared.items()
            ]
            tables.append(Table("Shared parameters", ["parameter", *self.models], rows))
        return tables
