"""From what a user writes under ``files`` to the paths and URLs that it means."""

import glob
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from hepfit.core.errors import HepfitError, suggest
from hepfit.data.readers.remote import is_url

_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|([A-Za-z_]\w*))")
_DATA_FILE = re.compile(
    r".*\.(root(\.\d+)?|h5|hdf5|parquet|pq|(csv|tsv|dat|txt)(\.gz)?)$", re.IGNORECASE
)
_LIST_SUFFIXES = (".txt", ".list", ".lst")
_MAX_LIST_DEPTH = 8


@dataclass(frozen=True)
class InFolder:
    """``files`` whose relative paths start from ``folder``, not from the working directory."""

    files: Any
    folder: Path


def find_files(files: Any) -> list[str]:
    """Every path and URL, in the order given and with each glob sorted. Repeats are kept."""
    files, folder = (files.files, files.folder) if isinstance(files, InFolder) else (files, Path())
    patterns = files if isinstance(files, list | tuple) else [files]
    if not patterns:
        raise HepfitError("the list of files is empty", key=("files",))
    paths: list[str] = []
    problems = []
    for pattern in patterns:
        if not isinstance(pattern, str | os.PathLike):
            message = f"expected a path, a glob or a URL, not {type(pattern).__name__}"
            raise HepfitError(message, key=("files",))
        try:
            paths += _expand(os.fspath(pattern), folder, 0)
        except HepfitError as error:
            problems.append(str(error))
    if problems:
        more = [f"and {len(problems) - 5} more"] if len(problems) > 5 else []
        raise HepfitError("; ".join(problems[:5] + more), key=("files",))
    return paths


def find_file(file: str | os.PathLike[str], folder: Path = Path()) -> str:
    """The one path or URL that ``file`` means."""
    try:
        paths = find_files(InFolder(file, folder))
    except HepfitError as error:
        raise HepfitError(str(error), key=("file",)) from None
    if len(paths) > 1:
        raise HepfitError(f"{file} stands for {len(paths)} files; name one", key=("file",))
    return paths[0]


def _expand(pattern: str, folder: Path, depth: int) -> Iterator[str]:
    for path in _matches(pattern, folder):
        if not (listed := _listed_in(path)):
            yield path
        elif depth == _MAX_LIST_DEPTH:
            raise HepfitError("the lists of files include each other")
        for number, line in listed:
            try:
                yield from _expand(line, Path(path).parent, depth + 1)
            except HepfitError as error:
                raise HepfitError(f"{path}, line {number}: {error}") from None


def _matches(pattern: str, folder: Path) -> list[str]:
    if "\0" in pattern or not pattern.strip():
        raise HepfitError(f"{pattern!r} is not a path")
    # A name that exists is taken as it stands, even with [ ], * or $ in it.
    if not is_url(pattern) and os.path.isfile(folder / pattern):
        return [str(folder / pattern)]
    pattern = os.path.expanduser(_VARIABLE.sub(_variable, pattern)).removeprefix("file://")
    if is_url(pattern):
        return _remote_matches(pattern)
    path = folder / pattern
    if os.path.isfile(path):
        return [str(path)]
    if os.path.isdir(path):
        raise HepfitError(f"{path} is a folder; name its files, as in {path / '*.root'}")
    search = partial(glob.glob, root_dir=folder, recursive=True)
    # Brackets that match nothing as a pattern may be part of a folder's name.
    found = (folder / name for name in search(pattern) or search(pattern.replace("[", "[[]")))
    # A dangling link stays in, to be named as a bad file.
    if matches := sorted(str(match) for match in found if not match.is_dir()):
        return matches
    raise HepfitError(f"no file matches {path}{_hint(path)}")


def _variable(match: re.Match[str]) -> str:
    name = match[1] or match[2]
    if name not in os.environ:
        raise HepfitError(f"the environment variable {name} in {match.string} is not set")
    return os.environ[name]


def _hint(path: Path) -> str:
    file, _, tree = str(path).rpartition(":")
    if os.path.isfile(file):
        return f"; give the file alone, and the tree as tree: {tree}"
    if re.search(r"\b(root|https?):/", str(path)):
        return "; give a URL as a string, since pathlib merges its slashes"
    siblings = glob.glob("*", root_dir=path.parent) if os.path.isdir(path.parent) else []
    near = suggest(path.name, siblings)
    return near if "did you mean" in near else ""


def _remote_matches(url: str) -> list[str]:
    from hepfit.data.readers.guard import guarded
    from hepfit.data.readers.remote import matching_urls, require_protocol

    require_protocol(url)
    return guarded(url, lambda: matching_urls(url)) if "*" in urlsplit(url).path else [url]


def _listed_in(path: str) -> list[tuple[int, str]]:
    """The numbered lines of a text file of paths; none if it is anything else, such as a table."""
    if is_url(path) or not path.lower().endswith(_LIST_SUFFIXES) or not os.access(path, os.R_OK):
        return []
    from hepfit.data.readers.text_lines import LineBlock, blocks_of, decoded

    def listed_in(blocks: list[LineBlock]) -> list[tuple[int, str]]:
        lines = (enumerate(map(str.strip, text.split("\n")), first) for text, first in blocks)
        return [(n, line) for some in lines for n, line in some if line and line[0] != "#"]

    with open(path, "rb") as stream:
        blocks = blocks_of(decoded(stream, path))
    # A table's title may end in a file name too, but its last row does not.
    outer = listed_in(blocks[:1] + blocks[-2:])
    ends = [line for _, line in outer[:1] + outer[-1:]]
    folder = Path(path).parent
    is_list = all(
        is_url(end) or _DATA_FILE.match(end) or os.path.isfile(folder / end) for end in ends
    )
    return listed_in(blocks) if is_list else []
