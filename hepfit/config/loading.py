"""From a YAML file or a dict, its includes and the overrides, to one document."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hepfit.config.annotations import Expected
from hepfit.config.document import MAX_DEPTH, ConfigNode, Document, from_python, refuse
from hepfit.config.parsing import MAX_VALUES, parse_file, parse_text, typed
from hepfit.config.relative_paths import matches_any, under, with_paths
from hepfit.config.sections import as_list
from hepfit.core.errors import HepfitError, KeyPath, suggest

MAX_INCLUDES = 100

ConfigSource = str | os.PathLike[str] | Mapping[str, Any]
Overrides = str | Sequence[str] | Mapping[str, Any]


def load_document(source: ConfigSource, schema: Expected, overrides: Overrides = ()) -> Document:
    """Read a config. Its keys are not yet checked against the schema."""
    if isinstance(source, Mapping):
        root, folder, chain = from_python(source), Path(), []
    elif isinstance(source, str | os.PathLike):
        path = Path(os.path.expanduser(source))
        root, folder, chain = parse_file(path), path.parent, [path]
    else:
        raise HepfitError(f"a config is a path or a dict, not {type(source).__name__}")
    root = _with_includes(root, schema, folder, chain, [])
    for key, node in _as_nodes(overrides):
        root = _overridden(root, schema, key, node, ())

    def as_typed_in_a_shell(node: ConfigNode) -> str:
        if node.file != "--set":
            return str(node.value)
        beside_config = matches_any(folder, node.value) and not matches_any(Path(), node.value)
        return under(folder if beside_config else Path(), node.value)

    root = with_paths(root, schema, as_typed_in_a_shell)
    # A block whose entries are all commented out is null.
    blocks = {name: block for name, block in root.value.items() if block.value is not None}
    return Document(replace(root, value=blocks), folder)


def _with_includes(
    root: ConfigNode, schema: Expected, folder: Path, chain: list[Path], sizes: list[int]
) -> ConfigNode:
    """``chain`` holds the files that led to this one, and ``sizes`` counts what was included."""
    if not isinstance(root.value, dict):
        found = "is empty" if root.value is None else "has no 'key: value' lines"
        raise HepfitError(f"{root.file} {found}: a config has blocks such as 'samples:'")
    own = dict(root.value)
    listed = own.pop("include", ConfigNode(None, root.file))
    shared = replace(root, value={})
    for item in [] if listed.value is None else listed.children().values() or [listed]:
        if item.value == []:
            continue
        path = _included_path(item, folder, chain)
        included = parse_file(path)
        sizes.append(sum(1 for _ in included.walk()))
        if len(sizes) > MAX_INCLUDES or sum(sizes) > MAX_VALUES:
            limits = f"{MAX_INCLUDES} included files with {MAX_VALUES:,} values"
            refuse([item.mistake(("include",), f"over the limit of {limits}")])
        included = _with_includes(included, schema, path.parent, [*chain, path], sizes)
        included = with_paths(included, schema, lambda node: under(path.parent, node.value))  # noqa: B023
        shared = _merged(shared, included, ())
    return _merged(shared, replace(root, value=own), ())


def _included_path(item: ConfigNode, folder: Path, chain: list[Path]) -> Path:
    path = folder / os.path.expanduser(os.path.expandvars(str(item.value)))
    if not isinstance(item.value, str):
        problem = "should be a path or a list of paths"
    elif not os.path.isfile(path):
        problem = (
            f"no file {path}{suggest(path.name, (p.name for p in path.parent.glob('*.y*ml')))}"
        )
    elif any(path.samefile(earlier) for earlier in chain):
        problem = f"files include each other: {' -> '.join(map(str, [*chain, path]))}"
    else:
        return path
    raise HepfitError(str(item.mistake(("include",), problem)))


def _merged(shared: ConfigNode, own: ConfigNode, path: KeyPath) -> ConfigNode:
    """Mappings merge key by key, null removes a key, and requirements add up."""
    if path == ("require",):
        conditions = [item for node in (shared, own) for item in node.children().values() or [node]]
        return replace(own, value=[item for item in conditions if item.value not in (None, [])])
    if not (isinstance(shared.value, dict) and isinstance(own.value, dict)):
        return own
    items = dict(shared.value)
    for key, node in own.value.items():
        if key not in items:
            items[key] = node
        elif node.value is not None:
            items[key] = _merged(items[key], node, (*path, key))
        elif path:
            del items[key]
    return replace(own, value=items)


def _as_nodes(overrides: Overrides) -> list[tuple[list[str], ConfigNode]]:
    if isinstance(overrides, Mapping):
        pairs = [(key, from_python(value, (*key.split("."),))) for key, value in overrides.items()]
    else:
        pairs = [_parsed(text) for text in as_list(overrides)]
    for key, _ in pairs:
        if not all(key.split(".")) or key.count(".") > MAX_DEPTH:
            raise HepfitError(f"--set: '{key}' is not a key path such as fits.z.method")
        if key.split(".")[0] == "include":
            raise HepfitError("--set: 'include' can only be written in a config")
    return [(key.split("."), node) for key, node in pairs]


def _parsed(override: str) -> tuple[str, ConfigNode]:
    """Only lists, mappings and quoted text are YAML; ``! passed`` and ``*.root`` are as typed."""
    key, _, text = (part.strip() for part in override.partition("="))
    if not text:
        raise HepfitError(f"--set {override}: write KEY.PATH=VALUE; the value null removes a key")
    if text[0] in "[{'\"":
        return key, parse_text(text, "--set", (*key.split("."),))
    return key, ConfigNode(typed(text), "--set", spelling=text)


def _overridden(
    node: ConfigNode, schema: Expected, parts: list[str], new: ConfigNode, path: KeyPath
) -> ConfigNode:
    if not parts:
        return new
    if isinstance(node.value, list):
        if parts[0] not in map(str, range(len(node.value))):
            problem = f"is a list of {len(node.value)}, which has no item '{parts[0]}'"
            refuse([new.mistake(path, f"{problem}; the first is 0")])
        index = int(parts[0])
        item = _overridden(node.value[index], schema, parts[1:], new, (*path, index))
        return node.mapped(lambda key, child: item if key == index else child)
    if node.value is not None and not isinstance(node.value, dict):
        refuse([new.mistake(path, "holds one value and no keys: set it as a whole")])
    items = dict(node.children())
    name, rest = _next_key(parts, items, path, schema)
    if new.value is None and name not in items | schema.at(path).fields():
        refuse([new.mistake(path, f"has no '{name}' to remove{suggest(name, items)}")])
    if new.value is None and not rest:
        items.pop(name, None)
    else:
        items[name] = _overridden(
            items.get(name, replace(new, value={})), schema, rest, new, (*path, name)
        )
    return replace(node, value=items)


def _next_key(
    parts: list[str], known: dict[str, ConfigNode], path: KeyPath, schema: Expected
) -> tuple[str, list[str]]:
    """The first key of a dotted path and the rest, where keys such as ``sig.mean`` hold dots."""
    for length in range(len(parts), 0, -1):
        if (name := ".".join(parts[:length])) in known:
            return name, parts[length:]
    if path[-1:] == ("parameters",):
        # A new parameter's name runs up to the first of its settings.
        settings = schema.at((*path, "")).fields()
        length = next((i for i, part in enumerate(parts) if i and part in settings), len(parts))
        return ".".join(parts[:length]), parts[length:]
    return parts[0], parts[1:]
