"""How an entry of a config says what it needs.

Each block has a generator ``steps(entry, context)``. It checks what it can, then asks through
``yield from``: ``read`` for accumulators, ``result_of`` for another entry's result. It returns its
own result. All entries advance together, so one pass over a sample serves them all.
"""

from collections.abc import Generator, Hashable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from hepfit.config.schema import Config
from hepfit.data.engine import Engine
from hepfit.data.request import Filled, Request

Key = TypeVar("Key", bound=Hashable)
Outcome = TypeVar("Outcome")
EntryName = tuple[str, str]  # block, name
Reads = Mapping[Any, tuple[str, Request]]
Steps = Generator[Reads | EntryName, Any, Outcome]


@dataclass(frozen=True)
class Context:
    config: Config
    folder: Path  # what relative paths start from
    engine: Engine


def read(requests: Mapping[Key, tuple[str, Request]]) -> Steps[dict[Key, Filled]]:
    """Wait for a pass that fills each (sample name, request). Check-only ones get no answer.

    Every entry calls this or ``result_of`` before any real work, with no requests if it needs
    none: ``hepfit check`` stops there.
    """
    filled: dict[Key, Filled] = yield requests
    return filled


def result_of(block: str, name: str) -> Steps[Any]:
    """Wait for another entry's result."""
    return (yield block, name)
