"""From the cells of a text table to numbers, without a guess where two readings are possible."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from hepfit.core.arrays import BLANK
from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.data.readers.text_lines import LineError
from hepfit.expr import Column

SWAP_MARKS = str.maketrans(".,", ",.")
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "-", "--", "–", "—"}
_TRUTHS = {"true": 1, "false": 0}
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


class MarkEvidence:
    """What the cells that have only one reading show of the notation, unless it is ``stated``."""

    def __init__(self, delimiter: str, stated: str | None) -> None:
        self._delimiter, self._stated = delimiter, stated
        self._marks: set[str] = set()
        self._is_grouped = False

    def add(self, cells: Iterable[str]) -> None:
        marks = self._marks
        for cell in () if self._stated else cells:
            if "," in cell and "." in cell:
                found = {mark for mark, pattern in _GROUPED.items() if pattern.fullmatch(cell)}
                marks.update(found)
                self._is_grouped |= bool(found)
            elif "," in cell or ("." in cell and "." not in marks):
                match = not _EITHER.fullmatch(cell) and _DECIMAL.fullmatch(cell)
                marks.update(match[1] if match else "")

    def notation(self) -> Notation:
        if self._stated:
            return Notation(self._stated)
        if len(self._marks) == 1:
            (mark,) = self._marks
            return Notation(mark, "" if self._is_grouped else mark.translate(SWAP_MARKS))
        if self._marks:
            return Notation(".", ".,")
        # Programs that part cells with semicolons do so because their decimal mark is the comma.
        if self._delimiter == ";":
            return Notation(",", ".")
        return Notation(".", ",", self._delimiter != ",")

    def settled_mark(self) -> str | None:
        """The decimal mark, if no more cells are needed to tell it."""
        is_settled = self._stated or len(self._marks) == 1
        return self.notation().decimal if is_settled or self._delimiter == "," else None


class ColumnPiece(Protocol):
    """Some rows of a column. ``numbers`` has their values, if those are already known."""

    numbers: Floats | None

    def cells(self) -> list[str]: ...

    def place(self, row: int) -> str: ...


def column_from(parts: Sequence[ColumnPiece], notation: Notation) -> Column:
    """Integers, floats (NaN where a cell is blank), booleans or text."""
    for whole in (np.int64, np.uint64):
        with suppress(ValueError, OverflowError):
            return Column(np.concatenate([np.empty(0, whole), *(_whole(p, whole) for p in parts)]))
    # 1.200 beside 475: no format of decimals gives that, but grouped thousands do.
    if notation.is_assumed and any(c.lstrip("-+").isdigit() for p in parts for c in p.cells()):
        notation = Notation(".", ".,")
    plain = [_plain(part, notation) for part in parts]
    numbers = sum(np.count_nonzero(~np.isnan(values)) for values in plain if values is not None)
    words: Counter[str] = Counter()
    for part, values in zip(parts, plain, strict=True):
        for cell, times in Counter(part.cells() if values is None else ()).items():
            if not is_missing(cell):
                kind = "number" if is_number(cell) else "truth" if cell.lower() in _TRUTHS else ""
                words[kind] += times
    if words.keys() == {"truth"} and not numbers:
        codes = np.concatenate([[_TRUTHS.get(c.lower(), -1) for c in p.cells()] for p in parts])
        return Column(codes > 0, present=None if codes.min() >= 0 else codes >= 0)
    if numbers + words["number"] < words["truth"] + words[""]:
        return Column(np.concatenate([np.array(part.cells(), dtype=str) for part in parts]))
    every = zip(parts, plain, strict=True)
    return Column(np.concatenate([_careful(p, notation) if v is None else v for p, v in every]))


def plain_numbers(cells: Sequence[str], decimal: str) -> Floats | None:
    """The cells' values, if each is empty or is a number without any grouping."""
    joined = "\0".join(cells)
    if "_" not in joined:  # Python reads 1_2 as 12
        cells = joined.translate(SWAP_MARKS).split("\0") if decimal == "," else cells
        with suppress(ValueError):
            return np.array([float(cell) if cell else BLANK for cell in cells])
    return None


def _whole(part: ColumnPiece, dtype: type[np.integer[Any]]) -> NDArray[Any]:
    """Raises ValueError or OverflowError unless all are integers of that type."""
    values = part.numbers
    if values is not None and (np.abs(values) < 2**53).all():
        if (values != np.rint(values)).any() or values.min() < np.iinfo(dtype).min:
            raise ValueError
        return values.astype(dtype)
    if "_" in "".join(cells := part.cells()):
        raise ValueError
    return np.array(list(map(int, cells)), dtype=dtype)


def _plain(part: ColumnPiece, notation: Notation) -> Floats | None:
    if part.numbers is not None or notation.decimal in notation.unsure:
        return part.numbers
    return plain_numbers(part.cells(), notation.decimal)


def _careful(part: ColumnPiece, notation: Notation) -> Floats:
    cells = part.cells()
    values = np.full(len(cells), BLANK)
    for row, cell in enumerate(cells):
        if cell.lower() == "nan" or not is_missing(cell):
            try:
                values[row] = _number(cell, notation)
            except HepfitError as error:
                raise LineError(f"{part.place(row)}: {error}") from None
    return values


def _number(cell: str, notation: Notation) -> float:
    if (either := _EITHER.fullmatch(cell)) and either[1] in notation.unsure:
        raise HepfitError(
            f"{cell} may be {cell.replace(',', '.')} or {cell.replace(either[1], '')}; "
            "set decimal to '.' or ','"
        )
    if not is_number(cell):
        raise HepfitError(
            f"'{cell[:40]}' is not a number; if the line is not data, start it with # or choose "
            "the table with 'lines'"
        )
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
