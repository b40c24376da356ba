"""Efficiencies over a plane: of two variables, or of two scores' thresholds."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from hepfit.classify.classifier import Classifier
from hepfit.classify.tagging.efficiency_maps import ClassMap
from hepfit.core.variable import Axis
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import axis_label, capitalised, safe
from hepfit.plot.canvas.marks import colour_bar
from hepfit.plot.canvas.numbers import typeset
from hepfit.plot.classify import looks
from hepfit.plot.classify.tagging_marks import one_name, one_of

SIGNAL_CONTOURS = (0.2, 0.4, 0.6, 0.8)
BACKGROUND_CONTOURS = (0.001, 0.01, 0.1, 0.3)


@plot_function
def efficiency_map(
    canvas: Canvas,
    classifier: Classifier,
    /,
    name: str | None = None,
    *,
    score: str | None = None,
    working_point: str | None = None,
    of: str | None = None,
) -> None:
    """Draw the efficiency in bins of two variables. Flagged cells are hatched.

    Unequal bins are drawn equally wide, with their edges as the ticks.

    Args:
        classifier: A classifier with ``efficiency_maps``.
        name: Which map. It may be left out if there is only one.
        score: Which score. It may be left out if there is only one.
        working_point: Which working point. It may be left out if there is only one.
        of: The class to draw. By default each class gets a panel.

    Example:
        >>> hf.plot.efficiency_map(btag, score="Graph", of="b")
    """
    found = one_of(name, classifier.efficiency_maps, "efficiency map")
    score = one_name(score, found.scores, "score")
    point = one_name(working_point, found.scores[score], "working point")
    maps = found.scores[score][point]
    classes = list(maps) if of is None else [one_name(of, maps, "class")]
    axes = canvas.grid(len(classes))
    for panel, of in zip(axes, classes, strict=False):
        label = f"{capitalised(looks.class_label(classifier, of))} efficiency"
        whose = f"{safe(classifier.scores[score].label)}, {safe(classifier.point_label(point))}"
        _map(panel, maps[of], list(found.variables.values()), f"{label}\n{whose}")
    for panel in axes:
        canvas.finish(panel, legend=[], grow=False)


def _map(ax: Axes, found: ClassMap, variables: Sequence[Axis], label: str) -> None:
    sound = np.ma.masked_where(found.flags != 0, found.efficiency)
    low, high = (sound.min(), sound.max()) if sound.count() else (0.0, 1.0)
    if high - low < 1e-9:
        low, high = 0.9 * low, min(1.1 * high, 1)
    norm = LogNorm(low, high) if 0 < 30 * low < high else Normalize(low, high)
    x, y = (np.arange(len(axis.edges)) for axis in variables)
    mesh = ax.pcolormesh(x, y, sound.T, norm=norm, cmap="viridis", rasterized=sound.size > 400)
    colour_bar(ax, mesh, label).ax.yaxis.label.set_fontsize(16)
    for (i, j), value in np.ndenumerate(found.efficiency):
        if flagged := found.flags[i, j]:
            ax.add_patch(Rectangle((i, j), 1, 1, fc="none", ec="silver", hatch="xx", linewidth=0))
        if len(x) <= 11 and len(y) <= 16:
            text = _cell(value)
            dark = not flagged and norm(value) < 0.6
            size = min(13, 520 / (len(x) - 1) / max(len(text), 5))
            colour = "white" if dark else "black"
            ax.text(i + 0.5, j + 0.5, typeset(text), ha="center", va="center", size=size, c=colour)
    for axis, variable in zip((ax.xaxis, ax.yaxis), variables, strict=True):
        names = [f"{edge:g}".replace("-", "−") for edge in variable.edges]
        every = -(-len(names) // 16)
        crowded = axis is ax.xaxis and len(names[::every]) * (max(map(len, names)) + 1) > 38
        axis.set_ticks(np.arange(len(names))[::every], names[::every], rotation=60 * crowded)
        axis.set_ticks([], minor=True)
        axis.set_label_text(axis_label(variable.label, variable.unit))


def _cell(efficiency: float) -> str:
    if np.isnan(efficiency):
        return "empty"
    if efficiency in (0, 1):
        return f"{efficiency:g}"
    return f"{efficiency:#.{3 if efficiency >= 0.1 else 2}g}"


@plot_function
def score_pair(canvas: Canvas, classifier: Classifier, /, name: str | None = None) -> None:
    """Draw each class's efficiency contours in the plane of two thresholds, with working points.

    Args:
        classifier: A classifier with ``score_pairs``.
        name: Which pair. It may be left out if there is only one.

    Example:
        >>> hf.plot.score_pair(btag)
    """
    pair = one_of(name, classifier.score_pairs, "score pair")
    x, y = pair.thresholds.values()
    scores = [classifier.scores[score] for score in pair.thresholds]
    colours = looks.class_colours(classifier)
    dashes = looks.line_styles(
        class_name for class_name in pair.efficiency if class_name != pair.signal
    )
    main = canvas.panel()
    main.set(xlim=scores[0].range, ylim=scores[1].range)
    main.set_xlabel(f"{safe(scores[0].label)} threshold")
    main.set_ylabel(f"{safe(scores[1].label)} threshold")
    handles: list[Any] = []
    taken = [list(point.threshold.values()) for point in pair.working_points.values()]
    i, j = np.isfinite(x), np.isfinite(y)
    for class_name, efficiency in pair.efficiency.items():
        is_signal = class_name == pair.signal
        dash: Any = "-" if is_signal else {"-": "--", "--": "-."}.get(dashes[class_name], ":")
        look: dict[str, Any] = {"linestyles": dash, "linewidths": 2 if is_signal else 1.3}
        shown = efficiency[np.ix_(i, j)].T
        levels = SIGNAL_CONTOURS if is_signal else BACKGROUND_CONTOURS
        if crossed := [level for level in levels if shown.min() < level < shown.max()]:
            lines = main.contour(x[i], y[j], shown, crossed, colors=[colours[class_name]], **look)
            for level, path in zip(crossed, lines.get_paths(), strict=True):
                _label_contour(main, path, f"{100 * level:g}%", colours[class_name], taken)
            label = f"{capitalised(looks.class_label(classifier, class_name))} efficiency"
            handles.append(
                Line2D(
                    [], [], color=colours[class_name], linestyle=dash, label=label, gid=class_name
                )
            )
    for (key, point), marker in zip(pair.working_points.items(), "osD^vPX*" * 9, strict=False):
        at = point.threshold.values()
        handles += main.plot(
            *at,
            marker,
            color="black",
            mec="white",
            ms=9,
            label=safe(key),
            gid=(None, key),
            clip_on=False,
        )
    canvas.finish(main, legend=handles, grow=False)


def _label_contour(ax: Axes, path: Any, text: str, colour: str, taken: list[list[float]]) -> None:
    """Where the contour is furthest from the frame and from what is ``taken``, if there is room."""
    along = ax.transLimits.transform(path.vertices)
    room = 3 * np.minimum(along, 1 - along).min(axis=1).clip(max=0.12)
    for other in taken:
        room = np.minimum(room, np.hypot(*(along - ax.transLimits.transform(other)).T))
    if room.max(initial=0) > 0.07:
        x, y = path.vertices[room.argmax()]
        taken.append([x, y])
        behind = {"fc": "white", "ec": "none", "pad": 1}
        ax.text(x, y, text, color=colour, size=12, ha="center", va="center", bbox=behind)
