"""A confusion matrix as a shaded table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.text import Text

from hepfit.classify.metrics.confusion_matrix import FRACTIONS, Confusion, Normalise
from hepfit.core.errors import HepfitError
from hepfit.core.tables import Measurement
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.marks import colour_bar, name_ticks
from hepfit.plot.canvas.numbers import typeset


@plot_function
def confusion(
    canvas: Canvas,
    matrix: Confusion,
    /,
    *,
    normalise: Normalise | None = None,
    legend: Mapping[str, str] | None = None,
) -> None:
    """Draw a confusion matrix, with predicted classes as rows and actual ones as columns.

    Args:
        matrix: The result of ``hepfit.confusion``, or a matrix of another result.
        normalise: Show fractions of the ``"total"``, of each ``"actual"`` class or of each
            ``"predicted"`` one. By default the sums of weights are shown.
        legend: Other texts for the classes, by name.

    Example:
        >>> hf.plot.confusion(flavours.confusion, normalise="actual")
    """
    if not isinstance(matrix, Confusion):
        raise HepfitError("expected a matrix from hepfit.confusion, or a result's .confusion")
    size = len(matrix.labels)
    values = matrix.counts if normalise is None else matrix.fractions(normalise)
    top = 1.0 if normalise in ("actual", "predicted") else np.nanmax(values, initial=0) or 1.0
    main = canvas.panel()
    edges = np.arange(size + 1) - 0.5
    mesh = main.pcolormesh(edges, edges, values, cmap="Blues", vmin=0, vmax=top)
    plain = np.array_equal(matrix.counts, matrix.variances)
    label = FRACTIONS[normalise] if normalise else "Entries" if plain else "Sum of weights"
    colour_bar(main, mesh, label)
    font = min(18, 45 / size if size <= 4 else 110 / size)
    cells = []
    for (row, column), text in np.ndenumerate(_texts(matrix, normalise)):
        colour = "white" if values[row, column] > 0.6 * top else "black"
        cells += [main.text(column, row, text, ha="center", va="center", c=colour, size=font)]
        cells[-1].set_in_layout(False)
    labels = [safe((legend or {}).get(label, label)) for label in matrix.labels]
    main.set_yticks(range(size), labels)
    main.minorticks_off()
    main.tick_params(length=0)
    if size > 15:
        main.tick_params(labelsize=max(4, 240 / size))
    name_ticks(main, range(size), labels)
    main.set(ylim=edges[[-1, 0]], xlabel="Actual class", ylabel="Predicted class")
    canvas.finish(main, legend=[], grow=False)
    canvas.lay_out()
    _shrink_to(cells, 0.9 * main.bbox.width / size)


def _shrink_to(texts: list[Text], room: float) -> None:
    """All by one factor, until the widest is no wider than ``room``, in pixels."""
    widest = max((text.get_window_extent().width for text in texts), default=0)
    for text in texts if widest > room else ():
        text.set_fontsize(float(text.get_fontsize()) * room / widest)


def _texts(matrix: Confusion, normalise: Normalise | None) -> Any:
    """With errors while there is room, then without, and then none."""
    size = len(matrix.labels)
    values = matrix.counts if normalise is None else matrix.fractions(normalise)
    if size > 20:
        return np.empty((0, 0))
    low, high = matrix.fraction_intervals(normalise or "total")
    texts = np.empty((size, size), dtype=object)
    for at in np.ndindex(size, size):
        value = float(values[at])
        if np.isnan(value):
            texts[at] = "undefined" if size <= 6 else "–"
        elif size > 4:
            digits = 3 if size <= 8 else 2
            counted = f"{value:.0f}" if 100 <= abs(value) < 1e5 else f"{value:.3g}"
            texts[at] = typeset(f"{value:.{digits}f}" if normalise and value else counted)
        elif normalise is None:
            texts[at] = typeset(matrix.count_cell(at[0], at[1])).replace(" ± ", "\n± ")
        else:
            texts[at] = typeset(Measurement(value, interval=(float(low[at]), float(high[at]))))
    return texts
