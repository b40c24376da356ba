"""A variable to bin in: as a config states it, and as a result keeps it."""

from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.histogram import MAX_BINS, bin_edges
from hepfit.core.results import Array, Floats, Record
from hepfit.core.section import Expression, Label, Section
from hepfit.core.tables import Quantity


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

    def points(self, chosen: Any = ...) -> Quantity:
        """The bins, or the chosen ones, as the x values of a curve."""
        span = self.edges[:-1][chosen], self.edges[1:][chosen]
        return Quantity(self.label, self.centres[chosen], self.unit, interval=span)


class Variable(Section):
    value: Expression
    """The variable to bin in."""
    bins: int | list[float]
    """A number of equal bins, or a list of edges."""
    range: tuple[float, float] | None = None
    """The span of equal bins."""
    label: Label | None = None
    """The x axis; by default the expression."""
    unit: Label = ""
    """The unit of the x axis."""

    def axis(self, max_bins: int = MAX_BINS) -> Axis:
        edges = bin_edges(self.bins, self.range)
        if len(edges) > max_bins + 1:
            raise HepfitError(f"at most {max_bins} bins, not {len(edges) - 1}", key=("bins",))
        label = self.value if self.label is None else self.label
        return Axis(edges=edges, label=label, unit=self.unit)
