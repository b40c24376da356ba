"""Turning a library's exception into an error that names the file and the cause.

Only a file that is damaged or out of reach may be skipped. To skip a healthy one that hepfit cannot
read would drop good events without need.
"""

import errno
import os
import re
import time
from collections.abc import Callable
from typing import TypeVar

from hepfit.core.errors import HepfitError
from hepfit.data.readers import BadFileError, remote
from hepfit.data.readers.remote import is_url

Outcome = TypeVar("Outcome")


class DamageError(ValueError):
    """A file's bytes contradict each other."""


_DECODERS = (
    *("zlib.error", "deflate.DeflateError", "gzip.BadGzipFile"),
    *("_lzma.LZMAError", "cramjam.DecompressionError"),
)
# The libraries raise general classes, so only their words tell what they found.
_FINDINGS = re.compile(
    "|".join(
        [
            r"checksum|truncated file|end-of-stream marker",
            # uproot. Two capitals or digits name a codec, if an unknown one.
            r"expected Chunk of length|bytes, but the block header expects",
            r"unrecognized compression algorithm: (?!b'[A-Z][A-Z\d]')",
            r"^env_type_id=|^num_bytes=",  # an RNTuple's envelope is not what its link says
            # HDF5
            r"bad .*signature|wrong .*signature|signature not found|addr overflow",
            r"bad object header version|filter returned failure",
            r"bad byte number|bad superblock version",
            # Parquet
            r"magic bytes not found|Parquet file size is|deserialize thrift|Corrupt \w+ compressed",
            r"(ZSTD|Lz4|GZipCodec|Brotli) (decompress|failed)|zlib inflate failed",
        ]
    ),
    re.IGNORECASE,
)
_OUT_OF_REACH = (errno.ENOENT, errno.EACCES, errno.EPERM, errno.EIO, errno.ESTALE, errno.ELOOP)
_OUR_LIMITS = (errno.EMFILE, errno.ENFILE, errno.ENOMEM)


def shows_damage(error: BaseException, path: str = "") -> bool:
    """Whether an error is evidence that the file's bytes are wrong."""
    kind = f"{type(error).__module__}.{type(error).__name__}"
    if isinstance(error, DamageError) or kind in _DECODERS:
        return True
    is_finding = isinstance(error, OSError | ValueError | AssertionError | EOFError | RuntimeError)
    return is_finding and bool(_FINDINGS.search(str(error).replace(path, "")))


def guarded(
    path: str, action: Callable[[], Outcome], reset: Callable[[], None] = lambda: None
) -> Outcome:
    """Run ``action``; after a failure ``reset``, and try again if the file is on a server."""
    pauses = list(remote.RETRY_PAUSES) if is_url(path) else []
    while True:
        try:
            return action()
        except (HepfitError, ImportError, MemoryError):
            raise
        except Exception as error:
            reset()
            if is_url(path) and remote.is_missing(error):
                raise HepfitError(f"the server has no file {path}", key=("files",)) from error
            if not pauses:
                raise _explained(path, error) from error
            time.sleep(pauses.pop(0))


def _explained(path: str, error: Exception) -> HepfitError:
    cause = error.__cause__ if isinstance(error, FileNotFoundError) and error.__cause__ else error
    lines = [line.strip() for line in str(cause).splitlines() if line.strip()]
    detail = lines[0][:200] if lines else type(cause).__name__
    number = getattr(error, "errno", None)
    if is_url(path) and remote.is_in_transfer(error) and number not in _OUR_LIMITS:
        attempts = len(remote.RETRY_PAUSES) + 1
        return BadFileError(f"cannot read {path} after {attempts} attempts: {detail}")
    if shows_damage(error, path):
        return BadFileError(f"{path} is damaged: {detail}")
    if number in _OUT_OF_REACH:
        return BadFileError(f"cannot read {path}: {os.strerror(number)}")
    return HepfitError(
        f"cannot read {path} ({type(cause).__name__}: {detail}). This need not be the file's "
        "fault, so on_bad_file does not apply",
        key=("files",),
    )
