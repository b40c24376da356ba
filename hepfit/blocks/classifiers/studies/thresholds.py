"""The studies ``confusion`` and ``best``: every metric at stated and at optimised thresholds."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field

from hepfit import plot
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.study import Found, Study, first_pass, for_each_score
from hepfit.blocks.context import Steps
from hepfit.classify.classifier import Classifier, joined
from hepfit.classify.metrics.confusion_matrix import Confusions, confusion_at
from hepfit.classify.metrics.formulas import known_metric
from hepfit.classify.metrics.threshold_scan import best
from hepfit.classify.roc.score_result import ScoreResult
from hepfit.config.sections import Section, as_list
from hepfit.core.errors import HepfitError
from hepfit.plot.canvas.drawing import Drawing

Metric = Annotated[str, AfterValidator(lambda name: known_metric(name))]


class BestEntry(Section):
    metric: Metric | None = None
    """What to optimise; by default the accuracy. With one limit and no metric, the other kind
    of error is minimised."""
    max_false_positives: float | None = Field(default=None, ge=0)
    """The most background that may pass, as a sum of weights."""
    max_false_negatives: float | None = Field(default=None, ge=0)
    """The most signal that may fail, as a sum of weights."""


def _by_metric(value: Any) -> Any:
    names = as_list(value)
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return {name: {"metric": name} for name in names}
    return value


def _confusion(setup: Setup, _: bool) -> Steps[Found]:
    if not setup.points:
        message = "confusion needs working_points, such as {half: {threshold: 0.5}}"
        raise HepfitError(message, key=("confusion",))

    def at_points(score: ScoreResult) -> Confusions | None:
        points = {
            key: confusion_at(*score.sides, point.threshold, setup.entry.beta)
            for key, point in score.working_points.items()
        }
        title = "Metrics at the working points"
        note = "Against all backgrounds together. The intervals take each threshold as fixed."
        return Confusions(title=title, points=points, note=note) if points else None

    return for_each_score("confusion", setup, at_points)


def _best(setup: Setup, entries: Mapping[str, BestEntry]) -> Steps[Found]:
    _, scored = yield from first_pass({})
    found, warnings = {}, setup.unscaled(setup.context)
    for name, score in scored.results.items():
        points = {}
        for key, wanted in entries.items() if score.roc else ():
            try:
                points[key] = best(*score.sides, **dict(wanted), beta=setup.entry.beta)
            except HepfitError as error:
                warnings.append(f"{name}: best '{key}' is left out: {error}")
        if points:
            note = (
                "The thresholds were chosen on these same entries, so the optimised metric is "
                "biased upwards."
            )
            found[name] = Confusions(title="Best thresholds", points=points, note=note)
    return found, warnings


def _matrices(key: str, result: Classifier) -> Iterator[Drawing]:
    for score, found in getattr(result, key).items():
        for point, matrix in found.points.items():
            draw = partial(plot.confusion, matrix, normalise="actual", legend=result.class_labels)
            yield Drawing(joined(key, score, point), draw)


CONFUSION: Study = Study(
    "The confusion matrix and every metric at each working point.",
    bool,
    False,
    _confusion,
    partial(_matrices, "confusion"),
)
BEST: Study = Study(
    "Thresholds to optimise, by name; or just a list of metrics.",
    Annotated[dict[str, BestEntry], BeforeValidator(_by_metric, json_schema_input_type=Any)],
    {},
    _best,
    partial(_matrices, "best"),
)
