"""What an output folder holds."""

import os
import shutil
from collections.abc import Collection, Sequence
from pathlib import Path

from hepfit.analysis.figures import figures_of, option_mistakes
from hepfit.analysis.run_result import Run
from hepfit.config.document import Mistake, refuse
from hepfit.core.errors import HepfitError
from hepfit.core.progress import Progress, no_progress, progress_bars
from hepfit.output.drawing_jobs import save_drawings
from hepfit.output.encoding import read_results, write_results
from hepfit.output.export.content import Content
from hepfit.output.export.formats import SINGLE_FILES, write_exports
from hepfit.output.folder import ALWAYS_WRITTEN, ARRAYS, CONFIG, REPORT, RESULTS, OutputFolder
from hepfit.output.report.page import write_page
from hepfit.output.restyling import export_formats, restyled
from hepfit.plot.canvas.style import Style, StyleLike


def load(folder: str | os.PathLike[str]) -> Run:
    """The results of an earlier run, from its output folder."""
    path = Path(folder)
    output = OutputFolder(path.parent if path.name == RESULTS else path)
    if not output.current(RESULTS).is_file():
        raise HepfitError(f"{output.path} is not an output folder: it has no {RESULTS}")
    return read_results(output.current(RESULTS), output.current(ARRAYS))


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
    unchanged: Collection[str] = (),
    is_new: bool = False,
) -> list[HepfitError]:
    """``unchanged`` names the results whose plots in the folder are still right.

    A run that ``is_new`` is written despite mistakes in its ``plots``, which are returned.
    """
    mistakes = []
    folder.check_writable(main_files(export_formats(run)))
    contents = [Content.of(*entry) for entry in run.entries(samples=True)]
    drawn: dict[str, list[str]] = {}
    with folder.replacing({"plots": drawn}) as staging:
        write_results(run, staging)
        (staging / CONFIG).write_text(run.provenance.config_as_yaml(), encoding="utf-8")
        write_exports(contents, export_formats(run), staging)
        (staging / "plots").mkdir()
        drawn |= _copy_plots(run, folder, staging, unchanged)
        if plots:
            figures = [figure for figure in figures_of(run, load) if figure[0] not in drawn]
            for title, name, _ in figures:
                drawn.setdefault(title, []).append(name)
            jobs = [(staging / "plots" / name, drawing) for _, name, drawing in figures]
            unused = save_drawings(jobs, _with_pictures(run.style), workers, progress)
            mistakes = option_mistakes(run, unused, load)
            if not is_new:
                refuse(Mistake("", None, error.key, str(error)) for error in mistakes)
        write_page(staging / REPORT, run, contents, drawn)
        if "png" not in run.style.formats:
            for picture in (staging / "plots").glob("*.png"):
                picture.unlink()
    return mistakes


def main_files(formats: Collection[str]) -> list[str]:
    """The files whose names are known before the results are."""
    return [*ALWAYS_WRITTEN, *(name for kind, name in SINGLE_FILES.items() if kind in formats)]


def _copy_plots(
    run: Run, folder: OutputFolder, staging: Path, titles: Collection[str]
) -> dict[str, list[str]]:
    copied = {}
    for title, names in folder.record().get("plots", {}).items():
        files = [f"plots/{Path(name).name}.{kind}" for name in names for kind in run.style.formats]
        if title in titles and all((folder.path / file).is_file() for file in files):
            copied[title] = names
            for file in files:
                shutil.copyfile(folder.path / file, staging / file)
    return copied


def _with_pictures(style: Style) -> Style:
    """The report cannot show a PDF."""
    has_pictures = {"png", "svg"} & set(style.formats)
    return style if has_pictures else style.model_copy(update={"formats": (*style.formats, "png")})
