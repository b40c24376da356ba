"""Opening ROOT files, and finding the trees in them."""

import io
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import IO, Any

import uproot

from hepfit.data.readers import BadFileError, Reader, choose_tree, remote, size_of

RNTUPLE = "ROOT::RNTuple"
TREES = ("TTree", "TNtuple", "TNtupleD", RNTUPLE)
_HEADER_BYTES = 100


@contextmanager
def open_root(stream: IO[bytes], path: str) -> Iterator[Any]:
    """The file's top directory."""
    size = size_of(stream)
    if size < _HEADER_BYTES:
        raise BadFileError(f"{path} is truncated: it has only {size} bytes")
    # Given a URL, uproot asks for many baskets in one request. Given a path, it would read
    # a colon or a bracket in it as syntax.
    place, options = (
        (stream, {})
        if isinstance(stream, io.BufferedIOBase)
        else (remote.as_sent(path), remote.client_options(path))
    )
    file = uproot.ReadOnlyFile(
        place, object_cache=None, array_cache=None, use_threads=False, **options
    )
    with closing(file):
        if size < file.fEND:
            raise BadFileError(f"{path} is truncated: it has {size:,} of {file.fEND:,} bytes")
        yield file.root_directory


def tree_reader(
    directory: Any, path: str, size: int, tree: str | None, is_hint: bool = False
) -> Reader:
    """The tree's newest cycle, unless ``tree`` names one, as in ``Events;2``."""
    key = None if tree is None else key_in(directory, tree)
    if key is None or key.fClassName not in TREES:
        if not directory.keys(recursive=False):
            raise BadFileError(f"{path} holds nothing; the job that wrote it may not have finished")
        trees = directory.keys(cycle=False, filter_classname=list(TREES))
        key = directory.key(choose_tree(path, trees, tree, is_hint))
    if key.fClassName == RNTUPLE:
        from hepfit.data.readers.rntuple import RNTupleReader

        return RNTupleReader(key.get(), size)
    from hepfit.data.readers.ttree import TTreeReader

    return TTreeReader(key, size)


def key_in(directory: Any, name: str) -> Any:
    """The key at a path of directories, or None. Unlike ``directory[name]``, it reads no tree."""
    key = None
    for part in filter(None, name.split("/")):
        if key is not None:
            if not key.fClassName.startswith("TDirectory"):
                return None
            directory = key.get()
        cycles = {f"{one.fName};{one.fCycle}": one for one in directory._keys}
        named = [one for one in cycles.values() if one.fName == part]
        key = cycles.get(part) or max(named, key=lambda one: abs(one.fCycle), default=None)
        if key is None:
            break
    return key
