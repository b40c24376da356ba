"""A histogram as points with their errors."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hepfit.core.histogram import as_histogram
from hepfit.core.intervals import count_interval
from hepfit.plot.canvas.figure import AxesLike, axis_label, finish, panels, styled
from hepfit.plot.canvas.marks import shade
from hepfit.plot.canvas.numbers import count_axis
from hepfit.plot.canvas.style import StyleLike


def histogram(
    histogram: Any, /, *, log_y: bool = False, ax: AxesLike = None, style: StyleLike = None
) -> tuple[Figure, Axes]:
    """Counts with Poisson bars (√Σw² if weighted). Unequal bins are divided by their width."""
    data = as_histogram(histogram)
    with styled(style) as style:
        figure, (main, *_) = panels(ax)
        scale, y_label = count_axis(data.edges, data.unit, data.counted)
        shown = ~np.isnan(data.values)
        values, scale = data.values[shown], scale[shown]
        low, high = count_interval(values, data.variances[shown])
        bars = np.array([values - low, high - values]) * scale
        centres = (data.edges[1:] + data.edges[:-1])[shown] / 2
        across = None if (scale == 1).all() else np.diff(data.edges)[shown] / 2
        main.errorbar(centres, values * scale, bars, across, fmt="ko", ms=4, lw=1.2)
        blinded = shade(main, data.blind, data.edges[[0, -1]], "Blinded")
        main.set(xlim=data.edges[[0, -1]], xlabel=axis_label(data.label, data.unit), ylabel=y_label)
        if log_y:
            main.set_yscale("log")
        elif (low >= 0).all():
            main.set_ylim(bottom=0)
        finish(main, style, legend=blinded)
    return figure, main
