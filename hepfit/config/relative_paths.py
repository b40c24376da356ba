"""Keeping a config's paths pointing at the same files when it is included, changed or stored."""

import glob
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from hepfit.config.annotations import Expected
from hepfit.config.document import ConfigNode

_PATH_KEYS = {"file", "files", "friends", "sheet", "run"}
_NOT_RELATIVE = re.compile(r"[~$]|\w+://")


def with_paths(
    root: ConfigNode, schema: Expected, change: Callable[[ConfigNode], str]
) -> ConfigNode:
    """A copy of a config in which each relative path is ``change(its node)``."""

    def visit(node: ConfigNode, expected: Expected, is_path: bool) -> ConfigNode:
        if isinstance(node.value, str):
            is_relative = not (_NOT_RELATIVE.match(node.value) or os.path.isabs(node.value))
            return replace(node, value=change(node)) if is_path and is_relative else node
        fields = expected.fields()
        return node.mapped(
            lambda key, child: visit(
                child, expected.below(key), key in _PATH_KEYS if key in fields else is_path
            )
        )

    return visit(root, schema, False)


def under(folder: Path, path: str) -> str:
    """``path`` from ``folder``, as an absolute path or pattern."""
    start = str(folder.absolute())
    is_pattern = glob.has_magic(path) and not os.path.exists(folder / path)
    return os.path.join(glob.escape(start) if is_pattern else start, path)


def matches_any(folder: Path, path: str) -> bool:
    return os.path.exists(folder / path) or any(glob.iglob(path, root_dir=folder, recursive=True))
