"""Whether two entries of a config take the same data, however each of them spells it."""

import fnmatch
import glob
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from hepfit.blocks.samples import Samples
from hepfit.blocks.shared_keys import SharedKeys
from hepfit.core.errors import HepfitError
from hepfit.data.file_lists import InFolder
from hepfit.data.members import Member, members_of
from hepfit.data.request import Request, given
from hepfit.data.sample_spec import SampleSpec
from hepfit.expr.definitions import Resolver
from hepfit.expr.nodes import Node, in_order

Meaning = Node | str


class Origin(NamedTuple):
    """Where data come from: a quantity of a sample, or an object in a file."""

    sample: str | None = None
    quantity: tuple[Any, ...] = ()
    cut: str | None = None
    file: str | None = None
    object: str | None = None


class Spelling:
    """Reads a sample's expressions without its files: with its definitions ``resolved``, or not.

    Samples that define a name differently, as for two calibrations, still show the same peak.
    """

    def __init__(self, sample: SampleSpec, resolved: bool) -> None:
        self._cut = sample.cut
        self._resolve = _resolver(sample) if resolved else Resolver({}, str.isidentifier)

    def __call__(self, text: str) -> Meaning:
        try:
            return self._resolve(text)
        except HepfitError:  # a column's odd name, or a mistake that its own entry reports
            return "".join(text.strip("⟦⟧").split())

    def conditions(self, request: Request) -> set[Meaning]:
        found, pending = set(), list(map(self, request.in_sample(self._cut, None).cuts))
        while pending:
            if isinstance(cut := pending.pop(), Node) and cut.operation == "&&":
                pending += cut.arguments
            else:
                found.add(cut)
        return found


def mentions(meanings: Iterable[Meaning], quantity: Meaning) -> bool:
    return any(
        quantity in (in_order([one]) if isinstance(one, Node) else [one]) for one in meanings
    )


def requests_of(origin: Origin, config: SharedKeys) -> list[tuple[Member, Request]]:
    """What each member of the origin's sample reads. Nothing if the config has a mistake there."""
    if origin.sample not in config.samples:
        return []
    asked = Request(
        None, {str(i): str(text) for i, text in enumerate(origin.quantity)}, given(origin.cut)
    )
    try:
        members = members_of(origin.sample, Samples(config.samples, Path())[origin.sample])
    except HepfitError:
        return []
    return [(one, one.request(asked, partial(_resolver, one.sample))) for one in members]


def _resolver(sample: SampleSpec) -> Resolver:
    return Resolver(sample.define, str.isidentifier)


def same_data(one: Origin, other: Origin, config: SharedKeys) -> bool:
    """Whether both hold the same quantity with the same selection."""
    if one.file or other.file:
        return _stored(one) is not None and _stored(one) == _stored(other)

    def reading(member: Member, request: Request, resolved: bool) -> Any:
        meaning = Spelling(member.sample, resolved)
        return list(map(meaning, request.columns.values())), meaning.conditions(request)

    return any(
        reading(*mine, resolved) == reading(*theirs, resolved)
        for mine in requests_of(one, config)
        for theirs in requests_of(other, config)
        if share_files(mine[0], theirs[0])
        for resolved in (False, True)
    )


def share_files(first: Member, second: Member) -> bool:
    """And the tree, since data and simulation may share a file. One left out is the only one."""
    one, other = first.sample, second.sample
    if one.tree is not None and other.tree is not None and _name(one.tree) != _name(other.tree):
        return False
    mine, theirs = _paths(one.files), _paths(other.files)
    is_same = first.name == second.name or one.files is other.files
    return is_same or _any_match(mine, theirs) or _any_match(theirs, mine)


def _stored(source: Origin) -> tuple[str, str] | None:
    return None if source.file is None else (os.path.normpath(source.file), _name(source.object))


def _name(in_file: str | None) -> str:
    return str(in_file).split(";")[0].strip("/")


def _paths(files: Any) -> set[str]:
    files = files.files if isinstance(files, InFolder) else files
    files = files if isinstance(files, list | tuple) else [files]
    return {os.path.normpath(path) for path in files if isinstance(path, str | os.PathLike)}


def _any_match(paths: set[str], patterns: set[str]) -> bool:
    """As in a glob, only ``**`` reaches across folders."""
    return not paths.isdisjoint(patterns) or any(
        "**" in pattern or path.count(os.sep) == pattern.count(os.sep)
        for pattern in filter(glob.has_magic, patterns)
        for path in fnmatch.filter(paths, pattern.replace("**" + os.sep, "*"))
    )
