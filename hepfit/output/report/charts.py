"""Curves as figures for Plotly's JavaScript library."""

import json
import math
from collections.abc import Iterable, Iterator
from html import escape
from pathlib import Path
from typing import Any

import numpy as np

from hepfit.core.results import Floats
from hepfit.core.tables import Curve, Export, Measurement, Quantity, format_cell
from hepfit.output.export.content import Content
from hepfit.plot.canvas.palette import colours

# A point is kept if it lies in another step than the one before: of x, or of ln y.
_X_STEP, _LOG_Y_STEP = 0.001, 0.01


def write_charts(contents: Iterable[Content], path: Path) -> None:
    """As JSON, by the title of each result."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps({content.title: _charts(content.exports) for content in contents}))


def _charts(exports: Iterable[Export]) -> list[dict[str, Any]]:
    curves = [export for export in exports if isinstance(export, Curve) and export.chart]
    palette = colours({curve.legend: curve.colour for curve in curves})
    grouped: dict[str, list[Curve]] = {}
    for curve in curves:
        grouped.setdefault(curve.chart, []).append(curve)
    return [
        {
            "title": title,
            "x": _inert(own[0].columns[0].heading),
            "y": _inert(own[0].columns[1].heading),
            "traces": [_trace(curve, palette[curve.legend]) for curve in own],
        }
        for title, own in grouped.items()
    ]


def _trace(curve: Curve, colour: str) -> dict[str, Any]:
    from matplotlib.colors import to_hex

    x, y, *further = curve.columns
    shown = np.flatnonzero(np.isfinite(x.values) & np.isfinite(y.values) & (y.values > 0))
    steps = np.floor([x.values[shown] / _X_STEP, np.log(y.values[shown]) / _LOG_Y_STEP])
    shown = shown[np.diff(steps, prepend=np.inf).any(axis=0)]
    texts = [
        _measured(x, shown),
        _measured(y, shown),
        *(_cuts(one.values[shown]) for one in further),
    ]
    name = _inert(curve.legend or curve.name)
    readings = (f"{_inert(c.heading)}: %{{customdata[{i}]}}" for i, c in enumerate(curve.columns))
    return {
        "name": name,
        "mode": "lines",
        "line": {"color": to_hex(colour)},
        "x": x.values[shown].round(7).tolist(),
        "y": [float(f"{value:.6g}") for value in y.values[shown]],
        "customdata": list(zip(*texts, strict=True)),
        "hovertemplate": "<br>".join([f"<b>{name}</b>", *readings]) + "<extra></extra>",
    }


def _measured(quantity: Quantity, shown: Any) -> Iterator[str]:
    values = quantity.values[shown].tolist()
    if quantity.band is None:
        return (f"{value:#.3g}" if value < 0.1 else f"{value:.3f}" for value in values)
    rows = zip(values, *(ends[shown].tolist() for ends in quantity.band), strict=True)
    return (format_cell(Measurement(value, interval=(low, high))) for value, low, high in rows)


def _cuts(values: Floats) -> Iterator[str]:
    """Thresholds, rounded by at most a tenth of the way to the one before, which is tighter.

    Rounding the other way would let the entries that lie on a threshold pass it.
    """
    for value, before in zip(values.tolist(), [math.nan, *values.tolist()], strict=False):
        if not 1e-290 < abs(gap := before - value) < math.inf:
            yield repr(value)
            continue
        decimals = 1 - math.floor(math.log10(abs(gap)))
        rounded = round(value, decimals)
        if (rounded - value) * gap < 0:
            rounded = round(rounded + math.copysign(10.0**-decimals, gap), decimals)
        yield repr(rounded)


def _inert(text: str) -> str:
    """Plotly reads some HTML tags in text, and %{...} in its templates."""
    return escape(text, quote=False).replace("%", "&#37;")
