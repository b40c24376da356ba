"""The confusion matrix, and every metric that follows from it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np

from hepfit.classify.metrics.formulas import (
    METRICS,
    Outcomes,
    checked_beta,
    macro_f1,
    matthews,
    matthews_interval,
    mean_interval,
    metric_cell,
    metric_titles,
    ratio,
    share_interval,
)
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.core.errors import known_name
from hepfit.core.results import Array, Floats, Record, Result
from hepfit.core.tables import Binned, Cell, Exact, Export, Measurement, Quantity, Table

MAX_SHOWN = 50

Normalise = Literal["total", "actual", "predicted"]
FRACTIONS: dict[Normalise, str] = {
    "total": "Fraction of all entries",
    "actual": "Fraction of the actual class",
    "predicted": "Fraction of the predicted class",
}


class Metrics(Record):
    """``intervals`` has the 68.27% interval of each. ``mistag`` is the background efficiency."""

    accuracy: float
    balanced_accuracy: float
    sensitivity: float | None = None
    specificity: float | None = None
    mistag: float | None = None
    rejection: float | None = None
    precision: float | None = None
    f1: float | None = None
    fbeta: float | None = None
    mcc: float | None = None
    intervals: dict[str, tuple[float, float]]

    def cell(self, metric: str) -> Cell:
        return metric_cell(getattr(self, metric), self.intervals[metric])


@dataclass(frozen=True)
class Claims:
    """Σw and Σw², along the first axis, of what each class claims.

    ``claimed`` is [predicted, actual]. The others are per actual class: all its entries, those
    that no class claims, and those that several do.
    """

    claimed: Floats
    total: Floats
    unclaimed: Floats
    contested: Floats

    @classmethod
    def exclusive(cls, claimed: Floats) -> Self:
        """Where each entry is claimed exactly once."""
        total = claimed.sum(axis=1)
        return cls(claimed, total, np.zeros_like(total), np.zeros_like(total))

    def outcomes(self) -> Outcomes:
        """Each class against the rest."""
        missed = self.total[:, None] - self.claimed
        missed[np.abs(missed) <= 1e-13 * np.abs(self.total[:, None])] = 0
        own = np.eye(self.total.shape[1])
        rows = [(sums * part).sum(-1) for sums in (self.claimed, missed) for part in (own, 1 - own)]
        return Outcomes(*np.stack(rows, axis=1))

    def with_none(self) -> Floats:
        """``claimed``, with one more class that takes the unclaimed and has no entries itself."""
        rows = np.concatenate([self.claimed, self.unclaimed[:, None]], axis=1)
        return np.pad(rows, ((0, 0), (0, 0), (0, 1)))


class Confusion(Result, Metrics):
    """A confusion matrix and its metrics. TP, FP, TN and FN are true and false sums of weights.

    Accuracy, balanced accuracy, MCC and macro F1 belong to the whole matrix. The other metrics are
    those of the signal, and None if there is no signal.

    Attributes:
        labels: The classes, in the order of the rows and columns.
        signal: The signal class.
        threshold: The cut, if the predictions came from scores.
        counts: Σw in each cell, as ``counts[predicted, actual]``.
        variances: Σw² in each cell.
        totals: Σw of each actual class.
        total_variances: Σw² of each actual class.
        balance: Each actual class's share of all entries.
        unclaimed: With a threshold for each class, Σw of the entries that are above none of them,
            by actual class.
        contested: Likewise, Σw of the entries that are above several.
        accuracy: The share of correct predictions.
        baseline_accuracy: The accuracy of always guessing the largest class.
        balanced_accuracy: The mean of the classes' sensitivities.
        sensitivity: TP / (TP + FN): the signal efficiency, or recall.
        specificity: TN / (TN + FP).
        mistag: FP / (TN + FP): the background efficiency.
        rejection: 1 / mistag.
        precision: TP / (TP + FP): the purity.
        f1: 2 TP / (2 TP + FN + FP).
        fbeta: (1 + β²) TP / [(1 + β²) TP + β² FN + FP].
        beta: That β.
        mcc: Matthews' correlation of the predicted with the actual class.
        macro_f1: The mean of the classes' F1.
        intervals: The 68.27% interval of each metric, by its name.
        classes: The metrics of each class against the rest.
    """

    labels: tuple[str, ...]
    signal: str | None = None
    threshold: float | dict[str, float] | None = None
    beta: float = 1.0
    baseline_accuracy: float
    macro_f1: float | None = None
    counts: Array
    variances: Array
    totals: Array
    total_variances: Array
    unclaimed: Array
    contested: Array
    classes: dict[str, Metrics]

    @classmethod
    def of(
        cls,
        labels: Sequence[str],
        claims: Claims,
        signal: str | None = None,
        beta: float = 1,
        threshold: float | dict[str, float] | None = None,
        warnings: Sequence[str] = (),
    ) -> Self:
        per_class = _metrics(claims.outcomes(), checked_beta(beta))
        classes = dict(zip(labels, per_class, strict=True))
        fields = classes[signal].model_dump() if signal is not None else {"intervals": {}}
        for name, (value, low, high) in _overall(claims, per_class).items():
            fields[name], fields["intervals"][name] = float(value), (float(low), float(high))
        matrix = cls(
            labels=tuple(labels),
            signal=signal,
            threshold=threshold,
            beta=beta,
            baseline_accuracy=float(ratio(claims.total[0].max(), claims.total[0].sum())),
            counts=claims.claimed[0],
            variances=claims.claimed[1],
            totals=claims.total[0],
            total_variances=claims.total[1],
            unclaimed=claims.unclaimed[0],
            contested=claims.contested[0],
            classes=classes,
            **fields,
        )
        return matrix.model_copy(update={"warnings": (*warnings, *matrix._doubts())})

    @property
    def balance(self) -> Floats:
        """Each actual class's share of all entries."""
        return ratio(self.totals, self.totals.sum())

    def fractions(self, normalise: Normalise = "total") -> Floats:
        """The matrix as fractions.

        Args:
            normalise: Divide by all entries (``"total"``), by each ``"actual"`` class, which gives
                efficiencies, or by each ``"predicted"`` class, which gives purities.

        Returns:
            An array like ``counts``.

        Example:
            >>> hf.confusion([0, 0, 1, 1], [0, 1, 1, 1]).fractions("actual")
            array([[0.5, 0. ],
                   [0.5, 1. ]])
        """
        return ratio(self.counts, self._wholes(normalise)[0])

    def fraction_intervals(self, normalise: Normalise = "total") -> tuple[Floats, Floats]:
        """The lower and the upper ends for ``fractions``."""
        return share_interval(self.counts, self.variances, *self._wholes(normalise))

    def _wholes(self, normalise: Normalise) -> tuple[Any, Any]:
        known_name(normalise, FRACTIONS, "normalisation")
        if normalise == "predicted":
            return self.counts.sum(axis=1)[:, None], self.variances.sum(axis=1)[:, None]
        if normalise == "actual":
            return self.totals, self.total_variances
        return self.totals.sum(), self.total_variances.sum()

    def count_cell(self, predicted: int, actual: int) -> Cell:
        count = float(self.counts[predicted, actual])
        if np.array_equal(self.totals, self.total_variances) and count.is_integer():
            return int(count)
        return Measurement(count, math.sqrt(self.variances[predicted, actual]))

    def metric_rows(self) -> dict[str, Cell]:
        rows: dict[str, Cell] = {"accuracy": self.cell("accuracy")}
        rows["always the largest class"] = float(f"{self.baseline_accuracy:.4g}")
        if self.signal is not None:
            rows["share of signal"] = float(f"{self.balance[self.labels.index(self.signal)]:.4g}")
        return rows | {title: self.cell(name) for name, title in self.titles().items()}

    def titles(self) -> dict[str, str]:
        """The metrics to show. Beside the F1 of one signal against the rest, a mean is clutter."""
        titles = metric_titles(self.beta)
        if self.signal is None or len(self.labels) > 2:
            titles["macro_f1"] = "macro F1"
        return {name: title for name, title in titles.items() if name in self.intervals}

    def tables(self) -> list[Table]:
        indices = range(min(len(self.labels), MAX_SHOWN))
        rows: list[list[Cell]] = [
            [f"predicted {label}", *(self.count_cell(row, column) for column in indices)]
            for row, label in zip(indices, self.labels, strict=False)
        ]
        for name, sums in {"none": self.unclaimed, "several": self.contested}.items():
            rows += [[f"claimed by {name}", *sums[indices].tolist()]] if sums.any() else []
        note = "" if self.threshold is None else f"Threshold: {self.threshold!r}."
        columns = ["", *(f"actual {label}" for label in self.labels[:MAX_SHOWN])]
        if len(self.labels) > MAX_SHOWN:
            note = f"The first {MAX_SHOWN} of {len(self.labels)} classes."
        whose = "" if self.signal is None else f"The signal is {self.signal}."
        tables = [
            Table("Confusion matrix", columns, rows, note),
            Table("Metrics", ["metric", "value"], list(self.metric_rows().items()), whose),
        ]
        return tables if self.signal is not None and len(indices) == 2 else [*tables, self._each()]

    def _each(self) -> Table:
        titles = metric_titles(self.beta)
        shown = [
            name for name in titles if "accuracy" not in name and name not in ("mistag", "mcc")
        ]
        rows = [
            (label, float(f"{share:.4g}"), *map(metrics.cell, shown))
            for (label, metrics), share in zip(self.classes.items(), self.balance, strict=True)
        ]
        columns = ["class", "share", *(titles[name] for name in shown)]
        return Table("Each class against the rest", columns, rows)

    def exports(self) -> list[Export]:
        edges = np.arange(len(self.labels) + 1.0)
        order = ", ".join(self.labels)
        axes = [Quantity(f"{side} class ({order})", edges) for side in ("actual", "predicted")]
        return [Binned("", axes, self.counts.T, self.variances.T, "Entries")]

    def _doubts(self) -> Iterator[str]:
        for label, total, squares in zip(
            self.labels, self.totals, self.total_variances, strict=True
        ):
            if not total > 0:
                why = "has weights that sum to zero or less" if squares else "has no entries"
                yield f"class '{label}' {why}, so its sensitivity is undefined"
        if negative := np.count_nonzero(self.counts < 0):
            yield f"{negative} cells have a negative sum of weights, so metrics may leave [0, 1]"
        if self.accuracy <= self.baseline_accuracy + 1e-12:
            yield (
                f"the accuracy, {self.accuracy:.4g}, is no better than always guessing "
                f"'{self.labels[int(self.totals.argmax())]}' ({self.baseline_accuracy:.4g})"
            )
        if self.contested.any():
            yield (
                f"{100 * ratio(self.contested.sum(), self.totals.sum()):.3g}% of the entries pass "
                "the thresholds of several classes, and count as correct if their true class is "
                "among those"
            )


