"""What a toy study reports."""

from hepfit.core.results import BulkArray, Record, Result
from hepfit.core.tables import Cell, Table
from hepfit.fitting.fit_records import (
    Estimate,
)


class ToyParameter(Record):
    """One parameter over toys. ``coverage`` is how often value ± error holds the truth."""

    true: float
    bias: Estimate
    pull_mean: Estimate
    pull_width: Estimate
    coverage: Estimate


class ToyStudy(Result):
    """Fits to pseudo-data drawn from a fitted model. Arrays hold the toys that did not fail.

    Attributes:
        n: The number of toys drawn.
        seed: Their random seed.
        failed: How many of their fits failed.
        pvalue: The share of toys that fit no better than the data, with its error.
        rejected: The share of toys with p ≤ 0.05, which should be 0.05.
        uniformity_pvalue: From a Kolmogorov-Smirnov test of whether ``pvalues`` are uniform.
        parameters: Each one's ``true`` value, ``bias``, ``pull_mean``, ``pull_width``, and
            ``coverage``: how often value ± error holds the truth.
        pvalues: Each toy's p-value.
        values: For each parameter, its value in each toy.
        errors: For each parameter, its error in each toy.
        pulls: For each parameter, (fitted − true) / error in each toy.
        truth: The model that the toys were drawn from, if that is not the fitted one.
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
    truth: str | None = None

    def tables(self) -> list[Table]:
        rows: list[list[Cell]] = [
            [name, p.true, *(e.cell() for e in (p.bias, p.pull_mean, p.pull_width, p.coverage))]
            for name, p in self.parameters.items()
        ]
        columns = ["parameter", "true", "bias", "pull mean", "pull width", "coverage"]
        summary = (self.pvalue.cell(), self.rejected.cell(), self.uniformity_pvalue)
        return [
            Table(
                "Parameters over toys",
                columns,
                rows,
                f"Drawn from {self.truth}." * bool(self.truth),
            ),
            Table(
                "p-values over toys",
                ["toys", "failed", "p-value from toys", "share with p ≤ 0.05", "uniformity p"],
                [(self.n, self.failed, *summary)],
            ),
        ]
