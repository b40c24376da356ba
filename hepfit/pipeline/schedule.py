"""Advance all entries together, so that each sample is read once per round."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from hepfit.config.loading import Document
from hepfit.data.sample import Sample
from hepfit.data.summary import SampleSummary
from hepfit.errors import HepfitError, KeyPath, suggest
from hepfit.pipeline.blocks import steps_of
from hepfit.pipeline.steps import Context, EntryName, Reads, Steps


class Schedule:
    """Making one checks the entries and what they depend on; ``complete`` reads the events."""

    def __init__(self, context: Context, document: Document, wanted: Iterable[EntryName]) -> None:
        self.results: dict[EntryName, Any] = {}
        self.summaries: dict[str, SampleSummary] = {}
        self._context, self._document = context, document
        self._steps: dict[EntryName, Steps[Any]] = {}
        self._reads: dict[EntryName, Reads] = {}
        self._waits: dict[EntryName, EntryName] = {}
        self._mistakes: list[str] = []
        for entry in wanted:
            self._start(entry)
        self._check_reads()

    def complete(self) -> None:
        while self._reads:
            answers: dict[EntryName, dict[Any, Any]] = {entry: {} for entry in self._reads}
            for name, asked in self._by_sample().items():
                if asked := [item for item in asked if item[2].start]:
                    requests = [request for _, _, request in asked]
                    filled, summary = self._context.engine.fill(self._sample(name), requests, name)
                    self.summaries.setdefault(name, summary)
                    for (entry, key, _), answer in zip(asked, filled, strict=True):
                        answers[entry][key] = answer
            self._reads = {}
            for entry, sent in answers.items():
                self._advance(entry, sent)
            self._check_reads()

    def _start(self, entry: EntryName) -> None:
        block, name = entry
        if entry not in self._steps:
            section = getattr(self._context.config, block)[name]
            self._steps[entry] = steps_of(block)(section, self._context)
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
            self._note(entry, error)
        else:
            if not isinstance(need, tuple):
                self._reads[entry] = need
            elif need in self.results:
                self._advance(entry, self.results[need])
            elif self._exists(entry, *need):
                self._waits[entry] = need
                self._start(need)

    def _exists(self, asker: EntryName, block: str, name: str) -> bool:
        known = getattr(self._context.config, block)
        if name not in known:
            message = f"{block} has no '{name}'{suggest(name, known)}"
            self._note(asker, HepfitError(message, subject=name))
        return name in known

    def _by_sample(self) -> dict[str, list[tuple[EntryName, Any, Any]]]:
        grouped: dict[str, list[tuple[EntryName, Any, Any]]] = {}
        for entry, reads in self._reads.items():
            for key, (sample, request) in reads.items():
                if self._exists(entry, "samples", sample):
                    grouped.setdefault(sample, []).append((entry, key, request))
        return grouped

    def _check_reads(self) -> None:
        for name, asked in self._by_sample().items():
            try:
                found = self._context.engine.check(self._sample(name), [item[2] for item in asked])
            except HepfitError as error:
                self._note(("samples", name), error)
                continue
            for (entry, _, _), errors in zip(asked, found, strict=True):
                for mistake in errors:
                    self._note(entry, mistake)
        if self._mistakes:
            raise HepfitError("\n".join(dict.fromkeys(self._mistakes)))

    def _sample(self, name: str) -> Sample:
        sample = Sample(**dict(self._context.config.samples[name]))
        files = sample.files if isinstance(sample.files, list) else [sample.files]
        return replace(sample, files=[self._context.folder / file for file in files])

    def _note(self, key: KeyPath, error: HepfitError) -> None:
        self._mistakes.append(self._document.describe(key + error.key, str(error), error.subject))
