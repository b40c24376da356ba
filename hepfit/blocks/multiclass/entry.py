"""The keys of a classifier that ask for metrics, scans and splits; the ``multiclass`` block."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from hepfit.blocks.classifiers.entry_parts import ClassOrCut, SelectionKeys
from hepfit.classify.metrics.calibration import probability_edges
from hepfit.classify.metrics.formulas import checked_beta, known_metric
from hepfit.classify.metrics.significance import Yields
from hepfit.classify.metrics.threshold_scan import USUAL_METRICS
from hepfit.classify.splits.part_sums import MAX_PARTS
from hepfit.config.sections import Expression, Section
from hepfit.core.errors import HepfitError


def _switched(value: Any) -> Any:
    """``true`` asks for a study with its defaults."""
    return ({} if value else None) if isinstance(value, bool) else value


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _by_metric(value: Any) -> Any:
    names = _listed(value)
    if isinstance(names, list) and all(isinstance(name, str) for name in names):
        return {name: {"metric": name} for name in names}
    return value


def _checked_split(split: Any) -> Any:
    if isinstance(split, dict) and not 2 <= len(split) <= MAX_PARTS:
        raise HepfitError(f"a split needs 2 to {MAX_PARTS} parts, not {len(split)}")
    return split


Switch = BeforeValidator(_switched, json_schema_input_type=Any)
Metric = Annotated[str, AfterValidator(lambda name: known_metric(name))]
SplitKey = Annotated[Expression | dict[str, Expression] | None, AfterValidator(_checked_split)]


class ScanEntry(Section):
    metrics: Annotated[list[Metric], BeforeValidator(_listed, json_schema_input_type=Any)] = Field(
        default=list(USUAL_METRICS), min_length=1
    )
    """Those to draw. All are exported."""


class BestEntry(Section):
    metric: Metric | None = None
    """What to optimise. By default the accuracy, or under one limit the other kind of error."""
    max_false_positives: float | None = Field(default=None, ge=0)
    """The most background that may pass, as a sum of weights."""
    max_false_negatives: float | None = Field(default=None, ge=0)
    """The most signal that may fail, as a sum of weights."""


class CalibrationEntry(Section):
    bins: int | list[float] = 10
    """The number of equal bins from 0 to 1, or their edges."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        probability_edges(self.bins)
        return self


class _Metrics(Section):
    beta: float = 1.0
    """The β of Fβ: how many times more the sensitivity counts than the precision."""
    split: SplitKey = None
    """An expression that numbers or names each entry's part, or a cut for each by name. Gives the
    metrics per part, and compares each part's scores with those of the part named train."""

    @model_validator(mode="after")
    def _check_beta(self) -> Self:
        checked_beta(self.beta)
        return self


class JudgingKeys(_Metrics):
    confusion: bool = False
    """The confusion matrix and every metric at each working point."""
    scan: Annotated[ScanEntry | None, Switch] = None
    """Metrics against the threshold, and the precision-recall curve. May be just true."""
    best: Annotated[
        dict[str, BestEntry], BeforeValidator(_by_metric, json_schema_input_type=Any)
    ] = Field(default_factory=dict)
    """Thresholds to optimise, by name; or just a list of metrics."""
    significance: Annotated[Yields | None, Switch] = None
    """S/√B, S/√(S+B) and the Asimov significance against the threshold. May be just true."""
    calibration: Annotated[CalibrationEntry | None, Switch] = None
    """The share of signal against the score, for scores from 0 to 1. May be just true."""


class _MulticlassKeys(SelectionKeys):
    classes: dict[str, ClassOrCut] = Field(min_length=2)
    """The true classes."""
    scores: dict[str, Expression]
    """The model's score for each class."""
    threshold: float | dict[str, float] | None = None
    """Each class claims the entries whose score for it is above this, or above its own."""
    groups: dict[str, list[str]] = Field(default_factory=dict)
    """Sets of classes to take as signal against the rest. Their scores are summed."""
    missing: list[float] = Field(default_factory=list)
    """Values that mean "no score". They fail every cut, and are never the highest."""


# Keys are listed from the last base to the first.
class MulticlassEntry(_Metrics, _MulticlassKeys):
    pass
