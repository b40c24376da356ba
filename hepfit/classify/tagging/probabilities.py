"""The distributions of the class probabilities that a discriminant is made of."""

from dataclasses import replace

import numpy as np

from hepfit.classify.scores.score_sums import is_populated
from hepfit.core.additive import Columns
from hepfit.core.arrays import taken
from hepfit.core.grid import GridSums
from hepfit.core.histogram import Histogram, bin_edges
from hepfit.core.results import BulkArray, Floats, Record, Result, all_keys
from hepfit.core.tables import Export, Table

EDGES = bin_edges(40, (0, 1))


class Probability(Record):
    """One probability in one true class: Σw and Σw² between ``EDGES``, 1 included, and its mean."""

    sums: BulkArray
    mean: float


class Probabilities(Result):
    """One score's, by the class that the probability is for, and then by the true class."""

    outputs: dict[str, dict[str, Probability]]

    def histogram(self, output: str, of: str) -> Histogram:
        sumw, sumw2 = self.outputs[output][of].sums
        return Histogram(
            edges=EDGES, values=sumw, variances=sumw2, label=f"p({output})", counted="Entries"
        )

    def tables(self) -> list[Table]:
        classes = all_keys(self.outputs.values())
        rows = [
            (output, *(float(f"{own[name].mean:.4g}") if name in own else None for name in classes))
            for output, own in self.outputs.items()
        ]
        columns = ["probability", *(f"true {name}" for name in classes)]
        return [Table("Mean probabilities", columns, rows)]

    def exports(self) -> list[Export]:
        return [
            replace(export, name=f"p{output}_{class_name}")
            for output, found in self.outputs.items()
            for class_name in found
            for export in self.histogram(output, class_name).exports()
        ]


class ProbabilitySums(GridSums):
    """Accumulates the column ``value``. NaN is left out, and what is outside [0, 1] is counted."""

    ADDED = ("sums", "moment", "outside")

    def __init__(self) -> None:
        super().__init__({"value": EDGES})
        self.moment = 0.0
        self.outside = 0

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        value = columns["value"]
        # Probabilities that were stored as float32 may pass 1 by rounding.
        inside = (value >= 0) & (value <= 1 + 1e-6)
        self.outside += int(np.count_nonzero(~inside & (value == value)))
        value, weight = value[inside], taken(weight, inside)
        super().fill({"value": np.minimum(value, EDGES[-2])}, weight)
        self.moment += float(np.sum(value if weight is None else value * weight))

    def freeze(self) -> Probability | None:
        if not is_populated(self.sums.sum(axis=1)):
            return None
        return Probability(sums=self.inside, mean=self.moment / self.sums[0].sum())
