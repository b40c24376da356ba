"""Advance all entries together, so that each sample is read once per round."""

from collections.abc import Collection, Iterable
from typing import Any, NamedTuple

from hepfit.analysis.registry import BLOCKS
from hepfit.blocks.context import Context, EntryName, Reads, Steps
from hepfit.config.document import Document, Mistake, refuse
from hepfit.core.errors import HepfitError, KeyPath, suggest
from hepfit.core.progress import Progress
from hepfit.data.engine.sample_checks import SampleMistakes
from hepfit.data.request import Request
from hepfit.data.sample import Sample
from hepfit.data.summary import SampleSummary


class _Asked(NamedTuple):
    entry: EntryName
    key: Any
    request: Request


class Schedule:
    """``check`` finds the mistakes of some entries and of what they need; ``complete`` runs them.

    ``dropped`` are the parts of the config that were found wrong earlier, and are not in it.
    """

    def __init__(self, context: Context, document: Document, dropped: Collection[KeyPath]) -> None:
        self.results: dict[EntryName, Any] = {}
        self.summaries: dict[str, SampleSummary] = {}
        self.context, self._document, self._dropped = context, document, dropped
        self._samples: dict[str, Sample] = {}
        self._steps: dict[EntryName, Steps[Any]] = {}
        self._reads: dict[EntryName, Reads] = {}
        self._waits: dict[EntryName, EntryName] = {}
        self._mistakes: list[Mistake] = []

    def check(self, wanted: Iterable[EntryName], named_samples: Iterable[str]) -> list[Mistake]:
        """Reads no event. ``named_samples`` are checked even if no entry gets as far as them."""
        for entry in wanted:
            self._start(entry)
        known = self.context.config.samples
        self._check_reads({name: [] for name in named_samples if name in known} | self._by_sample())
        # An entry that only announced its expressions goes on to what it needs first.
        while announcing := [entry for entry in self._reads if self._only_announces(entry)]:
            for entry in announcing:
                del self._reads[entry]
                self._advance(entry, {})
            self._check_reads(self._by_sample())
        return self._mistakes

    def complete(self, progress: Progress) -> None:
        while self._reads:
            answers: dict[EntryName, dict[Any, Any]] = {entry: {} for entry in self._reads}
            for name, asked in self._by_sample().items():
                if asked := [item for item in asked if item.request.start]:
                    for item, filled in zip(asked, self._fill(name, asked), strict=True):
                        answers[item.entry][item.key] = filled
            self._reads = {}
            for entry, answer in answers.items():
                progress("computing results", len(self.results), len(self._steps))
                self._advance(entry, answer)
            self._check_reads(self._by_sample())
            refuse(self._mistakes)
        progress("computing results", len(self._steps), len(self._steps))

    def _only_announces(self, entry: EntryName) -> bool:
        requests = [request for _, request in self._reads[entry].values()]
        return bool(requests) and not any(request.start for request in requests)

    def _fill(self, name: str, asked: list[_Asked]) -> list[Any]:
        requests = [item.request for item in asked]
        try:
            filled, summary = self.context.engine.fill(self._sample(name), requests, name)
        except HepfitError as error:
            users = (item.entry for item in asked if self._states(item.entry, error.subject))
            mistake = self._document.blame(next(users, ("samples", name)), error)
            raise HepfitError(str(mistake)) from error
        self.summaries.setdefault(name, summary)
        return filled

    def _start(self, entry: EntryName) -> None:
        block, name = entry
        if entry not in self._steps:
            section = getattr(self.context.config, block)[name]
            self._steps[entry] = BLOCKS[block].steps(section, self.context)
            for other in BLOCKS[block].waits_for(section):
                if self._exists(entry, *other):
                    self._start(other)
            self._advance(entry, None)

    def _advance(self, entry: EntryName, answer: Any) -> None:
        try:
            need = self._steps[entry].send(answer)
        except StopIteration as stop:
            self.results[entry] = stop.value
            for waiting in [other for other, on in self._waits.items() if on == entry]:
                del self._waits[waiting]
                self._advance(waiting, stop.value)
        except HepfitError as error:
            self._note(entry, getattr(error, "errors", [error]))
        else:
            if not isinstance(need, tuple):
                self._reads[entry] = need
            elif need in self.results:
                self._advance(entry, self.results[need])
            elif self._exists(entry, *need):
                self._wait(entry, need)

    def _wait(self, entry: EntryName, need: EntryName) -> None:
        chain = [entry, need]
        while chain[-1] in self._waits:
            chain.append(self._waits[chain[-1]])
        if chain[-1] == entry:
            circle = " -> ".join(map(".".join, chain))
            self._note(entry, [HepfitError(f"needs its own result: {circle}", subject=need[1])])
        else:
            self._waits[entry] = need
            self._start(need)

    def _exists(self, asker: EntryName, block: str, name: str) -> bool:
        known = getattr(self.context.config, block)
        if name not in known and not {(block,), (block, name)} & set(self._dropped):
            message = f"{block} has no '{name}'{suggest(name, known)}"
            self._note(asker, [HepfitError(message, subject=name)])
        return name in known

    def _by_sample(self) -> dict[str, list[_Asked]]:
        grouped: dict[str, list[_Asked]] = {}
        for entry, reads in self._reads.items():
            for key, (sample, request) in reads.items():
                if self._exists(entry, "samples", sample):
                    grouped.setdefault(sample, []).append(_Asked(entry, key, request))
        return grouped

    def _check_reads(self, by_sample: dict[str, list[_Asked]]) -> None:
        errors: dict[EntryName, list[HepfitError]] = {}
        for name, asked in by_sample.items():
            try:
                requests = [item.request for item in asked]
                found = self.context.engine.check(self._sample(name), requests)
            except SampleMistakes as mistakes:
                self._note(("samples", name), mistakes.errors)
                found = mistakes.by_request
            except HepfitError as error:
                self._note(("samples", name), [error])
                found = []
            for item, own in zip(asked, found, strict=False):
                errors.setdefault(item.entry, []).extend(own)
        for entry, own in errors.items():
            self._note(entry, own)

    def _sample(self, name: str) -> Sample:
        if name not in self._samples:
            self._samples[name] = self.context.config.samples[name].to_sample(self.context.folder)
        return self._samples[name]

    def _note(self, entry: EntryName, errors: list[HepfitError]) -> None:
        """A mistake in the user's text comes again in each expression that is built around it."""
        placed = [error for error in errors if self._states(entry, error.subject)]
        said = {str(error) for error in placed}
        others = [error for error in errors if str(error) not in said]
        self._mistakes += [self._document.blame(entry, error) for error in placed + others]

    def _states(self, entry: EntryName, text: str | None) -> bool:
        return self._document.mistake(entry, "", text) != self._document.mistake(entry, "")
