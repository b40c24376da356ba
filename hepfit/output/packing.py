"""Many arrays as the few compressed members of arrays.npz, with every bit kept.

Most of what is stored are a score's fine bins. Many are empty, and in one with a single entry the
upper edge is the lower one and Σw² is the square of Σw. So only the bits that differ from that
expectation are stored, without the zeros, and with the bytes of like rank together.
"""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from cramjam import zstd
from numpy.typing import NDArray

from hepfit.core.errors import KeyPath
from hepfit.core.results import Floats

Arrays = dict[KeyPath, Floats]
_EXPECTED_FROM: dict[Any, tuple[str, Callable[[Floats], Floats]]] = {
    "upper": ("lower", np.positive),
    "sumw2": ("sumw", np.square),
}


def checksum_of(arrays: Arrays) -> str:
    digest = xxhash.xxh3_64(_index(arrays))
    for array in arrays.values():
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def write_arrays(arrays: Arrays, path: Path) -> None:
    # One flat array: a member of the archive for each NaN would be slow to write and to read.
    numbers = np.concatenate([[], *(_toggled(key, arrays).ravel() for key in arrays)], dtype="<f8")
    is_stored = numbers.view(np.uint64) != 0
    by_rank = numbers.compress(is_stored).view(np.uint8).reshape(-1, 8).T
    members = {
        "index": _index(arrays),
        "is_stored": np.packbits(is_stored),
        "bytes": by_rank.ravel(),
    }
    # The archive's own deflate would take several times as long as Zstandard.
    compressed: dict[str, Any] = {
        name: _through(zstd.compress, one) for name, one in members.items()
    }
    with path.open("wb") as file:
        np.savez(file, **compressed)


def read_arrays(path: Path) -> Arrays:
    with path.open("rb") as file, np.load(file) as stored:
        if "numbers" in stored:  # format 1
            return _divided(stored["numbers"], json.loads(stored["index"].item()))
        members = {name: _through(zstd.decompress, stored[name]) for name in stored}
    index = json.loads(members["index"].tobytes())
    numbers = np.zeros(sum(math.prod(shape) for _, shape in index))
    is_stored = np.unpackbits(members["is_stored"], count=len(numbers)).view(bool)
    numbers[is_stored] = members["bytes"].reshape(8, -1).T.ravel().view("<f8")
    arrays = _divided(numbers, index)
    return {key: _toggled(key, arrays) for key in arrays}


def _through(codec: Callable[[Any], Any], data: Any) -> NDArray[np.uint8]:
    return np.frombuffer(codec(data), np.uint8)


def _index(arrays: Arrays) -> bytes:
    return json.dumps([(key, array.shape) for key, array in arrays.items()]).encode()


def _divided(numbers: Floats, index: list[Any]) -> Arrays:
    parts = np.split(numbers, np.cumsum([math.prod(shape) for _, shape in index], dtype=int))
    return {
        tuple(key): part.reshape(shape) for (key, shape), part in zip(index, parts, strict=False)
    }


def _toggled(key: KeyPath, arrays: Mapping[KeyPath, Floats]) -> Floats:
    """The array XOR what is expected of it. Doing this again gives the array back."""
    array, places = arrays[key], [at for at, part in enumerate(key) if part in _EXPECTED_FROM]
    if len(places) != 1:
        return array
    source, expect = _EXPECTED_FROM[key[places[0]]]
    other = arrays.get((*key[: places[0]], source, *key[places[0] + 1 :]))
    if other is None or other.shape != array.shape or not array.ndim:
        return array
    with np.errstate(all="ignore"):
        expected = np.where(np.isnan(other), 0.0, expect(other))
    return (array.view(np.uint64) ^ expected.view(np.uint64)).view(np.float64)
