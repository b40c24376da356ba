"""The plots of a classifier's scans and distributions."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hepfit.classify.classifier import Classifier
from hepfit.classify.tagging.efficiencies import Efficiencies
from hepfit.classify.tagging.probabilities import EDGES
from hepfit.classify.tagging.sculpting import Sculpted
from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.core.tables import Measurement
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import axis_label, capitalised, safe
from hepfit.plot.canvas.marks import frame_ratios, name_ticks
from hepfit.plot.canvas.numbers import count_axis, typeset
from hepfit.plot.classify import looks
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
def fraction_scan(canvas: Canvas, classifier: Classifier, /, of: str | None = None) -> None:
    """Draw how two classes trade off as a fraction varies. A marker shows the value in use.

    Args:
        classifier: A classifier with ``fraction_scans``.
        of: The class whose fraction was scanned. It may be left out if there is only one.

    Example:
        >>> hf.plot.fraction_scan(btag)
    """
    scan = one_of(of, classifier.fraction_scans, "fraction")
    if not (scores := scan.comparable()):
        raise HepfitError("a class that the fraction scan shows is absent")
    first = next(iter(scores.values()))
    classes = [scan.signal if name == scan.requested.of else name for name in (scan.of, first.rest)]

    def shown(rates: Efficiencies, name: str) -> tuple[Floats, Floats]:
        if name == scan.signal or classifier.curves.kind == "mistag":
            return np.where(rates.efficiency > 0, rates.efficiency, np.nan), rates.interval
        return np.where(rates.efficiency > 0, rates.rejection, np.nan), rates.rejection_interval

    all_looks = score_looks(classifier)
    main = canvas.panel()
    handles, heights, box = (
        [],
        [np.zeros(0)],
        [capitalised(target_text(classifier, scan.requested))],
    )
    for name, score in scores.items():
        look = all_looks[name]
        (x, across), (y, band) = (shown(score.classes[key], key) for key in classes)
        if not np.isfinite(x + y).any():
            lacking = classes[0] if np.isnan(x).all() else classes[1]
            whose = looks.class_label(classifier, lacking, plural=True).replace("Light", "light")
            box.append(f"{look['label']}: no {whose} pass the cut")
            continue
        main.plot(x, y, color=look["color"])
        band = np.where(np.isfinite(band).all(axis=0) & (band[0] > 0), band, np.nan)
        main.fill_between(x, *band, color=look["color"], alpha=0.2, linewidth=0)
        used = score.values == score.in_use
        yerr, xerr = [
            np.nan_to_num(np.abs(ends - middle)[:, used], posinf=0)
            for middle, ends in ((y, band), (x, across))
        ]
        symbol = {"tau": r"\tau", "b": "b", "c": "c", "light": "u"}.get(scan.of)
        fraction = f"$f_{{{symbol}}}$" if symbol else f"f({safe(scan.of)})"
        look = look | {"label": f"{look['label']} ({fraction} = {score.in_use:g})"}
        main.errorbar(x[used], y[used], yerr, xerr, mec="white", ms=9, lw=1.3, zorder=3, **look)
        handles.append(Line2D([], [], mec="white", ms=9, **look))
        heights.append(y[np.isfinite(y)])
    seen = np.concatenate(heights)
    if len(seen) and seen.max() > 8 * seen.min():
        main.set_yscale("log")
    main.set(xlabel=rate_label(classifier, classes[0]), ylabel=rate_label(classifier, classes[1]))
    if not handles:
        main.set(xticks=[], yticks=[])
        box.append("Choose a looser working point, or use more entries")
    canvas.finish(main, legend=handles, box=box)


@plot_function
def sculpting(
    canvas: Canvas,
    classifier: Classifier,
    /,
    variable: str | None = None,
    *,
    of: str | None = None,
    working_point: str | None = None,
) -> None:
    """Draw a class's spectrum before and after the cut, with their ratio below.

    Args:
        classifier: A classifier with ``sculpting``.
        variable: Which spectrum. It may be left out if there is only one.
        of: Which class. It may be left out if there is only one.
        working_point: Which working point. It may be left out if there is only one.

    Example:
        >>> hf.plot.sculpting(btag, of="light")
    """
    found = one_of(variable, classifier.sculpting, "variable")
    of = one_name(of, found.classes, "class")
    point = one_name(working_point, found.classes[of], "working point")
    scores, edges, all_looks = (
        found.classes[of][point],
        found.variable.edges,
        score_looks(classifier),
    )
    counted = f"Fraction of {classifier.counted}"
    per_width, y_label = count_axis(edges, found.variable.unit, counted)
    axes = canvas.panels(1)
    main = axes[0]
    before = next(iter(scores.values())).before[0]
    grey: dict[str, Any] = {
        "fill": True,
        "color": "gainsboro",
        "label": "Before the cut",
        "gid": (None, "before"),
    }
    handles: list[Any] = [main.stairs(before / before.sum() * per_width, edges, **grey)]
    main.set_ylim(0, 1.05 * max(_height(own, per_width) for own in scores.values()))
    ratios, precise = [], []
    for place, (score, own) in enumerate(scores.items()):
        distance = typeset(Measurement(own.distance, own.distance_error))
        look = all_looks[score] | {"label": f"{all_looks[score]['label']}: {distance}"}
        x = staggered(edges, place, len(scores))
        ratio, interval = own.shape_ratio()
        shape = own.before[0] / own.before[0].sum() * per_width
        ratio = np.where(own.after[1] > 0, ratio, np.nan)
        handles.append(binned_points(main, edges, x, ratio * shape, interval * shape, look))
        for panel in axes[1:2]:
            binned_points(panel, edges, x, ratio, interval, look)
        ratios += [ratio[np.isfinite(ratio)]]
        precise += [ratio[interval[1] - interval[0] < ratio]]
    # A few rough points may lie off the panel, but not most of them.
    if 2 * sum(map(len, precise)) > sum(map(len, ratios)):
        ratios = precise
    for panel in axes[1:2]:
        panel.axhline(1, color="grey", linewidth=1)
        frame_ratios(panel, ratios, "After /\nbefore")
    main.set(xlim=edges[[0, -1]], ylabel=y_label)
    axes[:2][-1].set_xlabel(axis_label(found.variable.label, found.variable.unit))
    handles.insert(
        1, Line2D([], [], linestyle="none", label="After, with JS distance:", gid=(None, "after"))
    )
    whose = capitalised(looks.class_label(classifier, of, plural=True))
    target = classifier.scores[next(iter(scores))].working_points[point].requested
    text = [whose, point_text(classifier, point, target)]
    canvas.finish(main, legend=handles, box=text)


def _height(spectrum: Sculpted, per_width: Floats) -> float:
    """Of both shapes with their bars, but at most half again that of the highest marker."""
    shape = spectrum.before[0] / spectrum.before[0].sum() * per_width
    ratio, interval = spectrum.shape_ratio()
    markers, bars = (np.nanmax(np.r_[shape, factor * shape]) for factor in (ratio, interval[1]))
    return float(min(bars, 1.5 * markers))


@plot_function
def pseudo_continuous(canvas: Canvas, classifier: Classifier, /, score: str | None = None) -> None:
    """Draw each class's share between successive working points, whose names mark the edges.

    Args:
        classifier: A classifier with ``pseudo_continuous``.
        score: Which score. It may be left out if there is only one.

    Example:
        >>> hf.plot.pseudo_continuous(btag, "Graph")
    """
    if classifier.pseudo_continuous is None:
        raise HepfitError("the classifier was run without pseudo_continuous")
    score = one_name(score, classifier.pseudo_continuous.scores, "score")
    steps = classifier.pseudo_continuous.scores[score]
    edges, colours = np.arange(len(steps.thresholds) + 2.0), looks.class_colours(classifier)
    main = canvas.panel()
    handles, heights = [], []
    main.set_yscale("log")
    # Nothing can lie between two working points with the same threshold.
    has_width = np.r_[True, np.diff(steps.thresholds) != 0, True]
    for place, (class_name, shares) in enumerate(steps.classes.items()):
        label = capitalised(looks.class_label(classifier, class_name, plural=True))
        look = {
            "color": colours[class_name],
            "marker": "osD^vPX*"[place % 8],
            "label": label,
            "gid": class_name,
        }
        y = np.where(shares.efficiency > 0, shares.efficiency, np.nan)
        x = staggered(edges, place, len(steps.classes))
        handles.append(binned_points(main, edges, x, y, shares.interval, look))
        limit = np.where(has_width & (shares.efficiency == 0), shares.interval[1], np.nan)
        limit_arrows(main, edges, x, limit, colours[class_name])
        heights += [y, limit]
    _log_range(main, heights)
    name_ticks(
        main, edges[1:-1], [safe(classifier.point_label(name)) for name in steps.working_points]
    )
    main.set(xlim=edges[[0, -1]], ylabel=f"Fraction of {classifier.counted}")
    main.set_xlabel(f"{safe(classifier.scores[score].label)} working point")
    canvas.finish(main, legend=handles, most=1)


@plot_function
def probabilities(
    canvas: Canvas,
    classifier: Classifier,
    /,
    score: str | None = None,
    *,
    output: str | None = None,
) -> None:
    """Draw the probabilities that a score is made of, in each true class.

    Args:
        classifier: A classifier with ``probability_distributions``.
        score: Which score. It may be left out if there is only one.
        output: The class whose probability to draw. By default each probability gets a panel.

    Example:
        >>> hf.plot.probabilities(btag, "Graph", output="b")
    """
    score = one_name(score, classifier.probability_distributions, "score")
    outputs = classifier.probability_distributions[score].outputs
    names = list(outputs) if output is None else [one_name(output, outputs, "output")]
    colours = looks.class_colours(classifier)
    axes = canvas.grid(len(names))
    for panel, name in zip(axes, names, strict=False):
        shapes = []
        for class_name, found in outputs[name].items():
            share, error = np.array([found.sums[0], found.sums[1] ** 0.5]) / found.sums[0].sum()
            label = capitalised(looks.class_label(classifier, class_name, plural=True))
            panel.stairs(
                share, EDGES, color=colours[class_name], lw=1.8, label=label, gid=class_name
            )
            band = {"baseline": share - error, "fill": True, "alpha": 0.25, "linewidth": 0}
            panel.stairs(share + error, EDGES, color=colours[class_name], **band)
            shapes.append(share)
        _log_range(panel, shapes)
        class_name = (
            looks.class_label(classifier, name) if name in classifier.classes else safe(name)
        )
        panel.set_xlabel(f"{safe(classifier.scores[score].label)} {class_name} probability")
        panel.set(xlim=(0, 1), ylabel=f"Fraction of {classifier.counted} / {EDGES[1]:g}")
    for panel in axes:
        canvas.finish(panel, most=1)


def _log_range(ax: Axes, shares: list[Floats]) -> None:
    seen = np.concatenate(shares)
    seen = seen[seen > 0]
    ax.set_yscale("log")
    ax.set_ylim(max(seen.min() / 3, 1e-7), seen.max() * 1.5)
