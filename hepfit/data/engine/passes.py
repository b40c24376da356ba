"""One pass over a sample's files: what the cache holds is loaded, and the rest is read."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import NamedTuple

from hepfit.core.numpy_speed import release_freed_memory
from hepfit.data.engine.cache import Cache, key_of
from hepfit.data.engine.executors import Executor, Merge, Report
from hepfit.data.engine.jobs import (
    TALLY,
    Job,
    JobOutcome,
    ReadPlan,
    in_groups,
    merge_files,
    merge_parts,
)
from hepfit.data.engine.open_files import OpenFiles
from hepfit.data.engine.sources import Source

# Beyond this many batches their total is cached too: loading and merging them all would be slow.
_MANY_BATCHES = 8


class Portion(NamedTuple):
    """A file's first ``limit`` entries, to be read in ``parts`` jobs."""

    source: Source
    limit: int | None = None
    parts: int = 1


def split_up(
    portions: Sequence[Portion], entries: Sequence[float], slots: int, chunk_entries: int
) -> list[Portion]:
    """Split files, given their rough ``entries``, only as far as it takes to fill the slots."""
    share = max(sum(entries) / (2 * slots), 1)
    return [
        portion._replace(
            parts=max(1, min(slots, math.ceil(count / share - 0.25), int(count // chunk_entries)))
        )
        for portion, count in zip(portions, entries, strict=True)
    ]


@dataclass(frozen=True)
class _Batch:
    """Files whose sums are cached together. ``keys`` has no entry for what cannot be cached."""

    portions: Sequence[Portion]
    keys: dict[int, str]
    is_total: bool = False


class Pass:
    def __init__(
        self,
        plan: ReadPlan,
        executor: Executor,
        files: OpenFiles,
        cache: Cache | None,
        report: Report,
        called: Mapping[int, Sequence[str]],
    ) -> None:
        """``called`` names the corrections that each request and the tally depend on."""
        self._plan, self._executor, self._files = plan, executor, files
        self._cache, self._report = cache, report
        # Past this, a long pass would only push out its own first files, and everything else.
        self._room = cache.limit // 2 if cache else 0
        self._numbers = [*plan.requests, TALLY]
        tally = replace(plan, requests={}, chunk_entries=0, functions={})
        contents = {name: key_of(one) for name, one in plan.functions.items()} if cache else {}
        self._keys: dict[int, str | None] = {}
        for number, subject in {**plan.requests, TALLY: tally}.items():
            own = [(name, contents.get(name)) for name in called[number]]
            is_known = cache and all(content for _, content in own)
            self._keys[number] = key_of(subject, plan.define, own) if is_known else None

    def run(self, portions: Sequence[Portion]) -> JobOutcome:
        size = self._executor.batch_size(len(portions))
        groups = [portions[start : start + size] for start in range(0, len(portions), size)]
        batches = [self._batch(group) for group in groups]
        if len(batches) <= _MANY_BATCHES:
            return merge_files(self._outcomes(batches, self._numbers))
        whole = replace(self._batch(portions), is_total=True)
        missing = self._missing(whole, self._numbers)
        fresh = merge_files(self._outcomes(batches, missing)) if missing else JobOutcome()
        return self._completed(whole, self._numbers, fresh) or self._stored(
            whole, merge_files(self._outcomes(batches, self._numbers))
        )

    def _outcomes(self, batches: Sequence[_Batch], numbers: list[int]) -> Iterator[JobOutcome]:
        gaps = [self._missing(batch, numbers) for batch in batches]
        work = [self._work(batch, gap) for batch, gap in zip(batches, gaps, strict=True) if gap]
        with closing(self._executor.run(work, self._report)) as results:
            for batch, gap in zip(batches, gaps, strict=True):
                outcome = self._completed(batch, numbers, next(results) if gap else JobOutcome())
                if outcome is None:
                    (fresh,) = self._executor.run([self._work(batch, numbers)], lambda *_: None)
                    outcome = self._stored(batch, fresh)
                # Every job makes a tally, but unless it was asked for, not every batch has one.
                sums = {n: outcome.sums.pop(n) for n in numbers if n in outcome.sums}
                yield JobOutcome(sums, outcome.skipped)
        release_freed_memory()

    def _batch(self, portions: Sequence[Portion]) -> _Batch:
        inputs = [(portion.source.identity, portion.limit) for portion in portions]
        if not self._cache or any(identity is None for identity, _ in inputs):
            return _Batch(portions, {})
        files = key_of(inputs)
        return _Batch(portions, {n: f"{files} {key}" for n, key in self._keys.items() if key})

    def _missing(self, batch: _Batch, numbers: Iterable[int]) -> list[int]:
        cache, keys = self._cache, batch.keys
        return [n for n in numbers if not (cache and n in keys and cache.has(keys[n]))]

    def _work(self, batch: _Batch, numbers: Sequence[int]) -> Merge:
        requests = {n: self._plan.requests[n] for n in numbers if n != TALLY}
        plans = [replace(self._plan, requests=group) for group in in_groups(requests)]
        jobs = [
            [
                Job(plan, source, limit, part, parts, self._files, tallies=plan is plans[0])
                for plan in plans
                for part in range(parts)
            ]
            for source, limit, parts in batch.portions
        ]
        return Merge(merge_files, [Merge(merge_parts, of_file) for of_file in jobs])

    def _stored(self, batch: _Batch, fresh: JobOutcome) -> JobOutcome:
        """Nothing is cached beside a bad file, which may be readable next time."""
        if self._cache and not fresh.skipped and (self._room > 0 or batch.is_total):
            for number in batch.keys.keys() & fresh.sums.keys():
                self._room -= self._cache.store(batch.keys[number], fresh.sums[number])
        return fresh

    def _completed(self, batch: _Batch, numbers: list[int], fresh: JobOutcome) -> JobOutcome | None:
        """``fresh`` with the rest from the cache; None if that is lost, or counts a bad file."""
        self._stored(batch, fresh)
        if len(fresh.skipped) == len(batch.portions):
            return fresh
        for number in numbers:
            if number not in fresh.sums:
                assert self._cache
                loaded = None if fresh.skipped else self._cache.load(batch.keys[number])
                if loaded is None:
                    return None
                fresh.sums[number] = loaded
        return fresh
