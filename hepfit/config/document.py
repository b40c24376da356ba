"""A config as it was written: its values, each with the file and line that state it."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, is_dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from hepfit.core.errors import HepfitError, KeyPath

MAX_DEPTH = 30
MAX_MISTAKES_SHOWN = 100


@dataclass(frozen=True)
class ConfigNode:
    """``value`` is a dict or a list of nodes, or a leaf.

    ``spelling`` is a leaf as it was typed, and ``with_comment`` is that with a comment which may
    have been meant as a part of it.
    """

    value: Any
    file: str
    line: int | None = None
    spelling: str | None = None
    with_comment: str | None = None

    def children(self) -> dict[Any, "ConfigNode"]:
        if isinstance(self.value, list):
            return dict(enumerate(self.value))
        return self.value if isinstance(self.value, dict) else {}

    def mapped(self, change: Callable[[Any, "ConfigNode"], "ConfigNode"]) -> "ConfigNode":
        """A copy in which each child is ``change(key, child)``."""
        changed = {key: change(key, child) for key, child in self.children().items()}
        if not changed:
            return self
        return replace(self, value=changed if isinstance(self.value, dict) else [*changed.values()])

    def edited(self, path: KeyPath, change: Callable[[Any], Any]) -> "ConfigNode":
        """A copy in which the value at ``path`` is ``change(value)``."""
        if not path:
            return replace(self, value=change(self.value))
        return self.mapped(
            lambda key, child: child.edited(path[1:], change) if key == path[0] else child
        )

    def walk(self, path: KeyPath = ()) -> Iterator[tuple[KeyPath, "ConfigNode"]]:
        yield path, self
        for key, child in self.children().items():
            yield from child.walk((*path, key))

    def plain(self) -> Any:
        """The values alone."""
        if isinstance(self.value, dict):
            return {key: child.plain() for key, child in self.value.items()}
        if isinstance(self.value, list):
            return [child.plain() for child in self.value]
        return self.value.content if isinstance(self.value, _Columns) else self.value

    def mistake(self, key: KeyPath, message: str) -> "Mistake":
        return Mistake(self.file, self.line, key, message)


@dataclass(frozen=True)
class _Columns:
    """A dict of arrays given as a sample's files, which is a leaf and not more config."""

    content: Mapping[str, Any]


def from_python(value: Any, path: KeyPath = ()) -> ConfigNode:
    """The nodes of a config given as a dict, which may hold ``Sample`` and ``Style`` objects."""
    if len(path) > MAX_DEPTH:
        raise HepfitError(f"the config is nested more than {MAX_DEPTH} deep, or contains itself")
    if path == ("samples",) and isinstance(value, Mapping):
        value = dict(item for name, one in value.items() for item in _with_members(name, one))
    elif isinstance(value, BaseModel) and (path == ("style",) or path[-2:-1] == ("variations",)):
        value = value.model_dump(exclude_unset=True)
    if isinstance(value, Mapping) and _holds_events(value, path):
        value = _Columns(value)
    elif isinstance(value, Mapping):
        value = {str(key): from_python(item, (*path, key)) for key, item in value.items()}
    elif isinstance(value, list | tuple | range):
        value = [from_python(item, (*path, index)) for index, item in enumerate(value)]
    elif isinstance(value, np.ndarray | np.generic) and value.dtype.names is None:
        return from_python(np.asarray(value).tolist(), path)
    elif isinstance(value, os.PathLike):
        value = os.fspath(value)
    return ConfigNode(value, "config")


def _with_members(name: str, sample: Any) -> Iterator[tuple[str, Any]]:
    """A ``Sample`` as its keys, and before it the samples that it combines, each under a name."""
    if is_dataclass(sample):
        sample = {key: item for key, item in vars(sample).items() if item is not None}
        if members := {f"{name}/{key}": one for key, one in sample.get("combine", {}).items()}:
            yield from (item for key, one in members.items() for item in _with_members(key, one))
            sample["combine"] = list(members)
    yield name, sample


def _holds_events(value: Mapping[str, Any], path: KeyPath) -> bool:
    is_friend = len(path) == 4 and path[2] == "friends" and not {"files", "tree"} & value.keys()
    return is_friend or (len(path) > 2 and path[-1] == "files")


@dataclass(frozen=True)
class Mistake:
    file: str
    line: int | None
    key: KeyPath
    message: str

    def __str__(self) -> str:
        place = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(filter(None, (place, dotted(self.key), self.message)))


def dotted(key: KeyPath) -> str:
    """A key path as ``fits.z.range[0]``."""
    parts = (f"[{part}]" if isinstance(part, int) else f".{part}" for part in key)
    return "".join(parts).removeprefix(".")


def refuse(mistakes: Iterable[Mistake]) -> None:
    """Raise one error for all the mistakes, if there are any, in the order of their lines."""
    found = sorted(dict.fromkeys(mistakes), key=lambda mistake: (mistake.file, mistake.line or 0))
    lines = [str(mistake) for mistake in found[:MAX_MISTAKES_SHOWN]]
    if len(found) > len(lines):
        lines.append(f"and {len(found) - len(lines)} more mistakes")
    if lines:
        raise HepfitError("\n".join(lines)) from None


@dataclass(frozen=True)
class Document:
    """A whole config, with its includes and overrides in place. Paths start from ``folder``."""

    root: ConfigNode
    folder: Path

    def mistake(self, key: KeyPath, message: str, subject: str | None = None) -> Mistake:
        """Place a message at as much of ``key`` as is written, or at ``subject`` below that."""
        node = self.root
        found: KeyPath = ()
        for part in key:
            if part in (children := node.children()):
                node, found = children[part], (*found, part)
        if subject is not None:
            texts = (item for item in node.walk(found) if isinstance(item[1].value, str))
            stating = (item for item in texts if item[1].value == subject)
            found, node = next(stating, (found, node))
        return node.mistake(found, message)

    def blame(self, key: KeyPath, error: HepfitError) -> Mistake:
        """Place an error that arose while working on the entry at ``key``."""
        return self.mistake((*key, *error.key), str(error), error.subject)
