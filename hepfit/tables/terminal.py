"""Tables for a terminal."""

import io
from collections.abc import Iterable

import rich.box
import rich.table
from rich.console import Console
from rich.text import Text

from hepfit.tables.cells import Table, format_cell


def to_text(tables: Iterable[Table]) -> str:
    """Aligned plain text. No number is ever cut or folded to fit a width."""
    output = io.StringIO()
    console = Console(file=output, width=10_000, color_system=None, force_jupyter=False)
    for table in tables:
        grid = rich.table.Table(box=rich.box.SIMPLE_HEAD, show_edge=False)
        for index, column in enumerate(table.columns):
            is_text = all(isinstance(row[index], str | None) for row in table.rows)
            grid.add_column(Text(column), justify="left" if is_text else "right")
        for row in table.rows:
            grid.add_row(*(Text(format_cell(cell)) for cell in row))
        console.print(Text(table.title), grid, *([Text(table.note)] if table.note else []), "")
    return "\n".join(line.rstrip() for line in output.getvalue().splitlines()).rstrip()
