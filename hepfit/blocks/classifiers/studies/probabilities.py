"""The ``probability_distributions`` study."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from hepfit import plot
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.study import Found, Study
from hepfit.blocks.context import Steps, read
from hepfit.classify.classifier import Classifier, joined
from hepfit.classify.tagging.probabilities import Probabilities, ProbabilitySums
from hepfit.core.errors import HepfitError
from hepfit.plot.canvas.drawing import Drawing


def steps(setup: Setup, _: bool) -> Steps[Found]:
    requests = {}
    for name, score in setup.scores.items():
        for output, text in score.probabilities.items():
            columns = {"value": score.unless_missing(text)}
            for key in setup.classes:
                requests[name, output, key] = setup.request(ProbabilitySums, key, name, columns)
    if not requests:
        raise HepfitError("no score is made from probabilities", key=("probability_distributions",))
    found: dict[str, dict[str, dict[str, Any]]] = {}
    outside = dict.fromkeys(setup.scores, 0)
    for (name, output, class_name), part in (yield from read(requests)).items():
        outside[name] += part.sums.outside
        if frozen := part.sums.freeze():
            found.setdefault(name, {}).setdefault(output, {})[class_name] = frozen
    return {name: Probabilities(outputs=outputs) for name, outputs in found.items()}, [
        f"{name}: {count} probabilities lie outside [0, 1], and are in no distribution"
        for name, count in outside.items()
        if count
    ]


def drawings(result: Classifier) -> Iterator[Drawing]:
    for score in result.probability_distributions:
        yield Drawing(joined("probabilities", score), partial(plot.probabilities, result, score))


STUDY: Study = Study(
    "The distributions of the probabilities that the scores are made of.",
    bool,
    False,
    steps,
    drawings,
)
