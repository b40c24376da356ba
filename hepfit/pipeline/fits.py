"""The ``fits`` block."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np

from hepfit.config.fits import Channel, FitEntry
from hepfit.errors import HepfitError, KeyPath, under
from hepfit.fitting import api
from hepfit.fitting.checking import check_fit, check_simultaneous
from hepfit.fitting.options import FitOptions
from hepfit.fitting.result import Fit
from hepfit.fitting.toys import run_toys
from hepfit.histogram import Histogram
from hepfit.pipeline import fit_inputs
from hepfit.pipeline.blinding import blind_windows
from hepfit.pipeline.fit_inputs import Input, edges_of, histogram_entry, histograms
from hepfit.pipeline.steps import Context, Steps, result_of


def steps(entry: FitEntry, context: Context) -> Steps[Fit]:
    used = dict(_histograms_used(entry))
    for key, name in used.items():
        with under(*key):
            histogram_entry(name, context)
    templates = {name: key for key, name in used.items() if "model" in key}
    # Starting them all at once lets one pass over a sample fill them.
    yield [("histograms", name) for name in used.values()]
    _check(entry, templates, context)

    function, data = yield from _input(entry, context)
    filled = {}
    for name in templates:
        filled[name] = yield from result_of("histograms", name)
    arguments = _arguments(entry, data, filled)
    try:
        fit: Fit = api.unannounced(function)(**arguments)
    except (ArithmeticError, np.linalg.LinAlgError) as error:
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
        return api.fit_points, (yield from fit_inputs.points(entry.points, context))
    if entry.efficiency:
        return api.fit_efficiency, (yield from fit_inputs.efficiency(entry.efficiency, context))
    if entry.method == "unbinned":
        return api.fit_unbinned, (yield from fit_inputs.events(entry, context))
    if entry.simultaneous:
        names = {name: channel.histogram for name, channel in entry.simultaneous.items()}
        return api.fit_simultaneous, Input((yield from histograms(names)))
    return api.fit, Input((yield from histograms({"histogram": str(entry.histogram)})))


def _arguments(entry: FitEntry, data: Input, templates: Mapping[str, Histogram]) -> dict[str, Any]:
    arguments = {name: getattr(entry, name) for name in FitOptions.model_fields}
    if "method" in entry.model_fields_set and entry.method != "unbinned":
        arguments["method"] = entry.method
    if entry.simultaneous:
        channels = {
            name: _own(channel, templates) | {"histogram": data.arguments[name]}
            for name, channel in entry.simultaneous.items()
        }
        return arguments | {"channels": channels, "shared": entry.shared}
    labels = entry.model_dump(include={"label", "unit", "y_label"}, exclude_none=True)
    return arguments | _own(entry, templates) | data.arguments | labels


def _own(part: FitEntry | Channel, templates: Mapping[str, Histogram]) -> dict[str, Any]:
    region = {"range": part.range, "exclude": part.exclude, "blind": part.blind}
    return region | {"model": _with_templates(part.model, templates)}


def _parts(entry: FitEntry) -> dict[KeyPath, FitEntry | Channel]:
    """Whatever has a model of its own, under its key."""
    if entry.simultaneous:
        return {("simultaneous", name): channel for name, channel in entry.simultaneous.items()}
    return {(): entry}


def _histograms_used(entry: FitEntry) -> Iterator[tuple[KeyPath, Any]]:
    for key, part in _parts(entry).items():
        if part.histogram is not None:
            yield (*key, "histogram"), part.histogram
        yield from _templates_in(part.model, (*key, "model"))
    if entry.efficiency and entry.efficiency.passed is not None:
        yield ("efficiency", "passed"), entry.efficiency.passed
        yield ("efficiency", "total"), entry.efficiency.total


def _is_template(spec: Any) -> bool:
    return isinstance(spec, dict) and spec.get("shape") == "template" and "histogram" in spec


def _templates_in(spec: Any, key: KeyPath) -> Iterator[tuple[KeyPath, Any]]:
    if _is_template(spec):
        yield (*key, "histogram"), spec["histogram"]
    elif isinstance(spec, dict):
        for name, part in spec.items():
            yield from _templates_in(part, (*key, name))


def _with_templates(spec: Any, templates: Mapping[str, Histogram]) -> Any:
    if _is_template(spec):
        return spec | {"histogram": templates[spec["histogram"]]}
    if isinstance(spec, dict):
        return {name: _with_templates(part, templates) for name, part in spec.items()}
    return spec


def _check(entry: FitEntry, templates: Mapping[str, KeyPath], context: Context) -> None:
    """Raise what can be known to be wrong before any event is read."""
    stand_ins = {}
    for name, key in templates.items():
        source = histogram_entry(name, context)
        if blind_windows(source, context.config):
            raise HepfitError(f"'{name}' is blinded, so it cannot be a template", key=key)
        if (edges := edges_of(source, context)) is None:
            return
        ones = np.ones(len(edges) - 1)
        stand_ins[name] = Histogram(edges=edges, values=ones, variances=ones)
    models = {key: _with_templates(part.model, stand_ins) for key, part in _parts(entry).items()}
    if entry.simultaneous:
        by_name = dict(zip(entry.simultaneous, models.values(), strict=True))
        mistakes = check_simultaneous(by_name, entry.shared, entry)
    else:
        kind = "points" if entry.points else "efficiency" if entry.efficiency else "counts"
        x = entry.points and entry.points.x
        mistakes = check_fit(models[()], entry, kind, tuple(x) if isinstance(x, dict) else ("x",))
    if mistakes:
        raise mistakes[0]
