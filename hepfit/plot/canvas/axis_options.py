"""Scales, ranges, titles and guide lines, as the options state them."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.ticker import FixedLocator

from hepfit.plot.canvas.drawn_points import drawn_points, is_covered
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.marks import label_panel
from hepfit.plot.canvas.ticks import label_log_ticks
from hepfit.plot.canvas.wishes import Wishes

_NAMED_AXIS = "this axis shows names or cells, not a scale"
_NOT_POSITIVE = "a logarithmic axis needs values above 0"


def frame(main: Axes, lower: Sequence[Axes], wishes: Wishes, has_lost_curves: bool = False) -> None:
    """Scales and ranges. The y range closes in on what is left to see, unless it is stated."""
    options = wishes.options
    before = main.get_xlim()
    set_x(main, wishes)
    _set_axis(main, "y", "y", options.log_y, None, wishes)
    if has_lost_curves or (options.x_range and main.get_xlim() != before):
        _close_in(main)
    _set_axis(main, "y", "y", None, options.y_range, wishes)
    logs, ranges = (_for_each(key, lower, wishes) for key in ("log_ratio", "ratio_range"))
    for panel, log, ends in zip(lower, logs, ranges, strict=True):
        _set_axis(panel, "y", "ratio", log, ends, wishes)
        if log is not None:
            label_panel(panel, panel.get_ylabel())
        _point_to_outliers(panel)
    for mesh in main.collections:
        if mesh.colorbar is not None:
            _set_colours(mesh, wishes)


def set_x(ax: Axes, wishes: Wishes) -> None:
    _set_axis(ax, "x", "x", wishes.options.log_x, wishes.options.x_range, wishes)


def entitle(main: Axes, lower: Sequence[Axes], wishes: Wishes) -> None:
    options = wishes.options
    counted, per, width = main.get_ylabel().partition(" / ")
    if options.counted is not None and per and "(" not in counted:
        main.yaxis.label.set_text(safe(options.counted) + per + width)
        wishes.grant("counted")
    bars = [mesh.colorbar.ax for mesh in main.collections if mesh.colorbar is not None]
    ratio_labels = _for_each("ratio_label", lower, wishes)
    for key, axis, text in [
        ("x_label", [main, *lower][-1].xaxis, options.x_label),
        ("y_label", main.yaxis, options.y_label),
        *(("z_label", bar.yaxis, options.z_label) for bar in bars),
        *(("ratio_label", ax.yaxis, own) for ax, own in zip(lower, ratio_labels, strict=True)),
    ]:
        if text is not None:
            axis.label.set_text("\n".join(map(safe, text.splitlines())))
            wishes.grant(key)


def draw_guides(main: Axes, lower: Sequence[Axes], wishes: Wishes) -> None:
    """Call it before the legend is placed, which then keeps off them."""
    for guide in wishes.options.guides:
        look: dict[str, Any] = {"c": guide.colour, "ls": guide.line, "lw": 1.2, "zorder": 1.5}
        text: dict[str, Any] = {"c": guide.colour, "size": "small", "textcoords": "offset points"}
        label = safe(guide.label)
        if guide.x is not None:
            wishes.grant("guides", "x")
            if min(main.get_xlim()) <= guide.x <= max(main.get_xlim()):
                height = _free_place(main, 0, guide.x)
                main.plot([guide.x] * 2, main.get_ylim(), scalex=False, scaley=False, **look)
                for panel in lower:
                    panel.axvline(guide.x, **look)
                end = guide.x, height
                main.annotate(label, end, (-2, 0), rotation=90, ha="right", va="top", **text)
            continue
        name = "y" if guide.ratio is None else "ratio"
        y = getattr(guide, name)
        for panel in [main] if name == "y" else lower:
            wishes.grant("guides", name)
            if getattr(wishes.options, f"{name}_range") is None and not is_covered(panel):
                _bring_into_view(panel, y)
            end = _free_place(panel, 1, y), y
            panel.plot(panel.get_xlim(), [y] * 2, scalex=False, scaley=False, **look)
            panel.annotate(label, end, (0, 2), ha="right", va="bottom", **text)


def _bring_into_view(ax: Axes, y: float) -> None:
    scale = ax.yaxis.get_transform()
    low, high, place = scale.transform(np.array([*ax.get_ylim(), y]))
    if low < high and not low <= place <= high and (y > 0 or ax.get_yscale() != "log"):
        margin = 0.08 * (max(high, place) - min(low, place))
        ends = (place - margin, high) if place < low else (low, place + margin)
        ax.set_ylim(*scale.inverted().transform(np.array(ends)))


def _free_place(ax: Axes, across: int, value: float) -> float:
    """Where a guide's label ends: as far up or right along the line as it covers least."""
    to_panel, middle = ax.transData + ax.transAxes.inverted(), np.full(2, 0.5)
    spot = to_panel.inverted().transform(middle)
    spot[across] = value
    points = drawn_points(ax)
    beside = (points[:, across] - to_panel.transform(spot)[across]) * (1 if across else -1)
    near = points[(beside > 0) & (beside < 0.06), 1 - across]
    ends = np.linspace(0.96, 0.26, 8)
    middle[1 - across] = min(ends, key=lambda end: np.sum(np.abs(near - end + 0.09) < 0.12))
    return float(to_panel.inverted().transform(middle)[1 - across])


