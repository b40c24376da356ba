"""Opening a file of any format, and turning its faults into errors that name it."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from typing import IO, TYPE_CHECKING, Literal, TypeVar
from urllib.parse import urlsplit

from hepfit.data.readers import BadFileError, Reader, ReadOptions, remote, size_of
from hepfit.data.readers.guard import guarded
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
    expected = _format_by_name(path)
    if expected in ("ROOT", "Parquet"):
        raise BadFileError(
            f"{path} is damaged, or is not a {expected} file: it starts with {start!r}"
        )
    return expected or "text"  # HDF5 allows a block of the user's own before its signature


def _format_by_name(path: str) -> Format | None:
    name = os.path.basename(urlsplit(path).path if is_url(path) else path).lower()
    return _SUFFIXES.get(os.path.splitext(re.sub(r"\.\d+$", "", name))[1])


def linked_files(path: str) -> list[str]:
    """The other files that hold entries of a local one: those behind HDF5's links."""

    def find(stream: IO[bytes]) -> list[str]:
        if format_of(stream, path) != "HDF5":
            return []
        from hepfit.data.readers.hdf5_file import Hdf5File

        with closing(Hdf5File(path)) as file:
            return file.other_files()

    # Samples of thousands of ROOT files are listed without opening one.
    return [] if _format_by_name(path) in ("ROOT", "Parquet") else with_stream(path, find)


class FileReader(Reader):
    """A ``Reader`` for a path or URL, around the one for its format."""

    def __init__(self, path: str, options: ReadOptions) -> None:
        self._path, self._options = path, options
        self._resources = ExitStack()
        self._reader: Reader | None = None
        try:
            reader = self._do(lambda reader: reader)
            self.entries, self.size = reader.entries, reader.size
            self.is_divisible = reader.is_divisible
        except BaseException:
            self.close()
            raise

    def has(self, branch: str) -> bool:
        return self._do(lambda reader: reader.has(branch))

    def has_exactly(self, branch: str) -> bool:
        return self._do(lambda reader: reader.has_exactly(branch))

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
                from hepfit.data.readers.hdf5 import Hdf5Reader
                from hepfit.data.readers.hdf5_file import Hdf5File

                file = self._resources.enter_context(closing(Hdf5File(path, stream)))
                return Hdf5Reader(file, path, size, options.tree, options.tree_is_hint)
            case "text":
                from hepfit.data.readers.text_table import TextReader

                return TextReader(stream, path, options)
