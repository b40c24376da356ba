"""The ``fits`` block."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np

from hepfit.blocks.context import Context, EntryName, Steps, result_of
from hepfit.blocks.fits import inputs
from hepfit.blocks.fits.curve_input import curve_input
from hepfit.blocks.fits.entry import Channel, FitEntry
from hepfit.blocks.fits.entry_checks import check, data_histograms, templates_of, with_templates
from hepfit.blocks.fits.inputs import Input, histograms
from hepfit.core.errors import under
from hepfit.core.histogram import Histogram
from hepfit.fitting import api
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.inference.toys import run_toys
from hepfit.fitting.options import FitOptions


def waits_for(entry: FitEntry) -> list[EntryName]:
    return [("histograms", name) for name in (*data_histograms(entry), *templates_of(entry))]


def fits_steps(entry: FitEntry, context: Context) -> Steps[Fit]:
    check(entry, context)
    for _, name in waits_for(entry):
        if name not in context.config.histograms:
            yield from result_of("histograms", name)  # which never comes: the run is refused

    function, data = yield from _input(entry, context)
    templates = {}
    for name in templates_of(entry):
        templates[name] = yield from result_of("histograms", name)
    try:
        fit = api.unannounced(function)(**_arguments(entry, data, templates))
    except (ArithmeticError, np.linalg.LinAlgError) as error:
        # Bad input ends the run; a fit that breaks down is one invalid result among the others.
        fit = Fit.failure(entry.method, f"the arithmetic broke down ({error})")

    update: dict[str, Any] = {
        "warnings": data.warnings + fit.warnings,
        "plot": entry.plot.model_dump(mode="json", exclude_unset=True),
    }
    if entry.toys and fit.valid:
        spread = partial(context.engine.map, what="toys")
        with under("toys"):
            update["toys"] = run_toys(fit, entry.toys.n, entry.toys.seed, map=spread)
    elif entry.toys:
        update["warnings"] += ("no toys are drawn from an invalid fit",)
    return fit.model_copy(update=update)


def _input(entry: FitEntry, context: Context) -> Steps[tuple[Callable[..., Fit], Input]]:
    if entry.points:
        return api.fit_points, (yield from inputs.points(entry.points, context))
    if entry.efficiency:
        return api.fit_efficiency, (yield from inputs.efficiency(entry.efficiency, context))
    if entry.curve:
        function = api.fit_points if entry.curve.flat else api.fit_efficiency
        with under("curve"):
            return function, (yield from curve_input(entry.curve, context))
    if entry.method == "unbinned":
        return api.fit_unbinned, (yield from inputs.events(entry, context))
    if entry.channels:
        names = {name: channel.histogram for name, channel in entry.channels.items()}
        return api.fit_simultaneous, Input((yield from histograms(names)))
    return api.fit, Input((yield from histograms({"histogram": str(entry.histogram)})))


def _arguments(entry: FitEntry, data: Input, templates: Mapping[str, Histogram]) -> dict[str, Any]:
    arguments = {name: getattr(entry, name) for name in FitOptions.model_fields}
    if "method" in entry.model_fields_set and entry.method != "unbinned":
        arguments["method"] = entry.method
    if entry.channels:
        channels = {
            name: _own(channel, templates) | {"histogram": data.arguments[name]}
            for name, channel in entry.channels.items()
        }
        return arguments | {"channels": channels, "shared": entry.shared}
    labels = entry.model_dump(include={"label", "unit", "y_label"}, exclude_none=True)
    return arguments | _own(entry, templates) | data.arguments | labels


def _own(part: FitEntry | Channel, templates: Mapping[str, Histogram]) -> dict[str, Any]:
    region = {"range": part.range, "exclude": part.exclude, "blind": part.blind}
    return region | {"model": with_templates(part.model, templates)}