class Confusions(Result):
    """The signal against all backgrounds together, at several thresholds of one score."""

    title: str
    points: dict[str, Confusion]
    note: str = ""

    def tables(self) -> list[Table]:
        cells = {
            "true positives": (1, 1),
            "false positives": (1, 0),
            "false negatives": (0, 1),
            "true negatives": (0, 0),
        }
        columns = [
            {"threshold": Exact(matrix.threshold) if isinstance(matrix.threshold, float) else None}
            | {name: matrix.count_cell(*at) for name, at in cells.items()}
            | matrix.metric_rows()
            for matrix in self.points.values()
        ]
        rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
        return [Table(self.title, ["metric", *self.points], rows, self.note)]

    def exports(self) -> list[Export]:
        return [replace(matrix.exports()[0], name=name) for name, matrix in self.points.items()]


def confusion_at(
    bins: ScoreBins, signal: str, backgrounds: Sequence[str], threshold: float, beta: float = 1
) -> Confusion:
    """The matrix of a score's cut, with the backgrounds together first and the signal second."""
    cut, exact = bins.cut_at(threshold)
    used = threshold if exact else bins.threshold(cut)
    moved = [] if exact else [f"threshold {threshold!r} lies inside a bin; its edge is used"]
    outcomes = Outcomes.of(bins, signal, backgrounds).at(np.array([cut]))
    claims = Claims.exclusive(np.array(outcomes.matrices())[..., 0])
    rest = backgrounds[0] if len(backgrounds) == 1 else f"not {signal}"
    return Confusion.of([rest, signal], claims, signal, beta, used, moved)


