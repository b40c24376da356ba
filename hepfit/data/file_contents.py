"""What a file holds: its trees and its other objects."""

from contextlib import closing
from typing import IO, NamedTuple

from hepfit.data.readers.opening import format_of, with_stream


class StoredItem(NamedTuple):
    """``name`` is None for a file that is one table."""

    name: str | None
    kind: str
    is_tree: bool


def contents_of(path: str) -> list[StoredItem]:
    return with_stream(path, lambda stream: _list(stream, path))


def _list(stream: IO[bytes], path: str) -> list[StoredItem]:
    match format_of(stream, path):
        case "ROOT":
            from hepfit.data.readers.root_file import TREES, open_root

            with open_root(stream, path) as directory:
                kinds = directory.classnames(cycle=False)
            return [
                StoredItem(name, kind.removeprefix("ROOT::"), kind in TREES)
                for name, kind in kinds.items()
                if not kind.startswith("TDirectory")
            ]
        case "HDF5":
            from hepfit.data.readers.hdf5 import tables_in
            from hepfit.data.readers.hdf5_file import Hdf5File

            with closing(Hdf5File(path, stream)) as file:
                return [StoredItem(name, "HDF5", True) for name in tables_in(file)]
        case kind:
            return [StoredItem(None, f"{kind} table", True)]
