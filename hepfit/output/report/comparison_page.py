"""The page of a comparison: what moved in each result, and the two runs' figures overlaid."""

import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from hepfit.analysis.figures import Listed
from hepfit.analysis.run_result import Run
from hepfit.core.errors import HepfitError, HepfitWarning
from hepfit.core.tables import Table
from hepfit.core.unique_names import UniqueNames
from hepfit.output.drawing_jobs import being_drawn
from hepfit.output.report.page import Notice, PageSection, pictures_of, rendered
from hepfit.output.run_comparison import SHARED_EVENTS, RunComparison, moved_table
from hepfit.output.run_overlays import overlays_of

_SIGNATURE = b'<meta name="generator" content="hepfit compare">'
_RATIO_ERRORS = "For the same reason, the errors in their ratio panels are too large."
_FORMATS = ("png", "pdf")


def page_path(out: Path) -> Path:
    """Where the page goes. An earlier one may be replaced, and no other file."""
    path = out if out.suffix.lower() in (".html", ".htm") else out / "comparison.html"
    if path.is_dir() or (path.exists() and _SIGNATURE not in path.read_bytes()[:1000]):
        raise HepfitError(f"{path} exists, and is not a comparison: choose another name")
    return path


def comparison_page(comparison: RunComparison, runs: Mapping[str, Run]) -> str:
    """``runs`` are the first and the second, by the names to give them."""
    first, second = runs
    moved = list(dict.fromkeys(change.result for change in comparison.changes))
    figures = list(_overlays(runs, comparison))
    style = runs[second].style.model_copy(update={"formats": _FORMATS})
    notices = [Notice("good", f"The first run is {first}, and the second is {second}.")]
    if comparison.sharing_events:
        notices.append(Notice("poor", f"{SHARED_EVENTS} {_RATIO_ERRORS}"))
    with TemporaryDirectory() as folder:
        drawings = {name: drawing for _, name, drawing in figures}
        with being_drawn(drawings, Path(folder), style, None) as outcomes:
            drawn = dict(outcomes)
        for failure in filter(None, (one.failure for one in drawn.values())):
            warnings.warn(failure, HepfitWarning, stacklevel=2)
        files = {name: {f: Path(folder, f"{name}.{f}") for f in _FORMATS} for name in drawn}
        pictures = pictures_of(figures, lambda name: files.get(name, {}))
        sections = [
            PageSection(title, [_moved_in(title, comparison)], pictures.get(title, ()), leading=0)
            for title in sorted(moved, key=lambda title: title not in pictures)
        ]
        if settings := comparison.tables()[1:]:
            sections.insert(0, PageSection("settings", settings))
        if same := [(title,) for title in comparison.unchanged]:
            sections.append(PageSection("unchanged", [Table("The same in both", ["result"], same)]))
        title = f"{first} against {second}"
        return rendered("page.html", sections, title=title, command="compare", notices=notices)


def _moved_in(title: str, comparison: RunComparison) -> Table:
    """Without the column of results."""
    table = moved_table([change for change in comparison.changes if change.result == title])
    return replace(table, columns=table.columns[1:], rows=[row[1:] for row in table.rows])


def _overlays(runs: Mapping[str, Run], comparison: RunComparison) -> Iterator[Listed]:
    names = UniqueNames()
    for block, name, _ in next(iter(runs.values())).entries():
        results = {label: getattr(run, block).get(name) for label, run in runs.items()}
        if all(results.values()) and f"{block}.{name}" not in comparison.unchanged:
            for drawing in overlays_of(block, results):
                yield f"{block}.{name}", names.new(block, name, drawing.name), drawing
