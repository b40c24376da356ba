"""What an output folder holds."""

import os
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from hepfit.analysis.figures import figures_of, option_mistakes
from hepfit.analysis.registry import BLOCKS
from hepfit.analysis.run_result import Run
from hepfit.config.document import Mistake, refuse
from hepfit.core.errors import HepfitError
from hepfit.core.progress import Progress, no_progress, progress_bars
from hepfit.data.engine.cache import code_key, key_of
from hepfit.output.encoding import read_results, write_results
from hepfit.output.export.content import Content
from hepfit.output.export.formats import SINGLE_FILES, write_exports
from hepfit.output.folder import (
    ALWAYS_WRITTEN,
    ARRAYS,
    CONFIG,
    REPORT,
    RESULTS,
    OutputFolder,
    files_in,
)
from hepfit.output.packing import checksum_of, write_arrays
from hepfit.output.plot_files import PLOTS, PlotFiles
from hepfit.output.report.page import write_page
from hepfit.output.restyling import export_formats, restyled
from hepfit.plot.canvas.style import StyleLike

_PLACES = ("", "plots/", "tables/", "curves/", "hepdata/")


def load(folder: str | os.PathLike[str]) -> Run:
    """The results of an earlier run, from its output folder."""
    path = Path(folder)
    output = OutputFolder(path.parent if path.name == RESULTS else path)

    def read() -> Run:
        if not output.current(RESULTS).is_file():
            raise HepfitError(f"{output.path} is not an output folder: it has no {RESULTS}")
        return read_results(output.current(RESULTS), output.current(ARRAYS))

    return output.steadily(read)


def save(
    run: Run,
    out: str | os.PathLike[str],
    *,
    style: StyleLike = None,
    exports: Sequence[str] | None = None,
    plots: bool = True,
    workers: int | None = None,
) -> None:
    """Write a run's output folder, with no need for its input files.

    ``style`` (an experiment's name, or keys of the ``style`` block) changes what it names, and
    ``exports`` replaces the config's list of formats.
    """
    stated = {"experiment": style} if isinstance(style, str) else dict(style or {})
    changes = {f"style.{key}": value for key, value in stated.items()}
    if exports is not None:
        changes["exports"] = exports
    with progress_bars() as progress:
        write(restyled(run, changes), OutputFolder(out), plots, workers, progress)


def write(
    run: Run,
    folder: OutputFolder,
    plots: bool,
    workers: int | None = None,
    progress: Progress = no_progress,
    is_new: bool = False,
) -> list[HepfitError]:
    """Without ``plots``, only the results that ``--only`` has kept keep theirs.

    A run that ``is_new`` is written despite mistakes in the config's ``plots``, which are returned.
    """
    unchanged = {title for source in run.provenance.earlier for title in source.results}
    formats = export_formats(run)
    notes: dict[str, Any] = {"blinded": run.provenance.blinded}
    check_ready(folder, formats, run.provenance.blinded)
    with folder.replacing(notes) as staging:
        files = PlotFiles(folder, staging, run.style)
        may_keep = unchanged and folder.record().get("figures")
        figures = figures_of(run, load) if plots or may_keep else []
        missing = files.keep(
            {name: drawing for title, name, drawing in figures if plots or title in unchanged}
        )
        with files.drawing(missing if plots else {}, workers, progress):
            contents = [Content.of(*entry) for entry in run.entries(samples=True)]
            arrays = write_results(run, staging)
            (staging / CONFIG).write_text(run.provenance.config_as_yaml(), encoding="utf-8")
            parts = {
                key_of(checksum_of(arrays), code_key()): partial(
                    write_arrays, arrays, staging / ARRAYS
                ),
                key_of(list(run.entries(samples=True)), formats, code_key()): partial(
                    write_exports, contents, formats, staging
                ),
            }
            notes["parts"] = {key: _made(key, make, folder, staging) for key, make in parts.items()}
        notes |= files.notes
        mistakes = option_mistakes(run, files.unused_options, load) if plots else []
        if not is_new:
            refuse(Mistake("", None, error.key, str(error)) for error in mistakes)
        shown = [(title, name, files.files_of(name)) for title, name, _ in figures]
        write_page(staging / REPORT, run, contents, [one for one in shown if one[2]])
    return mistakes


def _made(
    key: str | None, make: Callable[[], None], folder: OutputFolder, staging: Path
) -> list[str]:
    """The files that ``make`` writes. Those that were made under the same key are taken over."""
    record = folder.record()
    with suppress(LookupError, TypeError):  # a record without them, or a damaged one
        if key and folder.copy_again(record["parts"][key], record["files"], staging):
            return list(record["parts"][key])
    before = set(files_in(staging))
    make()
    return [name for name in files_in(staging) if name not in before and not name.startswith(PLOTS)]


def check_ready(folder: OutputFolder, formats: Collection[str], blinded: Collection[str]) -> None:
    """Refuse a folder that cannot be written, or in which old files would undo a blinding."""
    folder.check_writable(
        [*ALWAYS_WRITTEN, *(SINGLE_FILES[f] for f in formats if f in SINGLE_FILES)]
    )
    folder.steadily(lambda: _check_nothing_is_left(folder, blinded))


def _check_nothing_is_left(folder: OutputFolder, blinded: Collection[str]) -> None:
    before = folder.record().get("blinded")
    if not blinded or (isinstance(before, list) and all(one in before for one in blinded)):
        return
    named = [f"{place}{block}_*" for place in _PLACES for block in (*BLOCKS, "samples")]
    if left := folder.unknown_files([*named, *SINGLE_FILES.values(), "hepdata/submission.*"]):
        listed = ", ".join(left[:5]) + (f" and {len(left) - 5} more" if left[5:] else "")
        raise HepfitError(
            f"{folder.path} holds files that may show what this run blinds: {listed}. hepfit does "
            "not remove them, since they were edited or are not on its list. Move them away, or "
            "choose another output folder"
        )
