"""What the plots of a classifier's tagging studies share."""

from collections.abc import Collection, Mapping
from itertools import cycle
from typing import Any, TypeVar

import numpy as np
from matplotlib.axes import Axes
from matplotlib.path import Path

from hepfit.classify.classifier import Classifier
from hepfit.classify.scores.working_points import Target
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.results import Floats
from hepfit.plot.canvas.labels import capitalised, safe
from hepfit.plot.classify import looks

Item = TypeVar("Item")
_ARROWHEAD = Path([(-0.6, -1), (0, 0), (0.6, -1)])


def one_name(name: str | None, known: Collection[str], kind: str) -> str:
    """The name, which may be left out where there is only one."""
    if name is None and len(known) != 1:
        raise HepfitError(
            f"say which {kind}: {', '.join(known)}" if known else f"no {kind} to draw"
        )
    return known_name(name or next(iter(known)), known, kind)


def one_of(name: str | None, known: Mapping[str, Item], kind: str) -> Item:
    return known[one_name(name, known, kind)]


def score_looks(classifier: Classifier) -> dict[str, dict[str, Any]]:
    """Each score's colour, marker and label, as keywords for matplotlib."""
    colours = looks.score_colours(classifier)
    return {
        name: {"color": colours[name], "marker": marker, "label": safe(score.label), "gid": name}
        for (name, score), marker in zip(classifier.scores.items(), cycle("osD^vPX*"))
    }


def rate_label(classifier: Classifier, name: str) -> str:
    """A class's efficiency, rejection or mistag rate, whichever the classifier's curves show."""
    rate = "rejection" if classifier.curves.kind == "rejection" else "mistag rate"
    label = capitalised(looks.class_label(classifier, name))
    return f"{label} {'efficiency' if name == classifier.signal else rate}"


def target_text(classifier: Classifier, target: Target) -> str:
    """Such as "70% b-jet efficiency"; empty for a plain threshold."""
    if target.of is None:
        return ""
    name = looks.class_label(classifier, target.of)
    if target.kind == "mistag" and classifier.curves.kind == "rejection" and target.value:
        return f"{name} rejection of {1 / target.value:.4g}"
    rate = "efficiency" if target.kind == "efficiency" else "mistag rate"
    return f"{100 * target.value:g}% {name} {rate}"


def point_text(classifier: Classifier, name: str, target: Target) -> str:
    """Such as "70% b-jet efficiency", after the working point's label if it was given one."""
    label, asked = safe(classifier.point_label(name)), target_text(classifier, target)
    if not asked:
        return f"{label} working point"
    return f"{label}: {asked}" if name in classifier.point_labels else capitalised(asked)


def staggered(edges: Floats, place: int, count: int) -> Floats:
    """The bins' centres, moved a little so that the bars of several series can be told apart."""
    step = np.minimum(min(0.1, 0.6 / count) * np.diff(edges), 0.014 * np.ptp(edges))
    return (edges[1:] + edges[:-1]) / 2 + (place - (count - 1) / 2) * step


def binned_points(
    ax: Axes, edges: Floats, x: Floats, y: Floats, interval: Any, look: Mapping[str, Any]
) -> Any:
    """Markers at ``x`` with their intervals, on lines that span the bins. Returns a handle.

    If the y range is set, a bar that leaves it ends there in an open arrowhead. It would otherwise
    run through the labels, however far the range grows to make room for them.
    """
    low, high = interval
    if not ax.get_autoscaley_on():
        top = ax.get_ylim()[1]
        if (cut := (high > top) & (y < top)).any():
            ax.plot(
                x[cut],
                np.full(cut.sum(), top),
                ls="",
                marker=_ARROWHEAD,
                ms=9,
                c=look["color"],
                mfc="none",
            )
        high = np.minimum(high, top)
    bars = np.array([y - low, high - y]).clip(0)
    across = x - edges[:-1], edges[1:] - x
    return ax.errorbar(x, y, bars, across, linestyle="none", linewidth=1.3, ms=5, **look)


def binned_boxes(
    ax: Axes, edges: Floats, x: Floats, y: Floats, interval: Any, look: Mapping[str, Any]
) -> Any:
    """As ``binned_points``, but each is a line across its bin inside a shaded box."""
    top = np.inf if ax.get_autoscaley_on() else ax.get_ylim()[1]
    low, high = np.where(np.isfinite(y), np.minimum(interval, top), np.nan)
    shade = {"color": look["color"], "alpha": 0.25, "lw": 0, "gid": (look["gid"], None, "band")}
    ax.stairs(high, edges, baseline=low, fill=True, **shade)
    ends = np.column_stack([edges[:-1], edges[1:], np.full(len(y), np.nan)])
    return ax.plot(ends.ravel(), y.repeat(3), solid_capstyle="butt", **{**look, "marker": ""})[0]


def limit_arrows(
    ax: Axes, edges: Floats, x: Floats, limit: Floats, colour: str, lower: bool = False
) -> None:
    """Lines that span the bins, with arrows towards what is allowed. Set the y scale first."""
    if np.isfinite(limit).any():
        length = limit * (0.28 if ax.get_yscale() == "log" else 0.14)
        across = x - edges[:-1], edges[1:] - x
        ax.errorbar(
            x, limit, length, across, fmt="none", lw=1.3, c=colour, lolims=lower, uplims=not lower
        )
