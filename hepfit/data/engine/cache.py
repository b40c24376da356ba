"""Filled accumulators on disk, each under a hash of all that determines it.

Entries are pickles, so they live in a folder that only this user can write to, and are loaded only
if this user owns them. No config can name that folder.
"""

import dataclasses
import hashlib
import os
import pickle
import tempfile
import warnings
import zlib
from collections.abc import Mapping
from contextlib import suppress
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel
from xxhash import xxh3_128_hexdigest

import hepfit
from hepfit.core.errors import HepfitError, HepfitWarning

DEFAULT_MEGABYTES = 2_000
_UNIT = 16_384  # bytes; an entry counts as a whole number of these, which bounds their number too
_SLACK = 0.1  # the part of the limit that may be written between two tidyings


def key_of(*parts: Any) -> str | None:
    """A hash of plain values and of hepfit's own classes; None if anything else is among them."""
    try:
        return hashlib.sha256(ascii(_plain(parts)).encode()).hexdigest()
    except TypeError:
        return None


def _plain(value: Any) -> Any:
    if isinstance(value, float):
        return float(value)
    if value is None or isinstance(value, str | int | bytes | np.generic):
        return value
    if isinstance(value, np.ndarray) and value.dtype.kind in "biufU":
        return "array", value.dtype.str, value.shape, xxh3_128_hexdigest(value.ravel().data)
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Mapping):
        return "mapping", _plain(list(value.items()))
    if isinstance(value, partial):
        return "partial", _plain([value.func, value.args, sorted(value.keywords.items())])
    if isinstance(value, BaseModel):
        # A private attribute is another record that this one refers to, or a cache.
        private = (value.__pydantic_private__ or {}).values()
        fields = [getattr(value, name) for name in type(value).model_fields]
        return _plain([type(value), fields, [one for one in private if isinstance(one, BaseModel)]])
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
        return _plain(type(value)), _plain(fields)
    # Code from elsewhere could change, and a closure or a bound method hold values, unnoticed.
    name, module = getattr(value, "__qualname__", "<"), getattr(value, "__module__", None) or ""
    if module.startswith("hepfit.") and "<" not in name and not hasattr(value, "__self__"):
        return "code", module, name
    raise TypeError


@cache
def code_key() -> str:
    """hepfit's very source, since installs from a repository share a version, and its libraries."""
    digest = hashlib.sha256()
    for path in sorted(Path(hepfit.__file__).parent.rglob("*.py")):
        digest.update(path.read_bytes())
    libraries = [version(name) for name in ("numpy", "uproot", "boost-histogram")]
    return f"{digest.hexdigest()} {libraries}"


def _is_private(status: os.stat_result) -> bool:
    return os.name != "posix" or (status.st_uid == os.getuid() and not status.st_mode & 0o022)


def open_cache() -> "Cache | None":
    """The user's cache, or None, with a warning, if it is not safe or not possible to keep one."""
    import platformdirs

    size = os.environ.get("HEPFIT_CACHE_SIZE") or str(DEFAULT_MEGABYTES)
    if not size.isdecimal():
        raise HepfitError(f"HEPFIT_CACHE_SIZE must be a whole number of megabytes, not '{size}'")
    if not int(size):
        return None
    home = os.environ.get("HEPFIT_CACHE") or platformdirs.user_cache_dir("hepfit")
    folder = Path(os.path.expanduser(home), "accumulators")
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if _is_private(folder.stat()):
            return Cache(folder, int(size) * 10**6)
        problem = "other users can write to it"
    except OSError as error:
        problem = str(error.strerror)
    message = f"nothing is cached in {folder}: {problem}; set HEPFIT_CACHE to a folder of your own"
    warnings.warn(message, HepfitWarning, stacklevel=2)
    return None


class Cache:
    """At most ``limit`` bytes; the entries used longest ago go first. No fault here ends a run."""

    def __init__(self, folder: Path, limit: int) -> None:
        self._folder, self.limit = folder, limit

    def has(self, key: str) -> bool:
        return os.path.isfile(self._path(key))

    def load(self, key: str) -> Any:
        """The stored object, or None if it is gone or damaged."""
        path = self._path(key)
        try:
            with path.open("rb") as stream:
                if not _is_private(os.fstat(stream.fileno())):
                    return None
                checksum, content = stream.read(4), stream.read()
        except OSError:
            return None
        if checksum != _checksum(path, content):
            return None
        with suppress(OSError):
            os.utime(path)
        return pickle.loads(content)

    def store(self, key: str, value: Any) -> int:
        """Returns the bytes that it counts for."""
        content = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
        if len(content) > _SLACK * self.limit:
            return 0
        path = self._path(key)
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, exist_ok=True)
            # The ledger grows by a byte for each unit written, so that tidying can be rare.
            with (self._folder / "written").open("ab") as ledger:
                ledger.write(b"." * _units(len(content) + 4))
                if ledger.tell() * _UNIT > _SLACK * self.limit:
                    ledger.truncate(_units(len(content) + 4))
                    self._tidy()
            descriptor, draft = tempfile.mkstemp(".entry", dir=path.parent)
            try:
                with open(descriptor, "wb") as stream:
                    stream.writelines([_checksum(path, content), content])
                os.replace(draft, path)
            except BaseException:
                os.unlink(draft)
                raise
        return _units(len(content)) * _UNIT

    def _path(self, key: str) -> Path:
        name = hashlib.sha256(f"{code_key()} {key}".encode()).hexdigest()
        return self._folder / name[0] / f"{name}.entry"

    def _tidy(self) -> None:
        entries = []
        for path in self._folder.glob("?/*.entry"):
            with suppress(OSError):  # another run may be tidying too
                status = path.stat()
                entries.append((status.st_mtime_ns, status.st_size, path))
        room = (1 - _SLACK) * self.limit
        for _, size, path in sorted(entries, reverse=True):
            room -= _units(size) * _UNIT
            if room < 0:
                path.unlink(missing_ok=True)


def _units(size: int) -> int:
    return size // _UNIT + 1


def _checksum(path: Path, content: bytes) -> bytes:
    """Covers the name too, so that no entry passes for another."""
    return zlib.crc32(content, zlib.crc32(path.name.encode())).to_bytes(4, "big")
