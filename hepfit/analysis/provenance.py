"""What a run was made from."""

import io
import platform
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from hepfit._version import __version__
from hepfit.analysis.registry import SCHEMA
from hepfit.config.document import ConfigNode, Document
from hepfit.config.relative_paths import under, with_paths
from hepfit.core.results import Record
from hepfit.core.tables import Table
from hepfit.data.summary import InputFile

_LIBRARIES = ("numpy", "scipy", "awkward", "uproot", "boost-histogram", "iminuit", "matplotlib")


class Provenance(Record):
    """``config`` is the config as run: includes and overrides in place, and paths absolute.

    ``results`` names what this run made. After ``--only``, ``earlier`` has the runs that made the
    other results.
    """

    source: str = "config"
    versions: dict[str, str]
    config: dict[str, Any]
    max_entries: int | None = None
    files: tuple[InputFile, ...]
    results: tuple[str, ...] = ()
    earlier: tuple["Provenance", ...] = ()

    def tables(self) -> list[Table]:
        files = [(file.path, file.size, file.entries) for file in self.files]
        tables = [
            Table("Input files", ["path", "bytes", "entries read"], files),
            Table("Versions", ["package", "version"], list(self.versions.items())),
        ]
        for run in self.earlier:
            made = ", ".join(run.results)
            tables += [replace(item, title=f"{item.title} of {made}") for item in run.tables()]
        return tables

    def config_as_yaml(self) -> str:
        from ruamel.yaml import YAML

        yaml = YAML(typ="safe", pure=True)
        yaml.width = 1_000_000
        yaml.representer.sort_base_mapping_type_on_output = False
        text = io.StringIO()
        limit = "" if self.max_entries is None else f", with --max-entries {self.max_entries}"
        text.write(f"# The config as hepfit {self.versions['hepfit']} ran it{limit}.\n")
        yaml.dump(self.config, text)
        return text.getvalue()


def provenance_of(
    document: Document, files: Iterable[InputFile], results: Iterable[str], max_entries: int | None
) -> Provenance:
    from importlib.metadata import version

    versions = {"hepfit": __version__, "python": platform.python_version()}
    anchored = with_paths(document.root, SCHEMA, lambda node: under(document.folder, node.value))
    return Provenance(
        source=document.root.file,
        versions=versions | {name: version(name) for name in _LIBRARIES},
        config=_storable(anchored).plain(),
        max_entries=max_entries,
        files=tuple(files),
        results=tuple(results),
    )


def _storable(node: ConfigNode) -> ConfigNode:
    """A config from Python may hold a function or a DataFrame, of which only a name stays."""
    if isinstance(node.value, dict | list):
        return node.mapped(lambda _, child: _storable(child))
    if isinstance(value := node.plain(), str | int | float | None):
        return node
    return replace(node, value=f"<{getattr(value, '__qualname__', type(value).__name__)}>")
