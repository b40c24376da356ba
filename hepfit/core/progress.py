"""Progress bars for a terminal and for a notebook."""

import html
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# Called with what is being done, the steps done, and the steps in all.
Progress = Callable[[str, int, int], None]

_NOTEBOOK_DELAY = 0.5
_NOTEBOOK_REFRESH = 0.2


def no_progress(what: str, done: int, total: int) -> None:
    """Show nothing."""


@contextmanager
def progress_bars(otherwise: Progress = no_progress) -> Iterator[Progress]:
    """Bars that vanish at the end, or ``otherwise`` where there is no terminal or notebook."""
    shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
    if hasattr(shell, "kernel"):
        bar = _NotebookBar()
        try:
            yield bar.show
        finally:
            bar.clear()
    elif sys.stderr is not None and sys.stderr.isatty():
        with _terminal_bars() as show:
            yield show
    else:
        yield otherwise


@contextmanager
def _terminal_bars() -> Iterator[Progress]:
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
    )
    bars = progress.Progress(
        *columns, console=Console(stderr=True), transient=True, redirect_stdout=False
    )
    tasks: dict[str, progress.TaskID] = {}

    def show(what: str, done: int, total: int) -> None:
        if what not in tasks:
            tasks[what] = bars.add_task(what)
        bars.update(tasks[what], completed=done, total=total, visible=done < total)

    with bars:
        yield show


class _NotebookBar:
    """Plain HTML that is updated in place, which needs no widget extension."""

    def __init__(self) -> None:
        self._output: Any = None
        self._due = time.monotonic() + _NOTEBOOK_DELAY
        self._lock = threading.Lock()

    def show(self, what: str, done: int, total: int) -> None:
        with self._lock:
            if time.monotonic() >= self._due:
                self._due = time.monotonic() + _NOTEBOOK_REFRESH
                bar = f'<progress value="{done}" max="{total}"></progress>'
                self._display(f"{bar} {html.escape(what)}: {done / max(total, 1):.0%}")

    def clear(self) -> None:
        if self._output is not None:
            self._display("")

    def _display(self, content: str) -> None:
        bundle = {"text/html": content, "text/plain": ""}
        if self._output is None:
            display = sys.modules["IPython.display"].display
            self._output = display(bundle, raw=True, display_id=True)
        else:
            self._output.update(bundle, raw=True)
