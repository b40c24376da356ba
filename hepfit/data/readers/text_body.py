"""The rows of data of a text table, split into columns block by block.

NumPy's compiled parser takes each block that is laid out like the one before it. The first block,
and any with a comment, a gap or a fault, goes through the ``csv`` module, which tells the line.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np

from hepfit.core.results import Floats
from hepfit.data.readers.text_cells import (
    SWAP_MARKS,
    MarkEvidence,
    Notation,
    column_from,
    plain_numbers,
)
from hepfit.data.readers.text_layout import without_trailing_blanks
from hepfit.data.readers.text_lines import COMMENT, LineBlock, LineError, Row, rows_of
from hepfit.expr import Column

_BETWEEN = "\0"  # joins a column's cells, which saves memory. No text file holds it.


@dataclass(frozen=True)
class _Parsed:
    """A block's columns, as numbers or as joined cells. The numbers assume ``decimal``, if any."""

    block: LineBlock
    entries: int
    columns: list[Floats | str]
    decimal: str | None = None


class TextBody:
    def __init__(
        self, blocks: Sequence[LineBlock], heading: list[str], delimiter: str, decimal: str | None
    ) -> None:
        self._heading, self._names = heading, without_trailing_blanks(heading)
        self._delimiter, self._evidence = delimiter, MarkEvidence(delimiter, decimal)
        self._holds_numbers: list[bool] = []  # for each cell of a row, so far
        parsed = (self._by_numpy(block) or self._by_csv(block) for block in blocks)
        self._parsed = [one for one in parsed if one.entries]
        self.entries = sum(one.entries for one in self._parsed)

    def column(self, index: int, name: str) -> Column:
        notation = self._evidence.notation()
        parts = [_Part(one, index, name, self._delimiter, notation) for one in self._parsed]
        return column_from(parts, notation)

    def count(self, word: str, index: int) -> int:
        """How often a word stands in a column."""
        columns = (cells for one in self._parsed for cells in one.columns[index : index + 1])
        return sum(cells.split(_BETWEEN).count(word) for cells in columns if isinstance(cells, str))

    def last_row(self) -> Row:
        return rows_of(self._parsed[-1].block.lines(), self._delimiter)[-1]

    def _by_csv(self, block: LineBlock) -> _Parsed:
        rows = rows_of(block.lines(), self._delimiter)
        self._check_widths(rows)
        columns = list(zip(*(cells for _, cells in rows), strict=False))
        self._evidence.add(chain.from_iterable(columns))
        if rows:
            decimal = self._evidence.notation().decimal
            never = {index for index, held in enumerate(self._holds_numbers) if not held}
            self._holds_numbers = [
                index not in never and _fits_floats(cells, decimal)
                for index, cells in enumerate(columns)
            ]
        return _Parsed(block, len(rows), list(map(_BETWEEN.join, columns)))

    def _by_numpy(self, block: LineBlock) -> _Parsed | None:
        """None unless the outcome is sure to be that of ``_by_csv``."""
        text, delimiter = block.text, self._delimiter
        lines = list(filter(None, text.split("\n")))
        has_marks = "." in text or ("," in text and delimiter != ",")
        decimal = self._evidence.settled_mark() if has_marks else None
        if (
            not any(self._holds_numbers)  # a row of blanks would pass
            or not text.strip()
            or (has_marks and not decimal)
            or (delimiter == " " and not text.isascii())
            or (any(mark in text for mark in "#/%") and any(map(COMMENT.match, lines)))
            or ('"' in text and (' "' in text or '\t"' in text or lines[-1].count('"') % 2))
        ):
            return None
        if decimal == ",":
            lines = list(filter(None, text.translate(SWAP_MARKS).split("\n")))
            delimiter = delimiter.translate(SWAP_MARKS)
        dtype = np.dtype([("", float if held else object) for held in self._holds_numbers])
        parted_by = None if delimiter == " " else delimiter
        try:
            table = np.loadtxt(lines, dtype, None, parted_by, quotechar='"', ndmin=1)
        except ValueError:
            return None
        columns: list[Floats | str] = []
        for name, held in zip(dtype.names or (), self._holds_numbers, strict=True):
            cells = "" if held else _BETWEEN.join(map(str.strip, table[name].tolist()))
            cells = cells.translate(SWAP_MARKS) if decimal == "," else cells
            columns.append(table[name].copy() if held else cells)
        surplus = columns[len(self._heading) :]
        if len(table) != len(lines) or any(str(cells).strip(_BETWEEN) for cells in surplus):
            return None
        return _Parsed(block, len(table), columns, decimal)

    def _check_widths(self, rows: Sequence[Row]) -> None:
        width = len(self._names)
        for line, cells in rows:
            if len(cells) < width or any(cells[len(self._heading) :]):
                raise LineError(
                    f"line {line}: {len(cells)} cells between {self._delimiter!r}, but the header "
                    f"({', '.join(self._names)[:80]}) has {width}. If the line is not data, start "
                    "it with # or choose the table with 'lines'; if the table is misread, set "
                    "delimiter, skip_rows or header"
                )


def _fits_floats(cells: Sequence[str], decimal: str) -> bool:
    """Not so event numbers, which may have more digits than a float."""
    is_long_integer = (len(cell) > 15 and cell.lstrip("-").isdigit() for cell in cells)
    return all(cells) and plain_numbers(cells, decimal) is not None and not any(is_long_integer)


class _Part:
    """One block's share of a column."""

    def __init__(
        self, parsed: _Parsed, index: int, name: str, delimiter: str, notation: Notation
    ) -> None:
        self._block, self._index, self._name, self._delimiter = parsed.block, index, name, delimiter
        self._stored = stored = parsed.columns[index]
        # A later block may have shown another decimal mark.
        is_valid = parsed.decimal in (None, notation.decimal.strip(notation.unsure))
        self.numbers = stored if is_valid and not isinstance(stored, str) else None

    def cells(self) -> list[str]:
        if isinstance(self._stored, str):
            return self._stored.split(_BETWEEN)
        return [cells[self._index] for _, cells in self._rows()]

    def place(self, row: int) -> str:
        return f"line {self._rows()[row][0]}, column '{self._name}'"

    def _rows(self) -> list[Row]:
        return rows_of(self._block.lines(), self._delimiter)
