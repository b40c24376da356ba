"""Finding a text table's delimiter and header, where no option states them."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

from hepfit.data.readers.text_cells import is_missing, is_number
from hepfit.data.readers.text_lines import Line, Row, rows_of

_DELIMITERS = ";\t|, "  # a later one may stand inside the cells that an earlier one parts
_DECIMAL_COMMA = re.compile(r"(?<!\S)[-+−]?\d+,\d+([eE][-+]?\d+)?(?!\S)")
_PLAIN_CELL = re.compile(r"[-+.:/\w]*")
_SAMPLE_LINES = 50


def detect_delimiter(lines: Sequence[str]) -> str:
    """From the last lines, which are clear of titles."""
    filled = [line for line in lines if line.strip(" \t,;|")]
    last = filled[-min(_SAMPLE_LINES, (len(filled) + 1) // 2) :]
    plain = (one for one in _DELIMITERS if all(_parts_plainly(one, line) for line in last))
    delimiter = next(plain, None) or _likeliest_delimiter(last)
    return " " if delimiter == "," and _commas_are_decimal(filled) else delimiter


def _parts_plainly(delimiter: str, line: str) -> bool:
    """In "2;1 234,5" the space and the comma belong to a number, which the detector cannot know."""
    line = re.sub(r'"[^"]*"', "quoted", line)
    cells = list(filter(None, map(str.strip, line.split(delimiter))))
    others = [cell for cell in cells if not _PLAIN_CELL.fullmatch(cell)]
    if delimiter == " " and others and "  " not in line.strip():
        others = cells  # "run 1,5" is two cells either way
    is_whole = is_number if delimiter == ";" else _DECIMAL_COMMA.fullmatch
    return len(cells) > 1 and all(map(is_whole, others))


def _likeliest_delimiter(lines: Sequence[str]) -> str:
    from clevercsv import Detector  # its import takes longer than reading 20 MB

    # Spaces that only align the columns would count as empty cells.
    sample = "\n".join(re.sub(r" *([,;|\t ]) *", r"\1", line.strip(" "))[:2000] for line in lines)
    dialect = Detector().detect(sample, delimiters=list(_DELIMITERS))
    return str(dialect.delimiter if dialect and dialect.delimiter else "\t")


def _commas_are_decimal(lines: Sequence[str]) -> bool:
    """Whether rows such as "1,5 2,5" stand under a line of as many words, without a comma."""
    width = len(lines[-1].split())
    for line in reversed(lines):
        if len(line.split()) != width or "," in _DECIMAL_COMMA.sub("", line):
            break
        if "," not in line and not any(map(is_number, line.split())):
            return line is not lines[-1]
    return False


def header_rows(rows: Sequence[Row], starts_the_table: bool) -> range:
    """The rows of text between any titles and the data."""
    patterns = [tuple(map(is_number, without_trailing_blanks(cells))) for _, cells in rows[:1000]]
    with_numbers = Counter(found for found in reversed(patterns) if any(found))
    if not with_numbers:
        return range(1)
    usual = with_numbers.most_common(1)[0][0]
    first = patterns.index(usual)

    def names_numbers(index: int) -> bool:
        """Whether the row has a word above some column of numbers."""
        above = compress(rows[index][1], usual)
        return any(cell == "-" or not (is_missing(cell) or is_number(cell)) for cell in above)

    def is_heading(index: int) -> bool:
        """Mostly filled, and without a number."""
        cells = rows[index][1]
        return (
            len(usual) <= len(cells)
            and len(patterns[index]) <= len(rows[first][1])
            and 2 * sum(map(bool, cells)) > len(usual)
            and not any(patterns[index])
            and names_numbers(index)
        )

    # Rows with gaps may lie between the header and the first usual row.
    stop = next((index + 1 for index in reversed(range(first)) if is_heading(index)), 0)
    start = stop
    while start and is_heading(start - 1):
        start -= 1
    if stop and not (starts_the_table and start):
        return range(start, stop)
    # Some names may be numbers, as in "mass,10,20", or in ",0,1" as pandas writes it.
    corner, *others = rows[0][1]
    is_header = not any(patterns[0]) or names_numbers(0) or (not corner and all(others))
    return range(1 if first and is_header else 0)


def commented_names(comments: Sequence[Line], first_row: Row, delimiter: str) -> list[str]:
    """The header as numpy.savetxt writes it, in a comment; empty if there is none."""
    line, cells = first_row
    for comment in reversed(comments):
        if comment[0] < line and not comment[1].count('"') % 2:
            for _, names in rows_of([comment], delimiter):
                if len(names) == len(cells) and not any(map(is_number, names)):
                    return names
    return []


def without_trailing_blanks(cells: list[str]) -> list[str]:
    return cells[: max(index + 1 for index, cell in enumerate(cells) if cell)]
