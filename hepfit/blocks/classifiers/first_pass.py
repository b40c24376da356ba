"""The scores of a classifier as its first pass finds them, which its studies build on."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from hepfit.blocks.classifiers.setup import Setup
from hepfit.classify.roc.score_result import ScoreResult
from hepfit.data.request import Filled


@dataclass(frozen=True)
class Scored:
    setup: Setup
    results: Mapping[str, ScoreResult]
    per_event: Mapping[tuple[str, str], bool]  # by score and class

    def classes(self, score: str) -> list[str]:
        """Those that have entries."""
        return list(self.results[score].bins.sumw)

    def thresholds(
        self, scores: Iterable[str], points: Sequence[str]
    ) -> dict[str, dict[str, float]]:
        """sign × threshold, for the scores and points that have one."""
        found: dict[str, dict[str, float]] = {}
        for score in scores:
            sign, known = self.setup.scores[score].sign, self.results[score].working_points
            if own := {name: sign * known[name].threshold for name in points if name in known}:
                found[score] = own
        return found

    def share_entries(self, one: str, other: str) -> bool:
        """Whether two scores are of the same entries, and so paired.

        In one sample they are not if one is per event and one per object, or if they index objects
        that different events lack.
        """
        return all(
            self.setup.sample_of(class_name, one) == self.setup.sample_of(class_name, other)
            and self.results[one].counts[class_name].entries
            == self.results[other].counts[class_name].entries
            for class_name in self.setup.classes
        )

    def repeats(self, what: str, score: str, class_name: str, part: Filled) -> Iterator[str]:
        """A warning if a study's own expression has turned a class's events into objects."""
        if self.per_event[score, class_name] and not part.per_event:
            yield (
                f"{what} is per object, but '{score}' is per event: each event counts once for "
                "each object, and the errors take those as independent"
            )

    def unbinned(self, filled: Mapping[tuple[str, str], Filled]) -> Iterator[str]:
        """Warnings on entries without a value of the variable, from sums by score and class."""
        for (score, class_name), part in filled.items():
            yield from self.repeats("the variable", score, class_name, part)
            if lost := part.sums.nan + part.absent:
                yield (
                    f"{lost} entries of class '{class_name}' have no value to bin, and are left out"
                )
