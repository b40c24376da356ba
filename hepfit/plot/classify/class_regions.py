"""Where in the plane of its two features a model says which class."""

from collections.abc import Callable, Iterable
from itertools import cycle
from typing import Any

import numpy as np
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from hepfit.classify.multiclass.decision_map import decision_map
from hepfit.plot.canvas import palette
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import safe

_MOST_POINTS = 5000


@plot_function
def decision_regions(
    canvas: Canvas,
    model: Callable[[Any], Any],
    x: Any,
    y: Any,
    actual: Any,
    *,
    threshold: float | None = None,
    labels: Iterable[Any] | None = None,
) -> None:
    """Shade the region that a model assigns to each class, under the entries (up to 5000).

    Args:
        model: Turns rows of (x, y) into a score for each class, as ``predict_proba`` does. For two
            classes it may give only the second's score, which then needs a ``threshold``.
        x: Each entry's first feature.
        y: Each entry's second feature.
        actual: Each entry's true class, which gives it its colour.
        threshold: A class gets the region where its score is above this, and regions without a
            class stay white. By default it gets the region where its score is the highest.
        labels: The classes in the order of the model's scores. By default they are sorted.

    Example:
        >>> hf.plot.decision_regions(predict, x, y, flavour)
    """
    found = decision_map(model, x, y, actual, threshold, labels)
    colours = palette.flavour_colours(dict.fromkeys(found.labels))
    every = -(-len(found.x) // _MOST_POINTS)
    main = canvas.panel()
    handles: list[Any] = []
    for (index, name), marker in zip(enumerate(found.labels), cycle("os^Dv"), strict=False):
        margin, colour = found.margins[index], colours[name]
        if margin.max() > 0:
            main.contourf(*found.grid, margin, [0, np.inf], colors=[colour], alpha=0.2)
        if margin.min() < 0 < margin.max():
            main.contour(*found.grid, margin, [0], colors=[colour], linewidths=1)
        rows = np.flatnonzero(found.actual == index)[::every]
        look: Any = {"marker": marker, "ls": "", "color": colour, "mec": "white", "mew": 0.4}
        main.plot(found.x[rows], found.y[rows], ms=6 if len(found.x) < 1000 else 3.5, **look)
        handles.append(Line2D([], [], ms=7, label=safe(name), gid=str(name), **look))
    if (found.margins.max(axis=0) < 0).any():
        handles.append(Patch(fc="white", ec="grey", label="No class"))
    main.set(xlim=found.grid[0][[0, -1]], ylim=found.grid[1][[0, -1]])
    main.set_xlabel(safe(str(getattr(x, "name", None) or "x")))
    main.set_ylabel(safe(str(getattr(y, "name", None) or "y")))
    box = [] if threshold is None else [f"Threshold {threshold:g}"]
    canvas.finish(main, legend=handles, box=box, grow=False)
