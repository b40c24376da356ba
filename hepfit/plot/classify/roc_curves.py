"""Rejection, mistag and textbook ROC curves."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from hepfit.classify.classifier import Classifier, CurveLook
from hepfit.classify.roc.curve import GRID, RocCurve
from hepfit.classify.scores.rates import rejection_of
from hepfit.classify.scores.working_points import WorkingPoint
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.results import Floats
from hepfit.core.tables import Measurement
from hepfit.plot.canvas import palette
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import capitalised, in_plural, safe
from hepfit.plot.canvas.marks import frame_ratios
from hepfit.plot.canvas.numbers import rounded, typeset
from hepfit.plot.classify import looks

CurveKind = Literal["rejection", "mistag", "textbook"]


@dataclass(frozen=True)
class _Trace:
    curve: RocCurve
    label: str
    colour: str
    points: Sequence[WorkingPoint]


@plot_function
def roc(
    canvas: Canvas,
    curves: RocCurve | Mapping[str, RocCurve] | Classifier,
    /,
    *,
    kind: CurveKind | None = None,
    background: str | None = None,
    threshold: float | None = None,
    range: tuple[float, float] | None = None,
    log_x: bool | None = None,
    log_y: bool | None = None,
) -> None:
    """Curves with their 68% bands, for one curve, several by name, or a whole classifier.

    ``kind`` is "rejection" or "mistag" against the signal efficiency, or "textbook": signal against
    background efficiency, with the AUC in the legend. ``threshold`` marks that cut, and adds its
    accuracy to a textbook legend. ``range`` is the span of signal efficiencies. With a reference
    score there is a ratio panel per background, and the axes are returned as a list.
    """
    look = curves.curves if isinstance(curves, Classifier) else CurveLook()
    kind = kind or look.kind
    known_name(kind, ("rejection", "mistag", "textbook"), "kind of curve")
    traces, names = _traces(curves, kind, background, threshold)
    dashes = looks.line_styles(dict.fromkeys(trace.curve.background for trace in traces))
    compared = [name for name in dashes if kind != "textbook" and _compared(traces, name)]
    axes = canvas.panels(len(compared))
    main = axes[0]
    signal = capitalised(names[traces[0].curve.signal])
    class_name = capitalised(names[next(iter(dashes))] if len(dashes) == 1 else "background")
    if kind == "textbook":
        handles = _textbook(main, traces, dashes, names, threshold, bool(log_x), bool(log_y))
        main.set(xlabel=f"{class_name} efficiency", ylabel=f"{signal} efficiency")
    else:
        log_x = look.log_x if log_x is None else log_x
        span = range or look.range or _span(traces, log_x)
        main.set(xscale="log" if log_x else "linear", xlim=span)
        main.set_yscale("log" if (look.log_y if log_y is None else log_y) else "linear")
        main.set_ylabel(f"{class_name} {'rejection' if kind == 'rejection' else 'mistag rate'}")
        handles = _against_efficiency(main, traces, dashes, names, kind)
        for panel, name in zip(axes[1:], compared, strict=False):
            label = f"{capitalised(names[name])}\nratio"
            _ratio_panel(panel, traces, name, dashes[name], kind, label)
        axes[: 1 + len(compared)][-1].set_xlabel(f"{signal} efficiency")
    if any(trace.points for trace in traces):
        label = "Working points" if threshold is None else f"Threshold {rounded(threshold, 6)}"
        handles.append(Line2D([], [], ls="", marker="o", c="k", mec="w", ms=7, label=label))
    canvas.finish(main, legend=handles, most=None if kind == "rejection" else 1)


def _traces(
    curves: Any, kind: str, background: str | None, threshold: float | None
) -> tuple[list[_Trace], dict[str, str]]:
    """What to draw, and each class's name on the plot."""
    if isinstance(curves, Classifier):
        colours = looks.score_colours(curves)
        marked = curves.reference if len(curves.scores) > 1 and kind != "textbook" else None
        names = {name: looks.class_label(curves, name) for name in curves.classes}
        found = [
            (
                curve,
                score.label + " (reference)" * (name == marked),
                colours[name],
                list(score.working_points.values()),
            )
            for name, score in curves.scores.items()
            for curve in score.roc.values()
        ]
    else:
        named = {"": curves} if isinstance(curves, RocCurve) else curves
        if not isinstance(named, Mapping) or not all(
            isinstance(c, RocCurve) for c in named.values()
        ):
            raise HepfitError("expected a curve from hepfit.roc, a dict of them, or a classifier")
        colours = palette.colours(dict.fromkeys(named))
        names = {
            class_name: safe(class_name)
            for curve in named.values()
            for class_name in (curve.signal, curve.background)
        }
        found = [(curve, str(name), colours[name], []) for name, curve in named.items()]
    if background is not None:
        known_name(background, {curve.background for curve, *_ in found}, "background")
    traces = [
        _Trace(
            curve,
            safe(label),
            colour,
            [curve.at(threshold=threshold)] if threshold is not None else points,
        )
        for curve, label, colour, points in found
        if background in (None, curve.background)
    ]
    if not traces:
        raise HepfitError("there is no curve to draw")
    return traces, names


