"""Sharing entries out among the parts of a split, and metrics across those parts."""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hepfit.classify.metrics.formulas import metric_cell
from hepfit.classify.scores.class_labels import encode, label_name
from hepfit.core.additive import Columns
from hepfit.core.arrays import taken
from hepfit.core.errors import HepfitError
from hepfit.core.grid import CellEntries, PerCell
from hepfit.core.results import Floats, Record
from hepfit.core.tables import Cell, Table

MAX_PARTS = 20


class PartSums(PerCell):
    """One ``start()`` per part: per whole number or text in the column ``split``, or, given
    ``names``, per condition in the columns ``split NAME``."""

    ADDED = ("filled", "in_none", "in_several", "with_text")

    def __init__(self, start: Callable[[], Any], names: Sequence[str] = ()) -> None:
        super().__init__(start, {})
        self.names, self.problem = tuple(names), ""
        self.in_none = self.in_several = self.with_text = 0

    def split(self, columns: Columns, weight: Floats | None) -> Iterator[CellEntries]:
        memberships = np.zeros(len(next(iter(columns.values()))), dtype=np.int8)
        own = {key: column for key, column in columns.items() if not key.startswith("split")}
        for name, chosen in self._members(columns):
            memberships += chosen
            rows = np.flatnonzero(chosen)
            yield name, {key: column[rows] for key, column in own.items()}, taken(weight, rows)
        self.in_none += int(np.count_nonzero(memberships == 0))
        self.in_several += int(np.count_nonzero(memberships > 1))
        self._limit(len(self.filled))

    def merge(self, other: Self) -> None:
        super().merge(other)
        self.problem = self.problem or other.problem
        self._limit(len(self.filled))

    def _members(self, columns: Columns) -> Iterator[tuple[str, Any]]:
        for name in self.names:
            condition = columns[f"split {name}"]
            yield name, (condition != 0) & ~np.isnan(condition)
        if self.names or self.problem:
            return
        split = columns["split"]
        self.with_text |= split.dtype.kind not in "biuf"
        values = np.unique(split[split != "" if self.with_text else np.isfinite(split)])
        if values.dtype.kind == "f" and (values % 1).any():
            self.problem = (
                f"split must give whole numbers or text, not {values[values % 1 != 0][0]:g}"
            )
        self._limit(len(values))
        for value in () if self.problem else values:
            yield label_name(value), split == value

    def _limit(self, count: int) -> None:
        if count > MAX_PARTS:
            self.problem = self.problem or f"split gives more than {MAX_PARTS} parts"
            self.filled = {}


def by_part(classes: Mapping[str, PartSums]) -> tuple[dict[str, dict[str, Any]], list[str]]:
    """The accumulators by part and then by class, and the warnings about the split."""
    first = next(iter(classes.values()))
    found = {name for sums in classes.values() for name in sums.filled}
    names = first.names or sorted(found, key=_order)
    first._limit(len(names))
    for problem in filter(None, (sums.problem for sums in classes.values())):
        raise HepfitError(problem, key=("split",))
    parts = {name: {key: sums[name] for key, sums in classes.items()} for name in names}
    none, several = np.sum([(sums.in_none, sums.in_several) for sums in classes.values()], axis=0)
    doubts = {
        f"{none} entries are in no part of the split": none,
        f"{several} entries are in several parts of the split, which are not independent": several,
        "the split has fewer than two parts, so there is nothing to compare": len(names) < 2,
    }
    return parts, [text for text, applies in doubts.items() if applies]


def part_masks(parts: NDArray[Any]) -> dict[str, NDArray[np.bool_]]:
    """The entries of each part, from an array of their labels."""
    names, (codes,) = encode({"parts": parts})
    if not 2 <= len(names) <= MAX_PARTS:
        raise HepfitError(f"a split needs 2 to {MAX_PARTS} parts, not {len(names)}")
    return {name: codes == names.index(name) for name in sorted(names, key=_order)}


def _order(name: str) -> tuple[int, int, str]:
    """Training first, then validation, then numbers, then the rest."""
    if name.removeprefix("-").isdecimal():
        return 2, int(name), ""
    rank = 0 if name.lower().startswith("train") else 1 if name.lower().startswith("val") else 3
    return rank, 0, name


class PartMetric(Record):
    """A value and its 68.27% interval."""

    value: float
    interval: tuple[float, float]

    @classmethod
    def around(cls, value: float, error: float) -> Self:
        return cls(value=value, interval=(value - error, value + error))


class MetricAcrossParts(Record):
    """A metric in each part, and the plain mean and standard deviation (n − 1) of those values.

    Both are undefined if the metric is undefined or infinite in a part.
    """

    title: str
    mean: float
    spread: float
    parts: dict[str, PartMetric]

    @classmethod
    def of(cls, title: str, parts: Mapping[str, PartMetric]) -> Self:
        values = np.array([part.value for part in parts.values()])
        defined = np.isfinite(values).all()
        return cls(
            title=title,
            mean=values.mean() if defined else math.nan,
            spread=values.std(ddof=1) if defined and len(values) > 1 else math.nan,
            parts=dict(parts),
        )


def spreads(
    parts: Mapping[str, Mapping[tuple[str, str], PartMetric]],
) -> dict[str, MetricAcrossParts]:
    """From each part's estimates by (name, title). What a part lacks is undefined there."""
    undefined = PartMetric.around(math.nan, math.nan)
    return {
        key[0]: MetricAcrossParts.of(
            key[1], {name: own.get(key, undefined) for name, own in parts.items()}
        )
        for key in dict.fromkeys(key for own in parts.values() for key in own)
    }


def spread_table(
    title: str, parts: Sequence[str], metrics: Mapping[str, MetricAcrossParts], note: str = ""
) -> Table:
    rows: list[list[Cell]] = [
        [
            metric.title,
            *(metric_cell(part.value, part.interval) for part in metric.parts.values()),
            float(f"{metric.mean:.5g}"),
            float(f"{metric.spread:.2g}"),
        ]
        for metric in metrics.values()
    ]
    return Table(title, ["metric", *map(part_title, parts), "mean", "spread"], rows, note)


def part_title(name: str) -> str:
    return f"part {name}" if name.removeprefix("-").isdecimal() else name
