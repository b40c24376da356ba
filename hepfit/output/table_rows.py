"""Telling the rows of a table apart."""

from hepfit.core.tables import Limit, Measurement, Table


def naming_columns(table: Table) -> int:
    """How many leading columns it takes to tell the rows apart."""
    rows = table.rows
    width = int(all(isinstance(row[0], str) for row in rows))
    while width < len(table.columns) - 1 and len({tuple(row[:width]) for row in rows}) < len(rows):
        if any(isinstance(row[width], Measurement | Limit) for row in rows):
            break
        width += 1
    return min(width, len(table.columns) - 1)
