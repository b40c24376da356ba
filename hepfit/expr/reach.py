"""Evaluating from the top down, so that a function sees only the entries that reach its call."""

from collections import ChainMap
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.expr.column import Column, Mask, Offsets, common_offsets
from hepfit.expr.functions import ELEMENTWISE, truth
from hepfit.expr.nodes import MAX_OPERATIONS, Node
from hepfit.expr.operations import BETWEEN_COLLECTIONS, SUBSCRIPTS, exists, operate

# Given how the entries are nested, whether each one is reached.
Reached = Callable[[Offsets], Mask]


@dataclass(frozen=True)
class Reach:
    """The ``entries`` at which a value is needed. ``known`` has what was computed for them.

    A condition in ``[...]`` decides how long lists are, and all lists that meet must agree on that.
    So it is computed once, in ``filters``, for all the ``events`` in which they meet.
    """

    entries: Reached
    events: Reached
    filters: ChainMap[Node, Column] = field(default_factory=ChainMap)
    known: ChainMap[Node, Column] = field(default_factory=ChainMap)

    @classmethod
    def everything(cls, events: int) -> "Reach":
        def entries(offsets: Offsets) -> Mask:
            return np.ones(offsets[-1][-1] if offsets else events, bool)

        return cls(entries, entries)

    def where(self, condition: Column) -> "Reach":
        """Only where the condition exists and holds."""
        entries = partial(_where, self.entries, condition)
        return replace(self, entries=entries, known=self.known.new_child())

    def after_cut(self, passing: Column) -> "Reach":
        """Where a cut passes. Nothing is needed of the other entries from here on."""
        entries = partial(_where, self.events, passing)  # it holds the cuts before it too
        return Reach(entries, self.events if passing.offsets else entries, self.filters.new_child())

    def with_entries(self, entries: Reached) -> "Reach":
        return replace(self, entries=entries, known=ChainMap())

    def whole_events(self) -> "Reach":
        """All objects of the events in which anything is reached."""
        return self.with_entries(partial(_whole_events, self.entries))

    def apart(self) -> "Reach":
        """For lists that do not meet those outside, such as the ones inside a sum."""
        return Reach(self.entries, partial(_whole_events, self.entries), self.filters.new_child())


def _whole_events(reached: Reached, offsets: Offsets) -> Mask:
    return Column(reached(())).spread(offsets).values


def _where(reached: Reached, condition: Column, offsets: Offsets) -> Mask:
    common = common_offsets([condition, Column(np.asarray(0), offsets)])
    holds = Column(np.asarray(truth(condition.values) & exists(condition)), condition.offsets)
    mask = reached(common) & holds.spread(common).values
    below = common[len(offsets) :]
    return operate("any", [Column(mask, below)]).values if below else mask


def _picked(reached: Reached, operation: str, subscripts: list[Column], offsets: Offsets) -> Mask:
    """The objects that a subscript takes to reached places."""
    if not offsets:
        return reached(())
    size = offsets[-1][-1]
    try:
        places = operate(operation, [Column(np.arange(size), offsets), *subscripts])
    except HepfitError:  # it picks among what lies below these entries
        return _whole_events(reached, offsets)
    mask = np.zeros(size, bool)
    mask[places.values[reached(places.offsets) & exists(places)]] = True
    return mask


@dataclass
class TopDown:
    """``plain`` computes a node that calls no function, and ``call`` one that is such a call."""

    plain: Callable[[Node], Column]
    call: Callable[[Node, list[Column], Reached], Column]
    steps: int = 0

    def __call__(self, node: Node, reach: Reach) -> Column:
        """The node's values; where they are not reached, they may be absent."""
        if not node.has_calls:
            return self.plain(node)
        if node not in reach.known:
            self.steps += 1
            if self.steps > MAX_OPERATIONS:
                raise HepfitError(f"there are more than {MAX_OPERATIONS:,} operations")
            arguments = self._arguments(node, reach)
            reach.known[node] = (
                self.call(node, arguments, reach.entries)
                if node.operation == "call"
                else operate(node.operation, arguments)
            )
        return reach.known[node]

    def _arguments(self, node: Node, reach: Reach) -> list[Column]:
        operation, (first, *others) = node.operation, node.arguments
        if operation in ("where", "&&", "||", "alt"):
            tested = self(first, reach)
            if operation == "alt":
                tested_for = Column(np.asarray(~exists(tested)), tested.offsets)
                return [tested, self(others[0], reach.where(tested_for))]
            sides = [tested] * (operation != "||") + [operate("!", [tested])]
            return [tested, *map(self, others, map(reach.where, sides))]
        if operation in SUBSCRIPTS:
            subscripts = [self._subscript(part, reach) for part in others]
            if operation != "slice" and subscripts[0].values.dtype.kind != "b":
                reach = reach.apart()
            picked = partial(_picked, reach.entries, operation, subscripts)
            return [self(first, reach.with_entries(picked)), *subscripts]
        if operation in BETWEEN_COLLECTIONS:
            # Each object of the first collection meets all those of the second.
            second = reach.whole_events().apart()
            return list(map(self, node.arguments, [reach, reach, second, second]))
        if operation in ("index", "argsort"):
            reach = reach.whole_events()
        elif operation not in (*ELEMENTWISE, "call", "one_level"):
            reach = reach.whole_events().apart()
        return [self(part, reach) for part in node.arguments]

    def _subscript(self, node: Node, reach: Reach) -> Column:
        if node in reach.filters:
            return reach.filters[node]
        column = self(node, reach.whole_events())
        if node.has_calls and column.values.dtype.kind == "b":
            column = reach.filters[node] = self(node, reach.with_entries(reach.events))
        return column
