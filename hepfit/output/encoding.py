"""A run as results.json and arrays.npz.

What strict, readable JSON cannot hold (NaN, ±inf, long arrays) is null or a note there, and is kept
exactly in arrays.npz under its key path, so that loading gives back the same objects.
"""

import json
import math
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from pydantic import ValidationError

from hepfit.analysis.run_result import Run
from hepfit.config.document import dotted
from hepfit.core.errors import HepfitError, KeyPath
from hepfit.core.results import Bulk
from hepfit.output.folder import ARRAYS, RESULTS
from hepfit.output.packing import Arrays, checksum_of, read_arrays

FORMAT: int = Run.model_fields["format"].default
_ELSEWHERE = f"in {ARRAYS}"
_FOREIGN = f"{ARRAYS} belongs to another run: put back the one that was written with it"


def write_results(run: Run, folder: Path) -> Arrays:
    """Write results.json, and give what belongs in arrays.npz."""
    aside: dict[KeyPath, Any] = {}
    content = _plain(run.model_dump(context="store", exclude={"format"}), (), aside)
    arrays = {key: np.asarray(value, np.float64) for key, value in aside.items()}
    content = {"format": FORMAT, "arrays_checksum": checksum_of(arrays)} | content
    text = _laid_out({"format": FORMAT, "checksum": _checksum(content)} | content, "")
    (folder / RESULTS).write_text(text + "\n", encoding="utf-8", errors="backslashreplace")
    return arrays


def read_results(results: Path, arrays: Path) -> Run:
    at_fault = "it"
    try:
        content = json.loads(results.read_bytes())
        if content["format"] not in range(1, FORMAT + 1):
            raise HepfitError(
                f"it has format {content['format']}, and this hepfit reads up to {FORMAT}"
            )
        is_as_written = _check(content)
        at_fault = ARRAYS
        stored = read_arrays(arrays)
        at_fault = "it"
        _put_back(content, stored)
        if not is_as_written:  # or a new run would take the edited numbers for its own
            content["provenance"].pop("recipe", None)
        run = Run.model_validate(content)
        if not is_as_written:  # an edit may have left lists of unequal lengths
            for _, _, result in run.entries(samples=True):
                result.tables(), result.exports()
        return run
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"{dotted(first['loc'])}: {first['msg']}"
    except (FileNotFoundError, PermissionError) as error:
        problem = f"{error.filename}: {error.strerror}"
    except HepfitError as error:
        problem = str(error)
    except MemoryError:
        raise
    except (
        Exception
    ) as error:  # zipfile, zlib, zstd and NumPy each have their own for a changed bit
        problem = f"{at_fault} is damaged, or is not from hepfit ({type(error).__name__}: {error})"
    raise HepfitError(f"cannot load {results}: {problem}")


def _checksum(content: dict[str, Any]) -> str:
    """Of the content, so that other indents and line endings leave it the same."""
    return xxhash.xxh3_64_hexdigest(json.dumps(content).encode())


def _check(content: dict[str, Any]) -> bool:
    """Take out the checksum, and say whether there was one."""
    stated = content.pop("checksum", None)
    if stated not in (None, _checksum(content)):
        raise HepfitError(
            "it was edited or damaged after hepfit wrote it. Run the config again; or, if you "
            'edited it on purpose, delete its line "checksum"'
        )
    return stated is not None


def _put_back(content: dict[str, Any], arrays: Arrays) -> None:
    if content.pop("arrays_checksum", None) not in (None, checksum_of(arrays)):
        raise HepfitError(_FOREIGN)
    for (*parents, last), array in arrays.items():
        node: Any = content
        try:
            for parent in parents:
                node = node[parent]
            stand_in = node[last]
        except (LookupError, TypeError):
            stand_in = ""
        # Format 1 has no checksums, so this is all that ties its two files together.
        if stand_in != _ELSEWHERE and stand_in != _without_undefined(array):
            where = dotted((*parents, last))
            raise HepfitError(f"its {where} was edited, or {_FOREIGN}")
        node[last] = array if array.ndim else float(array)


def _without_undefined(array: Any) -> Any:
    return np.where(np.isfinite(array), array, np.array(None)).tolist()


def _plain(value: Any, path: KeyPath, aside: dict[KeyPath, Any]) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item, (*path, str(key)), aside) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, (*path, index), aside) for index, item in enumerate(value)]
    if isinstance(value, Bulk):
        aside[path] = value.array
        return _ELSEWHERE
    if isinstance(value, np.ndarray):
        if not np.isfinite(value).all() or (value.ndim > 1 and not value.size):
            aside[path] = value
        return _without_undefined(value)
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
