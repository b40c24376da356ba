"""The datasets of an HDF5 file, wherever their rows are stored.

Links and virtual datasets are followed here. HDF5 itself gives zeros for a source that it cannot
open, be it missing, damaged, or one open file too many.
"""

import os
from bisect import bisect_left
from collections.abc import Sequence
from contextlib import ExitStack, closing
from functools import cached_property
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hepfit.core.errors import HepfitError, import_extra
from hepfit.data.readers.guard import guarded
from hepfit.data.readers.remote import is_url

_MAX_DEPTH = 8  # of virtual datasets made of one another


class Hdf5File:
    """``datasets`` has each one with entries, by its path; ``dead_links`` what leads nowhere."""

    def __init__(self, path: str, stream: IO[bytes] | None = None, depth: int = 0) -> None:
        self._h5py = import_extra("h5py", "hdf5", "reading HDF5")
        if depth > _MAX_DEPTH:
            raise HepfitError(f"the virtual datasets of {path} are made of each other")
        self.path, self.depth = path, depth
        self.datasets: dict[str, Any] = {}
        self.dead_links: list[HepfitError] = []
        self._linked: list[str] = []
        self._resources = ExitStack()
        try:
            # From a stream, HDF5 could not open the file that a link names.
            file = self._h5py.File(stream if is_url(path) else path, "r")
            self._collect(self._resources.enter_context(file), "", ())
        except BaseException:
            self.close()
            raise

    def rows(self, name: str, fields: Sequence[str], start: int, stop: int) -> NDArray[Any]:
        """Of a structured dataset only ``fields``, in one read: it is compressed by rows."""
        dataset = self.datasets[name]
        if isinstance(dataset, _Virtual):
            return dataset.rows(fields, start, stop)
        self._load_codecs(name)
        return (dataset.fields(list(fields)) if fields else dataset)[start:stop]  # type: ignore[no-any-return]

    def other_files(self) -> list[str]:
        """Every file besides this one that holds some of its rows."""
        found = dict.fromkeys(self._linked)
        virtual = [one for one in self.datasets.values() if isinstance(one, _Virtual)]
        for path in dict.fromkeys(piece.path for one in virtual for piece in one.pieces):
            if not os.path.samefile(path, self.path):
                with closing(Hdf5File(path, depth=self.depth + 1)) as source:
                    found |= dict.fromkeys([path, *source.other_files()])
        return list(found)

    def close(self) -> None:
        self._resources.close()

    def _collect(self, group: Any, prefix: str, above: tuple[Any, ...]) -> None:
        for key in group:
            name, link = f"{prefix}{key}", group.get(key, getlink=True)
            target = getattr(link, "filename", "")
            if target and is_url(self.path):
                raise _not_local(self.path)
            if isinstance(link, self._h5py.HardLink):
                item = group[key]
            elif (item := group.get(key)) is None:
                missing = f"'{link.path}' in {target}" if target else f"'{link.path}'"
                message = f"'{name}' in {self.path} links to {missing}, which cannot be opened"
                self.dead_links.append(HepfitError(message, key=("files",)))
                continue
            if target:
                self._linked.append(item.file.filename)
            if isinstance(item, self._h5py.Group) and item not in (*above, group):
                self._collect(item, f"{name}/", (*above, group))
            elif getattr(item, "shape", ()):
                self.datasets[name] = _Virtual(item, self) if item.is_virtual else item
                self._linked += [raw_file for raw_file, _, _ in item.external or ()]

    def _load_codecs(self, name: str) -> None:
        settings = self.datasets[name].id.get_create_plist()
        for code, _, _, label in map(settings.get_filter, range(settings.get_nfilters())):
            codec = f"HDF5 filter {code} {label.decode(errors='replace').partition(';')[0]}".strip()
            if not self._h5py.h5z.filter_avail(code):
                import_extra("hdf5plugin", "hdf5", f"reading '{name}' in {self.path} ({codec})")
            if not self._h5py.h5z.filter_avail(code):
                raise HepfitError(f"'{name}' in {self.path} needs {codec}, which is not installed")


class _Piece(NamedTuple):
    """Dataset ``name`` of ``path`` fills ``there``. Both selections have indices for each axis."""

    path: str
    name: str
    taken: Sequence[Sequence[int]] | None  # None for all of it
    there: Sequence[Sequence[int]]


