"""Efficiencies and rejections in the bins of a variable."""

from collections.abc import Iterator, Mapping
from typing import Self

import numpy as np

from hepfit.classify.scores.working_points import ClassRate, Target, rate_cells, rate_columns
from hepfit.classify.tagging.efficiencies import Efficiencies, quantities
from hepfit.classify.tagging.points_in_slices import SlicedPoint
from hepfit.core.histogram import Histogram
from hepfit.core.results import Array, BulkArray, Floats, Record, Result, all_keys
from hepfit.core.tables import Cell, Curve, Exact, Export, Table
from hepfit.core.variable import Axis


class BinnedRates(Efficiencies):
    """``passed`` and ``total`` hold Σw and Σw². The ratio is to the reference score."""

    passed: BulkArray
    total: BulkArray
    efficiency_ratio: Array | None = None
    efficiency_ratio_error: Array | None = None


class BinnedPoint(Record):
    """A working point in each bin. ``requested`` names the class whose efficiency is held flat."""

    requested: Target
    thresholds: Array
    classes: dict[str, BinnedRates]

    @classmethod
    def of(
        cls,
        point: SlicedPoint,
        target: Target,
        sign: int,
        ratios: Mapping[str, tuple[Floats, Floats]],
    ) -> Self:
        classes = {}
        for name, measured in point.classes.items():
            ratio, error = ratios.get(name, (None, None))
            classes[name] = BinnedRates.at_cuts(
                measured,
                passed=measured.passed,
                total=measured.total,
                efficiency_ratio=ratio,
                efficiency_ratio_error=error,
            )
        if target.of is None:
            target = Target(kind="threshold", value=sign * target.value + 0.0)
        return cls(requested=target, thresholds=sign * point.thresholds + 0.0, classes=classes)


BinnedPoints = dict[str, dict[str, BinnedPoint]]


class RatesAgainst(Result):
    """By score and working point: at its ``fixed`` threshold, and found anew per bin (``flat``)."""

    signal: str
    variable: Axis
    fixed: BinnedPoints
    flat: BinnedPoints

    def points(self) -> Iterator[tuple[str, str, str, BinnedPoint]]:
        """Each one after "fixed" or "flat", its score and its name."""
        for cut, scores in {"fixed": self.fixed, "flat": self.flat}.items():
            for score, points in scores.items():
                for name, point in points.items():
                    yield cut, score, name, point

    def counts(self, score: str, working_point: str, of: str) -> tuple[Histogram, Histogram]:
        """The histograms of what passes the fixed threshold and of all, for a binomial fit."""
        rates = self.fixed[score][working_point].classes[of]
        passed, total = (
            Histogram(**dict(self.variable), values=sums[0], variances=sums[1], counted="Entries")
            for sums in np.nan_to_num([rates.passed, rates.total])
        )
        return passed, total

    def tables(self) -> list[Table]:
        classes = all_keys(point.classes for *_, point in self.points())
        rows: dict[str, list[list[Cell]]] = {"fixed": [], "flat": []}
        for cut, score, name, point in self.points():
            for index, threshold in enumerate(point.thresholds.tolist()):
                found = {class_name: own.at(index) for class_name, own in point.classes.items()}
                cells = rate_cells(self.signal, classes, found)
                if any(cell is not None for cell in cells):
                    own = [Exact(threshold)] * (cut == "flat")
                    rows[cut].append([score, name, self.variable.span(index), *own, *cells])
        first, rates = ["score", "point", "bin"], rate_columns(self.signal, classes)
        note = "Intervals include the fluctuation of each bin's threshold."
        tables = [
            Table("At a fixed cut", first + rates, rows["fixed"]),
            Table("Flat per bin", [*first, "threshold", *rates], rows["flat"], note),
            self._systematics(classes),
        ]
        return [table for table in tables if table.rows]

    def _systematics(self, classes: list[str]) -> Table:
        rows: list[list[Cell]] = []
        for cut, score, name, point in self.points():
            bands = {
                key: own.systematic_band for key, own in point.classes.items() if own.variations
            }
            for index in range(len(point.thresholds)) if bands else ():
                found = {
                    key: ClassRate.of(point.classes[key].efficiency[index], *band[:, index])
                    for key, band in bands.items()
                }
                cells = rate_cells(self.signal, classes, found)
                if any(cell is not None for cell in cells):
                    rows.append([score, name, cut, self.variable.span(index), *cells])
        columns = ["score", "point", "cut", "bin", *rate_columns(self.signal, classes)]
        note = "All sources in quadrature, without statistics. The exports have each source."
        return Table("Systematic errors", columns, rows, note)

    def exports(self) -> list[Export]:
        return [
            Curve(f"{score}_{name}_{cut}", [self.variable.points(), *quantities(point.classes)])
            for cut, score, name, point in self.points()
            if point.classes
        ]


def gaps(against: RatesAgainst) -> Iterator[str]:
    """Warnings on the bins that are left out, and on those that are not as flat as asked for."""
    spans = against.variable.spans
    for cut, score, name, point in against.points():
        if cut == "fixed":
            for key, rates in point.classes.items():
                if (empty := np.isnan(rates.efficiency)).any():
                    yield f"class '{key}' is left out of {spans(empty)}: it has no weight there"
            continue
        target = point.requested
        if (lost := np.isnan(point.thresholds)).any():
            yield (
                f"the flat curve of '{name}' is left out of {spans(lost)}: too few entries for a "
                f"{target}"
            )
        anchor = point.classes[str(target.of)]
        step = 3 * anchor.total[1] / anchor.total[0] ** 2
        allowed = 0.01 * min(target.value, 1 - target.value) + step
        if (off := np.abs(anchor.efficiency - target.value) > allowed).any():
            yield (
                f"{score}: the flat curve of '{name}' misses the {target} in {spans(off)}, "
                "because of tied scores, missing scores or large weights"
            )
