"""Histograms in the JSON serialisation of the Unified Histogram Interface."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hepfit.core.tables import Binned
from hepfit.output.export.content import Content, named_exports

FILE = "histograms.json"


def write_uhi(contents: Sequence[Content], folder: Path) -> None:
    import uhi.io.json

    histograms = {name: _serialised(binned) for name, binned in named_exports(contents, Binned)}
    text = json.dumps(histograms, default=uhi.io.json.default, allow_nan=False)
    (folder / FILE).write_text(text + "\n", encoding="utf-8")


def _serialised(binned: Binned) -> dict[str, Any]:
    values, variances = binned.finite_contents()
    axes = [
        {
            "type": "variable",
            "edges": edges,
            "underflow": True,
            "overflow": True,
            "circular": False,
            "metadata": {"label": axis.label, "unit": axis.unit},
        }
        for axis, edges in zip(binned.axes, binned.finite_edges(), strict=True)
    ]
    return {
        "uhi_schema": 1,
        "axes": axes,
        "storage": {"type": "weighted", "values": values, "variances": variances},
        "metadata": {"label": binned.label},
    }
