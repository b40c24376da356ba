"""A fit's data, curve and lower panel, drawn onto given axes."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from matplotlib.axes import Axes

from hepfit.core.results import Floats
from hepfit.fitting.fit_records import Dataset, Sign
from hepfit.plot.canvas.labels import axis_label, safe
from hepfit.plot.canvas.marks import label_panel, shade
from hepfit.plot.canvas.numbers import per_bin
from hepfit.plot.canvas.palette import COLOURS

Panel = Literal["pull", "residual", "ratio", "subtracted", "none"]

# The darker ones first, since a thin broken line in a pale colour fades in print.
CURVE_COLOURS = tuple(COLOURS[index] for index in (0, 1, 3, 6, 4, 5, 2))
# Past these numbers, markers shrink, and then bars are left out and markers become pixels.
_CROWDED, _SWARM = 150, 2000


def abscissa(data: Dataset) -> Floats:
    """With several variables, the points are laid out by their fitted values."""
    return data.expected if len(data.variables) > 1 else data.x


def draw_points(
    ax: Axes, data: Dataset, y: Floats, low: Floats, high: Floats, label: str = ""
) -> Any:
    """Markers with bars: black where the fit used them, hollow where it did not."""
    x, count = abscissa(data), len(data.x)
    is_even = data.kind == "counts" and data.bin_width and (data.per_width == 1).all()
    with_x_bars = len(data.variables) == 1 and not is_even
    x_bars = np.abs([x - data.x_low, data.x_high - x])
    y_bars = np.nan_to_num(np.abs([y - low, high - y]))
    size = 4.5 if count <= _CROWDED else 2.5 if count <= _SWARM else 1
    handles: list[Any] = []
    for chosen, colour, face in ((data.used > 0, "black", "black"), (data.used == 0, "0.4", "w")):
        if (rows := chosen & np.isfinite(y)).any() or not handles:
            y_error, x_error = (
                bars[:, rows] if wanted and count <= _SWARM and (bars > 0).any() else None
                for bars, wanted in ((y_bars, True), (x_bars, with_x_bars))
            )
            look: dict[str, Any] = {"fmt": "o", "c": colour, "mfc": face, "ms": size}
            look["zorder"] = 3 if count <= _SWARM else 0.5
            look |= {"lw": size / 4, "rasterized": count > _SWARM, "label": label, "gid": "data"}
            handles.append(ax.errorbar(x[rows], y[rows], y_error, x_error, **look))
    return handles[0]


def draw_data(ax: Axes, data: Dataset, label: str, log_y: bool) -> Any:
    y, low, high = (values * data.per_width for values in (data.y, data.y_low, data.y_high))
    return draw_points(ax, data, np.where(y > 0, y, np.nan) if log_y else y, low, high, label)


def shade_windows(ax: Axes, data: Dataset) -> list[Any]:
    """Shade what the fit left out, and return a legend handle for each kind of window."""
    excluded = shade(ax, data.exclude, data.range, "Not fitted")
    return excluded + shade(ax, data.blind, data.range, "Blinded")


def frame(axes: list[Axes], data: Dataset, log_x: bool, log_y: bool) -> None:
    """Scales, limits and labels. Call it once everything is drawn on the main panel."""
    main = axes[0]
    y_label = safe(data.y_label)
    if data.kind == "counts":
        y_label = per_bin(data.y_label or "Events", data.bin_width, data.unit)
    main.set_ylabel(y_label or {"efficiency": "Efficiency", "points": "y"}[data.kind])
    if len(data.variables) > 1:
        axes[-1].set_xlabel(f"Fitted {main.get_ylabel()}")
    else:
        axes[-1].set_xlabel(axis_label(data.label or data.variables[0], data.unit))

    x = abscissa(data)
    x_span: list[Any] = [x] if len(data.variables) > 1 else [data.x_low, data.x_high, data.range]
    main.set_xscale("log" if log_x else "linear")
    set_span(main, "x", np.concatenate(x_span), 0.03 if data.edges is None else 0)

    scale = data.per_width
    fitted = data.expected * scale if data.curve is None else data.curve.y
    shown = np.concatenate([data.y_low * scale, data.y_high * scale])
    if log_y:
        main.set_yscale("log")
        positive = (data.y * scale)[data.y > 0]
        shown = np.r_[shown, positive]
        shown = shown[shown >= positive.min(initial=np.inf) / 6]
    else:
        shown = np.r_[shown, data.y * scale]
    if np.isfinite(shown).any():
        # A curve that runs away, as a failed fit's may, must not squeeze the data flat.
        low, high = np.nanmin(shown), np.nanmax(shown)
        reach = (low, 30 * high) if log_y else (2 * low - high, 2 * high - low)
        shown = np.r_[shown, np.clip(fitted, *reach)]
        if log_y and data.curve:
            # The top of each part is in view, unless the part is all but absent.
            tops = np.array([part.max() for part in data.curve.components.values()])
            shown = np.r_[shown, tops[tops > low / 1e4] / 5]
    set_span(main, "y", shown, 0.05)
    if data.kind != "points" and not log_y and not (shown < 0).any():
        main.set_ylim(bottom=0)


def set_span(ax: Axes, name: Literal["x", "y"], values: Floats, margin: float) -> None:
    """Limits that hold those of the values that the axis's scale can show."""
    axis = getattr(ax, f"{name}axis")
    values = values[np.isfinite(values) & ((values > 0) | (axis.get_scale() != "log"))]
    if len(values) and values.min() < values.max():
        scale = axis.get_transform()
        ends = scale.transform(np.array([values.min(), values.max()]))
        ends = scale.inverted().transform(ends + np.array([-1, 1]) * margin * np.ptp(ends))
        ax.set(**{f"{name}lim": ends})


