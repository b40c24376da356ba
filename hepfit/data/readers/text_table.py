"""Tables of text, as people and spreadsheets save them."""

import csv
import gzip
import math
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import compress
from typing import IO

from hepfit.core.errors import HepfitError
from hepfit.data.readers import Reader, size_of
from hepfit.data.readers.text_cells import Notation, column_from, is_missing, is_number, notation_of
from hepfit.expr import Column

Row = tuple[int, list[str]]  # the line's number, and its cells

# A spreadsheet's #N/A or #DIV/0! in the first cell does not start a comment.
_COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])+|//|%(?=\s))\s*")
_DECIMAL_COMMA = re.compile(r"(?<!\S)[-+−]?\d+,\d+([eE][-+]?\d+)?(?!\S)")
_SUMMARY = re.compile(r"(?i)((grand |sub-?)?totale?s?|sum|summe|somme|gesamt|mean|average|Σ) ?:?")
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_SAMPLE_LINES = 50
MAX_BYTES = 200_000_000  # a table takes some ten times its size in memory


def decoded(stream: IO[bytes], path: str) -> str:
    from charset_normalizer import from_bytes

    too_large = size_of(stream) > MAX_BYTES
    unpacked = gzip.GzipFile(fileobj=stream) if path.lower().endswith(".gz") else stream
    content = b"" if too_large else unpacked.read(MAX_BYTES + 1)
    if too_large or len(content) > MAX_BYTES:
        raise HepfitError(
            f"{path} is no ROOT, Parquet or HDF5 file, and is too large: "
            f"a text file may have {MAX_BYTES:,} bytes",
            key=("files",),
        )
    # No threshold: a table of numbers looks like noise to a detector of languages.
    matches = from_bytes(content, threshold=math.inf, cp_isolation=_ENCODINGS)
    # Not the likeliest: a few signs of UTF-8 can look just as much like Windows-1252.
    match = min(matches, key=lambda found: found.encoding == "cp1252", default=None)
    if match is None or "\0" in (text := str(match)):
        raise HepfitError(f"{path} is not a ROOT, Parquet, HDF5 or text file", key=("files",))
    return text


