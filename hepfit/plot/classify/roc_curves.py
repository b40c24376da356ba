"""Rejection, mistag and textbook ROC curves."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hepfit.classify.classifier import Classifier, CurveLook
from hepfit.classify.roc.curve import GRID, RocCurve
from hepfit.classify.scores.rates import rejection_of
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.results import Floats
from hepfit.core.section import as_list
from hepfit.core.tables import Measurement
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import capitalised, in_plural
from hepfit.plot.canvas.marks import HATCHED, frame_ratios, spans_decades, systematic_entry
from hepfit.plot.canvas.numbers import rounded, typeset
from hepfit.plot.classify import looks
from hepfit.plot.classify.roc_traces import Trace, traces_of

CurveKind = Literal["rejection", "mistag", "textbook"]
_POINTS, _SYSTEMATIC = "working_points", "systematic"


@plot_function
def roc(
    canvas: Canvas,
    curves: RocCurve | Classifier | Mapping[str, RocCurve] | Mapping[str, Classifier],
    /,
    *,
    kind: CurveKind | None = None,
    background: str | Sequence[str] | None = None,
    reference: str | None = None,
    threshold: float | None = None,
    range: tuple[float, float] | None = None,
    log_x: bool | None = None,
    log_y: bool | None = None,
) -> None:
    """Draw rejection, mistag or textbook ROC curves, with their 68% bands and working points.

    Colour tells scores apart, and line style backgrounds. With a reference there is a ratio panel
    for each background. Its errors are paired where the classifier made that comparison, and
    otherwise treat the two curves as independent.

    Args:
        curves: A curve from ``hepfit.roc``, one of a run's classifiers, or a dict of either.
        kind: "rejection" or "mistag" against the signal efficiency; or "textbook", the signal
            against the background efficiency with the AUC in the legend. By default as in the
            classifier's ``curves``.
        background: The background to draw, or several. By default all.
        reference: The score or key that the others are divided by. By default the classifier's.
        threshold: A cut to mark in place of the working points. A textbook legend gives its
            accuracy.
        range: The span of signal efficiencies; the same as ``x_range``.
        log_x: A logarithmic x axis.
        log_y: A logarithmic y axis.

    Example:
        >>> hf.plot.roc(btag)
    """
    traces, names = traces_of(curves, reference)
    first = next(iter(curves.values())) if isinstance(curves, Mapping) else curves
    look = first.curves if isinstance(first, Classifier) else CurveLook()
    kind = kind or look.kind
    known_name(kind, ("rejection", "mistag", "textbook"), "kind of curve")
    traces = _chosen(canvas, traces, background)
    for trace in traces if threshold is not None else ():
        trace.points = [trace.curve.at(threshold=threshold)]
    dashes = looks.line_styles(dict.fromkeys(trace.curve.background for trace in traces))
    divided = [trace for trace in traces if trace.reference and kind != "textbook"]
    compared = [name for name in dashes if any(_is_ratio(trace, name) for trace in divided)]
    axes = canvas.panels(len(compared))
    main = axes[0]
    signal = capitalised(names[traces[0].curve.signal])
    class_name = capitalised(names[next(iter(dashes))] if len(dashes) == 1 else "background")
    references = {t.reference.name: t.reference.label for t in divided if t.reference and compared}
    if kind == "textbook":
        handles = _textbook(main, traces, dashes, names, threshold, bool(log_x), bool(log_y))
        main.set(xlabel=f"{class_name} efficiency", ylabel=f"{signal} efficiency")
    else:
        log_x = look.log_x if log_x is None else log_x
        span = range or look.range or _span(traces, log_x)
        main.set(xscale="log" if log_x else "linear", xlim=span)
        canvas.use_x_range(main)
        main.set_yscale("log" if (look.log_y if log_y is None else log_y) else "linear")
        main.set_ylabel(f"{class_name} {'rejection' if kind == 'rejection' else 'mistag rate'}")
        _against_efficiency(main, traces, dashes, kind)
        handles = _legend(traces, dashes, names, references)
        panels = dict(zip(compared, axes[1:], strict=False))
        seen = {name: _ratios(ax, divided, name, dashes[name], kind) for name, ax in panels.items()}
        is_log = any(map(spans_decades, seen.values()))
        for name, panel in panels.items():
            frame_ratios(panel, seen[name], f"{capitalised(names[name])}\nratio", is_log)
        axes[: 1 + len(compared)][-1].set_xlabel(f"{signal} efficiency")
    if any(trace.points for trace in traces):
        label = "Working points" if threshold is None else f"Threshold {rounded(threshold, 6)}"
        dot: dict[str, Any] = {"ls": "", "marker": "o", "c": "k", "mec": "w", "ms": 7}
        handles.append(Line2D([], [], label=label, gid=(None, None, _POINTS), **dot))
    drawn = {trace.name for trace in traces}
    box = [f"Ratio to {label}" for name, label in references.items() if name not in drawn]
    canvas.finish(main, legend=handles, box=box, most=None if kind == "rejection" else 1)


def _chosen(canvas: Canvas, traces: list[Trace], background: Any) -> list[Trace]:
    backgrounds = list(dict.fromkeys(trace.curve.background for trace in traces))
    if background is not None:
        backgrounds = [known_name(name, backgrounds, "background") for name in as_list(background)]
    backgrounds, names = canvas.shown(backgrounds), canvas.shown([t.name for t in traces])
    chosen = [t for t in traces if t.curve.background in backgrounds and t.name in names]
    if not chosen:
        raise HepfitError("there is no curve to draw")
    return chosen


def _is_ratio(trace: Trace, background: str) -> bool:
    return trace.curve.background == background and trace.reference is not trace


def _point_look(trace: Trace) -> dict[str, Any]:
    return {"color": trace.colour, "gid": (*trace.look["gid"], _POINTS)}


def _band_look(trace: Trace) -> dict[str, Any]:
    return {"color": trace.colour, "alpha": 0.2, "lw": 0, "gid": (*trace.look["gid"], "band")}


def _span(traces: Sequence[Trace], log_x: bool) -> tuple[float, float]:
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
    ax: Axes, traces: Sequence[Trace], dashes: Mapping[str, Any], kind: str
) -> None:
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
        ax.plot(x, y, linestyle=dashes[curve.background], **trace.look)
        band = shown(rate.low[usable]), shown(rate.high[usable])
        ax.fill_between(x, *band, **_band_look(trace))
        if len(x):
            heights += [y[(x >= left) & (x <= right)], np.interp([left], x[::-1], y[::-1])]
        if (varied := _systematic(curve)) is not None:
            inside = np.where((varied[0] > 0) & (x.min(initial=1) <= GRID), 1, np.nan)
            gid = (*trace.look["gid"], _SYSTEMATIC)
            ax.fill_between(GRID, *shown(varied * inside), ec=trace.colour, gid=gid, **HATCHED)
        for point in trace.points:
            mark, look = point.classes[curve.background], _point_look(trace)
            if mark.efficiency > 0:
                ax.plot(point.efficiency, shown(mark.efficiency), "o", mec="white", ms=7, **look)
            elif mark.interval[1] > 0 and left <= point.efficiency <= right:
                limit = shown([mark.interval[1], mark.interval[1] / 1.6])
                ax.plot([point.efficiency] * 2, limit, "_-", lw=1.2, markevery=[0], ms=7, **look)
                ax.plot(point.efficiency, limit[1], "^" if kind == "rejection" else "v", **look)
                heights.append(limit)
    low, high = np.concatenate(heights).min(), np.concatenate(heights).max()
    if ax.get_yscale() == "linear":
        ax.set_ylim(0, high * 1.08)
    else:
        ax.set_ylim((low, high * 2) if kind == "rejection" else (low / 2, high))


def _systematic(curve: RocCurve) -> Floats | None:
    """A stored run may have only the envelope."""
    return curve.envelope if curve.systematic_band is None else curve.systematic_band


def _legend(
    traces: Sequence[Trace],
    dashes: Mapping[str, Any],
    names: Mapping[str, str],
    references: Collection[str],
) -> list[Any]:
    handles: list[Any] = []
    for name, trace in {trace.name: trace for trace in traces if trace.label}.items():
        label = trace.label + " (reference)" * (name in references)
        handles.append(Line2D([], [], color=trace.colour, label=label, gid=name))
    for name, dash in dashes.items() if len(dashes) > 1 else ():
        label = in_plural(names[name])
        handles.append(Line2D([], [], c="k", ls=dash, lw=1.5, label=label, gid=(None, name)))
    if any(_systematic(trace.curve) is not None for trace in traces):
        handles.append(systematic_entry((None, None, _SYSTEMATIC)))
    return handles


def _ratios(
    ax: Axes, traces: Sequence[Trace], background: str, dash: str, kind: str
) -> list[Floats]:
    """Returns those that are in view."""
    left, right = ax.get_xlim()
    own = [trace for trace in traces if trace.curve.background == background]
    for reference in dict.fromkeys(trace.reference for trace in own):
        ax.axhline(1, linestyle=dash, linewidth=1.5, **(reference.look if reference else {}))
    seen = []
    for trace in (trace for trace in own if trace.reference is not trace):
        ratio, relative = trace.ratio()
        ratio = np.where(relative < 0.7, ratio ** (1 if kind == "rejection" else -1), np.nan)
        ax.plot(GRID, ratio, linestyle=dash, **trace.look)
        band = ratio * np.exp(-relative), ratio * np.exp(relative)
        ax.fill_between(GRID, *band, **_band_look(trace))
        seen.append(ratio[(left <= GRID) & (right >= GRID)])
    return seen


def _textbook(
    ax: Axes,
    traces: Sequence[Trace],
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
        handles += ax.plot(x, y, ls=dashes[curve.background], label=label, zorder=3, **trace.look)
        for point in trace.points:
            mistag = point.classes[curve.background].efficiency
            ax.plot(
                mistag, point.efficiency, "o", mec="white", ms=7, zorder=4, **_point_look(trace)
            )
    least = min(t.curve.mistag[t.curve.mistag > 0].min(initial=0.1) for t in traces)
    chance = np.geomspace(least / 2, 1, 50)
    handles += ax.plot(
        np.r_[0, chance],
        np.r_[0, chance],
        ":",
        color="grey",
        lw=1.3,
        label="Chance",
        gid=(None, None, "chance"),
    )
    handles += ax.plot(
        [0, 0, least / 2, 1],
        [0, 1, 1, 1],
        "-.",
        color="grey",
        lw=1.3,
        label="Perfect",
        gid=(None, None, "perfect"),
    )
    for axis, log in {"x": log_x, "y": log_y}.items():
        ax.set(**{f"{axis}scale": "log" if log else "linear"})
        ax.set(**{f"{axis}lim": (least / 2, 1.2) if log else (-0.02, 1.02)})
    return handles
