"""What all plots share: the style, the figure and its panels, and the finishing touches."""

import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import (
    Formatter,
    FuncFormatter,
    LogFormatterSciNotation,
    LogLocator,
    ScalarFormatter,
)

from hepfit.core.errors import HepfitError
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.numbers import typeset
from hepfit.plot.canvas.placement import annotate
from hepfit.plot.canvas.style import COLOURS, Style, StyleLike, as_style

__all__ = [
    "COLOURS",
    "AxesLike",
    "as_returned",
    "axis_label",
    "finish",
    "label_log_ticks",
    "new_figure",
    "panels",
    "safe",
    "styled",
]

FLAVOUR_COLOURS = {"b": "#1f77b4", "c": "#ff7f0e", "light": "#2ca02c", "tau": "#7c5295"}
LINE_STYLES = ("-", "--", ":", "-.")

AxesLike = Axes | Sequence[Axes] | None

# An experiment's sheet gives the ticks and label positions. Sizes are the same for all, so
# that one layout serves every style.
_SIZES: dict[str, Any] = {
    "figure.figsize": (8.0, 6.4),
    "figure.dpi": 100,
    "figure.autolayout": False,
    "figure.constrained_layout.use": False,
    "savefig.dpi": 130,
    "savefig.bbox": "standard",
    "savefig.transparent": False,
    "font.size": 16,
    "axes.labelsize": 18,
    "axes.titlesize": 16,
    "axes.labelpad": 5,
    "axes.linewidth": 1.2,
    "axes.grid": False,
    "axes.axisbelow": False,
    "axes.autolimit_mode": "data",
    "axes.xmargin": 0.05,
    "axes.ymargin": 0.05,
    "axes.unicode_minus": True,
    "axes.prop_cycle": mpl.rcsetup.cycler(color=COLOURS),
    "axes.formatter.limits": (-4, 6),
    "axes.formatter.min_exponent": 0,
    "axes.formatter.use_mathtext": True,
    "axes.formatter.useoffset": False,
    "legend.fontsize": 14,
    "legend.title_fontsize": 14,
    "legend.frameon": False,
    "legend.handlelength": 1.8,
    "legend.labelspacing": 0.3,
    "legend.borderpad": 0,
    "lines.linewidth": 2,
    "lines.markersize": 5,
    "lines.markeredgewidth": 1,
    "patch.linewidth": 1,
    "errorbar.capsize": 0,
    # Hinting joins the dot of a subscript i to its stem.
    "text.hinting": "no_hinting",
    "pdf.fonttype": 42,
    "svg.hashsalt": "hepfit",
} | {
    f"{axis}tick.{key}": value
    for axis in "xy"
    for key, value in [
        ("labelsize", 16),
        ("major.size", 9),
        ("minor.size", 4.5),
        ("major.width", 1.1),
        ("minor.width", 0.9),
        ("major.pad", 6),
        ("minor.pad", 6),
    ]
}

_detached = ContextVar("detached", default=False)
_users_settings: ContextVar[dict[Any, Any]] = ContextVar("users_settings")


@cache
def _settings(experiment: str | None) -> dict[Any, Any]:
    import mplhep
    from matplotlib.font_manager import get_font_names

    name = {"LHCb": "LHCb2", None: "ROOT"}.get(experiment, experiment)
    sheet: Any = mpl.RcParams(mpl.rcParamsDefault | getattr(mplhep.style, str(name)) | _SIZES)
    # Fonts that come with the libraries, so that a plot looks the same on every machine.
    installed = get_font_names()
    shipped = "STIXGeneral" if experiment == "LHCb" else "TeX Gyre Heros"
    font = shipped if shipped in installed else "DejaVu Sans"
    sheet["font.family"] = [font, "DejaVu Sans"]
    sheet["mathtext.fontset"], sheet["mathtext.default"] = "custom", "it"
    sheet["mathtext.fallback"] = "stix" if experiment == "LHCb" else "stixsans"
    faces = {"rm": "", "sf": "", "cal": ":italic", "it": ":italic", "bf": ":bold"}
    sheet.update({f"mathtext.{face}": font + variant for face, variant in faces.items()})
    return {key: sheet[key] for key in sheet if not key.startswith(("backend", "interactive"))}


def _current(keys: Iterable[Any]) -> dict[Any, Any]:
    return {key: mpl.rcParams[key] for key in keys}


