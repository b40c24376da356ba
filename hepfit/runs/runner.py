"""Checking and running a config."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import nullcontext, suppress
from typing import Any

from hepfit.analysis import requirements
from hepfit.analysis.figures import pattern_mistakes
from hepfit.analysis.inputs import state_of
from hepfit.analysis.provenance import CORRECTIONS, provenance_of
from hepfit.analysis.registry import BLOCKS, SCHEMA, Config
from hepfit.analysis.run_result import Run
from hepfit.blocks.context import Context, EntryName, stored_file
from hepfit.blocks.samples import Samples
from hepfit.blocks.shared_keys import SharedKeys
from hepfit.config.document import ConfigNode, Document, Mistake, refuse
from hepfit.config.loading import ConfigSource, Overrides, load_document
from hepfit.config.validation import Validated, validate
from hepfit.core.errors import HepfitError, suggest
from hepfit.core.progress import Progress, no_progress, progress_bars
from hepfit.data.engine import Engine
from hepfit.output import store
from hepfit.output.export.formats import check_formats
from hepfit.output.folder import OutputFolder
from hepfit.runs.input_states import InputStates
from hepfit.runs.partial_rerun import earlier_run, with_earlier
from hepfit.runs.scheduler import Schedule
from hepfit.runs.unchanged_results import is_repeatable, recipe_of, unchanged_run


def run(
    config: ConfigSource,
    out: str | os.PathLike[str] | None = None,
    *,
    set: Overrides = (),
    only: str | Sequence[str] = (),
    plots: bool = True,
    cache: bool = True,
    workers: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
    max_entries: int | None = None,
) -> Run:
    """Run a config, as ``hepfit run`` does.

    Args:
        config: A YAML file, or a dict with the same keys.
        out: The output folder. Without one, nothing is written or drawn.
        set: Changes to the config: a list of "KEY.PATH=VALUE", or a dict from key paths to values.
        only: The results or blocks to run, with what they need. The folder's other results stay.
        plots: Whether to draw the plots.
        cache: Whether to use what earlier runs have read and computed from the same files.
        workers: How many cores to use; by default all.
        scheduler: The address of a Dask cluster to run on.
        client: A Dask client, in place of ``scheduler``.
        max_entries: Read only this many events of each sample.

    Returns:
        The results by block and name, as in ``run.fits["z"]``. ``run.failures`` lists the invalid
        fits and the requirements that were not met; they raise no error.

    Raises:
        HepfitError: With all of the config's mistakes, or for an input that cannot be read.

    Example:
        >>> run = hf.run("dimuon.yaml", set={"histograms.mass.bins": 120})
        >>> run.fits["z"].pvalue > 0.05, run.fits["z_gauss"].pvalue > 0.05
        (True, False)
    """
    with progress_bars() as progress:
        results = execute(
            config,
            out,
            overrides=set,
            only=only,
            plots=plots,
            progress=progress,
            cache=cache,
            workers=workers,
            scheduler=scheduler,
            client=client,
            max_entries=max_entries,
        )
    return results._announced()


def check(config: ConfigSource, *, set: Overrides = ()) -> list[str]:
    """Find a config's mistakes without reading an event, as ``hepfit check`` does.

    Args:
        config: A YAML file, or a dict with the same keys.
        set: Changes to the config, as for ``run``.

    Returns:
        The names of the results that a run would make, such as "fits.z".

    Raises:
        HepfitError: With all of the mistakes, each after its file and line.

    Example:
        >>> hf.check("dimuon.yaml")
        ['histograms.mass', 'fits.z', 'fits.z_gauss']
    """
    checked = validate(document := load_document(config, SCHEMA, set), Config, labels=True)
    with Engine() as engine:
        _planned(checked, document, (), engine)
    return [".".join(entry) for entry in _entries_in(document)]


def execute(
    config: ConfigSource,
    out: str | os.PathLike[str] | None,
    *,
    overrides: Overrides = (),
    only: str | Sequence[str] = (),
    plots: bool = True,
    progress: Progress = no_progress,
    show: Callable[[Run], None] = lambda results: None,
    **engine_options: Any,
) -> Run:
    """``run``, leaving it to the caller to show progress, and the results before they are drawn."""
    folder = None if out is None else OutputFolder(out)
    only = [only] if isinstance(only, str) else only
    checked = validate(
        document := load_document(config, SCHEMA, overrides), Config, plots and out is not None
    )
    with Engine(progress=progress, **engine_options) as engine:
        schedule = _planned(checked, document, only, engine)
        states = InputStates(schedule.context)
        if folder:
            store.check_ready(folder, checked.config.exports, states.blinded)
            if only:
                earlier_run(folder)  # to refuse a damaged one now
        engine.connect()  # a cluster's fault is not that of the first sample
        recipe = None if only else recipe_of(checked.document, engine.max_entries)
        if folder and engine.uses_cache and (stored := unchanged_run(folder, recipe, states)):
            results = _presented_anew(stored, checked)
        else:
            for name in schedule.reading.samples:
                states.of_sample(name)  # before it is read, so that a change meanwhile counts
            schedule.complete(progress)
            results = _collected(checked, schedule, states)
            if is_repeatable(results, states):
                provenance = results.provenance.model_copy(update={"recipe": recipe})
                results = results.model_copy(update={"provenance": provenance})
    # Another run may have written its results since this one began, and none may do so now.
    with folder.locked() if folder else nullcontext():
        if folder and only and (earlier := earlier_run(folder)):
            results = with_earlier(results, earlier, states)
        results = _judged(results, checked)
        show(results)
        if folder and (
            faults := store.write(results, folder, plots, engine.workers, progress, is_new=True)
        ):
            lines = [str(checked.document.blame((), fault)) for fault in faults]
            raise HepfitError("\n".join([*lines, f"everything else was written to {folder.path}"]))
    return results


def _planned(
    checked: Validated[SharedKeys], written: Document, only: Sequence[str], engine: Engine
) -> Schedule:
    """Raise all mistakes at once, or give a schedule that is ready to be completed."""
    document = checked.document
    context = Context(
        checked.config, document.folder, engine, Samples(checked.config.samples, document.folder)
    )
    mistakes = [*checked.mistakes, *_mistakes_beyond_entries(checked, written, context)]
    wanted = _entries_in(document)
    if only:
        stated = [*wanted, *_entries_in(written)]
        spellings = [text for entry in stated for text in _spellings(entry)]
        mistakes += [
            Mistake("--only", None, (), f"no result '{name}'{suggest(name, spellings)}")
            for name in only
            if name not in spellings
        ]
        wanted = [entry for entry in wanted if any(name in _spellings(entry) for name in only)]
    elif not wanted and not mistakes:
        mistakes.append(document.mistake((), f"nothing to do: add one of {', '.join(BLOCKS)}"))
    named_samples = [
        node.value
        for path, node in written.root.walk()
        if path[-1:] == ("sample",) and isinstance(node.value, str)
        if not only or path[:2] in wanted
    ]
    schedule = Schedule(context, document, checked.dropped)
    refuse(mistakes + schedule.check(wanted, named_samples))
    return schedule


def _mistakes_beyond_entries(
    checked: Validated[SharedKeys], written: Document, context: Context
) -> list[Mistake]:
    entries = [*_entries_in(written, ["samples"]), *_entries_in(written)]
    names = _known_names(entries, context) if checked.config.require else {}
    mistakes = [
        checked.document.mistake(("require", index), message)
        for index, condition in enumerate(checked.config.require)
        for message in requirements.mistakes_in(condition, names, Run)
    ]
    mistakes += _samples_set_in_vain(written)
    found = pattern_mistakes(checked.config.plots, _entries_in(written))
    mistakes += [checked.document.blame((), error) for error in found]
    try:
        checked.config.style.resolved(checked.document.folder)
    except HepfitError as error:
        mistakes.append(checked.document.blame(("style",), error))
    try:
        check_formats(checked.config.exports)
    except HepfitError as error:
        mistakes.append(checked.document.blame(("exports",), error))
    return mistakes


def _known_names(entries: list[EntryName], context: Context) -> dict[str, Any]:
    """An entry with a mistake has only its own name: the mistake is reported elsewhere."""
    names: dict[str, Any] = {}
    for block, name in entries:
        names.setdefault(block, {})[name] = None
        if block in BLOCKS and (entry := getattr(context.config, block).get(name)):
            with suppress(HepfitError):
                names[block][name] = BLOCKS[block].result_names(entry, context)
    return names


def _samples_set_in_vain(document: Document) -> Iterator[Mistake]:
    """``--set samples.ttbr.files=...`` would make a new sample, and run on the old files."""
    samples = document.root.children().get("samples", ConfigNode({}, "")).children()
    named = {
        text
        for path, node in document.root.walk()
        if len(path) > 2 and path[0] != "samples"
        for text in (path[-1], node.value)
        if isinstance(text, str)
    }
    for name, node in samples.items():
        if node.file == "--set" and name not in named:
            advice = suggest(str(name), (str(other) for other in samples if other != name))
            yield node.mistake(("samples", name), f"is a new sample that nothing uses{advice}")


def _entries_in(document: Document, among: Collection[str] = BLOCKS) -> list[EntryName]:
    blocks = document.root.children()
    stated = [block for block in among if block in blocks and isinstance(blocks[block].value, dict)]
    return [(block, name) for block in stated for name in blocks[block].value]


def _spellings(entry: EntryName) -> tuple[str, ...]:
    """What ``--only`` may say to choose an entry."""
    block, name = entry
    return name, f"{block}.{name}", block


def _collected(checked: Validated[SharedKeys], schedule: Schedule, states: InputStates) -> Run:
    made = [entry for entry in _entries_in(checked.document) if entry in schedule.results]
    blocks: dict[str, Any] = {block: {} for block in BLOCKS}
    for block, name in made:
        blocks[block][name] = schedule.results[block, name]
    samples = schedule.reading.summaries()
    files = [file for summary in samples.values() for file in summary.files + summary.linked]
    for name in samples:
        for correction in checked.config.samples[name].corrections.values():
            if correction.file is not None:
                stored_file(str(correction.file), schedule.context)
    stored = dict(schedule.context.stored_files)
    uses = {
        f"samples.{name}": tuple(f"samples.{member}" for member in one.members)
        for name, one in samples.items()
        if one.members
    }
    inputs = {f"samples.{name}": states.of_sample(name) or () for name in samples}
    if stored:
        inputs[CORRECTIONS] = tuple(map(state_of, stored))
    for entry in made:
        uses[".".join(entry)] = tuple(map(".".join, schedule.uses(entry)))
        if own := schedule.stored_files(entry):
            stored |= own
            inputs[".".join(entry)] = tuple(map(state_of, own))
    provenance = provenance_of(
        checked.document,
        max_entries=schedule.context.engine.max_entries,
        files=(*files, *stored.values()),
        results=tuple(map(".".join, made)),
        uses=uses,
        inputs=inputs,
        blinded=tuple(states.blinded),
    )
    style = checked.config.style.resolved(checked.document.folder)
    return Run(provenance=provenance, style=style, samples=samples, **blocks)


def _presented_anew(stored: Run, checked: Validated[SharedKeys]) -> Run:
    """The stored numbers, with this config's style, plots and exports."""
    now = provenance_of(checked.document, files=())
    provenance = stored.provenance.model_copy(update={"source": now.source, "config": now.config})
    style = checked.config.style.resolved(checked.document.folder)
    return stored.model_copy(update={"provenance": provenance, "style": style, "warnings": ()})


def _judged(results: Run, checked: Validated[SharedKeys]) -> Run:
    """Add the requirements, but for those about results that ``--only`` left out."""
    present = {(block, name) for block, name, _ in results.entries()}
    absent = [entry for entry in _entries_in(checked.document) if entry not in present]
    judged, warnings = [], list(results.warnings)
    for condition in checked.config.require:
        if requirements.entries_named(condition, absent):
            warnings.append(f"not judged, since --only left its result out: {condition}")
        else:
            judged.append(requirements.judge(condition, results))
    return results.model_copy(update={"requirements": tuple(judged), "warnings": tuple(warnings)})
