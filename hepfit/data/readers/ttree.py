"""TTrees and TNtuples."""

import queue
import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import uproot
from numpy.typing import NDArray
from uproot.interpretation.identify import UnknownInterpretation
from uproot.interpretation.objects import CannotBeAwkward
from uproot.models.TBasket import Model_TBasket

from hepfit.core.errors import HepfitError
from hepfit.data.readers import Reader
from hepfit.data.readers.columns import (
    FieldPath,
    from_awkward,
    from_numpy,
    leaves_of,
    sharing_offsets,
    unreadable,
)
from hepfit.data.readers.lazy_tree import LazyTree
from hepfit.expr import Column


class _Leaf(NamedTuple):
    """A branch, or a field of the records in it."""

    branch: Any
    fields: FieldPath
    spellings: tuple[str, ...]  # from the shortest to the whole path


class TTreeReader(Reader):
    """A nested branch answers to its own name and to its path, joined by dots or by slashes."""

    def __init__(self, key: Any, size: int) -> None:
        self._tree = LazyTree(key)
        self.entries, self.size = self._tree.entries, size
        self._top = {name: index for index, name in reversed(list(enumerate(self._tree.names)))}
        self._found: dict[str, list[_Leaf]] = {}
        self._baskets: dict[int, _Baskets] = {}

    def has(self, branch: str) -> bool:
        return bool(self._find(branch))

    def branches(self) -> list[str]:
        tops = map(self._tree.branch, range(len(self._tree.names)))
        leaves = [leaf for top in tops for leaf in _leaves_under(top) if _is_plain(leaf)]
        uses = Counter(spelling for leaf in leaves for spelling in leaf.spellings)
        return [
            next((name for name in leaf.spellings if uses[name] == 1), leaf.spellings[-1])
            for leaf in leaves
        ]

    def boundaries(self, branches: Sequence[str]) -> list[int]:
        edges = [set(self._baskets_of(name).edges) for name in branches]
        if not edges:
            return sorted({0, self.entries})
        # Without clusters, baskets seldom end together; one cut in two is kept for the next read.
        common = set.intersection(*edges)
        chosen = common if len(common) > 2 else min(edges, key=len)
        return sorted({0, self.entries, *(edge for edge in chosen if edge < self.entries)})

    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, Column]:
        by_counter: dict[int, NDArray[np.int64]] = {}
        columns = {}
        for name in branches:
            branch, fields, _ = self._leaf(name)
            baskets = self._baskets_of(name)
            if baskets.dtype is None:
                array = _through_awkward(name, branch, start, stop)
                columns[name] = from_awkward(name, array[fields] if fields else array)
            else:
                values, offsets = baskets.read(start, stop, by_counter)
                columns[name] = from_numpy(name, values[fields[0]] if fields else values, offsets)
        return sharing_offsets(columns)

    def close(self) -> None:
        self._baskets.clear()

    def _find(self, name: str) -> list[_Leaf]:
        if name not in self._found:
            word = re.split(r"[./]", name)[0]
            tops = [self._top[name]] if name in self._top else self._tree.mentioning(word)
            leaves = (leaf for top in tops for leaf in _leaves_under(self._tree.branch(top)))
            found = [leaf for leaf in leaves if name in leaf.spellings]
            self._found[name] = [leaf for leaf in found if leaf.spellings[-1] == name][:1] or found
        return self._found[name]

    def _leaf(self, name: str) -> _Leaf:
        if len(found := self._find(name)) > 1:
            choices = " or ".join(f"`{leaf.spellings[-1]}`" for leaf in found[:4])
            raise HepfitError(f"several branches are named '{name}'; write {choices}")
        return found[0]

    def _baskets_of(self, name: str) -> "_Baskets":
        leaf = self._leaf(name)
        branch = leaf.branch
        if id(branch) not in self._baskets:
            if isinstance(branch.interpretation, uproot.AsGrouped | UnknownInterpretation):
                raise _no_column(name, branch)
            if branch.num_entries != self.entries:
                raise HepfitError(
                    f"'{name}' has {branch.num_entries} entries, but its tree has {self.entries}"
                )
            self._baskets[id(branch)] = _Baskets(branch)
        if not leaf.fields and _fields_of(branch) != [()]:
            raise _no_column(name, branch)
        return self._baskets[id(branch)]


