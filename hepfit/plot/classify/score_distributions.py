"""A score's distribution per class."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hepfit.classify.classifier import Classifier
from hepfit.classify.roc.curve import RocCurve
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.core.errors import known_name
from hepfit.core.histogram import bin_edges
from hepfit.core.results import Floats, all_keys
from hepfit.plot.canvas import palette
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import capitalised, safe
from hepfit.plot.canvas.numbers import per_bin, rounded
from hepfit.plot.canvas.steps import StepCurve, draw_ratios
from hepfit.plot.classify import looks
from hepfit.plot.classify.taggers import Classifiers, references_of, taggers_of
from hepfit.plot.classify.tagging_marks import one_name, one_of


@plot_function
def scores(
    canvas: Canvas,
    result: RocCurve | Classifiers,
    /,
    score: str | None = None,
    *,
    of: str | None = None,
    reference: str | None = None,
    threshold: float | None = None,
    bins: int | None = None,
    range: tuple[float, float] | None = None,
    log_y: bool = True,
) -> None:
    """Draw each class's scores as fractions of the class, with the working points as lines.

    The outer bins hold what lies beyond them. In an overlay, line style tells the scores apart.

    Args:
        result: A curve from ``hepfit.roc``, one of a run's classifiers, or a dict of classifiers.
        score: Which of a classifier's scores. An overlay shows all by default.
        of: The only class to draw. In an overlay, colour then tells the scores apart.
        reference: In an overlay, the key that a lower panel divides the others by.
        threshold: A cut to mark in place of the working points. The true and false positives and
            negatives are shaded.
        bins: The number of bins; by default 10 to 50, as the smallest class allows.
        range: The span of the bins.
        log_y: A logarithmic y axis.

    Example:
        >>> hf.plot.scores(btag, "Graph")
    """
    sources, references, label, counted = _sources(result, score, reference)
    present = all_keys(source.labels for source in sources.values())
    classes = canvas.shown(present if of is None else [known_name(of, present, "class")])
    first, is_overlay = next(iter(sources.values())), len(sources) > 1
    fewest = min(
        (own.bins.effective_entries(name) for own in sources.values() for name in own.labels),
        default=0,
    )
    bins = bins or (50 if fewest > 2500 else 25 if fewest > 300 else 10)
    spans = np.array([source.range for source in sources.values()])
    edges = bin_edges(bins, range or (spans.min(), spans.max()))
    axes = canvas.panels(int(bool(references)))[: 1 + bool(references)]
    main = axes[0]
    drawn: dict[tuple[str, str], StepCurve] = {}
    entries: dict[Any, Any] = {}
    by_score = is_overlay and len(classes) == 1
    for (key, source), dash in zip(sources.items(), cycle(palette.LINE_STYLES), strict=False):
        for name in (name for name in classes if name in source.labels):
            colour = source.colour if by_score else first.colours.get(name, source.colours[name])
            shares = _shares(source.bins, name, edges)
            gid = (key, name) if by_score else (name, key if is_overlay else None)
            own = drawn[key, name] = StepCurve(
                gid, colour, edges, *shares, {}, "-" if by_score else dash
            )
            own.draw(main)
            text = source.labels[name]
            unscored = source.bins.sumw[name][0] / source.bins.total(name)[0]
            remark = f" ({rounded(100 * unscored, 2)}% without score)" if unscored else ""
            title = source.label + " (reference)" * (key in references.values())
            if by_score:
                entries[key] = own.entry(title + remark)
            else:
                text += "" if is_overlay else remark
                entries.setdefault(name, Line2D([], [], c=colour, label=text, gid=(name, None)))
        if is_overlay and not by_score:
            title = source.label + " (reference)" * (key in references.values())
            entries[None, key] = Line2D([], [], c="k", ls=dash, label=title, gid=(None, key))
    handles = sorted(entries.values(), key=lambda handle: handle.get_gid()[0] is None)
    heights = np.concatenate([np.zeros(0), *(one.values[one.values > 0] for one in drawn.values())])
    top = heights.max(initial=0) or 1.0
    main.set(xlim=edges[[0, -1]], yscale="log" if log_y else "linear")
    main.set_ylabel(per_bin(f"Fraction of {counted}", edges[1] - edges[0], ""))
    low = max(heights.min(initial=1) / 2, top * 1e-6)
    main.set_ylim((low, top * 2) if log_y else (0, top * 1.1))
    axes[-1].set_xlabel(label)
    canvas.use_x_range(main)
    for panel in axes[1:]:
        pairs = {own: drawn.get((references[key], name)) for (key, name), own in drawn.items()}
        draw_ratios(panel, {own: other for own, other in pairs.items() if other}, "Ratio")
    marks = [] if is_overlay else first.marks
    if threshold is not None:
        marks = [("threshold", threshold)]
        handles += [] if is_overlay else _outcomes(main, first, drawn.values(), threshold)
    _mark_thresholds(main, marks, top * (1.3 if log_y else 1.03))
    box = [capitalised(first.labels.get(classes[0], classes[0]))] if by_score else []
    canvas.finish(main, legend=handles, box=box, most=1)


@dataclass(frozen=True)
class _Source:
    """One score. ``labels`` and ``colours`` are its classes'."""

    bins: ScoreBins
    signal: str
    range: tuple[float, float]
    labels: dict[str, str]
    colours: dict[str, str]
    marks: list[tuple[str, float]]
    label: str = ""
    colour: str = ""


