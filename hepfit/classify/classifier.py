"""Everything found for one entry of ``classifiers``."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

import numpy as np
from pydantic import Field

from hepfit.classify.metrics.calibration import Calibration
from hepfit.classify.metrics.confusion_matrix import Confusions
from hepfit.classify.metrics.significance import SignificanceScan
from hepfit.classify.metrics.threshold_scan import ThresholdScan
from hepfit.classify.roc.score_result import ClassLook, ScoreResult
from hepfit.classify.roc.score_tables import score_tables
from hepfit.classify.roc.variations import varied_columns, varied_mistags
from hepfit.classify.scores.rates import rejection_interval_of, rejection_of
from hepfit.classify.splits.split import Split
from hepfit.classify.tagging.against import RatesAgainst
from hepfit.classify.tagging.efficiency_maps import EfficiencyMaps
from hepfit.classify.tagging.fraction_scan import FractionScan
from hepfit.classify.tagging.probabilities import Probabilities
from hepfit.classify.tagging.pseudo_continuous import PseudoContinuous
from hepfit.classify.tagging.score_pairs import ScorePair
from hepfit.classify.tagging.sculpting import Sculpting
from hepfit.core.results import Record, Result
from hepfit.core.tables import Curve, Export, Quantity, Table


class CurveLook(Record):
    """How the main curves are drawn."""

    kind: Literal["rejection", "mistag"] = "rejection"
    """What is drawn against the signal efficiency."""
    log_x: bool = False
    """A logarithmic efficiency axis."""
    log_y: bool = True
    """A logarithmic rejection or mistag axis."""
    range: tuple[float, float] | None = None
    """The span of signal efficiencies."""


class Classifier(Result):
    """The scores of one entry of ``classifiers``, and the studies that it asked for.

    Attributes:
        signal: The name of the signal class.
        reference: The score that the others are compared with.
        scores: For each score, a `RocCurve` for each background under ``roc``, and each
            `WorkingPoint` under ``working_points``.
        confusion: For each score, a `Confusion` at each working point, under ``points``.
        best: For each score, a `Confusion` at each optimised threshold, under ``points``.
        scan: Each score's `ThresholdScan`.
        significance: Each score's `SignificanceScan`.
        calibration: Each score's `Calibration`.
        split: Each score's `Split`.
        probability_distributions: For each score, its probabilities in each true class.
        pseudo_continuous: Each class's share between successive working points.
        against: By name, the efficiencies in bins of a variable, at a ``fixed`` or ``flat`` cut.
        efficiency_maps: By name, the efficiencies in bins of two variables.
        fraction_scans: By class, the rejections as its fraction in the discriminant varies.
        score_pairs: By name, the working points that cut on two scores.
        sculpting: By name, a spectrum before and after the cut.
        classes: Each class's label and colour on plots.
        counted: What the entries are called on plots.
        curves: How the main curves are drawn.
        point_labels: The names of working points on plots, where they were stated.
    """

    signal: str
    reference: str | None = None
    counted: str = "entries"
    classes: dict[str, ClassLook]
    scores: dict[str, ScoreResult]
    curves: CurveLook = CurveLook()
    point_labels: dict[str, str] = Field(default_factory=dict)
    # By score:
    confusion: dict[str, Confusions] = Field(default_factory=dict)
    best: dict[str, Confusions] = Field(default_factory=dict)
    scan: dict[str, ThresholdScan] = Field(default_factory=dict)
    significance: dict[str, SignificanceScan] = Field(default_factory=dict)
    calibration: dict[str, Calibration] = Field(default_factory=dict)
    split: dict[str, Split] = Field(default_factory=dict)
    probability_distributions: dict[str, Probabilities] = Field(default_factory=dict)
    pseudo_continuous: PseudoContinuous | None = None
    # By the name given in the config:
    score_pairs: dict[str, ScorePair] = Field(default_factory=dict)
    against: dict[str, RatesAgainst] = Field(default_factory=dict)
    fraction_scans: dict[str, FractionScan] = Field(default_factory=dict)
    efficiency_maps: dict[str, EfficiencyMaps] = Field(default_factory=dict)
    sculpting: dict[str, Sculpting] = Field(default_factory=dict)

    @property
    def class_labels(self) -> dict[str, str]:
        """Also for all backgrounds together."""
        stated = {name: look.label for name, look in self.classes.items()}
        return {f"not {self.signal}": "other"} | stated

    def point_label(self, name: str) -> str:
        """A working point's name on plots: the stated one, or else what it asks for."""
        points = (score.working_points.get(name) for score in self.scores.values())
        target = next((point.requested for point in points if point), None)
        if name in self.point_labels or target is None or target.of is None:
            return self.point_labels.get(name, name)
        return f"{100 * target.value:g}%" + " mistag" * (target.kind == "mistag")

    def studies(self) -> Iterator[tuple[str, str, Result]]:
        """Each study's field, its name within the field (or none), and its result."""
        for field, value in self:
            for name, study in value.items() if isinstance(value, dict) else [("", value)]:
                if isinstance(study, Result) and field != "scores":
                    yield field, name, study

    def tables(self) -> list[Table]:
        return score_tables(self.scores) + [
            replace(table, title=f"{table.title} ({name})" if name else table.title, topic=field)
            for field, name, study in self.studies()
            for table in study.tables()
        ]

    def exports(self) -> list[Export]:
        found: list[Export] = []
        for name, score in self.scores.items():
            for class_name in score.bins.sumw:
                (histogram,) = score.distribution(class_name).exports()
                found.append(replace(histogram, name=joined("scores", name, class_name)))
            found += [self._curve(name, background) for background in score.roc]
            found += [self._varied_curve(name, key) for key in score.roc if score.variations]
        return found + [
            replace(export, name=joined(field, name, export.name))
            for field, name, study in self.studies()
            for export in study.exports()
        ]

    def _curve(self, name: str, background: str) -> Curve:
        curve = self.scores[name].roc[background]
        cuts, rate = curve.outline()
        shown = np.flatnonzero(rate.efficiency > 0)[::-1]
        low, high = rejection_interval_of(rate.low, rate.high)
        columns = [
            Quantity(f"{self.signal} efficiency", curve.efficiency[cuts][shown]),
            Quantity(
                f"{background} rejection",
                rejection_of(rate.efficiency)[shown],
                interval=(low[shown], high[shown]),
            ),
            Quantity("threshold", curve.thresholds[cuts][shown]),
        ]
        chart, colour = f"Rejection of {background}", self.scores[name].colour
        return Curve(joined("roc", name, background), columns, chart, name, colour)

    def _varied_curve(self, name: str, background: str) -> Curve:
        score = self.scores[name]
        varied = varied_mistags(score.variations, background)
        columns = varied_columns(score.roc[background], varied)
        return Curve(joined("roc", name, background, "systematics"), columns)


def joined(*parts: str) -> str:
    return "_".join(filter(None, parts))
