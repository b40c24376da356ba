"""Tables of numbers in bins, written as a correctionlib file."""

import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

from hepfit.core.tables.exportable import Numbers

Keys = tuple[str | int, ...]


class CorrectionTables(NamedTuple):
    """``inputs`` are (name, type, description): first those whose values are the keys of
    ``tables``, then a real one for each of the ``edges``.
    """

    description: str
    output: str
    inputs: Sequence[tuple[str, str, str]]
    edges: Sequence[Numbers]
    tables: Mapping[Keys, Numbers]
    flow: Literal["clamp", "error"]


def correctionlib_text(corrections: Mapping[str, CorrectionTables]) -> str:
    """JSON cannot hold NaN, so such a cell becomes one that correctionlib refuses to evaluate."""
    written = [
        {
            "name": name,
            "description": own.description,
            "version": 1,
            "inputs": [{"name": n, "type": t, "description": text} for n, t, text in own.inputs],
            "output": {"name": own.output, "type": "real"},
            "data": _node(own, ()),
        }
        for name, own in corrections.items()
    ]
    return json.dumps({"schema_version": 2, "corrections": written}, allow_nan=False) + "\n"


def _node(own: CorrectionTables, chosen: Keys) -> Any:
    names, depth = [name for name, _, _ in own.inputs], len(chosen)
    if chosen not in own.tables:
        keys = dict.fromkeys(key[depth] for key in own.tables if key[:depth] == chosen)
        return _category(names[depth], {key: _node(own, (*chosen, key)) for key in keys})
    content = [
        _category(names[0], {"failed": 0.0}) if math.isnan(value) else value
        for value in own.tables[chosen].astype(float).ravel().tolist()
    ]
    if not own.edges:
        return content[0]
    edges = [one.tolist() for one in own.edges]
    grid = {"inputs": names[depth:], "edges": edges, "content": content, "flow": own.flow}
    return {"nodetype": "multibinning"} | grid


def _category(name: str, content: Mapping[Any, Any]) -> dict[str, Any]:
    items = [{"key": key, "value": value} for key, value in content.items()]
    return {"nodetype": "category", "input": name, "content": items}
