"""The part of a classifier that a figure draws.

Only that part is sent to the process that draws it, and only a change in it has it drawn again.
"""

from collections.abc import Collection
from typing import Any

from hepfit.classify.classifier import Classifier
from hepfit.classify.roc.score_result import ScoreResult
from hepfit.classify.scores.score_bins import ScoreBins


def narrowed(classifier: Classifier, binned: Collection[str] = (), study: str = "") -> Classifier:
    """Without the other studies, and with the fine bins of only the ``binned`` scores."""
    others = {field for field, _, _ in classifier.studies()} - {study}
    fields = {name: value for name, value in classifier if name not in others}
    scores = {name: _score(score, name in binned) for name, score in classifier.scores.items()}
    return Classifier.model_validate(fields | {"scores": scores, "warnings": ()})


def _score(score: ScoreResult, is_binned: bool) -> ScoreResult:
    empty: Any = {} if is_binned else {"lower": [], "upper": [], "sumw": {}, "sumw2": {}}
    # New bins have none of the running sums that the old ones have cached.
    fields: dict[str, Any] = dict(score.bins) | empty
    bins = ScoreBins.model_construct(**fields)
    curves = {name: curve.model_copy() for name, curve in score.roc.items()}
    return ScoreResult.model_validate(dict(score) | {"bins": bins, "roc": curves})