class StyledFigure(Figure):
    """Keeps its style when it is drawn later: matplotlib reads rcParams only then."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._settings: Any = _current(_settings(None))

    def draw(self, renderer: Any) -> None:
        with mpl.rc_context(self._settings):
            super().draw(renderer)

    def get_tightbbox(self, *args: Any, **kwargs: Any) -> Any:
        with mpl.rc_context(self._settings):
            return super().get_tightbbox(*args, **kwargs)

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        with mpl.rc_context(self._settings):
            super().savefig(*args, **kwargs)


@contextmanager
def styled(style: StyleLike, detached: bool = False) -> Iterator[Style]:
    """Build a plot inside this. ``detached`` figures stay unknown to pyplot."""
    style = as_style(style)
    settings = _settings(style.experiment)
    before = _current(settings)
    detaching = _detached.set(detached or _detached.get())
    keeping = _users_settings.set(_users_settings.get(before))
    # Not rc_context: it would also undo the interactive mode that a notebook's first figure sets.
    mpl.rcParams.update(settings)
    try:
        yield style
    finally:
        mpl.rcParams.update(before)
        _detached.reset(detaching)
        _users_settings.reset(keeping)


def new_figure(size: tuple[float, float] | None = None) -> Figure:
    """An empty figure in the current style, for layouts that ``panels`` does not give."""
    if _detached.get():
        return StyledFigure(figsize=size, layout="constrained")
    from matplotlib import pyplot

    return pyplot.figure(FigureClass=StyledFigure, figsize=size, layout="constrained")


def panels(ax: AxesLike, lower: int = 0) -> tuple[Figure, list[Axes]]:
    """A new figure: a main panel, and ``lower`` small ones on its x axis.

    Given the user's axes, returns those, however few, and draws in the user's rcParams.
    """
    if ax is not None:
        mpl.rcParams.update(_users_settings.get())
        axes = list(np.ravel(np.array(ax, dtype=object)))
        if not axes or not all(isinstance(item, Axes) for item in axes):
            raise HepfitError("ax must be matplotlib axes, or a list of them")
        root: Any = axes[0].get_figure(root=True)
        return root, axes
    width, height = mpl.rcParams["figure.figsize"]
    figure = new_figure((width, height + 1.4 * lower))
    grid = figure.subplots(1 + lower, sharex=True, squeeze=False, height_ratios=[3.6] + [1] * lower)
    layout: Any = figure.get_layout_engine()
    layout.set(hspace=0.01, h_pad=0.05, w_pad=0.08)
    figure.align_ylabels(grid[:, 0])
    return figure, list(grid[:, 0])


def as_returned(axes: list[Axes]) -> Any:
    """As ``pyplot.subplots`` has it: the axes of a single panel, or a list of several."""
    return axes if len(axes) > 1 else axes[0]


def axis_label(label: str, unit: str = "") -> str:
    return f"{safe(label)} [{safe(unit)}]" if unit else safe(label)


def finish(
    ax: Axes,
    style: Style,
    *,
    legend: Sequence[Any] | None = None,
    box: Sequence[str] = (),
    grow: bool = True,
    most: float | None = None,
) -> None:
    """Last call, on the main panel: add the experiment label, legend and statistics box.

    ``legend`` lists the handles (default: all labelled artists; empty: no legend), and ``box`` the
    lines of text. They go to the corners where the y range has to grow least to keep them off the
    data, or else beside the panel. With ``grow=False`` (maps, matrices) the range stays, and the
    experiment label goes above the panel. ``most`` is the highest y that has a meaning, such as 1
    for an efficiency: ticks above it get no label.
    """
    is_own = isinstance(ax.figure, StyledFigure)
    for panel in ax.get_shared_x_axes().get_siblings(ax):
        for axis in (panel.xaxis, panel.yaxis):
            if axis.get_scale() == "log" and axis.isDefault_majfmt:
                label_log_ticks(axis)
            elif is_own and type(axis.get_major_formatter()) is ScalarFormatter:
                axis.set_major_formatter(_PlainTicks(useMathText=False))
        # The axis's power of ten sits where a right-aligned title ends.
        if (
            panel.get_xlabel()
            and panel.get_xticklabels()
            and panel.xaxis.get_major_formatter().get_offset()
        ):
            panel.xaxis.label.set_x(min(panel.xaxis.label.get_position()[0], 0.86))
    handles = ax.get_legend_handles_labels()[0] if legend is None else legend
    is_full = most is not None and ax.get_yscale() == "linear" and ax.get_ylim()[1] >= most
    annotate(ax, style, handles, box, grow, may_resize=is_own, is_full=is_full)
    if most is not None and ax.get_ylim()[1] > most:
        _unlabel_above(ax.yaxis, most)


class _PlainTicks(ScalarFormatter):
    """Typesets only the power of ten: parsing every tick as a formula is slow."""

    def get_offset(self) -> str:
        return typeset(super().get_offset().replace("−", "-")).removeprefix("1")


def _unlabel_above(axis: Axis, most: float) -> None:
    def bounded(formatter: Formatter) -> FuncFormatter:
        def label(value: float, position: int) -> str:
            formatter.set_locs(list(axis.get_majorticklocs()))
            return formatter(value, position) if value <= most * (1 + 1e-9) else ""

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
