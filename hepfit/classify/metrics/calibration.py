"""Whether a score is the probability of being signal."""

import math
from collections.abc import Sequence

import numpy as np

from hepfit.classify.metrics.formulas import ratio, share_interval
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.core.errors import HepfitError
from hepfit.core.histogram import bin_edges
from hepfit.core.results import Array, Floats, Result
from hepfit.core.tables import Curve, Export, Measurement, Quantity, Table

_LEAST = float(np.finfo(np.float64).eps)


class Calibration(Result):
    """How well a score gives the probability of being signal. Empty bins hold NaN.

    Attributes:
        brier: The Brier score: the mean of (score − truth)².
        brier_error: Its standard error.
        log_loss: The mean of −ln(probability given to the true class).
        log_loss_error: Its standard error.
        edges: The edges of the score's bins, which are (low, high].
        totals: Σw in each bin.
        predicted: The mean score in each bin.
        observed: The share of signal in each bin.
        interval: The lower ends and the upper ends of that share's interval.
    """

    brier: float
    brier_error: float
    log_loss: float
    log_loss_error: float
    edges: Array
    totals: Array
    predicted: Array
    observed: Array
    interval: Array

    def tables(self) -> list[Table]:
        rows = [
            (
                f"{self.edges[i]:g} to {self.edges[i + 1]:g}",
                self.totals[i],
                float(f"{self.predicted[i]:.4g}"),
                Measurement(self.observed[i], interval=tuple(self.interval[:, i])),
            )
            for i in np.flatnonzero(self.totals)
        ]
        losses = (
            Measurement(self.brier, self.brier_error),
            Measurement(self.log_loss, self.log_loss_error),
        )
        return [
            Table("Calibration", ["score", "sum of weights", "mean score", "signal share"], rows),
            Table("Losses", ["Brier score", "log loss"], [losses]),
        ]

    def exports(self) -> list[Export]:
        filled = self.totals > 0
        interval = self.interval[0, filled], self.interval[1, filled]
        observed = Quantity("signal share", self.observed[filled], interval=interval)
        return [Curve("", [Quantity("mean score", self.predicted[filled]), observed])]


def probability_edges(bins: int | Sequence[float]) -> Floats:
    edges = bin_edges(bins, (0, 1) if isinstance(bins, int | np.integer) else None)
    if edges[0] < 0 or edges[-1] > 1:
        raise HepfitError("the edges of a calibration curve lie from 0 to 1", key=("bins",))
    return edges


def calibration(
    scores: ScoreBins, signal: str, backgrounds: Sequence[str], bins: int | Sequence[float] = 10
) -> Calibration:
    """Where lower means signal, the score is read as the probability of background."""
    edges = probability_edges(bins)
    both = scores.grouped({"signal": [signal], "rest": backgrounds})
    sumw, sumw2 = (np.array(list(sums.values())) for sums in (both.sumw, both.sumw2))
    unscored = sumw2[:, 0].any()
    filled = sumw2[:, 1:].any(axis=0)
    sumw, sumw2, p = sumw[:, 1:][:, filled], sumw2[:, 1:][:, filled], both.centres[filled]
    if not sumw.sum() > 0:
        raise HepfitError("a calibration curve needs entries with a score")
    if not 0 <= p.min() <= p.max() <= 1:
        raise HepfitError(
            f"a calibration curve needs probabilities, but the scores run from {p.min():.4g} to "
            f"{p.max():.4g}"
        )
    p = p if scores.sign > 0 else 1 - p
    index = np.searchsorted(edges, p) + (p == edges[0])

    def binned(values: Floats) -> Floats:
        return np.bincount(index, values, len(edges) + 1)[1:-1].astype(np.float64)

    def mean(loss: Floats) -> tuple[float, float]:
        value = float(np.sum(sumw * loss) / sumw.sum())
        return value, math.sqrt(np.sum(sumw2 * (loss - value) ** 2)) / float(sumw.sum())

    passed, totals = binned(sumw[0]), binned(sumw[0]) + binned(sumw[1])
    squares = binned(sumw2[0])
    low, high = share_interval(passed, squares, totals, squares + binned(sumw2[1]))
    for_truth = np.array([p, 1 - p])
    brier, brier_error = mean((1 - for_truth) ** 2)
    log_loss, log_loss_error = mean(-np.log(for_truth.clip(_LEAST)))
    doubts = {
        "entries without a score are left out of the calibration": unscored,
        (
            "some entries have a probability of 0 for their true class; the log loss uses "
            f"{_LEAST:.2g} instead"
        ): (sumw2[for_truth < _LEAST].any()),
    }
    return Calibration(
        brier=brier,
        brier_error=brier_error,
        log_loss=log_loss,
        log_loss_error=log_loss_error,
        edges=edges,
        totals=totals,
        predicted=ratio(binned(sumw.sum(axis=0) * p), totals),
        observed=ratio(passed, totals),
        interval=np.array([low, high]),
        warnings=tuple(text for text, applies in doubts.items() if applies),
    )
