"""The state of input files, to tell later whether they have changed or are another run's too."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress

import xxhash

from hepfit.core.results import Record
from hepfit.data.engine.sources import MEMORY, Source, sources_of
from hepfit.data.members import members_of
from hepfit.data.sample_spec import SampleSpec

_SAMPLED_BYTES = 8192


class FileState(Record):
    """A local file's ``real`` path, and when it was last ``changed``, in ns. A URL has neither.

    ``fingerprint`` is a hash of its size and of its two ends, which a copy shares.
    """

    path: str
    real: str | None = None
    changed: int | None = None
    fingerprint: str | None = None


def may_share_events(first: Iterable[FileState], second: Iterable[FileState]) -> bool:
    """Whether a file, or a copy of it, is in both. Arrays in memory could be from anywhere."""
    mine, theirs = (
        {mark for file in files for mark in (file.path, file.real, file.fingerprint) if mark}
        for files in (first, second)
    )
    return bool(mine & theirs) or MEMORY in mine | theirs


def state_of(path: str) -> FileState:
    with suppress(OSError), open(path, "rb", buffering=0) as file:
        status = os.fstat(file.fileno())
        digest = xxhash.xxh3_64(file.read(_SAMPLED_BYTES), seed=status.st_size)
        file.seek(max(0, status.st_size - _SAMPLED_BYTES))
        digest.update(file.read(_SAMPLED_BYTES))
        changed = max(status.st_mtime_ns, status.st_ctime_ns)
        return FileState(
            path=os.path.abspath(path),
            real=os.path.realpath(path),
            changed=changed,
            fingerprint=digest.hexdigest(),
        )
    return FileState(path=path)


def states_of(sample: SampleSpec) -> tuple[FileState, ...]:
    """Of all files that its entries come from: those of members, friends and HDF5 links too."""
    sources = [one for member in members_of("", sample) for one in sources_of(member.sample)[0]]
    return tuple(map(state_of, dict.fromkeys(path for one in sources for path in _paths(one))))


def _paths(source: Source) -> Iterator[str]:
    yield source.path
    yield from (stamp[0] for stamp in source.linked or ())
    for _, friend in source.friends:
        yield from _paths(friend)
