"""A DataFrame, an Awkward or structured array, or a dict of arrays."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.data.readers import Reader
from hepfit.data.readers.columns import (
    from_awkward,
    from_numpy,
    leaves_of,
    sharing_offsets,
    unreadable,
)
from hepfit.expr import Column


class MemoryReader(Reader):
    size = 0

    def __init__(self, data: Any) -> None:
        self._places: dict[str, Any] = {}
        for name, array in _named_arrays(data, ""):
            if self._places.setdefault(name, array) is not array:
                raise HepfitError(f"two columns are named '{name}'")
        if not self._places or "" in self._places:
            raise HepfitError('the data have no named columns; pass them as {"x": array}')
        first, self.entries = next((name, len(array)) for name, array in self._places.items())
        for name, array in self._places.items():
            if len(array) != self.entries:
                raise HepfitError(
                    f"'{first}' has {self.entries} entries, but '{name}' has {len(array)}"
                )

    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, Column]:
        return sharing_offsets({name: self._column(name, start, stop) for name in branches})

    def _column(self, name: str, start: int, stop: int) -> Column:
        # Python objects have a type only as a whole: a part of them may all be None or empty.
        array = self._places[name] = _typed(name, self._places[name])
        convert = from_numpy if isinstance(array, np.ndarray) else from_awkward
        return convert(name, array[start:stop])


def _named_arrays(data: Any, name: str) -> Iterator[tuple[str, Any]]:
    """Each column, with the fields of records named ``outer.inner``."""
    prefix = f"{name}." if name else ""
    if hasattr(data, "layout") and hasattr(data, "fields") and not hasattr(data, "iloc"):
        for fields in leaves_of(data.layout.form):
            yield ".".join(filter(None, (name, *fields))), data[fields] if fields else data
    elif isinstance(data, Mapping) or (hasattr(data, "columns") and hasattr(data, "items")):
        for key, value in data.items():
            yield from _named_arrays(value, f"{prefix}{key}")
    elif not name and hasattr(data, "columns"):  # Arrow and Polars tables
        for key in getattr(data, "column_names", data.columns):
            yield from _named_arrays(data[key], key)
    elif isinstance(data, np.ndarray) and data.dtype.names:
        for key in data.dtype.names:
            yield from _named_arrays(data[key], f"{prefix}{key}")
    elif isinstance(data, str) or not hasattr(data, "__len__") or getattr(data, "ndim", 1) == 0:
        raise HepfitError(f"'{name}' must be an array with one item for each entry")
    elif _holds_records(data):
        yield from _fields_or_whole(data, name)
    else:
        yield name, data


def _holds_records(array: Any) -> bool:
    """Arrow's and Polars' structs, or the dicts that pandas makes of them, also inside lists."""
    kind = str(getattr(array, "dtype", getattr(array, "type", "object"))).lower()
    if kind != "object":
        return "struct" in kind
    for item in array:
        if isinstance(item, list) or (isinstance(item, np.ndarray) and item.ndim):
            if len(item):
                return _holds_records(item)
        elif item is not None:
            return isinstance(item, dict)
    return False


def _fields_or_whole(array: Any, name: str) -> list[tuple[str, Any]]:
    """A column that cannot be converted is an error only once it is used."""
    try:
        return list(_named_arrays(_typed(name, array), name))
    except HepfitError:
        return [(name, array)]


def _typed(name: str, array: Any) -> Any:
    """A NumPy array of a plain type, or an Awkward array."""
    if isinstance(array, np.ndarray) and array.dtype != object:
        return array
    if hasattr(array, "iloc"):
        if isinstance(array.dtype, np.dtype) and array.dtype != object:
            return array.to_numpy()
        array = array.astype(object).where(array.notna(), None).tolist()
    import awkward as ak

    if isinstance(array, ak.Array):
        return array
    try:
        if type(array).__module__.startswith("pyarrow"):
            import pyarrow as pa

            # A copy starts at offset 0. In a slice of structs, Awkward misplaces the values.
            chunks = getattr(array, "chunks", [array])
            return ak.from_arrow(pa.concat_arrays(chunks) if chunks else array)
        return ak.from_iter(array.to_list() if hasattr(array, "to_list") else iter(array))
    except (TypeError, ValueError, RuntimeError):
        raise unreadable(name, "Python objects") from None
