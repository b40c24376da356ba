"""How the ticks of an axis read."""

import math
from collections.abc import Callable
from typing import Any

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import (
    Formatter,
    FuncFormatter,
    LogFormatterSciNotation,
    LogLocator,
    ScalarFormatter,
)

from hepfit.plot.canvas.numbers import typeset


def label_ticks(panel: Axes, is_own: bool) -> None:
    for axis in (panel.xaxis, panel.yaxis):
        if axis.get_scale() == "log" and axis.isDefault_majfmt:
            label_log_ticks(axis)
        elif is_own:
            label_plainly(axis)
    # The axis's power of ten sits where a right-aligned title ends.
    formatter = panel.xaxis.get_major_formatter()
    formatter.set_locs(list(panel.xaxis.get_majorticklocs()))
    if panel.get_xlabel() and formatter.get_offset():
        panel.xaxis.label.set_x(min(panel.xaxis.label.get_position()[0], 0.86))


def label_plainly(axis: Axis) -> None:
    if type(axis.get_major_formatter()) is ScalarFormatter:
        axis.set_major_formatter(_PlainTicks(useMathText=False))


class _PlainTicks(ScalarFormatter):
    """Typesets only the power of ten: parsing every tick as a formula is slow."""

    def get_offset(self) -> str:
        return typeset(super().get_offset().replace("−", "-")).removeprefix("1")


def keep_labels_apart(upper: Axes, under: Axes) -> None:
    """Where two panels' labels would touch, the upper panel's lowest goes. It needs the layout."""
    ends = []
    for ax, pick in ((upper, min), (under, max)):
        low, high = ax.get_ylim()
        slack = 1e-9 * max(abs(low), abs(high)) if ax.get_yscale() == "linear" else 1e-9 * low
        ticks = [
            tick for tick in ax.yaxis.get_majorticklocs() if low - slack <= tick <= high + slack
        ]
        if not ticks:
            return
        ends.append((pick(ticks), ax.get_yaxis_transform().transform((0, pick(ticks)))[1]))
    (lowest, above), (_, below) = ends
    size = under.yaxis.get_major_ticks(1)[0].label1.get_fontproperties().get_size_in_points()
    if above - below < size * under.figure.dpi / 72:
        _label_only(upper.yaxis, lambda value: value != lowest)


def unlabel_above(axis: Axis, most: float) -> None:
    _label_only(axis, lambda value: value <= most * (1 + 1e-9))


def _label_only(axis: Axis, is_labelled: Callable[[float], bool]) -> None:
    def bounded(formatter: Formatter) -> FuncFormatter:
        def label(value: float, position: int) -> str:
            formatter.set_locs(list(axis.get_majorticklocs()))
            return formatter(value, position) if is_labelled(value) else ""

        return FuncFormatter(label)

    axis.set_major_formatter(bounded(axis.get_major_formatter()))
    axis.set_minor_formatter(bounded(axis.get_minor_formatter()))


def label_log_ticks(axis: Axis) -> None:
    """1, 10, 10², and 2, 5, 20 in between where the axis is short; never 2×10⁰."""

    def decades() -> float:
        return float(abs(math.log10(axis.get_view_interval()[1] / axis.get_view_interval()[0])))

    def major(value: float, _: Any) -> str:
        plain = value in (1, 10) or (decades() < 2 and 1e-3 <= value <= 1e4)
        return f"{value:g}" if plain else LogFormatterSciNotation()(value)

    def minor(value: float, _: Any) -> str:
        first_digit = int(f"{value:e}"[0])
        crowded = decades() >= 2 or (decades() > 0.6 and first_digit not in (2, 5))
        return "" if crowded else major(value, None)

    axis.set_major_locator(LogLocator(numticks=12))
    axis.set_minor_locator(LogLocator(subs="auto", numticks=12))
    axis.set_major_formatter(FuncFormatter(major))
    axis.set_minor_formatter(FuncFormatter(minor))
