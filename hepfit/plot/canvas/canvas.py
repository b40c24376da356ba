"""What a plot function draws on. ``plot_function`` gives each of them the same keywords."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, Concatenate

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from hepfit.core.errors import HepfitError
from hepfit.plot.canvas.figure import new_figure, styled, use_own_settings
from hepfit.plot.canvas.placement import annotate
from hepfit.plot.canvas.style import Style, StyleLike
from hepfit.plot.canvas.ticks import label_ticks, unlabel_above

AxesLike = Axes | Sequence[Axes] | None


class Canvas:
    """Ask it once for panels, draw on them, and call ``finish``."""

    figure: Figure

    def __init__(self, ax: AxesLike, style: Style) -> None:
        self.style, self.is_own = style, ax is None
        self.axes: list[Axes] = []
        if ax is not None:
            use_own_settings()
            self.axes = list(np.ravel(np.array(ax, dtype=object)))
            if not self.axes or not all(isinstance(item, Axes) for item in self.axes):
                raise HepfitError("ax must be matplotlib axes, or a list of them")
            root: Any = self.axes[0].get_figure(root=True)
            self.figure = root

    def panel(self) -> Axes:
        """A single panel."""
        self.axes = self.panels(0)[:1]
        return self.axes[0]

    def panels(self, lower: int) -> list[Axes]:
        """A main panel and ``lower`` small ones on its x axis; or the user's axes, however few."""
        if self.is_own:
            width, height = mpl.rcParams["figure.figsize"]
            self.figure = new_figure((width, height + 1.4 * lower))
            ratios = [3.6] + [1] * lower
            grid = self.figure.subplots(1 + lower, sharex=True, squeeze=False, height_ratios=ratios)
            layout: Any = self.figure.get_layout_engine()
            layout.set(hspace=0.01, h_pad=0.05, w_pad=0.08)
            self.axes = list(grid[:, 0])
            self.figure.align_ylabels(self.axes)
        return self.axes

    def grid(self, count: int) -> list[Axes]:
        """Full panels side by side, in two rows from four on; or the user's axes."""
        if not self.is_own or count == 1:
            return self.panels(0)
        columns = count if count < 4 else -(-count // 2)
        rows = -(-count // columns)
        width, height = mpl.rcParams["figure.figsize"]
        self.figure = new_figure((0.9 * width * columns, 0.9 * height * rows))
        self.axes = [self.figure.add_subplot(rows, columns, place + 1) for place in range(count)]
        return self.axes

    def finish(
        self,
        ax: Axes,
        *,
        legend: Sequence[Any] | None = None,
        box: Sequence[str] = (),
        grow: bool = True,
        most: float | None = None,
    ) -> None:
        """Last call, on the main panel: add the experiment label, legend and statistics box.

        ``legend`` lists the handles (default: all labelled artists), and ``box`` the lines of
        text. They go to the corners where the y range has to grow least to keep them off the data,
        or else beside the panel. With ``grow=False`` (maps, matrices) the range stays, and the
        experiment label goes above the panel. ``most`` is the highest y that has a meaning, such
        as 1 for an efficiency: ticks above it get no label.
        """
        for panel in ax.get_shared_x_axes().get_siblings(ax):
            label_ticks(panel, self.is_own)
        handles = ax.get_legend_handles_labels()[0] if legend is None else legend
        is_full = most is not None and ax.get_yscale() == "linear" and ax.get_ylim()[1] >= most
        annotate(ax, self.style, handles, box, grow, may_resize=self.is_own, is_full=is_full)
        if most is not None and ax.get_ylim()[1] > most:
            unlabel_above(ax.yaxis, most)


def plot_function(
    draw: Callable[Concatenate[Canvas, ...], None],
) -> Callable[..., tuple[Figure, Any]]:
    """Turns ``draw(canvas, ...)`` into a public function that takes ``ax`` and ``style``.

    That returns what ``pyplot.subplots`` does: the figure, and its one axes or a list of several.
    """

    @functools.wraps(draw)
    def plot(
        *args: Any, ax: AxesLike = None, style: StyleLike = None, **keywords: Any
    ) -> tuple[Figure, Any]:
        with styled(style) as style:
            canvas = Canvas(ax, style)
            draw(canvas, *args, **keywords)
        return canvas.figure, canvas.axes if len(canvas.axes) > 1 else canvas.axes[0]

    shared = inspect.signature(plot, follow_wrapped=False)
    own = list(inspect.signature(draw).parameters.values())[1:]
    parameters = [*own, shared.parameters["ax"], shared.parameters["style"]]
    vars(plot)["__signature__"] = shared.replace(parameters=parameters)
    return plot
