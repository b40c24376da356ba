"""What an output folder holds."""

import json
import os
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import ThreadPoolExecutor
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
    PRIVATE,
    REPORT,
    RESULTS,
    OutputFolder,
    files_in,
)
from hepfit.output.packing import checksum_of, write_arrays
from hepfit.output.plot_files import PLOTS, PlotFiles
from hepfit.output.report.charts import write_charts
from hepfit.output.report.page import pictures_of
from hepfit.output.report.run_page import run_page
from hepfit.output.restyling import export_formats, restyled
from hepfit.plot.canvas.style import StyleLike

_PLACES = ("", "plots/", "tables/", "curves/", "hepdata/", f"{PRIVATE}/pictures/")
_CHARTS = f"{PRIVATE}/charts.json"


def load(folder: str | os.PathLike[str]) -> Run:
    """Open the results of an earlier run. No input file is needed.

    Args:
        folder: The run's output folder, or the results.json in it.

    Returns:
        The same result objects that ``run`` gave.

    Raises:
        HepfitError: If the folder is damaged, was edited, or mixes the files of two runs.

    Example:
        >>> hf.save(run, "results", plots=False)
        >>> round(hf.load("results").fits["z"].parameters["sig.mean"].value, 1)
        91.2
    """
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
    """Write a run's output folder: results, plots, exports and the report.

    No input file is needed. A plot that the folder already holds is drawn again only if its data,
    its options or hepfit have changed.

    Args:
        run: What ``run`` or ``load`` gave.
        out: The folder. It is made if need be, and an earlier run's files in it are replaced.
        style: An experiment's name, or keys of the ``style`` block. Other keys stay as they are.
        exports: The formats to write, in place of the config's ``exports``.
        plots: Whether to draw the plots.
        workers: How many processes draw; by default one for each core.

    Example:
        >>> hf.save(run, "paper", exports=["latex"], plots=False)
    """
    if not isinstance(run, Run):
        raise HepfitError(
            f"save needs a whole run, from hf.run or hf.load, not a {type(run).__name__}. A single "
            "result has to_dict() and tables()"
        )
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
    notes: dict[str, Any] = {"blinded": run.provenance.blinded}
    check_ready(folder, export_formats(run), run.provenance.blinded)
    contents = [Content(*entry) for entry in run.entries(samples=True)]
    with folder.replacing(notes) as staging:
        files = PlotFiles(folder, staging, run.style)
        may_keep = unchanged and folder.record().get("figures")
        figures = figures_of(run, load) if plots or may_keep else []
        missing = files.keep(
            {name: drawing for title, name, drawing in figures if plots or title in unchanged}
        )
        with files.drawing(missing if plots else {}, workers, progress):
            notes["parts"] = _write_numbers(run, contents, folder, staging, with_charts=plots)
        notes |= files.notes
        mistakes = option_mistakes(run, files.unused_options, load) if plots else []
        if not is_new:
            refuse(Mistake("", None, error.key, str(error)) for error in mistakes)
        charts = json.loads((staging / _CHARTS).read_bytes()) if plots else {}
        page = run_page(run, contents, pictures_of(figures, files.files_of), charts)
        (staging / REPORT).write_text(page, encoding="utf-8", errors="backslashreplace")
    return mistakes


def _write_numbers(
    run: Run, contents: Sequence[Content], folder: OutputFolder, staging: Path, with_charts: bool
) -> dict[str | None, list[str]]:
    """Returns the files of each costly part, under a hash of what they were made from."""
    (staging / CONFIG).write_text(run.provenance.config_as_yaml(), encoding="utf-8")
    arrays, formats = write_results(run, staging), export_formats(run)
    results = key_of(list(run.entries(samples=True)))

    def pack() -> list[str]:
        write_arrays(arrays, staging / ARRAYS)
        return [ARRAYS]

    def chart() -> list[str]:
        write_charts(contents, staging / _CHARTS)
        return [_CHARTS]

    def export() -> list[str]:
        others = {ARRAYS, *files_in(staging)}
        write_exports(contents, formats, staging)
        return [one for one in files_in(staging) if one not in others and not one.startswith(PLOTS)]

    made = partial(_made, folder, staging)
    with ThreadPoolExecutor(1) as beside:  # compression lets go of the GIL
        packed = beside.submit(made, checksum_of(arrays), pack)
        parts = [made(results and (results, formats), export)]
        parts += [made(results, chart)] if with_charts else []
    return dict([packed.result(), *parts])


def _made(
    folder: OutputFolder, staging: Path, source: Any, make: Callable[[], list[str]]
) -> tuple[str | None, list[str]]:
    """A key, and the files that ``make`` writes. Those made from the same source are taken over."""
    key, record = key_of(code_key(), source) if source else None, folder.record()
    with suppress(LookupError, TypeError):  # a record without them, or a damaged one
        if key and folder.copy_again(record["parts"][key], record["files"], staging):
            return key, list(record["parts"][key])
    return key, make()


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
