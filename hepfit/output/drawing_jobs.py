"""Drawing many figures on all cores."""

import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from pathlib import Path

from hepfit.plot.canvas.drawing import Drawing, Drawn, save_drawing
from hepfit.plot.canvas.style import Style

# A new process pays for importing matplotlib, which only several figures earn back.
_FIGURES_PER_PROCESS = 4
_ONE_THREAD = {f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")}


@contextmanager
def being_drawn(
    drawings: Mapping[str, Drawing], folder: Path, style: Style, workers: int | None
) -> Iterator[Iterator[tuple[str, Drawn]]]:
    """Start drawing, so that the caller can do other work and then collect each name and outcome.

    If the system kills a process, as it does when memory runs out, the remaining names never come.
    """
    jobs = {name: (folder.absolute() / name, one, style) for name, one in drawings.items()}
    if (processes := _processes(len(jobs), workers)) < 2:
        yield ((name, save_drawing(*job)) for name, job in jobs.items())
        return
    from joblib.externals.loky import get_reusable_executor

    pool = get_reusable_executor(
        processes - 1, timeout=60, initializer=_follow, initargs=(os.getpid(),), env=_ONE_THREAD
    )

    def draw_elsewhere(name: str) -> Drawn:
        return pool.submit(save_drawing, *jobs[name]).result()  # type: ignore[no-any-return]

    def outcomes(waiting: dict[Future[Drawn], str]) -> Iterator[tuple[str, Drawn]]:
        """This process draws too, from the end of the list: it has most imports behind it."""
        while waiting:
            last = next(reversed(waiting))
            if last.cancel():
                yield (name := waiting.pop(last)), save_drawing(*jobs[name])
            else:
                wait(waiting, return_when=FIRST_COMPLETED)
            for done in [future for future in waiting if future.done()]:
                name = waiting.pop(done)
                if not isinstance(done.exception(), BrokenExecutor):
                    yield name, done.result()

    # A thread hands each process one figure at a time, so the others can still be taken back.
    with ThreadPoolExecutor(processes - 1) as threads:
        try:
            yield outcomes({threads.submit(draw_elsewhere, name): name for name in jobs})
        except BaseException:
            threads.shutdown(wait=False, cancel_futures=True)
            pool.shutdown(kill_workers=True)
            raise


def _processes(figures: int, workers: int | None) -> int:
    if (worthwhile := figures // _FIGURES_PER_PROCESS) < 2:
        return 1
    import joblib

    return min(workers or int(joblib.cpu_count()), worthwhile)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent, and end when it does, also after kill -9."""

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
