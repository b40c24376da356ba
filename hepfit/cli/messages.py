"""What the commands say on stderr, and their exit statuses."""

import sys
import time

BAD_INPUT, FAILED = 2, 3
_SECONDS_BETWEEN_LINES = 10


def say(text: str) -> None:
    sys.stdout.flush()
    print(text, file=sys.stderr)


def warn(text: str) -> None:
    say(f"warning: {text}")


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
