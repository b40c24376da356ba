"""A histogram as points with their errors."""

from typing import Any

import numpy as np

from hepfit.core.histogram import as_histogram
from hepfit.core.intervals import count_interval
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import axis_label
from hepfit.plot.canvas.marks import shade
from hepfit.plot.canvas.numbers import count_axis


@plot_function
def histogram(canvas: Canvas, histogram: Any, /, *, log_y: bool = False) -> None:
    """Counts with Poisson bars (√Σw² if weighted). Unequal bins are divided by their width."""
    data = as_histogram(histogram)
    main = canvas.panel()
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
    canvas.finish(main, legend=blinded)
