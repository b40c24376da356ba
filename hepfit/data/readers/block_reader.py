"""Formats that can only be decoded in whole blocks: RNTuple clusters, Parquet row groups."""

from abc import abstractmethod
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from hepfit.data.readers import Reader
from hepfit.data.readers.columns import sharing_offsets
from hepfit.expr import Column


class BlockReader(Reader):
    """Keeps the blocks last decoded, so that reading a large one in pieces decodes it once."""

    def __init__(self, edges: list[int], size: int) -> None:
        self._edges, self.entries, self.size = edges, edges[-1], size
        self._held: tuple[int, int, dict[str, Column]] = (0, 0, {})

    @abstractmethod
    def _decode(self, branches: Sequence[str], blocks: range) -> dict[str, Column]:
        """The blocks' entries, joined. Without blocks: empty columns."""

    def boundaries(self, branches: Sequence[str]) -> list[int]:
        return sorted(set(self._edges))

    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, Column]:
        if start == stop or not branches:
            return self._decode(branches, range(0))
        low, high, columns = self._held
        if not (low <= start and stop <= high and columns.keys() >= set(branches)):
            self._held, columns = (0, 0, {}), {}  # frees them before the next are made
            first, last = bisect_right(self._edges, start) - 1, bisect_left(self._edges, stop)
            low, high = self._edges[first], self._edges[last]
            columns = self._decode(branches, range(first, last))
        self._held = (low, high, columns) if stop < high else (0, 0, {})
        return sharing_offsets(
            {name: columns[name].events(start - low, stop - low) for name in branches}
        )

    def close(self) -> None:
        self._held = (0, 0, {})
