"""The files behind a config's samples, and behind what it blinds."""

import time
from collections.abc import Iterator
from functools import cached_property

from hepfit.analysis.inputs import FileState, state_of, states_of
from hepfit.analysis.provenance import Provenance
from hepfit.blocks.blinding import blinded_origins
from hepfit.blocks.context import Context
from hepfit.blocks.origins import Origin, requests_of
from hepfit.core.errors import HepfitError
from hepfit.data.engine.cache import key_of
from hepfit.data.file_lists import find_file


class InputStates:
    """Each sample's files as they were when first asked for."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self.started = time.time_ns()
        self._found: dict[str, tuple[FileState, ...] | None] = {}

    def of_sample(self, name: str) -> tuple[FileState, ...] | None:
        """None if the config has no such sample, or its files cannot be found."""
        if name not in self._found and name in self._context.config.samples:
            try:
                self._found[name] = states_of(self._context.samples[name])
            except HepfitError:
                self._found[name] = None
        return self._found.get(name)

    def changes_since(self, run: Provenance) -> Iterator[tuple[str, str]]:
        """Each sample or result whose own files have changed, and the first such change."""
        for title, before in run.inputs.items():
            block, _, name = title.partition(".")
            after = self.of_sample(name) if block == "samples" else None
            if after is None:
                after = tuple(state_of(file.path) for file in before)
            if change := next(_changes(before, after), None):
                yield title, change

    @cached_property
    def blinded(self) -> dict[str, tuple[FileState, ...] | None]:
        """The files of each blinding, under a hash that changes when what it hides could."""
        found = {}
        for origin, hidden in blinded_origins(self._context.config):
            files = self._of_origin(origin)
            selections = [
                (request, one.sample.tree, one.sample.cut, one.sample.define)
                for one, request in requests_of(origin, self._context.config)
            ]
            paths = [file.real or file.path for file in files or ()]
            found[str(key_of(str(origin), hidden, selections, paths))[:16]] = files
        return found

    def _of_origin(self, origin: Origin) -> tuple[FileState, ...] | None:
        if origin.file is None:
            return self.of_sample(str(origin.sample))
        try:
            return (state_of(find_file(origin.file, self._context.folder)),)
        except HepfitError:
            return None


def _changes(before: tuple[FileState, ...], after: tuple[FileState, ...]) -> Iterator[str]:
    old, new = ({file.path: file for file in files} for files in (before, after))
    for path in old | new:
        if path not in old:
            yield f"{path} is new"
        elif path not in new or (old[path].changed and not new[path].changed):
            yield f"{path} is gone"
        elif old[path] != new[path]:
            yield f"{path} was modified"
    if list(old) != list(new):
        yield "they are in another order"
