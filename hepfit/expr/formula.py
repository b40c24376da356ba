"""An expression over plain numbers and NumPy arrays: a fit model, a derived value, a condition."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, NamedTuple

import numpy as np

from hepfit.core.errors import HepfitError, suggest
from hepfit.expr.functions import ARITHMETIC, ELEMENTWISE, EXACT, REAL, apply
from hepfit.expr.nodes import Node, in_order, name, rewrite
from hepfit.expr.syntax import blaming, parse, shortened
from hepfit.expr.tmath import TMATH
from hepfit.expr.vocabulary import CONSTANTS, unknown_function

# What can be called directly, with no look at types, when all arguments are float64.
_ON_FLOATS: dict[str, Callable[..., Any]] = {
    **{operation: function for operation, (_, function) in REAL.items()},
    **{operation: function for operation, (_, function) in TMATH.items()},
    **ARITHMETIC,
    **EXACT,
    "^": np.power,
}


class _Step(NamedTuple):
    node: Node
    on_floats: Callable[..., Any]
    on_any: Callable[..., Any]
    spent: set[Node]  # read here for the last time, so their arrays can be freed


@dataclass(frozen=True)
class Formula:
    """Values broadcast as in NumPy, and are taken as float64. A condition gives booleans.

    Names may hold dots and fixed indices (``sig.mean``, ``interval[0]``); ``pi`` is known.
    """

    text: str

    def __post_init__(self) -> None:
        _compile(self.text)

    @property
    def names(self) -> list[str]:
        """The free names, in order of appearance."""
        return [word for word in _compile(self.text)[0] if word not in CONSTANTS]

    def __call__(self, values: Mapping[str, Any]) -> Any:
        inputs, constants, steps, root = _compile(self.text)
        known, floats = constants.copy(), True
        for word, node in inputs.items():
            value = values.get(word, CONSTANTS.get(word))
            if value is None:
                message = f"in {shortened(self.text)}: '{word}' has no value"
                hint = "" if word in values else suggest(word, values)
                raise HepfitError(message + hint, subject=self.text)
            if isinstance(value, str | bool | np.bool_):
                known[node], floats = np.asarray(value), False
            else:
                known[node] = np.asarray(value, dtype=np.float64)
        try:
            with np.errstate(all="ignore"):
                for node, on_floats, on_any, spent in steps:
                    function = on_floats if floats else on_any
                    known[node] = function(*[known[part] for part in node.arguments])
                    for part in spent:
                        del known[part]
        except HepfitError:
            with blaming(self.text):
                raise
        return known[root][()]


def _without_collections(node: Node) -> Node:
    if node.operation == "call":
        raise unknown_function(str(node.arguments[0].value))
    if node.operation in ("item", "item_from_end", "item_before_another"):
        values, index = node.arguments
        if values.operation == "name" and index.operation == "constant":
            return name(f"{values.value}[{index.value}]")
    if node.operation not in ("name", "constant", *ELEMENTWISE):
        raise HepfitError("a formula has no events or collections to index, count or sum")
    return node


def _general(operation: str, *values: Any) -> Any:
    result = apply(operation, *map(np.asarray, values))
    return result.astype(np.float64) if result.dtype.kind in "iu" else result


@lru_cache(maxsize=1024)
def _compile(text: str) -> tuple[dict[str, Node], dict[Node, Any], list[_Step], Node]:
    """A formula's names, the values of its constants, its steps in order, and its result."""
    with blaming(text):
        nodes = in_order([rewrite(parse(text), _without_collections)])
    inputs = {str(node.value): node for node in nodes if node.operation == "name"}
    constants = {
        node: np.asarray(node.value, float if type(node.value) is int else None)
        for node in nodes
        if node.operation == "constant"
    }
    floats = {*inputs.values(), *(node for node, a in constants.items() if a.dtype.kind == "f")}
    last_reader = {part: node for node in nodes for part in node.arguments}
    steps = []
    for node in (node for node in nodes if node.arguments):
        general = partial(_general, node.operation)
        quick = _ON_FLOATS.get(node.operation) if floats.issuperset(node.arguments) else None
        if node.operation in _ON_FLOATS:
            floats.add(node)
        spent = {part for part in node.arguments if last_reader[part] is node}
        steps.append(_Step(node, quick or general, general, spent))
    return inputs, constants, steps, nodes[-1]
