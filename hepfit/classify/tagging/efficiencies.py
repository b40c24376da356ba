"""Arrays of efficiencies, and the variables that they are binned in."""

from collections.abc import Mapping
from types import EllipsisType
from typing import Any, Self

import numpy as np
from pydantic import Field

from hepfit.classify.scores.rates import Rates, rejection_interval_of, rejection_of
from hepfit.classify.scores.score_sums import is_populated
from hepfit.classify.scores.working_points import ClassRate
from hepfit.core.intervals import efficiency_interval, efficiency_variance
from hepfit.core.results import Array, Floats, Record
from hepfit.core.systematics import total_shift
from hepfit.core.tables import Quantity


class Efficiencies(Record):
    """A class's efficiencies, with 68.27% intervals (lows, highs) and standard deviations.

    They are NaN where the class has no entries, or its weights sum to zero or less.
    ``variations`` has the efficiencies under each systematic variation.
    """

    efficiency: Array
    interval: Array
    error: Array
    variations: dict[str, Array] = Field(default_factory=dict)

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

    def with_variations(self, varied: Mapping[str, Self | None]) -> Self:
        """None stands for a variation under which the class is left out."""
        absent = self.efficiency * np.nan
        own = {name: absent if one is None else one.efficiency for name, one in varied.items()}
        return self.model_copy(update={"variations": own})

    @property
    def rejection(self) -> Floats:
        """1 / efficiency: infinite where nothing passes."""
        return rejection_of(self.efficiency)

    @property
    def rejection_interval(self) -> Floats:
        return np.array(rejection_interval_of(*self.interval))

    @property
    def systematic_band(self) -> Floats:
        """The lows and highs of all sources of systematic error, added in quadrature."""
        down, up = total_shift(self.efficiency, self.variations)
        return np.array([self.efficiency - down, self.efficiency + up])

    def at(self, index: int | EllipsisType = ...) -> ClassRate:
        """The one at an index, or the only one."""
        return ClassRate.of(float(self.efficiency[index]), *self.interval[:, index].tolist())

    def quantity(self, label: str) -> Quantity:
        interval = self.interval[0], self.interval[1]
        return Quantity(label, self.efficiency, interval=interval, variations=self.variations)


def with_varied_efficiencies(nominal: Any, varied: Mapping[str, Any]) -> Any:
    """Records and dicts in which all ``Efficiencies`` have their variations."""
    if isinstance(nominal, Efficiencies):
        return nominal.with_variations(varied)
    if not isinstance(nominal, Record | dict):
        return nominal
    others = {name: dict(one or {}) for name, one in varied.items()}
    found = {
        key: with_varied_efficiencies(part, {name: one.get(key) for name, one in others.items()})
        for key, part in dict(nominal).items()
    }
    return found if isinstance(nominal, dict) else nominal.model_copy(update=found)


def quantities(classes: Mapping[str, Efficiencies]) -> list[Quantity]:
    """A column of a curve for each class."""
    return [own.quantity(f"{name} efficiency") for name, own in classes.items()]
