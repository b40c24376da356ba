"""Evidence of damage in the headers, or keys, of a ROOT file's records."""

import struct
from typing import Any

from hepfit.data.readers.guard import DamageError

_KEY = struct.Struct(">4xh12xQ")  # the version, and the bytes that hold the record's own place
_WIDE_VERSIONS = 1000


def check_key(record: Any, place: int, what: str) -> None:
    """A record says where in the file it stands. Zeros and stray bytes do not."""
    version, stated = _KEY.unpack_from(bytes(record[: _KEY.size]).ljust(_KEY.size))
    if (stated if version > _WIDE_VERSIONS else stated >> 32) != place:
        raise DamageError(f"{what} is not at byte {place:,}, where it should be")
