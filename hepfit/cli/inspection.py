"""``hepfit inspect``: a file's trees, branches and histograms."""

from contextlib import closing
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from hepfit.core.errors import HepfitError, suggest
from hepfit.core.tables import Table
from hepfit.data.file_contents import StoredItem, contents_of
from hepfit.data.file_lists import find_file
from hepfit.data.readers import Reader, ReadOptions, catching_mistakes
from hepfit.data.readers.opening import FileReader
from hepfit.data.stored_objects import read_objects
from hepfit.expr import quoted


def inspect_file(path: str, name_filter: str | None = None) -> list[Table]:
    """A table of branches for each tree, and one of the other objects.

    ``name_filter`` is part of a name, or a pattern with ``*`` or ``?``; case does not matter.
    """
    path = find_file(path)
    matches = partial(_matches, (name_filter or "").lower())
    items = contents_of(path)
    tables, names = [], [item.name for item in items if item.name]
    for item in (item for item in items if item.is_tree):
        with closing(FileReader(path, ReadOptions(item.name))) as reader:
            branches = reader.branches()
            names += branches
            chosen = [name for name in branches if matches(name)]
            chosen = chosen or (branches if matches(item.name or "") else [])
            if chosen or not name_filter:
                rows = [(quoted(name), _type_of(reader, name)) for name in chosen]
                title = f"{item.name or path}: {item.kind}, {reader.entries:,} entries"
                note = f"{len(rows)} of {len(branches)} branches" if name_filter else ""
                tables.append(Table(title, ["branch", "type"], rows, note))
    if others := [item for item in items if not item.is_tree and matches(item.name or "")]:
        tables.append(_objects_table(path, others))
    if not tables and name_filter:
        raise HepfitError(f"nothing in {path} matches '{name_filter}'{suggest(name_filter, names)}")
    if not tables:
        raise HepfitError(f"{path} holds nothing")
    return tables


def _matches(pattern: str, name: str) -> bool:
    return pattern in name.lower() or fnmatchcase(name.lower(), pattern)


def _type_of(reader: Reader, name: str) -> str:
    with catching_mistakes() as caught:
        column = reader.read([name], 0, 0)[name]
        item = "text" if column.values.dtype.kind == "U" else column.values.dtype.name
        return "list of " * len(column.offsets) + item
    return f"not usable: {caught[0]}"


def _objects_table(path: str, items: list[StoredItem]) -> Table:
    details = read_objects(path, [item.name or "" for item in items], _detail)
    rows = [(item.name, item.kind, *detail) for item, detail in zip(items, details, strict=True)]
    return Table("Histograms and other objects", ["object", "class", "size", "title"], rows)


def _detail(stored: Any) -> tuple[str, str]:
    if stored is None:
        return "", ""
    title = str(stored.member("fTitle", none_if_missing=True) or "")
    if stored.has_member("fNpoints"):
        return f"{stored.member('fNpoints')} points", title
    binned = stored.member("fTotalHistogram", none_if_missing=True)
    axes = getattr(stored if binned is None else binned, "axes", ())
    spans = (f"{len(axis)} bins from {axis.low:g} to {axis.high:g}" for axis in axes)
    return " × ".join(spans), title
