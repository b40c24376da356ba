"""What a table's cell may hold, and how it reads as text."""

import math
import re
from dataclasses import dataclass
from decimal import Decimal
from functools import lru_cache
from numbers import Integral

import numpy as np


@dataclass(frozen=True)
class Measurement:
    """A value with a symmetric ``error``, or with an ``interval`` (low, high) around it."""

    value: float
    error: float | None = None
    interval: tuple[float, float] | None = None

    @property
    def errors(self) -> tuple[float, float]:
        """The distances down and up; NaN where there are none."""
        if self.interval is not None:
            value = float(self.value)
            return value - float(self.interval[0]), float(self.interval[1]) - value
        error = math.nan if self.error is None else float(self.error)
        return error, error


@dataclass(frozen=True)
class Limit:
    """A one-sided bound that stands in for a value."""

    value: float
    lower: bool = True


class Exact(float):
    """A number that is shown with all its digits, such as a threshold."""


# None is a blank cell; NaN reads "undefined".
Cell = str | int | float | Measurement | Limit | None


def format_cell(cell: Cell) -> str:
    """A cell as one line of plain text. A value is rounded to two digits of its smaller error."""
    if cell is None:
        return ""
    if isinstance(cell, str):
        return one_line(cell)
    if isinstance(cell, Measurement):
        return _format_measurement(float(cell.value), cell.errors)
    if isinstance(cell, Limit):
        return f"{'>' if cell.lower else '<'} {format_cell(float(f'{cell.value:.3g}'))}"
    if isinstance(cell, bool | np.bool_):
        return "yes" if cell else "no"
    if isinstance(cell, Integral):
        return str(cell)
    if math.isnan(cell):
        return "undefined"
    if isinstance(cell, Exact):
        return repr(cell)
    return f"{cell:.0f}" if 1e5 <= abs(cell) < 1e12 else f"{cell:z.6g}"


def one_line(text: str) -> str:
    """Line breaks as spaces, and other control characters as their escapes."""
    text = re.sub(r"[\t\r\n]+", " ", text)
    return re.sub("[\0-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


@lru_cache(maxsize=4096)  # a run writes each table in four formats
def _format_measurement(value: float, errors: tuple[float, float]) -> str:
    sizes = [abs(error) for error in errors if 0 < abs(error) < math.inf]
    if not math.isfinite(value) or not (sizes or math.inf in errors):
        return format_cell(value)
    exponent = _magnitude(max([abs(value), *sizes]))
    last_digit = max(_magnitude(min(sizes)) - 1, exponent - 16) if sizes else exponent - 2
    exponent = 0 if -4 <= exponent < 7 else exponent

    def digits(number: float) -> str:
        if not math.isfinite(number):
            return "?" if math.isnan(number) else "∞"
        return f"{round(Decimal(number), -last_digit).scaleb(-exponent):zf}"

    down, up = map(digits, errors)
    if down.startswith("-") or up.startswith("-"):
        low, high = value - errors[0], value + errors[1]
        text = f"{digits(value)} [{digits(low)}, {digits(high)}]"
    else:
        text = f"{digits(value)} ± {up}" if up == down else f"{digits(value)} +{up} −{down}"
    return f"({text})e{exponent}" if exponent else text


def _magnitude(number: float) -> int:
    """The power of ten of a number rounded to two digits."""
    return int(f"{number:.1e}".partition("e")[2])
