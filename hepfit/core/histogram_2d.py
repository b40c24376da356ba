"""A weighted histogram of two variables."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.grid import GridSums
from hepfit.core.results import BulkArray, Result, without_warnings_of
from hepfit.core.systematics import shifts_table
from hepfit.core.tables import Binned, Cell, Export, Measurement, Table
from hepfit.core.variable import Axis


class Histogram2D(Result):
    """Σw and Σw² as ``values[x bin, y bin]``, and the Σw ``outside`` the bins.

    ``nan`` and ``infinite`` count the entries with such a value in either variable.
    """

    x: Axis
    y: Axis
    values: BulkArray
    variances: BulkArray
    outside: float = 0.0
    nan: int = 0
    infinite: int = 0
    counted: str = "Events"
    variations: dict[str, "Histogram2D"] = {}

    @classmethod
    def of(cls, sums: GridSums, x: Axis, y: Axis, counted: str) -> Self:
        flows = sums.sums[0].copy()
        flows[1:-1, 1:-1] = 0
        left_out = {"NaN": sums.nan, "infinite": sums.infinite}
        return cls(
            x=x,
            y=y,
            values=sums.inside[0],
            variances=sums.inside[1],
            outside=flows.sum(),
            nan=sums.nan,
            infinite=sums.infinite,
            counted=counted,
            warnings=tuple(f"{n} {kind} values are in no bin" for kind, n in left_out.items() if n),
        )

    def with_variations(self, varied: Mapping[str, "Histogram2D"]) -> Self:
        own = {name: without_warnings_of(self, one) for name, one in varied.items()}
        return self.model_copy(update={"variations": own})

    def tables(self) -> list[Table]:
        total = Measurement(float(self.values.sum()), float(self.variances.sum() ** 0.5))
        spans = [f"{axis.edges[0]:g} to {axis.edges[-1]:g}" for axis in (self.x, self.y)]
        shape = "{} × {}".format(*self.values.shape)
        row: list[Cell] = [shape, *spans, total, self.outside, self.nan]
        sums = {name: float(one.values.sum()) for name, one in self.variations.items()}
        return [
            Table("Content", ["bins", "x range", "y range", "sum", "outside", "NaN"], [row]),
            *shifts_table({"sum": (total.value, sums)}),
        ]

    def exports(self) -> list[Export]:
        return [self.binned()]

    def binned(self) -> Binned:
        varied = {key: one.binned() for key, one in self.variations.items()}
        axes = [self.x.quantity(), self.y.quantity()]
        return Binned("", axes, self.values, self.variances, self.counted, varied)


def as_histogram_2d(source: Any) -> Histogram2D | None:
    """From a UHI histogram with two axes (hist, boost-histogram, uproot); None for all else."""
    if isinstance(source, Histogram2D):
        return source
    if not hasattr(source, "variances") or len(getattr(source, "axes", ())) != 2:
        return None
    if source.kind != "COUNT":
        raise HepfitError("a profile holds means, not counts")
    x, y = (
        Axis(
            edges=axis.edges() if callable(axis.edges) else axis.edges,
            label=axis.member("fTitle") if hasattr(axis, "member") else getattr(axis, "label", ""),
        )
        for axis in source.axes
    )
    values, variances = source.values(), source.variances()
    unknown = np.where(values, np.nan, 0)
    return Histogram2D(
        x=x, y=y, values=values, variances=unknown if variances is None else variances
    )
