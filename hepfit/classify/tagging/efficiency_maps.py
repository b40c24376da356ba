"""Efficiencies in two variables, for the event weights that apply scale factors."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Self

import numpy as np
from pydantic import Field

from hepfit.classify.tagging.efficiencies import Efficiencies
from hepfit.core.results import Array, Floats, Result, all_keys
from hepfit.core.systematics import shifts_table
from hepfit.core.tables import Attachment, Binned, Cell, Export, Table
from hepfit.core.tables.correctionlib_text import CorrectionTables, Keys, correctionlib_text
from hepfit.core.variable import Axis

FLAGS = {"empty": 1, "0 or less": 2, "1 or more": 3}


class ClassMap(Efficiencies):
    """``flags`` is 0 in a sound cell, and else as in ``FLAGS``. ``average`` is over all cells."""

    flags: Array
    average: float
    varied_averages: dict[str, float] = Field(default_factory=dict)

    def with_variations(self, varied: Mapping[str, Self | None]) -> Self:
        averages = {name: one.average if one else np.nan for name, one in varied.items()}
        return super().with_variations(varied).model_copy(update={"varied_averages": averages})

    @classmethod
    def from_sums(cls, passed: Floats, total: Floats) -> Self:
        cells = Efficiencies.of(passed, total)
        rate = cells.efficiency
        flags = np.select([np.isnan(rate), rate <= 0, rate >= 1], list(FLAGS.values()))
        average = Efficiencies.of(passed.sum(axis=(1, 2)), total.sum(axis=(1, 2))).efficiency
        return cls(**dict(cells), flags=flags, average=float(average))

    def cells(self, systematic: str) -> Floats:
        """What a correction gives for "central", "up", "down", "flag", or a variation."""
        if name := _variation_keys(self).get(systematic):
            average = np.nan_to_num(self.varied_averages[name], nan=self.average)
            return np.nan_to_num(self.variations[name], nan=average).clip(0, 1)
        cells: dict[str, Floats] = {
            "central": np.nan_to_num(self.efficiency, nan=self.average).clip(0, 1),
            "down": np.nan_to_num(self.interval[0], nan=0).clip(0, 1),
            "up": np.nan_to_num(self.interval[1], nan=1).clip(0, 1),
            "flag": self.flags,
        }
        return cells[systematic]


class EfficiencyMaps(Result):
    """A map by score, working point and class, indexed [first variable, second variable].

    ``flavours`` gives the number that stands for each class in the correctionlib file.
    """

    variables: dict[str, Axis]
    flavours: dict[str, int]
    scores: dict[str, dict[str, dict[str, ClassMap]]]

    def maps(self) -> Iterator[tuple[str, str, str, ClassMap]]:
        """Each one after its score, working point and class."""
        for score, points in self.scores.items():
            for point, classes in points.items():
                for name, found in classes.items():
                    yield score, point, name, found

    def tables(self) -> list[Table]:
        rows: list[tuple[Cell, ...]] = [
            (
                score,
                point,
                name,
                found.average,
                float(np.nanmin(found.efficiency)),
                float(np.nanmax(found.efficiency)),
                *(int((found.flags == code).sum()) for code in FLAGS.values()),
            )
            for score, point, name, found in self.maps()
        ]
        columns = ["score", "point", "class", "average", "lowest", "highest", *FLAGS]
        averages = {
            f"{score}, {point}: average {name} efficiency": (found.average, found.varied_averages)
            for score, point, name, found in self.maps()
        }
        note = "The last columns count flagged cells."
        return [Table("Efficiency maps", columns, rows, note), *shifts_table(averages)]

    def exports(self) -> list[Export]:
        axes = [axis.quantity() for axis in self.variables.values()]
        found: list[Export] = []
        for score, point, class_name, own in self.maps():
            name = f"{score}_{point}_{class_name}"
            # Unlike the standard deviation, the interval keeps a width at 0 and 1.
            error = np.where(own.error > 0, own.error, own.interval[1] - own.interval[0])
            nominal = Binned(name, axes, own.efficiency, error**2, f"{class_name} efficiency")
            varied = {key: replace(nominal, values=one) for key, one in own.variations.items()}
            found.append(replace(nominal, variations=varied))
            if own.flags.any():
                found.append(Binned(f"{name}_flags", axes, own.flags, 0 * own.flags, "flag"))
        return [*found, Attachment("correctionlib", "json", self.to_correctionlib())]

    def to_correctionlib(self) -> str:
        """JSON with one correction per score, of (systematic, working_point, flavour, variables).

        ``systematic`` is "central", "up" or "down" (the ends of the 68.27% interval), "flag",
        or the name of a variation. A variation that has one of those four names is written as
        "variation_NAME". An empty cell holds the map's average, with 1 and 0 as up and down.
        Values are kept within [0, 1], and beyond the edges the nearest cell applies.
        """
        flavours = ", ".join(f"{code}: {name}" for name, code in self.flavours.items())
        flags = ", ".join(f"{code}: {name}" for name, code in FLAGS.items())
        varied = all_keys(map(_variation_keys, (own for *_, own in self.maps())))
        kinds = ("central", "up", "down", *varied, "flag")
        inputs = [
            ("systematic", "string", f"{', '.join(kinds[:-1])}, or flag (0: sound, {flags})"),
            ("working_point", "string", "the name of the working point"),
            ("flavour", "int", flavours),
            *((name, "real", axis.quantity().heading) for name, axis in self.variables.items()),
        ]
        edges = [axis.edges for axis in self.variables.values()]
        corrections = {}
        for score, points in self.scores.items():
            tables: dict[Keys, Floats] = {
                (kind, point, self.flavours[name]): own.cells(kind)
                for kind in kinds
                for point, classes in points.items()
                for name, own in classes.items()
            }
            about = f"Efficiency of {score}, with its statistical uncertainty"
            corrections[score] = CorrectionTables(
                about, "efficiency", inputs, edges, tables, "clamp"
            )
        return correctionlib_text(corrections)


def _variation_keys(own: ClassMap) -> dict[str, str]:
    taken = ("central", "up", "down", "flag")
    return {f"variation_{name}" if name in taken else name: name for name in own.variations}


def flag_warnings(maps: EfficiencyMaps) -> Iterator[str]:
    flagged = [(names, int(np.count_nonzero(own.flags))) for *names, own in maps.maps()]
    if flagged := [(names, count) for names, count in flagged if count]:
        listing = "; ".join(f"{' '.join(names)}: {count}" for names, count in flagged[:4])
        yield (
            f"{sum((count for _, count in flagged))} cells are empty or have an efficiency of 0 "
            f"or 1 ({listing}{'; ...' * (len(flagged) > 4)}); they turn event weights into NaN, "
            "so widen the bins"
        )
