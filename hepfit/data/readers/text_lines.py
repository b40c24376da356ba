"""A text file as blocks of lines, and a block as rows of cells."""

import csv
import gzip
import math
import re
from collections.abc import Iterator, Sequence
from typing import IO, NamedTuple

from hepfit.core.errors import HepfitError
from hepfit.data.readers import size_of

Line = tuple[int, str]  # the line's number, from 1, and its text
Row = tuple[int, list[str]]  # the number of its first line, and its cells

MAX_BYTES = 200_000_000
BLOCK_CHARACTERS = 2**16
# A spreadsheet's #N/A or #DIV/0! in the first cell does not start a comment.
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])+|//|%(?=\s))\s*")
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


class LineError(HepfitError):
    """The reader adds the file's name."""


class OpenQuoteError(LineError):
    pass


class LineBlock(NamedTuple):
    """Whole lines, parted by newlines. ``first`` is the number of the first."""

    text: str
    first: int

    def lines(self) -> list[Line]:
        """Those that are no comment."""
        return [line for line in self._numbered() if not COMMENT.match(line[1])]

    def comments(self) -> list[Line]:
        """Without their marks."""
        found = ((number, COMMENT.match(line)) for number, line in self._numbered())
        return [(number, mark.string[mark.end() :]) for number, mark in found if mark]

    def between(self, first: int, last: float = math.inf) -> "LineBlock":
        kept = (line for number, line in self._numbered() if first <= number <= last)
        return LineBlock("\n".join(kept), max(first, self.first))

    def joined(self, following: "LineBlock") -> "LineBlock":
        return LineBlock(f"{self.text}\n{following.text}", self.first)

    def _numbered(self) -> Iterator[Line]:
        return enumerate(self.text.split("\n"), self.first)


def decoded(stream: IO[bytes], path: str) -> str:
    from charset_normalizer import from_bytes

    too_large = size_of(stream) > MAX_BYTES
    unpacked = gzip.GzipFile(fileobj=stream) if path.lower().endswith(".gz") else stream
    content = b"" if too_large else unpacked.read(MAX_BYTES + 1)
    if too_large or len(content) > MAX_BYTES:
        raise HepfitError(
            f"{path} is not a ROOT, Parquet or HDF5 file, and is too large: a text file may have "
            f"{MAX_BYTES:,} bytes",
            key=("files",),
        )
    # A table is no prose. With no sample to judge, the library takes an encoding that fits.
    match = from_bytes(content, steps=1, chunk_size=0, cp_isolation=_ENCODINGS).best()
    if match is None or "\0" in (text := str(match)):
        raise HepfitError(f"{path} is not a ROOT, Parquet, HDF5 or text file", key=("files",))
    return text


def blocks_of(text: str, first: int = 1, last: int | None = None) -> list[LineBlock]:
    """The lines from ``first`` to ``last``, whichever way they end."""
    blocks, start, number = [], 0, 1
    ending, final = "\n" if "\n" in text else "\r", last or math.inf
    while start < len(text) and number <= final:
        stop = text.find(ending, start + BLOCK_CHARACTERS) + 1 or len(text)
        piece = text[start:stop]
        if "\r" in piece:
            piece = re.sub(r"(?<!\r)\r+\n", "\n", piece) if "\r\r" in piece else piece
            piece = piece.replace("\r\n", "\n").replace("\r", "\n")
        block = LineBlock(piece.removesuffix("\n"), number)
        start, number = stop, number + block.text.count("\n") + 1
        if number > first:
            is_inside = first <= block.first and number <= final + 1
            blocks.append(block if is_inside else block.between(first, final))
    if last and number <= last:
        raise LineError(f"line {last}: the file has only {number - 1} lines", key=("lines",))
    return blocks


def with_whole_rows(blocks: Sequence[LineBlock], delimiter: str) -> list[LineBlock]:
    """The blocks, joined where one ends inside a quoted cell of several lines."""
    whole = list(blocks[:1])
    for block in blocks[1:]:
        try:
            if whole[-1].text.count('"') % 2:
                rows_of(whole[-1].lines(), delimiter)
        except OpenQuoteError:
            whole[-1] = whole[-1].joined(block)
        else:
            whole.append(block)
    return whole


def rows_of(lines: Sequence[Line], delimiter: str) -> list[Row]:
    """The rows that are not empty."""
    texts = [(line.replace("\t", " ").strip() if delimiter == " " else line) for _, line in lines]
    # An open quote swallows the empty line that is added at the end.
    ended = (text + "\n" for text in (*texts, ""))
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True)
    rows, used = [], 0
    try:
        for row in reader:
            if row and reader.line_num > len(lines):
                raise OpenQuoteError(f"line {lines[used][0]}: a quote is never closed")
            if any(cells := list(map(str.strip, row))):
                rows.append((lines[used][0], cells))
            used = reader.line_num
    except csv.Error as error:
        cause = "a quote is never closed" if reader.line_num > used + 1 else error
        raise LineError(f"line {lines[used][0]}: {cause}") from None
    return rows