def _metrics(outcomes: Outcomes, beta: float) -> list[Metrics]:
    values = {name: outcomes.value(name, beta) for name in METRICS}
    intervals = {name: np.transpose(outcomes.interval(name, beta)) for name in METRICS}
    return [
        Metrics(
            **{name: values[name][index] for name in METRICS},
            intervals={name: tuple(intervals[name][index]) for name in METRICS},
        )
        for index in range(outcomes.sumw.shape[1])
    ]


def _overall(claims: Claims, classes: Sequence[Metrics]) -> dict[str, tuple[Any, Any, Any]]:
    right, total = np.trace(claims.claimed, axis1=1, axis2=2), claims.total.sum(axis=1)
    found = {"accuracy": (ratio(right[0], total[0]), *share_interval(*right, *total))}
    # A class that is only ever predicted has no sensitivity to average.
    present = [metrics for metrics, w2 in zip(classes, claims.total[1], strict=True) if w2 > 0]
    rows = np.array([(one.sensitivity, *one.intervals["sensitivity"]) for one in present])
    rows = rows if len(rows) > 1 else np.full((1, 3), np.nan)
    found["balanced_accuracy"] = rows[:, 0].mean(), *mean_interval(*rows.T)
    if not claims.contested[1].any():
        matrices = claims.with_none()
        found["mcc"] = matthews(*matrices)[0], *matthews_interval(*matrices)
        found["macro_f1"] = macro_f1(*matrices[..., :-1])
    return found
