"""The metrics of a cut, from its four outcomes, with 68.27% intervals.

Entries are taken as independent, so a metric's variance is Σ w² (∂metric/∂w)². Most metrics are a
share of some outcomes among others, and get the interval of an efficiency.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hepfit.classify.scores.rates import rejection_interval_of, rejection_of
from hepfit.classify.scores.score_bins import Cuts, ScoreBins
from hepfit.core.errors import HepfitError, KeyPath, known_name
from hepfit.core.intervals import efficiency_interval
from hepfit.core.results import Floats
from hepfit.core.tables import Cell, Limit, Measurement

METRICS = {
    "accuracy": "accuracy",
    "balanced_accuracy": "balanced accuracy",
    "sensitivity": "sensitivity",
    "specificity": "specificity",
    "mistag": "background efficiency",
    "rejection": "rejection",
    "precision": "precision",
    "f1": "F1",
    "fbeta": "Fβ",
    "mcc": "Matthews correlation",
}
_ALSO_KNOWN_AS = {
    "efficiency": "sensitivity",
    "signal_efficiency": "sensitivity",
    "recall": "sensitivity",
    "purity": "precision",
    "background_efficiency": "mistag",
    "matthews": "mcc",
}

Interval = tuple[Floats, Floats]


@dataclass(frozen=True)
class Outcomes:
    """Σw and Σw² of true positives, false positives, false negatives and true negatives.

    Those are the four rows; each column is a cut, or a class against the rest.
    """

    sumw: Floats
    sumw2: Floats

    @classmethod
    def of(cls, bins: ScoreBins, signal: str, backgrounds: Sequence[str]) -> Self:
        """At every cut, with the backgrounds taken together."""

        def rows(sums: dict[str, Floats]) -> Floats:
            both = np.array([sums[signal], np.sum([sums[name] for name in backgrounds], axis=0)])
            # Each side is summed by itself, so that an empty one is exactly 0.
            passed = np.cumsum(both[:, :0:-1], axis=1)[:, ::-1]
            return np.concatenate([np.pad(passed, ((0, 0), (0, 1))), np.cumsum(both, axis=1)])

        return cls(rows(bins.sumw), rows(bins.sumw2))

    def at(self, cuts: Cuts) -> Self:
        return type(self)(self.sumw[:, cuts], self.sumw2[:, cuts])

    def matrices(self) -> tuple[Floats, Floats]:
        """Σw and Σw² as [predicted, actual, cut], with the signal second."""
        return self.sumw[::-1].reshape(2, 2, -1), self.sumw2[::-1].reshape(2, 2, -1)

    def value(self, metric: str, beta: float = 1) -> Floats:
        """NaN where a denominator is not positive."""
        if metric == "balanced_accuracy":
            return (self.value("sensitivity") + self.value("specificity")) / 2
        if metric == "rejection":
            return rejection_of(self.value("mistag"))
        if metric == "mcc":
            return matthews(*self.matrices())[0]
        part, _, whole, _ = self._share(metric, beta)
        return ratio(part, whole)

    def interval(self, metric: str, beta: float = 1) -> Interval:
        if metric == "balanced_accuracy":
            parts = ("sensitivity", "specificity")
            lows, highs = np.stack([self.interval(name) for name in parts], axis=1)
            return mean_interval(np.array([self.value(name) for name in parts]), lows, highs)
        if metric == "rejection":
            return rejection_interval_of(*self.interval("mistag"))
        if metric == "mcc":
            return matthews_interval(*self.matrices())
        return share_interval(*self._share(metric, beta))

    def _share(self, metric: str, beta: float) -> tuple[Floats, Floats, Floats, Floats]:
        # How much each outcome counts for the metric, and against it.
        pro, contra = np.array(
            {
                "accuracy": [(1, 0, 0, 1), (0, 1, 1, 0)],
                "sensitivity": [(1, 0, 0, 0), (0, 0, 1, 0)],
                "specificity": [(0, 0, 0, 1), (0, 1, 0, 0)],
                "mistag": [(0, 1, 0, 0), (0, 0, 0, 1)],
                "precision": [(1, 0, 0, 0), (0, 1, 0, 0)],
                "f1": [(2, 0, 0, 0), (0, 1, 1, 0)],
                "fbeta": [(1 + beta**2, 0, 0, 0), (0, 1, beta**2, 0)],
            }[metric]
        )
        part, part_w2 = pro @ self.sumw, pro**2 @ self.sumw2
        return part, part_w2, part + contra @ self.sumw, part_w2 + contra**2 @ self.sumw2


def ratio(part: Any, whole: Any) -> Floats:
    """part / whole; undefined unless the whole is positive."""
    return np.asarray(part / np.where(whole > 0, whole, np.nan))


def share_interval(part: Any, part_w2: Any, whole: Any, whole_w2: Any) -> Interval:
    return efficiency_interval(part, part_w2, np.where(whole > 0, whole, np.nan), whole_w2)


def mean_interval(values: Floats, lows: Floats, highs: Floats) -> Interval:
    """For the mean of independent rows: their errors on each side add in quadrature."""
    down, up = (np.linalg.norm(ends - values, axis=0) / len(values) for ends in (lows, highs))
    return values.mean(axis=0) - down, values.mean(axis=0) + up


def matthews(counts: Floats, variances: Floats) -> tuple[Floats, Floats]:
    """The correlation of predicted with actual class, and its variance, from [predicted, actual].

    Gorodkin's form for any number of classes (Comput. Biol. Chem. 28 (2004) 367).
    """
    predicted, actual = counts.sum(axis=1), counts.sum(axis=0)
    total, right = actual.sum(axis=0), np.trace(counts)
    spreads = [np.sum(sums * (sums.sum(axis=0) - sums), axis=0) for sums in (predicted, actual)]
    by_row, by_column = (np.where(spread > 0, spread, np.nan) for spread in spreads)
    scale = np.sqrt(by_row * by_column)
    value = (right * total - np.sum(predicted * actual, axis=0)) / scale
    diagonal = np.multiply.outer(np.eye(len(counts)), total)
    slope = (diagonal + right - actual[:, None] - predicted[None]) / scale
    slope -= value * ((total - predicted[:, None]) / by_row + (total - actual[None]) / by_column)
    return value, np.sum(variances * slope**2, axis=(0, 1))


def matthews_interval(counts: Floats, variances: Floats) -> Interval:
    """That of an efficiency (1 + MCC)/2 with the same variance, which keeps a width at ±1."""
    value, variance = matthews(counts, variances)
    low, high = _as_efficiency((1 + value) / 2, variance / 4, 2 * _fewest(counts, variances))
    return 2 * low - 1, 2 * high - 1


def macro_f1(counts: Floats, variances: Floats) -> tuple[Floats, Floats, Floats]:
    """The plain mean of F1 over the classes that occur or are predicted, and its interval.

    The matrices are [predicted, actual]; their last row is what no class claims.
    """
    size = counts.shape[1]
    occurs = variances[:size].sum(axis=1) + variances.sum(axis=0) > 0
    share = ratio(occurs, occurs.sum())
    # Each class's weight in the mean, over the denominator of its F1.
    scale = np.where(occurs, ratio(share, counts[:size].sum(axis=1) + counts.sum(axis=0)), 0)
    terms = 2 * np.diagonal(counts) * scale
    loss = terms * scale * occurs.sum()
    slope = 2 * np.eye(size + 1, size) * scale - np.append(loss, 0)[:, None] - loss
    value = np.where(occurs.any(), terms.sum(), np.nan)
    trials = occurs.sum() * _fewest(counts, variances)
    return value, *_as_efficiency(value, np.sum(variances * slope**2), trials)


def _fewest(counts: Floats, variances: Floats) -> Any:
    """The effective entries of the smallest actual class."""
    return np.fmin.reduce(ratio(counts.sum(axis=0) ** 2, variances.sum(axis=0)))


def _as_efficiency(value: Any, variance: Any, trials_at_ends: Any) -> Interval:
    """The interval of an efficiency with this variance; outside [0, 1], value ± error."""
    extreme = np.abs(np.abs(2 * value - 1) - 1) < 1e-12
    share = np.where(extreme, np.round(value), value)
    trials = np.where(extreme, trials_at_ends, ratio(share * (1 - share), variance))
    low, high = share_interval(share * trials, share * trials, trials, trials)
    bounded, error = trials > 0, np.sqrt(variance)
    return np.where(bounded, low, value - error), np.where(bounded, high, value + error)


def known_metric(name: str, key: KeyPath = ()) -> str:
    if own := _ALSO_KNOWN_AS.get(name):
        raise HepfitError(f"the metric '{name}' is called '{own}' here", key=key)
    return known_name(name, METRICS, "metric", key)


def checked_beta(beta: float) -> float:
    if not 0 < beta < 1e6:
        raise HepfitError(f"beta must be a positive number, not {beta:g}", key=("beta",))
    return float(beta)


def metric_titles(beta: float) -> dict[str, str]:
    """The metrics to show, and how they read. With β = 1, Fβ would repeat F1."""
    titles = METRICS | {"fbeta": f"F{beta:g}"}
    return {name: title for name, title in titles.items() if name != "fbeta" or beta != 1}


def metric_cell(value: float, interval: tuple[float, float]) -> Cell:
    """A rejection without an upper end becomes a lower limit."""
    if math.isinf(interval[1]) and math.isfinite(interval[0]):
        return Limit(interval[0])
    return Measurement(value, interval=interval)
