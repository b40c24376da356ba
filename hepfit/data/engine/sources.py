"""What a sample's ``files`` resolve to: inputs that any thread or worker can open."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from hepfit.core.errors import HepfitError
from hepfit.data.file_lists import InFolder, find_files
from hepfit.data.readers import Reader, ReadOptions
from hepfit.data.readers.opening import FileReader, linked_files
from hepfit.data.readers.remote import is_url

if TYPE_CHECKING:
    from hepfit.data.sample_spec import SampleSpec

MEMORY = "<memory>"
Stamp = tuple[str, int, int, int]


@dataclass(frozen=True)
class Source:
    """One file, URL or table in memory, with its friends.

    ``stamp`` is a local file's real path, size and times of change when it was found. ``linked``
    has those of the other files that hold its entries, or is None if they cannot all be found.
    """

    path: str
    options: ReadOptions = field(default_factory=ReadOptions)
    stamp: Stamp | None = None
    linked: tuple[Stamp, ...] | None = ()
    friends: tuple[tuple[str, "Source"], ...] = ()
    memory: "_Memory | None" = field(default=None, repr=False)

    @property
    def size(self) -> int | None:
        """Bytes on a local disk."""
        return self.stamp[1] if self.stamp else None

    @property
    def identity(self) -> tuple[Any, ...] | None:
        """All that determines the entries, or None where a change could go unnoticed."""
        friends = tuple((name, friend.identity) for name, friend in self.friends)
        if None in (self.stamp, self.linked, *(identity for _, identity in friends)):
            return None
        return self.stamp, self.linked, tuple(self.options), friends

    @property
    def other_files(self) -> list[Stamp]:
        """The local files besides ``path`` that are read with it."""
        of_friends = (one for _, f in self.friends for one in (f.stamp, *f.other_files))
        return [one for one in (*(self.linked or ()), *of_friends) if one and one != self.stamp]

    def open(self) -> Reader:
        if self.friends:
            from hepfit.data.readers.friends import JoinedReader

            return JoinedReader(replace(self, friends=()), dict(self.friends))
        if self.memory is not None:
            from hepfit.data.readers.memory import MemoryReader

            return MemoryReader(self.memory.data)
        return FileReader(self.path, self.options)


@dataclass(frozen=True, eq=False)
class _Memory:
    """Lets a source hold arrays, which can be neither hashed nor compared."""

    data: Any


def is_in_memory(files: Any) -> bool:
    """Whether ``files`` is a DataFrame, an Awkward or structured array, or a dict of arrays."""
    if isinstance(files, Mapping):
        return not any(isinstance(value, str | os.PathLike) for value in files.values())
    return (
        hasattr(files, "columns")
        or hasattr(files, "layout")
        or bool(getattr(getattr(files, "dtype", None), "names", None))
    )


def sources_of(sample: "SampleSpec") -> tuple[list[Source], tuple[str, ...]]:
    """A sample's inputs in order, each once, and a warning for each that was listed again."""
    lines = (int(sample.lines[0]), int(sample.lines[1])) if sample.lines else None
    options = ReadOptions(
        sample.tree, sample.delimiter, sample.decimal, sample.skip_rows, sample.header, lines
    )
    listed = _sources(sample.files, options)
    distinct = _distinct(listed)
    _refuse_nested(distinct)
    times = Counter(map(_place, listed))
    warnings = tuple(
        f"{source.path} is listed {times[_place(source)]} times, and is read once"
        for source in distinct
        if times[_place(source)] > 1
    )
    for name, friend in sample.friends.items():
        try:
            partners = _partners(friend, distinct, options)
        except HepfitError as error:
            raise HepfitError(str(error), key=("friends", name)) from None
        distinct = [
            replace(source, friends=(*source.friends, (name, partner)))
            for source, partner in zip(distinct, partners, strict=True)
        ]
    return distinct, warnings


def _refuse_nested(sources: list[Source]) -> None:
    """A glob may match a virtual dataset's file along with its sources."""
    paths = {_place(source): source.path for source in sources}
    for source in sources:
        if inner := [paths[place] for place, *_ in source.other_files if place in paths]:
            raise HepfitError(
                f"{source.path} takes its entries from {inner[0]}, which is listed too; "
                "leave one of them out, or the entries count twice",
                key=("files",),
            )


def _partners(friend: Any, sources: list[Source], options: ReadOptions) -> list[Source]:
    """The friend of each source, paired in order."""
    if not isinstance(friend, Mapping) or (is_in_memory(friend) and "files" not in friend):
        friend = {"files": friend}
    if unknown := friend.keys() - {"files", "tree"}:
        raise HepfitError(f"a friend has 'files' and 'tree', not '{min(unknown)}'")
    tree = friend.get("tree")
    if friend.get("files") is None:
        if tree is None or sources[0].memory:
            raise HepfitError("a friend needs 'files', or a 'tree' in the sample's own files")
        return [replace(source, options=ReadOptions(tree), friends=()) for source in sources]
    own = ReadOptions(tree) if tree else ReadOptions(options.tree, tree_is_hint=True)
    partners = _distinct(_sources(friend["files"], own))
    if len(partners) != len(sources):
        raise HepfitError(
            f"the sample has {len(sources)} files and its friend {len(partners)}; "
            "they are paired in order, so there must be one for each"
        )
    return partners


def _sources(files: Any, options: ReadOptions) -> list[Source]:
    data = files.files if isinstance(files, InFolder) else files
    if is_in_memory(data):
        return [Source(MEMORY, memory=_Memory(data))]
    return [Source(path, options, _stamp(path), _linked(path)) for path in find_files(files)]


def _stamp(path: str) -> Stamp | None:
    if is_url(path) or not os.path.exists(path):
        return None
    status = os.stat(path)
    # The change time also catches a replacement that keeps the modification time (cp -p, rsync).
    return os.path.realpath(path), status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _linked(path: str) -> tuple[Stamp, ...] | None:
    try:
        stamps = [] if is_url(path) else [_stamp(other) for other in linked_files(path)]
    except HepfitError:
        return None  # named when the file is read
    return tuple(dict.fromkeys(filter(None, stamps))) if all(stamps) else None


def _place(source: Source) -> str:
    return source.stamp[0] if source.stamp else source.path


def _distinct(sources: list[Source]) -> list[Source]:
    first: dict[str, Source] = {}
    for source in sources:
        first.setdefault(_place(source), source)
    return list(first.values())
