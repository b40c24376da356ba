"""Checking a document against the schema, and keeping what is usable for further checks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ValidationError

from hepfit.config.annotations import Expected
from hepfit.config.document import ConfigNode, Document, Mistake
from hepfit.config.findings import Finding, findings
from hepfit.config.yaml_pitfalls import comment_trap
from hepfit.core.errors import KeyPath
from hepfit.plot.canvas.labels import label_problem

Schema = TypeVar("Schema", bound=BaseModel)


@dataclass(frozen=True)
class Validated(Generic[Schema]):
    """``config`` is whole only if there are no ``mistakes``: it lacks the ``dropped`` parts."""

    config: Schema
    document: Document
    mistakes: list[Mistake]
    dropped: set[KeyPath]


def validate(document: Document, model: type[Schema], labels: bool) -> Validated[Schema]:
    """Check the keys and values and, if there will be plots, that ``labels`` can be drawn."""
    schema = Expected.of(model)
    root = _as_meant(document.root, schema)
    document = replace(document, root=root)
    mistakes = list(_unusable_leaves(root, (), schema, labels))
    dropped: set[KeyPath] = set()
    is_first_try = True
    while True:
        try:
            config = model.model_validate(root.plain())
            return Validated(config, replace(document, root=root), mistakes, dropped)
        except ValidationError as error:
            found = findings(error, root, schema)
        # Later tries only check guesses, so what they find is not the user's mistake.
        if is_first_try:
            mistakes += [document.mistake(item.path, item.message, item.subject) for item in found]
        repairs = [_repair(root, item, may_guess=is_first_try) for item in found]
        for path, meant in repairs:
            if meant is None:
                dropped.add(path)
            root = root.edited(path[:-1], partial(_renamed, old=path[-1:], new=meant))
        is_first_try = False


def _repair(root: ConfigNode, finding: Finding, may_guess: bool) -> tuple[KeyPath, str | None]:
    """What to rename and to what, or else what to drop: an unknown key, an entry or a block."""
    path = finding.path
    # A sample without one of its keys would only cause false alarms about branches.
    if finding.unknown and may_guess and (finding.meant or path[0] != "samples"):
        return path, finding.meant
    if not path or (block := root.children().get(path[0])) is None:
        return (), None
    is_entry = isinstance(block.value, dict) and len(path) > 1 and path[1] in block.value
    return path[: 2 if is_entry else 1], None


def _renamed(items: dict[Any, ConfigNode], old: KeyPath, new: str | None) -> dict[Any, ConfigNode]:
    """With no ``new`` name the ``old`` key is removed, and with no ``old`` one all are."""
    renamed = {new if (key,) == old or not old else key: node for key, node in items.items()}
    return {key: node for key, node in renamed.items() if key is not None}


def _as_meant(node: ConfigNode, expected: Expected) -> ConfigNode:
    """Where only text may stand, ``1.10`` and ``true`` are the text that was typed."""
    if not isinstance(node.value, int | float):
        return node.mapped(lambda key, child: _as_meant(child, expected.below(key)))
    is_text = expected.allows(str) and not expected.allows(int, float, bool, "expression")
    return replace(node, value=node.spelling) if is_text and node.spelling else node


def _unusable_leaves(
    node: ConfigNode, path: KeyPath, expected: Expected, labels: bool
) -> Iterator[Mistake]:
    """What the schema lets through: true for a number, and labels that are cut or broken."""
    is_label = expected.allows("label") or (path[:1] == ("style",) and expected.allows(str))
    if is_label and node.with_comment:
        yield node.mistake(path, comment_trap(node.with_comment))
    elif isinstance(node.value, bool):
        if expected.allows(int, float) and not expected.allows(bool):
            yield node.mistake(path, f"should be a number, not {str(node.value).lower()}")
    elif (
        labels
        and is_label
        and isinstance(node.value, str)
        and (problem := label_problem(node.value))
    ):
        yield node.mistake(path, problem)
    for key, child in node.children().items():
        yield from _unusable_leaves(child, (*path, key), expected.below(key), labels)
