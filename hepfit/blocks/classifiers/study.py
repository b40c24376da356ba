"""What a study of a classifier declares about itself, and how it asks for what it needs."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from pydantic import Field

from hepfit.blocks.classifiers.first_pass import Scored
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.context import Steps, below, read, together
from hepfit.classify.classifier import Classifier
from hepfit.classify.roc.score_result import ScoreResult
from hepfit.core.errors import HepfitError
from hepfit.data.request import Filled, Request
from hepfit.plot.canvas.drawing import Drawing

Requests = dict[Any, tuple[str, Request]]
# A study's result, and its warnings for the classifier.
Found = tuple[Any, list[str]]


@dataclass(frozen=True)
class Study:
    """``steps`` runs if the study's key, of the type ``value``, is given. It gets that value.

    Its result becomes the field of ``Classifier`` that has the key's name. One that
    ``follows_variations`` runs again under each, and gets the nominal scores from ``first_pass``.
    ``drawings`` gets the classifier without its other studies, and without its scores' fine bins.
    """

    description: str
    value: Any
    default: Any
    steps: Callable[[Setup, Any], Steps[Found]]
    drawings: Callable[[Classifier], Iterable[Drawing]]
    follows_variations: bool = False

    @property
    def field(self) -> Any:
        return self.value, Field(self.default, description=self.description)


def first_pass(
    requests: Mapping[Any, tuple[str, Request]],
) -> Steps[tuple[dict[Any, Filled], Scored]]:
    """Wait for the scores, and for these requests. A study may then ``read`` once more."""
    filled: dict[Any, Any] = yield from read({**requests, Scored: Scored})  # type: ignore[dict-item]
    return filled, filled.pop(Scored)


def for_each_name(
    key: str, steps: Callable[[Setup, str, Any], Steps[Any]]
) -> Callable[[Setup, Any], Steps[Found]]:
    """For a key that maps names to entries. ``steps`` gives None if there is nothing to show."""

    def every(setup: Setup, entries: Mapping[str, Any]) -> Steps[Found]:
        parts = [below(steps(setup, name, entry), key, name) for name, entry in entries.items()]
        results = yield from together(parts)
        found = {name: one for name, one in zip(entries, results, strict=True) if one is not None}
        why = "is left out: the entries that it needs are absent or too few"
        return found, [f"{key}.{name} {why}" for name in entries if name not in found]

    return every


def for_each_score(key: str, setup: Setup, study: Callable[[ScoreResult], Any]) -> Steps[Found]:
    """For a study of a score's histograms alone."""
    _, scored = yield from first_pass({})
    found, warnings = {}, setup.unscaled(setup.context)
    for name, score in scored.results.items():
        # What only the entries reveal should not cost the rest of the run.
        try:
            if score.roc and (result := study(score)):
                found[name] = result
        except HepfitError as error:
            warnings.append(f"{name}: {key} is left out: {error}")
    return found, warnings
