"""Several models over the same data."""

import math
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hepfit.core.errors import HepfitError
from hepfit.fitting.fit_result import ComparedFit, FitComparison
from hepfit.plot.canvas.figure import (
    LINE_STYLES,
    AxesLike,
    as_returned,
    finish,
    panels,
    safe,
    styled,
)
from hepfit.plot.canvas.numbers import chi2_text, pvalue_text
from hepfit.plot.canvas.style import StyleLike
from hepfit.plot.fits.fit_marks import CURVE_COLOURS, draw_data, frame, frame_pulls, shade_windows


def fit_comparison(
    comparison: FitComparison,
    /,
    *,
    log_x: bool = False,
    log_y: bool = False,
    ax: AxesLike = None,
    style: StyleLike = None,
) -> tuple[Figure, Any]:
    """Each model's curve and pulls, with its χ²/ndof, p-value and ΔAIC in the legend."""
    if not comparison.datasets:
        raise HepfitError("there is nothing to draw: every fit failed")
    data = comparison.datasets.get(comparison.preferred or "")
    data = data or next(iter(comparison.datasets.values()))
    # With several variables, every model is laid out by the fitted values of the preferred one.
    x = data.expected if len(data.variables) > 1 else data.x
    with styled(style) as style:
        figure, axes = panels(ax, lower=1)
        axes = axes[:2]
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
        finish(axes[0], style, legend=handles)
    return figure, as_returned(axes)


def _summary(name: str, row: ComparedFit) -> str:
    if not row.valid:
        return f"{safe(name)} (invalid)"
    facts = chi2_text(row.chi2, row.ndof, math.nan)
    facts += [pvalue_text(row.pvalue)] if math.isfinite(row.pvalue) else []
    title = f"{safe(name)}: ΔAIC = {row.delta_aic:.1f}" if row.delta_aic >= 0 else safe(name)
    return f"{title}\n{', '.join(facts)}".strip()
