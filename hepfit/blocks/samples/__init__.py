"""The ``samples`` block, which the others read from."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainValidator, model_validator

from hepfit.config.sections import Expression, Section
from hepfit.core.errors import HepfitError, suggest
from hepfit.data.corrections import StoredCorrection
from hepfit.data.engine.sources import is_in_memory
from hepfit.data.file_lists import InFolder
from hepfit.data.members import members_of
from hepfit.data.sample import Sample
from hepfit.data.sample_spec import SampleVariation


def _checked_files(value: Any) -> Any:
    items = value if isinstance(value, list | tuple) else [value]
    if is_in_memory(value) or (
        items and all(isinstance(item, str | os.PathLike) for item in items)
    ):
        return value
    raise ValueError("expected a path, a glob or a URL, or a list of them")


Files = Annotated[Any, PlainValidator(_checked_files, json_schema_input_type=str | list[str])]


class FriendEntry(Section):
    files: Files | None = None
    """One for each file of the sample, in the same order; by default the sample's own files."""
    tree: str | None = None
    """By default the sample's tree, or the only one."""


def _as_friend(value: Any) -> Any:
    is_entry = isinstance(value, dict) and ("files" in value or not is_in_memory(value))
    return value if is_entry or isinstance(value, FriendEntry) else {"files": value}


Friend = Annotated[
    FriendEntry, BeforeValidator(_as_friend, json_schema_input_type=FriendEntry | str | list[str])
]


class SampleEntry(Section):
    files: Files | None = None
    """A path, a glob, a URL or a text file of them, or a list of those; relative to the config."""
    tree: str | None = None
    """The tree, or the HDF5 dataset. May be left out where a file has only one."""
    cut: Expression | None = None
    """A selection that applies to everything filled from this sample."""
    weight: Expression | None = None
    """A selection that applies to everything filled from this sample."""
    define: dict[str, Expression] = Field(default_factory=dict)
    """Names for expressions."""
    corrections: dict[str, StoredCorrection] = Field(default_factory=dict)
    """Corrections for this sample alone. They override top-level corrections of the same name."""
    friends: dict[str, Friend] = Field(default_factory=dict)
    """Files with more branches for the same entries, each under a name."""
    delimiter: str | None = None
    """Between the cells of a text table: a character, 'tab' or 'space'. Detected by default."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of a text table. Detected by default."""
    skip_rows: int | None = Field(default=None, ge=0)
    """The number of lines above the header of a text table. Detected by default."""
    header: bool | None = None
    """Whether a text table's first row names its columns. Detected by default."""
    lines: tuple[int, int] | None = None
    """The first and the last line of a text table in its file, counted from 1, with its header."""
    on_bad_file: Literal["fail", "skip"] = "fail"
    """Whether a damaged or unreachable file ends the run, or is left out and listed."""
    cross_section: float | None = Field(default=None, gt=0)
    """In pb, to normalise a simulation to a luminosity."""
    sum_of_weights: float | str | None = None
    """Σw before any selection: a number, or where each file stores it, as in Runs/genEventSumw."""
    blind: Expression | None = None
    """A condition. The entries that meet it are removed from every result."""
    variations: dict[str, SampleVariation] = Field(default_factory=dict)
    """Systematic variations, which every result gets. NAME_up and NAME_down are one source."""
    combine: list[str] | None = Field(default=None, min_length=1)
    """In place of files: other samples, added up. Those with a cross_section are scaled to lumi."""
    lumi: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    """The luminosity of a combined sample, in 1/fb. By default the style's, or else 1."""

    @model_validator(mode="after")
    def _has_events(self) -> Self:
        if self.files is None and self.combine is None:
            raise HepfitError("'files' must be given, or else 'combine'")
        if self.combine and self.corrections:
            message = "a combined sample takes its corrections from the top of the config"
            raise HepfitError(message, key=("corrections",))
        return self

    def to_sample(self, folder: Path, members: Mapping[str, Sample] | None = None) -> Sample:
        """The sample, with relative paths starting from ``folder``. No file is touched."""

        def placed(files: Any) -> Any:
            return files if files is None or is_in_memory(files) else InFolder(files, folder)

        friends = {
            name: {"files": placed(friend.files), "tree": friend.tree}
            for name, friend in self.friends.items()
        }
        keys: dict[str, Any] = dict(self) | {"files": placed(self.files), "friends": friends}
        keys["combine"] = members
        keys["corrections"] = {name: InFolder(c, folder) for name, c in self.corrections.items()}
        return Sample(**keys)


class Samples:
    """A config's samples, each built once, so that the engine reads it once."""

    def __init__(self, entries: Mapping[str, SampleEntry], folder: Path) -> None:
        self._entries, self._folder = entries, folder
        self._built: dict[str, Sample] = {}

    def __getitem__(self, name: str) -> Sample:
        return self._sample(name, ())

    def _sample(self, name: str, above: tuple[str, ...]) -> Sample:
        if name in above:
            circle = " -> ".join((*above, name))
            raise HepfitError(f"samples are combined in a circle: {circle}", key=("combine",))
        if name not in self._built:
            entry, members = self._entries[name], {}
            for index, member in enumerate(entry.combine or ()):
                if member not in self._entries:
                    message = f"there is no sample '{member}'{suggest(member, self._entries)}"
                    raise HepfitError(message, key=("combine", index), subject=member)
                members[member] = self._sample(member, (*above, name))
            sample = entry.to_sample(self._folder, members or None)
            names = [member.name for member in members_of(name, sample)]
            names += [one for one in members if (entry.combine or []).count(one) > 1]
            if twice := [one for one in names if names.count(one) > 1]:
                raise HepfitError(f"'{twice[0]}' would count twice", key=("combine",))
            self._built[name] = sample
        return self._built[name]
