"""A HEPData submission with a table for each of the tables, histograms and curves."""

import contextlib
import html
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hepfit.core.errors import import_extra
from hepfit.core.systematics import shifts_by_source
from hepfit.core.tables import Binned, Cell, Curve, Limit, Measurement, Quantity, Table, format_cell
from hepfit.core.unique_names import UniqueNames
from hepfit.output.export.content import Content

# HEPData takes table names of up to 64 characters.
_NAME_LENGTH = 58
_DIGITS = 10
_NO_VALUE = "-"


def library() -> Any:
    return import_extra("hepdata_lib", "hepdata", "a HEPData submission")


def write_hepdata(contents: Sequence[Content], folder: Path) -> None:
    submission, names = library().Submission(), UniqueNames(["submission"], _NAME_LENGTH)
    submission.comment = "Results from hepfit."
    for content in contents:
        for title, variables in _parts(content):
            table = library().Table(names.new(content.block, content.name, title))
            table.description = _inert(": ".join(filter(None, (content.title, title))))
            table.location = ""
            for variable in variables:
                table.add_variable(variable)
            submission.add_table(table)
    (folder / "hepdata").mkdir()
    # The library writes its archive to the working directory.
    with contextlib.chdir(folder / "hepdata"):
        submission.create_files(validate=False)


def _parts(content: Content) -> Iterator[tuple[str, list[Any]]]:
    for table in content.tables:
        if table.rows and content.block != "samples":
            yield table.title, list(_table_variables(table))
    for export in content.exports:
        if isinstance(export, Binned):
            yield export.name, list(_binned_variables(export))
        elif isinstance(export, Curve) and len(export.columns[0].values):
            x, *others = export.columns
            variables = [_variable(x, _positions(x))]
            yield export.name, variables + [_dependent(y, _cells(y)) for y in others]


def _positions(x: Quantity) -> list[Any]:
    """Bins, where each point is the middle of an interval, and else the points alone."""
    low, high = x.interval or (x.values, x.values)
    if np.all(low < high) and np.allclose(x.values, (low + high) / 2, rtol=1e-12, atol=0):
        return list(zip(low.tolist(), high.tolist(), strict=True))
    return [_value(value) for value in x.values.tolist()]


def _table_variables(table: Table) -> Iterator[Any]:
    for index, column in enumerate(table.columns):
        cells = [row[index] for row in table.rows]
        quantity = Quantity(column or "name", np.empty(0))
        if index == 0 and len(table.columns) > 1 and all(isinstance(c, str) for c in cells):
            yield _variable(quantity, list(map(_value, cells)))
        else:
            yield _dependent(quantity, cells)


def _binned_variables(binned: Binned) -> Iterator[Any]:
    values, variances = binned.contents(flow=False)
    indices = np.indices(values.shape)
    for axis, edges, index in zip(binned.axes, binned.finite_edges(), indices, strict=True):
        yield _variable(axis, [(edges[i], edges[i + 1]) for i in index.ravel()])
    varied = {name: one.contents(flow=False)[0].ravel() for name, one in binned.variations.items()}
    error = np.sqrt(variances.ravel())
    content = Quantity(binned.label, values.ravel(), error=error, variations=varied)
    yield _dependent(content, _cells(content))


def _cells(quantity: Quantity) -> list[Cell]:
    if quantity.interval is not None:
        rows = zip(quantity.values, *quantity.interval, strict=True)
        return [Measurement(value, interval=(low, high)) for value, low, high in rows]
    if quantity.error is not None:
        return list(map(Measurement, quantity.values, quantity.error))
    return list(quantity.values)


def _dependent(quantity: Quantity, cells: Sequence[Cell]) -> Any:
    variable = _variable(quantity, list(map(_value, cells)), is_independent=False)
    # The library leaves out an uncertainty of zero.
    errors = [cell.errors if isinstance(cell, Measurement) else (0, 0) for cell in cells]
    errors = [pair if math.isfinite(sum(pair)) else (0, 0) for pair in errors]
    if any(map(any, errors)):
        is_symmetric = all(down == up for down, up in errors)
        uncertainty = library().Uncertainty("stat", is_symmetric=is_symmetric)
        uncertainty.values = [up if is_symmetric else (-down, up) for down, up in errors]
        variable.add_uncertainty(uncertainty)
    for source, sides in shifts_by_source(quantity.values, quantity.variations).items():
        uncertainty = library().Uncertainty(_inert(source), is_symmetric=False)
        down, up = (np.where(np.isfinite(side), side, 0).tolist() for side in sides)
        uncertainty.values = list(zip(down, up, strict=True))
        variable.add_uncertainty(uncertainty)
    return variable


def _variable(quantity: Quantity, values: list[Any], is_independent: bool = True) -> Any:
    kind = {"is_independent": is_independent, "is_binned": isinstance(values[0], tuple)}
    name, unit = _inert(quantity.label or "x"), _inert(quantity.unit)
    variable = library().Variable(name, units=unit, values=values, **kind)
    variable.zero_uncertainties_warning = False
    variable.digits = _DIGITS
    return variable


def _value(cell: Cell) -> Any:
    if isinstance(cell, Measurement):
        # An interval that is open at one end has no place among the uncertainties.
        return format_cell(cell) if math.inf in cell.errors else _value(cell.value)
    if isinstance(cell, str | Limit | bool):
        return _inert(cell) if isinstance(cell, str) else format_cell(cell)
    return float(cell) if cell is not None and math.isfinite(cell) else _NO_VALUE


def _inert(text: str) -> str:
    """HEPData shows text as HTML."""
    return html.escape(format_cell(text), quote=False)
