"""What a ``fits`` entry needs of other entries, and its mistakes that show before any is filled."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hepfit.blocks.blinding import blind_windows
from hepfit.blocks.context import Context
from hepfit.blocks.fits.entry import Channel, FitEntry
from hepfit.blocks.fits.inputs import edges_of
from hepfit.core.errors import HepfitError, KeyPath, suggest
from hepfit.core.histogram import Histogram
from hepfit.fitting.minimise.parameters import all_names
from hepfit.fitting.models import parameter_names
from hepfit.fitting.models.spec import terms_of
from hepfit.fitting.option_checks import (
    DataKind,
    check_fit,
    check_simultaneous,
    flattened,
    joint_names,
)


class FitMistakes(HepfitError):
    """Several mistakes at once, each with its own key."""

    def __init__(self, errors: list[HepfitError]) -> None:
        super().__init__("\n".join(map(str, errors)))
        self.errors = errors


def data_histograms(entry: FitEntry) -> list[str]:
    """The entries of the histograms block that hold the data."""
    names = [part.histogram for part in _parts(entry).values()]
    if entry.efficiency:
        names += [entry.efficiency.passed, entry.efficiency.total]
    return [name for name in names if name is not None]


def templates_of(entry: FitEntry) -> dict[str, KeyPath]:
    """The histograms that the models take as templates, each with the key that names it."""
    return {
        name: key
        for owner, part in _parts(entry).items()
        for name, key in _templates_in(part.model, (*owner, "model"))
    }


def with_templates(model: Any, templates: Mapping[str, Histogram]) -> Any:
    """The model with histograms in place of their names."""
    if _is_template(model):
        return model | {"histogram": templates[model["histogram"]]}
    if isinstance(model, dict):
        return {name: with_templates(part, templates) for name, part in model.items()}
    return model


def _is_template(model: Any) -> bool:
    is_one = isinstance(model, dict) and model.get("shape") == "template"
    return is_one and isinstance(model.get("histogram"), str)


def _templates_in(model: Any, key: KeyPath) -> Iterator[tuple[str, KeyPath]]:
    if _is_template(model):
        yield model["histogram"], (*key, "histogram")
    elif isinstance(model, dict):
        for name, part in model.items():
            yield from _templates_in(part, (*key, name))


def _parts(entry: FitEntry) -> dict[KeyPath, FitEntry | Channel]:
    """Whatever has a model of its own, under its key."""
    if entry.channels:
        return {("channels", name): channel for name, channel in entry.channels.items()}
    return {(): entry}


def check(entry: FitEntry, context: Context) -> None:
    """Raise all that is wrong. A histogram that is missing or wrong is reported by the schedule."""
    known, templates = context.config.histograms, templates_of(entry)
    edges = {
        name: found
        for name in (*data_histograms(entry), *templates)
        if name in known and (found := edges_of(known[name], context)) is not None
    }
    mistakes = list(_binning_mistakes(entry, edges))
    for name, key in templates.items():
        if name in known and blind_windows(known[name].origin, context.config):
            mistakes.append(
                HepfitError(f"'{name}' is blinded, so it cannot be a template", key=key)
            )
    if templates.keys() <= edges.keys():
        ones = {name: np.ones(len(edges[name]) - 1) for name in templates}
        stand_ins = {
            name: Histogram(edges=edges[name], values=flat, variances=flat)
            for name, flat in ones.items()
        }
        mistakes += _model_mistakes(entry, stand_ins)
    if mistakes:
        raise FitMistakes(mistakes)


def _binning_mistakes(entry: FitEntry, edges: Mapping[str, Any]) -> Iterator[HepfitError]:
    for key, part in _parts(entry).items():
        name = entry.efficiency.total if entry.efficiency else part.histogram
        if name is None or name not in edges:
            continue
        low, high = edges[name][[0, -1]]
        windows = {"range": [part.range] if part.range else [], "blind": part.blind}
        for setting, spans in windows.items():
            for start, end in spans:
                if end <= low or start >= high:
                    message = f"{start:g} to {end:g} lies outside '{name}', {low:g} to {high:g}"
                    yield HepfitError(message, key=(*key, setting))
    pair = [edges[name] for name in data_histograms(entry) if name in edges]
    if entry.efficiency and len(pair) == 2 and not np.array_equal(*pair):
        yield HepfitError("passed and total must have the same bins", key=("efficiency",))


def _kind_of(entry: FitEntry) -> tuple[DataKind, tuple[str, ...]]:
    """What is fitted, and the names of its variables."""
    kind: DataKind = "efficiency" if entry.efficiency or entry.curve else "counts"
    if entry.points or (entry.curve and entry.curve.flat):
        kind = "points"
    x = entry.points and entry.points.x
    return kind, tuple(x) if isinstance(x, dict) else ("x",)


def _models_of(entry: FitEntry, templates: Mapping[str, Histogram]) -> dict[str, Any]:
    owners: Mapping[str, FitEntry | Channel] = entry.channels or {"": entry}
    return {name: with_templates(part.model, templates) for name, part in owners.items()}


def parameters_of(entry: FitEntry, templates: Mapping[str, Histogram]) -> list[str]:
    """The names of the parameters of an entry that has no mistakes."""
    kind, variables = _kind_of(entry)
    own = {
        name: parameter_names(model, None if kind == "counts" else variables)
        for name, model in _models_of(entry, templates).items()
    }
    names = flattened(joint_names(own, entry.shared) if entry.channels else own)
    return all_names(names, entry.parameters)


def _model_mistakes(entry: FitEntry, templates: Mapping[str, Histogram]) -> list[HepfitError]:
    models = _models_of(entry, templates)
    if entry.channels:
        mistakes = check_simultaneous(models, entry.shared, entry)
    else:
        mistakes = check_fit(models[""], entry, *_kind_of(entry))
    if mistakes:
        return mistakes

    values = [*parameters_of(entry, templates), *entry.derived]
    parts = [term.name for model in models.values() for term in terms_of(model) if term.name]
    box = () if isinstance(entry.plot.box, bool) else entry.plot.box
    asked = {"box": (box, values), "legend": (entry.plot.legend, [*values, *parts, "data", "fit"])}
    return [
        HepfitError(f"the fit has no '{name}'{suggest(name, possible)}", key=("plot", setting))
        for setting, (chosen, possible) in asked.items()
        for name in chosen
        if name not in possible
    ]
