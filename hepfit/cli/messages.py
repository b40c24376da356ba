"""What the commands say (results on stdout, the rest on stderr), and their exit statuses."""

import sys
import time
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from hepfit.analysis.run_result import Run

BAD_INPUT, FAILED, INTERRUPTED = 2, 3, 130
_SECONDS_BETWEEN_LINES = 10


def say(text: str) -> None:
    sys.stdout.flush()
    print(text, file=sys.stderr)


def warn(text: str) -> None:
    say(f"warning: {text}")


def print_results(results: "Run") -> None:
    print(*results.tables(), sep="\n\n", end="\n\n")
    for text in results.warnings:
        warn(text)
    for block, name, result in results.entries(samples=True):
        for text in result.all_warnings():
            warn(f"{block}.{name}: {text}")


def exit_on(failures: list[str]) -> None:
    for failure in failures:
        say(f"failed: {failure}")
    if failures:
        sys.exit(FAILED)


class ProgressLines:
    """Progress for a log file: a line when a task ends, and now and then while it lasts."""

    def __init__(self) -> None:
        self._last_time, self._last_line = time.monotonic(), ""

    def __call__(self, what: str, done: int, total: int) -> None:
        line = f"{what}: {done / max(total, 1):.0%}"
        is_due = done == total or time.monotonic() - self._last_time > _SECONDS_BETWEEN_LINES
        if total and is_due and line != self._last_line:
            self._last_time, self._last_line = time.monotonic(), line
            say(line)
