"""The events of a sample for an unbinned fit, in bounded memory."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hepfit.core.additive import Columns
from hepfit.core.arrays import has_fractions
from hepfit.core.event_pairs import EventPairs, PairSums
from hepfit.core.grid import bin_index
from hepfit.core.results import Floats
from hepfit.fitting.costs.event_cells import CellEvents, CellSums
from hepfit.fitting.costs.event_nodes import FEW_EVENTS, EventsNeeded
from hepfit.fitting.fit_records import Window
from hepfit.fitting.observations.base import in_windows

MOST_KEPT = 1_000_000
# Fine enough that a Crystal Ball's joints seldom need a second pass, and few enough that a row of
# sums fits into the processor's cache.
MOST_CELLS = 2**17


class EventSums:
    """Accumulates the column ``values`` between ``breaks``, and the pairs that share an ``event``.

    It keeps up to ``MOST_KEPT`` events. Beyond that it has sums in ``cells``, and keeps only the
    events of the cells that have few, or that lie in the ``wanted`` windows.
    """

    def __init__(self, breaks: Floats, wanted: tuple[Window, ...] = ()) -> None:
        self.breaks, self._wanted = breaks, wanted
        self.cells: CellSums | None = None
        self.nan, self.has_fractions = 0, False
        self._kept: list[tuple[NDArray[Any], Floats | None]] = []
        self._pairs = PairSums(len(breaks) - 1)

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        x, event = columns["values"], columns.get("event")
        self.nan += int(np.count_nonzero(np.isnan(x)))
        self.has_fractions = self.has_fractions or has_fractions(x)
        if event is not None and (event[1:] == event[:-1]).any():
            self._pairs.fill(bin_index(self.breaks, x), event, weight)
        self._add(x, weight)

    def merge(self, other: Self) -> None:
        self.nan += other.nan
        self.has_fractions |= other.has_fractions
        self._pairs.merge(other._pairs)
        if other.cells is None:
            for part in other._kept:
                self._add(*part)
        else:
            self._condensed().add_sums(other.cells.sums)
            self._kept += other._kept
            self.shrink()

    def shrink(self) -> None:
        """Lets go of the events whose cells have filled up since."""
        if self.cells is not None:
            (x, weight), self._kept = self.kept(), []
            self._keep(x, weight, self._worth_keeping().take(self.cells.located(x)[0]))

    def _add(self, x: NDArray[Any], weight: Floats | None) -> None:
        if self.cells is not None:
            cell = self.cells.add(x, weight)
            if (worth := self._worth_keeping()).any():
                self._keep(x, weight, worth.take(cell))
            return
        self._keep(x, weight, (x >= self.breaks[0]) & (x < self.breaks[-1]))
        if sum(len(own) for own, _ in self._kept) > MOST_KEPT:
            self._condensed()

    def _condensed(self) -> CellSums:
        if self.cells is None:
            self.cells = CellSums(self.breaks, MOST_CELLS)
            edges = self.cells.edges
            self._is_wanted = in_windows((edges[1:] + edges[:-1]) / 2, self._wanted, False)
            everything, self._kept = self.kept(), []
            self._add(*everything)
        return self.cells

    def _worth_keeping(self) -> NDArray[np.bool_]:
        assert self.cells
        worth = self.cells.counts <= FEW_EVENTS
        worth[1:-1] |= self._is_wanted
        worth[0] = worth[-1] = False
        return worth

    def _keep(self, x: NDArray[Any], weight: Floats | None, chosen: NDArray[np.bool_]) -> None:
        if chosen.any():
            self._kept.append((x[chosen], None if weight is None else weight[chosen]))

    @property
    def is_complete(self) -> bool:
        """Whether all events were kept."""
        return not self.cells or self.cells.counts[1:-1].sum() == sum(len(x) for x, _ in self._kept)

    def whole_numbers(self) -> Floats | None:
        """All values, if none has a fraction. How those are fitted depends on the values."""
        if not (self.has_fractions or self.is_complete):
            raise EventsNeeded([(-np.inf, np.inf)])
        return None if self.has_fractions else self.kept()[0]

    def kept(self) -> tuple[Floats, Floats | None]:
        """The values and weights, in the order of the files and their entries."""
        x = np.concatenate([np.zeros(0), *(own for own, _ in self._kept)])
        if all(weight is None for _, weight in self._kept):
            return x, None
        return x, np.concatenate([np.ones(len(x)) if w is None else w for x, w in self._kept])

    def in_cells(self) -> CellEvents:
        assert self.cells
        x, weight = self.kept()
        return CellEvents.of(self.cells, x, weight, self.cells.located(x)[0])

    def pairs(self, values: Floats, variances: Floats) -> EventPairs | None:
        """Given Σw and Σw² between the breaks."""
        return self._pairs.freeze(self.breaks, values, variances)
