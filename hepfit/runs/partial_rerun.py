"""Keeping a folder's other results when only some are run again."""

import os
from collections.abc import Iterator
from typing import Any

from hepfit.analysis.inputs import may_share_events
from hepfit.analysis.provenance import CORRECTIONS, Provenance, determining
from hepfit.analysis.registry import BLOCKS
from hepfit.analysis.run_result import Run
from hepfit.core.errors import HepfitError
from hepfit.output.folder import RESULTS, OutputFolder
from hepfit.output.store import load
from hepfit.runs.input_states import InputStates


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


def with_earlier(run: Run, earlier: Run, states: InputStates) -> Run:
    """The run, and with it each earlier result that it did not make again."""
    now, kept, gone = run.provenance, [], []
    for source in (earlier.provenance, *earlier.provenance.earlier):
        others = [title for title in source.results if title not in now.results]
        gone += [title for title in others if _may_unblind(title, source, now, states)]
        if results := [title for title in others if title not in gone]:
            kept.append(_narrowed(source, results))
    warnings = [text for source in kept for text in _cautions(source, now, states)]
    if gone:
        warnings.append(
            "these earlier results may show what the config blinds, so they were removed: "
            + ", ".join(gone)
        )
    titles = {title for source in kept for title in source.results}
    # A folder of format 1 does not say which result read which sample.
    titles |= {
        f"samples.{name}"
        for name in earlier.samples
        for source in kept
        if f"samples.{name}" in source.inputs or not (source.uses or gone)
    }
    blocks: dict[str, Any] = {block: {} for block in ("samples", *BLOCKS)}
    for block, name, result in earlier.entries(samples=True):
        if f"{block}.{name}" in titles or name in getattr(run, block):
            blocks[block][name] = result
    return run.model_copy(
        update={
            **{block: results | getattr(run, block) for block, results in blocks.items()},
            "provenance": now.model_copy(update={"earlier": tuple(kept)}),
            "warnings": (*run.warnings, *warnings),
        }
    )


def _may_unblind(title: str, source: Provenance, now: Provenance, states: InputStates) -> bool:
    """Whether it read blinded files, and either the blinding or its own entries have changed."""
    parts = (part.partition(".") for part in source.ingredients(title))
    is_edited = any(
        source.config.get(block, {}).get(name) != now.config.get(block, {}).get(name)
        for block, _, name in parts
    )
    return any(
        files is None or not source.uses or may_share_events(files, source.files_behind(title))
        for blinding, files in states.blinded.items()
        if is_edited or blinding not in source.blinded
    )


def _narrowed(source: Provenance, results: list[str]) -> Provenance:
    """With nothing of the results that have gone, whose numbers of entries may be blinded."""
    update: dict[str, Any] = {"results": tuple(results), "earlier": ()}
    if source.uses:
        needed = {CORRECTIONS}.union(*map(source.ingredients, results))
        update["uses"] = {title: one for title, one in source.uses.items() if title in needed}
        update["inputs"] = {title: one for title, one in source.inputs.items() if title in needed}
        paths = {file.path for files in update["inputs"].values() for file in files}
        update["files"] = tuple(
            file for file in source.files if paths & {file.path, os.path.abspath(file.path)}
        )
    return source.model_copy(update=update)


def _cautions(source: Provenance, now: Provenance, states: InputStates) -> Iterator[str]:
    """One for each group of results with the same reasons to be out of date."""
    changes = dict(states.changes_since(source))
    groups: dict[str, list[str]] = {}
    for title in source.results:
        reasons = []
        if _determining(source) != _determining(now):
            reasons.append("with another config or --max-entries")
        parts = [*source.ingredients(title), CORRECTIONS]
        if change := next((changes[part] for part in parts if part in changes), None):
            reasons.append(f"on files that have changed since ({change})")
        elif not source.uses:
            reasons.append("that did not record the state of its files")
        why = f" {' and '.join(reasons)}, and may be out of date" if reasons else ""
        groups.setdefault(why, []).append(title)
    for why, titles in groups.items():
        yield f"kept from an earlier run{why}: {', '.join(titles)}"


def _determining(source: Provenance) -> Any:
    return determining(source.config), source.max_entries
