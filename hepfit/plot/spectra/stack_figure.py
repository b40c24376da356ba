"""Data over stacked simulation."""

from typing import Any

import numpy as np

from hepfit.classify.tagging.stack_result import Stack
from hepfit.core.intervals import count_interval
from hepfit.plot.canvas import palette
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import axis_label, capitalised, in_plural, safe
from hepfit.plot.canvas.marks import frame_ratios
from hepfit.plot.canvas.numbers import chi2_text, count_axis
from hepfit.plot.canvas.palette import FLAVOUR_COLOURS

_BAND: dict[str, Any] = {"fill": True, "fc": "none", "ec": "dimgrey", "hatch": "////", "lw": 0}
_POINTS: dict[str, Any] = {"fmt": "ko", "ms": 4, "lw": 1.2, "zorder": 3}


@plot_function
def stack(canvas: Canvas, result: Stack, /, *, log_y: bool | None = None) -> None:
    """Data as points over the stack and its statistical band, with their ratio below."""
    data, total, edges = result.data, result.simulation, result.data.edges
    usual = FLAVOUR_COLOURS if result.parts.keys() <= {*FLAVOUR_COLOURS, "other"} else {}
    usual = usual | {"other": "silver"}
    colours = palette.colours({k: part.colour or usual.get(k) for k, part in result.parts.items()})
    centres = (edges[1:] + edges[:-1]) / 2
    axes = canvas.panels(1)
    main = axes[0]
    per_width, y_label = count_axis(edges, data.unit, data.counted)
    handles: list[Any] = []
    top = np.zeros(len(centres))
    for name, part in result.parts.items():
        bottom, top = top, top + part.histogram.values * per_width
        look: dict[str, Any] = {
            "color": colours[name],
            "label": capitalised(safe(in_plural(part.label))),
        }
        handles.insert(0, main.stairs(top, edges, baseline=bottom, fill=True, lw=0, **look))
    error = np.sqrt(total.variances) * per_width
    handles.append(
        main.stairs(top + error, edges, baseline=top - error, label="Stat. unc.", **_BAND)
    )
    low, high = np.array(count_interval(data.values, data.variances)) * per_width
    y = np.where(data.variances > 0, data.values * per_width, np.nan)
    handles.insert(0, main.errorbar(centres, y, (y - low, high - y), label="Data", **_POINTS))
    highest = max(high.max(), (top + error).max())
    if result.log_y if log_y is None else log_y:
        # Down to where the lowest part shows, but no deeper than a hundredth of an entry.
        seen = np.r_[
            y, top, *(p.histogram.values * per_width for p in [*result.parts.values()][:1])
        ]
        lowest = max(seen[seen > 0].min(initial=highest), 0.03 * per_width.min())
        main.set(yscale="log", ylim=(min(lowest, highest / 10) / 3, highest * 1.5))
    else:
        main.set_ylim(0, highest * 1.05)
    main.set(xlim=edges[[0, -1]], ylabel=y_label)
    for panel in axes[1:2]:
        relative = np.sqrt(total.variances) / np.where(total.values > 0, total.values, np.nan)
        panel.stairs(1 + relative, edges, baseline=1 - relative, **_BAND)
        panel.axhline(1, color="dimgrey", linewidth=1)
        ratio = np.where(data.variances > 0, result.ratio, np.nan)
        panel.errorbar(centres, ratio, np.abs(result.ratio_interval - ratio), **_POINTS)
        precise = np.ptp(result.ratio_interval, axis=0) < 0.5 * ratio
        ends = np.where(precise, result.ratio_interval, np.nan)
        frame_ratios(panel, [ratio, *ends], "Data /\nsim.")
    axes[:2][-1].set_xlabel(axis_label(data.label, data.unit))
    box = chi2_text(result.chi2, result.ndof, result.pvalue)
    box += ["Normalised to data"] * (result.normalise == "data")
    canvas.finish(main, legend=handles, box=box)
