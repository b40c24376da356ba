"""Filling a score's histograms, and what can be wrong with them."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hepfit.classify.scores.negative_weights import falling_curves
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.core.additive import Additive, Columns, once, shared_weights
from hepfit.core.arrays import as_floats, taken
from hepfit.core.errors import HepfitError
from hepfit.core.float_keys import float32_below
from hepfit.core.ordered_histogram import (
    MAX_BINS,
    KeyedValues,
    OrderedHistogram,
    common_bins,
)
from hepfit.core.results import Floats, Record

USUAL_SENTINELS = (-1.0, -2.0, -3.0, -10.0, -99.0, -100.0, -999.0, -1000.0, -9999.0, -99999.0)


class ScoreCounts(Record):
    """A class's entries, unweighted, and how many of them had no score."""

    entries: int
    nan: int
    missing: int


class _Prepared(NamedTuple):
    """What filling needs that does not depend on the weights."""

    scores: KeyedValues
    passing: list[NDArray[np.bool_]]
    unscored: NDArray[np.bool_]
    nan: int
    missing: int


class ScoreSums(Additive):
    """Accumulates the column ``score`` of one class.

    What passes each of ``thresholds`` is also counted directly, which makes them exact edges.
    """

    ADDED = ("histogram", "passed", "unscored", "entries", "nan", "n_missing")

    def __init__(
        self,
        missing: Sequence[float] = (),
        thresholds: Sequence[float] = (),
        sign: int = 1,
        max_bins: int = MAX_BINS,
    ) -> None:
        self.missing, self.thresholds, self.sign = sentinels(missing), tuple(thresholds), sign
        self.histogram = OrderedHistogram(max_bins)
        self.passed = np.zeros((len(self.thresholds), 2))
        self.unscored = np.zeros(2)
        self.entries = self.nan = self.n_missing = 0

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        found = self.prepared(columns)
        self.entries += len(columns["score"])
        self.nan += found.nan
        self.n_missing += found.missing
        if found.nan or found.missing:
            self.unscored += weight_sums(found.unscored, weight)
            weight = taken(weight, ~found.unscored)
        self.histogram.fill(found.scores, shared_weights(columns, weight))
        for sums, passing in zip(self.passed, found.passing, strict=True):
            sums += weight_sums(passing, weight)

    def prepared(self, columns: Columns) -> _Prepared:
        """An optional column ``missing`` marks more entries as having no score."""
        names = [name for name in ("score", "missing") if name in columns]
        what = "scores", self.missing, self.thresholds, self.sign
        return once(columns, names, what, partial(self._prepared, columns))

    def _prepared(self, columns: Columns) -> _Prepared:
        score = columns["score"]
        score = score if score.dtype in (np.float32, np.float64) else score.astype(np.float64)
        unscored, missing = np.isnan(score), 0
        if self.missing or "missing" in columns:
            is_missing = np.isin(score, self.missing) | (columns.get("missing", 0) != 0)
            missing = int(np.count_nonzero(is_missing))
            unscored |= is_missing
        if lacking := int(np.count_nonzero(unscored)):
            score = score[~unscored]
        score = score if self.sign > 0 else -score
        passing = [score > np.float64(self.sign * threshold) for threshold in self.thresholds]
        return _Prepared(KeyedValues(score), passing, unscored, lacking - missing, missing)

    def shrink(self) -> None:
        self.histogram.shrink()

    @property
    def counts(self) -> ScoreCounts:
        return ScoreCounts(entries=self.entries, nan=self.nan, missing=self.n_missing)


class EntryCount(Additive):
    """Counts the entries for which the column ``any`` is true."""

    ADDED = ("entries",)
    entries = 0

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        self.entries += int(np.count_nonzero(columns["any"]))


def sentinels(missing: Sequence[float]) -> tuple[float, ...]:
    """The declared values, also as a float32 branch holds them."""
    values = as_floats(missing, "missing").ravel()
    with np.errstate(over="ignore"):
        return tuple(sorted({*values.tolist(), *values.astype(np.float32).tolist()}))


def oriented(score: Floats, missing: Sequence[float], sign: int = 1) -> Floats:
    """sign × score, and NaN where it is missing."""
    return np.where(np.isin(score, sentinels(missing)), np.nan, sign * score)


def weight_sums(chosen: NDArray[np.bool_], weight: Floats | None) -> Floats:
    """Σw and Σw² of the chosen entries."""
    if weight is None:
        return np.full(2, float(np.count_nonzero(chosen)))
    weight = weight.compress(chosen)
    return np.array([weight.sum(), np.square(weight).sum()])


