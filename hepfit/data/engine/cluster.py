"""Running jobs on a dask.distributed cluster, with their results merged on the workers."""

import pickle
import time
import uuid
from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError
from functools import partial
from typing import Any

from hepfit._version import __version__
from hepfit.core.errors import HepfitError, import_extra
from hepfit.data.engine.executors import POLL_SECONDS, Merge, Report, Work

CONNECT_SECONDS = 10
IDLE_SECONDS = 1800  # a batch system may take long to start the first worker
MIN_BATCH = 64  # files
MAX_BATCHES = 32  # so many results at most reach the client
_FAN_IN = 4


class Cluster:
    """Connects to ``scheduler``, or uses a ``client`` that it leaves open."""

    def __init__(self, scheduler: str | None, client: Any) -> None:
        self._distributed = import_extra("distributed", "dask", "running on a cluster")
        self._is_own = client is None
        if client is None:
            try:
                client = self._distributed.Client(
                    scheduler, timeout=CONNECT_SECONDS, set_as_default=False
                )
            except (OSError, ValueError, TypeError) as error:
                message = f"cannot reach a Dask scheduler at {scheduler}: {error}"
                raise HepfitError(message) from None
        elif not isinstance(client, self._distributed.Client):
            raise HepfitError(f"client must be a distributed.Client, not {type(client).__name__}")
        self._client = client

    def batch_size(self, files: int) -> int:
        return max(MIN_BATCH, -(-files // MAX_BATCHES))

    def slots(self) -> int:
        return max(1, self._threads())

    def run(self, work: Sequence[Work], report: Report) -> Generator[Any, None, None]:
        unfinished: deque[Any] = deque()
        results: deque[Any] = deque()
        try:
            results.extend(self._submit(item, unfinished) for item in work)
            total, had_workers = len(unfinished), time.monotonic()
            while results:
                # A future that is still held keeps its result in a worker's memory.
                unfinished = deque(job for job in unfinished if not job.done())
                report(total - len(unfinished), total)
                while results and results[0].done():
                    # The last jobs may have ended since they were counted.
                    if len(results) == 1:
                        report(total, total)
                    yield self._fetch(results.popleft())
                if results:
                    time.sleep(POLL_SECONDS / 4)
                if time.monotonic() - had_workers > 1 and self._threads():
                    had_workers = time.monotonic()
                if time.monotonic() - had_workers > IDLE_SECONDS:
                    raise HepfitError(f"the cluster has had no worker for {IDLE_SECONDS} s")
        finally:
            # Dask drops the work once nothing refers to it.
            for future in (*unfinished, *results):
                future.release()

    def close(self) -> None:
        if self._is_own:
            self._client.close()

    def _threads(self) -> int:
        try:
            if self._client.status == "running":
                return sum(self._client.nthreads().values())
        except OSError:
            pass
        raise HepfitError("the connection to the Dask scheduler is lost")

    def _submit(self, work: Work, jobs: deque[Any]) -> Any:
        if not isinstance(work, Merge):
            jobs.append(self._task("hepfit-job", work))
            return jobs[-1]
        merge = partial(self._task, "hepfit-merge", partial(_merged, work.function))
        level = [self._submit(part, jobs) for part in work.parts]
        while len(level) > 1:
            groups = [level[start : start + _FAN_IN] for start in range(0, len(level), _FAN_IN)]
            level = [merge(*group) if len(group) > 1 else group[0] for group in groups]
        return level[0]

    def _task(self, kind: str, function: Callable[..., Any], *inputs: Any) -> Any:
        import cloudpickle  # type: ignore[import-untyped, unused-ignore]

        packed, key = cloudpickle.dumps(function), f"{kind}-{uuid.uuid4().hex}"
        return self._client.submit(_CALL, __version__, packed, *inputs, key=key)

    def _fetch(self, future: Any) -> Any:
        try:
            return pickle.loads(future.result())
        except ImportError as error:
            raise HepfitError(
                f"a Dask worker cannot run this: {error}. "
                f"Install hepfit {__version__}, with the extras in use, where the workers run"
            ) from None
        except self._distributed.KilledWorker as error:
            message = (
                f"several Dask workers died on the same job, perhaps for lack of memory: {error}"
            )
            raise HepfitError(message) from None
        except (CancelledError, self._distributed.comm.CommClosedError) as error:
            raise HepfitError(f"the Dask scheduler is lost, or dropped the work: {error}") from None


def _merged(function: Callable[..., Any], *results: Any) -> Any:
    return function(results)


def _portable_call() -> Callable[..., bytes]:
    """A local function travels by value: the scheduler needs no hepfit, and a worker can say that
    it has none. Results stay pickled, so a merge cannot alter what Dask may use again."""

    def call(version: str, function: bytes, *inputs: bytes) -> bytes:
        import cloudpickle

        import hepfit._version

        if hepfit._version.__version__ != version:
            raise ImportError(f"it has hepfit {hepfit._version.__version__}")
        result = cloudpickle.loads(function)(*map(cloudpickle.loads, inputs))
        return bytes(cloudpickle.dumps(result))

    return call


_CALL = _portable_call()
