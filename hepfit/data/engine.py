"""One pass over a sample: check the requests, then fill them all, chunk by chunk, on all cores."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial

from hepfit.data.readers import Reader, open_reader
from hepfit.data.request import Filled, Request
from hepfit.data.sample import Sample, given, paths_of
from hepfit.data.summary import InputFile, SampleSummary
from hepfit.errors import HepfitError, suggest
from hepfit.expr import Scope, Selection, names_in

# Called with what is being done, the steps done, and the steps in all.
Progress = Callable[[str, int, int], None]


@dataclass(frozen=True)
class Engine:
    workers: int | None = None
    max_entries: int | None = None
    chunk_entries: int = 100_000
    progress: Progress = lambda what, done, total: None

    def check(self, sample: Sample, requests: Sequence[Request]) -> list[list[HepfitError]]:
        """Each request's mistakes, found without reading an event. The sample's own are raised."""
        with closing(open_reader(sample, paths_of(sample)[0])) as reader:
            mistakes: list[list[HepfitError]] = [[] for _ in requests]
            for request, found in zip(requests, mistakes, strict=True):
                try:
                    branches = _branches(sample, [request], reader)
                    scope = Scope(reader.read(branches, 0, 0), range(0), sample.define)
                    _select(scope, sample, request)
                except HepfitError as error:
                    found.append(error)
        return mistakes

    def fill(
        self, sample: Sample, requests: Sequence[Request], name: str = "events"
    ) -> tuple[list[Filled], SampleSummary]:
        """Fill every request in one pass. Each must have its ``start``."""
        paths = paths_of(sample)
        total: list[Filled] = []
        files = []
        with ThreadPoolExecutor(self.workers or os.cpu_count()) as pool:
            for part, file in pool.map(partial(self._fill_file, sample, requests), paths):
                for so_far, more in zip(total, part, strict=False):
                    so_far.merge(more)
                total = total or part
                files.append(file)
                self.progress(f"reading {name}", len(files), len(paths))
        return total, SampleSummary(files=tuple(files))

    def _fill_file(
        self, sample: Sample, requests: Sequence[Request], path: str
    ) -> tuple[list[Filled], InputFile]:
        filled = [Filled(request.start()) for request in requests if request.start]
        with closing(open_reader(sample, path)) as reader:
            branches = _branches(sample, requests, reader)
            entries = min(reader.entries, self.max_entries or reader.entries)
            for start in range(0, entries or 1, self.chunk_entries):
                stop = min(start + self.chunk_entries, entries)
                scope = Scope(reader.read(branches, start, stop), range(start, stop), sample.define)
                for request, target in zip(requests, filled, strict=True):
                    selection = _select(scope, sample, request)
                    target.sums.fill(selection.columns, selection.weight)
                    target.per_event = selection.per_event
                    target.bad_weights += selection.bad_weights
                    target.absent += selection.absent
        return filled, InputFile(path=path, size=reader.size, entries=entries)


def _select(scope: Scope, sample: Sample, request: Request) -> Selection:
    weights = given(sample.weight if request.use_sample_weight else None, *request.weights)
    return scope.select(request.columns, given(sample.cut, *request.cuts), weights)


def _branches(sample: Sample, requests: Sequence[Request], reader: Reader) -> list[str]:
    texts = [*given(sample.cut, sample.weight)]
    for request in requests:
        texts += [*request.columns.values(), *request.cuts, *request.weights]
    needed = {name: text for text in texts for name in names_in(text, sample.define, reader.has)}
    for name, text in needed.items():
        if not reader.has(name):
            raise HepfitError(f"no branch '{name}'{suggest(name, reader.branches())}", subject=text)
    return list(needed)
