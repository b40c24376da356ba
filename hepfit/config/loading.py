"""From a YAML file or a dict to a validated config that remembers its lines."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from hepfit.config.schema import Config
from hepfit.errors import HepfitError, KeyPath


@dataclass(frozen=True)
class Document:
    """A config as written: ``data`` is the YAML's content after overrides."""

    data: Any
    name: str
    folder: Path

    def describe(self, key: KeyPath, message: str, subject: str | None = None) -> str:
        """The message, after the file, line and key that it is about."""
        node, line, found = self.data, None, []
        for part in key:
            if isinstance(node, Mapping) and part in node:
                line = node.lc.key(part)[0] + 1 if hasattr(node, "lc") else line
                node = node[part]
                found.append(part)
        if subject is not None and (below := next(_find(node, subject), None)):
            return self.describe((*found, *below), message)
        return f"{self.name}{f':{line}' if line else ''}: {'.'.join(map(str, found))}: {message}"


def _find(node: Any, text: str) -> Iterator[KeyPath]:
    if isinstance(node, Mapping):
        for key, value in node.items():
            yield from ((key, *below) for below in _find(value, text))
    elif node == text:
        yield ()


def load_config(
    source: str | os.PathLike[str] | Mapping[str, Any], overrides: Sequence[str] = ()
) -> tuple[Config, Document]:
    if isinstance(source, Mapping):
        document = Document(source, "config", Path.cwd())
    else:
        try:
            document = Document(YAML().load(Path(source)), str(source), Path(source).parent)
        except (OSError, YAMLError) as error:
            raise HepfitError(f"cannot read {source}: {error}") from error
    for override in overrides:
        path, _, value = override.partition("=")
        *parents, last = path.split(".")
        node = document.data
        for parent in parents:
            node = node.setdefault(parent, {})
        node[last] = YAML().load(value)
    try:
        return Config.model_validate(document.data), document
    except ValidationError as error:
        lines = [document.describe(item["loc"], item["msg"]) for item in error.errors()]
        raise HepfitError("\n".join(lines)) from None
