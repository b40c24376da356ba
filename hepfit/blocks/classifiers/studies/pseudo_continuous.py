"""The ``pseudo_continuous`` study: the shares between successive working points."""

from collections.abc import Iterator
from functools import partial

from hepfit import plot
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.studies.choices import chosen
from hepfit.blocks.classifiers.study import Found, Study, first_pass
from hepfit.blocks.context import Steps
from hepfit.classify.classifier import Classifier, joined
from hepfit.classify.tagging.pseudo_continuous import PseudoContinuous, ScoreSteps
from hepfit.core.errors import HepfitError
from hepfit.plot.canvas.drawing import Drawing


def steps(setup: Setup, asked: bool | list[str]) -> Steps[Found]:
    if not setup.points:
        raise HepfitError("this needs working_points", key=("pseudo_continuous",))
    listed = asked if isinstance(asked, list) else None
    points = chosen(listed, setup.points, "working point", "pseudo_continuous")
    _, scored = yield from first_pass({})
    scores = {
        score: ScoreSteps.of(scored.results[score], list(thresholds))
        for score, thresholds in scored.thresholds(setup.scores, points).items()
    }
    return PseudoContinuous(scores=scores) if scores else None, []


def drawings(result: Classifier) -> Iterator[Drawing]:
    for score in result.pseudo_continuous.scores if result.pseudo_continuous else ():
        yield Drawing(
            joined("pseudo_continuous", score), partial(plot.pseudo_continuous, result, score)
        )


STUDY: Study = Study(
    "Each class's share between successive working points: all of them, or those listed.",
    bool | list[str],
    False,
    steps,
    drawings,
)
