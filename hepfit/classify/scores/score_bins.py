"""One score's weighted histograms per class, on bins whose edges are exact points of the curve."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import PrivateAttr

from hepfit.core.grid import bin_index
from hepfit.core.histogram import Histogram
from hepfit.core.results import BulkArray, Floats, Record, all_keys

Cuts = NDArray[np.intp]

# Sums of weights round differently in another order or at another scale.
_ROUNDING = 1e-12


class ScoreBins(Record):
    """Σw and Σw² per class, in rising bins of ``sign`` × score.

    Bin i holds values from ``lower[i]`` to ``upper[i]``. Bin 0 is what fails every cut: NaN,
    declared missing values and −inf. *Cut* k passes the bins above k, so cut 0 is the loosest and
    the last passes nothing.
    """

    lower: BulkArray
    upper: BulkArray
    sumw: dict[str, BulkArray]
    sumw2: dict[str, BulkArray]
    sign: int = 1
    _passed: dict[str, tuple[Floats, Floats]] = PrivateAttr(default_factory=dict)
    _reach: dict[str, Floats] = PrivateAttr(default_factory=dict)
    _heavy: dict[str, float] = PrivateAttr(default_factory=dict)
    _landmarks: dict[tuple[int, int], Cuts] = PrivateAttr(default_factory=dict)

    @classmethod
    def added(cls, parts: Collection[Self]) -> Self:
        """Several samples on the same bins, as one."""
        classes = all_keys(bins.sumw for bins in parts)
        sumw, sumw2 = (
            {name: np.sum([own[name] for own in sums if name in own], axis=0) for name in classes}
            for sums in ([bins.sumw for bins in parts], [bins.sumw2 for bins in parts])
        )
        first = next(iter(parts))
        return cls(lower=first.lower, upper=first.upper, sumw=sumw, sumw2=sumw2, sign=first.sign)

    @property
    def thresholds(self) -> Floats:
        """Each cut's threshold. An entry passes above it, or below it if ``sign`` is −1."""
        return self.sign * self.upper + 0.0

    def threshold(self, cut: int) -> float:
        """A cut's threshold with as few digits as pass the same entries, also in float32."""
        low = self.upper[cut]
        high = self.lower[cut + 1] if cut + 1 < len(self.lower) else np.inf
        with np.errstate(over="ignore", invalid="ignore"):
            middle = low / 2 + high / 2
            for digits in range(1, 18):
                value = float(f"{middle:.{digits}g}")
                if low <= value < high and low <= np.float32(value) < high:
                    return self.sign * value + 0.0
        return float(self.thresholds[cut])

    def passed(self, name: str) -> tuple[Floats, Floats]:
        """Σw and Σw² of a class that pass each cut."""
        if name not in self._passed:
            self._passed[name] = _above(self.sumw[name]), _above(self.sumw2[name])
        return self._passed[name]

    def total(self, name: str) -> tuple[float, float]:
        sumw, sumw2 = self.passed(name)
        return float(sumw[0] + self.sumw[name][0]), float(sumw2[0] + self.sumw2[name][0])

    def effective_entries(self, name: str) -> float:
        sumw, sumw2 = self.total(name)
        return sumw**2 / sumw2

    def heavy_entries(self, name: str) -> float:
        """How many entries carry most of Σw²: (Σw²)² / Σw⁴, with a bin's weights taken as alike."""
        if name not in self._heavy:
            shares = self.sumw2[name] / self.total(name)[1]
            entries = np.maximum(self.sumw[name] ** 2 / (self.sumw2[name] + 1e-300), 1)
            self._heavy[name] = 1 / float(np.sum(shares**2 / entries))
        return self._heavy[name]

    def efficiency(self, name: str) -> Floats:
        """The share of a class that passes each cut."""
        return self.passed(name)[0] / self.total(name)[0]

    def reach(self, name: str) -> Floats:
        """The highest efficiency met so far, from the tightest cut to the loosest."""
        if name not in self._reach:
            rising = self.efficiency(name)[::-1]
            signed = (self.sumw[name] < 0).any()
            self._reach[name] = np.maximum.accumulate(rising) if signed else rising.copy()
        return self._reach[name]

    def cut_keeping(self, name: str, efficiency: ArrayLike) -> Cuts:
        """The tightest cut that keeps at least this share; the loosest if none does."""
        steps = np.searchsorted(self.reach(name), np.multiply(efficiency, 1 - _ROUNDING))
        return np.asarray(np.maximum(len(self.upper) - 1 - steps, 0))

    def cut_passing(self, name: str, mistag: ArrayLike) -> Cuts:
        """The loosest cut, from the tight end, that lets through at most this share."""
        steps = np.searchsorted(self.reach(name), np.multiply(mistag, 1 + _ROUNDING), side="right")
        return np.asarray(len(self.upper) - steps)

    def cut_at(self, threshold: float) -> tuple[int, bool]:
        """The cut nearest to a threshold, and whether it passes exactly the same entries."""
        value = self.sign * threshold
        cut = max(int(np.searchsorted(self.upper, value, side="right")) - 1, 0)
        if cut + 1 == len(self.upper) or value < self.lower[cut + 1]:
            return cut, True
        return cut + bool(value > self.lower[cut + 1] / 2 + self.upper[cut + 1] / 2), False

    def landmarks(self, steps: int, per_decade: int) -> Cuts:
        """Cuts between which no class's efficiency changes much: equal steps, and finer in tails.

        The first and the last cut are among them, and so is the other side of each tie.
        """
        if (steps, per_decade) not in self._landmarks:
            last = len(self.upper) - 1
            tail = np.geomspace(1e-8, 0.1, 7 * per_decade)
            shares = np.r_[tail, np.linspace(0, 1, steps), 1 - tail]
            cuts = np.concatenate([self.cut_keeping(name, shares) for name in self.sumw])
            self._landmarks[steps, per_decade] = self.in_order(
                0, cuts, (cuts + 1).clip(max=last), last
            )
        return self._landmarks[steps, per_decade]

    def in_order(self, *cuts: Cuts | int) -> Cuts:
        """Each of these cuts once. Marking them is quicker than ``np.unique``."""
        is_among = np.zeros(len(self.upper), dtype=bool)
        is_among[np.r_[cuts]] = True
        return np.flatnonzero(is_among)

    def averaged(self, name: str, values: Floats, cuts: Cuts) -> Floats:
        """The mean of a value per bin, weighted by a class's Σw², over the bins up to each cut."""
        starts, squares = np.r_[0, cuts[:-1] + 1], self.sumw2[name]
        sums, weights = (np.add.reduceat(rows, starts, -1) for rows in (values * squares, squares))
        return sums / np.where(weights > 0, weights, 1)

    def split_at(self, threshold: float, passed: Mapping[str, Sequence[float]]) -> Self:
        """These bins with an edge at a threshold, given each class's Σw and Σw² that pass it."""
        if self.cut_at(threshold)[1]:
            return self
        value = self.sign * threshold
        index = int(np.searchsorted(self.upper, value))

        def split(sums: Floats, passing: float) -> Floats:
            above = passing - sums[index + 1 :].sum()
            pair = np.array([sums[index] - above, above])
            pair[np.abs(pair) <= _ROUNDING * abs(passing)] = 0
            return np.concatenate([sums[:index], pair, sums[index + 1 :]])

        return type(self)(
            lower=np.insert(self.lower, index + 1, np.nextafter(value, np.inf)),
            upper=np.insert(self.upper, index, value),
            sumw={name: split(sums, passed[name][0]) for name, sums in self.sumw.items()},
            sumw2={name: split(sums, passed[name][1]) for name, sums in self.sumw2.items()},
            sign=self.sign,
        )

    def grouped(self, groups: Mapping[str, Sequence[str]]) -> Self:
        """New classes, each the sum of some of these."""
        sumw, sumw2 = (
            {group: np.sum([sums[name] for name in names], 0) for group, names in groups.items()}
            for sums in (self.sumw, self.sumw2)
        )
        return type(self)(
            lower=self.lower, upper=self.upper, sumw=sumw, sumw2=sumw2, sign=self.sign
        )

    @property
    def centres(self) -> Floats:
        """A score inside each bin, from bin 1 on."""
        lower, upper = self.lower[1:], self.upper[1:]
        with np.errstate(invalid="ignore"):
            return self.sign * np.where(lower == upper, lower, lower / 2 + upper / 2)

    def display_range(self) -> tuple[float, float]:
        """A span with all but the outermost 0.1% of each class, and without far outliers."""
        centres = self.centres
        density: Any = sum(self.sumw2[name][1:] / self.total(name)[1] for name in self.sumw2)
        usable = np.isfinite(centres) & (density > 0)
        if not usable.any():
            return 0.0, 1.0
        order = slice(None, None, self.sign)
        centres, density = centres[usable][order], density[usable][order]
        shares = np.cumsum(density) / density.sum()
        low, high = centres[np.searchsorted(shares, [3e-4, 1 - 3e-4])]
        # Counting bins, not entries, keeps a pile-up at a sentinel from setting the scale.
        first, third = np.quantile(centres, [0.1, 0.9])
        near = centres[np.abs(centres - (first + third) / 2) <= 20 * (third - first)]
        if len(centres) > 20 and not 0 <= low <= high <= 1:
            low, high = max(low, near[0]), min(high, near[-1])
        for floor in (0.0, -1.0):
            if floor <= low and high <= 1 and high - low > 0.7 * (1 - floor):
                return floor, 1.0
        return _round_span(float(low), float(high))

    def histogram(self, name: str, edges: Floats, label: str = "") -> Histogram:
        """A class's scores on ordinary bins, the last of which includes its upper edge.

        Entries go where the centre of their fine bin is.
        """
        centres = self.centres
        index = bin_index(edges, centres) - (centres == edges[-1])
        sumw, sumw2 = (
            np.bincount(index, sums[name][1:], len(edges) + 1).astype(np.float64)
            for sums in (self.sumw, self.sumw2)
        )
        return Histogram.from_flow(edges, sumw, sumw2, label=label, counted="Entries")


def _round_span(low: float, high: float) -> tuple[float, float]:
    """A little more than this span, in 50 steps of a round width."""
    needed = max((high - low) / 48, abs(low) * 1e-13) if high > low else abs(low) / 100 or 0.02
    if not 1e-300 < needed < 1e300:
        return -1.0, 1.0
    decade = 10.0 ** math.floor(math.log10(needed))
    step = decade * min(
        k for k in (1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10, 12) if k * decade >= needed
    )
    first = round((low / 2 + high / 2) / step) - 25
    return float(f"{first * step:.15g}"), float(f"{(first + 50) * step:.15g}")


def _above(sums: Floats) -> Floats:
    return np.append(np.cumsum(sums[:0:-1])[::-1], 0.0)
