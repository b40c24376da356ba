"""Everything found for a model with a score per class."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from pydantic import Field

from hepfit.classify.metrics.confusion_matrix import Confusion
from hepfit.classify.metrics.formulas import metric_titles
from hepfit.classify.multiclass.auc_averages import AVERAGES
from hepfit.classify.roc.curve import RocCurve
from hepfit.classify.roc.score_result import ClassLook
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.classify.splits.overtraining import Overtraining, overtraining_table
from hepfit.classify.splits.part_sums import MetricAcrossParts, PartMetric, spread_table
from hepfit.classify.splits.split import Estimates, matrix_estimates
from hepfit.core.results import Record, Result
from hepfit.core.tables import Cell, Curve, Export, Measurement, Quantity, Table


class Average(Record):
    auc: float
    auc_error: float


class ClassSplit(Result):
    """Metrics per part, and for each class's score the overtraining checks by part."""

    parts: tuple[str, ...]
    metrics: dict[str, MetricAcrossParts]
    overtraining: dict[str, dict[str, Overtraining]]

    def tables(self) -> list[Table]:
        return [spread_table("Metrics per part", self.parts, self.metrics)] + [
            replace(overtraining_table(checks), title=f"Overtraining of the score for {name}")
            for name, checks in self.overtraining.items()
            if checks
        ]


class Multiclass(Result):
    """``confusion`` is by the highest score, and ``at_threshold`` by each class's threshold.

    ``one_vs_rest[a]`` and ``one_vs_one[a][b]`` are curves of the score for a. A group's score is
    the sum of its classes', and its matrix merges theirs in ``confusion``.
    """

    confusion: Confusion
    at_threshold: Confusion | None = None
    averages: dict[str, Average]
    one_vs_rest: dict[str, RocCurve]
    one_vs_one: dict[str, dict[str, RocCurve]]
    groups: dict[str, RocCurve] = Field(default_factory=dict)
    group_confusion: dict[str, Confusion] = Field(default_factory=dict)
    members: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    split: ClassSplit | None = None
    classes: dict[str, ClassLook] = Field(default_factory=dict)
    bins: dict[str, ScoreBins]

    def model_post_init(self, context: Any) -> None:
        # The bins are stored once, here, for all the curves.
        for name, curve in (self.one_vs_rest | self.groups).items():
            curve._bins = against_the_rest(self.bins[name], name, self.members.get(name, [name]))
        for name, curves in self.one_vs_one.items():
            for curve in curves.values():
                curve._bins = self.bins[name]

    def tables(self) -> list[Table]:
        matrices = {"": self.confusion, " at the thresholds": self.at_threshold} | {
            f" for {name}": matrix for name, matrix in self.group_confusion.items()
        }
        tables = [
            replace(table, title=table.title + suffix)
            for suffix, matrix in matrices.items()
            for table in (matrix.tables() if matrix else ())
        ]
        classes = list(self.one_vs_one)
        rows = [
            [name, _area(curve), *(_area(self.one_vs_one.get(name, {}).get(b)) for b in classes)]
            for name, curve in (self.one_vs_rest | self.groups).items()
        ]
        columns = ["score for", "against the rest", *(f"against {name}" for name in classes)]
        averages = [(AVERAGES[name], _area(found)) for name, found in self.averages.items()]
        tables += [Table("AUC", columns, rows), Table("Average AUC", ["average", "AUC"], averages)]
        return tables + (self.split.tables() if self.split else [])

    def exports(self) -> list[Export]:
        matrices = {"confusion": self.confusion, "at_threshold": self.at_threshold}
        found: list[Export] = [
            replace(matrix.exports()[0], name=name) for name, matrix in matrices.items() if matrix
        ]
        curves = {f"roc_{name}": curve for name, curve in (self.one_vs_rest | self.groups).items()}
        if len(self.one_vs_one) <= 10:
            for name, others in self.one_vs_one.items():
                curves |= {f"roc_{name}_against_{other}": others[other] for other in others}
        return found + [_points(name, curve) for name, curve in curves.items()]

    def estimates(self) -> Estimates:
        """The numbers that a split compares."""
        found = {
            (f"auc_{name}", f"AUC, {AVERAGES[name]}"): PartMetric.around(one.auc, one.auc_error)
            for name, one in self.averages.items()
        }
        for name, curve in (self.one_vs_rest | self.groups).items():
            found[f"auc_{name}", f"AUC of {name}"] = PartMetric.around(curve.auc, curve.auc_error)
        for key, matrix in {"": self.confusion, "_at_threshold": self.at_threshold}.items():
            if matrix is None:
                continue
            own = matrix_estimates(matrix)
            for label, metrics in matrix.classes.items():
                for name in ("sensitivity", "specificity", "precision", "f1"):
                    own[f"{name}_{label}", f"{metric_titles(1)[name]} of {label}"] = PartMetric(
                        value=getattr(metrics, name), interval=metrics.intervals[name]
                    )
            found |= {(a + key, b + key.replace("_", " ")): one for (a, b), one in own.items()}
        return found


def against_the_rest(bins: ScoreBins, name: str, members: Sequence[str]) -> ScoreBins:
    inside = [class_name for class_name in bins.sumw if class_name in members]
    outside = [class_name for class_name in bins.sumw if class_name not in inside]
    return bins.grouped({name: inside, f"not {name}": outside})


def _area(found: RocCurve | Average | None) -> Cell:
    return None if found is None else Measurement(found.auc, found.auc_error)


def _points(name: str, curve: RocCurve) -> Curve:
    cuts, rate = curve.outline()
    columns = [
        Quantity(f"{curve.signal} efficiency", curve.efficiency[cuts]),
        Quantity(f"{curve.background} efficiency", rate.efficiency, interval=(rate.low, rate.high)),
        Quantity("threshold", curve.thresholds[cuts]),
    ]
    return Curve(name, columns)
