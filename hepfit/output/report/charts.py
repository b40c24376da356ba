"""Curves as figures for Plotly's JavaScript library."""

from collections.abc import Iterable
from html import escape
from importlib.resources import files
from typing import Any

import numpy as np

from hepfit.core.tables import Curve, Export


def plotly_script() -> str:
    return files("plotly").joinpath("package_data/plotly.min.js").read_text(encoding="utf-8")


def charts_of(exports: Iterable[Export]) -> list[dict[str, Any]]:
    grouped: dict[str, list[Curve]] = {}
    for export in exports:
        if isinstance(export, Curve) and export.chart:
            grouped.setdefault(export.chart, []).append(export)
    return [
        {
            "title": title,
            "x": _inert(curves[0].columns[0].heading),
            "y": _inert(curves[0].columns[1].heading),
            "traces": [_trace(curve) for curve in curves],
        }
        for title, curves in grouped.items()
    ]


def _trace(curve: Curve) -> dict[str, Any]:
    x, y, *_ = curve.columns
    shown = np.isfinite(x.values) & np.isfinite(y.values) & (y.values > 0)
    # Further columns, such as a threshold, are read off in full: they may differ in a late digit.
    texts = [
        [f"{value:.4g}" if index < 2 else repr(value) for value in column.values[shown].tolist()]
        for index, column in enumerate(curve.columns)
    ]
    name = _inert(curve.legend or curve.name)
    readings = (f"{_inert(c.heading)}: %{{customdata[{i}]}}" for i, c in enumerate(curve.columns))
    return {
        "name": name,
        "mode": "lines",
        "x": x.values[shown].round(7).tolist(),
        "y": [float(f"{value:.6g}") for value in y.values[shown]],
        "customdata": list(zip(*texts, strict=True)),
        "hovertemplate": "<br>".join([f"<b>{name}</b>", *readings]) + "<extra></extra>",
    }


def _inert(text: str) -> str:
    """Plotly reads some HTML tags in text, and %{...} in its templates."""
    return escape(text, quote=False).replace("%", "&#37;")
