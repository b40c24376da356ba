"""Pairs of entries from one event, such as its jets, which make a histogram's bins covary.

Events are what is independent. So the covariance of two bins is the sum over events of the product
of what each event puts into them: Σw² for equal bins, plus Σ w w′ over the pairs of its entries.
"""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hepfit.core.additive import Additive
from hepfit.core.results import BulkArray, Floats, Record

# The expression that numbers the events, for the column "event" of a histogram.
EVENT = "LocalEntry$"
# Pairs in different bins are summed for blocks of neighbouring bins, to bound their storage.
MOST_BLOCKS = 64


class PairCovariance(NamedTuple):
    """What pairs add to the covariance of some bins: diag(same_bin) + sharesᵀ between shares."""

    same_bin: Floats
    shares: Floats
    between: Floats

    def of(self, factors: Floats) -> Floats:
        """For sums of the bins times ``factors``, of shape (..., sums, bins)."""
        blocks = factors @ self.shares.T
        own = (factors * self.same_bin) @ factors.swapaxes(-1, -2)
        return np.asarray(own + blocks @ self.between @ blocks.swapaxes(-1, -2))

    @property
    def diagonal(self) -> Floats:
        return np.asarray(self.same_bin + (self.between @ self.shares * self.shares).sum(0))

    def only(self, used: NDArray[np.bool_]) -> Self:
        return self._replace(same_bin=self.same_bin[used], shares=self.shares[:, used])


class EventPairs(Record):
    """Σ w w′ over ordered pairs in the ``same_bin``, and in different bins ``between`` blocks.

    Within a block, the bins at ``centres`` share those in proportion to their ``sizes``, |Σw|.
    """

    centres: BulkArray
    sizes: BulkArray
    same_bin: BulkArray
    between: BulkArray

    @classmethod
    def summed(cls, pairs: Sequence[Self | None], factors: Sequence[float]) -> Self | None:
        """Those of Σ factor × histogram, for histograms of different events in the same bins."""
        terms = [(one, factor) for one, factor in zip(pairs, factors, strict=True) if one]
        if not terms:
            return None
        powers = {"sizes": 1, "same_bin": 2, "between": 2}
        sums: dict[str, Any] = {
            name: sum(getattr(one, name) * abs(factor) ** power for one, factor in terms)
            for name, power in powers.items()
        }
        return cls(centres=terms[0][0].centres, **sums)

    def without(self, hidden: NDArray[np.bool_]) -> Self:
        """With nothing left of some bins."""
        left = np.bincount(_blocks(len(hidden)), self._shares() * ~hidden)
        return type(self)(
            centres=self.centres,
            sizes=self.sizes * ~hidden,
            same_bin=self.same_bin * ~hidden,
            between=self.between * np.outer(left, left),
        )

    def in_bins(self, edges: Floats) -> PairCovariance:
        """For the histogram's own bins, some of them, or joined ones."""
        cells, size = np.searchsorted(edges, self.centres), len(edges) + 1
        blocks, count = _blocks(len(cells)), len(self.between)
        shares = np.bincount(blocks * size + cells, self._shares(), count * size)
        same_bin = np.asarray(np.bincount(cells, self.same_bin, size)[1:-1], float)
        shares_inside = np.asarray(shares, float).reshape(count, size)[:, 1:-1]
        return PairCovariance(same_bin, shares_inside, self.between)

    def _shares(self) -> Floats:
        blocks = _blocks(len(self.sizes))
        return np.asarray(self.sizes / (np.bincount(blocks, self.sizes)[blocks] + 1e-300))


class PairSums(Additive):
    """Accumulates the pairs of a histogram. It holds nothing until an event has two entries."""

    ADDED: ClassVar[tuple[str, ...]] = ("sums",)

    def __init__(self, bins: int) -> None:
        self.bins = bins
        self.sums: dict[str, Floats] = {}

    def fill(self, cell: NDArray[np.intp], event: NDArray[Any], weight: Floats | None) -> None:
        """``cell`` is 1 in the first bin. The entries of an event follow each other."""
        if (begins := event[1:] != event[:-1]).all():
            return
        from scipy.sparse import csr_array

        starts = np.r_[0, np.flatnonzero(begins) + 1, len(event)]
        index = np.clip(cell - 1, 0, self.bins - 1)
        weights = np.where(index == cell - 1, 1.0 if weight is None else weight, 0.0)
        alone = np.bincount(index, weights**2, self.bins)
        events = csr_array((weights, index, starts), (len(starts) - 1, self.bins))
        events.sum_duplicates()
        squares = np.bincount(events.indices, events.data**2, self.bins)
        blocks = _blocks(self.bins)
        shape = events.shape[0], blocks[-1] + 1
        events = csr_array((events.data, blocks[events.indices], events.indptr), shape)
        between = (events.T @ events).toarray() - np.diag(np.bincount(blocks, squares))
        for name, more in ("same_bin", squares - alone), ("between", between):
            self.sums[name] = self.sums.get(name, 0) + more

    def freeze(self, edges: Floats, values: Floats, variances: Floats) -> EventPairs | None:
        """None if no event has two entries inside the bins."""
        if not any(np.abs(one).max() > 1e-12 * variances.max() for one in self.sums.values()):
            return None
        return EventPairs(centres=(edges[1:] + edges[:-1]) / 2, sizes=np.abs(values), **self.sums)


def _blocks(bins: int) -> NDArray[np.intp]:
    return np.arange(bins) // -(-bins // MOST_BLOCKS)
