"""From a result under each variation to its systematic errors.

NAME_up and NAME_down are the two sides of one source. A source with only one side is mirrored.
"""

import math
import re
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from hepfit.core.results import Floats, Record
from hepfit.core.tables import Cell, Table

# Also CMS's jesUp and jes_Up, and ATLAS's JES__1up.
_SIDED = re.compile(r"(?P<source>.+?)(?:_(?:_1)?(?i:(up|down))|(Up|Down))")


class Systematic(Record):
    """How far all sources, added in quadrature, move a number down and up. Both are sizes."""

    down: float
    up: float

    @classmethod
    def of(cls, nominal: float, varied: Mapping[str, float]) -> Self:
        down, up = total_shift(nominal, varied)
        return cls(down=float(down), up=float(up))


def source_and_side(variation: str) -> tuple[str, str | None]:
    """The side is "up" or "down", or None if the name states none."""
    found = _SIDED.fullmatch(variation)
    return (found["source"], (found[2] or found[3]).lower()) if found else (variation, None)


def shifts_by_source(nominal: Any, varied: Mapping[str, Any]) -> dict[str, tuple[Floats, Floats]]:
    """Each source's signed shifts, under its down and under its up variation."""
    sides: dict[str, dict[str, Floats]] = {}
    for name, value in varied.items():
        source, side = source_and_side(name)
        if side is None or source in varied or side in sides.get(source, ()):
            source, side = name, "up"
        sides.setdefault(source, {})[side] = np.subtract(value, nominal, dtype=np.float64)
    return {
        source: (
            own["down"] if "down" in own else -own["up"],
            own["up"] if "up" in own else -own["down"],
        )
        for source, own in sides.items()
    }


def total_shift(nominal: Any, varied: Mapping[str, Any]) -> tuple[Floats, Floats]:
    """The sizes down and up. Each source gives its largest shift in each direction."""
    down = up = np.zeros(np.shape(nominal))
    for first, second in shifts_by_source(nominal, varied).values():
        down = np.hypot(down, np.minimum(np.minimum(first, second), 0))
        up = np.hypot(up, np.maximum(np.maximum(first, second), 0))
    return down, up


def shift_covariance(nominal: Floats, varied: Mapping[str, Floats]) -> Floats:
    """Between bins: each source moves all of them together, and the sources are independent."""
    sides = [side for both in shifts_by_source(nominal, varied).values() for side in both]
    shifts = np.reshape(sides, (len(sides), len(nominal)))
    return np.asarray(shifts.T @ shifts / 2)


def shifts_table(
    quantities: Mapping[str, tuple[float, Mapping[str, float]]], title: str = "Systematic shifts"
) -> list[Table]:
    """One table, or none without variations. Each quantity is (nominal, value by variation)."""
    rows: list[list[Cell]] = []
    for name, (nominal, varied) in quantities.items():
        if varied:
            # A sum that was normalised to the same total differs only by its rounding.
            varied = {
                key: nominal if math.isclose(value, nominal, rel_tol=1e-13) else value
                for key, value in varied.items()
            }
            shifts = shifts_by_source(nominal, varied)
            down, up = total_shift(nominal, varied)
            for source, (first, second) in (*shifts.items(), ("total", (-down, up))):
                rows.append([name, source, float(nominal), float(first) + 0, float(second) + 0])
    note = (
        "A source's shifts under its down and up variations; one with a single side is mirrored. "
        "The total adds all decreases, and all increases, in quadrature."
    )
    columns = ["quantity", "source", "nominal", "down", "up"]
    return [Table(title, columns, rows, note)] if rows else []
