"""A tree joined, entry by entry, with others that hold more branches."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Protocol

from hepfit.core.errors import HepfitError, under
from hepfit.data.readers import Reader
from hepfit.data.readers.columns import sharing_offsets
from hepfit.expr import Column


class Openable(Protocol):
    @property
    def path(self) -> str: ...

    def open(self) -> Reader: ...


class JoinedReader(Reader):
    """A bare name is the main tree's, or else a friend's. ``FRIEND.name`` is that friend's."""

    def __init__(self, main: Openable, friends: Mapping[str, Openable]) -> None:
        with ExitStack() as resources:
            self._main = resources.enter_context(closing(main.open()))
            self.entries, self.size = self._main.entries, self._main.size
            self.is_divisible = self._main.is_divisible
            self._friends: dict[str, Reader] = {}
            for name, friend in friends.items():
                with under("friends", name):
                    reader = self._friends[name] = resources.enter_context(closing(friend.open()))
                    if reader.entries != self.entries:
                        raise HepfitError(
                            f"{main.path} has {self.entries} entries, "
                            f"but its friend {friend.path} has {reader.entries}"
                        )
            self._resources = resources.pop_all()

    def has(self, branch: str) -> bool:
        return bool(self._owners(branch))

    def branches(self) -> list[str]:
        names = dict.fromkeys(self._main.branches())
        for friend, reader in self._friends.items():
            names |= {
                f"{friend}.{name}" if name in names else name: None for name in reader.branches()
            }
        return list(names)

    def boundaries(self, branches: Sequence[str]) -> list[int]:
        # Files written apart seldom share boundaries, so follow the one that is read the most.
        reader, names = max(
            self._by_reader(branches).items(),
            key=lambda item: len(item[1]),
            default=(self._main, {}),
        )
        return reader.boundaries(list(names.values()))

    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, Column]:
        columns: dict[str, Column] = {}
        for reader, names in self._by_reader(branches).items():
            own = reader.read(list(dict.fromkeys(names.values())), start, stop)
            columns |= {name: own[own_name] for name, own_name in names.items()}
        return sharing_offsets(columns)

    def close(self) -> None:
        self._resources.close()

    def _owners(self, branch: str) -> dict[str, tuple[Reader, str]]:
        friend, _, rest = branch.partition(".")
        if friend in self._friends and self._friends[friend].has(rest):
            return {friend: (self._friends[friend], rest)}
        readers = {"": self._main, **self._friends}
        owners = [name for name, one in readers.items() if one.has_exactly(branch)]
        owners = owners or [name for name, one in readers.items() if one.has(branch)]
        return {name: (readers[name], branch) for name in ([""] if "" in owners else owners)}

    def _by_reader(self, branches: Sequence[str]) -> dict[Reader, dict[str, str]]:
        grouped: dict[Reader, dict[str, str]] = {}
        for branch in branches:
            owners = self._owners(branch)
            if len(owners) > 1:
                choices = " or ".join(f"{friend}.{branch}" for friend in owners)
                raise HepfitError(f"several friends have '{branch}'; write {choices}")
            ((reader, name),) = owners.values()
            grouped.setdefault(reader, {})[branch] = name
        return grouped
