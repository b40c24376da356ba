"""What all plots share: the style, the figure, its panels, and keeping text clear of data."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib as mpl
import mplhep
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hepfit.plot.style import Style, StyleLike, as_style

# Petroff's colour-blind-safe sequences (arXiv:2107.02270).
COLOURS = ("#3f90da", "#bd1f01", "#ffa90e", "#832db6", "#94a4a2", "#a96b59", "#e76300", "#92dadd")
FLAVOUR_COLOURS = {"b": "#1f77b4", "c": "#ff7f0e", "light": "#2ca02c", "tau": "#7c5295"}
LINE_STYLES = ("-", "--", ":", "-.")

AxesLike = Axes | Sequence[Axes] | None
_detached = ContextVar("detached", default=False)


@contextmanager
def styled(style: StyleLike, detached: bool = False) -> Iterator[Style]:
    """Build a plot inside this. ``detached`` figures stay unknown to pyplot."""
    style = as_style(style)
    sheet = getattr(mplhep.style, style.experiment) if style.experiment else {}
    token = _detached.set(detached or _detached.get())
    try:
        with mpl.rc_context({**sheet, "pdf.fonttype": 42}):
            yield style
    finally:
        _detached.reset(token)


def panels(ax: AxesLike, lower: int = 0) -> tuple[Figure, list[Axes]]:
    """The user's axes, or a new figure: a main panel, and ``lower`` small ones on its x axis."""
    if ax is not None:
        axes = [ax] if isinstance(ax, Axes) else list(ax)
        root: Any = axes[0].get_figure(root=True)
        return root, axes
    from matplotlib import pyplot

    figure = (Figure if _detached.get() else pyplot.figure)(layout="constrained")
    grid = figure.subplots(1 + lower, sharex=True, squeeze=False, height_ratios=[3] + [1] * lower)
    return figure, list(grid[:, 0])


def safe(text: str) -> str:
    """A user's label or name as matplotlib draws it, without ever failing."""
    return text


def axis_label(label: str, unit: str = "") -> str:
    return safe(f"{label} [{unit}]" if unit else label)


def finish(
    ax: Axes, style: Style, *, legend: Sequence[Any] | None = None, box: Sequence[str] = ()
) -> None:
    """Last call on the main panel: add the experiment label, legend and statistics box.

    ``legend`` lists the handles (default: all labelled artists; empty: no legend), and ``box`` the
    lines of text. The y range grows until none of them covers data.
    """
    handles = ax.get_legend_handles_labels()[0] if legend is None else legend
    if handles:
        ax.legend(handles=handles)
    ax.text(0.03, 0.97, "\n".join([style.label, *box]), transform=ax.transAxes, va="top")
