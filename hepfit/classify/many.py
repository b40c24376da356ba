"""Everything found for a model with a score per class."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from hepfit.classify.averages import AVERAGES, Averages, InfluenceSums
from hepfit.classify.bins import ScoreBins
from hepfit.classify.class_sums import ClassSums, Layout
from hepfit.classify.curve import RocCurve
from hepfit.classify.matrix import Claims, Confusion
from hepfit.classify.metrics import metric_titles
from hepfit.classify.overtraining import Overtraining, overtraining_table
from hepfit.classify.parts import Estimate, Spread, spread_table
from hepfit.classify.scores import score_bins
from hepfit.classify.split import Estimates, matrix_estimates
from hepfit.errors import HepfitError
from hepfit.results import Record, Result
from hepfit.tables import Cell, Curve, Export, Measurement, Quantity, Table


class Average(Record):
    auc: float
    auc_error: float


class ClassSplit(Result):
    """Metrics per part, and for each class's score the overtraining checks by part."""

    parts: tuple[str, ...]
    metrics: dict[str, Spread]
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
    class_labels: dict[str, str] = Field(default_factory=dict)
    class_colours: dict[str, str] = Field(default_factory=dict)
    bins: dict[str, ScoreBins]

    def model_post_init(self, context: Any) -> None:
        # The bins are stored once, here, for all the curves.
        for name, curve in (self.one_vs_rest | self.groups).items():
            curve._bins = _against_the_rest(self.bins[name], name, self.members.get(name, [name]))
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
            (f"auc_{name}", f"AUC, {AVERAGES[name]}"): Estimate.around(one.auc, one.auc_error)
            for name, one in self.averages.items()
        }
        for name, curve in (self.one_vs_rest | self.groups).items():
            found[f"auc_{name}", f"AUC of {name}"] = Estimate.around(curve.auc, curve.auc_error)
        for key, matrix in {"": self.confusion, "_at_threshold": self.at_threshold}.items():
            if matrix is None:
                continue
            own = matrix_estimates(matrix)
            for label, metrics in matrix.classes.items():
                for name in ("sensitivity", "specificity", "precision", "f1"):
                    own[f"{name}_{label}", f"{metric_titles(1)[name]} of {label}"] = Estimate(
                        value=getattr(metrics, name), interval=metrics.intervals[name]
                    )
            found |= {(a + key, b + key.replace("_", " ")): one for (a, b), one in own.items()}
        return found


class Judging:
    """The step between the two looks at the entries: ``averages`` says what the second needs."""

    def __init__(self, layout: Layout, sums: Mapping[str, ClassSums], beta: float = 1) -> None:
        self.layout, self.sums, self.beta = layout, sums, beta
        bins = {
            name: score_bins({of: sums[of].scores[name] for of in layout.labels})
            for name in (*layout.labels, *layout.groups)
        }
        self.present = [label for label in layout.labels if label in bins[label].sumw]
        if len(self.present) < 2:
            found = f"only '{self.present[0]}' has" if self.present else "none has"
            raise HepfitError(f"two classes need a positive sum of weights, but {found} one")
        self.bins = bins
        self.averages = Averages({name: bins[name] for name in self.present})

    def result(
        self, second: Mapping[str, InfluenceSums], warnings: Iterable[str] = (), **more: Any
    ) -> Multiclass:
        layout, present = self.layout, self.present
        highest, at_threshold = self._claims("highest"), None
        if layout.thresholds:
            thresholds = dict(zip(layout.labels, layout.thresholds, strict=True))
            threshold = layout.thresholds[0] if len(set(layout.thresholds)) == 1 else thresholds
            claims = self._claims("above")
            at_threshold = Confusion.of(layout.labels, claims, None, self.beta, threshold)
        groups = {
            name: members
            for name, members in layout.groups.items()
            if 0 < len(set(members) & set(present)) < len(present)
        }
        errors = self.averages.errors(second)
        return Multiclass(
            confusion=Confusion.of(layout.labels, highest, None, self.beta),
            at_threshold=at_threshold,
            averages={
                name: Average(auc=value, auc_error=error)
                for name, value, error in zip(AVERAGES, self.averages.values, errors, strict=True)
            },
            one_vs_rest={name: self._rest(name, [name]) for name in present},
            one_vs_one={
                name: {other: self._pair(name, other) for other in present if other != name}
                for name in present
            },
            groups={name: self._rest(name, members) for name, members in groups.items()},
            group_confusion={name: self._merged(highest, name) for name in groups},
            members=groups,
            bins={name: self.bins[name] for name in (*present, *groups)},
            warnings=(*warnings, *self._doubts(groups)),
            **more,
        )

    def _claims(self, rule: str) -> Claims:
        sums = np.stack([getattr(self.sums[of], rule) for of in self.layout.labels], axis=-1)
        return Claims(sums[:, :-3], sums[:, -1], sums[:, -3], sums[:, -2])

    def _merged(self, claims: Claims, group: str) -> Confusion:
        inside = np.isin(self.layout.labels, self.layout.groups[group])
        sides = np.array([~inside, inside], dtype=np.float64)
        merged = sides @ claims.claimed @ sides.T
        merged[:, 0] += claims.unclaimed @ sides.T
        return Confusion.of([f"not {group}", group], Claims.exclusive(merged), group, self.beta)

    def _rest(self, name: str, members: Sequence[str]) -> RocCurve:
        curve = RocCurve.of(_against_the_rest(self.bins[name], name, members), name, f"not {name}")
        hints = (text.replace("need lower_is_signal", "be reversed") for text in curve.warnings)
        return curve.model_copy(update={"warnings": tuple(hints)})

    def _pair(self, name: str, other: str) -> RocCurve:
        # A good score for one class may well rank another above it.
        return RocCurve.of(self.bins[name], name, other).model_copy(update={"warnings": ()})

    def _doubts(self, groups: Mapping[str, Any]) -> Iterator[str]:
        if unscored := sum(own.unscored for own in self.sums.values()):
            yield (
                f"{unscored} entries have a NaN or missing score, which fails every cut and is "
                "never the highest"
            )
        if tied := sum(own.tied for own in self.sums.values()):
            yield f"{tied} entries have several highest scores, and go to the first such class"
        if absent := [name for name in self.layout.labels if name not in self.present]:
            yield f"the curves and their averages leave out {', '.join(absent)}"
        for name in self.layout.groups.keys() - groups.keys():
            yield f"group '{name}' is left out: there are no entries in it, or none outside"


def _against_the_rest(bins: ScoreBins, name: str, members: Sequence[str]) -> ScoreBins:
    inside = [of for of in bins.sumw if of in members]
    return bins.grouped({name: inside, f"not {name}": [of for of in bins.sumw if of not in inside]})


def _area(found: RocCurve | Average | None) -> Cell:
    return found and Measurement(found.auc, found.auc_error)


def _points(name: str, curve: RocCurve) -> Curve:
    cuts, rate = curve.outline()
    columns = [
        Quantity(f"{curve.signal} efficiency", curve.efficiency[cuts]),
        Quantity(f"{curve.background} efficiency", rate.efficiency, interval=(rate.low, rate.high)),
        Quantity("threshold", curve.thresholds[cuts]),
    ]
    return Curve(name, columns)
