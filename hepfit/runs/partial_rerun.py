"""Keeping a folder's other results when only some are run again."""

from typing import Any

from hepfit.analysis.provenance import Provenance
from hepfit.analysis.registry import BLOCKS
from hepfit.analysis.run_result import Run
from hepfit.blocks.blinding import blinds_more
from hepfit.core.errors import HepfitError
from hepfit.output.folder import RESULTS, OutputFolder
from hepfit.output.store import load


def earlier_run(folder: OutputFolder) -> Run | None:
    if not folder.current(RESULTS).exists():
        return None
    try:
        return load(folder.path)
    except HepfitError as error:
        raise HepfitError(
            f"--only keeps the folder's other results, but {error}; "
            "run everything, or choose another folder"
        ) from error


def with_earlier(run: Run, earlier: Run) -> Run:
    """The run, and with it each earlier result that it did not make again."""
    made = set(run.provenance.results)
    before = [earlier.provenance, *earlier.provenance.earlier]
    kept = [
        source.model_copy(update={"results": results, "earlier": ()})
        for source in before
        if (results := tuple(title for title in source.results if title not in made))
    ]
    if not kept:
        return run
    if any(blinds_more(run.provenance.config, source.config) for source in before):
        lost = ", ".join(title for source in kept for title in source.results)
        warning = f"earlier results were less blinded than the config now asks, so are gone: {lost}"
        return run.model_copy(update={"warnings": (*run.warnings, warning)})
    blocks = {
        block: getattr(earlier, block) | getattr(run, block) for block in ("samples", *BLOCKS)
    }
    return run.model_copy(
        update={
            **blocks,
            "provenance": run.provenance.model_copy(update={"earlier": tuple(kept)}),
            "warnings": (*run.warnings, *(_caution(source, run.provenance) for source in kept)),
        }
    )


def _caution(source: Provenance, now: Provenance) -> str:
    files = {file.path: file.size for file in now.files}
    if _determining(source) != _determining(now):
        why = " with another config or --max-entries, and may be out of date"
    elif any(files.get(file.path, file.size) != file.size for file in source.files):
        why = " on files that have changed since"
    else:
        why = ""
    return f"kept from an earlier run{why}: {', '.join(source.results)}"


def _determining(source: Provenance) -> Any:
    config = {key: value for key, value in source.config.items() if key in ("samples", *BLOCKS)}
    return config, source.max_entries
