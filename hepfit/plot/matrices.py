"""A confusion matrix as a shaded table."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hepfit.classify.matrix import FRACTIONS, Confusion, Normalise
from hepfit.errors import HepfitError
from hepfit.plot.canvas import AxesLike, finish, panels, safe, styled
from hepfit.plot.numbers import typeset
from hepfit.plot.style import StyleLike
from hepfit.tables import Measurement


def confusion(
    matrix: Confusion,
    /,
    *,
    normalise: Normalise | None = None,
    legend: Mapping[str, str] | None = None,
    ax: AxesLike = None,
    style: StyleLike = None,
) -> tuple[Figure, Axes]:
    """Rows are predicted classes and columns actual ones; ``legend`` gives them other names.

    ``normalise`` shows fractions of the "total", of each "actual" class or of each "predicted" one.
    """
    if not isinstance(matrix, Confusion):
        raise HepfitError("expected a matrix from hepfit.confusion, or a result's .confusion")
    size = len(matrix.labels)
    values = matrix.counts if normalise is None else matrix.fractions(normalise)
    top = 1.0 if normalise in ("actual", "predicted") else np.nanmax(values, initial=0) or 1.0
    with styled(style) as style:
        figure, (main, *_) = panels(ax)
        edges = np.arange(size + 1) - 0.5
        mesh = main.pcolormesh(edges, edges, values, cmap="Blues", vmin=0, vmax=top)
        plain = np.array_equal(matrix.counts, matrix.variances)
        label = FRACTIONS[normalise] if normalise else "Entries" if plain else "Sum of weights"
        main.figure.colorbar(mesh, ax=main, label=label, pad=0.02)
        for (row, column), text in np.ndenumerate(_texts(matrix, normalise)):
            colour = "white" if values[row, column] > 0.6 * top else "black"
            font = min(18, 45 / size if size <= 4 else 110 / size)
            main.text(column, row, text, ha="center", va="center", color=colour, size=font)
        labels = [safe((legend or {}).get(label, label)) for label in matrix.labels]
        crowded = size * max(map(len, labels)) > 36
        tilt: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
        main.set_xticks(range(size), labels, **(tilt if crowded else {}))
        main.set_yticks(range(size), labels)
        main.minorticks_off()
        main.tick_params(length=0)
        if size > 15:
            main.tick_params(labelsize=max(4, 240 / size))
        main.set(ylim=edges[[-1, 0]], xlabel="Actual class", ylabel="Predicted class")
        finish(main, style, legend=[], grow=False)
    return figure, main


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
            texts[at] = typeset(matrix.count_cell(at[0], at[1]))
        else:
            texts[at] = typeset(Measurement(value, interval=(float(low[at]), float(high[at]))))
    return texts
