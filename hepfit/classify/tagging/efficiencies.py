"""Arrays of efficiencies, and the variables that they are binned in."""

from collections.abc import Sequence
from types import EllipsisType
from typing import Any, Self

import numpy as np

from hepfit.classify.rates import rejection_of
from hepfit.classify.working_points import ClassRate
from hepfit.results import Array, Floats, Record
from hepfit.stats.intervals import efficiency_interval, efficiency_variance
from hepfit.tables import Cell, Quantity


class Axis(Record):
    """A variable's bins [low, high)."""

    edges: Array
    label: str
    unit: str = ""

    @property
    def centres(self) -> Floats:
        return self.edges[1:] / 2 + self.edges[:-1] / 2

    def span(self, index: int) -> str:
        return f"{self.edges[index]:g} to {self.edges[index + 1]:g}"

    def spans(self, chosen: Any) -> str:
        """Some of the bins, for a message."""
        found = [self.span(int(index)) for index in np.flatnonzero(chosen)]
        more = f" and {len(found) - 3} more" * (len(found) > 3)
        return ", ".join(found[:3]) + more

    def quantity(self) -> Quantity:
        return Quantity(self.label, self.edges, self.unit)


class Efficiencies(Record):
    """A class's efficiencies, with 68.27% intervals (lows, highs) and standard deviations.

    They are NaN where the class has no entries, or its weights sum to zero or less.
    """

    efficiency: Array
    interval: Array
    error: Array

    @classmethod
    def of(cls, passed: Floats, total: Floats, **fields: Any) -> Self:
        """From Σw and Σw², which lie along the first axis."""
        sumw = np.where(is_populated(total), total[0], np.nan)
        sums = passed[0], passed[1], sumw, total[1]
        return cls(
            efficiency=passed[0] / sumw,
            interval=np.array(efficiency_interval(*sums)),
            error=np.sqrt(efficiency_variance(*sums)),
            **fields,
        )

    @property
    def rejection(self) -> Floats:
        """1 / efficiency: infinite where nothing passes."""
        return rejection_of(self.efficiency)

    @property
    def rejection_interval(self) -> Floats:
        return rejection_of(np.array([self.interval[1], np.maximum(self.interval[0], 0)]))

    def at(self, index: int | EllipsisType = ...) -> ClassRate:
        """The one at an index, or the only one."""
        return ClassRate(
            efficiency=float(self.efficiency[index]),
            interval=self.interval[:, index].tolist(),
            rejection=float(self.rejection[index]),
            rejection_interval=self.rejection_interval[:, index].tolist(),
        )

    def cell(self, index: int, rejection: bool = False) -> Cell:
        if np.isnan(self.efficiency[index]):
            return None
        return self.at(index).rejection_cell() if rejection else self.at(index).efficiency_cell()

    def quantity(self, label: str) -> Quantity:
        return Quantity(label, self.efficiency, interval=(self.interval[0], self.interval[1]))


def is_populated(sums: Floats) -> Any:
    """Whether Σw is positive beyond rounding, given Σw and Σw²."""
    return sums[0] > 1e-9 * np.sqrt(sums[1])


def rate_columns(signal: str, classes: Sequence[str]) -> list[str]:
    return [f"{name} {'efficiency' if name == signal else 'rejection'}" for name in classes]
