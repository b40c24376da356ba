"""Tables as columns of unrounded numbers, for CSV and DataFrames."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from typing import Any

from hepfit.core.tables.cells import Cell, Limit, Measurement

_PARTS = ("", " error", " low", " high")


def unpacked(columns: Sequence[str], rows: Sequence[Sequence[Cell]]) -> dict[str, list[Any]]:
    """Each column, then its "error", or its "low" and "high". A limit has one end and no value."""
    found: dict[str, list[Any]] = {}
    for index, column in enumerate(columns):
        cells = [_parts(row[index]) for row in rows]
        for part in _PARTS:
            if not part or any(part in cell for cell in cells):
                add_column(found, f"{column}{part}".strip(), [cell.get(part) for cell in cells])
    return found


def add_column(columns: dict[str, Any], heading: str, values: Any) -> None:
    """Add a column without replacing one of the same heading."""
    while heading in columns:
        heading += "_"
    columns[heading] = values


def as_csv(columns: Mapping[str, Sequence[Any]]) -> str:
    output = io.StringIO()
    writer = csv.writer(output, lineterminator="\n")
    writer.writerow(map(_inert, columns))
    cells = ([_inert(c) if isinstance(c, str) else c for c in old] for old in columns.values())
    writer.writerows(zip(*cells, strict=True))
    return output.getvalue()


def _parts(cell: Cell) -> dict[str, Any]:
    if isinstance(cell, Limit):
        return {" low" if cell.lower else " high": cell.value}
    if not isinstance(cell, Measurement):
        return {"": cell}
    parts = {"": cell.value} | ({} if cell.error is None else {" error": cell.error})
    return parts | dict(zip((" low", " high"), cell.interval or (), strict=False))


def _inert(text: str) -> str:
    """A spreadsheet would run text that starts like a formula; an apostrophe keeps it text."""
    text = text.replace("\r", " ")
    is_number = re.fullmatch(r"[-+][0-9.]+(e[-+]?[0-9]+)?", text)
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) and not is_number else text
