"""The job that threads and cluster workers run alike: from a part of a file to accumulators."""

import os
import socket
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

from hepfit.core.errors import HepfitError, suggest
from hepfit.core.numpy_speed import keep_freed_memory, release_freed_memory
from hepfit.data.engine.executors import checkpoint
from hepfit.data.engine.open_files import OpenFiles
from hepfit.data.engine.sources import Source
from hepfit.data.engine.stored_weights import stored_weights
from hepfit.data.engine.tally import Tally
from hepfit.data.readers import BadFileError, Reader
from hepfit.data.request import Filled, Request, given
from hepfit.data.summary import SkippedFile
from hepfit.expr import Column, Scope
from hepfit.expr.calls import ExternalFunction
from hepfit.expr.definitions import Resolver

TALLY = -1  # its number among the requests
CHUNK_BYTES = 128 * 2**20  # of the file: fewer entries are read at once where they are large
BLOCK_VALUES = 2**19  # evaluated at once, which keeps temporary arrays small
FEW_BRANCHES = 8
GROUP_REQUESTS = 250
_MERGES_BETWEEN_RELEASES = 100


@dataclass(frozen=True)
class ReadPlan:
    """What to do with each file of a sample. The requests include the sample's cut and weight.

    The branches of ``verified`` expressions are read though unused, to find damage in them now.
    ``normalises`` says that Σw before any cut must be found.
    """

    requests: Mapping[int, Request]
    define: Mapping[str, str]
    cut: str | None
    weight: str | None
    stored_weights: str | None
    verified: tuple[str, ...]
    skip_bad_files: bool
    chunk_entries: int
    functions: Mapping[str, ExternalFunction]
    normalises: bool


