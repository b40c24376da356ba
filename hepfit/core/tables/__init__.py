"""Tables and exportable content as data, and the renderings of tables."""

from hepfit.core.tables.cells import Cell, Exact, Limit, Measurement, format_cell
from hepfit.core.tables.exportable import Attachment, Binned, Curve, Export, Quantity
from hepfit.core.tables.table import Table

__all__ = [
    "Attachment",
    "Binned",
    "Cell",
    "Curve",
    "Exact",
    "Export",
    "Limit",
    "Measurement",
    "Quantity",
    "Table",
    "format_cell",
]