def _compared(traces: Sequence[_Trace], background: str) -> list[_Trace]:
    return [t for t in traces if t.curve.background == background and t.curve.comparison]


def _span(traces: Sequence[_Trace], log_x: bool) -> tuple[float, float]:
    """From where the curves begin, or from 50% if they are all long; working points included."""
    starts = [t.curve.efficiency[t.curve.mistag > 0].min(initial=1.0) for t in traces]
    marks = [
        point.efficiency
        for trace in traces
        for point in trace.points
        if point.classes[trace.curve.background].efficiency > 0
    ]
    if log_x:
        return max(min(starts), 1e-3) * 0.8, 1.0
    strong = all(trace.curve.auc > 0.85 for trace in traces)
    low = min(max(min(starts), 0.5 * strong), *(mark - 0.02 for mark in marks), 0.999)
    step = 10 ** np.floor(np.log10(1 - low))
    return max(0.0, float(np.floor(low / step + 1e-9) * step)), 1.0


def _against_efficiency(
    ax: Axes,
    traces: Sequence[_Trace],
    dashes: Mapping[str, Any],
    names: Mapping[str, str],
    kind: str,
) -> list[Any]:
    def shown(mistag: Any) -> Floats:
        return rejection_of(np.asarray(mistag)) if kind == "rejection" else np.asarray(mistag)

    left, right = ax.get_xlim()
    heights = [np.ones(1)]
    for trace in traces:
        curve = trace.curve
        cuts, rate = curve.outline()
        # The curve stops where the statistics run out.
        usable = np.logical_and.accumulate((rate.efficiency > 0) & (rate.low > 0))
        x, y = curve.efficiency[cuts][usable], shown(rate.efficiency[usable])
        ax.plot(x, y, color=trace.colour, linestyle=dashes[curve.background])
        band = shown(rate.low[usable]), shown(rate.high[usable])
        ax.fill_between(x, *band, color=trace.colour, alpha=0.2, linewidth=0)
        if len(x):
            heights += [y[(x >= left) & (x <= right)], np.interp([left], x[::-1], y[::-1])]
        if curve.envelope is not None:
            inside = np.where((curve.envelope[0] > 0) & (x.min(initial=1) <= GRID), 1, np.nan)
            low, high = shown(curve.envelope * inside)
            ax.fill_between(GRID, low, high, fc="none", ec=trace.colour, hatch="////", linewidth=0)
        for point in trace.points:
            mark = point.classes[curve.background]
            if mark.efficiency > 0:
                ax.plot(
                    point.efficiency,
                    shown(mark.efficiency),
                    "o",
                    color=trace.colour,
                    mec="white",
                    ms=7,
                )
            elif mark.interval[1] > 0 and left <= point.efficiency <= right:
                limit = shown([mark.interval[1], mark.interval[1] / 1.6])
                ax.plot(
                    [point.efficiency] * 2,
                    limit,
                    color=trace.colour,
                    lw=1.2,
                    marker="_",
                    markevery=[0],
                    ms=7,
                )
                ax.plot(
                    point.efficiency,
                    limit[1],
                    "^" if kind == "rejection" else "v",
                    color=trace.colour,
                )
                heights.append(limit)
    low, high = np.concatenate(heights).min(), np.concatenate(heights).max()
    if ax.get_yscale() == "linear":
        ax.set_ylim(0, high * 1.08)
    else:
        ax.set_ylim((low, high * 2) if kind == "rejection" else (low / 2, high))
    handles = _legend({trace.label: trace.colour for trace in traces}, dashes, names)
    if any(trace.curve.envelope is not None for trace in traces):
        handles.append(Patch(fc="none", ec="grey", hatch="////", linewidth=0, label="Variations"))
    return handles


