"""The ``efficiency_maps`` study: working points in the bins of two variables."""

from collections.abc import Iterator
from functools import partial

from pydantic import Field

from hepfit import plot
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.studies.choices import MAX_BINS, Choice
from hepfit.blocks.classifiers.studies.passing import passing_in_bins
from hepfit.blocks.classifiers.study import Study, for_each_name
from hepfit.blocks.context import Steps
from hepfit.classify.classifier import Classifier, joined
from hepfit.classify.tagging.efficiency_maps import ClassMap, EfficiencyMaps, flag_warnings
from hepfit.core.errors import HepfitError, under
from hepfit.core.variable import Variable
from hepfit.plot.canvas.drawing import Drawing


class MapEntry(Choice):
    variables: dict[str, Variable] = Field(min_length=2, max_length=2)
    """The two axes, by the names that they get in the correctionlib file."""


def steps(setup: Setup, name: str, entry: MapEntry) -> Steps[EfficiencyMaps | None]:
    axes = {}
    for key, variable in entry.variables.items():
        with under("variables", key):
            if key in ("systematic", "working_point", "flavour"):
                raise HepfitError(f"'{key}' is taken by another input of the correctionlib file")
            axes[key] = variable.axis(MAX_BINS)
    classes, variables = list(setup.classes), list(entry.variables.values())
    passing, warnings = yield from passing_in_bins(setup, entry, variables, classes)
    scores: dict[str, dict[str, dict[str, ClassMap]]] = {}
    for (score, point, class_name), sums in passing.items():
        scores.setdefault(score, {}).setdefault(point, {})[class_name] = ClassMap.from_sums(*sums)
    codes = setup.preset.flavours if setup.preset else {}
    if not codes.keys() >= set(classes):
        codes = {class_name: number for number, class_name in enumerate(classes)}
    flavours = {class_name: codes[class_name] for class_name in classes}
    maps = EfficiencyMaps(variables=axes, flavours=flavours, scores=scores)
    return maps._warned(*warnings, *flag_warnings(maps)) if scores else None


def drawings(result: Classifier) -> Iterator[Drawing]:
    for name, maps in result.efficiency_maps.items():
        for score, point in dict.fromkeys((score, point) for score, point, *_ in maps.maps()):
            draw = partial(plot.efficiency_map, result, name, score=score, working_point=point)
            yield Drawing(joined("map", name, score, point), draw)


STUDY: Study = Study(
    "Efficiencies in two variables, also as ROOT histograms and for correctionlib.",
    dict[str, MapEntry],
    {},
    for_each_name("efficiency_maps", steps),
    drawings,
    follows_variations=True,
)
