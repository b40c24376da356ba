"""Marks that several plots of distributions share."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import Collection
from matplotlib.colorbar import Colorbar
from matplotlib.container import ErrorbarContainer
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from hepfit.core.intervals import count_interval
from hepfit.core.results import Floats
from hepfit.plot.canvas.palette import COLOURS
from hepfit.plot.canvas.ticks import label_log_ticks, label_plainly

HATCHED: dict[str, Any] = {"fc": "none", "hatch": "////", "lw": 0}


def systematic_entry(name: Any = "systematic") -> Patch:
    """The legend's entry for bands that are drawn ``HATCHED``."""
    return Patch(ec="grey", label="Syst. unc.", gid=name, **HATCHED)


def draw_counts(
    ax: Axes, edges: Floats, values: Floats, variances: Floats, label: str
) -> ErrorbarContainer:
    """The bins that hold anything, as points with Poisson bars (√Σw² if weighted)."""
    low, high = count_interval(values, variances)
    y = np.where(variances > 0, values, np.nan)
    centres = (edges[1:] + edges[:-1]) / 2
    return ax.errorbar(centres, y, (y - low, high - y), fmt="ko", ms=4, lw=1.2, label=label)


def shade(
    ax: Axes, windows: Sequence[Any], span: Any, kind: Literal["Not fitted", "Blinded"]
) -> list[Any]:
    """Shade the parts of these windows within ``span``; returns the legend's handle, if any."""
    colour = "#dcdcdc" if kind == "Blinded" else "#f0f0f0"
    drawn = [
        ax.axvspan(low, high, color=colour, lw=0, zorder=0, gid=(None, None, kind))
        for low, high in np.clip(np.reshape(windows, (-1, 2)), *span)
        if low < high
    ]
    # Outlined, since the legend may lie on the shade itself.
    return [Patch(fc=colour, ec="0.5", lw=0.8, label=kind, gid=(None, None, kind))] if drawn else []


def label_panel(ax: Axes, label: str) -> None:
    """The title and ticks of a lower panel."""
    ax.set_ylabel(label, loc="center", fontsize="medium")
    if ax.get_yscale() == "linear":
        ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10], min_n_ticks=3))


def colour_bar(ax: Axes, mesh: Collection, label: str, **look: Any) -> Colorbar:
    bar = ax.figure.colorbar(mesh, ax=ax, label=label, pad=0.02, **look)
    # The power of ten starts over the bar, clear of the energy above the panel's corner.
    bar.ax.yaxis.set_offset_position("left")
    if bar.ax.get_yscale() == "log":
        label_log_ticks(bar.ax.yaxis)
    label_plainly(bar.ax.yaxis)
    return bar


def name_ticks(ax: Axes, places: Any, names: Sequence[str]) -> None:
    """Names along the x axis, slanted if they would otherwise touch."""
    ax.set_xticks(places, names)
    ax.set_xticks([], minor=True)
    labels = ax.get_xticklabels()
    widths = np.array([label.get_window_extent().width for label in labels])
    # The layout is yet to come, and a colour bar or long names on the y axis narrow the panel.
    if ((widths[1:] + widths[:-1]) / 2 > 0.7 * ax.bbox.width / max(len(names), 1)).any():
        for label in labels:
            label.set(rotation=45, horizontalalignment="right", rotation_mode="anchor")


def spans_decades(ratios: Sequence[Floats]) -> bool:
    """Whether these ratios and 1 are too far apart for a linear scale."""
    low, high = _ends(ratios)
    return high > 30 * low > 0


def _ends(ratios: Sequence[Floats]) -> tuple[float, float]:
    seen = np.concatenate([np.ones(1), *ratios])
    return float(seen[np.isfinite(seen)].min()), float(seen[np.isfinite(seen)].max())


def frame_ratios(ax: Axes, ratios: Sequence[Floats], label: str, log: bool | None = None) -> None:
    """Scale a lower panel to these ratios and to 1. Several panels should agree on ``log``."""
    low, high = _ends(ratios)
    if spans_decades(ratios) if log is None else log:
        ax.set(yscale="log", ylim=(low / 1.5, high * 1.5))
    else:
        margin = max(0.18 * (high - low), 0.02)
        ax.set_ylim(low - margin if low < 0 else max(low - margin, 0), high + margin)
    label_panel(ax, label)


def gaussian_density(z: Floats) -> Floats:
    return np.exp(-0.5 * z**2) / math.sqrt(2 * math.pi)


def draw_pulls(ax: Axes, pulls: Floats, label: str, counted: str) -> list[Any]:
    """A histogram of pulls under a unit Gaussian of the same area; returns the legend's handles."""
    pulls = pulls[np.isfinite(pulls)]
    reach = max(4.0, float(np.abs(pulls).max(initial=0)) * 1.05)
    finest = max(1.0 if len(pulls) < 30 else 0.5 if len(pulls) < 500 else 0.25, reach / 30)
    width = 2.0 ** math.ceil(math.log2(finest))
    bins = math.ceil(reach / width)
    edges = np.linspace(-bins * width, bins * width, 2 * bins + 1, dtype=np.float64)
    counts = np.histogram(pulls, edges)[0].astype(np.float64)
    z = np.linspace(-5, 5, 201)
    # A bin much wider than the Gaussian holds all of it, and no more.
    height = len(pulls) * min(width, 2.5) * gaussian_density(z)
    handles: list[Any] = [draw_counts(ax, edges, counts, counts, label)]
    handles += ax.plot(z, height, c=COLOURS[0], label="Unit Gaussian")
    top = max(height.max(), count_interval(counts, counts)[1].max())
    ax.set(xlim=edges[[0, -1]], ylim=(0, 1.05 * top), ylabel=f"{counted} / {width:g}")
    return handles
