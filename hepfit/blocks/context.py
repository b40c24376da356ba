"""How an entry of a config says what it needs.

Each block has a generator ``steps(entry, context)``. It checks what it can, then asks through
``yield from``: ``read`` for accumulators, ``result_of`` for another entry's result. It returns its
own result. All entries advance together, so one pass over a sample serves them all.
"""

from collections.abc import Generator, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, TypeVar

from hepfit.blocks.samples import Samples
from hepfit.blocks.shared_keys import SharedKeys
from hepfit.core.errors import HepfitError, under
from hepfit.data.engine import Engine
from hepfit.data.file_lists import find_file
from hepfit.data.members import Member, members_of
from hepfit.data.request import Filled, Request
from hepfit.data.stored_objects import size_on_disk
from hepfit.data.summary import InputFile

Key = TypeVar("Key", bound=Hashable)
Outcome = TypeVar("Outcome")
EntryName = tuple[str, str]  # block, name
Reads = Mapping[Any, tuple[str, Request]]
Steps = Generator[Reads | EntryName, Any, Outcome]


@dataclass(frozen=True)
class Context:
    """An entry's steps run again for each ``variation``; the schedule varies what they read."""

    config: SharedKeys
    folder: Path  # what relative paths start from
    engine: Engine
    samples: Samples
    stored_files: dict[str, InputFile] = field(default_factory=dict)  # that objects came from
    name: str = ""  # of this entry
    variation: str | None = None
    nominal_values: dict[str, Any] = field(default_factory=dict)  # of this entry

    def from_nominal(self, name: str, value: Outcome) -> Outcome:
        """``value``; under a variation, what the nominal steps gave here. They are never behind."""
        if self.variation is None:
            self.nominal_values[name] = value
        return self.nominal_values.get(name, value)  # type: ignore[no-any-return]

    def is_varied(self, sample: str, request: Request) -> bool:
        """Whether the variation at work changes what a request gets."""
        if self.variation is None:
            return False
        for member in self._members(sample):
            own = partial(member.request, request, partial(self.engine.resolver, member.sample))
            if own(self.variation) != own(None):
                return True
        return False

    def variations_of(self, samples: Iterable[str]) -> set[str]:
        return {name for one in samples for own in self._members(one) for name in own.variations}

    def _members(self, sample: str) -> list[Member]:
        """None if the sample has a mistake, which reading it reports."""
        try:
            return members_of(sample, self.samples[sample]) if sample in self.config.samples else []
        except HepfitError:
            return []


def stored_file(file: str, context: Context) -> str:
    """The path or URL that a ``file`` key means. It is noted for the provenance."""
    path = find_file(file, context.folder)
    context.stored_files[path] = InputFile(path=path, size=size_on_disk(path), entries=0)
    return path


def read(requests: Mapping[Key, tuple[str, Request]]) -> Steps[dict[Key, Filled]]:
    """Wait for a pass that fills each (sample name, request). Check-only ones get no answer.

    Every entry calls this or ``result_of`` before any real work, with no requests if it needs
    none: ``hepfit check`` stops there.
    """
    filled: dict[Key, Filled] = yield requests
    return filled


def result_of(block: str, name: str) -> Steps[Any]:
    """Wait for another entry's result."""
    return (yield block, name)


def together(parts: Sequence[Steps[Outcome]]) -> Steps[list[Outcome]]:
    """Advance several generators that only ``read``, in order, sharing each pass among them."""
    outcomes: dict[int, Outcome] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(parts)))
    while True:
        asked: dict[int, Any] = {}
        for index, answer in answers.items():
            try:
                asked[index] = parts[index].send(answer)
            except StopIteration as stop:
                outcomes[index] = stop.value
        if not asked:
            return [outcomes[index] for index in range(len(parts))]
        filled = yield from read({(i, key): asked[i][key] for i in asked for key in asked[i]})
        answers = {
            i: {key: filled[i, key] for key in asked[i] if (i, key) in filled} for i in asked
        }


def below(steps: Steps[Outcome], *key: str) -> Steps[Outcome]:
    """Steps whose mistakes lie below this key of their entry."""
    with under(*key):
        return (yield from steps)


def resumed(steps: Steps[Outcome], answer: Any) -> Steps[Outcome]:
    """The rest of steps that wait for this answer."""
    try:
        while True:
            answer = yield steps.send(answer)
    except StopIteration as stop:
        return stop.value  # type: ignore[no-any-return]


def announce(steps: Steps[Any]) -> Steps[None]:
    """Have the first ``read`` of these steps checked, without running them."""
    asked: Any = next(steps)
    yield from read(
        {key: (name, replace(request, start=None)) for key, (name, request) in asked.items()}
    )
