"""The names that a run's results will have, as far as the config alone shows them."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from hepfit.blocks.classifiers.entry import ClassifierEntry
from hepfit.blocks.context import Context, EntryName
from hepfit.blocks.fits.entry import FitEntry
from hepfit.core.errors import HepfitError

# Nested as the results are. Where a field is left out or None, any name may stand.
Outline = dict[str, Any]


def outline_of(entries: list[EntryName], context: Context) -> Outline:
    """An entry with a mistake has only its own name: the mistake is reported elsewhere."""
    outline: Outline = {}
    for block, name in entries:
        outline.setdefault(block, {})[name] = None
        if block in _OUTLINERS and (entry := getattr(context.config, block).get(name)):
            with suppress(HepfitError):
                outline[block][name] = _OUTLINERS[block](entry, context)
    return outline


def _of_classifier(entry: ClassifierEntry, context: Context) -> Outline:
    from hepfit.blocks.classifiers.setup import Setup

    setup = Setup(entry, context)
    classes = dict.fromkeys(setup.classes)
    score = {
        "counts": classes,
        "roc": dict.fromkeys(setup.backgrounds),
        "working_points": {name: {"classes": classes} for name in setup.points},
        "variations": dict.fromkeys(entry.variations),
    }
    return {"scores": dict.fromkeys(setup.scores, score)}


def _of_fit(entry: FitEntry, context: Context) -> Outline:
    from hepfit.blocks.fits.entry_checks import check, parameters_of, templates_of

    outline: Outline = {"derived": dict.fromkeys(entry.derived)}
    if not templates_of(entry):  # whose parameters depend on what they hold
        check(entry, context)
        outline["parameters"] = dict.fromkeys(parameters_of(entry, {}))
    return outline


_OUTLINERS: dict[str, Callable[[Any, Context], Outline]] = {
    "classifiers": _of_classifier,
    "fits": _of_fit,
}