def draw_panel(ax: Axes, data: Dataset, panel: Panel, sign: Sign, colour: str, band: bool) -> None:
    """Pulls, residuals or the ratio of the data to the model, with the model's own error."""
    x, order = abscissa(data), np.argsort(abscissa(data))
    shade_windows(ax, data)
    if panel == "pull":
        if data.edges is None:
            draw_points(ax, data, data.pulls, data.pulls, data.pulls)
        else:
            ax.stairs(np.nan_to_num(data.pulls), data.edges, fill=True, color=colour, zorder=2)
        frame_pulls(ax, data.pulls, sign)
        return
    with np.errstate(divide="ignore", invalid="ignore"):
        if panel == "ratio":
            level, factor, label = (
                1,
                1 / np.where(data.expected, data.expected, np.nan),
                "Data / fit",
            )
        else:
            flip = 1 if sign == "data-model" else -1
            level, factor, label = 0, flip * data.per_width, _difference(sign)
        y, *ends = (level + (v - data.expected) * factor for v in (data.y, data.y_low, data.y_high))
    low, high = np.minimum(*ends), np.maximum(*ends)
    draw_points(ax, data, y, low, high)
    if band and len(data.variables) == 1:
        error = np.abs(data.expected_error * factor)[order]
        x = x[order]
        if data.edges is not None:
            x, error = np.repeat(data.edges, 2)[1:-1], np.repeat(error, 2)
        ax.fill_between(x, level - error, level + error, color=colour, alpha=0.3, lw=0)
    ax.axhline(level, c=colour, lw=1.2)
    # Every marker is in view, but not the longest bars: where little is expected they are huge.
    sizes = [np.abs(v[np.isfinite(v)] - level) for v in (y, np.r_[low, high])]
    reach = 1.15 * max(sizes[0].max(initial=0), np.quantile(np.r_[sizes[1], 0], 0.9)) or 1
    never_negative = panel == "ratio" and not (y < 0).any()
    ax.set_ylim(max(level - reach, -0.1 * reach if never_negative else -np.inf), level + reach)
    label_panel(ax, label)


def draw_subtracted(
    ax: Axes, data: Dataset, background: Mapping[str, Floats], texts: Mapping[str, str]
) -> None:
    """The data minus the ``background`` parts, with the data's own bars, and the other parts."""
    assert data.curve is not None
    shade_windows(ax, data)
    below = sum(background.values())
    y, low, high = ((own - below) * data.per_width for own in (data.y, data.y_low, data.y_high))
    draw_points(ax, data, y, low, high)
    rest = data.curve.y - sum(data.curve.components[name] for name in background)
    ax.plot(data.curve.x, rest, c=COLOURS[0], gid="fit", zorder=2.5)
    ax.axhline(0, c="black", lw=1)
    set_span(ax, "y", np.r_[low, high, y, rest, 0], 0.08)
    name, *others = background
    label_panel(ax, f"Data −\n{'bkg.' if others else safe(texts.get(name, name))}")


def frame_pulls(ax: Axes, pulls: Floats, sign: Sign) -> None:
    reach = max(3.0, float(np.abs(pulls[np.isfinite(pulls)]).max(initial=0))) * 1.15
    ax.set_ylim(-reach, reach)
    ax.axhline(0, c="black", lw=1)
    for level in (-2, 2) if reach < 15 else ():
        ax.axhline(level, c="0.5", lw=0.8, ls=":")
    label_panel(ax, rf"$\dfrac{{\mathregular{{{_difference(sign)}}}}}{{\sigma}}$")


def pull_label(sign: Sign) -> str:
    return f"Pull: ({_difference(sign).lower()}) / σ"


def _difference(sign: Sign) -> str:
    return "Data − fit" if sign == "data-model" else "Fit − data"
