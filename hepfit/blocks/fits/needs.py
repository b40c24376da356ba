"""What a ``fits`` entry needs of other entries."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from hepfit.blocks.context import Context, EntryName
from hepfit.blocks.fits.entry import Channel, FitEntry
from hepfit.core.errors import HepfitError, KeyPath
from hepfit.core.histogram import Histogram
from hepfit.fitting.chaining import outside_names
from hepfit.fitting.options import FitOptions
from hepfit.fitting.task import FitTask


def templates_in(model: Any, key: KeyPath = ("model",)) -> Iterator[tuple[str, KeyPath]]:
    """The histograms that a model takes shapes from, each with the key that names it."""
    for name, part in model.items() if isinstance(model, dict) else ():
        if _names_histogram(model, name):
            yield part, (*key, name)
        yield from templates_in(part, (*key, name))


def with_templates(model: Any, templates: Mapping[str, Histogram]) -> Any:
    """The model with histograms in place of their names."""
    if not isinstance(model, dict):
        return model
    return {
        name: templates[part] if _names_histogram(model, name) else with_templates(part, templates)
        for name, part in model.items()
    }


def _names_histogram(model: Mapping[str, Any], key: str) -> bool:
    return key == "histogram" and "shape" in model and isinstance(model[key], str)


def histograms_of(entry: FitEntry) -> list[str]:
    """The entries of the histograms block that hold the data and the templates."""
    parts = entry.parts.values()
    data = [name for part in parts for name in part.histograms.values()]
    return list(dict.fromkeys(data + [n for part in parts for n, _ in templates_in(part.model)]))


def fits_of(entry: FitEntry) -> dict[str, KeyPath]:
    """The other fits that keys of the entry name, each with such a key."""
    named: dict[str | None, KeyPath] = {
        setting.source: ("parameters", name, "from") for name, setting in entry.parameters.items()
    }
    for key, part in entry.parts.items():
        named[part.points.fit if part.points else None] = (*entry.key_of(key), "points", "fit")
    named[entry.toys.truth if entry.toys else None] = "toys", "truth"
    return {name: key for name, key in named.items() if name is not None}


def waits_for(entry: FitEntry) -> list[EntryName]:
    """Those that start with the entry. Others in derived formulas start when they are asked for."""
    return [("histograms", name) for name in histograms_of(entry)] + [
        ("fits", name) for name in fits_of(entry)
    ]


def results_of(entry: FitEntry, context: Context) -> dict[str, EntryName]:
    """Every other result that the entry's options use, by what they call it."""
    found = {f"fits.{name}": ("fits", name) for name in fits_of(entry)}
    config = context.config
    with suppress(HepfitError):  # a mistake in the model or a formula, which the check reports
        own = bare_task(entry).parameter_names
        for name in (name for name, _ in outside_names(entry) if name not in own):
            first, second, *_ = name.split(".")
            is_block = first in type(config).model_fields and first != "samples"
            if (
                is_block
                and isinstance(getattr(config, first), dict)
                and second in getattr(config, first)
            ):
                found[f"{first}.{second}"] = first, second
            elif first in config.fits and config.fits[first] is not entry:
                found[first] = "fits", first
    return found


def bare_task(entry: FitEntry) -> FitTask:
    """The entry's models and options, with a stand-in for each channel's data."""
    channels = {key: {"model": part.model, **_stand_in(part)} for key, part in entry.parts.items()}
    options = FitOptions.model_construct(
        **{key: getattr(entry, key) for key in FitOptions.model_fields}
    )
    return FitTask(channels, options, entry.shared if entry.channels else None)


def _stand_in(part: Channel) -> dict[str, Any]:
    return (
        {"histogram": None, "method": part.method}
        if part.histogram
        else {"x": part.points and part.points.x}
    )
