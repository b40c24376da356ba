"""Arrays of efficiencies, and the variables that they are binned in."""

from collections.abc import Mapping
from types import EllipsisType
from typing import Any, Self

import numpy as np

from hepfit.classify.scores.rates import Rates, rejection_interval_of, rejection_of
from hepfit.classify.scores.score_sums import is_populated
from hepfit.classify.scores.working_points import ClassRate
from hepfit.core.intervals import efficiency_interval, efficiency_variance
from hepfit.core.results import Array, Floats, Record
from hepfit.core.tables import Quantity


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

    @classmethod
    def at_cuts(cls, rates: Rates, **fields: Any) -> Self:
        interval, error = np.array([rates.low, rates.high]), np.sqrt(rates.variance)
        return cls(efficiency=rates.efficiency, interval=interval, error=error, **fields)

    @property
    def rejection(self) -> Floats:
        """1 / efficiency: infinite where nothing passes."""
        return rejection_of(self.efficiency)

    @property
    def rejection_interval(self) -> Floats:
        return np.array(rejection_interval_of(*self.interval))

    def at(self, index: int | EllipsisType = ...) -> ClassRate:
        """The one at an index, or the only one."""
        return ClassRate.of(float(self.efficiency[index]), *self.interval[:, index].tolist())

    def quantity(self, label: str) -> Quantity:
        return Quantity(label, self.efficiency, interval=(self.interval[0], self.interval[1]))


def quantities(classes: Mapping[str, Efficiencies]) -> list[Quantity]:
    """A column of a curve for each class."""
    return [own.quantity(f"{name} efficiency") for name, own in classes.items()]
