"""An expression over plain numbers and NumPy arrays: a fit model, a derived value, a condition."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError, suggest
from hepfit.expr.functions import ARITHMETIC, ELEMENTWISE, EXACT, REAL, apply
from hepfit.expr.nodes import Node, in_order, name, rewrite
from hepfit.expr.syntax import blaming, parse, shortened
from hepfit.expr.vocabulary import CONSTANTS

# What can be called directly, with no look at types, when all arguments are float64.
_ON_FLOATS: dict[str, Callable[..., Any]] = {
    **{operation: function for operation, (_, function) in REAL.items()},
    **ARITHMETIC,
    **EXACT,
    "^": np.power,
}
_Step = tuple[Callable[..., Any], tuple[int, ...], int]  # function, slots read, slot written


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
        return [word for word in _compile(self.text).inputs if word not in CONSTANTS]

    def __call__(self, values: Mapping[str, Any]) -> Any:
        program = _compile(self.text)
        slots = program.slots.copy()
        floats = True
        for word, slot in program.inputs.items():
            value = values.get(word, CONSTANTS.get(word))
            if value is None:
                message = f"in {shortened(self.text)}: '{word}' has no value"
                hint = "" if word in values else suggest(word, values)
                raise HepfitError(message + hint, subject=self.text)
            if isinstance(value, str | bool | np.bool_):
                slots[slot], floats = np.asarray(value), False
            else:
                slots[slot] = np.asarray(value, dtype=np.float64)
        try:
            with np.errstate(all="ignore"):
                for function, read, written in program.on_floats if floats else program.on_any:
                    slots[written] = function(*[slots[slot] for slot in read])
        except HepfitError:
            with blaming(self.text):
                raise
        return slots[program.result][()]


@dataclass(frozen=True)
class _Program:
    slots: list[Any]  # constants in place
    inputs: dict[str, int]
    on_floats: list[_Step]
    on_any: list[_Step]
    result: int


def _without_collections(node: Node) -> Node:
    if node.operation in ("item", "item_from_end"):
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
def _compile(text: str) -> _Program:
    """Steps over numbered slots. A slot is reused after its last reading, to free its array."""
    with blaming(text):
        nodes = in_order([rewrite(parse(text), _without_collections)])
    last_reader = {part: node for node in nodes for part in node.arguments}
    slots: list[Any] = []
    slot_of: dict[Node, int] = {}
    floats: set[Node] = set()
    on_floats: list[_Step] = []
    on_any: list[_Step] = []
    for node in nodes:
        spent = [part for part in node.arguments if last_reader[part] is node]
        slot_of[node] = slot_of[spent[0]] if spent else len(slots)
        if not spent:
            slots.append(None)
        if node.operation == "name":
            floats.add(node)
        elif node.operation == "constant":
            slots[-1] = np.asarray(node.value, float if type(node.value) is int else None)
            floats |= {node} if slots[-1].dtype.kind == "f" else set()
        else:
            function: Callable[..., Any] = partial(_general, node.operation)
            read = tuple(slot_of[part] for part in node.arguments)
            on_any.append((function, read, slot_of[node]))
            if node.operation in _ON_FLOATS:
                if floats.issuperset(node.arguments):
                    function = _ON_FLOATS[node.operation]
                floats.add(node)
            on_floats.append((function, read, slot_of[node]))
    inputs = {str(node.value): slot_of[node] for node in nodes if node.operation == "name"}
    return _Program(slots, inputs, on_floats, on_any, slot_of[nodes[-1]])
