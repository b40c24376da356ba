"""An expression over plain numbers and NumPy arrays: a fit model, a derived value, a condition."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from hepfit.expr.functions import apply
from hepfit.expr.syntax import Name, Node, Number, names_of, parse


@dataclass(frozen=True)
class Formula:
    """Values broadcast as in NumPy. Names may hold dots (``sig.mean``); ``pi`` is known."""

    text: str

    @property
    def names(self) -> list[str]:
        """The free names, in order of appearance."""
        return [name for name in names_of(parse(self.text)) if name != "pi"]

    def __call__(self, values: Mapping[str, Any]) -> Any:
        return _evaluate(parse(self.text), {"pi": np.pi, **values})


def _evaluate(node: Node, values: Mapping[str, Any]) -> Any:
    if isinstance(node, Number):
        return node.value
    if isinstance(node, Name):
        return values[node.name]
    return apply(node.function, [_evaluate(part, values) for part in node.arguments])
