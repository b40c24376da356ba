"""RNTuples.

uproot decodes the columns. Its ``arrays`` is not used: that builds a tree of all fields first,
which takes seconds for NanoAOD, and it does not verify the pages' checksums.
"""

from collections.abc import Sequence
from functools import cache, partial
from itertools import accumulate, pairwise
from typing import Any

import numpy as np
import xxhash
from numpy.typing import NDArray
from uproot.const import RNTupleFieldRole as Role

from hepfit.core.errors import HepfitError
from hepfit.data.readers.block_reader import BlockReader
from hepfit.data.readers.columns import from_numpy, unreadable
from hepfit.data.readers.guard import DamageError
from hepfit.expr import Column

_CHECKSUM_BYTES = 8


class RNTupleReader(BlockReader):
    """The members of records are named ``outer.inner``."""

    def __init__(self, ntuple: Any, size: int) -> None:
        self._ntuple, self._fields = ntuple, ntuple.field_records
        self._columns: dict[int, list[Any]] = {}
        for column in ntuple.column_records:
            self._columns.setdefault(column.field_id, []).append(column)
        parents = {f.parent_field_id for i, f in enumerate(self._fields) if f.parent_field_id != i}
        self._places: dict[str, list[list[int]]] = {}
        for leaf in range(len(self._fields)):
            if leaf not in parents:
                chain = self._chain(leaf)
                self._places.setdefault(self._name(chain), []).append(chain)
        for name, chains in list(self._places.items()):  # as members of two base classes
            if len(chains) > 1:
                self._places |= {f"{name}#{n}": [chain] for n, chain in enumerate(chains, 1)}
        counts = (cluster.num_entries for cluster in ntuple.cluster_summaries)
        super().__init__([0, *accumulate(counts)], size)

    def _chain(self, field: int) -> list[int]:
        """The fields from the top down to this one."""
        parent = self._fields[field].parent_field_id
        return [field] if parent == field else [*self._chain(parent), field]

    def _name(self, chain: list[int]) -> str:
        """Without the unnamed levels: a collection's items, a variant's kinds, and base classes."""
        fields = [self._fields[index] for index in chain]
        named = [
            field.field_name
            for parent, field in pairwise(fields)
            if parent.struct_role == Role.RECORD and not field.field_name.startswith(":")
        ]
        return ".".join([fields[0].field_name, *named])

    def _decode(self, branches: Sequence[str], blocks: range) -> dict[str, Column]:
        load = cache(partial(self._load, blocks))  # a collection's offsets serve all its members
        entries = self._edges[blocks.stop] - self._edges[blocks.start]
        columns = {}
        for name in branches:
            chain, *others = self._places[name]
            columns[name] = self._column(name, chain, load, entries, 1)
            if others:
                choices = " or ".join(f"`{name}#{n + 1}`" for n in range(len(others) + 1))
                raise HepfitError(f"several fields are named '{name}'; write {choices}")
        return columns

    def _column(self, name: str, chain: list[int], load: Any, count: int, per_entry: int) -> Column:
        """``count`` items of the chain's first field. ``per_entry`` is 0 in a list."""
        field, below = self._fields[chain[0]], chain[1:]
        source = chain[0] if field.source_field_id is None else field.source_field_id
        stored = [column.idx for column in self._columns.get(source, ()) if column.repr_idx == 0]
        if field.struct_role == Role.COLLECTION and below:
            offsets = load(stored[0], per_entry).astype(np.int64, copy=False)
            items = self._column(name, below, load, int(offsets[-1]), 0)
            if field.type_name.startswith(("std::optional", "std::unique_ptr")):
                return _optional(items, offsets)
            return Column(items.values, (offsets, *items.offsets), items.present)
        if field.struct_role not in (Role.LEAF, Role.RECORD) or not (below or stored):
            raise unreadable(name, field.type_name)
        size = field.repetition or 1
        if below:
            items = self._column(name, below, load, count * size, per_entry * size)
        elif "RNTupleCardinality" in field.type_name:
            items = Column(np.diff(load(stored[0], per_entry)))
        elif len(stored) == 2:
            items = Column(_strings(load(stored[0], per_entry), load(stored[1], 0)))
        else:
            values = load(stored[0], per_entry * size)
            # uproot reads it as unsigned, but a TTree's Char_t, and ROOT on x86, have a sign.
            items = from_numpy(name, values.view(np.int8) if field.type_name == "char" else values)
        if not field.repetition:
            return items
        offsets = np.arange(count + 1, dtype=np.int64) * size
        return Column(items.values, (offsets, *items.offsets), items.present)

    def _load(self, blocks: range, index: int, per_entry: int) -> NDArray[Any]:
        column = self._ntuple.column_records[index]
        for representation in self._columns[column.field_id]:
            self._verify(representation.idx, blocks)
        # A field that was added while the file was written is zero in the entries before.
        start, stop = (self._edges[edge] * per_entry for edge in (blocks.start, blocks.stop))
        padding = min(max(abs(column.first_element_index), start), stop) - start
        return self._ntuple.read_cluster_range(index, blocks.start, blocks.stop, padding)  # type: ignore[no-any-return]

    def _verify(self, index: int, blocks: range) -> None:
        for block in blocks:
            columns = self._ntuple.page_link_list[block]
            for page in columns[index].pages if index < len(columns) else ():
                if page.has_checksum:
                    start = page.locator.offset
                    stop = start + page.locator.num_bytes + _CHECKSUM_BYTES
                    stored = memoryview(self._ntuple.file.source.chunk(start, stop).raw_data)
                    checksum = int.from_bytes(stored[-_CHECKSUM_BYTES:], "little")
                    if xxhash.xxh3_64_intdigest(stored[:-_CHECKSUM_BYTES]) != checksum:
                        raise DamageError(f"the page at byte {start} fails its checksum")


def _optional(items: Column, offsets: NDArray[np.int64]) -> Column:
    """From lists of one item or none. A missing list counts as an empty one."""
    if items.offsets:
        return Column(items.values, (items.offsets[0][offsets], *items.offsets[1:]), items.present)
    present = np.diff(offsets) > 0
    values = np.zeros(len(present), items.values.dtype)
    values[present] = items.values
    if items.present is not None:
        present[present.copy()] = items.present
    return Column(values, present=present)


def _strings(offsets: NDArray[Any], characters: NDArray[Any]) -> NDArray[np.str_]:
    text = characters.tobytes()
    spans = pairwise(offsets.tolist())
    return np.array([text[start:stop].decode(errors="replace") for start, stop in spans], dtype=str)
