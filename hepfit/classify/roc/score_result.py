"""Everything found for one score."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from pydantic import Field

from hepfit.classify.roc.curve import RocCurve, reversal_hint
from hepfit.classify.roc.score_tables import score_tables
from hepfit.classify.roc.variations import (
    Variation,
    curves_with_systematics,
    points_with_systematics,
)
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.classify.scores.score_sums import ScoreCounts, ScoreSums, score_bins, score_warnings
from hepfit.classify.scores.working_points import Target, WorkingPoint, working_point
from hepfit.core.errors import HepfitError, suggest
from hepfit.core.histogram import Histogram, bin_edges
from hepfit.core.results import Record, Result
from hepfit.core.tables import Table

if TYPE_CHECKING:
    import boost_histogram as bh


class ClassLook(Record):
    label: str
    colour: str | None = None


class ScoreResult(Result):
    """One score: a curve per background, and its working points."""

    signal: str
    label: str = ""
    colour: str | None = None
    is_discriminant: bool = False
    range: tuple[float, float]
    drop_missing: bool = False
    counts: dict[str, ScoreCounts]
    roc: dict[str, RocCurve]
    working_points: dict[str, WorkingPoint]
    variations: dict[str, Variation] = Field(default_factory=dict)
    bins: ScoreBins

    @classmethod
    def of(
        cls,
        sums: Mapping[str, ScoreSums],
        signal: str,
        targets: Mapping[str, Target],
        drop_missing: bool = False,
        range: tuple[float, float] | None = None,
        **looks: Any,
    ) -> Self:
        """Absent classes are left out, with the curves and working points that need them."""
        bins = score_bins(sums, drop_missing)
        counts = {name: filled.counts for name, filled in sums.items()}
        curves = _curves(bins, signal)
        return cls(
            signal=signal,
            range=range or bins.display_range(),
            drop_missing=drop_missing,
            counts=counts,
            roc=curves,
            working_points=_working_points(bins, signal, targets),
            bins=bins,
            warnings=(*score_warnings(bins, counts, drop_missing), *reversal_hint(curves.values())),
            **looks,
        )

    def model_post_init(self, context: Any) -> None:
        # The bins are stored once, here, for all the curves.
        for curve in self.roc.values():
            curve._bins = self.bins

    def targets(self) -> tuple[dict[str, Target], dict[str, Target]]:
        """The working points as they were asked for, and as the thresholds that were found."""
        points = self.working_points.items()
        found = {name: Target(kind="threshold", value=point.threshold) for name, point in points}
        return {name: point.requested for name, point in points}, found

    def as_variation(self, bins: ScoreBins) -> Variation:
        """The curves and working points of this score, from other histograms of it."""
        targets, nominal = self.targets()
        return Variation.of(
            _curves(bins, self.signal),
            working_points=_quiet(_working_points(bins, self.signal, targets)),
            at_nominal_threshold=_quiet(_working_points(bins, self.signal, nominal)),
        )

    def with_variations(self, variations: Mapping[str, Variation]) -> Self:
        """With these variations, and the systematic errors that follow from them."""
        if not variations:
            return self
        fields = {
            "variations": dict(variations),
            "roc": curves_with_systematics(self.roc, variations),
            "working_points": points_with_systematics(self.working_points, variations),
        }
        return self.model_copy(update=fields)

    def distribution(self, name: str, bins: int | Sequence[float] = 50) -> Histogram:
        """A class's scores, in equal bins over ``range`` or between the given edges."""
        if name not in self.bins.sumw:
            raise HepfitError(f"there is no class '{name}'{suggest(name, self.bins.sumw)}")
        edges = bin_edges(bins, self.range if isinstance(bins, int | np.integer) else None)
        return self.bins.histogram(name, edges, self.label)

    def histogram(self, name: str, bins: int | Sequence[float] = 50) -> "bh.Histogram[Any]":
        """``distribution`` as a boost-histogram."""
        return self.distribution(name, bins).to_boost()

    @property
    def sides(self) -> tuple[ScoreBins, str, list[str]]:
        """The histograms, the signal and the backgrounds that are present."""
        return self.bins, self.signal, list(self.roc)

    def tables(self) -> list[Table]:
        return score_tables({self.label: self})


def _curves(bins: ScoreBins, signal: str) -> dict[str, RocCurve]:
    backgrounds = [name for name in bins.sumw if name != signal and signal in bins.sumw]
    return {name: RocCurve.of(bins, signal, name) for name in backgrounds}


def _working_points(
    bins: ScoreBins, signal: str, targets: Mapping[str, Target]
) -> dict[str, WorkingPoint]:
    return {
        name: working_point(bins, signal, target)
        for name, target in targets.items()
        if bins.sumw and (target.of is None or target.of in bins.sumw)
    }


def _quiet(points: Mapping[str, WorkingPoint]) -> dict[str, WorkingPoint]:
    """Without warnings, which would repeat the nominal ones."""
    return {name: point.model_copy(update={"warnings": ()}) for name, point in points.items()}
