"""An efficiency or a ratio with its interval and its systematic variations, alone or in bins."""

import math
from collections.abc import Mapping, Sequence
from typing import Self

import numpy as np

from hepfit.core.results import Array, Floats, Record, all_keys
from hepfit.core.systematics import Systematic, shifts_by_source, total_shift
from hepfit.core.tables import Measurement, Quantity


class Measured(Record):
    """``interval`` is the statistical 68.27% interval, and ``error`` half of its width.

    Where an efficiency's interval is cut off by 0 or 1, ``error`` is its longer side.
    """

    value: float
    error: float
    interval: tuple[float, float]
    variations: dict[str, float] = {}
    systematic: Systematic | None = None

    @classmethod
    def efficiency(cls, value: float, low: float, high: float) -> Self:
        is_cut_off = low <= 0 or high >= 1
        error = max(value - low, high - value) if is_cut_off else (high - low) / 2
        return cls(value=value, error=error, interval=(low, high))

    def over(self, other: "Measured") -> "Measured":
        """The ratio of two independent efficiencies, with each side of the interval propagated."""
        if not other.value > 0:
            return UNMEASURED
        ratio = self.value / other.value
        mine, theirs = (np.abs(np.subtract(one.interval, one.value)) for one in (self, other))
        down, up = np.hypot(mine, ratio * theirs[::-1]) / other.value
        error = math.hypot(self.error, ratio * other.error) / other.value
        return Measured(value=ratio, error=error, interval=(max(ratio - down, 0), ratio + up))

    def with_variations(self, values: Mapping[str, float]) -> Self:
        update = {"variations": dict(values), "systematic": Systematic.of(self.value, values)}
        return self.model_copy(update=update)

    def cell(self) -> Measurement | None:
        return (
            None if math.isnan(self.value) else Measurement(self.value, self.error, self.interval)
        )


UNMEASURED = Measured(value=math.nan, error=math.nan, interval=(math.nan, math.nan))


class MeasuredInBins(Record):
    """Arrays with an axis for each variable. ``intervals`` holds the lows, then the highs.

    A bin that failed is NaN in all of them.
    """

    values: Array
    errors: Array
    intervals: Array
    variations: dict[str, Array] = {}

    @classmethod
    def of(cls, bins: Sequence[Measured], shape: tuple[int, ...]) -> Self:
        return cls(
            values=np.reshape([one.value for one in bins], shape),
            errors=np.reshape([one.error for one in bins], shape),
            intervals=np.reshape(np.transpose([one.interval for one in bins]), (2, *shape)),
            variations={
                name: np.reshape([one.variations.get(name, math.nan) for one in bins], shape)
                for name in all_keys(one.variations for one in bins)
            },
        )

    def total_interval(self) -> Floats:
        """The lows and highs with the systematic errors added in quadrature."""
        down, up = np.hypot(self.intervals - self.values, total_shift(self.values, self.variations))
        return np.array([np.maximum(self.values - down, 0), self.values + up])

    def by_systematic(self) -> dict[str, Floats]:
        """The values under the names that CMS gives to a correction's systematics."""
        sources = {"statistic": tuple(self.intervals - self.values)}
        found = dict(zip(("down", "up"), self.total_interval(), strict=True))
        for name, shifts in (sources | shifts_by_source(self.values, self.variations)).items():
            found |= {
                f"down_{name}": self.values + shifts[0],
                f"up_{name}": self.values + shifts[1],
            }
        return {"central": self.values} | found

    def quantity(self, label: str, chosen: np.ndarray) -> Quantity:
        low, high = self.intervals[:, chosen]
        varied = {name: values[chosen] for name, values in self.variations.items()}
        return Quantity(label, self.values[chosen], interval=(low, high), variations=varied)
