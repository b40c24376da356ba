"""What a run was made from."""

import io
import platform
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from hepfit._version import __version__
from hepfit.analysis.inputs import FileState, state_of
from hepfit.analysis.registry import SCHEMA
from hepfit.config.document import ConfigNode, Document
from hepfit.config.relative_paths import under, with_paths
from hepfit.core.results import Record
from hepfit.core.tables import Table
from hepfit.data.summary import InputFile

# The key in ``inputs`` of the files that any result may have used, and that hold no events.
CORRECTIONS = "corrections"
_PRESENTATION = ("style", "plots", "exports", "require")
_LIBRARIES = ("numpy", "scipy", "awkward", "uproot", "boost-histogram", "iminuit", "matplotlib")


class Provenance(Record):
    """``config`` is the config as run: includes and overrides in place, and paths absolute.

    ``results`` names what this run made. After ``--only``, ``earlier`` has the runs that made the
    other results. ``uses`` has the samples and results that each result was made from, and
    ``inputs`` the files that a sample or a result read itself. ``blinded`` has a hash of each
    blinding and of the data that it applies to. ``recipe`` is a hash of the code and settings
    behind the numbers, or None if they depend on more than those and ``inputs``.
    """

    source: str = "config"
    versions: dict[str, str]
    config: dict[str, Any]
    max_entries: int | None = None
    files: tuple[InputFile, ...]
    results: tuple[str, ...] = ()
    uses: dict[str, tuple[str, ...]] = {}
    inputs: dict[str, tuple[FileState, ...]] = {}
    blinded: tuple[str, ...] = ()
    recipe: str | None = None
    earlier: tuple["Provenance", ...] = ()

    def source_of(self, title: str) -> "Provenance":
        """The run that made a result: this one, or an earlier one."""
        return next((run for run in self.earlier if title in run.results), self)

    def ingredients(self, title: str) -> list[str]:
        """A result's title, and those of all the results and samples behind it."""
        found = [title]
        for one in found:
            found += [other for other in self.uses.get(one, ()) if other not in found]
        return found

    def files_behind(self, title: str) -> list[FileState]:
        """A folder of format 1 does not say which result read which file, so all count."""
        if not self.uses:
            return [state_of(file.path) for file in self.files]
        return [file for one in self.ingredients(title) for file in self.inputs.get(one, ())]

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


def determining(config: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a config that the numbers depend on."""
    keys = {key: value for key, value in config.items() if key not in _PRESENTATION}
    return keys | {"lumi": (config.get("style") or {}).get("lumi")}


@cache
def _versions() -> dict[str, str]:
    from importlib.metadata import version

    ours = {"hepfit": __version__, "python": platform.python_version()}
    return ours | {name: version(name) for name in _LIBRARIES}


def provenance_of(document: Document, **fields: Any) -> Provenance:
    anchored = with_paths(document.root, SCHEMA, lambda node: under(document.folder, node.value))
    return Provenance(
        source=document.root.file,
        versions=_versions(),
        config=_storable(anchored).plain(),
        **fields,
    )


def _storable(node: ConfigNode) -> ConfigNode:
    """A config from Python may hold a function or a DataFrame, of which only a name stays."""
    if isinstance(node.value, dict | list):
        return node.mapped(lambda _, child: _storable(child))
    if isinstance(value := node.plain(), str | int | float | None):
        return node
    return replace(node, value=f"<{getattr(value, '__qualname__', type(value).__name__)}>")
