"""Train against test scores, and a metric across the parts of a split."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from hepfit.classify.multiclass.multiclass_result import ClassSplit
from hepfit.classify.splits.overtraining import Overtraining
from hepfit.classify.splits.part_sums import part_title
from hepfit.classify.splits.split import Split
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.histogram import Histogram
from hepfit.core.intervals import count_interval
from hepfit.core.results import Floats
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.marks import name_ticks
from hepfit.plot.canvas.numbers import per_bin, pvalue_text, rounded
from hepfit.plot.canvas.palette import COLOURS, flavour_colours


@plot_function
def overtraining(
    canvas: Canvas,
    check: Overtraining,
    /,
    *,
    legend: Mapping[str, str] | None = None,
    colours: Mapping[str, str] | None = None,
    log_y: bool | None = None,
) -> None:
    """Draw each class's training scores shaded, and its test scores as points, with the p-value.

    The outer bins include the entries beyond them.

    Args:
        check: The result of ``hepfit.overtraining``, or one of a split's ``overtraining``.
        legend: Other texts for the classes, by name.
        colours: matplotlib colours for the classes, by name.
        log_y: A logarithmic y axis. By default it is used if one bin holds most of a class.

    Example:
        >>> hf.plot.overtraining(folds.overtraining["0"])
    """
    if not isinstance(check, Overtraining):
        raise HepfitError("expected the result of hepfit.overtraining, or .overtraining[PART]")
    palette = flavour_colours({name: (colours or {}).get(name) for name in check.classes})
    main = canvas.panel()
    handles: list[Any] = []
    for name, found in check.classes.items():
        edges, colour = found.train.edges, palette[name]
        shown = "" if list(check.classes) == ["all"] else (legend or {}).get(name, name)
        shown = f"class {shown}" if shown.removeprefix("-").isdecimal() else shown
        train, test = (
            safe(", ".join(filter(None, (shown, class_name)))) for class_name in check.samples
        )
        share, _ = _shares(found.train)
        handles.append(
            main.stairs(
                share, edges, fill=True, alpha=0.3, fc=colour, label=train, gid=(name, "train")
            )
        )
        main.stairs(share, edges, color=colour, lw=1, gid=(name, "train"))
        share, bars = _shares(found.test)
        test += "" if np.isnan(found.pvalue) else f" ({pvalue_text(found.pvalue)})"
        x, y = (edges[1:] + edges[:-1]) / 2, np.where(share != 0, share, np.nan)
        handles.append(
            main.errorbar(x, y, bars, fmt="o", color=colour, lw=1.2, label=test, gid=(name, "test"))
        )
    label = found.train.label
    main.set(xlim=edges[[0, -1]], xlabel=f"{safe(label)} score" if label else "Score")
    main.set_ylabel(per_bin("Fraction of entries", edges[1] - edges[0], ""))
    peak = max(_shares(found.train)[0].max() for found in check.classes.values())
    if peak > 0.5 if log_y is None else log_y:
        main.set_yscale("log")
    else:
        main.set_ylim(bottom=0)
    canvas.finish(main, legend=handles)


@plot_function
def split(
    canvas: Canvas,
    split: Split | ClassSplit,
    /,
    metric: str | None = None,
    *,
    working_point: str | None = None,
) -> None:
    """Draw one metric in each part of a sample, with the parts' mean and spread.

    Args:
        split: The result of ``hepfit.split``, or the ``split`` of a classifier or multiclass
            result.
        metric: The metric's name. By default the first, which is an AUC.
        working_point: The point at which to take a metric that needs a cut. It may be left out if
            there is only one.

    Example:
        >>> hf.plot.split(folds, "auc")
    """
    if not isinstance(split, Split | ClassSplit):
        raise HepfitError("expected the result of hepfit.split, or a result's .split")
    metrics, points = split.metrics, getattr(split, "working_points", {})
    if working_point is None and metric not in (None, *metrics) and len(points) == 1:
        (working_point,) = points
    if working_point is not None:
        metrics = points[known_name(working_point, points, "working point")]
    found = metrics[known_name(metric or next(iter(metrics), ""), metrics, "metric")]
    main = canvas.panel()
    rows = np.array([(part.value, *part.interval) for part in found.parts.values()])
    y, low, high = np.where(np.isfinite(rows), rows, np.nan).T
    x, ends = np.arange(len(y)), [-0.5, len(y) - 0.5]
    main.errorbar(x, y, np.abs([y - low, high - y]), fmt="ko", ms=6, lw=1.4, zorder=3, gid="parts")
    if np.isfinite(found.spread):
        mean, spread = (
            rounded(found.mean, 5),
            rounded(found.spread, 2),
        )
        main.plot(ends, [found.mean] * 2, color=COLOURS[0], label=f"Mean: {mean}")
        band = found.mean - found.spread, found.mean + found.spread
        main.fill_between(ends, *band, color=COLOURS[0], alpha=0.2, label=f"Spread: {spread}")
    numbered = all(part_title(name) != name for name in found.parts)
    name_ticks(main, x, [safe(name) for name in found.parts])
    title = found.title[0].upper() + found.title[1:] if found.title.find(" ") != 1 else found.title
    at = f" at {working_point}" if working_point not in (None, "threshold") else ""
    main.set(xlim=ends, xlabel="Part" if numbered else "", ylabel=safe(title + at))
    canvas.finish(main)


def _shares(histogram: Histogram) -> tuple[Floats, Floats]:
    """Each bin's share, and its bars down and up."""
    count = len(histogram.values)
    folded = np.r_[0, :count, count - 1]
    sumw, sumw2 = (np.bincount(folded, sums) for sums in histogram.with_flow())
    low, high = count_interval(sumw, sumw2)
    total = sumw.sum() if sumw.sum() > 0 else 1
    return sumw / total, np.array([sumw - low, high - sumw]) / total
