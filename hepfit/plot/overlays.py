"""Several results of one kind in one figure."""

from collections.abc import Callable, Mapping
from typing import Any

from matplotlib.figure import Figure

from hepfit.classify.metrics.calibration import Calibration
from hepfit.classify.metrics.threshold_scan import ThresholdScan
from hepfit.classify.roc.curve import RocCurve
from hepfit.core.errors import HepfitError
from hepfit.plot.classify.roc_curves import roc
from hepfit.plot.classify.threshold_figures import calibration, precision_recall
from hepfit.plot.regression.residual_figures import resolution
from hepfit.regression.residuals_result import Residuals

_PLOTS: dict[type, Callable[..., tuple[Figure, Any]]] = {
    RocCurve: roc,
    ThresholdScan: precision_recall,
    Calibration: calibration,
    Residuals: resolution,
}


def overlay(results: Mapping[str, Any], /, **options: Any) -> tuple[Figure, Any]:
    """Several results of one kind in one figure."""
    kinds = set(map(type, results.values()))
    if len(kinds) != 1 or not kinds <= _PLOTS.keys():
        raise HepfitError("these results cannot be overlaid")
    return _PLOTS[kinds.pop()](results, **options)
