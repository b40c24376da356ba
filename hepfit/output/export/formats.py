"""Writing a run's content in the formats that were asked for."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path

from hepfit.core.tables import Table
from hepfit.output.export import hepdata, root_objects, text_files, uhi
from hepfit.output.export.content import Content

SINGLE_FILES = {"root": root_objects.FILE, "uhi": uhi.FILE}
WRITERS: dict[str, Callable[[Sequence[Content], Path], None]] = {
    "root": root_objects.write_root,
    "uhi": uhi.write_uhi,
    "csv": text_files.write_csv,
    "markdown": partial(text_files.write_tables, "md", Table.to_markdown),
    "latex": partial(text_files.write_tables, "tex", Table.to_latex),
    "hepdata": hepdata.write_hepdata,
}


def check_formats(formats: Collection[str]) -> None:
    """Name a missing extra before the run, not after it."""
    if "hepdata" in formats:
        hepdata.library()


def write_exports(contents: Sequence[Content], formats: Collection[str], folder: Path) -> None:
    text_files.write_attachments(contents, folder)
    for name, write in WRITERS.items():
        if name in formats:
            write(contents, folder)
