"""What the tagging studies of a classifier share: their choices, variables and announcements."""

from collections.abc import Collection, Iterable, Mapping, Sequence

from pydantic import Field

from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.study import Requests
from hepfit.classify.scores.working_points import Target
from hepfit.config.sections import Section
from hepfit.core.errors import HepfitError, known_name

# Of one variable. A bin of a flat curve holds a score histogram for each score.
MAX_BINS = 200


class Choice(Section):
    scores: list[str] | None = Field(None, min_length=1)
    """The scores to study; by default all."""
    working_points: list[str] | None = Field(None, min_length=1)
    """The working points to study; by default all."""


def chosen(names: Sequence[str] | None, known: Collection[str], kind: str, key: str) -> list[str]:
    """The names listed under ``key``, or else all that are known."""
    for index, name in enumerate(names or ()):
        known_name(name, known, kind, (key, index))
    return list(dict.fromkeys(names or known))


def scores_and_points(setup: Setup, choice: Choice) -> tuple[list[str], list[str]]:
    if not setup.points:
        raise HepfitError("this needs the classifier to have working_points")
    return (
        chosen(choice.scores, setup.scores, "score", "scores"),
        chosen(choice.working_points, setup.points, "working point", "working_points"),
    )


def flat_targets(setup: Setup, score: str, points: Collection[str]) -> dict[str, Target]:
    """The points that can be found anew in a slice: those by efficiency or mistag rate."""
    return {
        key: target for key, target in setup.targets[score].items() if key in points and target.of
    }


def announced(setup: Setup, scores: Iterable[str], columns: Mapping[str, str]) -> Requests:
    """Requests that have these expressions of the second pass checked before the first."""
    return {
        ("check", score, class_name): setup.request(None, class_name, score, columns)
        for score in scores
        for class_name in setup.classes
    }
