"""A working point's efficiency or rejection against a variable."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hepfit.classify.scores.rates import rejection_of
from hepfit.classify.tagging.against import BinnedRates
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.results import Floats, all_keys
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import axis_label, safe
from hepfit.plot.canvas.marks import HATCHED, frame_ratios, systematic_entry
from hepfit.plot.classify.taggers import Classifiers, Tagger, is_paired, references_of, taggers_of
from hepfit.plot.classify.tagging_marks import (
    binned_boxes,
    binned_points,
    limit_arrows,
    one_name,
    one_of,
    point_text,
    rate_label,
    staggered,
)


@plot_function
def against(
    canvas: Canvas,
    classifier: Classifiers,
    /,
    variable: str | None = None,
    *,
    working_point: str | None = None,
    of: str | None = None,
    flat: bool = False,
    reference: str | None = None,
    band: bool = False,
    log_y: bool | None = None,
) -> None:
    """Draw each score's efficiency, rejection or mistag rate in the bins of a variable.

    Where nothing passes, an arrow marks the limit. With a reference there is a ratio panel.

    Args:
        classifier: One of a run's classifiers, or a dict of them to overlay.
        variable: One of its ``against``. It may be left out where there is only one.
        working_point: Which one. It may be left out where there is only one.
        of: The class; by default the signal. A background is shown as in the main curves.
        flat: The working point as found anew in each bin, in place of its fixed threshold.
        reference: The score or key that the others are divided by. By default the classifier's.
        band: Errors as shaded boxes, in place of markers with bars.
        log_y: A logarithmic y axis. By default where a background's rate spans a factor of 8.

    Example:
        >>> hf.plot.against(btag, "pt", of="light")
    """
    taggers = taggers_of(classifier)
    first = taggers[0].classifier
    studies = {one: one_of(variable, one.classifier.against, "variable") for one in taggers}
    offered = {
        one: (study.flat if flat else study.fixed).get(one.score, {})
        for one, study in studies.items()
    }
    name = one_name(working_point, all_keys(offered.values()), "working point")
    points = {one: own[name] for one, own in offered.items() if name in own}
    of = known_name(of or first.signal, all_keys(p.classes for p in points.values()), "class")
    rates = {one: point.classes[of] for one, point in points.items() if of in point.classes}
    if lacking := {one.source for one in taggers} - {one.source for one in rates}:
        raise HepfitError(f"'{min(lacking)}' has no rate of '{of}' at '{name}'")
    edges = {one: studies[one].variable.edges for one in rates}
    names = canvas.shown([one.name for one in rates])
    shown = [one for one in rates if one.name in names]
    references = {
        one: other
        for one, other in references_of(taggers, reference).items()
        if one in shown and other in rates and other is not one
    }
    if not shown:
        raise HepfitError("there is no curve to draw")
    if not all(np.array_equal(edges[one], edges[other]) for one, other in references.items()):
        raise HepfitError("a ratio needs equal bins: leave out the reference, or bin them alike")
    is_signal = of == first.signal
    inverted = not is_signal and first.curves.kind == "rejection"
    places = {one: staggered(edges[one], place, len(shown)) for place, one in enumerate(shown)}
    axes = canvas.panels(int(bool(references)))[: 1 + bool(references)]
    main, span = axes[0], np.concatenate(list(edges.values()))
    main.set(xlim=(span.min(), span.max()), ylabel=rate_label(first, of))
    _scale(main, [rates[one] for one in shown], inverted, is_signal, log_y)
    handles, mark = [], binned_boxes if band else binned_points
    for one in shown:
        look = one.look(one in references.values())
        series = _series(main, edges[one], places[one], rates[one], inverted, is_signal, look)
        handles.append(mark(main, edges[one], places[one], *series, look))
    if any(rates[one].variations for one in shown):
        handles.append(systematic_entry((None, None, "systematic")))
    for panel in axes[1:]:
        seen = []
        for one, other in references.items():
            panel.axhline(1, color=other.colour, linewidth=1.3, gid=other.name)
            ratio, relative = _ratio(rates[one], rates[other], is_paired(one, other))
            ratio = ratio ** (-1 if inverted else 1)
            interval = ratio * np.exp(np.minimum(relative, 10) * np.array([[-1], [1]]))
            mark(panel, edges[one], places[one], ratio, interval, one.look())
            seen += [ratio, *np.where(relative < 0.3, interval, np.nan)]
        frame_ratios(panel, seen, "Ratio")
    axis = studies[shown[0]].variable
    axes[-1].set_xlabel(axis_label(axis.label, axis.unit))
    box = ["Flat in each bin" if flat else "Fixed cut", *_point_texts(shown, name)]
    hidden = dict.fromkeys(other.label for other in references.values() if other not in shown)
    box += [f"Ratio to {label}" for label in hidden]
    canvas.finish(main, legend=handles, box=box, most=None if inverted else 1)


def _point_texts(taggers: Sequence[Tagger], name: str) -> list[str]:
    """One line, unless the classifiers mean different things by this name."""
    texts: dict[str, str] = {}
    for one in taggers:
        if point := one.classifier.scores[one.score].working_points.get(name):
            texts.setdefault(one.source, point_text(one.classifier, name, point.requested))
    if len(different := set(texts.values())) < 2:
        return list(different)
    return [f"{safe(source)}: {text}" for source, text in texts.items()]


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
        band = rates.systematic_band.ravel() if rates.variations else np.zeros(0)
        ends += [interval.ravel(), rejection_of(band[band > 0]) if inverted else band]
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
    is_signal: bool,
    look: Mapping[str, Any],
) -> tuple[Floats, Floats]:
    """Draws the systematic band and the limits. Returns the other values, and their intervals."""
    y, interval = _shown(rates, inverted)
    if rates.variations:
        band = np.where(rates.systematic_band[0] > 0, rates.systematic_band, np.nan)
        low, high = rejection_of(band) if inverted else band
        own: dict[str, Any] = {"ec": look["color"], "gid": (look["gid"], None, "systematic")}
        ax.stairs(high, edges, baseline=low, fill=True, **HATCHED | own)
    if not is_signal:
        nothing = rates.efficiency <= 0
        limit = np.where(nothing & (rates.interval[1] > 0), interval[0 if inverted else 1], np.nan)
        limit_arrows(ax, edges, x, limit, look["color"], lower=inverted)
        y = np.where(nothing, np.nan, y)
    return y, interval


def _ratio(own: BinnedRates, other: BinnedRates, paired: bool) -> tuple[Floats, Floats]:
    """Of the efficiencies, and its relative error."""
    if paired and own.efficiency_ratio is not None and own.efficiency_ratio_error is not None:
        return own.efficiency_ratio, own.efficiency_ratio_error / own.efficiency_ratio
    a, b = (np.where(one.efficiency > 0, one.efficiency, np.nan) for one in (own, other))
    error_a, error_b = (np.ptp(one.interval, axis=0) / 2 for one in (own, other))
    return a / b, np.hypot(error_a / a, error_b / b)
