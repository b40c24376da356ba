"""HDF5 files: structured datasets, such as ATLAS's jet files, or groups of plain ones."""

import posixpath
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.errors import HepfitError
from hepfit.data.readers import BadFileError, Reader, choose_tree
from hepfit.data.readers.columns import FieldPath, from_awkward, from_numpy, sharing_offsets
from hepfit.data.readers.hdf5_file import Hdf5File
from hepfit.expr import Column


def tables_in(file: Hdf5File) -> list[str]:
    """What ``tree`` can name: structured datasets, and the groups that hold plain ones."""
    names = (
        name if dataset.dtype.names else posixpath.dirname(name) or "/"
        for name, dataset in file.datasets.items()
    )
    if file.dead_links and not file.datasets:
        raise file.dead_links[0]
    return list(dict.fromkeys(names))


class Hdf5Reader(Reader):
    """Other datasets of the same length join the chosen one, as in ``tracks.pt``."""

    def __init__(
        self, file: Hdf5File, path: str, size: int, tree: str | None, tree_is_hint: bool
    ) -> None:
        self._file, self._datasets, self.size = file, file.datasets, size
        # What a dead link stood for may be the very dataset that is meant.
        if file.dead_links and (tree or "").strip("/") not in self._datasets:
            raise file.dead_links[0]
        if not (tables := tables_in(file)):
            raise BadFileError(f"{path} holds no dataset")
        flat = [
            name for name in tables if name in self._datasets and self._datasets[name].ndim == 1
        ]
        # Through a link, one dataset has several names.
        if tree is None and (
            "jets" in flat or len({self._datasets[name].id for name in flat}) == 1
        ):
            tree = "jets" if "jets" in flat else flat[0]
        chosen = tree if tree in tables else choose_tree(path, tables, tree, tree_is_hint)
        self._places: dict[str, tuple[str, FieldPath]] = {}
        if chosen in self._datasets:
            self.entries = len(self._datasets[chosen])
            self._add(chosen, "")
        else:
            members = [
                name
                for name, dataset in self._datasets.items()
                if (posixpath.dirname(name) or "/") == chosen and not dataset.dtype.names
            ]
            self.entries = max(len(self._datasets[name]) for name in members)
            for name in members:
                self._add(name, posixpath.basename(name))
        used = {dataset for dataset, _ in self._places.values()}
        for name, dataset in self._datasets.items():
            if name not in used and len(dataset) == self.entries:
                self._add(name, name.replace("/", "."))

    def _add(self, dataset: str, prefix: str) -> None:
        for fields in _leaves(self._datasets[dataset].dtype):
            self._places.setdefault(".".join(filter(None, (prefix, *fields))), (dataset, fields))

    def boundaries(self, branches: Sequence[str]) -> list[int]:
        chunks = [self._datasets[self._places[name][0]].chunks for name in branches]
        step = max((chunk[0] for chunk in chunks if chunk), default=1)
        return [*range(0, self.entries, step * max(10_000 // step, 1)), self.entries]

    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, Column]:
        wanted: dict[str, dict[str, FieldPath]] = {}
        for name in branches:
            dataset, fields = self._places[name]
            wanted.setdefault(dataset, {})[name] = fields
        columns = {}
        for place, names in wanted.items():
            stored = self._datasets[place]
            if len(stored) != self.entries:
                raise HepfitError(f"'{place}' has {len(stored)} entries, not {self.entries}")
            outer = list(dict.fromkeys(fields[0] for fields in names.values() if fields))
            rows = self._file.rows(place, outer, start, stop)
            for name, fields in names.items():
                array = rows
                for field in fields:
                    array = array[field]
                columns[name] = _column(name, array)
        return sharing_offsets(columns)


def _leaves(dtype: np.dtype[Any]) -> Iterator[FieldPath]:
    if dtype.base.names is None:
        yield ()
    for name in dtype.base.names or ():
        yield from ((name, *below) for below in _leaves(dtype.base[name]))


def _column(name: str, array: NDArray[Any]) -> Column:
    import h5py

    if h5py.check_string_dtype(array.dtype):
        return from_numpy(name, array.astype("S"))
    if (item := h5py.check_vlen_dtype(array.dtype)) and array.ndim == 1:
        import awkward as ak

        values = np.concatenate([np.empty(0, item), *array])
        return from_awkward(name, ak.unflatten(values, np.array([len(row) for row in array], int)))
    return from_numpy(name, array)
