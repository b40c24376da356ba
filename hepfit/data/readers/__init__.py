"""One reader per file format, all behind ``Reader``."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Protocol

from hepfit.expr import Column

if TYPE_CHECKING:
    from hepfit.data.sample import Sample


class Reader(Protocol):
    """One open input, used by one thread. Whatever is wrong with it raises HepfitError."""

    entries: int
    size: int  # bytes

    def has(self, branch: str) -> bool: ...

    def branches(self) -> list[str]:
        """Every name. May be slow: it serves messages and listings."""

    def boundaries(self, branches: Sequence[str]) -> list[int]:
        """Rising entry numbers, from 0 to ``entries``, at which a read can start cheaply."""

    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, Column]:
        """The entries [start, stop). With start == stop: empty columns of the right types."""

    def close(self) -> None: ...


def open_reader(sample: "Sample", path: str) -> Reader:
    from hepfit.data.readers.root import RootReader

    return RootReader(path, sample.tree)
