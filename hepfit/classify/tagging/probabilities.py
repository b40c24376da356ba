"""The distributions of the class probabilities that a discriminant is made of."""

from dataclasses import replace
from typing import Self

import numpy as np

from hepfit.classify.scores.score_sums import is_populated
from hepfit.classify.tagging.slice_sums import Columns, weighted_counts
from hepfit.core.histogram import Histogram, bin_edges, bin_index
from hepfit.core.results import BulkArray, Floats, Record, Result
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
        classes = list(
            dict.fromkeys(class_name for found in self.outputs.values() for class_name in found)
        )
        rows = [
            (
                output,
                *(
                    float(f"{found[class_name].mean:.4g}") if class_name in found else None
                    for class_name in classes
                ),
            )
            for output, found in self.outputs.items()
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


class ProbabilitySums:
    """Accumulates the column ``value``. NaN is left out, and what is outside [0, 1] is counted."""

    def __init__(self) -> None:
        self.sums = np.zeros((2, len(EDGES) - 1))
        self.moment = 0.0
        self.outside = 0

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        value = columns["value"]
        # Probabilities that were stored as float32 may pass 1 by rounding.
        inside = (value >= 0) & (value <= 1 + 1e-6)
        self.outside += int(np.count_nonzero(~inside & (value == value)))
        value, weight = value[inside], None if weight is None else weight[inside]
        index = np.minimum(bin_index(EDGES, value), len(EDGES) - 1) - 1
        self.sums += weighted_counts(index, weight, len(EDGES) - 1)
        self.moment += float(np.sum(value if weight is None else value * weight))

    def merge(self, other: Self) -> None:
        self.sums += other.sums
        self.moment += other.moment
        self.outside += other.outside

    def freeze(self) -> Probability | None:
        if not is_populated(self.sums.sum(axis=1)):
            return None
        return Probability(sums=self.sums, mean=self.moment / self.sums[0].sum())
