"""Parquet files."""

from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import IO, Any

from hepfit.data.readers.blocks import BlockReader
from hepfit.data.readers.columns import Fields, from_awkward
from hepfit.errors import import_extra
from hepfit.expr import Column


class ParquetReader(BlockReader):
    """The fields of structs are named ``outer.inner``."""

    def __init__(self, stream: IO[bytes], size: int) -> None:
        parquet = import_extra("pyarrow.parquet", "parquet", "reading Parquet")
        self._file = parquet.ParquetFile(stream, page_checksum_verification=True, pre_buffer=False)
        self._schema = self._file.schema_arrow
        leaves = [leaf for field in self._schema for leaf in _leaves(field.type, (field.name,))]
        # Parquet stores one column for each leaf, in this order.
        self._leaves = {".".join(leaf): (index, leaf) for index, leaf in enumerate(leaves)}
        metadata = self._file.metadata
        rows = (metadata.row_group(index).num_rows for index in range(metadata.num_row_groups))
        super().__init__([0, *accumulate(rows)], size)

    def has(self, branch: str) -> bool:
        return branch in self._leaves

    def branches(self) -> list[str]:
        return list(self._leaves)

    def _decode(self, branches: Sequence[str], blocks: range) -> dict[str, Column]:
        import awkward as ak

        columns = {}
        for name in branches:
            index, (_, *inner) = self._leaves[name]
            table = self._file.reader.read_row_groups(list(blocks), [index], use_threads=False)
            array = ak.from_arrow(_plain(table.column(0).combine_chunks()))
            # Only this leaf was read, so each record on the way to it has one field.
            for _ in inner:
                array = array[array.fields[0]] if array.fields else array
            columns[name] = from_awkward(name, array)
        return columns


def _plain(array: Any) -> Any:
    """Without the extension type that Awkward may have written, which describes all fields."""
    return getattr(array, "storage", array)


def _leaves(kind: Any, above: Fields) -> Iterator[Fields]:
    import pyarrow as pa

    kind = getattr(kind, "storage_type", kind)
    if pa.types.is_struct(kind):
        for field in kind:
            yield from _leaves(field.type, (*above, field.name))
    elif kind.num_fields:
        yield from _leaves(kind.field(0).type, above)
    else:
        yield above
