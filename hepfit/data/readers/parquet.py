"""Parquet files."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.errors import import_extra
from hepfit.data.readers.block_reader import BlockReader
from hepfit.data.readers.columns import FieldPath, from_numpy, unreadable
from hepfit.expr.column import Column, offsets_from


class ParquetReader(BlockReader):
    """The fields of structs are named ``outer.inner``."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        parquet = import_extra("pyarrow.parquet", "parquet", "reading Parquet")
        self._file = parquet.ParquetFile(stream, page_checksum_verification=True, pre_buffer=False)
        schema = self._file.schema_arrow
        leaves = [leaf for field in schema for leaf in _leaves(field.type, (field.name,))]
        # Parquet stores one column for each leaf, in this order.
        self._places = {".".join(leaf): index for index, leaf in enumerate(leaves)}
        metadata = self._file.metadata
        rows = (metadata.row_group(index).num_rows for index in range(metadata.num_row_groups))
        super().__init__([0, *accumulate(rows)], size)

    def _decode(self, branches: Sequence[str], blocks: range) -> dict[str, Column]:
        columns = {}
        for name in branches:
            table = self._file.reader.read_row_groups(
                list(blocks), [self._places[name]], use_threads=False
            )
            columns[name] = _column(name, table.column(0).combine_chunks())
        return columns


def _column(name: str, array: Any) -> Column:
    """From an Arrow array with one leaf. A missing list counts as an empty one."""
    import pyarrow as pa
    import pyarrow.compute as compute

    offsets: tuple[NDArray[np.int64], ...] = ()
    while (array := getattr(array, "storage", array)).type.num_fields:
        if pa.types.is_struct(array.type):
            array = array.flatten()[0]
        elif pa.types.is_map(array.type):
            raise unreadable(name, "a map")
        else:
            lengths = compute.list_value_length(array).fill_null(0)
            offsets += (offsets_from(lengths.to_numpy()),)
            array = array.flatten()
    if pa.types.is_dictionary(array.type):
        array = array.dictionary_decode()
    if pa.types.is_decimal(array.type) or pa.types.is_null(array.type):
        array = array.cast(pa.float64())
    present = array.is_valid().to_numpy(zero_copy_only=False) if array.null_count else None
    if "string" in str(array.type):
        values = np.array(array.fill_null("").to_pylist(), dtype=str)
    elif pa.types.is_primitive(array.type) and not pa.types.is_temporal(array.type):
        filled = array if present is None else array.fill_null(pa.scalar(0).cast(array.type))
        values = filled.to_numpy(zero_copy_only=False)
    else:
        raise unreadable(name, array.type)
    return replace(from_numpy(name, values, offsets), present=present)


def _leaves(kind: Any, above: FieldPath) -> Iterator[FieldPath]:
    import pyarrow as pa

    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_struct(kind):
        for field in kind:
            yield from _leaves(field.type, (*above, field.name))
    elif kind.num_fields:
        yield from _leaves(kind.field(0).type, above)
    else:
        yield above
