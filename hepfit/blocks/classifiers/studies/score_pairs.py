"""The ``score_pairs`` study: cuts on two scores at once."""

from collections.abc import Iterator
from functools import partial
from typing import Self

from pydantic import Field, FiniteFloat, model_validator

from hepfit import plot
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.studies.choices import chosen
from hepfit.blocks.classifiers.study import Study, first_pass, for_each_name
from hepfit.blocks.context import Steps, read
from hepfit.classify.classifier import Classifier, joined
from hepfit.classify.tagging.score_pairs import PairPlane, ScorePair, grid_thresholds
from hepfit.config.sections import Fraction, Section
from hepfit.core.errors import HepfitError, known_name, under
from hepfit.core.grid import GridSums, Thresholds
from hepfit.plot.canvas.drawing import Drawing

MAX_PAIR_POINTS = 10


class PairPointEntry(Section):
    threshold: dict[str, FiniteFloat] | None = None
    """A threshold for each of the two scores."""
    mistag: dict[str, Fraction] | None = Field(None, min_length=1)
    """The highest mistag rate allowed for each background. The cuts keep the most signal within
    it."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.threshold is None) == (self.mistag is None):
            raise HepfitError("give one of threshold and mistag")
        return self


class ScorePairEntry(Section):
    scores: tuple[str, str]
    """The scores on the x and y axes, such as CvL and CvB."""
    working_points: dict[str, PairPointEntry] = Field(
        default_factory=dict, max_length=MAX_PAIR_POINTS
    )
    """Cuts on both scores."""


def steps(setup: Setup, name: str, entry: ScorePairEntry) -> Steps[ScorePair | None]:
    _check_pair(setup, entry)
    _, scored = yield from first_pass({})
    x, y = (setup.scores[score] for score in entry.scores)
    stated = [point.threshold for point in entry.working_points.values() if point.threshold]
    limits = {
        item for point in entry.working_points.values() for item in (point.mistag or {}).items()
    }
    grid = {
        score: grid_thresholds(scored.results[score], [both[score] for both in stated], limits)
        for score in entry.scores
    }
    start = partial(GridSums, {score: Thresholds(own) for score, own in grid.items()})
    columns = {score: setup.scores[score].oriented for score in grid}
    requests = {
        name: setup.request(start, name, entry.scores[0], columns, x.kept + y.kept)
        for name in (setup.signal, *setup.backgrounds)
    }
    filled = yield from read(requests)
    plane = PairPlane(grid, (x.sign, y.sign), {name: one.sums.sums for name, one in filled.items()})
    points = {}
    warnings = [f"{name}: {text}" for name, part in filled.items() for text in part.warnings]
    for key, point in entry.working_points.items():
        if point.threshold:
            points[key] = plane.at(point.threshold)
        elif not {setup.signal, *(rates := point.mistag or {})} <= plane.efficiency.keys():
            warnings.append(f"working point '{key}' is left out: a class that defines it is absent")
        elif best := plane.best(setup.signal, rates):
            points[key] = best
        else:
            warnings.append(f"working point '{key}' is left out: no signal passes at these rates")
    if not plane.efficiency:
        return None
    return ScorePair(
        signal=setup.signal,
        thresholds=plane.thresholds,
        efficiency=plane.efficiency,
        working_points=points,
        warnings=tuple(warnings),
    )


def _check_pair(setup: Setup, entry: ScorePairEntry) -> None:
    if len(chosen(entry.scores, setup.scores, "score", "scores")) < 2:
        raise HepfitError("a pair needs two different scores", key=("scores",))
    if len({setup.sample_of(setup.signal, score) for score in entry.scores}) > 1:
        raise HepfitError("the two scores must be of the same sample", key=("scores",))
    for name, point in entry.working_points.items():
        with under("working_points", name):
            if point.threshold is not None and point.threshold.keys() != set(entry.scores):
                message = f"give a threshold for {' and one for '.join(entry.scores)}"
                raise HepfitError(message, key=("threshold",))
            for class_name in point.mistag or ():
                known_name(class_name, setup.backgrounds, "background", ("mistag", class_name))


def drawings(result: Classifier) -> Iterator[Drawing]:
    for name in result.score_pairs:
        yield Drawing(joined("pair", name), partial(plot.score_pair, result, name))


STUDY: Study = Study(
    "Two scores that are cut on together.",
    dict[str, ScorePairEntry],
    {},
    for_each_name("score_pairs", steps),
    drawings,
)
