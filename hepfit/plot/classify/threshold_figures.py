"""Metrics and significances against the threshold, precision against recall, and calibration."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hepfit.classify.classifier import Classifier
from hepfit.classify.metrics.calibration import Calibration
from hepfit.classify.metrics.formulas import known_metric, metric_titles
from hepfit.classify.metrics.significance import SignificanceScan
from hepfit.classify.metrics.threshold_scan import Band, ThresholdScan
from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.core.tables import Measurement
from hepfit.plot.canvas import palette
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.numbers import typeset
from hepfit.plot.canvas.palette import COLOURS, LINE_STYLES
from hepfit.plot.classify import looks

_FORMULAS = {
    "s_over_sqrt_b": r"$S/\sqrt{B}$",
    "s_over_sqrt_s_plus_b": r"$S/\sqrt{S+B}$",
}


@plot_function
def scan(
    canvas: Canvas, scan: ThresholdScan, /, metrics: str | Sequence[str] | None = None
) -> None:
    """Draw metrics against the threshold, with their 68% bands. The rejection gets a log axis.

    Args:
        scan: The result of ``curve.scan()``.
        metrics: The name of a metric, or several. By default those in ``scan.shown``.

    Example:
        >>> hf.plot.scan(curve.scan())
    """
    _expect(scan, ThresholdScan, "curve.scan()")
    asked = [metrics] if isinstance(metrics, str) else metrics or scan.shown
    names, titles = list(map(known_metric, asked)), metric_titles(scan.beta)
    main = canvas.panel()
    for name, colour, dashes in zip(names, cycle(COLOURS), cycle(LINE_STYLES), strict=False):
        title = titles.get(name, "F1")
        label = title[0].upper() + title[1:]
        _steps(main, scan, scan.metrics[name], color=colour, ls=dashes, label=label, gid=name)
    main.set(xlim=scan.range, xlabel=_threshold_label(scan.label))
    main.set_ylabel(label if len(names) == 1 else "Metric")
    if "rejection" in names:
        main.set_yscale("log")
    else:
        lowest = np.nanmin(scan.metrics["mcc"].values, initial=0) if "mcc" in names else 0
        main.set_ylim(max(lowest, -1), 1.03)
    canvas.finish(
        main,
        legend=[] if len(names) == 1 else None,
        most=None if "rejection" in names else 1,
    )


@plot_function
def significance(canvas: Canvas, scan: SignificanceScan, /) -> None:
    """Draw each formula's significance against the threshold, with its best point marked.

    The curves stop where too little background is left.

    Args:
        scan: The result of ``curve.significance()``.

    Example:
        >>> hf.plot.significance(expected)
    """
    _expect(scan, SignificanceScan, "curve.significance()")
    main = canvas.panel()
    for (name, band), colour, dashes in zip(
        scan.significances.items(), COLOURS, (":", "--", "-"), strict=False
    ):
        best = scan.best[name]
        height = typeset(Measurement(best.significance, best.error))
        at = typeset(f"{best.threshold:.4g}")
        label = f"{_FORMULAS.get(name, scan.title(name))}: {height} at {at}"
        _steps(main, scan, band, color=colour, ls=dashes, label=label, gid=name)
        main.plot(best.threshold, best.significance, "o", color=colour, mec="white", ms=8)
    ends = np.r_[scan.range, [best.threshold for best in scan.best.values()]]
    ends = ends[np.isfinite(ends)]
    top = max(best.significance + best.error for best in scan.best.values())
    main.set(xlim=(ends.min(), ends.max()), ylim=(0, 1.05 * top))
    main.set(xlabel=_threshold_label(scan.label), ylabel="Expected significance")
    canvas.finish(main)


@plot_function
def precision_recall(
    canvas: Canvas, scans: ThresholdScan | Mapping[str, ThresholdScan] | Classifier, /
) -> None:
    """Draw the precision against the recall.

    Args:
        scans: The result of ``curve.scan()``, a dict of them by name, or a classifier with
            ``scan``.

    Example:
        >>> hf.plot.precision_recall(curve.scan())
    """
    traces = _traces(scans, "scan", ThresholdScan)
    main = canvas.panel()
    for scan, key, label, colour in traces:
        area = typeset(Measurement(scan.average_precision, scan.average_precision_error))
        recall, band = scan.metrics["sensitivity"].values, scan.metrics["precision"]
        # A precision holds back to the recall of the next tighter cut, as in its average.
        last = np.flatnonzero(np.isfinite(band.values)).max(initial=0)
        cuts = np.minimum(np.arange(len(recall)), last)
        text = f"{label}AP = {area}"
        main.step(recall, band.values[cuts], where="post", color=colour, label=text, gid=key)
        low, high = band.interval[:, cuts]
        main.fill_between(recall, low, high, step="post", color=colour, alpha=0.2, lw=0)
    for index, share in enumerate({round(scan.prevalence, 4) for scan, *_ in traces}):
        label = "" if index else "Chance"
        main.plot(
            [0, 1], [share, share], ":", color="grey", lw=1.3, label=label, gid=(None, "chance")
        )
    main.set(xlim=(0, 1), ylim=(0, 1.03))
    main.set(xlabel="Recall (signal efficiency)", ylabel="Precision (purity)")
    canvas.finish(main, most=1)


@plot_function
def calibration(
    canvas: Canvas, curves: Calibration | Mapping[str, Calibration] | Classifier, /
) -> None:
    """Draw the share of signal against the mean score. A calibrated score lies on the diagonal.

    Args:
        curves: The result of ``curve.calibration()``, a dict of them by name, or a classifier with
            ``calibration``.

    Example:
        >>> hf.plot.calibration(curve.calibration())
    """
    traces = _traces(curves, "calibration", Calibration)
    main = canvas.panel()
    for (curve, key, label, colour), marker in zip(traces, cycle("os^Dv"), strict=False):
        bars = np.abs(curve.interval - curve.observed)
        text = f"{label}Brier score = {typeset(Measurement(curve.brier, curve.brier_error))}"
        look: Any = {"marker": marker, "color": colour, "lw": 1.2, "ms": 6, "label": text}
        main.errorbar(curve.predicted, curve.observed, bars, gid=key, **look)
    main.plot(
        [0, 1], [0, 1], ":", color="grey", lw=1.3, label="Calibrated", gid=(None, "calibrated")
    )
    main.set(xlim=(0, 1), ylim=(0, 1.02))
    main.set(xlabel="Predicted probability of signal", ylabel="Observed share of signal")
    canvas.finish(main, most=1)


def _expect(given: Any, kind: type, source: str) -> None:
    if not isinstance(given, kind):
        raise HepfitError(f"expected the result of {source}, not a {type(given).__name__}")


def _traces(given: Any, field: str, kind: type) -> list[tuple[Any, str, str, str]]:
    """Each result, its name, the start of its legend entry, and its colour."""
    if isinstance(given, Classifier):
        named, colours = getattr(given, field), looks.score_colours(given)
        labels = {name: score.label for name, score in given.scores.items()}
    else:
        named = given if isinstance(given, Mapping) else {"": given}
        colours, labels = palette.colours(dict.fromkeys(named)), {key: str(key) for key in named}
    if not named:
        raise HepfitError(f"there is no {field} to draw")
    for result in named.values():
        _expect(result, kind, f"curve.{field}()")
    return [
        (result, str(name), f"{safe(labels[name])}: " if labels[name] else "", colours[name])
        for name, result in named.items()
    ]


def _threshold_label(label: str) -> str:
    return f"Threshold on the {safe(label)} score" if label else "Threshold"


def _steps(ax: Axes, scan: ThresholdScan | SignificanceScan, band: Band, **look: Any) -> None:
    """A value holds from its threshold to the next. Dense thresholds are joined by lines."""
    low, high = scan.range
    x: Floats = scan.thresholds.clip(2 * low - high, 2 * high - low)
    y = np.array([band.values, *band.interval])
    if len(x) < 200:
        x, y = x.repeat(2)[1:], y.repeat(2, axis=1)[:, :-1]
    ax.plot(x, y[0], **look)
    ax.fill_between(x, y[1], y[2], color=look["color"], alpha=0.2, lw=0)
