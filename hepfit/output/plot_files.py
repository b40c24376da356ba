"""The files in plots/. A figure is drawn again only if its data, options or code have changed."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hepfit.core.errors import HepfitWarning
from hepfit.core.progress import Progress
from hepfit.core.results import Record
from hepfit.data.engine.cache import code_key, key_of
from hepfit.output.drawing_jobs import being_drawn
from hepfit.output.folder import PRIVATE, OutputFolder
from hepfit.plot.canvas.drawing import Drawing
from hepfit.plot.canvas.style import Style

PLOTS = "plots"
# The report cannot show a PDF. A picture that was not asked for is kept out of sight.
_PICTURES = f"{PRIVATE}/pictures"


class _Note(Record):
    """``key`` is a hash of all that a figure was drawn from; None if it is to be drawn again."""

    key: str | None
    unused: dict[str, str]


class PlotFiles:
    """Fills the plots of a folder's ``staging``, from the folder where it can."""

    def __init__(self, folder: OutputFolder, staging: Path, style: Style) -> None:
        self._folder, self._staging, self._record = folder, staging, folder.record()
        self._places = dict.fromkeys(style.formats, PLOTS)
        if not {"png", "svg"} & set(style.formats):
            self._places["png"] = _PICTURES
        self._style = style.model_copy(update={"formats": tuple(self._places)})
        self._notes: dict[str, _Note] = {}
        self._data_keys: dict[int, tuple[Any, str | None]] = {}
        try:
            self._earlier = TypeAdapter(dict[str, _Note]).validate_python(self._record["figures"])
        except (KeyError, ValidationError):
            self._earlier = {}

    @property
    def unused_options(self) -> dict[str, dict[str, str]]:
        """By the name of each figure that is there."""
        return {name: note.unused for name, note in self._notes.items()}

    @property
    def notes(self) -> dict[str, Any]:
        """For the folder's record."""
        return {"figures": {name: self._notes[name].to_dict() for name in sorted(self._notes)}}

    def files_of(self, name: str) -> dict[str, Path]:
        """By format; none if the figure is not there."""
        names = self._file_names(name) if name in self._notes else {}
        return {kind: self._staging / file for kind, file in names.items()}

    def keep(self, drawings: Mapping[str, Drawing]) -> dict[str, Drawing]:
        """Take over the figures that are still right, and give the others."""
        for name in drawings.keys() & self._earlier.keys():
            note, files = self._earlier[name], self._file_names(name).values()
            is_same = note.key is not None and note.key == self._key(drawings[name])
            if is_same and self._folder.copy_again(files, self._record["files"], self._staging):
                self._notes[name] = note
        return {name: drawing for name, drawing in drawings.items() if name not in self._notes}

    @contextmanager
    def drawing(
        self, drawings: Mapping[str, Drawing], workers: int | None, progress: Progress
    ) -> Iterator[None]:
        """Other processes draw while the block runs."""
        keys = {name: self._key(drawing) for name, drawing in drawings.items()}
        for place in {PLOTS, *self._places.values()}:
            (self._staging / place).mkdir(parents=True, exist_ok=True)
        with being_drawn(drawings, self._staging / PLOTS, self._style, workers) as outcomes:
            yield
            for done, (name, (failure, unused)) in enumerate(outcomes, 1):
                if failure:
                    warnings.warn(failure, HepfitWarning, stacklevel=2)
                self._notes[name] = _Note(key=None if failure else keys[name], unused=unused)
                for file in self.files_of(name).values():
                    (self._staging / PLOTS / file.name).replace(file)
                progress("drawing plots", done, len(drawings))
        if lost := drawings.keys() - self._notes.keys():
            self._give_up(lost)

    def _give_up(self, names: set[str]) -> None:
        for name in names:
            for kind in self._places:
                (self._staging / PLOTS / f"{name}.{kind}").unlink(missing_ok=True)
        warnings.warn(
            f"{len(names)} plots are missing: a drawing process was killed, perhaps for lack of "
            f"memory. To draw them: hepfit report {self._folder.path} --workers 1",
            HepfitWarning,
            stacklevel=2,
        )

    def _file_names(self, name: str) -> dict[str, str]:
        return {kind: f"{place}/{name}.{kind}" for kind, place in self._places.items()}

    def _key(self, drawing: Drawing) -> str | None:
        draw, data = drawing.draw, []
        if isinstance(draw, partial):
            draw, data = partial(draw.func, **draw.keywords), list(map(self._data_key, draw.args))
        rest = code_key(), _libraries(), self._style, replace(drawing, draw=draw)
        return None if None in data else key_of(data, rest)

    def _data_key(self, data: Any) -> str | None:
        """Many figures draw one result, which is hashed once. Holding it keeps its id its own."""
        if id(data) not in self._data_keys:
            self._data_keys[id(data)] = data, key_of(data)
        return self._data_keys[id(data)][1]


@cache
def _libraries() -> list[str]:
    return [version(name) for name in ("matplotlib", "mplhep", "scipy")]
