"""The steps of a ``fits`` entry: fill what it needs in one pass, wait for the rest, and fit."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from hepfit.blocks.context import Context, Steps, below, read, result_of
from hepfit.blocks.fits import inputs
from hepfit.blocks.fits.channel_data import ChannelData
from hepfit.blocks.fits.curve_input import curve_input
from hepfit.blocks.fits.entry import FitEntry
from hepfit.blocks.fits.entry_checks import check
from hepfit.blocks.fits.fillings import means_in
from hepfit.blocks.fits.needs import bare_task, histograms_of, results_of
from hepfit.blocks.fits.sweight_checks import sweights_in, why_no_sweights
from hepfit.core.errors import HepfitError, under
from hepfit.core.results import all_keys
from hepfit.data.request import given
from hepfit.fitting.against import Cell, Cells, fit_against
from hepfit.fitting.costs.event_nodes import EventsNeeded
from hepfit.fitting.fit_records import Window
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.inference.toys import run_toys
from hepfit.fitting.task import FitTask


def own_variations(entry: FitEntry) -> dict[str, FitEntry]:
    """Each without the settings that its model gives no meaning."""
    found = {}
    for name in entry.variations:
        varied = entry.varied(name)
        try:
            task = bare_task(varied).varying(bare_task(entry).parameter_names)
        except HepfitError:  # the entry's own check reports it
            found[name] = varied
        else:
            found[name] = varied.model_copy(
                update=dict(task.options) | {"shared": task.shared or ()}
            )
    return found


def fits_steps(entry: FitEntry, context: Context) -> Steps[Fit]:
    """An unbinned fit of a large sample reads it again if it needs some events themselves."""
    check(entry, context)
    wanted: tuple[Window, ...] = ()
    for _ in range(3):
        try:
            return (yield from _read_and_fitted(entry, context, wanted))
        except EventsNeeded as needed:
            wanted = (*wanted, *needed.windows)
    return (yield from _read_and_fitted(entry, context, ((-math.inf, math.inf),)))


def _read_and_fitted(entry: FitEntry, context: Context, wanted: tuple[Window, ...]) -> Steps[Fit]:
    edges = {}
    for name in histograms_of(entry):
        source = context.config.histograms.get(name)
        if source is None or (found := inputs.edges_of(source, context)) is None:
            yield from result_of("histograms", name)  # which never comes: the run is refused
        edges[name] = found
    data = {}
    for key, part in entry.parts.items():
        with under(*entry.key_of(key)):
            data[key] = ChannelData(part, entry.against, edges, context, wanted)
    curves = {
        key: curve_input(part.curve, context) for key, part in entry.parts.items() if part.curve
    }
    for key, steps in curves.items():
        data[key].add((yield from below(steps, *entry.key_of(key), "curve")))
    filled = yield from read(
        {(key, *own): ask for key in data for own, ask in data[key].reads.items()}
    )

    failure = None
    for key, one in data.items():
        yield from one.complete({own: filled[key, *own] for own in one.reads})
        if one.part.points and one.part.points.fit:
            points = yield from inputs.fitted_points(one.part.points)
            if isinstance(points, str):
                failure = Fit.failure("least_squares", points)
            else:
                one.add(points)
    results = {}
    for name, (block, other) in results_of(entry, context).items():
        results[name] = yield from result_of(block, other)
    sources = [context.config.histograms[name] for name in edges]
    weighted = [sweights_in(str(one.sample), given(one.weight), context) for one in sources]
    if why := (yield from why_no_sweights(all_keys(weighted), context)):
        failure = Fit.failure(bare_task(entry).method, why)
    if failure:
        return failure

    channels = {key: one.channel() for key, one in data.items()}
    task = replace(bare_task(entry), channels=channels, results=results)
    fit = _fitted(task if context.variation is None else task.varying(), entry, data, context)
    warnings = [
        f"{key}: " * bool(entry.channels) + text for key in data for text in data[key].warnings
    ]
    plot = entry.plot.model_dump(mode="json", exclude_unset=True)
    fit = fit.model_copy(
        update={"warnings": (*dict.fromkeys(warnings), *fit.warnings), "plot": plot}
    )
    return _with_toys(fit, entry, results, context) if context.variation is None else fit


def _fitted(
    task: FitTask, entry: FitEntry, data: Mapping[str, ChannelData], context: Context
) -> Fit:
    is_nominal = context.variation is None
    fit = task.run(None if is_nominal else context.from_nominal("fit", None))
    if is_nominal:
        context.from_nominal("fit", fit)

    def data_in(name: str, cell: Cell) -> dict[str, Any]:
        return {key: one.channel(name, cell) for key, one in data.items()}

    found = {}
    for name, against in entry.against.items():
        axes = against.axes(name)
        means = means_in([one.cells(name) for one in data.values()], axes)
        found[name] = fit_against(task, fit, name, Cells(axes, partial(data_in, name), means))
    return fit.model_copy(update={"against": found})


def _with_toys(fit: Fit, entry: FitEntry, results: Mapping[str, Any], context: Context) -> Fit:
    if not (toys := entry.toys):
        return fit
    truth = results[f"fits.{toys.truth}"] if toys.truth else None
    if not fit.valid or (truth and not truth.valid):
        return fit._warned("no toys are drawn from an invalid fit")
    with under("toys"):
        spread = partial(context.engine.map, what="toys")
        return fit.model_copy(
            update={"toys": run_toys(fit, toys.n, toys.seed, spread, truth=truth)}
        )
