"""Replacing hepfit's files in an output folder all at once, and touching no others.

New files are written to .hepfit/staging. Renaming that to .hepfit/ready is the one step at which
the new output takes over: the files are then moved into place, and if a kill cuts that short,
readers look in .hepfit/ready first and the next writer finishes the move.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar

from hepfit.core.errors import HepfitError

RESULTS, ARRAYS = "results.json", "arrays.npz"
CONFIG, REPORT = "config-as-run.yaml", "report.html"
# It is in plain sight, so that a copy of the folder without its hidden files has it too.
RECORD = "hepfit-files.json"
ALWAYS_WRITTEN = (RESULTS, ARRAYS, CONFIG, REPORT, RECORD)
PRIVATE = ".hepfit"
_RECORD_OF_FORMAT_1 = "written.json"

Answer = TypeVar("Answer")


class OutputFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.expanduser(path))
        self._private = self.path / PRIVATE
        self._ready = self._private / "ready"

    def current(self, name: str) -> Path:
        """Where to read one of the files."""
        return self._ready / name if (self._ready / name).exists() else self.path / name

    def record(self) -> dict[str, Any]:
        """The last writer's notes, and under "files" the digest of each file that it wrote."""
        return _read_record(self._private / _RECORD_OF_FORMAT_1, self.path / RECORD)

    def steadily(self, look: Callable[[], Answer]) -> Answer:
        """``look()``; and again if it failed while another run was moving its files in."""
        while True:
            before = self._state()
            try:
                return look()
            except HepfitError:
                if self._state() == before:
                    raise

    def check_writable(self, names: Collection[str]) -> None:
        """Refuse now what would be refused after a long run."""
        nearest = next(path for path in [self.path, *self.path.parents] if os.path.lexists(path))
        if not nearest.is_dir():
            raise HepfitError(f"cannot write to {self.path}: {nearest} is not a folder")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise HepfitError(f"cannot write to {self.path}: no permission to write in {nearest}")
        self.steadily(lambda: self._check_free(names))

    def unknown_files(self, patterns: Iterable[str]) -> list[str]:
        """The files with such names that the last writer did not write, or that were edited."""
        digests = self.record()["files"]
        found = {path for pattern in patterns for path in self.path.glob(pattern) if path.is_file()}
        names = sorted(path.relative_to(self.path).as_posix() for path in found)
        return [name for name in names if _digest(self.path / name) != digests.get(name)]

    def copy_again(self, names: Collection[str], digests: dict[str, str], staging: Path) -> bool:
        """Make these files part of the new output too, if all are as they were written."""
        if not all(_is_as_written(self.path, name, digests.get(name)) for name in names):
            return False
        for name in names:
            (staging / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(self.path / name, staging / name)
        return True

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Wait for other writers, and keep them out. It may be entered again inside."""
        try:
            self._private.mkdir(parents=True, exist_ok=True)
            with self._lock:
                self._move_in()
                yield
        except OSError as error:
            state = "" if self._ready.exists() else "; what it held is unchanged"
            reason = error.strerror or error
            raise HepfitError(f"cannot write to {self.path}: {reason}{state}") from error

    @contextmanager
    def replacing(self, notes: dict[str, Any]) -> Iterator[Path]:
        """An empty folder, whose files become the output unless the block raises.

        ``notes``, as they are at the end of the block, go into the record.
        """
        staging = self._private / "staging"
        with self.locked():
            shutil.rmtree(staging, ignore_errors=True)
            try:
                staging.mkdir()
                yield staging
                self._commit(staging, notes)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
                self._move_in()

    @cached_property
    def _lock(self) -> Any:
        import filelock

        return filelock.FileLock(self._private / "lock")

    def _state(self) -> list[Any]:
        state = []
        for path in (self._ready, *(self.path / name for name in ALWAYS_WRITTEN)):
            with suppress(OSError):
                status = path.stat()
                state.append((path, status.st_ino, status.st_ctime_ns))
        return state

    def _check_free(self, names: Iterable[str]) -> None:
        written = self._ready_record()["files"] | self.record()["files"]
        is_ours = not written and self._holds_results()
        for name in names:
            target = self.path / name
            is_known = is_ours or name in written or name.startswith(PRIVATE)
            in_the_way = target.is_dir() or (target.exists() and not is_known)
            if in_the_way or target.parent.is_file():
                raise HepfitError(
                    f"{target if in_the_way else target.parent} was not written by hepfit and is "
                    "in the way: move it, or choose another output folder"
                )

    def _commit(self, staging: Path, notes: dict[str, Any]) -> None:
        (staging / RECORD).touch()
        files = {name: _digest(staging / name) for name in files_in(staging)}
        self.check_writable(files)
        for name in files:
            (self.path / name).parent.mkdir(exist_ok=True)
        text = json.dumps(notes | {"files": files}, indent=1)
        (staging / RECORD).write_text(text + "\n", encoding="utf-8")
        staging.rename(self._ready)
        # If Ctrl-C stops this, the caller's second call finishes it.
        self._move_in()

    def _ready_record(self) -> dict[str, Any]:
        return _read_record(self._ready / RECORD, self._ready / _RECORD_OF_FORMAT_1)

    def _move_in(self) -> None:
        if files := self._ready_record()["files"]:
            self._remove_stale(files)
            for name in files_in(self._ready):
                if name not in (RECORD, _RECORD_OF_FORMAT_1):
                    (self.path / name).parent.mkdir(exist_ok=True)
                    shutil.move(self._ready / name, self.path / name)
            (self._private / _RECORD_OF_FORMAT_1).unlink(missing_ok=True)
            for name in files_in(self._ready):  # the record, which goes last
                (self._ready / name).replace(
                    (self.path if name == RECORD else self._private) / name
                )
        shutil.rmtree(self._ready, ignore_errors=True)

    def _remove_stale(self, new: dict[str, str]) -> None:
        """Remove what the last writer wrote and this one does not, unless it was edited since."""
        in_use = {Path(name).parent for name in new}
        for name, digest in self.record()["files"].items():
            if name not in new and _is_as_written(self.path, name, digest):
                (file := self.path / name).unlink()
                is_unused = Path(name).parent not in in_use and not file.parent.is_symlink()
                if is_unused and not any(file.parent.iterdir()):
                    file.parent.rmdir()

    def _holds_results(self) -> bool:
        """Whether this is hepfit's output that has lost its record."""
        try:
            with self.current(RESULTS).open("rb") as file:
                return b'"hepfit":' in file.read(100_000)
        except OSError:
            return False


def files_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)


def _read_record(*places: Path) -> dict[str, Any]:
    """The first that can be read."""
    for path in places:
        with suppress(OSError, ValueError, KeyError, TypeError, RecursionError):
            record = json.loads(path.read_bytes())
            return {**record, "files": {**record["files"]}}
    return {"files": {}}


def _is_as_written(folder: Path, name: str, digest: str | None) -> bool:
    is_inside = not (os.path.isabs(name) or ".." in Path(name).parts)
    return is_inside and os.path.isfile(folder / name) and _digest(folder / name) == digest


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
