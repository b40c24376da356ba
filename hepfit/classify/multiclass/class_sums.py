"""What is accumulated for a model with a score per class."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.classify.scores.score_sums import ScoreSums, sentinels, weight_sums
from hepfit.classify.splits.part_pairs import PartPairs
from hepfit.core.additive import Additive, Columns, SharedColumns, once
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.ordered_histogram import MAX_BINS
from hepfit.core.results import Floats

MAX_CLASSES = 50
# There is a histogram for each score and class: many classes share this many bins.
_ALL_BINS = 1 << 22


@dataclass
class Layout:
    """The classes, with their thresholds and groups, checked."""

    labels: tuple[str, ...]
    thresholds: tuple[float, ...]
    groups: dict[str, tuple[str, ...]]
    missing: tuple[float, ...]

    def __init__(
        self,
        labels: Sequence[str],
        threshold: float | Mapping[str, float] | None,
        groups: Mapping[str, Sequence[str]],
        missing: Sequence[float],
    ) -> None:
        if not 2 <= len(labels) <= MAX_CLASSES:
            raise HepfitError(
                f"there must be 2 to {MAX_CLASSES} classes, not {len(labels)}", key=("classes",)
            )
        self.labels, self.missing = tuple(labels), sentinels(missing)
        self.thresholds = ()
        if isinstance(threshold, Mapping):
            self.check_one_each(threshold, "threshold")
            self.thresholds = tuple(float(threshold[label]) for label in labels)
        elif threshold is not None:
            self.thresholds = (float(threshold),) * len(labels)
        if np.isnan(self.thresholds).any():
            raise HepfitError("a threshold is NaN", key=("threshold",))
        self.groups = {name: self._group(name, members) for name, members in groups.items()}

    def check_one_each(self, given: Mapping[str, Any], key: str) -> None:
        for name in given:
            known_name(name, self.labels, "class", (key, name))
        if lacking := [label for label in self.labels if label not in given]:
            raise HepfitError(f"{key} has nothing for class '{lacking[0]}'", key=(key,))

    def _group(self, name: str, members: Sequence[str]) -> tuple[str, ...]:
        key = ("groups", name)
        inside = {known_name(member, self.labels, "class", key) for member in members}
        if not 0 < len(inside) < len(self.labels):
            raise HepfitError(f"group '{name}' must hold some classes, but not all", key=key)
        if name in self.labels:
            raise HepfitError(f"group '{name}' has the name of a class", key=key)
        return tuple(label for label in self.labels if label in inside)

    def scores(self, columns: Columns) -> Floats:
        """The columns ``score LABEL`` as rows, with NaN for missing values."""
        scores = np.array([columns[f"score {label}"] for label in self.labels], dtype=np.float64)
        if self.missing:
            scores[np.isin(scores, self.missing)] = np.nan
        return scores

    def with_groups(self, columns: Columns) -> tuple[Floats, dict[str, Columns]]:
        """``scores``, and the column ``score`` for each class and each group."""
        scores = self.scores(columns)
        rows = dict(zip(self.labels, scores, strict=True))
        for name, members in self.groups.items():
            with np.errstate(invalid="ignore"):
                rows[name] = np.sum([rows[member] for member in members], axis=0)
        return scores, {name: SharedColumns({"score": row}, {}) for name, row in rows.items()}


class ClassSums(Additive):
    """Accumulates the entries of one actual class.

    ``highest`` and ``above`` hold Σw and Σw² of what each class claims by the highest score and by
    its threshold, then of what none claims, what several do, and of all entries.
    """

    ADDED = ("scores", "highest", "above", "entries", "tied", "unscored")

    def __init__(self, layout: Layout, max_bins: int = MAX_BINS) -> None:
        self.layout, size = layout, len(layout.labels)
        bins = min(max(_ALL_BINS // size**2, 4096), max_bins)
        self.scores = {name: ScoreSums(max_bins=bins) for name in (*layout.labels, *layout.groups)}
        self.highest, self.above = np.zeros((2, 2, size + 3))
        self.entries = self.tied = self.unscored = 0

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        layout = self.layout
        what = "classes", repr(layout)
        scores, rows = once(columns, columns, what, partial(layout.with_groups, columns))
        for name, row in rows.items():
            self.scores[name].fill(row, weight)
        self.entries += scores.shape[1]
        self.unscored += int(np.count_nonzero(np.isnan(scores).any(axis=0)))
        top = scores == np.fmax.reduce(scores)
        taken = np.logical_or.accumulate(top)
        self.tied += int(np.count_nonzero((top[1:] & taken[:-1]).any(axis=0)))
        top[1:] &= ~taken[:-1]
        self.highest += _claimed(top, weight)
        if layout.thresholds:
            self.above += _claimed(scores > np.array(layout.thresholds)[:, None], weight)


class ClassPairs(Additive):
    """Accumulates the pairs of one actual class, for each score: see ``PartPairs``."""

    ADDED = ("scores",)

    def __init__(self, layout: Layout, starts: Mapping[str, Callable[[], PartPairs]]) -> None:
        self.layout, self.scores = layout, {name: start() for name, start in starts.items()}

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        scores = dict(zip(self.layout.labels, self.layout.scores(columns), strict=True))
        for name, pairs in self.scores.items():
            pairs.fill({**columns, "score": scores[name]}, weight)


def _claimed(claims: NDArray[np.bool_], weight: Floats | None) -> Floats:
    count = claims.sum(axis=0)
    masks = (*claims, count == 0, count > 1, count >= 0)
    return np.transpose([weight_sums(mask, weight) for mask in masks])