class _Baskets:
    """Reads a branch of numbers, or of lists of them, with one copy: into native byte order."""

    def __init__(self, branch: Any) -> None:
        self._branch, self.edges = branch, branch.entry_offsets
        self._is_jagged = isinstance(branch.interpretation, uproot.AsJagged)
        self.dtype = _plain_dtype(branch)
        has_counter = self._is_jagged and not branch.interpretation.header_bytes
        self._counter = branch.count_leaf if has_counter else None
        self._unfinished: dict[int, Any] = {}

    def read(
        self, start: int, stop: int, by_counter: dict[int, NDArray[np.int64]]
    ) -> tuple[NDArray[Any], tuple[NDArray[np.int64], ...]]:
        """``by_counter`` holds the offsets of the collections met so far in this range."""
        assert self.dtype is not None
        native = self.dtype.base.newbyteorder("=")
        parts, levels = [np.empty((0, *self.dtype.shape), native)], []
        for number, array in self._arrays(start, stop):
            low, high = max(start - self.edges[number], 0), stop - self.edges[number]
            if self._is_jagged:
                levels.append(array.offsets[low : high + 1])
                array, low, high = array.content, levels[-1][0], levels[-1][-1]
            parts.append(array[low:high])
        values = np.concatenate(parts, dtype=native)
        if not self._is_jagged:
            return values, ()
        offsets = by_counter.get(id(self._counter))
        if offsets is None or offsets[-1] != len(values):
            offsets = _joined(levels)
            if self._counter is not None:
                by_counter[id(self._counter)] = offsets
        return values, (offsets,)

    def _arrays(self, start: int, stop: int) -> list[tuple[int, Any]]:
        if start == stop:
            return []
        branch, file = self._branch, self._branch.file
        numbers = range(bisect_right(self.edges, start) - 1, bisect_left(self.edges, stop))
        arrays = {n: self._unfinished[n] for n in numbers if n in self._unfinished}
        on_disk = len(self.edges) - 1 - len(branch.embedded_baskets)
        seeks, sizes = branch.member("fBasketSeek"), branch.member("fBasketBytes")
        spans = {
            n: (int(seeks[n]), int(seeks[n]) + int(sizes[n]))
            for n in numbers
            if n < on_disk and n not in arrays
        }
        # One request for them all, which matters on a network.
        fetched = file.source.chunks(list(spans.values()), queue.Queue()) if spans else []
        chunks = {chunk.start: chunk for chunk in fetched}
        for number in numbers:
            if number in spans:
                chunk, context = chunks.pop(spans[number][0]), {"basket_num": number}
                cursor = uproot.Cursor(chunk.start)
                basket = Model_TBasket.read(chunk, cursor, context, file, file, branch)
                arrays[number] = self._decoded(basket, number)
            elif number not in arrays:
                arrays[number] = self._decoded(branch.basket(number), number)
        last = numbers[-1]
        self._unfinished = {last: arrays[last]} if stop < self.edges[last + 1] else {}
        return [(number, arrays[number]) for number in numbers]

    def _decoded(self, basket: Any, number: int) -> Any:
        branch, offsets = self._branch, basket.byte_offsets
        if self._is_jagged and offsets is None:
            # ROOT may leave the offsets out, and the counter's baskets end elsewhere.
            counts = branch.count_branch.array(
                entry_start=self.edges[number], entry_stop=self.edges[number + 1], library="np"
            )
            offsets = np.r_[0, np.cumsum(counts, dtype=np.int64)] * self.dtype.itemsize  # type: ignore[union-attr]
        array = branch.interpretation.basket_array(
            basket.data, offsets, basket, branch, branch.context, basket.member("fKeylen"), None, {}
        )
        expected = self.edges[number + 1] - self.edges[number]
        if len(array) != expected or (self._is_jagged and not _rises(array.offsets)):
            raise ValueError(f"basket {number} of '{branch.name}' does not hold its entries")
        return array


