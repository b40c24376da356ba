"""Running jobs and merging their results in a fixed order: the interface, and local threads."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from typing import Any, Protocol

# Called with the steps done and the steps in all.
Report = Callable[[int, int], None]
POLL_SECONDS = 0.1
STEPS_PER_JOB = 100


@dataclass(frozen=True)
class Merge:
    """``function`` goes through the results of all ``parts``, in order, and gives one."""

    function: Callable[[Iterable[Any]], Any]
    parts: Sequence["Work"]


Work = Callable[[], Any] | Merge


class Executor(Protocol):
    def batch_size(self, files: int) -> int:
        """Of how many files the sums are merged before they come back, to be cached."""

    def slots(self) -> int:
        """How many jobs run at once."""

    def run(self, work: Sequence[Work], report: Report) -> Generator[Any, None, None]:
        """Each item's result, in order. Closing the generator stops the work."""

    def close(self) -> None: ...


def jobs_in(work: Iterable[Work]) -> Iterator[Callable[[], Any]]:
    for item in work:
        yield from jobs_in(item.parts) if isinstance(item, Merge) else [item]


def usable_cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1


@dataclass
class _Watch:
    stop: threading.Event
    fraction: float = 0.0


_THREAD = threading.local()


def checkpoint(fraction: float) -> None:
    """For a long job to say how far it is, and to end here if nobody waits for it any more."""
    if watch := getattr(_THREAD, "watch", None):
        watch.fraction = fraction
        if watch.stop.is_set():
            raise CancelledError


def _watched(job: Callable[[], Any], watch: _Watch) -> Any:
    _THREAD.watch = watch
    return job()


class Threads:
    """Decompression, NumPy and boost-histogram release the GIL, so threads fill the cores."""

    def __init__(self, workers: int | None) -> None:
        self._workers = workers or usable_cores()

    def batch_size(self, files: int) -> int:
        return 1

    def slots(self) -> int:
        return self._workers

    def run(self, work: Sequence[Work], report: Report) -> Generator[Any, None, None]:
        def result_of(item: Work) -> Any:
            if isinstance(item, Merge):
                return item.function(map(result_of, item.parts))
            return next(results)

        results = self._results(list(jobs_in(work)), report)
        try:
            yield from map(result_of, work)
        finally:
            results.close()

    def close(self) -> None:
        pass

    def _results(self, jobs: list[Callable[[], Any]], report: Report) -> Generator[Any, None, None]:
        """Only a few jobs run ahead of the one awaited, which bounds the memory."""
        pool = ThreadPoolExecutor(self._workers, thread_name_prefix="hepfit")
        stop, waiting = threading.Event(), iter(jobs)
        running: deque[tuple[Future[Any], _Watch]] = deque()
        total = STEPS_PER_JOB * len(jobs)
        try:
            for done in range(len(jobs)):
                for job in islice(waiting, 2 * self._workers - len(running)):
                    watch = _Watch(stop)
                    running.append((pool.submit(_watched, job, watch), watch))
                while True:
                    ahead = sum(watch.fraction for _, watch in running)
                    report(min(int(STEPS_PER_JOB * (done + ahead)), total - 1), total)
                    if wait([running[0][0]], POLL_SECONDS).done:
                        break
                if done == len(jobs) - 1:
                    report(total, total)
                yield running.popleft()[0].result()
        finally:
            stop.set()
            pool.shutdown(wait=False, cancel_futures=True)
