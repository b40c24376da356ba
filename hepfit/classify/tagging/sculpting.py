"""How a cut on a score changes a background's spectrum."""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np

from hepfit.classify.tagging.efficiencies import Efficiencies
from hepfit.core.results import BulkArray, Floats, Record, Result
from hepfit.core.tables import Binned, Export, Measurement, Table
from hepfit.core.variable import Axis


class Sculpted(Record):
    """The spectrum before and after a cut, as Σw and Σw² per bin.

    ``distance`` is the Jensen-Shannon distance between their shapes: the root of the divergence in
    bits, from 0 to 1. Bins with negative content count as empty. Finite samples never give 0:
    ``distance_by_chance`` is the RMS that a cut without any sculpting would give.
    """

    before: BulkArray
    after: BulkArray
    distance: float
    distance_error: float
    distance_by_chance: float

    @classmethod
    def of(cls, before: Floats, after: Floats) -> Self:
        """Both must have a positive sum."""
        totals = [sums[0].clip(0).sum() for sums in (before, after)]
        p, q = before[0].clip(0) / totals[0], after[0].clip(0) / totals[1]
        log_p, log_q = (
            np.log2(np.divide(2 * shape, p + q, out=np.ones_like(p), where=shape > 0)) / 2
            for shape in (p, q)
        )
        distance = math.sqrt(max(p @ log_p + q @ log_q, 0))
        # The derivatives of the divergence by the weight of an entry that fails, and that passes.
        failing = (log_p - p @ log_p) / totals[0]
        passing = failing + (log_q - q @ log_q) / totals[1]
        failed = (before[1] - after[1]).clip(0)
        error = math.sqrt(failed @ failing**2 + after[1] @ passing**2)
        # To second order the divergence is Σ (q − p)² / (8 p ln 2).
        scatter = after[1] * (1 / totals[1] - 1 / totals[0]) ** 2 + failed / totals[0] ** 2
        chance = np.sum((scatter * (1 - p))[p > 0] / p[p > 0]) / (8 * math.log(2))
        return cls(
            before=before,
            after=after,
            distance=distance,
            distance_error=error / (2 * distance) if distance else 0.0,
            distance_by_chance=min(math.sqrt(chance), 1.0),
        )

    def shape_ratio(self) -> tuple[Floats, Floats]:
        """After over before per bin, both of unit area, and its interval (lows, highs)."""
        rates = Efficiencies.of(self.after, self.before)
        overall = self.after[0].sum() / self.before[0].sum()
        return rates.efficiency / overall, rates.interval / overall


class Sculpting(Result):
    """By class, working point and score."""

    variable: Axis
    classes: dict[str, dict[str, dict[str, Sculpted]]]

    def spectra(self) -> Iterator[tuple[str, str, str, Sculpted]]:
        """Each one after its class, working point and score."""
        for name, points in self.classes.items():
            for point, scores in points.items():
                for score, found in scores.items():
                    yield name, point, score, found

    def tables(self) -> list[Table]:
        rows = [
            (
                name,
                point,
                score,
                Measurement(found.distance, found.distance_error),
                float(f"{found.distance_by_chance:.2g}"),
            )
            for name, point, score, found in self.spectra()
        ]
        columns = ["class", "point", "score", "Jensen-Shannon distance", "by chance"]
        note = "By chance: the distance that fluctuations alone would typically give."
        return [Table("Sculpting", columns, rows, note)]

    def exports(self) -> list[Export]:
        spectra = {}
        for name, point, score, found in self.spectra():
            spectra[name, score, "before"] = found.before
            spectra[name, score, f"after_{point}"] = found.after
        axes = [self.variable.quantity()]
        return [
            Binned("_".join(names), axes, sums[0], sums[1], "Entries")
            for names, sums in spectra.items()
        ]
