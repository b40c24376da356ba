"""A working point's efficiency or rejection against a variable."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hepfit.classify.classifier import Classifier
from hepfit.classify.tagging.against import BinnedRates
from hepfit.core.errors import known_name
from hepfit.core.results import Floats
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import axis_label, safe
from hepfit.plot.canvas.marks import frame_ratios
from hepfit.plot.classify.tagging_marks import (
    binned_points,
    limit_arrows,
    one_name,
    one_of,
    point_text,
    rate_label,
    score_looks,
    staggered,
    target_text,
)


@plot_function
def against(
    canvas: Canvas,
    classifier: Classifier,
    /,
    variable: str | None = None,
    *,
    working_point: str | None = None,
    of: str | None = None,
    flat: bool = False,
    log_y: bool | None = None,
) -> None:
    """Each score's signal efficiency per bin, or the rejection or mistag rate ``of`` a background.

    ``flat`` shows the working point as found anew in each bin. Where nothing passes, an arrow marks
    the limit. With a reference score there is a ratio panel, and the axes are returned as a list.
    """
    found = one_of(variable, classifier.against, "variable")
    scores = found.flat if flat else found.fixed
    names = dict.fromkeys(name for points in scores.values() for name in points)
    name = one_name(working_point, names, "working point")
    points = {score: own[name] for score, own in scores.items() if name in own}
    classes = dict.fromkeys(key for point in points.values() for key in point.classes)
    of = known_name(of or classifier.signal, classes, "class")
    rates = {score: point.classes[of] for score, point in points.items() if of in point.classes}
    inverted = of != classifier.signal and classifier.curves.kind == "rejection"
    compared = any(own.efficiency_ratio is not None for own in rates.values())
    edges, looks = found.variable.edges, score_looks(classifier)
    if compared and classifier.reference:
        looks[classifier.reference]["label"] += " (reference)"
    places = {score: staggered(edges, place, len(rates)) for place, score in enumerate(rates)}
    axes = canvas.panels(int(compared))
    main = axes[0]
    main.set(xlim=edges[[0, -1]], ylabel=rate_label(classifier, of))
    _scale(main, list(rates.values()), inverted, of == classifier.signal, log_y)
    handles = [
        _series(main, edges, places[score], own, inverted, of != classifier.signal, looks[score])
        for score, own in rates.items()
    ]
    for panel in axes[1 : 1 + compared]:
        _ratios(panel, edges, places, rates, inverted, looks)
    axes[: 1 + compared][-1].set_xlabel(axis_label(found.variable.label, found.variable.unit))
    score, point = next(iter(points.items()))
    text = ["Fixed cut", point_text(classifier, score, name)]
    if flat:
        text = ["Flat in each bin", f"{safe(name)}: {target_text(classifier, point.requested)}"]
    canvas.finish(main, legend=handles, box=text, most=None if inverted else 1)


def _shown(rates: BinnedRates, inverted: bool) -> tuple[Floats, Floats]:
    if inverted:
        return rates.rejection, rates.rejection_interval
    return rates.efficiency, rates.interval


def _scale(
    ax: Axes, series: list[BinnedRates], inverted: bool, is_signal: bool, log_y: bool | None
) -> None:
    """The range holds each point and limit; a bar that reaches much further is cut off."""
    values, ends = [], []
    for rates in series:
        y, interval = _shown(rates, inverted)
        limit = interval[0 if inverted else 1]
        values.append(y if is_signal else np.where(rates.efficiency > 0, y, limit))
        ends.append(interval.ravel())
    seen, reach = np.concatenate(values), np.concatenate(ends)
    seen = seen[np.isfinite(seen) & (is_signal | (seen > 0))]
    if not len(seen):
        return
    low, high = seen.min(), seen.max()
    reach = np.r_[seen, reach[np.isfinite(reach)]]
    if log_y or (log_y is None and not is_signal and high > 8 * low):
        low = seen[seen > 0].min(initial=1)
        ax.set_yscale("log")
        ax.set_ylim(max(reach.min(), low / 2) / 1.5, max(min(reach.max(), high * 2), low) * 1.5)
    elif is_signal:
        margin = max(0.1 * (reach.max() - reach.min()), 0.02)
        ax.set_ylim(max(reach.min() - margin, min(reach.min(), 0)), reach.max() + margin / 2)
    else:
        ax.set_ylim(0, min(reach.max(), 2 * high) * 1.15)


def _series(
    ax: Axes,
    edges: Floats,
    x: Floats,
    rates: BinnedRates,
    inverted: bool,
    limits: bool,
    look: Mapping[str, Any],
) -> Any:
    y, interval = _shown(rates, inverted)
    if limits:
        nothing = rates.efficiency <= 0
        limit = np.where(nothing & (rates.interval[1] > 0), interval[0 if inverted else 1], np.nan)
        limit_arrows(ax, edges, x, limit, look["color"], lower=inverted)
        y = np.where(nothing, np.nan, y)
    return binned_points(ax, edges, x, y, interval, look)


def _ratios(
    ax: Axes,
    edges: Floats,
    places: Mapping[str, Floats],
    rates: Mapping[str, BinnedRates],
    inverted: bool,
    looks: Mapping[str, Mapping[str, Any]],
) -> None:
    seen = []
    for score, own in rates.items():
        if own.efficiency_ratio is None or own.efficiency_ratio_error is None:
            ax.axhline(1, color=looks[score]["color"], linewidth=1.3)
            continue
        ratio = own.efficiency_ratio ** (-1 if inverted else 1)
        relative = np.minimum(own.efficiency_ratio_error / own.efficiency_ratio, 10)
        interval = ratio * np.exp([-relative, relative])
        binned_points(ax, edges, places[score], ratio, interval, looks[score])
        seen += [ratio, *np.where(relative < 0.3, interval, np.nan)]
    frame_ratios(ax, seen, "Ratio")
