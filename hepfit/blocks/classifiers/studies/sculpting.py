"""The ``sculpting`` study: what a cut on the score does to another variable's spectrum."""

from collections.abc import Iterator
from functools import partial

from pydantic import Field

from hepfit import plot
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.studies.choices import Choice, chosen
from hepfit.blocks.classifiers.studies.passing import passing_in_bins
from hepfit.blocks.classifiers.study import Study, for_each_name
from hepfit.blocks.context import Steps
from hepfit.classify.classifier import Classifier, joined
from hepfit.classify.scores.score_sums import is_populated
from hepfit.classify.tagging.sculpting import Sculpted, Sculpting
from hepfit.core.variable import Variable
from hepfit.plot.canvas.drawing import Drawing


class SculptingEntry(Choice, Variable):
    classes: list[str] | None = Field(None, min_length=1)
    """The classes whose spectra are shown; by default every background."""


def steps(setup: Setup, name: str, entry: SculptingEntry) -> Steps[Sculpting | None]:
    classes = chosen(entry.classes or setup.backgrounds, setup.classes, "class", "classes")
    passing, warnings = yield from passing_in_bins(setup, entry, [entry], classes)
    found: dict[str, dict[str, dict[str, Sculpted]]] = {}
    for (score, point, whose), (after, before) in passing.items():
        if is_populated(after.sum(axis=1)):
            found.setdefault(whose, {}).setdefault(point, {})[score] = Sculpted.of(before, after)
        else:
            warnings.append(f"{score}: nothing of '{whose}' passes '{point}', which is left out")
    if not passing:
        return None
    return Sculpting(variable=entry.axis(), classes=found, warnings=tuple(warnings))


def drawings(result: Classifier) -> Iterator[Drawing]:
    for name, spectra in result.sculpting.items():
        for class_name, point in dict.fromkeys(found[:2] for found in spectra.spectra()):
            draw = partial(plot.sculpting, result, name, of=class_name, working_point=point)
            yield Drawing(joined("sculpting", name, class_name, point), draw)


STUDY: Study = Study(
    "Variables, such as the jet mass, whose spectra are compared before and after a cut.",
    dict[str, SculptingEntry],
    {},
    for_each_name("sculpting", steps),
    drawings,
)
