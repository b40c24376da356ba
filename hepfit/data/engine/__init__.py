"""Checks requests, and fills them in one pass over a sample, on all cores or on a cluster."""

from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from functools import cache as remembered
from functools import cached_property, partial
from numbers import Integral
from typing import Any, Self, TypeVar

from hepfit.core.arrays import check_weight_scale
from hepfit.core.errors import HepfitError
from hepfit.core.progress import Progress, no_progress
from hepfit.data.corrections import loaded_corrections
from hepfit.data.engine.cache import Cache, open_cache
from hepfit.data.engine.executors import Executor, Threads
from hepfit.data.engine.jobs import TALLY, ReadPlan
from hepfit.data.engine.listing import Listing
from hepfit.data.engine.open_files import OpenFiles
from hepfit.data.engine.passes import Pass, split_up
from hepfit.data.engine.sample_checks import SampleMistakes, check_requests
from hepfit.data.readers import BadFileError
from hepfit.data.request import Filled, Request, given
from hepfit.data.sample_spec import SampleSpec
from hepfit.data.summary import SampleSummary
from hepfit.expr.calls import ExternalFunction
from hepfit.expr.definitions import Resolver
from hepfit.expr.nodes import called_in

MAX_WORKERS = 1024

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Engine:
    """Inside ``with``, one run: samples keep their files, and the cluster stays connected.

    ``max_entries`` holds for each sample. ``scheduler`` is the address of a Dask scheduler, and
    ``client`` a ``distributed.Client``; without them ``workers`` threads do the work.
    ``functions`` holds the corrections that every sample may call.
    """

    def __init__(
        self,
        workers: int | None = None,
        max_entries: int | None = None,
        *,
        progress: Progress = no_progress,
        cache: bool = True,
        scheduler: str | None = None,
        client: Any = None,
        chunk_entries: int = 100_000,
    ) -> None:
        for name, value in (("workers", workers), ("max_entries", max_entries)):
            if value is not None and not (isinstance(value, Integral) and int(value) >= 1):
                raise HepfitError(f"{name} must be a whole number of at least 1, not {value!r}")
        if (workers or 0) > MAX_WORKERS:
            raise HepfitError(f"workers must be at most {MAX_WORKERS}, not {workers}")
        if scheduler is not None and client is not None:
            raise HepfitError("give either a scheduler's address or a client, not both")
        self.workers, self.max_entries, self.progress = workers, max_entries, progress
        self._use_cache, self._chunk_entries = cache, chunk_entries
        self._scheduler, self._client = scheduler, client
        self.functions: dict[str, ExternalFunction] = {}
        self._own_functions: dict[SampleSpec, dict[str, ExternalFunction]] = {}
        self._entered = 0
        self._listings: dict[SampleSpec, Listing] = {}
        self._checked: set[SampleSpec] = set()
        self._resolvers: dict[SampleSpec, Resolver] = {}
        self._files = OpenFiles()
        self._executor: Executor | None = None

    def __enter__(self) -> Self:
        self._entered += 1
        return self

    def __exit__(self, *_: object) -> None:
        self._entered -= 1
        if not self._entered:
            self._files.close()
            if self._executor:
                self._executor.close()
            self._listings, self._files, self._executor = {}, OpenFiles(), None
            self._checked, self._resolvers, self._own_functions = set(), {}, {}

    def check(self, sample: SampleSpec, requests: Sequence[Request]) -> list[list[HepfitError]]:
        """Each request's mistakes, found without reading an event.

        The sample's own are raised together, as ``SampleMistakes``.
        """
        with self:
            try:
                listing, functions = self._listing(sample), self._functions_of(sample)
            except HepfitError as error:
                raise SampleMistakes([error], [[] for _ in requests]) from None
            self._checked.add(sample)
            texts = [text for request in requests for text in request.expressions]
            listing.announced |= dict.fromkeys([*given(sample.cut, sample.weight), *texts])
            cache = self._cache_for(listing)
            return check_requests(sample, requests, listing.sources, self._files, cache, functions)

    def fill(
        self, sample: SampleSpec, requests: Sequence[Request], name: str = "events"
    ) -> tuple[list[Filled], SampleSummary]:
        """Fill every request in one pass. Each must have its ``start``."""
        with self:
            if sample not in self._checked:
                _raise_any([error for errors in self.check(sample, requests) for error in errors])
            listing = self._listings[sample]
            portions = listing.portions()
            # Arrays in memory stay on this machine: sending them costs more than filling.
            executor = Threads(self.workers) if portions[0].source.memory else self.connect()
            entries = listing.rough_entries(portions)
            portions = split_up(portions, entries, executor.slots(), self._chunk_entries)
            called = {n: self.called(sample, request) for n, request in enumerate(requests)}
            called[TALLY] = self.called(sample, Request(None, {}))
            names = {name for own in called.values() for name in own}
            plan = self._plan(sample, requests, listing, names)
            report = partial(self.progress, f"reading {name}")
            cache = self._cache_for(listing)
            outcome = Pass(plan, executor, self._files, cache, report, called).run(portions)
            listing.leave_out(outcome.skipped)
            summary = listing.summary(outcome.sums[TALLY])
        filled = [outcome.sums[number] for number in range(len(requests))]
        for one in filled:
            check_weight_scale(one.largest_weight)
            one.sum_of_weights = summary.sum_of_weights
        return filled, summary

    def resolver(self, sample: SampleSpec) -> Resolver:
        """What expressions mean in the sample's first readable file. For use inside ``with``."""

        @remembered
        def has_branch(name: str) -> bool:
            for source in self._listing(sample).sources:
                with suppress(BadFileError), self._files.borrow(source, keep=True) as reader:
                    return reader.has(name)
            return False

        resolver = Resolver(sample.define, has_branch, self._functions_of(sample))
        return self._resolvers.setdefault(sample, resolver)

    def called(self, sample: SampleSpec, request: Request) -> list[str]:
        """The corrections that a pass for a request calls, with those in the sample's own keys."""
        roots = []
        for text in (*given(sample.cut, sample.weight), *request.expressions):
            with suppress(HepfitError):  # which a check reports
                roots += [self.resolver(sample)(text)] if self._functions_of(sample) else []
        return called_in(roots)

    def map(
        self, function: Callable[[Item], Answer], jobs: Iterable[Item], what: str = "toys"
    ) -> list[Answer]:
        """``function`` of each job, in order, where files would be read."""
        work = [partial(function, job) for job in jobs]
        with self, closing(self.connect().run(work, partial(self.progress, what))) as results:
            return list(results)

    def _functions_of(self, sample: SampleSpec) -> Mapping[str, ExternalFunction]:
        if sample not in self._own_functions:
            self._own_functions[sample] = loaded_corrections(sample.corrections)
        return ChainMap(self._own_functions[sample], self.functions)

    def _listing(self, sample: SampleSpec) -> Listing:
        if sample not in self._listings:
            self._listings[sample] = Listing(sample, self._files, self.max_entries)
        return self._listings[sample]

    @property
    def uses_cache(self) -> bool:
        return self._cache is not None

    @cached_property
    def _cache(self) -> Cache | None:
        return open_cache() if self._use_cache else None

    def _cache_for(self, listing: Listing) -> Cache | None:
        return self._cache if any(source.identity for source in listing.sources) else None

    def connect(self) -> Executor:
        if self._executor is None and self._scheduler is None and self._client is None:
            self._executor = Threads(self.workers)
        elif self._executor is None:
            from hepfit.data.engine.cluster import Cluster

            self._executor = Cluster(self._scheduler, self._client)
        return self._executor

    def _plan(
        self,
        sample: SampleSpec,
        requests: Sequence[Request],
        listing: Listing,
        called: Iterable[str],
    ) -> ReadPlan:
        functions = {name: self._functions_of(sample)[name] for name in called}
        assert all(one.evaluate for one in functions.values())
        skip, stated = sample.on_bad_file == "skip", sample.sum_of_weights
        return ReadPlan(
            requests=dict(enumerate(one.in_sample(sample.cut, sample.weight) for one in requests)),
            define=dict(sample.define),
            cut=sample.cut,
            weight=sample.weight,
            stored_weights=stated if isinstance(stated, str) else None,
            verified=tuple(listing.announced) if skip else (),
            skip_bad_files=skip,
            chunk_entries=self._chunk_entries,
            functions=functions,
            normalises=sample.cross_section is not None and stated is None,
        )


def _raise_any(errors: Sequence[HepfitError]) -> None:
    if errors:
        message = "\n".join(dict.fromkeys(map(str, errors)))
        raise HepfitError(message, key=errors[0].key, subject=errors[0].subject)
