"""Tables and exportable content as data, and the renderings of tables."""

from hepfit.tables.cells import Cell, Limit, Measurement, Table, format_cell
from hepfit.tables.exports import Attachment, Binned, Curve, Export, Quantity

__all__ = [
    "Attachment",
    "Binned",
    "Cell",
    "Curve",
    "Export",
    "Limit",
    "Measurement",
    "Quantity",
    "Table",
    "format_cell",
]
