"""Element-wise operators and functions."""

from typing import Any

import numpy as np

from hepfit.errors import HepfitError, suggest

FUNCTIONS: dict[str, Any] = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "negative": np.negative,
    "**": np.power,
    "^": np.power,
    "&&": np.logical_and,
    "||": np.logical_or,
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
    "!": np.logical_not,
    "atan": np.arctan,
    **{name: getattr(np, name) for name in ("abs", "sqrt", "exp", "log", "sin", "cos", "arctan")},
}


def apply(function: str, arguments: list[Any]) -> Any:
    if function not in FUNCTIONS:
        raise HepfitError(f"unknown function '{function}'{suggest(function, FUNCTIONS)}")
    with np.errstate(all="ignore"):
        return FUNCTIONS[function](*(np.asarray(part, dtype=np.float64) for part in arguments))
