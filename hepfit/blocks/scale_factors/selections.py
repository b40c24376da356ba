"""The selections that an entry measures: as stated, or a classifier's working points."""

from collections.abc import Mapping

from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.context import Context, Steps, result_of
from hepfit.blocks.scale_factors.entry import ScaleFactorEntry
from hepfit.core.errors import HepfitError, known_name
from hepfit.expr import enclosed
from hepfit.expr.syntax import number


class Selections:
    """``trials`` are expressions that can be checked before any threshold is known."""

    def __init__(self, entry: ScaleFactorEntry, context: Context) -> None:
        self._entry, self._context = entry, context
        self.are_several = not isinstance(entry.passed, str)
        if entry.classifier is None:
            self.trials = (
                entry.passed
                if isinstance(entry.passed, Mapping)
                else {context.name: str(entry.passed)}
            )
            return
        known = getattr(context.config, "classifiers")  # noqa: B009, since the registry adds it
        setup = Setup(
            known[known_name(entry.classifier, known, "classifier", ("classifier",))], context
        )
        if entry.score is None and len(setup.scores) > 1:
            raise HepfitError(
                f"choose a score: one of {', '.join(setup.scores)}", key=("classifier",)
            )
        self._name = known_name(
            entry.score or next(iter(setup.scores)), setup.scores, "score", ("score",)
        )
        self._score = setup.scores[self._name]
        points = entry.working_points or list(setup.points)
        if not points:
            raise HepfitError("the classifier has no working points", key=("classifier",))
        for index, point in enumerate(points):
            known_name(point, setup.points, "working point", ("working_points", index))
        self.trials = dict.fromkeys(points, self._score.oriented)

    def conditions(self) -> Steps[dict[str, str]]:
        """Under a variation a working point keeps its nominal threshold, which is calibrated."""
        if self._entry.classifier is None:
            return dict(self.trials)
        result = yield from result_of("classifiers", self._entry.classifier)
        found = self._context.from_nominal("classifier", result).scores[self._name].working_points
        for point in (point for point in self.trials if point not in found):
            raise HepfitError(
                f"the classifier found no threshold for '{point}'", key=("classifier",)
            )
        return {
            point: f"{enclosed(score)} > {number(self._score.sign * found[point].threshold)}"
            for point, score in self.trials.items()
        }