def _sources(
    result: RocCurve | Classifiers, score: str | None, reference: str | None
) -> tuple[dict[str, _Source], dict[str, str], str, str]:
    """The scores by name, the reference of each, the x axis's title, and what is counted."""
    if isinstance(result, RocCurve):
        labels = {name: safe(name) for name in (result.signal, result.background)}
        colours, span = palette.flavour_colours(dict.fromkeys(labels)), result.bins.display_range()
        source = _Source(result.bins, result.signal, span, labels, colours, [])
        return {"": source}, {}, safe(score or "Score"), "entries"
    if isinstance(result, Classifier):
        score = one_name(score, result.scores, "score")
        result, reference = {score: result}, None
    if score is not None and isinstance(result, Mapping):
        result = {
            key: one.model_copy(update={"scores": {score: one_of(score, one.scores, "score")}})
            for key, one in result.items()
        }
    taggers, sources = taggers_of(result), {}
    for one in taggers:
        classifier, own = one.classifier, one.classifier.scores[one.score]
        labels = {name: looks.class_label(classifier, name, plural=True) for name in own.bins.sumw}
        marks = [
            (classifier.point_label(key), p.threshold) for key, p in own.working_points.items()
        ]
        colours = looks.class_colours(classifier)
        sources[one.name] = _Source(
            own.bins, own.signal, own.range, labels, colours, marks, one.label, one.colour
        )
    references = {a.name: b.name for a, b in references_of(taggers, reference).items()}
    is_one = len({one.classifier.scores[one.score].label for one in taggers}) == 1
    titles = {looks.score_title(one.classifier, one.score, is_one) for one in taggers}
    title = titles.pop() if len(titles) == 1 else "Score"
    return sources, references, title, taggers[0].classifier.counted


def _mark_thresholds(ax: Axes, thresholds: Sequence[tuple[str, float]], top: float) -> None:
    """Vertical lines up to ``top``, with names that fan out where they would touch."""
    to_panel = ax.get_xaxis_transform() - ax.transAxes
    left, right = ax.get_xlim()
    marks = sorted((x, name) for name, x in thresholds if left <= x <= right)
    size = 0.75 * mpl.rcParams["font.size"]
    width = ax.bbox.width * 72 / ax.figure.dpi  # in points; the layout only widens it
    places = np.array([to_panel.transform((x, 0))[0] * width for x, _ in marks])
    spread = _apart(places, 1.1 * size, size, width - size)
    look: dict[str, Any] = {"color": "dimgrey", "gid": (None, None, "working_points")}
    for (x, name), shift in zip(marks, spread - places, strict=True):
        ax.plot([x, x], [ax.get_ylim()[0], top], ":", linewidth=1.3, **look)
        leader = {"arrowstyle": "-", "lw": 0.8, "color": "dimgrey", "relpos": (0.5, 0)}
        leader |= {"shrinkA": 0, "shrinkB": 0, "patchA": None}
        text: dict[str, Any] = {"rotation": 90, "ha": "center", "va": "bottom", "size": size}
        text |= {"textcoords": "offset points", "arrowprops": leader, "annotation_clip": False}
        ax.annotate(safe(name), (x, top), (shift, 12), **text, **look)


def _apart(places: Floats, gap: float, low: float, high: float) -> Floats:
    """The nearest places that are at least ``gap`` apart, within bounds."""
    steps = gap * np.arange(len(places))
    groups: list[list[float]] = []
    for place in places - steps:
        groups.append([place])
        while len(groups) > 1 and np.mean(groups[-2]) > np.mean(groups[-1]):
            groups[-2:] = [groups[-2] + groups[-1]]
    starts = np.array([np.mean(group) for group in groups for _ in group])
    return np.asarray(starts.clip(low, max(low, high - steps.max(initial=0))) + steps)


def _shares(bins: ScoreBins, name: str, edges: Floats) -> tuple[Floats, Floats]:
    sumw, sumw2 = (
        np.bincount(np.r_[0, : len(edges) - 1, len(edges) - 2], sums)
        for sums in bins.histogram(name, edges).with_flow()
    )
    return sumw / bins.total(name)[0], np.sqrt(sumw2) / bins.total(name)[0]


def _outcomes(ax: Axes, source: _Source, drawn: Iterable[StepCurve], threshold: float) -> list[Any]:
    """Right answers are shaded, wrong ones hatched."""
    handles = {}
    for own in drawn:
        cut = np.union1d(own.edges, np.clip(threshold, own.edges[0], own.edges[-1]))
        passes = source.bins.sign * ((cut[1:] + cut[:-1]) / 2 - threshold) > 0
        share = own.values[np.searchsorted(own.edges, cut[:-1], side="right") - 1]
        for positive in (True, False):
            right = positive == (own.name[0] == source.signal)
            label = f"{right} {'positives' if positive else 'negatives'}"
            look = {"fill": True, "alpha": 0.2} if right else {"hatch": "////", "linewidth": 0}
            part = np.where(passes == positive, share, np.nan)
            handles[label] = ax.stairs(part, cut, color=own.colour, label=label, **look)
    return list(handles.values())