def _for_each(key: str, lower: Sequence[Axes], wishes: Wishes) -> list[Any]:
    """An option's value for each lower panel."""
    value = getattr(wishes.options, key)
    if not isinstance(value, list):
        return [value] * len(lower)
    if len(value) == len(lower):
        return value
    if lower:
        wishes.refuse(f"give one value, or a list of {len(lower)}: one for each lower panel", key)
    return [None] * len(lower)


def _set_axis(
    ax: Axes, which: Literal["x", "y"], name: str, log: bool | None, ends: Any, wishes: Wishes
) -> None:
    axis, log_key, range_key = getattr(ax, f"{which}axis"), f"log_{name}", f"{name}_range"
    if isinstance(axis.get_major_locator(), FixedLocator):
        for key in (log_key, range_key):
            wishes.refuse(_NAMED_AXIS, key)
        return
    low, high = getattr(ax, f"get_{which}lim")()
    if log is not None and log != (axis.get_scale() == "log"):
        values = drawn_points(ax, in_data=True)[:, "xy".index(which)]
        positive = values[(values > 0) & np.isfinite(values)]
        # Where half of an axis is negative, as for pulls, a log scale would hide that half.
        if log and (not len(positive) or (low < -0.3 * high and not (ends and ends[0]))):
            wishes.refuse(_NOT_POSITIVE, log_key)
            log = None
        else:
            if log and low <= 0:
                low = max(positive.min() / 1.5, 1e-6 * high)
            elif not log and which == "y" and name != "ratio":
                low, high = 0, min(high, 1.05 * positive.max(initial=high / 2))
            # A logarithmic axis must never have an end at 0.
            ax.set(**{f"{which}scale": "linear"})
            ax.set(**{f"{which}lim": (low, high)})
            ax.set(**{f"{which}scale": "log" if log else "linear"})
    if log is not None:
        wishes.grant(log_key)
    if ends is not None:
        low, high = (
            own if end is None else end for own, end in zip((low, high), ends, strict=True)
        )
        if axis.get_scale() == "log" and low <= 0:
            wishes.refuse(f"{_NOT_POSITIVE}: start higher, or set {log_key} to false", range_key)
        elif low >= high:
            wishes.refuse(f"it would go from {low:g} down to {high:g}: give both ends", range_key)
        else:
            ax.set(**{f"{which}lim": (low, high)})
            wishes.grant(range_key)


def _point_to_outliers(ax: Axes) -> None:
    """A point beyond a lower panel's range leaves an open triangle at the edge."""
    low, high = ax.get_ylim()
    for line in [line for line in ax.lines if line.get_marker() in line.filled_markers]:
        x, y = np.asarray(line.get_xydata()).T
        for is_out, height, marker in ((y > high, 0.93, "^"), (y < low, 0.07, "v")):
            if is_out.any():
                look: dict[str, Any] = {"c": line.get_color(), "mfc": "none", "ms": 6}
                look |= {"transform": ax.get_xaxis_transform(), "scalex": False, "scaley": False}
                ax.plot(x[is_out], np.full(is_out.sum(), height), marker, **look)


def _close_in(ax: Axes) -> None:
    x, y = drawn_points(ax).T
    y = y[(x >= 0) & (x <= 1) & np.isfinite(y)].clip(0, 1)
    if len(y) and np.ptp(y) > 0 and not any(mesh.colorbar for mesh in ax.collections):
        margin = 0.08 * np.ptp(y)
        low = 0 if ax.get_ylim()[0] == 0 else max(y.min() - margin, 0)
        corners = [(0, low), (0, min(y.max() + margin, 1))]
        ax.set_ylim(*(ax.transAxes - ax.transData).transform(corners)[:, 1])


def _set_colours(mesh: Any, wishes: Wishes) -> None:
    log, ends = wishes.options.log_z, wishes.options.z_range
    if log is None and ends is None:
        return
    log = isinstance(mesh.norm, LogNorm) if log is None else log
    low, high = mesh.get_clim()
    if log and low <= 0:
        values = np.ma.masked_invalid(mesh.get_array()).compressed()
        low = low if (values < 0).any() else values[values > 0].min(initial=high / 10)
    ends = ends or (None, None)
    low, high = (own if end is None else end for own, end in zip((low, high), ends, strict=True))
    is_possible = low < high and not (log and low <= 0)
    for key in ("log_z", "z_range"):
        if is_possible:
            wishes.grant(key)
        else:
            wishes.refuse(_NOT_POSITIVE if low < high else "give both ends, from low to high", key)
    if is_possible:
        mesh.set_norm((LogNorm if log else Normalize)(low, high))
        if log:
            label_log_ticks(mesh.colorbar.ax.yaxis)
