"""A run as results.json and arrays.npz.

What strict, readable JSON cannot hold (NaN, ±inf, long arrays) is null or a note there, and is kept
exactly in arrays.npz under its key path, so that loading gives back the same objects.
"""

import json
import math
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError

from hepfit.analysis.run_result import Run
from hepfit.config.document import dotted
from hepfit.core.errors import HepfitError, KeyPath
from hepfit.core.results import Bulk
from hepfit.output.folder import ARRAYS, RESULTS

FORMAT = 1


def write_results(run: Run, folder: Path) -> None:
    aside: dict[KeyPath, Any] = {}
    content = _plain(run.model_dump(context="store"), (), aside)
    text = _laid_out({"format": FORMAT} | content, "")
    (folder / RESULTS).write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
    # One flat array: a member of the archive for each NaN would be slow to write and to read.
    index = [(path, np.shape(value)) for path, value in aside.items()]
    numbers = np.concatenate([[], *map(np.ravel, aside.values())])
    np.savez(folder / ARRAYS, numbers=numbers, index=np.bytes_(json.dumps(index)))


def read_results(results: Path, arrays: Path) -> Run:
    try:
        content = json.loads(results.read_bytes())
        if content["format"] != FORMAT:
            raise HepfitError(f"it has format {content['format']}; this hepfit reads {FORMAT}")
        with arrays.open("rb") as file, np.load(file) as stored:
            _put_back(content, json.loads(stored["index"].item()), stored["numbers"])
        return Run.model_validate(content)
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{dotted(first['loc'])}: {first['msg']}"
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}"
    except HepfitError as error:
        problem = str(error)
    except (ValueError, LookupError, TypeError, EOFError, zipfile.BadZipFile) as error:
        problem = f"it or {ARRAYS} is damaged, or is not from hepfit ({error!r})"
    raise HepfitError(f"cannot load {results}: {problem}")


def _put_back(content: Any, index: list[Any], numbers: Any) -> None:
    start = 0
    for (*parents, last), shape in index:
        node = content
        for parent in parents:
            node = node[parent]
        array = numbers[start : (start := start + math.prod(shape))].reshape(shape)
        node[last] = array if shape else float(array)


def _plain(value: Any, path: KeyPath, aside: dict[KeyPath, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item, (*path, str(key)), aside) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, (*path, index), aside) for index, item in enumerate(value)]
    if isinstance(value, Bulk):
        aside[path] = value.array
        return f"in {ARRAYS}"
    if isinstance(value, np.ndarray):
        if not (finite := np.isfinite(value)).all() or (value.ndim > 1 and not value.size):
            aside[path] = value
        return np.where(finite, value, np.array(None)).tolist()
    if isinstance(value, float) and not math.isfinite(value):
        aside[path] = value
        return None
    return value.item() if isinstance(value, np.generic) else value


def _laid_out(value: Any, indent: str) -> str:
    """Indented JSON in which a list of numbers, or a mapping of a few, takes one line."""
    items = list(value.values()) if isinstance(value, dict) else value
    is_flat = not isinstance(items, list) or (
        not any(isinstance(item, dict | list) or len(str(item)) > 40 for item in items[:1000])
        and (isinstance(value, list) or len(items) <= 4)
    )
    if is_flat:
        return json.dumps(value, allow_nan=False, ensure_ascii=False)
    inner = indent + "  "
    lines = [_laid_out(item, inner) for item in items]
    if isinstance(value, dict):
        lines = [
            f"{_laid_out(str(key), '')}: {line}" for key, line in zip(value, lines, strict=True)
        ]
    opening, closing = "{}" if isinstance(value, dict) else "[]"
    return f"{opening}\n{inner}" + f",\n{inner}".join(lines) + f"\n{indent}{closing}"
