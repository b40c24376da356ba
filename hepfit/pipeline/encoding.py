"""A run as results.json and arrays.npz.

What strict, readable JSON cannot hold (NaN, ±inf, long arrays) is null or a note there, and is kept
exactly in arrays.npz under its key path, so that loading gives back the same objects.
"""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np

from hepfit.errors import KeyPath
from hepfit.pipeline.blocks import Run
from hepfit.results import Bulk

RESULTS, ARRAYS = "results.json", "arrays.npz"


def write_results(run: Run, folder: Path) -> None:
    aside: dict[KeyPath, Any] = {}
    content = _plain(run.model_dump(context="store"), (), aside)
    text = json.dumps(content, indent=1, allow_nan=False, ensure_ascii=False)
    (folder / RESULTS).write_text(text + "\n", encoding="utf-8")
    np.savez(folder / ARRAYS, *aside.values(), paths=json.dumps(list(aside)))


def read_results(folder: Path) -> Run:
    content = json.loads((folder / RESULTS).read_bytes())
    with np.load(folder / ARRAYS) as arrays:
        for index, (*parents, last) in enumerate(json.loads(str(arrays["paths"]))):
            node = content
            for parent in parents:
                node = node[parent]
            array = arrays[f"arr_{index}"]
            node[last] = array if array.ndim else float(array)
    return Run.model_validate(content)


def _plain(value: Any, path: KeyPath, aside: dict[KeyPath, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item, (*path, str(key)), aside) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, (*path, index), aside) for index, item in enumerate(value)]
    if isinstance(value, Bulk):
        aside[path] = value.array
        return f"in {ARRAYS}"
    if isinstance(value, np.ndarray):
        if not (finite := np.isfinite(value)).all():
            aside[path] = value
        return np.where(finite, value, np.array(None)).tolist()
    if isinstance(value, float) and not math.isfinite(value):
        aside[path] = value
        return None
    return value
