"""The part of a classifier that a figure draws.

Only that part is sent to the process that draws it, and only a change in it has it drawn again.
"""

from collections.abc import Collection
from typing import Any

from hepfit.classify.classifier import Classifier
from hepfit.classify.roc.score_result import ScoreResult
from hepfit.classify.scores.score_bins import ScoreBins


def narrowed(
    classifier: Classifier, binned: Collection[str] = (), study: str = "", background: str = ""
) -> Classifier:
    """Without the other studies, and with the fine bins of only the ``binned`` scores.

    With a ``background``, the curves and the fine bins of the other backgrounds go too.
    """
    others = {field for field, _, _ in classifier.studies()} - {study}
    fields = {name: value for name, value in classifier if name not in others}
    scores = {
        name: _score(score, name in binned, background) for name, score in classifier.scores.items()
    }
    return Classifier.model_validate(fields | {"scores": scores, "warnings": ()})


def _score(score: ScoreResult, is_binned: bool, background: str) -> ScoreResult:
    def kept(by_class: dict[str, Any]) -> dict[str, Any]:
        wanted = (score.signal, background) if background else by_class
        return {name: value for name, value in by_class.items() if name in wanted}

    sums = {"sumw": kept(score.bins.sumw), "sumw2": kept(score.bins.sumw2)}
    empty: Any = {} if is_binned else {"lower": [], "upper": [], "sumw": {}, "sumw2": {}}
    # New bins have none of the running sums that the old ones have cached.
    fields: dict[str, Any] = dict(score.bins) | sums | empty
    bins = ScoreBins.model_construct(**fields)
    curves = {name: curve.model_copy() for name, curve in kept(score.roc).items()}
    return ScoreResult.model_validate(dict(score) | {"bins": bins, "roc": curves})
