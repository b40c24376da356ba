"""From the cells of a text table to numbers, without a guess where two readings are possible."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.expr import Column

_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "–", "—"}
_TRUTHS = {"true": True, "false": False}
_SPACES = " '’\u00a0\u2009\u202f"
_NUMBER = re.compile(rf"[-+−]?([.,]?\d[\d.,{_SPACES}]*([ed][-+−]?\d+)?|inf(inity)?|nan)", re.I)
# 1,234 is a thousand and more in London, and little more than one in Paris.
_EITHER = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
_DECIMAL = re.compile(r"[-+−]?\d*([.,])\d+(?:[eEdD][-+−]?\d+)?")
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}([{group}{_SPACES}])\d{{3}}(\1\d{{3}})*([{mark}]\d*)?")
    for mark, group in (".,", ",.")
}


@dataclass(frozen=True)
class Notation:
    """A table's decimal mark, and the marks for which a cell like 1,234 stays ambiguous."""

    decimal: str
    unsure: str = ""
    is_assumed: bool = False


def is_number(cell: str) -> bool:
    """Whether a cell is a number in any notation."""
    return bool(_NUMBER.fullmatch(cell))


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


def notation_of(cells: Iterable[str], delimiter: str, decimal: str | None) -> Notation:
    """What ``decimal`` says, or else what the cells that have only one reading show."""
    if decimal:
        return Notation(decimal)
    marks: set[str] = set()
    grouped = False
    for cell in cells:
        if "," in cell and "." in cell:
            found = {mark for mark, pattern in _GROUPED.items() if pattern.fullmatch(cell)}
            marks, grouped = marks | found, grouped or bool(found)
        elif ("," in cell or ("." in cell and "." not in marks)) and not _EITHER.fullmatch(cell):
            marks.update(match[1] if (match := _DECIMAL.fullmatch(cell)) else "")
    if len(marks) == 1:
        (mark,) = marks
        return Notation(mark, "" if grouped else ".,".replace(mark, ""))
    if marks:
        return Notation(".", ".,")
    # Programs that part cells with semicolons do so because their decimal mark is the comma.
    return Notation(",", ".") if delimiter == ";" else Notation(".", ",", delimiter != ",")


def column_from(cells: list[str], notation: Notation, place: Callable[[int], str]) -> Column:
    """Integers, floats (NaN where a cell is blank), booleans or text. ``place`` names a row."""
    # 1.200 beside 475: no format of decimals gives that, but grouped thousands do.
    if notation.is_assumed and any(cell.lstrip("-+").isdigit() for cell in cells):
        notation = Notation(".", ".,")
    if not any("_" in cell for cell in cells):  # Python reads 1_2 as 12
        for whole in (np.int64, np.uint64):
            with suppress(ValueError, OverflowError):
                return Column(np.array(list(map(int, cells)), dtype=whole))
        if notation.decimal == "." and "." not in notation.unsure:
            with suppress(ValueError):
                return Column(np.array(list(map(float, cells))))
    present = np.array([not is_missing(cell) for cell in cells])
    filled = [cell for cell, is_there in zip(cells, present, strict=True) if is_there]
    if filled and all(cell.lower() in _TRUTHS for cell in filled):
        truths = np.array([_TRUTHS.get(cell.lower(), False) for cell in cells])
        return Column(truths, present=None if present.all() else present)
    if 2 * sum(map(is_number, filled)) < len(filled):
        return Column(np.array(cells, dtype=str))
    values = np.full(len(cells), np.nan)
    for row in np.flatnonzero(present).tolist():
        try:
            values[row] = _number(cells[row], notation)
        except HepfitError as error:
            raise HepfitError(f"{place(row)}: {error}") from None
    return Column(values)


def _number(cell: str, notation: Notation) -> float:
    if (either := _EITHER.fullmatch(cell)) and either[1] in notation.unsure:
        raise HepfitError(
            f"{cell} may be {cell.replace(',', '.')} or {cell.replace(either[1], '')}; "
            "set decimal to '.' or ','"
        )
    if not is_number(cell):
        raise HepfitError(f"'{cell[:40]}' is not a number; if the line is no data, start it with #")
    text = cell.replace("−", "-").lower().replace("d", "e")
    if grouped := _GROUPED[notation.decimal].fullmatch(text):
        text = text.replace(grouped[1], "")
    if ".,".replace(notation.decimal, "") not in text:
        with suppress(ValueError):
            return float(text.replace(",", "."))
    raise HepfitError(
        f"'{cell[:40]}' is not a number with the decimal mark '{notation.decimal}'; "
        "use one mark throughout, or set decimal or delimiter"
    )
