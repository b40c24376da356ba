"""Tables, curves and histograms as text files."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from hepfit.core.tables import Attachment, Binned, Curve, Table
from hepfit.core.tables.numeric import add_column, as_csv
from hepfit.core.unique_names import UniqueNames
from hepfit.output.export.content import Content, named_exports


def write_csv(contents: Sequence[Content], folder: Path) -> None:
    names = UniqueNames()
    for content in contents:
        for table in content.tables:
            name = names.new(content.block, content.name, table.title)
            _write(folder / "tables" / f"{name}.csv", table.to_csv())
    for name, binned in named_exports(contents, Binned):
        _write(folder / "curves" / f"{name}.csv", as_csv(_bin_columns(binned)))
    for name, curve in named_exports(contents, Curve):
        _write(folder / "curves" / f"{name}.csv", as_csv(_curve_columns(curve)))


def write_attachments(contents: Sequence[Content], folder: Path) -> None:
    for name, attachment in named_exports(contents, Attachment):
        _write(folder / f"{name}.{attachment.extension}", attachment.text)


def write_tables(
    extension: str, render: Callable[[Table], str], contents: Sequence[Content], folder: Path
) -> None:
    names = UniqueNames()
    for content in contents:
        tables = [replace(item, title=f"{content.name}: {item.title}") for item in content.tables]
        name = names.new(content.block, content.name)
        _write(folder / "tables" / f"{name}.{extension}", "\n".join(map(render, tables)))


def _bin_columns(binned: Binned) -> dict[str, Any]:
    values, variances = binned.contents(flow=False)
    columns: dict[str, Any] = {}
    for axis, index in zip(binned.axes, np.indices(values.shape), strict=True):
        add_column(columns, f"{axis.heading} low".strip(), axis.values[index.ravel()].tolist())
        add_column(columns, f"{axis.heading} high".strip(), axis.values[index.ravel() + 1].tolist())
    add_column(columns, binned.label, values.ravel().tolist())
    add_column(columns, "variance", variances.ravel().tolist())
    return columns


def _curve_columns(curve: Curve) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    for quantity in curve.columns:
        low, high = quantity.interval or (None, None)
        parts = {"": quantity.values, " error": quantity.error, " low": low, " high": high}
        parts |= {f" {name}": values for name, values in quantity.variations.items()}
        for part, values in parts.items():
            if values is not None:
                add_column(columns, quantity.heading + part, np.asarray(values).tolist())
    return columns


def _write(path: Path, text: str) -> None:
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8", errors="backslashreplace")
