"""One reader per file format, all behind ``Reader``."""

import os
from collections.abc import Sequence
from typing import IO, TYPE_CHECKING, Protocol

from hepfit.core.errors import HepfitError, suggest

if TYPE_CHECKING:
    from hepfit.expr import Column


class BadFileError(HepfitError):
    """A file is damaged, truncated or out of reach. Not being a mistake, it may be skipped."""


class Reader(Protocol):
    """One open input, used by one thread. Whatever is wrong with it raises HepfitError."""

    entries: int
    size: int  # bytes

    def has(self, branch: str) -> bool: ...

    def branches(self) -> list[str]:
        """Every name. May be slow: it serves messages and listings."""

    def boundaries(self, branches: Sequence[str]) -> list[int]:
        """Rising entry numbers, from 0 to ``entries``, at which a read can start cheaply."""

    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, "Column"]:
        """The entries [start, stop). With start == stop: empty columns of the right types."""

    def close(self) -> None: ...


def choose_tree(path: str, trees: Sequence[str], wanted: str | None, is_hint: bool = False) -> str:
    """The tree or dataset to read. A hint gives way to the only one in the file."""
    if wanted is not None and (name := wanted.strip("/")) in trees:
        return name
    if len(trees) == 1 and (wanted is None or is_hint):
        return trees[0]
    if wanted is None:
        raise HepfitError(f"{path} has several trees ({', '.join(trees)}); choose one with 'tree'")
    raise HepfitError(f"{path} has no tree '{wanted}'{suggest(wanted, trees)}", key=("tree",))


def even_boundaries(entries: int, step: int = 10_000) -> list[int]:
    """For inputs that can be read from any entry."""
    return [*range(0, entries, step), entries]


def size_of(stream: IO[bytes]) -> int:
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    return size
