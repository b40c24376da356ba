"""A few weighted nodes in place of many events, and how they are refined where that shows.

A stretch of cells has four Gauss-Legendre nodes, with weights that give the events' own sum of any
cubic. A stretch that is too coarse is halved, and in the end gives way to its events.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Mask
from hepfit.fitting.costs.event_cells import COUNT, SQUARES, CellEvents, Cells

NODES = (np.polynomial.legendre.leggauss(4)[0] + 1) / 2
_WEIGHTS_FROM_POWERS = np.linalg.inv(np.vander(NODES, increasing=True))
# Just inside a stretch, since a template has its steps at the very edges.
_ENDS = np.array([1e-6, 1 - 1e-6])
# At first no stretch has more than this share of the events, or of the cells.
FIRST_SHARE = 1 / 100
# So few events are used themselves. Nodes there would have negative weights.
FEW_EVENTS = 8
# What the nodes may be off by: the minimum in σ, variances relative to their size, and ln L.
SHIFT, VARIANCE, LEVEL = 0.005, 1e-3, 0.05


class EventsNeeded(Exception):
    """The sums of a sample are too coarse for a fit: the events in ``windows`` must be kept."""

    def __init__(self, windows: list[tuple[float, float]]) -> None:
        super().__init__(windows)
        self.windows = windows


class Points(NamedTuple):
    """Nodes and events, with what stands for Σw and for Σw² at each."""

    x: Floats
    weight: Floats
    squares: Floats


class Stretches(NamedTuple):
    """Their ends, a bound on their Σ|w|, and their Σw²."""

    low: Floats
    high: Floats
    weight: Floats
    squares: Floats

    @property
    def probes(self) -> Floats:
        """Where to evaluate a function for its `misfit`: (stretches, 6)."""
        return self.low[:, None] + np.outer(self.high - self.low, np.r_[NODES, _ENDS])


def misfit(at_probes: Floats) -> Floats:
    """By how much nodes may miss an event's term, on average over each stretch.

    The cubic through the nodes is worst at the ends. A step or a kink anywhere shows there too.
    """
    cubic = at_probes[..., : len(NODES)] @ (np.vander(_ENDS, 4, True) @ _WEIGHTS_FROM_POWERS).T
    return np.asarray(np.abs(at_probes[..., len(NODES) :] - cubic).max(-1) / 2)


@dataclass(frozen=True)
class Nodes:
    """Stretches begin at the cells that are marked ``first``. ``exact`` cells use their events."""

    cells: CellEvents
    first: Mask
    exact: Mask

    @classmethod
    def of(cls, cells: CellEvents) -> Self:
        size = len(cells.held)
        nodes = cls(cells, np.arange(size) % cells.per_bin == 0, np.zeros(size, dtype=bool))
        most = FIRST_SHARE * cells.sums[COUNT].sum()
        while True:
            large = (nodes._counts > most) | (nodes._sizes > FIRST_SHARE * size)
            if not (large := large & (nodes._sizes > 1)).any():
                return nodes._with_few_exact()
            nodes = nodes._halved(large)

    @cached_property
    def _starts(self) -> Cells:
        return np.flatnonzero(self.first)

    @cached_property
    def _sizes(self) -> Cells:
        return np.diff(self._starts, append=len(self.first))

    @cached_property
    def _counts(self) -> Floats:
        return np.asarray(np.add.reduceat(self.cells.sums[COUNT], self._starts))

    @cached_property
    def _held(self) -> Mask:
        return np.asarray(np.logical_and.reduceat(self.cells.held, self._starts))

    def _cells_of(self, stretches: Mask) -> Mask:
        return np.repeat(stretches, self._sizes)

    @cached_property
    def points(self) -> Points:
        filled = self.cells.sums[COUNT] > 0
        x, weight = self.cells.events_in(filled & self.exact)
        summed = np.flatnonzero(filled & ~self.exact)
        stretch = np.cumsum(self.first)[summed] - 1
        begins = np.flatnonzero(np.diff(stretch, prepend=-1))
        starts, sizes = self._starts[stretch[begins]], self._sizes[stretch[begins]]
        sums = self.cells.sums[:, summed]
        # Within one cell, Σw² is taken to follow a straight line.
        flat, tilt = sums[SQUARES], sums[SQUARES + 1]
        squares = [flat, tilt, tilt - flat / 6, 0.9 * tilt - flat / 5]
        m0, m1, m2, m3 = np.stack([sums[:SQUARES], squares], axis=1)
        k = summed - self._starts[stretch]
        shifted = [m0, m1 + k * m0, m2 + k * (2 * m1 + k * m0)]
        shifted.append(m3 + k * (3 * m2 + k * (3 * m1 + k * m0)))
        powers = np.add.reduceat(shifted, begins, -1) / sizes ** np.arange(4.0)[:, None, None]
        weights = (powers.transpose(1, 2, 0) @ _WEIGHTS_FROM_POWERS).reshape(2, -1)
        low, high = self.cells.edges[starts, None], self.cells.edges[starts + sizes, None]
        return Points(
            np.r_[(low + (high - low) * NODES).ravel(), x],
            np.r_[weights[0], weight],
            np.r_[weights[1], weight**2],
        )

    def _halved(self, stretches: Mask) -> Self:
        first = self.first.copy()
        first[(self._starts + self._sizes // 2)[stretches]] = True
        return replace(self, first=first)

    def _with_few_exact(self, also: Mask | bool = False) -> Self:
        few = self._held & ((self._counts <= FEW_EVENTS) | also)
        return replace(self, exact=self.exact | self._cells_of(few))

    def _errors(self, chosen: Mask, error_of: Callable[[Stretches], Floats]) -> Floats:
        chosen = chosen & ~self.exact[self._starts] & (self._counts > 0)
        starts, errors = self._starts[chosen], np.zeros(len(chosen))
        squares = np.add.reduceat(self.cells.sums[SQUARES], self._starts)[chosen]
        ends = self.cells.edges[[starts, starts + self._sizes[chosen]]]
        if chosen.any():
            weight = np.sqrt(squares * self._counts[chosen])
            errors[chosen] = np.fmin(error_of(Stretches(ends[0], ends[1], weight, squares)), 1e9)
        return errors

    def refined(self, error_of: Callable[[Stretches], Floats]) -> Self:
        """Itself, if the errors of the stretches add up to 1 at most; or else finer nodes."""
        nodes, errors = self, self._errors(np.ones(len(self._starts), dtype=bool), error_of)
        if errors.sum() <= 1:
            return self
        # Well beyond what is needed, so that the next fit passes.
        while errors.sum() > 0.3:
            order, worst = np.argsort(errors), np.zeros(len(errors), dtype=bool)
            worst[order] = np.cumsum(errors[order]) > 0.2
            can_change = ((nodes._sizes > 1) | nodes._held) & ~nodes.exact[nodes._starts]
            if not (worst & can_change).any():
                if nodes is self:
                    raise EventsNeeded(self._windows(self._cells_of(worst)))
                break
            # With the neighbours, since a kink or a step moves a little in the next fit.
            chosen = _widened(worst, 1) & can_change
            changed, known = nodes._cells_of(chosen), np.repeat(errors, nodes._sizes)
            nodes = nodes._with_few_exact(chosen & (nodes._sizes == 1))
            nodes = nodes._halved(chosen)._with_few_exact()
            new = changed[nodes._starts]
            errors = np.where(new, nodes._errors(new, error_of), known[nodes._starts])
        return nodes

    def all_events(self) -> Self:
        if not self.cells.held.all():
            raise EventsNeeded([(-np.inf, np.inf)])
        return self if self.exact.all() else replace(self, exact=np.ones_like(self.exact))

    def _windows(self, marked: Mask) -> list[tuple[float, float]]:
        changes = np.flatnonzero(np.diff(np.r_[False, _widened(marked, 4), False]))
        return [(low, high) for low, high in self.cells.edges[changes].reshape(-1, 2).tolist()]


def _widened(marked: Mask, reach: int) -> Mask:
    return np.convolve(marked, np.ones(2 * reach + 1))[reach:-reach] > 0
