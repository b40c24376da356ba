"""A threshold, and what it does to every class."""

import math
from collections.abc import Iterable, Iterator, Mapping
from typing import Literal, Self

import numpy as np

from hepfit.classify.scores.negative_weights import doubtful_point
from hepfit.classify.scores.rates import rates, rejection_interval_of, rejection_of
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.core.errors import HepfitError
from hepfit.core.results import Record, Result
from hepfit.core.systematics import Systematic
from hepfit.core.tables import Cell, Limit, Measurement, Table


class Target(Record):
    """What was asked for: the ``efficiency`` or ``mistag`` rate ``of`` a class, or a threshold."""

    kind: Literal["efficiency", "mistag", "threshold"]
    value: float
    of: str | None = None

    def check(self) -> None:
        if math.isnan(self.value) or (self.kind != "threshold" and not 0 <= self.value <= 1):
            wanted = "a number" if self.kind == "threshold" else "a fraction from 0 to 1"
            raise HepfitError(f"{self.kind} must be {wanted}, not {self.value:g}", key=(self.kind,))

    def cut(self, bins: ScoreBins) -> int:
        if self.of is None:
            return bins.cut_at(self.value)[0]
        find = bins.cut_keeping if self.kind == "efficiency" else bins.cut_passing
        return int(find(self.of, self.value))

    def __str__(self) -> str:
        return "threshold" if self.of is None else f"{self.of} {self.kind} {100 * self.value:g}%"


class Ratio(Record):
    """A rejection over the reference score's. ``paired``: the error knows they share entries."""

    value: float
    error: float
    pvalue: float
    paired: bool


class ClassRate(Record):
    """With nothing passing, ``rejection`` is infinite and its interval gives the lower limit.

    With variations, ``systematic`` is their total effect on the efficiency at this threshold, and
    ``systematic_found_anew`` is that where each variation finds the working point for itself.
    """

    efficiency: float
    interval: tuple[float, float]
    rejection: float
    rejection_interval: tuple[float, float]
    ratio: Ratio | None = None
    systematic: Systematic | None = None
    systematic_found_anew: Systematic | None = None

    @classmethod
    def of(cls, efficiency: float, low: float, high: float) -> Self:
        least, most = rejection_interval_of(low, high)
        return cls(
            efficiency=efficiency,
            interval=(low, high),
            rejection=float(rejection_of(efficiency)),
            rejection_interval=(float(least), float(most)),
        )

    def cell(self, rejection: bool = False) -> Cell:
        if not rejection:
            return Measurement(self.efficiency, interval=self.interval)
        if math.isfinite(self.rejection_interval[1]):
            return Measurement(self.rejection, interval=self.rejection_interval)
        return Limit(self.rejection_interval[0]) if self.interval[1] > 0 else math.nan


def rate_columns(signal: str, classes: Iterable[str]) -> list[str]:
    return [f"{name} {'efficiency' if name == signal else 'rejection'}" for name in classes]


def rate_cells(signal: str, classes: Iterable[str], found: Mapping[str, ClassRate]) -> list[Cell]:
    """A row under ``rate_columns``, which is blank where a class is absent or has no weight."""
    known = {name: rate for name, rate in found.items() if not math.isnan(rate.efficiency)}
    return [known[name].cell(name != signal) if name in known else None for name in classes]


class WorkingPoint(Result):
    """A cut on a score, and what it does to each class. Intervals are 68.27%.

    Attributes:
        threshold: An entry passes when its score is above this (below, if lower means signal).
        requested: What was asked for: its ``kind``, its ``value``, and the class it is ``of``.
        signal: The name of the signal.
        classes: For each class, its ``efficiency`` and ``interval``, its ``rejection`` and
            ``rejection_interval``, the ``ratio`` to the reference score, and ``systematic`` errors.
        efficiency: The signal efficiency achieved.
        efficiency_interval: Its interval.
        mistag: The background's efficiency. With several backgrounds, use ``classes`` instead.
        mistag_interval: Its interval.
        rejection: 1 / mistag. It is infinite if nothing passes.
        rejection_interval: Its interval, whose lower end is then the limit.
    """

    threshold: float
    requested: Target
    signal: str
    classes: dict[str, ClassRate]

    @property
    def efficiency(self) -> float:
        """The signal efficiency achieved."""
        return self.classes[self.signal].efficiency

    @property
    def efficiency_interval(self) -> tuple[float, float]:
        return self.classes[self.signal].interval

    @property
    def mistag(self) -> float:
        """The efficiency of the one background."""
        return self._background().efficiency

    @property
    def mistag_interval(self) -> tuple[float, float]:
        return self._background().interval

    @property
    def rejection(self) -> float:
        """1 / mistag."""
        return self._background().rejection

    @property
    def rejection_interval(self) -> tuple[float, float]:
        return self._background().rejection_interval

    def _background(self) -> ClassRate:
        others = [name for name in self.classes if name != self.signal]
        if len(others) != 1:
            raise HepfitError(
                f"there are several backgrounds: use .classes[{others[0]!r}] and so on"
            )
        return self.classes[others[0]]

    def tables(self) -> list[Table]:
        rows = [
            (name, rate.cell(), None if name == self.signal else rate.cell(rejection=True))
            for name, rate in self.classes.items()
        ]
        title = f"Threshold {self.threshold!r}" + (f" ({self.requested})" * bool(self.requested.of))
        return [Table(title, ["class", "efficiency", "rejection"], rows)]


def working_point(bins: ScoreBins, signal: str, target: Target) -> WorkingPoint:
    target.check()
    cut = target.cut(bins)
    classes, errors = {}, {}
    for name in bins.sumw:
        rate = rates(bins, name, np.array([cut]), target.of)
        classes[name] = ClassRate.of(rate.efficiency[0], rate.low[0], rate.high[0])
        errors[name] = math.sqrt(rate.variance[0])
    as_given = target.of is None and bins.cut_at(target.value)[1]
    threshold = target.value if as_given else bins.threshold(cut)
    return WorkingPoint(
        threshold=threshold,
        requested=target,
        signal=signal,
        classes=classes,
        warnings=(
            *_misses(bins, target, threshold, classes),
            *doubtful_point(bins, cut, target.of, target.value, errors),
        ),
    )


def _misses(
    bins: ScoreBins, target: Target, threshold: float, classes: dict[str, ClassRate]
) -> Iterator[str]:
    if target.of is None:
        if threshold != target.value:
            yield f"threshold {target.value!r} lies inside a bin; its edge {threshold!r} is used"
        return
    achieved, entries = classes[target.of].efficiency, bins.effective_entries(target.of)
    gave = f"{target} was asked for, and {100 * achieved:.4g}% achieved"
    if target.kind == "efficiency" and achieved < target.value - 1e-9:
        yield f"{gave}: the other entries have no score"
    elif 0 < target.value * entries < 1:
        yield f"{gave}: {entries:.0f} effective entries are too few for it"
    elif abs(achieved - target.value) > 0.01 * min(target.value, 1 - target.value) + 3 / entries:
        yield f"{gave}: a cut cannot split tied scores, or an entry with a large weight"
