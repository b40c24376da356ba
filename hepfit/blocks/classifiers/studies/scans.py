"""The studies over all thresholds: ``scan``, ``significance`` and ``calibration``."""

from collections.abc import Iterator
from functools import partial
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, model_validator

from hepfit import plot
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.studies.thresholds import Metric
from hepfit.blocks.classifiers.study import Found, Study, for_each_score
from hepfit.blocks.context import Steps
from hepfit.classify.classifier import Classifier, joined
from hepfit.classify.metrics.calibration import calibration, probability_edges
from hepfit.classify.metrics.significance import Yields, significance
from hepfit.classify.metrics.threshold_scan import USUAL_METRICS, scan
from hepfit.config.sections import Section, Switch, as_list
from hepfit.core.errors import under
from hepfit.plot.canvas.drawing import Drawing


class ScanEntry(Section):
    metrics: Annotated[list[Metric], BeforeValidator(as_list, json_schema_input_type=Any)] = Field(
        default=list(USUAL_METRICS), min_length=1
    )
    """The metrics to draw. All metrics are exported."""


class CalibrationEntry(Section):
    bins: int | list[float] = 10
    """The number of equal bins from 0 to 1, or their edges."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        probability_edges(self.bins)
        return self


def _scan(setup: Setup, entry: ScanEntry) -> Steps[Found]:
    study = partial(scan, beta=setup.entry.beta, shown=entry.metrics)
    return for_each_score("scan", setup, lambda s: study(*s.sides, label=s.label, range=s.range))


def _significance(setup: Setup, yields: Yields) -> Steps[Found]:
    with under("significance"):
        yields.check_names(setup.backgrounds)
    study = partial(significance, yields=yields)
    found, warnings = yield from for_each_score(
        "significance", setup, lambda s: study(*s.sides, label=s.label, range=s.range)
    )
    if yields.unstated(setup.signal, setup.backgrounds):
        return found, setup.unscaled(setup.context, as_yields=True) + warnings
    # One yield for several backgrounds is shared among them by their sums of weights.
    shared = len(setup.backgrounds) > 1 and not isinstance(yields.background_yield, dict)
    return found, [text for text in warnings if shared or text not in setup.unscaled(setup.context)]


def _calibration(setup: Setup, entry: CalibrationEntry) -> Steps[Found]:
    return for_each_score("calibration", setup, lambda s: calibration(*s.sides, entry.bins))


def _scan_drawings(result: Classifier) -> Iterator[Drawing]:
    for score, scanned in result.scan.items():
        yield Drawing(joined("scan", score), partial(plot.scan, scanned))
    if result.scan:
        yield Drawing("precision_recall", partial(plot.precision_recall, result))


def _significance_drawings(result: Classifier) -> Iterator[Drawing]:
    for score, expected in result.significance.items():
        yield Drawing(joined("significance", score), partial(plot.significance, expected))


SCAN: Study = Study(
    "Metrics against the threshold, and the precision-recall curve. May be just true.",
    Annotated[ScanEntry | None, Switch],
    None,
    _scan,
    _scan_drawings,
)
SIGNIFICANCE: Study = Study(
    "S/√B, S/√(S+B) and the Asimov significance against the threshold. May be just true.",
    Annotated[Yields | None, Switch],
    None,
    _significance,
    _significance_drawings,
)
CALIBRATION: Study = Study(
    "The share of signal against the score, for scores from 0 to 1. May be just true.",
    Annotated[CalibrationEntry | None, Switch],
    None,
    _calibration,
    lambda result: [Drawing("calibration", partial(plot.calibration, result))],
)
