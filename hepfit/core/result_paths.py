"""Numbers within a result, named by their paths in results.json."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import BaseModel

from hepfit.core.errors import HepfitError, suggest


def path_parts(name: str) -> list[str]:
    return re.sub(r"\[(-?\d+)\]", r".\1", name).split(".")


def number_at(name: str, result: Any) -> float:
    """NaN for a number that does not apply."""
    value = _followed(name, result)[0]
    if value is None:
        return math.nan
    if not isinstance(value, int | float):
        raise HepfitError(f"{name} is not a number{suggest('', _contents(value))}")
    return float(value)


def measured_at(name: str, result: Any) -> tuple[float, float]:
    """A number with the error that stands beside it: 0 if there is none.

    The path may also end at a record with a ``value``. An interval gives half its width.
    """
    found, keys = _followed(name, result)
    if "value" in _contents(found):
        return measured_at(f"{name}.value", result)
    value, indices = number_at(name, result), list[int]()
    while keys[-1].isdigit() and len(keys) > 1:
        indices.insert(0, int(keys.pop()))
    own = keys.pop()
    beside = _contents(_followed(".".join(keys), result)[0] if keys else result)
    names = [f"{own}_error", f"{own}_variance", f"{own}_interval"]
    if own in ("value", "values", "efficiency"):
        names += ["error", "errors", "variances", "interval"]
    for key in (key for key in names if beside.get(key) is not None):
        spread = np.asarray(beside[key], dtype=np.float64)
        if key.endswith("interval"):
            spread = (spread[1] - spread[0]) / 2
        return value, float(spread[*indices]) ** (0.5 if "variance" in key else 1)
    low, high = beside.get("intervals", {}).get(own, (0.0, 0.0))
    return value, (high - low) / 2


def _followed(name: str, value: Any) -> tuple[Any, list[str]]:
    """What stands at a path, and the keys that lead there. A key may hold dots."""
    parts, keys = path_parts(name), []
    while parts:
        known = _contents(value)
        ends = (end for end in range(len(parts), 0, -1) if ".".join(parts[:end]) in known)
        if (end := next(ends, None)) is None:
            raise HepfitError(f"{name}: there is no '{parts[0]}'{suggest(parts[0], known)}")
        keys.append(".".join(parts[:end]))
        value, parts = known[keys[-1]], parts[end:]
    return value, keys


def _contents(value: Any) -> Mapping[str, Any]:
    if isinstance(value, BaseModel):
        names = [*type(value).model_fields, *type(value).model_computed_fields]
        return {name: getattr(value, name) for name in names}
    if isinstance(value, list | tuple | np.ndarray):
        return {str(index): item for index, item in enumerate(value)}
    return value if isinstance(value, Mapping) else {}
