"""Checks of the options that shapes take."""

import math
from numbers import Integral, Real
from typing import Any

from hepfit.core.errors import HepfitError


def whole_number(value: Any, name: str, least: int, most: int) -> int:
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not least <= int(value) <= most
    ):
        raise HepfitError(
            f"{name} must be a whole number from {least} to {most}, not {value!r}", key=(name,)
        )
    return int(value)


def number(value: Any, name: str, above: float = -math.inf) -> float:
    if (
        isinstance(value, bool)
        or not isinstance(value, Real)
        or not above < float(value) < math.inf
    ):
        bound = f" above {above:g}" if math.isfinite(above) else ""
        raise HepfitError(f"{name} must be a number{bound}, not {value!r}", key=(name,))
    return float(value)
