"""Tables of text, as people and spreadsheets save them."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

from hepfit.data.readers import even_boundaries
from hepfit.data.readers.cells import Notation, column_from, is_number, notation_of
from hepfit.data.readers.columns import sliced
from hepfit.errors import HepfitError
from hepfit.expr import Column

Row = tuple[int, list[str]]  # the line's number, and its cells

# A spreadsheet's #N/A or #DIV/0! in the first cell does not start a comment.
_COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])+|//|%(?=\s))\s*")
_SAMPLE_LINES = 50


def decoded(content: bytes, path: str) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(content).best()
    if match is None or "\0" in (text := str(match)):
        raise HepfitError(f"{path} is not a ROOT, Parquet, HDF5 or text file", key=("files",))
    return text


class TextReader:
    """Holds the whole table. Cells become numbers when their column is first read."""

    def __init__(
        self,
        content: bytes,
        path: str,
        delimiter: str | None,
        decimal: str | None,
        skip_rows: int | None,
    ) -> None:
        self._path, self._decimal, self.size = path, decimal, len(content)
        every_line = enumerate(re.split(r"\r*\n|\r", decoded(content, path)), 1)
        lines = [(number, line) for number, line in every_line if number > (skip_rows or 0)]
        comments = {number: line for number, line in lines if _COMMENT.match(line)}
        lines = [(number, line) for number, line in lines if number not in comments]
        self._delimiter = delimiter or _detect_delimiter([line for _, line in lines])
        rows = self._split(lines)
        if not rows:
            raise HepfitError(f"{path} holds no table", key=("files",))
        first = _first_data_row(rows, header_is_first=skip_rows is not None)
        self._rows = rows[first:]
        names = rows[first - 1][1] if first else self._commented_names(comments)
        self._names = _without_trailing_blanks(names)
        self._check_widths(len(names))
        self.entries = len(self._rows)
        self._columns: dict[str, Column] = {}

    def has(self, branch: str) -> bool:
        return branch in self._names

    def branches(self) -> list[str]:
        return [name for name in self._names if name]

    def boundaries(self, branches: Sequence[str]) -> list[int]:
        return even_boundaries(self.entries)

    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, Column]:
        return {name: sliced(self._column(name), start, stop) for name in branches}

    def close(self) -> None:
        pass

    def _split(self, lines: list[tuple[int, str]]) -> list[Row]:
        """The rows that are not empty."""
        if self._delimiter == " ":
            lines = [(number, line.replace("\t", " ").strip()) for number, line in lines]
        texts = (line + "\n" for _, line in lines)
        reader = csv.reader(texts, delimiter=self._delimiter, skipinitialspace=True)
        rows, used = [], 0
        try:
            for row in reader:
                if any(cells := [cell.strip() for cell in row]):
                    rows.append((lines[used][0], cells))
                    # An unclosed quote would swallow the rows after it.
                    if reader.line_num == len(lines) > used + 1 and row[-1].endswith("\n"):
                        raise csv.Error("a quote is never closed")
                used = reader.line_num
        except csv.Error as error:
            raise HepfitError(f"{self._path}, line {lines[used][0]}: {error}") from None
        return rows

    def _commented_names(self, comments: dict[int, str]) -> list[str]:
        """The header as numpy.savetxt writes it, in a comment; failing that, numbered names."""
        line, cells = self._rows[0]
        above = [(n, _COMMENT.sub("", text, count=1)) for n, text in comments.items() if n < line]
        for _, names in reversed(self._split(above)):
            if len(names) == len(cells) and not any(map(is_number, names)):
                return names
        return [f"column{index}" for index in range(1, len(cells) + 1)]

    def _check_widths(self, header_cells: int) -> None:
        width = len(self._names)
        for line, cells in self._rows:
            if len(cells) < width or any(cells[header_cells:]):
                raise HepfitError(
                    f"{self._path}, line {line}: {len(cells)} cells between {self._delimiter!r}, "
                    f"but the header ({', '.join(self._names)[:80]}) has {width}. If the line is "
                    "no data, start it with #; if the table is misread, set delimiter or skip_rows"
                )

    @cached_property
    def _notation(self) -> Notation:
        cells = (cell for _, row in self._rows for cell in row)
        return notation_of(cells, self._delimiter, self._decimal)

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            if self._names.count(name) > 1:
                raise HepfitError(f"{self._path} has several columns named '{name}'")
            index = self._names.index(name)
            self._columns[name] = column_from(
                [cells[index] for _, cells in self._rows],
                self._notation,
                lambda row: f"{self._path}, line {self._rows[row][0]}, column '{name}'",
            )
        return self._columns[name]


def _detect_delimiter(lines: list[str]) -> str:
    """From the last lines, which are clear of titles."""
    from clevercsv import Detector

    filled = [line for line in lines if line.strip(" \t,;|")]
    last = filled[-min(_SAMPLE_LINES, (len(filled) + 1) // 2) :]
    # Spaces that only align the columns would count as empty cells.
    sample = "\n".join(re.sub(r" *([,;|\t ]) *", r"\1", line.strip(" "))[:2000] for line in last)
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|", " "]) if sample else None
    return str(dialect.delimiter if dialect and dialect.delimiter else ",")


def _first_data_row(rows: list[Row], header_is_first: bool) -> int:
    """The index of the row after the header, or 0 if there is no header."""

    def pattern(row: Row) -> tuple[bool, ...]:
        return tuple(map(is_number, _without_trailing_blanks(row[1])))

    patterns = [pattern(row) for row in rows[:1000]]
    with_numbers = Counter(found for found in reversed(patterns) if any(found))
    if header_is_first or not with_numbers:
        return 0 if all(patterns[0]) else 1
    usual = with_numbers.most_common(1)[0][0]
    first = patterns.index(usual)
    # Rows with gaps may come first, so the header is the nearest row above without a number.
    for index in reversed(range(first)):
        if len(patterns[index]) >= len(usual) and not any(patterns[index]):
            return index + 1
    return min(first, 1)


def _without_trailing_blanks(cells: list[str]) -> list[str]:
    return cells[: max(index + 1 for index, cell in enumerate(cells) if cell)]
