"""What the commands say (results on stdout, the rest on stderr), and their exit statuses."""

import os
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, TextIO

if TYPE_CHECKING:
    from hepfit.analysis.run_result import Run

BAD_INPUT, FAILED, INTERRUPTED = 2, 3, 130
_SECONDS_BETWEEN_LINES = 10


def say(text: str) -> None:
    """A log that cannot be written must not end the run."""
    with suppress(OSError):
        sys.stdout.flush()
    try:
        print(text, file=sys.stderr)
    except OSError:
        discard(sys.stderr)


def discard(stream: TextIO) -> None:
    """Give up a stream, so that Python does not fail on it again at the exit."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


def print_aside(text: str) -> None:
    """For a command whose product is a folder, and whose exit status speaks of that alone."""
    try:
        print(text, flush=True)
    except OSError as error:
        discard(sys.stdout)
        if not isinstance(error, BrokenPipeError):
            warn(f"cannot print to stdout: {error.strerror}")


def warn(text: str) -> None:
    say(f"warning: {text}")


def print_results(results: "Run") -> None:
    print_aside("".join(f"{table}\n\n" for table in results.tables()).removesuffix("\n"))
    print_warnings(results)


def print_warnings(results: "Run") -> None:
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
