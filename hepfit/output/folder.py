"""Replacing hepfit's files in an output folder all at once, and touching no others.

New files are written to .hepfit/staging. Renaming that to .hepfit/ready is the one step at which
the new output takes over: the files are then moved into place, and if a kill cuts that short,
readers look in .hepfit/ready first and the next writer finishes the move.
"""

import hashlib
import json
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hepfit.core.errors import HepfitError

RESULTS, ARRAYS = "results.json", "arrays.npz"
CONFIG, REPORT = "config-as-run.yaml", "report.html"
# These are never stale, so they need no digest.
ALWAYS_WRITTEN = (RESULTS, ARRAYS, CONFIG, REPORT)
_RECORD = "written.json"


class OutputFolder:
    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(os.path.expanduser(path))
        self._private = self.path / ".hepfit"
        self._ready = self._private / "ready"

    def current(self, name: str) -> Path:
        """Where to read one of the files."""
        return self._ready / name if (self._ready / name).exists() else self.path / name

    def record(self) -> dict[str, Any]:
        """The last writer's notes, and under "files" the digest of each file that it wrote."""
        return _read_record(self._private / _RECORD)

    def check_writable(self, names: Iterable[str]) -> None:
        """Refuse now what would be refused after a long run."""
        nearest = next(path for path in [self.path, *self.path.parents] if os.path.lexists(path))
        if not nearest.is_dir():
            raise HepfitError(f"cannot write to {self.path}: {nearest} is not a folder")
        if not os.access(nearest, os.W_OK | os.X_OK):
            raise HepfitError(f"cannot write to {self.path}: no permission to write in {nearest}")
        written = self.record()["files"] | _read_record(self._ready / _RECORD)["files"]
        is_ours = not written and self._holds_results()
        for name in names:
            target = self.path / name
            in_the_way = target.is_dir() or (target.exists() and not (is_ours or name in written))
            if in_the_way or target.parent.is_file():
                raise HepfitError(
                    f"{target if in_the_way else target.parent} was not written by hepfit and is "
                    "in the way: move it, or choose another output folder"
                )

    @contextmanager
    def replacing(self, notes: dict[str, Any]) -> Iterator[Path]:
        """An empty folder, whose files become the output unless the block raises.

        ``notes``, as they are at the end of the block, go into the record.
        """
        import filelock

        staging = self._private / "staging"
        try:
            self._private.mkdir(parents=True, exist_ok=True)
            with filelock.FileLock(self._private / "lock"):
                self._move_in()
                shutil.rmtree(staging, ignore_errors=True)
                try:
                    staging.mkdir()
                    yield staging
                    self._commit(staging, notes)
                finally:
                    shutil.rmtree(staging, ignore_errors=True)
                    self._move_in()
        except OSError as error:
            state = "" if self._ready.exists() else "; what it held is unchanged"
            reason = error.strerror or error
            raise HepfitError(f"cannot write to {self.path}: {reason}{state}") from error

    def _commit(self, staging: Path, notes: dict[str, Any]) -> None:
        files = {
            name: "" if name in ALWAYS_WRITTEN else _digest(staging / name)
            for name in _files_in(staging)
        }
        self.check_writable(files)
        for name in files:
            (self.path / name).parent.mkdir(exist_ok=True)
        (staging / _RECORD).write_text(json.dumps(notes | {"files": files}), encoding="utf-8")
        staging.rename(self._ready)
        # If Ctrl-C stops this, the caller's second call finishes it.
        self._move_in()

    def _move_in(self) -> None:
        if (self._ready / _RECORD).exists():
            self._remove_stale(_read_record(self._ready / _RECORD)["files"])
            for name in _files_in(self._ready):
                if name != _RECORD:
                    (self.path / name).parent.mkdir(exist_ok=True)
                    shutil.move(self._ready / name, self.path / name)
            (self._ready / _RECORD).replace(self._private / _RECORD)
        shutil.rmtree(self._ready, ignore_errors=True)

    def _remove_stale(self, new: dict[str, str]) -> None:
        """Remove what the last writer wrote and this one does not, unless it was edited since."""
        in_use = {Path(name).parent for name in new}
        for name, digest in self.record()["files"].items():
            file = self.path / name
            is_inside = not (os.path.isabs(name) or ".." in Path(name).parts)
            if name not in new and is_inside and file.is_file() and _digest(file) == digest:
                file.unlink()
                is_unused = Path(name).parent not in in_use and not file.parent.is_symlink()
                if is_unused and not any(file.parent.iterdir()):
                    file.parent.rmdir()

    def _holds_results(self) -> bool:
        """Whether this is hepfit's output that was copied without its hidden folder."""
        results = self.current(RESULTS)
        if not results.is_file():
            return False
        with results.open("rb") as file:
            return b'"hepfit":' in file.read(100_000)


def _read_record(path: Path) -> dict[str, Any]:
    try:
        record = json.loads(path.read_bytes())
        return {**record, "files": dict(record["files"])}
    except (OSError, ValueError, KeyError, TypeError):
        return {"files": {}}


def _files_in(folder: Path) -> list[str]:
    files = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path.relative_to(folder).as_posix() for path in files)


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
