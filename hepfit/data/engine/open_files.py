"""Keeping the files that a check has opened for the passes that follow."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hepfit.data.engine.sources import Source
from hepfit.data.readers import Reader

MAX_IDLE = 16


class OpenFiles:
    """Lends each reader to one thread at a time. On another machine it arrives empty."""

    def __init__(self) -> None:
        self._idle: dict[Source, Reader] = {}
        self._lock = threading.Lock()
        self._closed = False

    @contextmanager
    def borrow(self, source: Source, keep: bool = False) -> Iterator[Reader]:
        """A reader, which is closed afterwards unless it is, or once was, to be kept."""
        with self._lock:
            idle = self._idle.pop(source, None)
        reader = source.open() if idle is None else idle
        spare = [reader]
        try:
            yield reader
            with self._lock:
                if (keep or idle is not None) and not self._closed and source not in self._idle:
                    self._idle[source] = spare.pop()
                    if len(self._idle) > MAX_IDLE:
                        spare.append(self._idle.pop(next(iter(self._idle))))
        finally:
            for unwanted in spare:
                unwanted.close()

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._idle:
                self._idle.popitem()[1].close()

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenFiles, ()
