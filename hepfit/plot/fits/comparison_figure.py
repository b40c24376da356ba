"""Several models over the same data."""

import math
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.fitting.inference.comparison_result import ComparedFit, FitComparison
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.numbers import chi2_text, pvalue_text
from hepfit.plot.canvas.palette import LINE_STYLES
from hepfit.plot.fits.fit_marks import CURVE_COLOURS, draw_data, frame, frame_pulls, shade_windows


@plot_function
def fit_comparison(
    canvas: Canvas, comparison: FitComparison, /, *, log_x: bool = False, log_y: bool = False
) -> None:
    """Draw each model's curve and pulls, with its χ²/ndof, p-value and ΔAIC in the legend.

    Args:
        comparison: The result of ``hepfit.compare_fits``.
        log_x: A logarithmic x axis.
        log_y: A logarithmic y axis.

    Example:
        >>> hf.plot.fit_comparison(comparison)
    """
    if not comparison.datasets:
        raise HepfitError("there is nothing to draw: every fit failed")
    data = comparison.datasets.get(comparison.preferred or "")
    data = data or next(iter(comparison.datasets.values()))
    # With several variables, every model is laid out by the fitted values of the preferred one.
    x = data.expected if len(data.variables) > 1 else data.x
    axes = canvas.panels(lower=1)
    del axes[2:]
    handles = [draw_data(axes[0], data, "Data", log_y)]
    all_pulls = []
    for index, (name, own) in enumerate(comparison.datasets.items()):
        colour, dashes = CURVE_COLOURS[index % 7], LINE_STYLES[index % 4]
        look: dict[str, Any] = {"c": colour, "label": _summary(name, comparison.models[name])}
        if own.curve is None:
            handles += axes[0].plot(x, own.expected, "x", **look)
        else:
            handles += axes[0].plot(own.curve.x, own.curve.y, ls=dashes, **look)
        pulls = np.copysign(own.pulls, own.y - own.expected)
        all_pulls.append(pulls)
        for lower in axes[1:]:
            if own.edges is None:
                lower.plot(x, pulls, "os^Dv"[index % 5], c=colour, ms=4)
            else:
                lower.stairs(pulls, own.edges, baseline=None, color=colour, lw=1.3)
    handles += shade_windows(axes[0], data)
    for lower in axes[1:]:
        shade_windows(lower, data)
        frame_pulls(lower, np.concatenate(all_pulls), "data-model")
    frame(axes, data, log_x, log_y)
    canvas.finish(axes[0], legend=handles)


def _summary(name: str, row: ComparedFit) -> str:
    if not row.valid:
        return f"{safe(name)} (invalid)"
    facts = chi2_text(row.chi2, row.ndof, math.nan)
    facts += [pvalue_text(row.pvalue)] if math.isfinite(row.pvalue) else []
    title = f"{safe(name)}: ΔAIC = {row.delta_aic:.1f}" if row.delta_aic >= 0 else safe(name)
    return f"{title}\n{', '.join(facts)}".strip()
