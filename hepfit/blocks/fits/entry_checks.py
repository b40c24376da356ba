"""What a ``fits`` entry needs of other entries, and its mistakes that show before any is filled."""

from collections.abc import Iterator, Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np

from hepfit.blocks.blinding import blind_windows
from hepfit.blocks.context import Context
from hepfit.blocks.fits.entry import Channel, FitEntry
from hepfit.blocks.fits.inputs import edges_of
from hepfit.core.errors import HepfitError, KeyPath, suggest
from hepfit.core.histogram import Histogram
from hepfit.fitting.inference.derived import named_parts
from hepfit.fitting.minimise.parameters import all_names
from hepfit.fitting.models import parameter_names
from hepfit.fitting.models.spec import terms_of
from hepfit.fitting.option_checks import flattened, in_channel, joint_names, option_mistakes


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


def _variables_of(entry: FitEntry) -> tuple[str, ...] | None:
    """The names of a curve's variables; None for a spectrum."""
    x = entry.points and entry.points.x
    is_curve = entry.points or entry.efficiency or entry.curve
    return tuple(x) if isinstance(x, dict) else ("x",) if is_curve else None


def _models_of(entry: FitEntry, templates: Mapping[str, Histogram]) -> dict[str, Any]:
    owners: Mapping[str, FitEntry | Channel] = entry.channels or {"": entry}
    return {name: with_templates(part.model, templates) for name, part in owners.items()}


def model_names(entry: FitEntry, templates: Mapping[str, Histogram]) -> list[str]:
    """What the fit calls the parameters of its models."""
    own = {}
    for name, model in _models_of(entry, templates).items():
        with in_channel(name) if entry.channels else nullcontext():
            own[name] = parameter_names(model, _variables_of(entry))
    return flattened(joint_names(own, entry.shared) if entry.channels else own)


def _model_mistakes(entry: FitEntry, templates: Mapping[str, Histogram]) -> list[HepfitError]:
    try:
        names = model_names(entry, templates)
    except HepfitError as error:
        return [error]
    models = _models_of(entry, templates)
    terms = {name: [term.name for term in terms_of(model)] for name, model in models.items()}
    spectra = named_parts({} if _variables_of(entry) else terms, bool(entry.channels))
    if mistakes := list(option_mistakes(names, spectra, entry)):
        return mistakes

    values = [*all_names(names, entry.parameters), *entry.derived]
    parts = [name for name in flattened(terms) if name]
    box = () if isinstance(entry.plot.box, bool) else entry.plot.box
    asked = {"box": (box, values), "legend": (entry.plot.legend, [*values, *parts, "data", "fit"])}
    return [
        HepfitError(f"the fit has no '{name}'{suggest(name, possible)}", key=("plot", setting))
        for setting, (chosen, possible) in asked.items()
        for name in chosen
        if name not in possible
    ]
