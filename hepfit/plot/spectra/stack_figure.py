"""Data over stacked simulation."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from hepfit.classify.tagging.stack_result import Stack
from hepfit.core.errors import HepfitError
from hepfit.core.intervals import count_interval
from hepfit.plot.canvas import palette
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import axis_label, capitalised, in_plural, safe
from hepfit.plot.canvas.marks import frame_ratios
from hepfit.plot.canvas.numbers import chi2_text, count_axis
from hepfit.plot.canvas.palette import FLAVOUR_COLOURS

_BAND: dict[str, Any] = {"fill": True, "fc": "none", "ec": "dimgrey", "hatch": "////", "lw": 0}
_BAND["gid"] = (None, "band")
_POINTS: dict[str, Any] = {"fmt": "ko", "ms": 4, "lw": 1.2, "zorder": 3, "gid": "data"}
_FOLDED = {
    "overflow": "Overflow in last bin",
    "underflow": "Underflow in first bin",
    "both": "Outer bins include the tails",
}


@plot_function
def stack(canvas: Canvas, result: Stack, /, *, log_y: bool | None = None) -> None:
    """Draw data as points over the stacked simulation, with their ratio below.

    The hatched band is the simulation's statistical error, with its systematic one in quadrature.

    Args:
        result: One of a run's ``stacks``; of an entry with ``variables``, one of those.
        log_y: A logarithmic y axis. By default as in the config.

    Example:
        >>> hf.plot.stack(stack, log_y=True)
    """
    if not isinstance(result, Stack):
        raise HepfitError("give one stack; of several variables, take result.variables[NAME]")
    data, total, edges = result.data, result.simulation, result.simulation.edges
    if result.lumi and "lumi" not in canvas.wishes.stated:
        canvas.style = canvas.style.model_copy(update={"lumi": result.lumi})
    usual = FLAVOUR_COLOURS if result.parts.keys() <= {*FLAVOUR_COLOURS, "other"} else {}
    usual = usual | {"other": "silver"}
    colours = palette.colours({k: part.colour or usual.get(k) for k, part in result.parts.items()})
    centres = (edges[1:] + edges[:-1]) / 2
    axes = canvas.panels(1 if data else 0)
    main = axes[0]
    per_width, y_label = count_axis(edges, total.unit, total.counted)
    handles: list[Any] = []
    top = np.zeros(len(centres))
    for name, part in result.parts.items():
        bottom, top = top, top + part.histogram.values * per_width
        look: dict[str, Any] = {
            "color": colours[name],
            "gid": name,
            "label": capitalised(safe(in_plural(part.label))),
        }
        handles.insert(0, main.stairs(top, edges, baseline=bottom, fill=True, lw=0, **look))
    down, up = np.array(result.band()) * per_width
    named = "Stat. + syst. unc." if total.variations else "Stat. unc."
    handles.append(main.stairs(top + up, edges, baseline=top - down, label=named, **_BAND))
    y, highest = top, (top + up).max()
    if data:
        low, high = np.array(count_interval(data.values, data.variances)) * per_width
        y = np.where(data.variances > 0, data.values * per_width, np.nan)
        handles.insert(0, main.errorbar(centres, y, (y - low, high - y), label="Data", **_POINTS))
        highest = max(high.max(), highest)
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
    if data and len(axes) > 1:
        _ratio(axes[1], result, data.variances > 0)
    axes[: 2 if data else 1][-1].set_xlabel(axis_label(total.label, total.unit))
    box = chi2_text(result.chi2, result.ndof, result.pvalue) if data else []
    box += ["Normalised to data"] * (result.normalise == "data")
    box += [_FOLDED[result.fold]] if result.fold else []
    canvas.finish(main, legend=handles, box=box)


def _ratio(panel: Axes, result: Stack, has_data: NDArray[np.bool_]) -> None:
    edges, expected = result.simulation.edges, result.simulation.values
    down, up = np.array(result.band()) / np.where(expected > 0, expected, np.nan)
    panel.stairs(1 + up, edges, baseline=1 - down, **_BAND)
    panel.axhline(1, color="dimgrey", linewidth=1)
    ratio = np.where(has_data, result.ratio, np.nan)
    centres = (edges[1:] + edges[:-1]) / 2
    panel.errorbar(centres, ratio, np.abs(result.ratio_interval - ratio), **_POINTS)
    ends = np.array([result.ratio_interval, [1 - down, 1 + up]])
    precise = np.ptp(ends, axis=1, keepdims=True) < 0.5 * ratio
    frame_ratios(panel, [ratio, *np.concatenate(np.where(precise, ends, np.nan))], "Data /\nsim.")
