"""Files on XRootD and HTTP servers, through fsspec as in uproot."""

import io
import re
import string
from typing import IO, Any
from urllib.parse import quote, urlsplit

from hepfit.core.errors import HepfitError, import_extra

RETRY_PAUSES = (0.5, 2.0)  # seconds before the second and the third attempt
TIMEOUT = 30  # seconds without an answer that end an attempt

_URL = re.compile(r"[A-Za-z][A-Za-z0-9+]+://")
_XROOTD = ("root", "roots")
_HTTP = ("http", "https")


def is_url(path: str) -> bool:
    return bool(_URL.match(path))


def require_protocol(url: str) -> None:
    try:
        scheme = urlsplit(url).scheme
    except ValueError as error:
        raise HepfitError(f"{url} is not a valid URL: {error}") from None
    if scheme in _XROOTD:
        for module in ("XRootD.client", "fsspec_xrootd"):
            import_extra(module, "remote", f"reading {scheme}://")
    elif scheme in _HTTP:
        import_extra("aiohttp", "remote", f"reading {scheme}://")
    else:
        raise HepfitError(f"cannot read {url}: URLs start with root://, http:// or https://")


def matching_urls(pattern: str) -> list[str]:
    parts = urlsplit(pattern)
    if parts.scheme not in _XROOTD:
        raise HepfitError(f"a web server cannot expand the pattern {pattern}; list the URLs")
    system, path = _locate(pattern)
    if not (paths := sorted(system.glob(path))):
        raise HepfitError(f"no file matches {pattern}")
    return [f"{parts.scheme}://{parts.netloc}//{path.lstrip('/')}" for path in paths]


def open_url(url: str) -> IO[bytes]:
    system, path = _locate(url)
    # A web server that ignores the range sends the whole file, which then serves from memory.
    if urlsplit(url).scheme in _HTTP and len(content := system.cat_file(path, 0, 1)) != 1:
        return io.BytesIO(content)
    return system.open(path, "rb", cache_type="none")  # type: ignore[no-any-return]


def is_missing(error: BaseException) -> bool:
    """Whether the server answered that there is no such file. fsspec says so of silence, too."""
    return (isinstance(error, FileNotFoundError) and not error.__cause__) or "[3011]" in str(error)


def is_in_transfer(error: BaseException) -> bool:
    """Whether the network or the server failed, and not what reads the bytes."""
    return isinstance(error, OSError) or type(error).__module__.startswith(("aiohttp", "XRootD"))


def as_sent(url: str) -> str:
    """With spaces and the like escaped. Escapes stay as they are, since a signature covers them."""
    return quote(url, safe=string.punctuation) if urlsplit(url).scheme in _HTTP else url


def _locate(url: str) -> tuple[Any, str]:
    import fsspec

    return fsspec.core.url_to_fs(as_sent(url), **client_options(url))  # type: ignore[no-any-return]


def client_options(url: str) -> dict[str, Any]:
    if urlsplit(url).scheme in _XROOTD:
        client = import_extra("XRootD.client", "remote", "reading root://")
        # By itself the client tries to connect for ten minutes. XRD_* variables override these.
        client.EnvPutInt("ConnectionWindow", TIMEOUT)
        client.EnvPutInt("ConnectionRetry", 1)
        client.EnvPutInt("StreamErrorWindow", 0)  # or it would not connect for the next attempt
        return {"timeout": TIMEOUT}
    import aiohttp

    timeout = aiohttp.ClientTimeout(total=None, sock_connect=TIMEOUT, sock_read=TIMEOUT)
    return {"encoded": True, "client_kwargs": {"timeout": timeout, "requote_redirect_url": False}}
