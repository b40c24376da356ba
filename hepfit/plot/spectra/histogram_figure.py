"""A histogram as points with their errors, or as a map if it has two variables."""

from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.histogram import Histogram, as_histogram
from hepfit.core.histogram_2d import Histogram2D, as_histogram_2d
from hepfit.core.intervals import count_interval
from hepfit.core.split_histogram import SplitHistogram
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import axis_label, safe
from hepfit.plot.canvas.marks import colour_bar, shade, systematic_entry
from hepfit.plot.canvas.numbers import count_axis
from hepfit.plot.canvas.steps import StepCurve
from hepfit.plot.spectra.histogram_overlay import draw_overlay
from hepfit.plot.spectra.joined_bins import group_starts, joined, visible_sum


@plot_function
def histogram(
    canvas: Canvas,
    histogram: Any,
    /,
    *,
    normalise: bool | None = None,
    reference: str | None = None,
    rebin: int = 1,
    band: bool = True,
    log_y: bool = False,
) -> None:
    """Draw a histogram, its classes, or several histograms in one figure.

    One histogram is points with Poisson bars (√Σw² if weighted), and one of two variables a map.
    Several are steps with bands. Unequal bins are divided by their width.

    Args:
        histogram: One of a run's histograms, any UHI histogram, (counts, edges), or a dict of them.
        normalise: Scale each to a sum of 1 within its bins. By default only classes are.
        reference: The key or class that a lower panel divides the others by.
        rebin: Draw so many neighbouring bins as one.
        band: Whether to draw the bands of statistical and systematic errors.
        log_y: A logarithmic y axis.

    Example:
        >>> hf.plot.histogram(mass)
    """
    if not isinstance(normalise, bool | None):
        raise HepfitError(f"a histogram's normalise is true or false, not '{normalise}'")
    if isinstance(histogram, dict | SplitHistogram):
        return draw_overlay(canvas, histogram, normalise, reference, rebin, band, log_y)
    canvas.wishes.withhold("there is only one histogram in the figure", reference=reference)
    if (plane := as_histogram_2d(histogram)) is not None:
        return _draw_map(canvas, plane, bool(normalise), rebin)
    return _draw_points(canvas, as_histogram(histogram), bool(normalise), rebin, band, log_y)


def _draw_points(
    canvas: Canvas, whole: Histogram, normalise: bool, rebin: int, band: bool, log_y: bool
) -> None:
    data, main = joined(whole, rebin), canvas.panel()
    counted = f"Fraction of {data.counted.lower()}" if normalise else data.counted
    per_width, y_label = count_axis(data.edges, data.unit, counted)

    def scale_of(one: Histogram) -> Any:
        return per_width / (visible_sum(one, data.blind, "the histogram") if normalise else 1)

    shown = ~np.isnan(data.values)
    values, scale = data.values[shown], scale_of(data)[shown]
    low, high = count_interval(values, data.variances[shown])
    bars = np.array([values - low, high - values]) * scale
    centres = (data.edges[1:] + data.edges[:-1])[shown] / 2
    across = None if (per_width == 1).all() else np.diff(data.edges)[shown] / 2
    main.errorbar(centres, values * scale, bars, across, fmt="ko", ms=4, lw=1.2, gid="data")
    handles = shade(main, data.blind, data.edges[[0, -1]], "Blinded")
    if band and data.variations:
        varied = {name: one.values * scale_of(one) for name, one in data.variations.items()}
        heights = data.values * scale_of(data)
        StepCurve((None, None), "grey", data.edges, heights, 0 * heights, varied).draw_systematic(
            main
        )
        handles.append(systematic_entry((None, None, "systematic")))
    main.set(xlim=data.edges[[0, -1]], xlabel=axis_label(data.label, data.unit), ylabel=y_label)
    if log_y:
        main.set_yscale("log")
    elif (low >= 0).all():
        main.set_ylim(bottom=0)
    canvas.finish(main, legend=handles)


def _draw_map(canvas: Canvas, data: Histogram2D, normalise: bool, rebin: int) -> None:
    """Empty cells stay white."""
    values, variances, edges = data.values, data.variances, []
    for place, axis in enumerate((data.x, data.y)):
        starts = group_starts(len(axis.edges) - 1, rebin)
        values, variances = (np.add.reduceat(one, starts, place) for one in (values, variances))
        edges.append(np.r_[axis.edges[starts], axis.edges[-1]])
    if normalise and not values.sum() > 0:
        raise HepfitError("the histogram has no positive sum to normalise to")
    label = safe(f"Fraction of {data.counted.lower()}" if normalise else data.counted)
    heights, areas = values / (values.sum() if normalise else 1), np.outer(*map(np.diff, edges))
    if not np.allclose(areas, areas[0, 0], rtol=1e-6, atol=0):
        heights, label = heights / areas, f"{label} / bin area"
    reach, main = np.abs(heights).max(), canvas.panel()
    look: dict[str, Any] = {"cmap": "viridis", "vmin": 0, "rasterized": heights.size > 400}
    if heights.min() < -0.05 * reach:
        look |= {"cmap": "RdBu_r", "vmin": -reach, "vmax": reach}
    elif heights.min() < 0:
        look["vmin"] = heights.min()
    mesh = main.pcolormesh(*edges, np.ma.masked_where(variances == 0, heights).T, **look)
    colour_bar(main, mesh, label)
    main.set_xlabel(axis_label(data.x.label, data.x.unit))
    main.set_ylabel(axis_label(data.y.label, data.y.unit))
    canvas.finish(main, legend=[], grow=False)
