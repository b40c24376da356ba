"""Cuts on two scores at once, such as CvL and CvB."""

import math
from collections.abc import Iterable, Mapping, Sequence
from decimal import ROUND_CEILING, Decimal
from itertools import pairwise

import numpy as np
from pydantic import Field

from hepfit.classify.roc.score_result import ScoreResult
from hepfit.classify.scores.score_sums import is_populated
from hepfit.classify.scores.working_points import ClassRate, rate_cells, rate_columns
from hepfit.classify.tagging.efficiencies import Efficiencies
from hepfit.classify.tagging.slice_sums import from_the_top
from hepfit.core.histogram import bin_edges
from hepfit.core.results import BulkArray, Floats, Record, Result
from hepfit.core.tables import Cell, Curve, Exact, Export, Quantity, Table

_SHARES = np.r_[np.geomspace(1e-4, 0.1, 19), np.linspace(0.14, 1, 23)]
# One score alone lets through a little more than the two together.
_NEAR_A_LIMIT = np.geomspace(1, 3, 56)


def grid_thresholds(
    score: ScoreResult, given: Iterable[float], limits: Iterable[tuple[str, float]]
) -> Floats:
    """Rising thresholds of the oriented score: those given, even steps, and quantiles.

    The quantiles are of every class, and denser near the ``limits`` on a class's mistag rate.
    """
    bins = score.bins
    shares = [(name, _SHARES) for name in bins.sumw]
    shares += [(name, rate * _NEAR_A_LIMIT) for name, rate in limits if name in bins.sumw]
    quantiles = [bins.upper[bins.cut_passing(name, own)] for name, own in shares]
    stated = bins.sign * np.r_[bin_edges(50, score.range), list(given)]
    return np.union1d(stated, _rounded_up(np.unique(np.concatenate([[], *quantiles]))))


def _rounded_up(rising: Floats) -> Floats:
    """Each with as few digits as move it less than a tenth of the way to the next."""
    rounded = rising.copy()
    for index, (value, following) in enumerate(pairwise(rising.tolist())):
        if math.isfinite(following - value):
            place = Decimal(10) ** Decimal((following - value) / 10).adjusted()
            rounded[index] = (Decimal(value) / place).to_integral_value(ROUND_CEILING) * place
    return rounded


class PairPoint(Record):
    """An entry passes both thresholds. ``mistag`` holds the limits that set them, if any."""

    threshold: dict[str, float]
    mistag: dict[str, float] = Field(default_factory=dict)
    classes: dict[str, ClassRate]


class ScorePair(Result):
    """``efficiency[class][i, j]`` passes the first score's threshold i and the second's j."""

    signal: str
    thresholds: dict[str, BulkArray]
    efficiency: dict[str, BulkArray]
    working_points: dict[str, PairPoint]

    def tables(self) -> list[Table]:
        classes = list(self.efficiency)
        rows: list[list[Cell]] = [
            [
                name,
                *map(Exact, point.threshold.values()),
                ", ".join(f"{key} mistag {100 * rate:g}%" for key, rate in point.mistag.items())
                or "thresholds",
                *rate_cells(self.signal, classes, point.classes),
            ]
            for name, point in self.working_points.items()
        ]
        columns = ["point", *self.thresholds, "requested", *rate_columns(self.signal, classes)]
        note = "An entry passes both thresholds. Intervals are those at these thresholds."
        return [Table("Two-score working points", columns, rows, note)]

    def exports(self) -> list[Export]:
        """The efficiencies at up to 40 × 40 pairs of thresholds."""
        picks = [
            np.unique(np.linspace(0, len(own) - 1, 40).round().astype(np.intp))
            for own in self.thresholds.values()
        ]
        i, j = (index.ravel() for index in np.meshgrid(*picks, indexing="ij"))
        thresholds = zip(self.thresholds.items(), (i, j), strict=True)
        columns = [Quantity(name, own[index]) for (name, own), index in thresholds]
        columns += [Quantity(f"{key} efficiency", e[i, j]) for key, e in self.efficiency.items()]
        return [Curve("", columns)]


class PairPlane:
    """The counts of each class at every pair of two scores' thresholds."""

    def __init__(
        self, thresholds: Mapping[str, Floats], signs: Sequence[int], sums: Mapping[str, Floats]
    ) -> None:
        self._signs = dict(zip(thresholds, signs, strict=True))
        self.thresholds = {name: self._signs[name] * own + 0.0 for name, own in thresholds.items()}
        above = {name: from_the_top(from_the_top(own, 1), 2) for name, own in sums.items()}
        self._above = {name: own for name, own in above.items() if is_populated(own[:, 0, 0])}
        self.efficiency = {name: own[0, 2:, 2:] / own[0, 0, 0] for name, own in self._above.items()}

    def at(self, thresholds: Mapping[str, float]) -> PairPoint:
        index = [int(np.argmax(own == thresholds[name])) for name, own in self.thresholds.items()]
        return self._point(index, {})

    def best(self, signal: str, mistag: Mapping[str, float]) -> PairPoint | None:
        """The pair with the most signal that lets through at most these shares, if there is one."""
        allowed = np.all(
            [self.efficiency[name] <= rate * (1 + 1e-12) for name, rate in mistag.items()], axis=0
        )
        # Rounding keeps the order of summing from deciding between equal pairs.
        kept = np.where(allowed, self.efficiency[signal].round(12), -np.inf)
        index = np.unravel_index(np.argmax(kept), kept.shape)
        return self._point([int(i) for i in index], mistag) if kept[index] > 0 else None

    def _point(self, index: Sequence[int], mistag: Mapping[str, float]) -> PairPoint:
        i, j = index
        thresholds = zip(self.thresholds.items(), index, strict=True)
        return PairPoint(
            threshold={name: own[at] for (name, own), at in thresholds},
            mistag=dict(mistag),
            classes={
                name: Efficiencies.of(own[:, 2 + i, 2 + j], own[:, 0, 0]).at()
                for name, own in self._above.items()
            },
        )
