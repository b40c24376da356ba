"""Every metric against the threshold, average precision, and the best threshold."""

import math
from collections.abc import Sequence

import numpy as np

from hepfit.classify.metrics.confusion_matrix import Confusion, confusion_at
from hepfit.classify.metrics.formulas import (
    METRICS,
    Outcomes,
    checked_beta,
    known_metric,
    metric_titles,
    ratio,
)
from hepfit.classify.scores.score_bins import Cuts, ScoreBins
from hepfit.core.errors import HepfitError
from hepfit.core.results import BulkArray, Record, Result
from hepfit.core.tables import Curve, Export, Measurement, Quantity, Table

MAX_POINTS = 2000


class Band(Record):
    """Values at each threshold, with their 68.27% intervals (lows, highs)."""

    values: BulkArray
    interval: BulkArray

    def quantity(self, label: str) -> Quantity:
        return Quantity(label, self.values, interval=(self.interval[0], self.interval[1]))


class ThresholdScan(Result):
    """The metrics of a `Confusion` against the threshold.

    Attributes:
        thresholds: All thresholds, or up to 2000 that outline the curves.
        metrics: Each metric's ``values`` at those, with its band. The precision-recall curve is
            ``precision`` against ``sensitivity``.
        average_precision: The area under that curve.
        average_precision_error: Its standard error.
        prevalence: The signal's share of all entries, which is the precision of guessing.
        beta: The β of Fβ.
        label: The score's name on plots.
        range: The span of thresholds that plots show.
        shown: The metrics that plots show by default.
    """

    average_precision: float
    average_precision_error: float
    prevalence: float
    beta: float
    label: str
    range: tuple[float, float]
    shown: tuple[str, ...]
    thresholds: BulkArray
    metrics: dict[str, Band]

    def tables(self) -> list[Table]:
        row = (Measurement(self.average_precision, self.average_precision_error), self.prevalence)
        return [Table("Precision and recall", ["average precision", "share of signal"], [row])]

    def exports(self) -> list[Export]:
        bands = {
            name: self.metrics[name].quantity(title)
            for name, title in metric_titles(self.beta).items()
        }
        threshold = Quantity("threshold", self.thresholds)
        return [
            Curve("", [threshold, *bands.values()]),
            Curve("precision_recall", [bands["sensitivity"], bands["precision"], threshold]),
        ]


USUAL_METRICS = ("accuracy", "sensitivity", "specificity", "precision", "f1")


def scan(
    bins: ScoreBins,
    signal: str,
    backgrounds: Sequence[str],
    beta: float = 1,
    shown: Sequence[str] = USUAL_METRICS,
    label: str = "",
    range: tuple[float, float] | None = None,
) -> ThresholdScan:
    outcomes, beta = Outcomes.of(bins, signal, backgrounds), checked_beta(beta)
    span = range or bins.display_range()
    cuts = outline(bins, [signal, *backgrounds], span)
    some, metrics = outcomes.at(cuts), {}
    for name in METRICS:
        metrics[name] = Band(
            values=some.value(name, beta), interval=np.array(some.interval(name, beta))
        )
    area, error, clipped = average_precision(outcomes)
    warning = (
        f"negative weights take the precision out of [0, 1] at {clipped} thresholds; "
        "the average precision counts those as 0 or 1"
    )
    return ThresholdScan(
        average_precision=area,
        average_precision_error=error,
        prevalence=bins.total(signal)[0] / outcomes.sumw[:, 0].sum(),
        beta=beta,
        label=label,
        range=span,
        shown=tuple(shown),
        thresholds=bins.thresholds[cuts],
        metrics=metrics,
        warnings=(warning,) if clipped else (),
    )


