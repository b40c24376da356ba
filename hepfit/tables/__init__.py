"""Tables as data, and their renderings."""

from hepfit.tables.cells import Cell, Limit, Measurement, Table, format_cell

__all__ = ["Cell", "Limit", "Measurement", "Table", "format_cell"]
