"""A table's content, and how one cell reads as text."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral


@dataclass(frozen=True)
class Measurement:
    """A value with a symmetric ``error``, or with an ``interval`` (low, high) around it."""

    value: float
    error: float | None = None
    interval: tuple[float, float] | None = None


@dataclass(frozen=True)
class Limit:
    """A one-sided bound that stands in for a value."""

    value: float
    lower: bool = True


# None is a blank cell; NaN reads "undefined".
Cell = str | int | float | Measurement | Limit | None


@dataclass(frozen=True)
class Table:
    """Rows of cells under a title. All text is plain text: renderers escape it."""

    title: str
    columns: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    note: str = ""


def format_cell(cell: Cell) -> str:
    """A cell as plain text, with a value rounded to its error."""
    if cell is None:
        return ""
    if isinstance(cell, Measurement):
        return _format_measurement(cell)
    if isinstance(cell, Limit):
        return f"{'>' if cell.lower else '<'} {cell.value:.3g}"
    if isinstance(cell, str | Integral):
        return str(cell)
    return "undefined" if math.isnan(cell) else f"{cell:.6g}"


def _format_measurement(cell: Measurement) -> str:
    value = cell.value
    if cell.interval is None:
        errors = [math.nan if cell.error is None else cell.error]
    else:
        errors = [cell.interval[1] - value, value - cell.interval[0]]
    sizes = [error for error in errors if 0 < error < math.inf]
    if not sizes or not math.isfinite(value):
        return format_cell(value)
    decimals = 1 - math.floor(math.log10(min(sizes)))
    exponent = math.floor(math.log10(max(abs(value), *sizes)))
    exponent = 0 if -4 <= exponent < 7 else exponent
    decimals += exponent

    def digits(number: float) -> str:
        return f"{round(number / 10.0**exponent, decimals):z.{max(decimals, 0)}f}"

    up, down = digits(errors[0]), digits(errors[-1])
    text = f"{digits(value)} ± {up}" if up == down else f"{digits(value)} +{up} −{down}"
    return f"({text})e{exponent}" if exponent else text
