"""Tables of text, as people, spreadsheets and instruments save them."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO

from hepfit.core.errors import HepfitError
from hepfit.data.readers import Reader, ReadOptions, size_of
from hepfit.data.readers.text_body import TextBody
from hepfit.data.readers.text_cells import is_number
from hepfit.data.readers.text_layout import (
    commented_names,
    detect_delimiter,
    header_rows,
    without_trailing_blanks,
)
from hepfit.data.readers.text_lines import (
    LineBlock,
    LineError,
    Row,
    blocks_of,
    decoded,
    rows_of,
    with_whole_rows,
)
from hepfit.expr import Column
from hepfit.expr.vocabulary import CONSTANTS

_SUMMARY = re.compile(r"(?i)((grand |sub-?)?totale?s?|sum|summe|somme|gesamt|mean|average|Σ) ?:?")
_HEAD_ROWS = 100  # at least so many are searched for the header


class TextReader(Reader):
    """Holds the whole table. A column gets its type when it is first read."""

    is_divisible = False

    def __init__(self, stream: IO[bytes], path: str, options: ReadOptions) -> None:
        self._path, self._options, self.size = path, options, size_of(stream)
        self._columns: dict[int, Column] = {}
        first, last = options.lines or ((options.skip_rows or 0) + 1, None)
        with self._naming_the_file():
            self._parse(blocks_of(decoded(stream, path), first, last))
            self._refuse_totals()

    def has(self, branch: str) -> bool:
        return bool(self._indices(branch))

    def has_exactly(self, branch: str) -> bool:
        return branch in self._places

    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, Column]:
        with self._naming_the_file():
            return {name: self._column(name).events(start, stop) for name in branches}

    @contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except LineError as error:
            raise HepfitError(f"{self._path}, {error}", key=error.key) from None

    def _parse(self, blocks: list[LineBlock]) -> None:
        ends = [line for block in blocks[:1] + blocks[1:][-2:] for _, line in block.lines()]
        delimiter = self._options.delimiter or detect_delimiter(ends)
        head, *rest = with_whole_rows(blocks, delimiter) or [LineBlock("", 1)]
        rows = rows_of(head.lines(), delimiter)
        while len(rows) < _HEAD_ROWS and rest:
            rows += rows_of(rest[0].lines(), delimiter)
            head = head.joined(rest.pop(0))
        if not rows:
            raise HepfitError(f"{self._path} holds no table", key=("files",))
        headings, data = self._headings(head, rows, delimiter)
        body = [head.between(data[0][0]), *rest] if data else rest
        self._body = TextBody(body, headings[0], delimiter, self._options.decimal)
        self.entries = self._body.entries
        # A row of units, or a title as wide as the table, cannot be told from the row of names.
        self._places: dict[str, set[int]] = {}
        for heading in headings:
            for index, name in enumerate(heading[: len(without_trailing_blanks(headings[0]))]):
                if name:
                    self._places.setdefault(name, set()).add(index)

    def _headings(
        self, head: LineBlock, rows: list[Row], delimiter: str
    ) -> tuple[list[list[str]], list[Row]]:
        """The rows that name the columns, and the rows of data."""
        options, (_, first) = self._options, rows[0]
        numbered = [f"column{index}" for index in range(1, len(first) + 1)]
        if options.header is False:
            return [numbered], rows
        commented = commented_names(head.comments(), rows[0], delimiter)
        if options.header:
            header = range(0 if commented and all(map(is_number, first)) else 1)
        else:
            header = header_rows(rows, options.skip_rows is not None or bool(options.lines))
        return [rows[index][1] for index in header] or [commented or numbered], rows[header.stop :]

    def _refuse_totals(self) -> None:
        """A spreadsheet's closing row would count as one more entry."""
        if self.entries:
            line, cells = self._body.last_row()
            index, word = next((index, cell) for index, cell in enumerate(cells) if cell)
            # A word that also stands above is a category.
            if _SUMMARY.fullmatch(word) and self._body.count(word, index) < 2:
                raise LineError(
                    f"line {line}: '{word}' looks like a summary of the rows above. If it is, "
                    "start the line with # or choose the table with 'lines'; if it is data, "
                    "label it otherwise"
                )

    def _indices(self, name: str) -> set[int]:
        """The columns of that name, or else the one that has it in another letter case."""
        if name in self._places or name in CONSTANTS:  # beside a column Pi, pi stays 3.14
            return self._places.get(name, set())
        alike = [places for own, places in self._places.items() if own.lower() == name.lower()]
        return alike[0] if len(alike) == 1 else set()

    def _column(self, name: str) -> Column:
        index, *others = self._indices(name)
        if others:
            raise HepfitError(
                f"'{name}' stands above several columns of {self._path}; rename one, start a line "
                "of units or a title with #, or number the columns with 'header: false'"
            )
        if index not in self._columns:
            self._columns[index] = self._body.column(index, name)
        return self._columns[index]
