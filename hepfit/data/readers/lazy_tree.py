"""A TTree's branches, each parsed when it is first asked for.

uproot parses every branch on opening a tree, which for NanoAOD costs more than reading a small
file's events. Here it parses the tree without them, and then single branches from their place.
"""

import struct
from bisect import bisect_right
from typing import Any

import uproot
from uproot.const import kByteCountMask, kIsReferenced, kMapOffset, kNewClassTag
from uproot.deserialization import read_object_any

_WORD = struct.Struct(">I")
_VERSIONED_HEADER = 6  # a byte count and a class version


class LazyTree:
    """``names`` lists the top-level branches; ``branch`` gives one as uproot's object."""

    def __init__(self, key: Any) -> None:
        self._file = key.file
        self._chunk, cursor = key.get_uncompressed_chunk_cursor()
        self._bytes, self._base = bytes(self._chunk.raw_data), self._chunk.start
        self._origin, self._references = cursor.origin, _References(self)
        self._context = {"breadcrumbs": (), "TKey": key}
        self._loaded: dict[int, Any] = {}
        model = self._file.class_named(key.fClassName)
        self._starts: list[int] = []
        self._tree = model.read(
            self._chunk,
            self._cursor(cursor.index),
            self._context,
            _Skipping(key.file),
            key.file,
            key,
        )
        # A TNtuple keeps its branches in its base class.
        self._owner = next(iter(self._tree.base(uproot.TTree)), self._tree)
        self.entries = int(self._tree.member("fEntries"))
        self._starts = self._items_at(self._tree.member("fBranches").place)
        self.names = [self._name_at(start) for start in self._starts[:-1]]

    def branch(self, index: int) -> Any:
        if index not in self._loaded:
            self._loaded[index] = None  # a reference into the branch at work must not restart it
            cursor, file = self._cursor(self._starts[index]), self._file
            branch = read_object_any(self._chunk, cursor, self._context, file, file, self._owner)
            self._tree.member("fBranches").append(branch)
            self._loaded[index] = branch
        return self._loaded[index]

    def mentioning(self, text: str) -> list[int]:
        """The top-level branches with ``text`` anywhere in their description."""
        found, word = [], text.encode(errors="surrogateescape")
        for index, (start, stop) in enumerate(zip(self._starts, self._starts[1:], strict=False)):
            if self._bytes.find(word, start - self._base, stop - self._base) >= 0:
                found.append(index)
        return found

    def resolve(self, reference: int) -> None:
        """Parse the class name, or the branch around the object, that a reference points at."""
        place = self._origin + reference - kMapOffset
        if not self._starts or not self._starts[0] <= place < self._starts[-1]:
            return
        if self._word(place) == kNewClassTag:
            name = self._cursor(place + 4).classname(self._chunk, self._context)
            self._references[reference] = self._file.class_named(name)
        else:
            self.branch(bisect_right(self._starts, place) - 1)

    def _cursor(self, place: int) -> Any:
        return uproot.Cursor(place, origin=self._origin, refs=self._references)

    def _word(self, place: int) -> int:
        return int(_WORD.unpack_from(self._bytes, place - self._base)[0])

    def _after_tobject(self, place: int) -> int:
        while self._word(place) & kByteCountMask:
            place += _VERSIONED_HEADER
        return place + (12 if self._word(place + 6) & kIsReferenced else 10)

    def _items_at(self, place: int) -> list[int]:
        """Where each item of a TObjArray starts, and where the last one ends."""
        cursor = self._cursor(self._after_tobject(place))
        cursor.string(self._chunk, self._context)
        starts, place = [], cursor.index + 8
        for _ in range(self._word(cursor.index)):
            if (count := self._word(place)) & kByteCountMask:
                starts.append(place)
                place += count & ~int(kByteCountMask)
            place += 4
        return [*starts, place]

    def _name_at(self, place: int) -> str:
        place += 8
        if self._word(place - 4) == kNewClassTag:
            place = self._bytes.index(b"\0", place - self._base) + self._base + 1
        return str(self._cursor(self._after_tobject(place)).string(self._chunk, self._context))


class WholeTree:
    """The same, parsed at once by uproot's public interface. It serves where the other fails."""

    def __init__(self, key: Any) -> None:
        tree = key.get()
        self.entries, self._branches = int(tree.num_entries), tree.branches
        self.names = [branch.name for branch in self._branches]

    def branch(self, index: int) -> Any:
        return self._branches[index]

    def mentioning(self, text: str) -> list[int]:
        return list(range(len(self.names)))


class _References(dict[int, Any]):
    """The classes and objects met so far, by their place. Those not yet met are fetched."""

    def __init__(self, tree: LazyTree) -> None:
        super().__init__()
        self._tree = tree

    def __contains__(self, reference: Any) -> bool:
        if not super().__contains__(reference):
            self._tree.resolve(int(reference))
        return super().__contains__(reference)


class _Skipped(list[Any]):
    """Stands in for a TObjArray, and remembers only where it is."""

    place: int

    @classmethod
    def read(cls, chunk: Any, cursor: Any, context: Any, *_: Any, **__: Any) -> "_Skipped":
        skipped = cls()
        skipped.place = cursor.index
        cursor.skip_over(chunk, context)
        return skipped


class _Skipping:
    """The file as the tree's parser sees it: one whose lists of branches and leaves are skipped."""

    def __init__(self, file: Any) -> None:
        self._file = file

    def class_named(self, name: str, version: Any = None) -> Any:
        return _Skipped if name == "TObjArray" else self._file.class_named(name, version)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)
