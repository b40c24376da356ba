"""The share of each class between successive working points."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Self

import numpy as np

from hepfit.classify.roc.score_result import ScoreResult
from hepfit.classify.tagging.efficiencies import Efficiencies
from hepfit.core.results import Array, Record, Result, all_keys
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
        classes = all_keys(steps.classes for steps in self.scores.values())
        rows: list[list[Cell]] = []
        for name, steps in self.scores.items():
            for index, span in enumerate(steps.bin_names):
                shares = {key: own.at(index).cell() for key, own in steps.classes.items()}
                rows.append([name, span, *map(shares.get, classes)])
        columns = ["score", "bin", *(f"share of {name}" for name in classes)]
        return [Table("Pseudo-continuous bins", columns, rows)]

    def exports(self) -> list[Export]:
        found: list[Export] = []
        for name, steps in self.scores.items():
            edges = np.arange(-0.5, len(steps.thresholds) + 1, dtype=np.float64)
            axes = [Quantity("working points passed", edges)]
            for key, shares in steps.classes.items():
                sums = shares.efficiency, shares.error**2
                found.append(Binned(f"{name}_{key}", axes, *sums, f"share of {key}"))
        return found
