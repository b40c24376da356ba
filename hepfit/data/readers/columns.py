"""From NumPy and Awkward arrays to columns."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.errors import HepfitError
from hepfit.expr.column import Column, offsets_from

FieldPath = tuple[str, ...]


def unreadable(name: str, kind: object) -> HepfitError:
    return HepfitError(f"'{name}' holds {kind}, which is not numbers, text or lists of them")


def from_numpy(
    name: str, array: NDArray[Any], offsets: tuple[NDArray[np.int64], ...] = ()
) -> Column:
    """Each dimension after the first becomes a level of nesting, below ``offsets``."""
    count = len(array)
    for size in array.shape[1:]:
        offsets += (np.arange(count + 1, dtype=np.int64) * size,)
        count *= size
    values = array.reshape(count)
    present = None
    if isinstance(values, np.ma.MaskedArray):
        present = ~np.ma.getmaskarray(values) if np.ma.is_masked(values) else None
        values = values.filled(values.dtype.type())
    if values.dtype.kind == "S":
        values = np.strings.decode(values, "utf-8", "replace")
    elif values.dtype.kind == "T":
        values = np.array(values.tolist(), dtype=str)
    elif values.dtype.kind not in "biufU":
        raise unreadable(name, values.dtype)
    is_half = values.dtype.kind == "f" and values.dtype.itemsize == 2
    native = np.float32 if is_half else values.dtype.newbyteorder("=")
    return Column(np.ascontiguousarray(values, dtype=native), offsets, present)


def from_awkward(name: str, array: Any) -> Column:
    """A missing list counts as an empty one; a missing value is marked in ``present``."""
    import awkward as ak

    offsets: tuple[NDArray[np.int64], ...] = ()
    if array.fields or _has_union(array.layout):
        raise unreadable(name, array.type.content)
    while array.ndim > 1:
        counts = ak.to_numpy(ak.fill_none(ak.num(array, axis=1), 0))
        offsets += (offsets_from(counts),)
        array = ak.flatten(array, axis=1)
    # Older Awkward cannot convert Arrow's text until it is packed.
    return from_numpy(name, ak.to_numpy(ak.to_packed(array), allow_missing=True), offsets)


def _has_union(layout: Any) -> bool:
    return bool(layout.is_union or (hasattr(layout, "content") and _has_union(layout.content)))


def leaves_of(form: Any, above: FieldPath = ()) -> Iterator[FieldPath]:
    """The field names that lead to each leaf of an Awkward form."""
    if form.is_record:
        for field, content in zip(form.fields, form.contents, strict=True):
            yield from leaves_of(content, (*above, field))
    elif hasattr(form, "content"):
        yield from leaves_of(form.content, above)
    else:
        yield above


def sharing_offsets(columns: Mapping[str, Column]) -> dict[str, Column]:
    """The same columns, with equal offsets replaced by one array."""
    seen: dict[tuple[int, int], list[NDArray[np.int64]]] = {}

    def shared(level: NDArray[np.int64]) -> NDArray[np.int64]:
        alike = seen.setdefault((len(level), int(level[-1])), [])
        for other in alike:
            if other is level or np.array_equal(other, level):
                return other
        alike.append(level)
        return level

    return {
        name: Column(column.values, tuple(map(shared, column.offsets)), column.present)
        for name, column in columns.items()
    }
