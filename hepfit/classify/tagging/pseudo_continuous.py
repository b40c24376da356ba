"""The share of each class between successive working points."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from hepfit.classify.roc.score_result import ScoreResult
from hepfit.classify.tagging.efficiencies import Efficiencies
from hepfit.core.results import Array, Record, Result
from hepfit.core.tables import Binned, Cell, Export, Quantity, Table


class ScoreSteps(Record):
    """``working_points`` run from loose to tight. Bin i passes i of them, and fails the next.

    The intervals are those at the ``thresholds`` as reported.
    """

    working_points: tuple[str, ...]
    thresholds: Array
    classes: dict[str, Efficiencies]

    @classmethod
    def of(cls, score: ScoreResult, names: Sequence[str]) -> Self:
        bins, points = score.bins, score.working_points
        ordered = sorted(names, key=lambda name: bins.sign * points[name].threshold)
        ends = [0, *(points[name].requested.cut(bins) + 1 for name in ordered), len(bins.upper)]
        classes = {}
        for name in bins.sumw:
            both = np.array([bins.sumw[name], bins.sumw2[name]])
            sums = np.column_stack([both[:, a:b].sum(axis=1) for a, b in pairwise(ends)])
            classes[name] = Efficiencies.of(sums, sums.sum(axis=1, keepdims=True))
        thresholds = np.array([points[name].threshold for name in ordered])
        return cls(working_points=tuple(ordered), thresholds=thresholds, classes=classes)

    @property
    def bin_names(self) -> list[str]:
        names = self.working_points
        between = [f"{loose} to {tight}" for loose, tight in pairwise(names)]
        return [f"fails {names[0]}", *between, f"passes {names[-1]}"]


class PseudoContinuous(Result):
    scores: dict[str, ScoreSteps]

    def tables(self) -> list[Table]:
        classes = list(
            dict.fromkeys(
                class_name for steps in self.scores.values() for class_name in steps.classes
            )
        )
        rows: list[list[Cell]] = [
            [
                name,
                span,
                *(
                    steps.classes[class_name].at(index).cell()
                    if class_name in steps.classes
                    else None
                    for class_name in classes
                ),
            ]
            for name, steps in self.scores.items()
            for index, span in enumerate(steps.bin_names)
        ]
        columns = ["score", "bin", *(f"share of {name}" for name in classes)]
        return [Table("Pseudo-continuous bins", columns, rows)]

    def exports(self) -> list[Export]:
        return [
            Binned(
                f"{name}_{class_name}",
                [
                    Quantity(
                        "working points passed",
                        np.arange(-0.5, len(steps.thresholds) + 1, dtype=np.float64),
                    )
                ],
                shares.efficiency,
                shares.error**2,
                f"share of {class_name}",
            )
            for name, steps in self.scores.items()
            for class_name, shares in steps.classes.items()
        ]
