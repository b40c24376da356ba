"""Taking a folder's results for a new run's own, if nothing that they depend on has changed."""

import os
from contextlib import suppress
from pathlib import Path

from hepfit.analysis.provenance import determining, provenance_of
from hepfit.analysis.run_result import Run
from hepfit.config.document import Document
from hepfit.core.errors import HepfitError
from hepfit.data.engine.cache import code_key, key_of
from hepfit.fitting.shapes.catalogue import BUILT_IN, shape_names
from hepfit.output.folder import RESULTS, OutputFolder
from hepfit.output.store import load
from hepfit.runs.input_states import InputStates


def recipe_of(document: Document, max_entries: int | None) -> str | None:
    """None if the config holds Python objects, or another package's shapes could be in use."""
    stated = provenance_of(document, files=())
    config = determining(stated.config)
    is_plain = all(
        isinstance(node.plain(), str | int | float | None)
        for _, node in document.root.walk()
        if not isinstance(node.value, dict | list)
    )
    if not is_plain or set(shape_names()) - set(BUILT_IN):
        return None
    # Paths may hold ~ and environment variables.
    places = os.path.expandvars(repr(config)), str(Path.home())
    return key_of(code_key(), stated.versions, config, places, max_entries)


def is_repeatable(run: Run, states: InputStates) -> bool:
    """Whether every input is a local file that could be read, and stayed as it was meanwhile."""
    files = [file for files in run.provenance.inputs.values() for file in files]
    is_whole = not any(summary.skipped for summary in run.samples.values())
    return is_whole and all(file.changed and file.changed < states.started for file in files)


def unchanged_run(folder: OutputFolder, recipe: str | None, states: InputStates) -> Run | None:
    if recipe is not None and folder.current(RESULTS).exists():
        with suppress(HepfitError):  # a damaged folder is simply replaced
            run = load(folder.path)
            if run.provenance.recipe == recipe and not any(states.changes_since(run.provenance)):
                return run
    return None
