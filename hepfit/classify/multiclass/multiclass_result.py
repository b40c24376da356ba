"""Everything found for a model with a score per class."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Any, Self

from pydantic import Field

from hepfit.classify.metrics.confusion_matrix import Confusion
from hepfit.classify.metrics.formulas import metric_titles
from hepfit.classify.multiclass.auc_averages import AVERAGES
from hepfit.classify.roc.curve import RocCurve
from hepfit.classify.roc.score_result import ClassLook
from hepfit.classify.roc.variations import (
    VariedCurves,
    curves_with_systematics,
    varied_aucs,
    varied_columns,
    varied_mistags,
)
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.classify.splits.overtraining import Overtraining, overtraining_table
from hepfit.classify.splits.part_sums import MetricAcrossParts, PartMetric, spread_table
from hepfit.classify.splits.split import Estimates, matrix_estimates
from hepfit.core.results import Floats, Record, Result, without_warnings_of
from hepfit.core.systematics import Systematic, shifts_table
from hepfit.core.tables import Cell, Curve, Export, Measurement, Quantity, Table


class Average(Record):
    auc: float
    auc_error: float
    auc_systematic: Systematic | None = None


class ClassVariation(Result):
    """A model's matrices, AUCs and curves under a systematic variation.

    ``one_vs_rest`` has the groups too. ``one_vs_one[a].auc[b]`` is that of the score for a.
    """

    confusion: Confusion
    at_threshold: Confusion | None
    averages: dict[str, float]
    one_vs_rest: VariedCurves
    one_vs_one: dict[str, VariedCurves]

    def tables(self) -> list[Table]:
        averages = [(AVERAGES[name], auc) for name, auc in self.averages.items()]
        return [*self.confusion.tables(), Table("Average AUC", ["average", "AUC"], averages)]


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
    """How well a model with a score for each class tells them apart.

    Attributes:
        confusion: The `Confusion` in which each entry goes to the class with the highest score.
        at_threshold: The `Confusion` in which it goes to every class whose threshold it passes.
        one_vs_rest: For each class, the `RocCurve` of its score against all other classes.
        one_vs_one: ``one_vs_one[a][b]`` is the curve of the score for a, against the class b.
        averages: The ``auc`` and ``auc_error`` of ``one_vs_rest_macro``, ``one_vs_one_macro``, and
            their ``_weighted`` versions.
        groups: For each group, the curve of the sum of its classes' scores.
        group_confusion: For each group, ``confusion`` with its classes merged.
        members: The classes of each group.
        split: The metrics in each part of a split, and the overtraining checks.
        variations: The matrices and AUCs under each systematic variation.
        classes: Each class's label and colour on plots.
        bins: The fine histograms of the scores that the curves are made from.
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
    variations: dict[str, ClassVariation] = Field(default_factory=dict)
    bins: dict[str, ScoreBins]

    def model_post_init(self, context: Any) -> None:
        # The bins are stored once, here, for all the curves.
        for name, curve in (self.one_vs_rest | self.groups).items():
            curve._bins = against_the_rest(self.bins[name], name, self.members.get(name, [name]))
        for name, curves in self.one_vs_one.items():
            for curve in curves.values():
                curve._bins = self.bins[name]

    def as_variation(self) -> ClassVariation:
        quiet: dict[str, Any] = {"warnings": ()}
        return ClassVariation(
            confusion=self.confusion.model_copy(update=quiet),
            at_threshold=self.at_threshold and self.at_threshold.model_copy(update=quiet),
            averages={name: one.auc for name, one in self.averages.items()},
            one_vs_rest=VariedCurves.of(self.one_vs_rest | self.groups),
            one_vs_one={name: VariedCurves.of(own) for name, own in self.one_vs_one.items()},
            warnings=self.warnings,
        )

    def with_variations(self, varied: Mapping[str, "ClassVariation | Multiclass"]) -> Self:
        """With these variations, and the systematic errors that follow from them."""
        own = {
            name: without_warnings_of(
                self, one if isinstance(one, ClassVariation) else one.as_variation()
            )
            for name, one in varied.items()
        }
        rest = {name: one.one_vs_rest for name, one in own.items()}
        averages = {}
        for key, one in self.averages.items():
            error = Systematic.of(one.auc, {name: own[name].averages[key] for name in own})
            averages[key] = one.model_copy(update={"auc_systematic": error})
        fields = {
            "variations": own,
            "averages": averages,
            "one_vs_rest": curves_with_systematics(self.one_vs_rest, rest),
            "groups": curves_with_systematics(self.groups, rest),
            "one_vs_one": {
                name: curves_with_systematics(curves, _of_score(own, name))
                for name, curves in self.one_vs_one.items()
            },
        }
        return self.model_copy(update=fields)

    def _varied_numbers(self) -> Iterator[tuple[str, tuple[float, dict[str, float]]]]:
        variations = self.variations
        for field, suffix in {"confusion": "", "at_threshold": " at the thresholds"}.items():
            for metric in ("accuracy", "balanced_accuracy") if getattr(self, field) else ():
                number = attrgetter(f"{field}.{metric}")
                varied = {name: number(one) for name, one in variations.items()}
                yield metric.replace("_", " ") + suffix, (number(self), varied)
        for key, average in self.averages.items():
            varied = {name: one.averages[key] for name, one in variations.items()}
            yield f"AUC, {AVERAGES[key]}", (average.auc, varied)
        rest = {name: one.one_vs_rest for name, one in variations.items()}
        for key, curve in (self.one_vs_rest | self.groups).items():
            yield f"AUC of {key}", (curve.auc, varied_aucs(rest, key))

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
        tables += shifts_table(dict(self._varied_numbers()))
        return tables + (self.split.tables() if self.split else [])

    def exports(self) -> list[Export]:
        found: list[Export] = []
        for name in ("confusion", "at_threshold") if self.at_threshold else ("confusion",):
            matrix = getattr(self, name).exports()[0]
            own = {key: getattr(one, name).exports()[0] for key, one in self.variations.items()}
            found.append(replace(matrix, name=name, variations=own))
        rest = {name: one.one_vs_rest for name, one in self.variations.items()}
        for name, curve in (self.one_vs_rest | self.groups).items():
            found += _curve_exports(f"roc_{name}", curve, varied_mistags(rest, name))
        for name, others in self.one_vs_one.items() if len(self.one_vs_one) <= 10 else ():
            for other, curve in others.items():
                varied = varied_mistags(_of_score(self.variations, name), other)
                found += _curve_exports(f"roc_{name}_against_{other}", curve, varied)
        return found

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


def _of_score(variations: Mapping[str, ClassVariation], score: str) -> dict[str, VariedCurves]:
    absent = VariedCurves(auc={})
    return {name: one.one_vs_one.get(score, absent) for name, one in variations.items()}


def _curve_exports(name: str, curve: RocCurve, varied: Mapping[str, Floats]) -> Iterator[Curve]:
    cuts, rate = curve.outline()
    columns = [
        Quantity(f"{curve.signal} efficiency", curve.efficiency[cuts]),
        Quantity(f"{curve.background} efficiency", rate.efficiency, interval=(rate.low, rate.high)),
        Quantity("threshold", curve.thresholds[cuts]),
    ]
    yield Curve(name, columns)
    if varied:
        yield Curve(f"{name}_systematics", varied_columns(curve, varied))