class TextReader(Reader):
    """Holds the whole table. Cells become numbers when their column is first read."""

    def __init__(
        self,
        stream: IO[bytes],
        path: str,
        delimiter: str | None,
        decimal: str | None,
        skip_rows: int | None,
    ) -> None:
        self._path, self._decimal, self.size = path, decimal, size_of(stream)
        every_line = enumerate(re.split(r"\r*\n|\r", decoded(stream, path)), 1)
        lines = [(number, line) for number, line in every_line if number > (skip_rows or 0)]
        comments = {number: line for number, line in lines if _COMMENT.match(line)}
        lines = [(number, line) for number, line in lines if number not in comments]
        self._delimiter = delimiter or _detect_delimiter([line for _, line in lines])
        rows = self._split(lines)
        if not rows:
            raise HepfitError(f"{path} holds no table", key=("files",))
        header = _header_rows(rows, starts_the_table=skip_rows is not None)
        self._rows = rows[header.stop :]
        headings = [rows[index][1] for index in header] or [self._commented_names(comments)]
        self._check_widths(headings[0])
        self._refuse_totals()
        # A row of units, or a title as wide as the table, cannot be told from the row of names.
        self._places: dict[str, set[int]] = {}
        for heading in headings:
            for index, name in enumerate(heading[: len(_without_trailing_blanks(headings[0]))]):
                if name:
                    self._places.setdefault(name, set()).add(index)
        self.entries = len(self._rows)
        self._columns: dict[str, Column] = {}

    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, Column]:
        return {name: self._column(name).events(start, stop) for name in branches}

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

    def _check_widths(self, heading: list[str]) -> None:
        names = _without_trailing_blanks(heading)
        width = len(names)
        for line, cells in self._rows:
            if len(cells) < width or any(cells[len(heading) :]):
                raise HepfitError(
                    f"{self._path}, line {line}: {len(cells)} cells between {self._delimiter!r}, "
                    f"but the header ({', '.join(names)[:80]}) has {width}. If the line is "
                    "no data, start it with #; if the table is misread, set delimiter or skip_rows"
                )

    def _refuse_totals(self) -> None:
        """A spreadsheet's closing row would count as one more entry."""
        if self._rows:
            line, cells = self._rows[-1]
            place, word = next((index, cell) for index, cell in enumerate(cells) if cell)
            above = (row[place : place + 1] for _, row in self._rows[:-1])
            # A word that also stands above is a category.
            if _SUMMARY.fullmatch(word) and [word] not in above:
                raise HepfitError(
                    f"{self._path}, line {line}: '{word}' looks like a summary of the rows above. "
                    "If it is, start the line with #; if it is data, label it otherwise"
                )

    @cached_property
    def _notation(self) -> Notation:
        cells = (cell for _, row in self._rows for cell in row)
        return notation_of(cells, self._delimiter, self._decimal)

    def _column(self, name: str) -> Column:
        if name not in self._columns:
            index, *others = self._places[name]
            if others:
                raise HepfitError(
                    f"'{name}' stands above several columns of {self._path}; rename one, "
                    "or start a line of units or a title with #"
                )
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
    if last and all(map(_is_parted_by_semicolons, last)):
        return ";"
    # Spaces that only align the columns would count as empty cells.
    sample = "\n".join(re.sub(r" *([,;|\t ]) *", r"\1", line.strip(" "))[:2000] for line in last)
    dialect = Detector().detect(sample, delimiters=[",", ";", "\t", "|", " "]) if sample else None
    delimiter = str(dialect.delimiter if dialect and dialect.delimiter else "\t")
    return " " if delimiter == "," and _commas_are_decimal(filled) else delimiter


def _is_parted_by_semicolons(line: str) -> bool:
    """In "2;1 234,5" the space and the comma belong to a number, which the detector cannot know."""
    cells = [cell.strip() for cell in line.rstrip("; ").split(";")]
    return len(cells) > 1 and all(is_number(cell) or cell.isalnum() for cell in cells)


def _commas_are_decimal(lines: list[str]) -> bool:
    """Whether rows such as "1,5 2,5" stand under a line of as many words, without a comma."""
    width = len(lines[-1].split())
    for line in reversed(lines):
        if len(line.split()) != width or "," in _DECIMAL_COMMA.sub("", line):
            break
        if "," not in line and not any(map(is_number, line.split())):
            return line is not lines[-1]
    return False


def _header_rows(rows: list[Row], starts_the_table: bool) -> range:
    """The rows of text between any titles and the data."""
    patterns = [tuple(map(is_number, _without_trailing_blanks(cells))) for _, cells in rows[:1000]]
    with_numbers = Counter(found for found in reversed(patterns) if any(found))
    if not with_numbers:
        return range(1)
    usual = with_numbers.most_common(1)[0][0]
    first = patterns.index(usual)

    def is_heading(index: int) -> bool:
        """Mostly filled, without a number, and with a word above some column of numbers."""
        cells = rows[index][1]
        return (
            len(usual) <= len(cells)
            and len(patterns[index]) <= len(rows[first][1])
            and 2 * sum(map(bool, cells)) > len(usual)
            and not any(patterns[index])
            and any(cell == "-" or not is_missing(cell) for cell in compress(cells, usual))
        )

    # Rows with gaps may lie between the header and the first usual row.
    stop = next((index + 1 for index in reversed(range(first)) if is_heading(index)), 0)
    start = stop
    while start and is_heading(start - 1):
        start -= 1
    if not stop or (starts_the_table and start):
        return range(1 if first and not all(patterns[0]) else 0)
    return range(start, stop)


def _without_trailing_blanks(cells: list[str]) -> list[str]:
    return cells[: max(index + 1 for index, cell in enumerate(cells) if cell)]