def outline(bins: ScoreBins, classes: Sequence[str], span: tuple[float, float]) -> Cuts:
    """Cuts that follow every class's efficiency into its tails, and cover a span of scores."""
    last = len(bins.upper) - 1
    if last < MAX_POINTS:
        return np.arange(last + 1)
    count = 700 // len(classes)
    shares = np.r_[np.linspace(0, 1, count - count // 3), np.geomspace(1e-7, 1, count // 3)]
    found = [bins.cut_keeping(name, shares) for name in classes]
    even = np.searchsorted(bins.upper, bins.sign * np.linspace(*span, 250))
    # The cut after each one shows where a tie makes a curve jump.
    cuts = np.concatenate([[0, last], *found, even - 1])
    return np.unique(np.r_[cuts, cuts + 1].clip(0, last))


def average_precision(outcomes: Outcomes) -> tuple[float, float, int]:
    """Σ (step in recall) × precision, its error, and how many precisions had to be clipped.

    That number is 0 unless the clipping may have moved the sum by half its error.
    """
    (tp, fp, fn, _), squares = outcomes.sumw, outcomes.sumw2
    total = tp[0] + fn[0]
    # Bin i + 1 is the last to pass cut i. Bin 0 never passes, and adds nothing to the area.
    signal, passed = np.diff(fn), (tp + fp)[:-1]
    raw = ratio(tp[:-1], passed)
    precision = np.where(passed > 0, raw.clip(0, 1), tp[:-1] > 0)
    area = float(np.sum(signal * precision) / total)
    step = np.where(raw == precision, ratio(signal, passed), 0)
    by_signal = np.r_[0, precision + np.cumsum(step * (1 - precision))] - area
    by_background = np.r_[0, np.cumsum(step * precision)]
    signal_w2, background_w2 = np.diff(squares[2:], prepend=0)
    variance = np.sum(signal_w2 * by_signal**2 + background_w2 * by_background**2) / total**2
    clipped = ~(np.abs(raw - precision) < 1e-9) & (signal != 0)
    error = math.sqrt(max(variance, 0))
    at_stake = np.sum(np.abs(signal * np.nan_to_num(raw - precision, nan=1))) / total
    return area, error, int(np.count_nonzero(clipped)) if at_stake > error / 2 else 0


def best(
    bins: ScoreBins,
    signal: str,
    backgrounds: Sequence[str],
    metric: str | None = None,
    max_false_positives: float | None = None,
    max_false_negatives: float | None = None,
    beta: float = 1,
) -> Confusion:
    """The matrix at the threshold with the best metric, within limits on sums of weights.

    Without a metric, a limit on one kind of error gives the fewest of the other kind, and no limit
    the highest accuracy. Among equals, the most accurate and then the tightest wins.
    """
    outcomes = Outcomes.of(bins, signal, backgrounds)
    limits = {1: max_false_positives, 2: max_false_negatives}
    limited = tuple(row for row, limit in limits.items() if limit is not None)
    usual: dict[tuple[int, ...], str] = {(1,): "sensitivity", (2,): "specificity"}
    metric = known_metric(metric or usual.get(limited, "accuracy"), ("metric",))
    merit = outcomes.value(metric, checked_beta(beta)) * (-1 if metric == "mistag" else 1)
    allowed = ~np.isnan(merit)
    for row, limit in limits.items():
        if limit is not None:
            allowed &= outcomes.sumw[row] <= limit + 1e-12 * abs(limit)
    # Where negative weights make an outcome negative, a metric is high by accident.
    allowed &= (outcomes.sumw >= -1e-12 * outcomes.sumw[:, 0].sum()).all(axis=0)
    if not allowed.any():
        within = " within the limits on false positives and negatives" if limited else ""
        raise HepfitError(f"no threshold has a defined {METRICS[metric]}{within}")
    for values in (merit, outcomes.value("accuracy")):
        allowed &= np.isclose(values, values[allowed].max(), rtol=1e-13, atol=0)
    threshold = bins.threshold(int(np.flatnonzero(allowed)[-1]))
    return confusion_at(bins, signal, backgrounds, threshold, beta)
