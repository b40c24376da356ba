"""The part of a classifier that a figure draws.

Only that part is sent to the process that draws it, and only a change in it has it drawn again.
"""

from collections.abc import Collection

from hepfit.classify.classifier import Classifier
from hepfit.classify.roc.score_result import ScoreResult
from hepfit.classify.scores.score_bins import ScoreBins


def narrowed(classifier: Classifier, binned: Collection[str] = (), study: str = "") -> Classifier:
    """Without the other studies, and with the fine bins of only the ``binned`` scores."""
    others = {field for field, _, _ in classifier.studies()} - {study}
    fields = {name: value for name, value in classifier if name not in others}
    scores = {name: _score(score, name in binned) for name, score in classifier.scores.items()}
    return Classifier(**fields | {"scores": scores, "warnings": ()})


def _score(score: ScoreResult, is_binned: bool) -> ScoreResult:
    own = dict(score.bins) if is_binned else {"lower": [], "upper": [], "sumw": {}, "sumw2": {}}
    # New bins, which have none of the running sums that the old ones have cached.
    bins = ScoreBins.model_construct(**own | {"sign": score.bins.sign})
    curves = {name: curve.model_copy() for name, curve in score.roc.items()}
    return ScoreResult(**dict(score) | {"bins": bins, "roc": curves})