def _legend(
    colours: Mapping[str, str], dashes: Mapping[str, Any], names: Mapping[str, str]
) -> list[Any]:
    handles = [
        Line2D([], [], color=colour, label=label) for label, colour in colours.items() if label
    ]
    return handles + [
        Line2D(
            [], [], color="black", linestyle=dash, linewidth=1.5, label=in_plural(names[class_name])
        )
        for class_name, dash in dashes.items()
        if len(dashes) > 1
    ]


def _ratio_panel(
    ax: Axes, traces: Sequence[_Trace], background: str, dash: str, kind: str, label: str
) -> None:
    left, right = ax.get_xlim()
    seen = [np.ones(1)]
    for trace in traces:
        found = trace.curve.comparison
        if trace.curve.background != background:
            continue
        if found is None:
            ax.axhline(1, color=trace.colour, linestyle=dash, linewidth=1.5)
            continue
        relative = found.ratio_error / found.ratio
        ratio = np.where(relative < 0.7, found.ratio ** (1 if kind == "rejection" else -1), np.nan)
        ax.plot(GRID, ratio, color=trace.colour, linestyle=dash)
        band = ratio * np.exp(-relative), ratio * np.exp(relative)
        ax.fill_between(GRID, *band, color=trace.colour, alpha=0.2, linewidth=0)
        seen.append(ratio[(left <= GRID) & (right >= GRID) & np.isfinite(ratio)])
    frame_ratios(ax, seen, label)


def _textbook(
    ax: Axes,
    traces: Sequence[_Trace],
    dashes: Mapping[str, Any],
    names: Mapping[str, str],
    threshold: float | None,
    log_x: bool,
    log_y: bool,
) -> list[Any]:
    handles = []
    for trace in traces:
        curve = trace.curve
        cuts, _ = curve.outline()
        parts = [trace.label, names[curve.background] * (len(dashes) > 1)]
        label = f"{', '.join(filter(None, parts))}: ".removeprefix(": ")
        label += f"AUC = {typeset(Measurement(curve.auc, curve.auc_error))}"
        if threshold is not None:
            label += f", accuracy = {curve.accuracy(trace.points[0]):.3f}"
        # What has no score joins last, on a straight line to the corner.
        x, y = np.r_[1, curve.mistag[cuts]], np.r_[1, curve.efficiency[cuts]]
        handles += ax.plot(
            x, y, color=trace.colour, ls=dashes[curve.background], label=label, zorder=3
        )
        for point in trace.points:
            mistag = point.classes[curve.background].efficiency
            ax.plot(mistag, point.efficiency, "o", color=trace.colour, mec="white", ms=7, zorder=4)
    least = min(t.curve.mistag[t.curve.mistag > 0].min(initial=0.1) for t in traces)
    chance = np.geomspace(least / 2, 1, 50)
    handles += ax.plot(
        np.r_[0, chance], np.r_[0, chance], ":", color="grey", lw=1.3, label="Chance"
    )
    handles += ax.plot(
        [0, 0, least / 2, 1], [0, 1, 1, 1], "-.", color="grey", lw=1.3, label="Perfect"
    )
    for axis, log in {"x": log_x, "y": log_y}.items():
        ax.set(**{f"{axis}scale": "log" if log else "linear"})
        ax.set(**{f"{axis}lim": (least / 2, 1.2) if log else (-0.02, 1.02)})
    return handles
