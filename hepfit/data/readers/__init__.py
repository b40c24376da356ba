"""One reader per file format, all behind ``Reader``."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING, Any, NamedTuple

from hepfit.core.errors import HepfitError, suggest

if TYPE_CHECKING:
    from hepfit.expr import Column


class BadFileError(HepfitError):
    """A file is damaged, truncated or out of reach. Not being a mistake, it may be skipped."""


@contextmanager
def catching_mistakes() -> Iterator[list[HepfitError]]:
    """A list that gets the error which ends the block, unless that is a bad file's."""
    caught: list[HepfitError] = []
    try:
        yield caught
    except BadFileError:
        raise
    except HepfitError as error:
        caught.append(error)


class ReadOptions(NamedTuple):
    """How to read a file. With ``tree_is_hint``, its only tree serves if it lacks ``tree``."""

    tree: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    skip_rows: int | None = None
    header: bool | None = None
    lines: tuple[int, int] | None = None
    tree_is_hint: bool = False


class Reader(ABC):
    """One open input, used by one thread. Whatever is wrong with it raises HepfitError."""

    entries: int
    size: int  # bytes
    is_divisible = True  # False where a job for a part of the entries would parse them all
    _places: Mapping[str, Any]  # where each branch is stored

    def has(self, branch: str) -> bool:
        return branch in self._places

    def has_exactly(self, branch: str) -> bool:
        """Whether it has the branch in that very letter case."""
        return self.has(branch)

    def branches(self) -> list[str]:
        """Every name. May be slow: it serves messages and listings."""
        return list(self._places)

    def boundaries(self, branches: Sequence[str]) -> list[int]:
        """Rising entry numbers, from 0 to ``entries``, at which a read can start cheaply."""
        return [*range(0, self.entries, 10_000), self.entries]

    @abstractmethod
    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, "Column"]:
        """The entries [start, stop). With start == stop: empty columns of the right types."""

    def close(self) -> None:  # noqa: B027
        """Free what is held."""


def choose_tree(path: str, trees: Sequence[str], wanted: str | None, is_hint: bool = False) -> str:
    """The tree or dataset to read. A hint gives way to the only one in the file."""
    if wanted is not None and (name := wanted.strip("/")) in trees:
        return name
    if len(trees) == 1 and (wanted is None or is_hint):
        return trees[0]
    if wanted is None:
        raise HepfitError(f"{path} has several trees ({', '.join(trees)}); choose one with 'tree'")
    raise HepfitError(f"{path} has no tree '{wanted}'{suggest(wanted, trees)}", key=("tree",))


def size_of(stream: IO[bytes]) -> int:
    size = stream.seek(0, os.SEEK_END)
    stream.seek(0)
    return size
