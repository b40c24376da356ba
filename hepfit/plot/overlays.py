"""Several results of one kind in one figure."""

from collections.abc import Callable, Mapping
from typing import Any

from matplotlib.figure import Figure

from hepfit.classify.classifier import Classifier
from hepfit.classify.metrics.calibration import Calibration
from hepfit.classify.metrics.threshold_scan import ThresholdScan
from hepfit.classify.roc.curve import RocCurve
from hepfit.core.errors import HepfitError
from hepfit.core.histogram import Histogram
from hepfit.core.results import Record
from hepfit.plot.classify.binned_rates import against
from hepfit.plot.classify.roc_curves import roc
from hepfit.plot.classify.score_distributions import scores
from hepfit.plot.classify.threshold_figures import calibration, precision_recall
from hepfit.plot.regression.residual_figures import resolution
from hepfit.plot.spectra.histogram_figure import histogram
from hepfit.regression.residuals_result import Residuals


def _classifiers(results: Mapping[str, Classifier], /, **options: Any) -> tuple[Figure, Any]:
    if options.get("kind") == "scores":
        return scores(results, **{key: value for key, value in options.items() if key != "kind"})
    return (against if "variable" in options else roc)(results, **options)


OVERLAID: dict[type, Callable[..., tuple[Figure, Any]]] = {
    Histogram: histogram,
    Classifier: _classifiers,
    RocCurve: roc,
    ThresholdScan: precision_recall,
    Calibration: calibration,
    Residuals: resolution,
}


def overlay(results: Mapping[str, Any], /, **options: Any) -> tuple[Figure, Any]:
    """Draw several results of one kind in one figure.

    Args:
        results: By their names in the legend: histograms, classifiers, curves from ``hepfit.roc``,
            threshold scans, calibrations, or regressions with ``against``.
        **options: ``ax``, ``style``, the options of every figure, and the keywords of the plot
            function for that kind, such as ``reference`` and ``normalise``. Classifiers give their
            curves; with ``kind="scores"`` their scores; with a ``variable`` their rates against it.

    Returns:
        The figure and its axes, which are a list where there are several panels.

    Example:
        >>> hf.plot.overlay(spectra, normalise=True)
    """
    if not isinstance(results, Mapping) or not results:
        raise HepfitError("give the results to overlay as a dict, by their names in the legend")
    kinds = {_kind(one) for one in results.values()}
    names = " and ".join(sorted(kind.__name__ for kind in kinds))
    if len(kinds) > 1:
        raise HepfitError(f"an overlay takes results of one kind, not {names}")
    if (draw := OVERLAID.get(kinds.pop())) is None:
        known = ", ".join(kind.__name__ for kind in OVERLAID)
        raise HepfitError(f"a {names} cannot be overlaid; these can: {known}")
    return draw(dict(results), **options)


def _kind(result: Any) -> type:
    """What is not hepfit's own may be another library's histogram."""
    own = next((kind for kind in OVERLAID if isinstance(result, kind)), type(result))
    return own if isinstance(result, Record) else Histogram
