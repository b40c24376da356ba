"""A classifier's efficiency maps as a correction."""

from functools import partial
from typing import Any

from hepfit.blocks.corrections import CorrectionEntry, Offer
from hepfit.classify.classifier import Classifier
from hepfit.core.errors import HepfitError, known_name
from hepfit.expr.calls import Input
from hepfit.expr.lookups import BinnedLookup

_SYSTEMATICS = ("central", "up", "down", "flag")


def as_correction(entry: Any, correction: CorrectionEntry, inside: str) -> Offer:
    """It takes the arguments of the maps' correctionlib file, in which ``name`` is the score."""
    study, _, name = inside.partition(".")
    maps = entry.efficiency_maps
    if study not in ("", "efficiency_maps") or not maps:
        message = "of a classifier, only efficiency_maps can serve as a correction"
        raise HepfitError(message, key=("result",))
    if not name and len(maps) > 1:
        message = f"say which map: add .efficiency_maps.NAME, with one of {', '.join(maps)}"
        raise HepfitError(message, key=("result",))
    name = known_name(name or next(iter(maps)), maps, "efficiency map", ("result",))
    scores = maps[name].scores or list(entry.scores)
    if correction.name is None and len(scores) > 1:
        raise HepfitError(f"choose a score with 'name': one of {', '.join(scores)}")
    score = known_name(correction.name or scores[0], scores, "score", ("name",))
    inputs = (
        Input("systematic", "string", _SYSTEMATICS),
        Input(
            "working_point",
            "string",
            tuple(maps[name].working_points or entry.working_points or ()),
        ),
        Input("flavour", "int"),
        *map(Input, maps[name].variables),
    )
    return Offer(inputs, partial(_lookup, inputs, name, score, correction.clamp), ("name", "clamp"))


def _lookup(
    inputs: tuple[Input, ...], name: str, score: str, clamp: bool, result: Classifier
) -> BinnedLookup:
    maps = result.efficiency_maps.get(name)
    if maps is None or score not in maps.scores:
        raise HepfitError(f"the efficiency map '{name}' of '{score}' could not be made")
    tables = {
        (systematic, point, maps.flavours[class_name]): own.cells(systematic)
        for point, classes in maps.scores[score].items()
        for class_name, own in classes.items()
        for systematic in _SYSTEMATICS
    }
    return BinnedLookup(inputs, [axis.edges for axis in maps.variables.values()], tables, clamp)
