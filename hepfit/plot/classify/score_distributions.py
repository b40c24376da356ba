"""A score's distribution per class."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hepfit.classify.classifier import Classifier
from hepfit.classify.roc.curve import RocCurve
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.histogram import bin_edges
from hepfit.core.results import Floats
from hepfit.plot.canvas import palette
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.numbers import per_bin, rounded
from hepfit.plot.classify import looks


@plot_function
def scores(
    canvas: Canvas,
    result: RocCurve | Classifier,
    /,
    score: str | None = None,
    *,
    threshold: float | None = None,
    bins: int | None = None,
    range: tuple[float, float] | None = None,
    log_y: bool = True,
) -> None:
    """Each class's scores as fractions of the class, with the working points as lines.

    The outer bins hold what lies beyond them. ``threshold`` marks that cut instead, and shades the
    true and false positives and negatives.
    """
    if isinstance(result, Classifier):
        if score is None and len(result.scores) > 1:
            raise HepfitError(f"say which score: {', '.join(result.scores)}")
        own = result.scores[known_name(score or next(iter(result.scores)), result.scores, "score")]
        fine, range, label = own.bins, range or own.range, f"{safe(own.label)} score"
        colours = looks.class_colours(result)
        names = {name: looks.class_label(result, name, plural=True) for name in fine.sumw}
        marks = {name: point.threshold for name, point in own.working_points.items()}
        counted = result.counted
    else:
        fine, label, marks, counted = result.bins, safe(score or "Score"), {}, "entries"
        names = {name: safe(name) for name in (result.signal, result.background)}
        colours = palette.flavour_colours(dict.fromkeys(names))
    fewest = min(map(fine.effective_entries, names), default=0)
    bins = bins or (50 if fewest > 2500 else 25 if fewest > 300 else 10)
    edges = bin_edges(bins, range or fine.display_range())
    main = canvas.panel()
    heights = {name: _shares(fine, name, edges) for name in names}
    handles: list[Any] = []
    for name, (share, error) in heights.items():
        main.stairs(share, edges, color=colours[name], linewidth=1.8)
        band: Any = {"baseline": share - error, "fill": True, "alpha": 0.25, "linewidth": 0}
        main.stairs(share + error, edges, color=colours[name], **band)
        text = names[name]
        if unscored := fine.sumw[name][0] / fine.total(name)[0]:
            text += f" ({rounded(100 * unscored, 2)}% without score)"
        handles.append(Line2D([], [], color=colours[name], label=text))
    shares = np.concatenate([np.zeros(0), *(share[share > 0] for share, _ in heights.values())])
    top = shares.max(initial=0) or 1.0
    main.set(xlim=edges[[0, -1]], xlabel=label, yscale="log" if log_y else "linear")
    main.set_ylabel(per_bin(f"Fraction of {counted}", edges[1] - edges[0], ""))
    main.set_ylim(
        (max(shares.min(initial=1) / 2, top * 1e-6), top * 2) if log_y else (0, top * 1.1)
    )
    if threshold is not None:
        marks = {"threshold": threshold}
        handles += _outcomes(main, fine, heights, edges, result.signal, colours, threshold)
    mark_thresholds(main, marks, top * (1.3 if log_y else 1.03))
    canvas.finish(main, legend=handles, most=1)


def mark_thresholds(ax: Axes, thresholds: Mapping[str, float], top: float) -> None:
    """Named vertical lines up to ``top``. Those too close to tell apart share a name."""
    left, right = ax.get_xlim()
    groups: list[list[tuple[str, float]]] = []
    for name, x in sorted(thresholds.items(), key=lambda item: item[1]):
        if left <= x <= right:
            ax.plot([x, x], [ax.get_ylim()[0], top], ":", color="dimgrey", linewidth=1.3)
            if not groups or x - groups[-1][0][1] > 0.03 * (right - left):
                groups.append([])
            groups[-1].append((name, x))
    for group in groups:
        x = np.clip(group[0][1], left + 0.025 * (right - left), right - 0.025 * (right - left))
        text = " " + ", ".join(safe(name) for name, _ in group)
        ax.text(
            float(x), top, text, rotation=90, ha="center", va="bottom", size=12, color="dimgrey"
        )


def _shares(bins: ScoreBins, name: str, edges: Floats) -> tuple[Floats, Floats]:
    sumw, sumw2 = (
        np.bincount(np.r_[0, : len(edges) - 1, len(edges) - 2], sums)
        for sums in bins.histogram(name, edges).with_flow()
    )
    return sumw / bins.total(name)[0], np.sqrt(sumw2) / bins.total(name)[0]


def _outcomes(
    ax: Axes,
    bins: ScoreBins,
    heights: Mapping[str, tuple[Floats, Floats]],
    edges: Floats,
    signal: str,
    colours: Mapping[str, str],
    threshold: float,
) -> list[Any]:
    """Right answers are shaded, wrong ones hatched."""
    cut = np.union1d(edges, np.clip(threshold, edges[0], edges[-1]))
    passes = bins.sign * ((cut[1:] + cut[:-1]) / 2 - threshold) > 0
    handles = {}
    for name, (share, _) in heights.items():
        share = share[np.searchsorted(edges, cut[:-1], side="right") - 1]
        for positive in (True, False):
            right = positive == (name == signal)
            label = f"{right} {'positives' if positive else 'negatives'}"
            look = {"fill": True, "alpha": 0.2} if right else {"hatch": "////", "linewidth": 0}
            part = np.where(passes == positive, share, np.nan)
            handles[label] = ax.stairs(part, cut, color=colours[name], label=label, **look)
    return list(handles.values())