def _rises(offsets: NDArray[Any]) -> bool:
    return bool(offsets[0] == 0 and (offsets[1:] >= offsets[:-1]).all())


def _joined(levels: list[NDArray[Any]]) -> NDArray[np.int64]:
    offsets = np.zeros(sum(len(level) - 1 for level in levels) + 1, dtype=np.int64)
    done = 0
    for level in levels:
        shift = offsets[done] - level[0]
        np.add(level[1:], shift, out=offsets[done + 1 : done + len(level)])
        done += len(level) - 1
    return offsets


def _plain_dtype(branch: Any) -> np.dtype[Any] | None:
    """The type of a branch's items, if its baskets hold them just as NumPy would."""
    item = branch.interpretation
    item = item.content if isinstance(item, uproot.AsJagged) else item
    return item.from_dtype if type(item) is uproot.AsDtype else None


def _through_awkward(name: str, branch: Any, start: int, stop: int) -> Any:
    import awkward as ak

    try:
        if start == stop:
            return ak.Array(branch.interpretation.awkward_form(branch.file).length_zero_array())
        return branch.array(entry_start=start, entry_stop=stop, array_cache=None)
    except (CannotBeAwkward, NotImplementedError):
        raise unreadable(name, branch.typename) from None
    except uproot.DeserializationError:
        # Not a file to skip: with some C++ types, every file would be.
        raise HepfitError(
            f"cannot decode '{name}': uproot does not know {branch.typename}, or it is damaged"
        ) from None


def _fields_of(branch: Any) -> list[FieldPath]:
    if (dtype := _plain_dtype(branch)) is not None:
        return [(name,) for name in dtype.base.names or ()] or [()]
    if isinstance(branch.interpretation, uproot.AsGrouped | UnknownInterpretation):
        return [()]
    try:
        return list(leaves_of(branch.interpretation.awkward_form(branch.file)))
    except (CannotBeAwkward, NotImplementedError, UnknownInterpretation):
        return [()]


def _leaves_under(
    branch: Any, dotted: str = "", path: str = "", parent: str = ""
) -> Iterator[_Leaf]:
    name = branch.name
    bare = re.sub(r"(\[\d+\])+$", "", name)  # a member array is stored as hits[3]
    # A branch's name may or may not repeat those of the branches above it.
    own = bare.rstrip(".").removeprefix(f"{dotted}.").removeprefix(f"{parent}.")
    dotted = f"{dotted}.{own}" if dotted else own
    path = f"{path}/{name}" if path else name
    for fields in dict.fromkeys([(), *_fields_of(branch)]):
        spellings = (".".join((start, *fields)) for start in (bare, dotted, name, path))
        *short, whole = spellings
        yield _Leaf(branch, fields, (*dict.fromkeys(s for s in short if s != whole), whole))
    for child in branch.branches:
        yield from _leaves_under(child, dotted, path, bare.rstrip("."))


def _is_plain(leaf: _Leaf) -> bool:
    """Whether it is a column itself, and not a group of them."""
    is_group = isinstance(leaf.branch.interpretation, uproot.AsGrouped)
    return bool(leaf.fields) or (not is_group and _fields_of(leaf.branch) == [()])


def _no_column(name: str, branch: Any) -> HepfitError:
    parts = [leaf.spellings[0] for leaf in _leaves_under(branch) if _is_plain(leaf)]
    if parts := [part for part in parts if part != branch.name]:
        return HepfitError(f"'{name}' has several parts; name one, such as {', '.join(parts[:6])}")
    return unreadable(name, branch.typename)