class _Virtual:
    """A dataset made of pieces of others."""

    chunks = None

    def __init__(self, dataset: Any, file: Hdf5File) -> None:
        self._file, self.id = file, dataset.id
        self.shape, self.dtype, self.ndim = dataset.shape, dataset.dtype, dataset.ndim
        self._title = f"the virtual dataset '{dataset.name.lstrip('/')}' in {file.path}"

    def __len__(self) -> int:
        return int(self.shape[0])

    @property
    def _dataset(self) -> Any:
        """Never kept: it caches its layout, and HDF5 crashes at exit if one is still open."""
        from h5py import Dataset

        return Dataset(self.id)

    @cached_property
    def pieces(self) -> list[_Piece]:
        if is_url(self._file.path):
            raise _not_local(self._file.path)
        whole = [range(size) for size in self.shape]
        return [
            _Piece(self._find(path), name, self._indices(taken), self._indices(there) or whole)
            for there, path, name, taken in self._dataset.virtual_sources()
            if there.get_select_type() != 0  # an empty source
        ]

    def rows(self, fields: Sequence[str], start: int, stop: int) -> NDArray[Any]:
        dtype = np.dtype([(name, self.dtype[name]) for name in fields]) if fields else self.dtype
        rows = np.zeros((stop - start, *self.shape[1:]), dtype)
        is_filled = np.zeros(stop - start, dtype=bool)
        for piece in self.pieces:
            first, last = (bisect_left(piece.there[0], edge) for edge in (start, stop))
            if first == last:
                continue
            place = [np.asarray(piece.there[0][first:last]) - start, *piece.there[1:]]
            values = guarded(piece.path, lambda: self._read(piece, fields, first, last))  # noqa: B023
            if tuple(map(len, place[1:])) != self.shape[1:] and not is_filled[place[0]].any():
                padding = self._dataset.fillvalue
                rows[place[0]] = padding[list(fields)] if fields else padding
            rows[_as_index(place)] = values
            is_filled[place[0]] = True
        if not is_filled.all():
            raise HepfitError(f"{self._title} has no source for entry {start + is_filled.argmin()}")
        return rows

    def _read(self, piece: _Piece, fields: Sequence[str], first: int, last: int) -> NDArray[Any]:
        """The piece's rows [first, last), in the shape that they have here."""
        name, shape = piece.name.lstrip("/"), tuple(map(len, piece.there))
        with closing(Hdf5File(piece.path, depth=self._file.depth + 1)) as file:
            stale = f"{self._title} is out of date: '{name}' in {piece.path}"
            if (source := file.datasets.get(name)) is None:
                raise HepfitError(f"{stale} does not exist")
            if lacking := set(fields) - set(source.dtype.names or ()):
                raise HepfitError(f"{stale} has no field '{min(lacking)}'")
            taken = piece.taken or [range(size) for size in source.shape]
            fits = all(axis[-1] < n for axis, n in zip(taken, source.shape, strict=False) if axis)
            if not fits or np.prod([*map(len, taken)]) != np.prod(shape):
                raise HepfitError(f"{stale} now has the shape {source.shape}")
            is_row_by_row = len(taken[0]) == shape[0]
            wanted = taken[0][first:last] if is_row_by_row else taken[0]
            values = file.rows(name, fields, wanted[0], wanted[-1] + 1)
        index = _as_index([np.asarray(wanted) - wanted[0], *taken[1:]])
        rows: NDArray[Any] = values[index].reshape(-1, *shape[1:])
        return rows if is_row_by_row else rows[first:last]

    def _find(self, path: str) -> str:
        """Where HDF5 looks: at an absolute path, beside this file, then in the working folder."""
        holder = self._dataset.file.filename
        if path == ".":
            return str(holder)
        folder = os.path.dirname(holder)
        prefixes = os.environ.get("HDF5_VDS_PREFIX", "").replace("${ORIGIN}", f"{folder or '.'}/")
        folders = [*filter(None, prefixes.split(os.pathsep)), folder, ""]
        folders.append(os.path.dirname(os.path.realpath(holder)))
        places = [path] if os.path.isabs(path) else []
        places += [os.path.join(one, os.path.basename(path) if places else path) for one in folders]
        # A file that was moved must not pass for its own source of the same name.
        for place in places:
            if os.path.isfile(place) and (place == path or not os.path.samefile(place, holder)):
                return place
        raise HepfitError(
            f"{self._title} takes entries from {path}, which is missing", key=("files",)
        )

    def _indices(self, space: Any) -> list[Sequence[int]] | None:
        from h5py import h5s

        if space.get_select_type() == h5s.SEL_ALL:
            return None
        if space.get_select_type() == h5s.SEL_HYPERSLABS and space.is_regular_hyperslab():
            axes = list(zip(*space.get_regular_hyperslab(), strict=True))
            if not any(h5s.UNLIMITED in axis for axis in axes):
                return [_along_axis(*axis) for axis in axes]
        raise HepfitError(
            f"{self._title} has an irregular or unlimited selection, which hepfit does not read; "
            "give its source files instead"
        )


def _along_axis(start: int, stride: int, count: int, block: int) -> Sequence[int]:
    if count == 1 or stride == block:
        return range(start, start + count * block)
    corners = range(start, start + count * stride, stride)
    return corners if block == 1 else [corner + i for corner in corners for i in range(block)]


def _as_index(axes: Sequence[Any]) -> tuple[Any, ...]:
    """Slices where possible, which are much quicker than lists of indices."""
    if all(axis[-1] - axis[0] + 1 == len(axis) for axis in axes):
        return tuple(slice(axis[0], axis[-1] + 1) for axis in axes)
    return np.ix_(*axes)


def _not_local(url: str) -> HepfitError:
    return HepfitError(
        f"{url} has virtual datasets or links to other files, which cannot be followed from a "
        "URL; list those files instead",
        key=("files",),
    )
