"""Pydantic's findings as one plain message for each mistake."""

import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from hepfit.config.annotations import Expected
from hepfit.config.document import ConfigNode
from hepfit.core.errors import HepfitError, KeyPath, suggest

_KINDS = {
    "bool": "true or false",
    "dict": "a mapping of keys to values",
    "float": "a number",
    "int": "a whole number",
    "list": "a list",
    "model": "a mapping of keys to values",
    "string": "text",
    "tuple": "a list",
}


@dataclass(frozen=True)
class Finding:
    """``unknown``: the path ends in a key that the schema lacks, perhaps typed for ``meant``."""

    path: KeyPath
    message: str
    subject: str | None = None
    unknown: bool = False
    meant: str | None = None


def findings(error: ValidationError, root: ConfigNode, expected: Expected) -> list[Finding]:
    return list(_explain(error.errors(include_url=False), root, (), expected))


def _explain(
    errors: Sequence[Any], node: ConfigNode, path: KeyPath, expected: Expected
) -> Iterator[Finding]:
    """An error's ``loc`` is what is left of pydantic's location: keys, and members of unions."""
    children = node.children()
    here, missing = [], []
    below: dict[Any, list[Any]] = {}
    members: dict[Any, list[Any]] = {}
    for error in errors:
        if not error["loc"]:
            here.append(error)
        elif len(error["loc"]) == 1 and error["type"] == "missing":
            missing.append(error["loc"][0])
        else:
            groups = below if error["loc"][0] in children else members
            groups.setdefault(error["loc"][0], []).append(error | {"loc": error["loc"][1:]})
    # Of a union, the member that the value came closest to explains the mistake best.
    if near := [group for group in members.values() if not all(map(_is_wrong_kind, group))]:
        yield from _explain(min(near, key=len), node, path, expected)
    else:
        here += [error for group in members.values() for error in group]
    if here:
        yield _about_value(here, node, path)
    unused = [name for name in expected.fields() if name not in children]
    for key, group in below.items():
        if group[0]["loc"] or group[0]["type"] != "extra_forbidden":
            yield from _explain(group, children[key], (*path, key), expected.below(key))
            continue
        finding = _about_key((*path, key), unused, list(expected.fields()))
        missing = [name for name in missing if name != finding.meant]
        yield finding
    for name in missing:
        yield Finding(path, "has too few items" if isinstance(name, int) else f"needs '{name}'")


def _about_key(path: KeyPath, unused: list[str], known: list[str]) -> Finding:
    name = str(path[-1])
    meant = next(iter(get_close_matches(name.lower(), unused, n=1)), None)
    if ":" in name:
        advice = "; put a space after the colon"
    else:
        advice = suggest(name, [meant] if meant else known)
    return Finding(path, f"unknown key{advice}", unknown=True, meant=meant)


def _is_wrong_kind(error: Any) -> bool:
    return not error["loc"] and _kind(error) is not None


def _kind(details: Any) -> str | None:
    """What was expected, if the value is of another kind altogether."""
    kind, _, how = details["type"].partition("_")
    if kind == "literal":
        return str(details["ctx"]["expected"])
    is_mismatch = how in ("type", "parsing", "from_float", "attributes_type")
    return _KINDS.get(kind) if is_mismatch else None


def _about_value(errors: list[Any], node: ConfigNode, path: KeyPath) -> Finding:
    first = errors[0]
    context = first.get("ctx", {})
    if isinstance(cause := context.get("error"), HepfitError):
        return Finding((*path, *cause.key), str(cause), cause.subject)
    if cause is not None:
        return Finding(path, str(cause))
    found = "empty" if node.value is None else reprlib.repr(node.plain())
    if kinds := dict.fromkeys(filter(None, map(_kind, errors))):
        message = f"should be {' or '.join(kinds)}, not {found}"
        choices = " ".join(kinds).split("'")[1::2]
        if isinstance(node.value, str) and "?" in (advice := suggest(node.value, choices)):
            message += advice
        return Finding(path, message)
    message = first["msg"].replace(" after validation", "").partition(" ")[2]
    return Finding(path, message if ", not " in message else f"{message}, not {found}")
