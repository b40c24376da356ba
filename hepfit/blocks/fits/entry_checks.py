"""The mistakes of a ``fits`` entry that show before anything is filled."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from hepfit.blocks.blinding import blind_windows
from hepfit.blocks.context import Context
from hepfit.blocks.fits.entry import FitEntry, PointsEntry
from hepfit.blocks.fits.inputs import edges_of
from hepfit.blocks.fits.needs import bare_task, fits_of, histograms_of, results_of, templates_in
from hepfit.core.errors import HepfitError, known_name, suggest, under
from hepfit.fitting.chaining import counterparts, fitted_name, outside_names, owner_of
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.inference.derived import named_parts
from hepfit.fitting.minimise.parameters import all_names
from hepfit.fitting.models.spec import terms_of
from hepfit.fitting.option_checks import flattened, option_mistakes
from hepfit.fitting.options import ParameterOptions
from hepfit.fitting.patterns import spelled_out
from hepfit.fitting.task import FitTask


class FitMistakes(HepfitError):
    """Several mistakes at once, each with its own key."""

    def __init__(self, errors: list[HepfitError]) -> None:
        super().__init__("\n".join(map(str, errors)))
        self.errors = errors


def check(entry: FitEntry, context: Context) -> None:
    """Raise all that is wrong. An entry that is missing or wrong is reported by the schedule."""
    known = context.config.histograms
    if planes := [name for name in histograms_of(entry) if name in known and known[name].y]:
        raise HepfitError(f"'{planes[0]}' is a 2D histogram, and a fit takes one variable")
    edges = {
        name: found
        for name in histograms_of(entry)
        if name in known and (found := edges_of(known[name], context)) is not None
    }
    mistakes = list(_binning_mistakes(entry, edges))
    for key, part in entry.parts.items():
        for name, place in templates_in(part.model, (*entry.key_of(key), "model")):
            if name in known and blind_windows(known[name].origin, context.config):
                message = f"'{name}' is blinded, so it cannot be a template"
                mistakes.append(HepfitError(message, key=place))
    try:
        mistakes += _model_mistakes(entry, context)
        _check_bins_and_sources(entry, context)
    except HepfitError as error:
        mistakes.append(error)
    if mistakes:
        raise FitMistakes(mistakes)


def _binning_mistakes(entry: FitEntry, edges: Mapping[str, Any]) -> Iterator[HepfitError]:
    for dataset, part in entry.parts.items():
        key, names = entry.key_of(dataset), [n for n in part.histograms.values() if n in edges]
        if not names:
            continue
        low, high = edges[name := names[-1]][[0, -1]]
        windows = {"range": [part.range] if part.range else [], "blind": part.blind}
        for setting, spans in windows.items():
            for start, end in spans:
                if end <= low or start >= high:
                    message = f"{start:g} to {end:g} lies outside '{name}', {low:g} to {high:g}"
                    yield HepfitError(message, key=(*key, setting))
        if not np.array_equal(edges[names[0]], edges[name]):
            yield HepfitError("passed and total must have the same bins", key=(*key, "efficiency"))


def _task(entry: FitEntry, context: Context) -> FitTask:
    """Points from a fit in the bins of two variables have those as their x."""
    changes = {}
    for key, part in entry.parts.items():
        if part.points and (other := context.config.fits.get(str(part.points.fit))):
            name = part.points.against or next(iter(other.against), "")
            if name in other.against and len(variables := other.against[name].named(name)) > 1:
                changes[key] = {"x": variables}
    return bare_task(entry).with_data(changes)


def fitted_names(entry: FitEntry, context: Context) -> list[str]:
    """The parameters that the entry's result will have."""
    names = _task(entry, context).parameter_names
    return all_names(names, spelled_out(entry.parameters, names))


def _offered(context: Context, names: Any) -> dict[str, list[str]]:
    """The parameters and derived values of those of these fits that have no mistake."""
    found = {}
    for name in names:
        if other := context.config.fits.get(name):
            try:
                found[name] = [*fitted_names(other, context), *other.derived]
            except HepfitError:
                continue
    return found


def _model_mistakes(entry: FitEntry, context: Context) -> list[HepfitError]:
    names = _task(entry, context).parameter_names
    results = results_of(entry, context)
    offered = _offered(context, [name for block, name in results.values() if block == "fits"])
    taken = counterparts(entry.parameters, names, offered)
    # Here it only matters that a parameter from another fit has a value, and whether it is free.
    settings = {
        name: ParameterOptions(value=1.0, fixed=setting.use == "fixed")
        if setting.source
        else setting
        for name, setting in spelled_out(entry.parameters, names).items()
        if name in taken or setting.source not in offered
    }
    outside = []
    for name, place in outside_names(entry):
        if name not in names and (owner := owner_of(name, results)):
            block, other = results[owner]
            path, known = name.removeprefix(f"{owner}."), offered.get(other)
            if (
                block == "fits"
                and known
                and not fitted_name(path, known)
                and path.split(".")[0] not in Fit.model_fields
            ):
                raise HepfitError(
                    f"'{other}' has no parameter '{path}'{suggest(path, known)}", key=place
                )
            outside.append(name)
    terms = {key: [t.name for t in terms_of(part.model)] for key, part in entry.parts.items()}
    spectra = {key: terms[key] for key, part in entry.parts.items() if part.histogram}
    options = entry.model_copy(update={"parameters": settings})
    if mistakes := list(
        option_mistakes(names, named_parts(spectra, bool(entry.channels)), options, outside)
    ):
        return mistakes

    values = [*all_names(names, settings), *entry.derived]
    parts = [name for name in flattened(terms) if name]
    box = () if isinstance(entry.plot.box, bool) else entry.plot.box
    asked = {"box": (box, values), "legend": (entry.plot.legend, [*values, *parts, "data", "fit"])}
    return [
        HepfitError(f"the fit has no '{name}'{suggest(name, possible)}", key=("plot", setting))
        for setting, (chosen, possible) in asked.items()
        for name in chosen
        if name not in possible
    ]


def _check_bins_and_sources(entry: FitEntry, context: Context) -> None:
    for name, against in entry.against.items():
        with under("against", name):
            against.axes(name)
    for key, part in entry.parts.items():
        if part.points and part.points.fit in context.config.fits:
            with under(*entry.key_of(key), "points"):
                _check_points(part.points, context)
    for name, where in fits_of(entry).items():
        if way := _way_back(name, entry, context, ()):
            raise HepfitError(f"the fits need each other: {' → '.join([way[-1], *way])}", key=where)


def _check_points(points: PointsEntry, context: Context) -> None:
    against = context.config.fits[name := str(points.fit)].against
    if not against:
        raise HepfitError(f"'{name}' is not repeated in bins: give it `against`", key=("fit",))
    if points.against is None and len(against) > 1:
        raise HepfitError(f"give against: one of {', '.join(against)}")
    known_name(points.against or next(iter(against)), against, "variable", ("against",))
    for known in _offered(context, [name]).values():
        known_name(str(points.parameter), known, "parameter or derived value", ("parameter",))


def _way_back(name: str, goal: FitEntry, context: Context, seen: tuple[str, ...]) -> list[str]:
    """The fits from this one to the goal, if each needs the next."""
    other = context.config.fits.get(name)
    if other is goal:
        return [name]
    needed = fits_of(other) if other and name not in seen else ()
    ways = (_way_back(one, goal, context, (*seen, name)) for one in needed)
    return next(([name, *way] for way in ways if way), [])
