"""Opening a file of any format, and turning its faults into errors that name it."""

import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from typing import IO, TYPE_CHECKING, Literal, NamedTuple, TypeVar
from urllib.parse import urlsplit

from hepfit.core.errors import HepfitError
from hepfit.data.readers import BadFileError, Reader, remote, size_of
from hepfit.data.readers.remote import is_url

if TYPE_CHECKING:
    from hepfit.expr import Column

Outcome = TypeVar("Outcome")
Format = Literal["ROOT", "Parquet", "HDF5", "text"]

_SIGNATURES: dict[bytes, Format] = {b"root\0": "ROOT", b"PAR1": "Parquet", b"\x89HDF": "HDF5"}
_SUFFIXES: dict[str, Format] = {
    ".root": "ROOT",
    ".parquet": "Parquet",
    ".pq": "Parquet",
    ".h5": "HDF5",
    ".hdf5": "HDF5",
}


class ReadOptions(NamedTuple):
    """How to read a file. With ``tree_is_hint``, its only tree serves if it lacks ``tree``."""

    tree: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    tree_is_hint: bool = False


def guarded(
    path: str, action: Callable[[], Outcome], reset: Callable[[], None] = lambda: None
) -> Outcome:
    """Run ``action``; after a failure ``reset``, and try again if the file is on a server."""
    pauses = list(remote.RETRY_PAUSES) if is_url(path) else []
    while True:
        try:
            return action()
        except (HepfitError, ImportError, MemoryError):
            raise
        # Damage can make a decoder raise anything, down to an AssertionError.
        except Exception as error:
            reset()
            if is_url(path) and remote.is_missing(error):
                raise HepfitError(f"the server has no file {path}", key=("files",)) from error
            if not pauses:
                raise BadFileError(_describe(path, error)) from error
            time.sleep(pauses.pop(0))


def _describe(path: str, error: Exception) -> str:
    cause = error.__cause__ if isinstance(error, FileNotFoundError) and error.__cause__ else error
    lines = [line.strip() for line in str(cause).splitlines() if line.strip()]
    detail = lines[0][:200] if lines else type(cause).__name__
    if is_url(path):
        return f"cannot read {path} after {len(remote.RETRY_PAUSES) + 1} attempts: {detail}"
    if isinstance(error, PermissionError | FileNotFoundError):
        return f"cannot read {path}: {error.strerror}"
    return f"{path} is damaged: {detail}"


def open_bytes(path: str) -> IO[bytes]:
    return remote.open_url(path) if is_url(path) else open(path, "rb")


def with_stream(path: str, action: Callable[[IO[bytes]], Outcome]) -> Outcome:
    """What ``action`` makes of the file's bytes, under guard."""

    def attempt() -> Outcome:
        with open_bytes(path) as stream:
            return action(stream)

    return guarded(path, attempt)


def format_of(stream: IO[bytes], path: str) -> Format:
    """By the first bytes, whatever the file is called."""
    start = stream.read(8)
    stream.seek(0)
    if not start:
        raise BadFileError(f"{path} is empty (0 bytes)")
    for signature, name in _SIGNATURES.items():
        if start.startswith(signature):
            return name
    file_name = os.path.basename(urlsplit(path).path if is_url(path) else path).lower()
    expected = _SUFFIXES.get(os.path.splitext(file_name.rstrip("0123456789").rstrip("."))[1])
    expected = expected or _SUFFIXES.get(os.path.splitext(file_name)[1])
    if expected in ("ROOT", "Parquet"):
        raise BadFileError(f"{path} is damaged, or is no {expected} file: it starts with {start!r}")
    return expected or "text"  # HDF5 allows a block of the user's own before its signature


class FileReader(Reader):
    """A ``Reader`` for a path or URL, around the one for its format."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        self._path, self._options = path, options
        self._resources = ExitStack()
        self._reader: Reader | None = None
        try:
            self.entries, self.size = self._do(lambda reader: (reader.entries, reader.size))
        except BaseException:
            self.close()
            raise

    def has(self, branch: str) -> bool:
        return self._do(lambda reader: reader.has(branch))

    def branches(self) -> list[str]:
        return self._do(lambda reader: reader.branches())

    def boundaries(self, branches: Sequence[str]) -> list[int]:
        return self._do(lambda reader: reader.boundaries(branches))

    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, "Column"]:
        columns = self._do(lambda reader: reader.read(branches, start, stop))
        for name, column in columns.items():
            lengths = [stop - start, *(level[-1] for level in column.offsets)]
            if lengths != [*(len(level) - 1 for level in column.offsets), len(column.values)]:
                raise BadFileError(
                    f"{self._path} is damaged: '{name}' does not hold entries {start} to {stop}"
                )
        return columns

    def close(self) -> None:
        self._reader = None
        self._resources.close()

    def _do(self, action: Callable[[Reader], Outcome]) -> Outcome:
        return guarded(self._path, lambda: action(self._reader or self._open()), self.close)

    def _open(self) -> Reader:
        stream = self._resources.enter_context(open_bytes(self._path))
        self._reader = self._reader_for(stream)
        self._resources.callback(self._reader.close)
        return self._reader

    def _reader_for(self, stream: IO[bytes]) -> Reader:
        path, options, size = self._path, self._options, size_of(stream)
        match format_of(stream, path):
            case "ROOT":
                from hepfit.data.readers.root_file import open_root, tree_reader

                directory = self._resources.enter_context(open_root(stream, path))
                return tree_reader(directory, path, size, options.tree, options.tree_is_hint)
            case "Parquet":
                from hepfit.data.readers.parquet import ParquetReader

                return ParquetReader(stream, size)
            case "HDF5":
                from hepfit.data.readers.hdf5 import Hdf5Reader, open_hdf5

                file = self._resources.enter_context(open_hdf5(stream))
                return Hdf5Reader(file, path, size, options.tree, options.tree_is_hint)
            case "text":
                from hepfit.data.readers.text_table import TextReader

                return TextReader(
                    stream, path, options.delimiter, options.decimal, options.skip_rows
                )
