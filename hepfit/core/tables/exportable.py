"""What a result offers for export, in terms that every format can be written from.

A ``name`` follows the result's own in file and object names, and is empty for its main content.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Quantity:
    """A column of numbers, with symmetric ``error`` or an ``interval`` (lows, highs).

    ``variations`` has its values under each systematic variation.
    """

    label: str
    values: Numbers
    unit: str = ""
    error: Numbers | None = None
    interval: tuple[Numbers, Numbers] | None = None
    variations: Mapping[str, Numbers] = field(default_factory=dict)

    @property
    def heading(self) -> str:
        return f"{self.label} [{self.unit}]" if self.unit else self.label

    @property
    def band(self) -> tuple[Numbers, Numbers] | None:
        """The lows and highs, from the interval or from the error."""
        if self.error is None:
            return self.interval
        return self.interval or (self.values - self.error, self.values + self.error)


@dataclass(frozen=True)
class Binned:
    """A histogram or a map. Each of the one or two ``axes`` holds its bin edges as values.

    ``values`` and ``variances`` have one cell per bin, or two more per axis for the flow bins.
    """

    name: str
    axes: Sequence[Quantity]
    values: Numbers
    variances: Numbers
    label: str = "Events"
    variations: Mapping[str, "Binned"] = field(default_factory=dict)

    def contents(self, flow: bool) -> tuple[Numbers, Numbers]:
        """The values and variances, with or without underflow and overflow."""
        values, variances = self.values, self.variances
        if values.shape[0] < len(self.axes[0].values):
            values, variances = np.pad(values, 1), np.pad(variances, 1)
        cells = (slice(None) if flow else slice(1, -1),) * len(self.axes)
        return values[cells], variances[cells]

    def finite_edges(self) -> list[Numbers]:
        """Each axis's edges, for formats in which an open-ended bin must end somewhere."""
        return [np.nan_to_num(axis.values, posinf=1e30, neginf=-1e30) for axis in self.axes]

    def finite_contents(self) -> tuple[Numbers, Numbers]:
        """The contents with flow bins, for formats in which an undefined cell is an empty one."""
        values, variances = self.contents(flow=True)
        has_variance = np.isfinite(values) & np.isfinite(variances)
        return np.where(np.isfinite(values), values, 0), np.where(has_variance, variances, 0)


@dataclass(frozen=True)
class Curve:
    """Points, a few thousand at most: x, then y, then further ``columns`` of the same length.

    The report draws the curves that share a ``chart`` title in one interactive figure with a
    logarithmic y axis, named by ``legend``. Pointing at a spot reads off every column.
    """

    name: str
    columns: Sequence[Quantity]
    chart: str = ""
    legend: str = ""
    colour: str | None = None


@dataclass(frozen=True)
class Attachment:
    """A finished text file in a format of the result's own."""

    name: str
    extension: str
    text: str


Export = Binned | Curve | Attachment