def in_groups(requests: Mapping[int, Request]) -> list[dict[int, Request]]:
    """Requests with the same cuts follow each other, to share their selection and binning.

    Very many make several groups, each for a job of its own. A worker then holds the accumulators
    of one group only, and reading the file again costs little beside filling so many.
    """
    ordered = sorted(requests.items(), key=lambda item: (item[1].cuts, item[1].weights))
    count = max(len(ordered) // GROUP_REQUESTS, 1)
    bounds = (len(ordered) * group // count for group in range(count + 1))
    return [dict(ordered[start:stop]) for start, stop in pairwise(bounds)]


@dataclass
class JobOutcome:
    """Accumulators by the number of their request, from all files but the skipped ones."""

    sums: dict[int, Any] = field(default_factory=dict)
    skipped: list[SkippedFile] = field(default_factory=list)


def merge_files(outcomes: Iterable[JobOutcome]) -> JobOutcome:
    """The outcomes are emptied, so that each accumulator is freed as soon as it is merged."""
    total = JobOutcome()
    for outcome in outcomes:
        total.skipped += outcome.skipped
        for count, number in enumerate(list(outcome.sums), 1):
            sums = outcome.sums.pop(number)
            if total.sums.setdefault(number, sums) is not sums:
                total.sums[number].merge(sums)
            if not count % _MERGES_BETWEEN_RELEASES:
                release_freed_memory()
    return total


def merge_parts(outcomes: Iterable[JobOutcome]) -> JobOutcome:
    """Damage in one part leaves out the whole file."""
    total = merge_files(outcomes)
    return JobOutcome(skipped=total.skipped[:1]) if total.skipped else total


def _this_process() -> tuple[str, int]:
    return socket.gethostname(), os.getpid()


@dataclass(frozen=True)
class Job:
    """Part ``part`` of ``parts`` of a file's first ``limit`` entries.

    Of the jobs that read the same entries, only one ``tallies`` them.
    """

    plan: ReadPlan
    source: Source
    limit: int | None
    part: int
    parts: int
    files: OpenFiles
    tallies: bool = True
    origin: tuple[str, int] = field(default_factory=_this_process)
    folder: str = field(default_factory=os.getcwd)

    def __call__(self) -> JobOutcome:
        keep_freed_memory()
        is_here = self.origin == _this_process()
        source = self.source if is_here else _seen_from_afar(self.source, self.folder)
        try:
            with self.files.borrow(source) as reader:
                return JobOutcome(self._fill(source, reader))
        except BadFileError as error:
            if not self.plan.skip_bad_files:
                raise with_skip_hint(error) from None
            return JobOutcome(skipped=[SkippedFile(path=self.source.path, reason=str(error))])
        except HepfitError as error:
            raise naming(source, error) from None

    def _fill(self, source: Source, reader: Reader) -> dict[int, Any]:
        plan = self.plan
        requests = plan.requests.items()
        filled = {number: Filled(request.start()) for number, request in requests if request.start}
        planned = [*given(plan.cut, plan.weight)]
        planned += [text for _, request in requests for text in request.expressions]
        branches = branches_for([*planned, *plan.verified], plan.define, reader)
        entries = reader.entries if self.limit is None else min(self.limit, reader.entries)
        tally = Tally()
        if self.part == 0 and self.tallies:
            tally.files.append((reader.size, entries))
            if plan.stored_weights:
                share = entries / reader.entries if reader.entries else 1.0
                tally.stored_weights = share * stored_weights(source, plan.stored_weights)
        empty = reader.read(branches, 0, 0)
        chunks = self._chunks(reader, empty, entries)
        scope = Scope(empty, range(0), plan.define, planned, plan.functions)
        for done, chunk in enumerate(chunks):
            checkpoint(done / len(chunks))
            for columns, block in _blocks(reader.read(branches, chunk.start, chunk.stop), chunk):
                scope.move_to(columns, block)
                if self.tallies:
                    tally.fill(scope, plan.cut, plan.weight, plan.normalises)
                for number, request in requests:
                    checkpoint(done / len(chunks))
                    filled[number].fill(request.selected(scope))
            scope.move_to({}, range(0))  # frees this chunk before the next is read
            del columns
        for part in filled.values():
            if hasattr(part.sums, "shrink"):
                part.sums.shrink()
        checkpoint(1.0)
        return {**filled, TALLY: tally}

    def _chunks(self, reader: Reader, columns: Mapping[str, Column], entries: int) -> list[range]:
        size = self.plan.chunk_entries
        if len(columns) <= FEW_BRANCHES and not any(one.offsets for one in columns.values()):
            # With so little work on each entry, threads would mostly wait for each other.
            size = max(size, min(4 * size, entries // (4 * self.parts)))
        size = min(size, max(CHUNK_BYTES * reader.entries // max(reader.size, 1), 1_000))
        chunks = aligned_chunks(reader.boundaries(list(columns)), entries, size)
        first, last = (len(chunks) * part // self.parts for part in (self.part, self.part + 1))
        # Accumulators learn their columns from an empty chunk too.
        return chunks[first:last] or [range(0)]


def aligned_chunks(boundaries: Sequence[int], entries: int, size: int) -> list[range]:
    """Ranges of about ``size`` entries that end at ``boundaries``, unless those are far apart."""
    edges = [0]
    for edge in (*(int(edge) for edge in boundaries if edge < entries), entries):
        start, length = edges[-1], edge - edges[-1]
        if length >= size or (length and edge == entries):
            pieces = -(-length // (4 * size))
            edges += [start + length * (piece + 1) // pieces for piece in range(pieces)]
    return [range(start, stop) for start, stop in pairwise(edges)]


def _blocks(columns: dict[str, Column], chunk: range) -> Iterator[tuple[dict[str, Column], range]]:
    values = max((len(column.values) for column in columns.values()), default=0)
    count = min(len(chunk), round(values / BLOCK_VALUES))
    if count <= 1:
        yield columns, chunk
        return
    for start, stop in pairwise(len(chunk) * block // count for block in range(count + 1)):
        yield {name: one.events(start, stop) for name, one in columns.items()}, chunk[start:stop]


def branches_for(texts: Iterable[str], define: Mapping[str, str], reader: Reader) -> list[str]:
    """The branches that the expressions need. One that is missing is an error."""
    resolve = Resolver(define, reader.has)
    for text in texts:
        resolve(text)
    for error in missing_branches(resolve, reader):
        raise error
    return list(dict.fromkeys(name for names in resolve.mentions.values() for name in names))


def missing_branches(
    resolve: Resolver, reader: Reader, defined: Iterable[str] = ()
) -> Iterator[HepfitError]:
    for text, names in resolve.mentions.items():
        for name in names:
            if not reader.has(name):
                known = [*reader.branches(), *defined]
                # events.Jet_pt and events.Jet.pt, as pasted from Python code
                inner = name.partition(".")[2]
                bare = [one for one in (inner, inner.replace(".", "_")) if one in known]
                hint = f"; did you mean '{bare[0]}'?" if bare else suggest(name, known)
                yield HepfitError(f"no branch '{name}'{hint}", subject=text)


def naming(source: Source, error: HepfitError) -> HepfitError:
    """The error, saying in which file it arose."""
    if source.memory or source.path in str(error):
        return error
    return HepfitError(f"{source.path}: {error}", key=error.key, subject=error.subject)


def with_skip_hint(error: BadFileError) -> BadFileError:
    return BadFileError(f"{error}; 'on_bad_file: skip' leaves such files out", key=("files",))


def _seen_from_afar(source: Source, folder: str) -> Source:
    """With paths made absolute. A file that a worker cannot see must never pass for damaged."""
    friends = tuple((name, _seen_from_afar(friend, folder)) for name, friend in source.friends)
    path = os.path.join(folder, source.path) if source.stamp else source.path
    if source.stamp and not (os.access(path, os.R_OK) and os.path.getsize(path) == source.size):
        raise HepfitError(
            f"a Dask worker on {socket.gethostname()} cannot see {path}, or sees another file "
            "there: use a file system that the workers share, or URLs",
            key=("files",),
        )
    return replace(source, path=path, friends=friends)
