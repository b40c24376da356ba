"""TTrees and TNtuples."""

import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import wraps
from typing import Any, Concatenate, NamedTuple, ParamSpec, TypeVar

import numpy as np
import uproot
from numpy.typing import NDArray
from uproot.interpretation.identify import UnknownInterpretation
from uproot.interpretation.objects import CannotBeAwkward

from hepfit.core.errors import HepfitError
from hepfit.data.readers import Reader
from hepfit.data.readers.baskets import Baskets, plain_dtype
from hepfit.data.readers.columns import (
    FieldPath,
    from_awkward,
    from_numpy,
    leaves_of,
    sharing_offsets,
    unreadable,
)
from hepfit.data.readers.guard import shows_damage
from hepfit.data.readers.lazy_tree import LazyTree, WholeTree
from hepfit.expr import Column

Arguments = ParamSpec("Arguments")
Outcome = TypeVar("Outcome")


class _Leaf(NamedTuple):
    """A branch, or a field of the records in it."""

    branch: Any
    fields: FieldPath
    spellings: tuple[str, ...]  # from the shortest to the whole path


def _falling_back(
    method: Callable[Concatenate["TTreeReader", Arguments], Outcome],
) -> Callable[Concatenate["TTreeReader", Arguments], Outcome]:
    """The quick ways rest on uproot's internals. Where one fails, the next plainer one is tried."""

    @wraps(method)
    def call(reader: "TTreeReader", /, *args: Arguments.args, **named: Arguments.kwargs) -> Outcome:
        while True:
            try:
                return method(reader, *args, **named)
            except (HepfitError, MemoryError, OSError):
                raise
            except Exception as error:
                if shows_damage(error) or not reader.slow_down():
                    raise

    return call


class TTreeReader(Reader):
    """A nested branch answers to its own name and to its path, joined by dots or by slashes."""

    def __init__(self, key: Any, size: int) -> None:
        self._key, self.size = key, size
        self._is_lazy = self._reads_baskets = True
        self._open()

    def slow_down(self) -> bool:
        """Give up parsing branches lazily, or else reading baskets. False if both are given up."""
        if self._is_lazy:
            self._is_lazy = False
            self._open()
        elif self._reads_baskets:
            self._reads_baskets = False
        else:
            return False
        return True

    @_falling_back
    def _open(self) -> None:
        self._tree = LazyTree(self._key) if self._is_lazy else WholeTree(self._key)
        self.entries = self._tree.entries
        self._top = {name: index for index, name in reversed(list(enumerate(self._tree.names)))}
        self._found: dict[str, list[_Leaf]] = {}
        self._baskets: dict[int, Baskets] = {}

    @_falling_back
    def has(self, branch: str) -> bool:
        return bool(self._find(branch))

    @_falling_back
    def branches(self) -> list[str]:
        tops = map(self._tree.branch, range(len(self._tree.names)))
        leaves = [leaf for top in tops for leaf in _leaves_under(top) if _is_plain(leaf)]
        uses = Counter(spelling for leaf in leaves for spelling in leaf.spellings)
        return [
            next((name for name in leaf.spellings if uses[name] == 1), leaf.spellings[-1])
            for leaf in leaves
        ]

    @_falling_back
    def boundaries(self, branches: Sequence[str]) -> list[int]:
        edges = [set(self._baskets_of(name).edges) for name in branches]
        if not edges:
            return sorted({0, self.entries})
        # Without clusters, baskets seldom end together; one cut in two is kept for the next read.
        common = set.intersection(*edges)
        chosen = common if len(common) > 2 else min(edges, key=len)
        return sorted({0, self.entries, *(edge for edge in chosen if edge < self.entries)})

    @_falling_back
    def read(self, branches: Sequence[str], start: int, stop: int) -> dict[str, Column]:
        by_counter: dict[int, NDArray[np.int64]] = {}
        columns = {}
        for name in branches:
            branch, fields, _ = self._leaf(name)
            baskets = self._baskets_of(name)
            if baskets.dtype is None or not self._reads_baskets:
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
            if not found and (numbered := re.fullmatch(r"(.+)#([1-9][0-9]*)", name)):
                self._found[name] = self._at_path(numbered[1])[int(numbered[2]) - 1 :][:1]
        return self._found[name]

    def _at_path(self, path: str) -> list[_Leaf]:
        """ROOT lets branches share even their whole path. PATH#2 is the second of them."""
        tops = map(self._tree.branch, self._tree.mentioning(re.split(r"[./]", path)[0]))
        return [leaf for top in tops for leaf in _leaves_under(top) if leaf.spellings[-1] == path]

    def _leaf(self, name: str) -> _Leaf:
        if len(found := self._find(name)) > 1:
            paths = [leaf.spellings[-1] for leaf in found]
            choices = " or ".join(
                f"`{path}#{paths[: place + 1].count(path)}`"
                if paths.count(path) > 1
                else f"`{path}`"
                for place, path in enumerate(paths[:4])
            )
            raise HepfitError(f"several branches are named '{name}'; write {choices}")
        return found[0]

    def _baskets_of(self, name: str) -> Baskets:
        leaf = self._leaf(name)
        branch = leaf.branch
        if id(branch) not in self._baskets:
            if isinstance(branch.interpretation, uproot.AsGrouped | UnknownInterpretation):
                raise _no_column(name, branch)
            if branch.num_entries != self.entries:
                raise HepfitError(
                    f"'{name}' has {branch.num_entries} entries, but its tree has {self.entries}"
                )
            self._baskets[id(branch)] = Baskets(branch)
        if not leaf.fields and _fields_of(branch) != [()]:
            raise _no_column(name, branch)
        return self._baskets[id(branch)]


def _through_awkward(name: str, branch: Any, start: int, stop: int) -> Any:
    import awkward as ak

    try:
        form = branch.interpretation.awkward_form(branch.file)
        if start == stop:
            return ak.Array(form.length_zero_array())
        return branch.array(entry_start=start, entry_stop=stop, array_cache=None)
    except (CannotBeAwkward, NotImplementedError):
        raise unreadable(name, branch.typename) from None
    except uproot.DeserializationError:
        # Not a file to skip: with some C++ types, every file would be.
        raise HepfitError(
            f"cannot decode '{name}': uproot does not know {branch.typename}, or it is damaged"
        ) from None


def _fields_of(branch: Any) -> list[FieldPath]:
    if (dtype := plain_dtype(branch)) is not None:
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