def is_populated(sums: Floats) -> Any:
    """Whether Σw is positive beyond rounding, given Σw and Σw²."""
    return sums[0] > 1e-9 * np.sqrt(sums[1])


def score_bins(classes: Mapping[str, ScoreSums], drop_missing: bool = False) -> ScoreBins:
    """The classes on common bins. One without a positive sum of weights is left out."""
    common = common_bins([sums.histogram for sums in classes.values()])
    first = int(np.count_nonzero(common.upper == -np.inf))
    lowest = common.lower[first:][:1] if first < len(common.lower) else np.zeros(1)
    with np.errstate(over="ignore"):
        below_all = float32_below(np.nextafter(lowest, -np.inf))
    sumw, sumw2 = {}, {}
    for row, (name, sums) in enumerate(classes.items()):
        both = np.array([common.sumw[row], common.sumw2[row]])
        failing = both[:, :first].sum(axis=1) + (0 if drop_missing else sums.unscored)
        both = np.column_stack([failing, both[:, first:]])
        if is_populated(both.sum(axis=1)):
            sumw[name], sumw2[name] = both
    any_sums = next(iter(classes.values()))
    bins = ScoreBins(
        lower=np.r_[below_all, common.lower[first:]],
        upper=np.r_[below_all, common.upper[first:]],
        sumw=sumw,
        sumw2=sumw2,
        sign=any_sums.sign,
    )
    for index, threshold in enumerate(any_sums.thresholds):
        bins = bins.split_at(threshold, {name: classes[name].passed[index] for name in sumw})
    return bins


def required_bins(classes: Mapping[str, ScoreSums], drop_missing: bool = False) -> ScoreBins:
    """As ``score_bins``, where a class that would be left out is an error."""
    bins = score_bins(classes, drop_missing)
    for name in classes.keys() - bins.sumw.keys():
        raise HepfitError(why_left_out(name, classes[name].counts))
    return bins


def why_left_out(name: str, counts: ScoreCounts) -> str:
    if not counts.entries:
        return f"class '{name}' has no entries"
    if counts.entries == counts.nan + counts.missing:
        return f"none of the {counts.entries} entries of class '{name}' has a score"
    return f"the weights of the {counts.entries} entries of class '{name}' sum to zero or less"


def score_warnings(
    bins: ScoreBins, counts: Mapping[str, ScoreCounts], drop_missing: bool
) -> Iterator[str]:
    if nan := {name: count.nan for name, count in counts.items() if count.nan}:
        fate = "are dropped" if drop_missing else "fail every cut and stay in the denominator"
        listing = ", ".join(f"{count} {name}" for name, count in nan.items())
        yield f"{sum(nan.values())} scores are NaN ({listing}); they {fate}"
    yield from falling_curves(bins)
    for value in _spikes(bins):
        yield (
            f"scores pile up at {value:g}, a usual sentinel, and count as ordinary scores; "
            f"if it means 'no score', declare it under missing: [{value:g}]"
        )


def _spikes(bins: ScoreBins) -> Iterator[float]:
    """Usual sentinels that stand out from, or far from, the scores around them."""
    if not bins.sumw2:
        return
    order = slice(None, None, bins.sign)
    content = np.sum([sums[1:] / sums.sum() for sums in bins.sumw2.values()], axis=0)[order]
    centres = bins.centres[order]
    found = {
        value: int(index)
        for value in USUAL_SENTINELS
        for index in np.flatnonzero(np.abs(centres - value) <= 1e-3 * abs(value))
        if bins.lower[1:][order][index] <= bins.sign * value <= bins.upper[1:][order][index]
    }
    others = np.delete(centres, list(found.values()))
    others = others[np.isfinite(others)]
    if not len(others):
        yield from found
        return
    for value, index in found.items():
        gap = others[0] - value
        around = np.delete(content[max(index - 10, 0) : index + 11], min(index, 10))
        apart = gap > min((others[-1] - others[0]) / 4, -0.9 * value) and (others % 1).any()
        apart |= value < -10 and gap > -0.9 * value
        heavy = content[index] > max(20 * around.mean(), 1e-4)
        # −1 may be one of a few discrete scores, or where tanh saturates.
        natural = 0 < gap < 1e-5 or (len(others) < 10 and value >= -10)
        if (apart or heavy) and not natural:
            yield value
