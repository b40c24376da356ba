"""Evaluating expressions on one chunk of events."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.expr.column import Column, broadcast
from hepfit.expr.functions import apply
from hepfit.expr.syntax import Name, Node, Number, names_of, parse
from hepfit.results import Floats


@dataclass(frozen=True)
class Selection:
    """The entries (events, or objects in them) that pass, as flat arrays of one length.

    Numbers are float64 or int64. Entries whose weight is not finite are left out, and counted in
    ``bad_weights``; those that lack an indexed object, in ``absent``.
    """

    columns: dict[str, NDArray[Any]]
    weight: Floats | None
    per_event: bool
    bad_weights: int = 0
    absent: int = 0


def names_in(text: str, define: Mapping[str, str], has_branch: Callable[[str], bool]) -> list[str]:
    """The branches that an expression needs, through its definitions, whether they exist or not."""
    names = []
    for name in names_of(parse(text)):
        if name in define:
            names += names_in(define[name], define, has_branch)
        elif name != "pi" or has_branch(name):
            names.append(name)
    return names


class Scope:
    """The branches of ``entries`` (entry numbers in their file), and all derived from them."""

    def __init__(
        self, branches: Mapping[str, Column], entries: range, define: Mapping[str, str]
    ) -> None:
        self._branches, self._entries, self._define = branches, entries, define
        self._known: dict[Node, Column] = {}

    def evaluate(self, text: str) -> Column:
        return self._value(parse(text))

    def select(
        self, columns: Mapping[str, str], cuts: Sequence[str], weights: Sequence[str]
    ) -> Selection:
        """Broadcast everything together, and keep what passes every cut. Weights multiply."""
        parts = [self.evaluate(text) for text in (*columns.values(), *cuts, *weights)]
        (keep, *arrays), offsets = broadcast([Column(np.ones(len(self._entries), bool)), *parts])
        arrays = [np.broadcast_to(array, keep.shape) for array in arrays]
        for cut in arrays[len(columns) : len(columns) + len(cuts)]:
            keep = keep & (cut != 0)
        weight, bad_weights = None, 0
        if weights:
            weight = np.prod(arrays[-len(weights) :], axis=0, dtype=np.float64)
            bad_weights = int(np.count_nonzero(keep & ~np.isfinite(weight)))
            keep = keep & np.isfinite(weight)
            weight = weight[keep]
        kept = {name: _widen(array[keep]) for name, array in zip(columns, arrays, strict=False)}
        return Selection(kept, weight, not offsets, bad_weights)

    def _value(self, node: Node) -> Column:
        if isinstance(node, Number):
            return Column(np.asarray(node.value))
        if isinstance(node, Name):
            if node.name in self._define:
                return self.evaluate(self._define[node.name])
            return self._branches.get(node.name) or Column(np.asarray({"pi": np.pi}[node.name]))
        if node not in self._known:
            arrays, offsets = broadcast([self._value(part) for part in node.arguments])
            self._known[node] = Column(np.asarray(apply(node.function, arrays)), offsets)
        return self._known[node]


def _widen(array: NDArray[Any]) -> NDArray[Any]:
    wide = {"f": np.float64, "i": np.int64, "u": np.int64}
    return array.astype(wide.get(array.dtype.kind, array.dtype), copy=False)
