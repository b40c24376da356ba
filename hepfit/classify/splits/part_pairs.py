"""Pairs of entries from one event, such as its jets, in the overtraining test.

Events are what is independent. So a second pass sums w w′ over such pairs, for each two blocks of
neighbouring scores and each two parts of the split.
"""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.classify.splits.two_sample_test import GapPairs
from hepfit.core.additive import Additive, Columns
from hepfit.core.grid import levels
from hepfit.core.results import Floats

_MOST_BLOCKS, _MOST_IN_ALL_PARTS = 40, 240


class PartPairs(Additive):
    """Accumulates one class, in the blocks between ``edges``.

    The columns are ``score`` times its sign, or NaN if it is missing; ``event``, whose entries
    follow each other; and a condition ``part NAME`` for each of the ``parts``.
    """

    ADDED = ("sums",)

    def __init__(self, edges: Floats, parts: Sequence[str], drop_missing: bool) -> None:
        self.edges, self.parts, self.drop_missing = edges, tuple(parts), drop_missing
        self.sums = np.zeros((len(parts) * (len(edges) + 1),) * 2)

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        from scipy.sparse import csr_array

        score, event = columns["score"], columns["event"]
        if (begins := event[1:] != event[:-1]).all():
            return
        weight = np.ones(len(score)) if weight is None else weight
        weight = weight * (score == score) if self.drop_missing else weight
        inside = np.array([columns[f"part {name}"] for name in self.parts], dtype=np.float64)
        rows, part = np.nonzero(np.abs(inside.T) > 0)
        cell = part * (len(self.edges) + 1) + (levels(self.edges, score) - 1).clip(0)[rows]
        number = np.r_[0, np.cumsum(begins)]
        events = csr_array((weight[rows], (number[rows], cell)), (number[-1] + 1, len(self.sums)))
        alone = np.bincount(cell, weight[rows] ** 2, len(self.sums))
        self.sums += (events.T @ events).toarray() - np.diag(alone)

    def in_gap(self, bins: ScoreBins, factors: Mapping[str, float]) -> GapPairs:
        """For the sum of some parts' histograms, each times a factor."""
        own = np.kron([factors.get(name, 0.0) for name in self.parts], np.eye(len(self.edges) + 1))
        ends = np.searchsorted(bins.upper, self.edges, side="right") - 1
        return GapPairs(np.r_[ends, len(bins.upper) - 1], own @ self.sums @ own.T)


def pair_starts(
    parts: Mapping[str, ScoreBins], drop_missing: bool = False
) -> dict[str, "partial[PartPairs]"]:
    """What accumulates each class, in blocks that hold equal shares of it."""
    if len(parts) < 2:
        return {}
    whole, count = ScoreBins.added(parts.values()), _MOST_IN_ALL_PARTS // len(parts)
    shares = np.linspace(0, 1, min(count, _MOST_BLOCKS), endpoint=False)[1:]
    starts = {}
    for name in whole.sumw:
        cuts, uses = np.unique(whole.cut_keeping(name, shares), return_counts=True)
        # Tied scores that span several shares get a block to themselves.
        edges = whole.upper.take(np.union1d(cuts, cuts[uses > 1] + 1), mode="clip")
        starts[name] = partial(PartPairs, edges, tuple(parts), drop_missing)
    return starts


def pair_columns(event: Any, parts: Mapping[str, Any]) -> dict[str, Any]:
    """Those of ``PartPairs`` but the score, as arrays or as expressions."""
    return {"event": event} | {f"part {name}": inside for name, inside in parts.items()}
