"""Reading a TTree's baskets directly, which is quicker than uproot's ``array``."""

import queue
from bisect import bisect_left, bisect_right
from typing import Any

import numpy as np
import uproot
from numpy.typing import NDArray
from uproot.models.TBasket import Model_TBasket

from hepfit.data.readers.guard import DamageError
from hepfit.data.readers.root_keys import check_key


class Baskets:
    """Reads a branch of numbers, or of lists of them, with one copy: into native byte order."""

    def __init__(self, branch: Any) -> None:
        self._branch, self.edges = branch, branch.entry_offsets
        self._is_jagged = isinstance(branch.interpretation, uproot.AsJagged)
        self.dtype = plain_dtype(branch)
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
        # 1.4 to 3 times as quick as zlib. uproot's public ``ZLIB.library`` acts only on writing.
        uproot.compression._decompress_ZLIB.library = "deflate"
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
                check_key(chunk.raw_data, chunk.start, f"basket {number} of '{branch.name}'")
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
            raise DamageError(f"basket {number} of '{branch.name}' does not hold its entries")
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


def plain_dtype(branch: Any) -> np.dtype[Any] | None:
    """The type of a branch's items, if its baskets hold them just as NumPy would."""
    item = branch.interpretation
    item = item.content if isinstance(item, uproot.AsJagged) else item
    return item.from_dtype if type(item) is uproot.AsDtype else None
