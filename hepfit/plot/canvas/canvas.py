"""What a plot function draws on. ``plot_function`` gives each of them the same options."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from itertools import pairwise
from typing import Any, Concatenate

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text

from hepfit.core.errors import HepfitError, suggest
from hepfit.plot.canvas import axis_options, quick_layout
from hepfit.plot.canvas.curves import Curves, attached, drawn_on, pieces, swap_colours
from hepfit.plot.canvas.earlier_plot import EarlierPlot
from hepfit.plot.canvas.figure import discard, is_detached, new_figure, styled, use_own_settings
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.options import STYLE_KEYS, FigureOptions, bare_texts, checked
from hepfit.plot.canvas.placement import place_blocks
from hepfit.plot.canvas.style import COLOURS, Style, StyleLike, as_style
from hepfit.plot.canvas.text_blocks import anchored, experiment_label, lines_of
from hepfit.plot.canvas.ticks import keep_labels_apart, label_ticks, unlabel_above
from hepfit.plot.canvas.wishes import Wishes

AxesLike = Axes | Sequence[Axes] | None


class Canvas:
    """Ask it once for panels, draw on them, and call ``finish``, which applies the options."""

    figure: Figure

    def __init__(self, ax: AxesLike, style: Style, wishes: Wishes | None = None) -> None:
        self.style, self.is_own = style, ax is None
        self.wishes = wishes or Wishes(FigureOptions())
        self.options = self.wishes.options
        self.axes: list[Axes] = []
        self._lower = 0
        self._is_laid_out = False
        self._waiting: list[Callable[[], None]] = []
        if ax is not None:
            use_own_settings(style)
            self.axes = list(np.ravel(np.array(ax, dtype=object)))
            if not self.axes or not all(isinstance(item, Axes) for item in self.axes):
                raise HepfitError("ax must be matplotlib axes, or a list of them")
            root: Any = self.axes[0].get_figure(root=True)
            self.figure = root
        self._earlier = {panel: EarlierPlot(panel) for panel in self.axes}

    def panel(self) -> Axes:
        """A single panel."""
        self.axes = self.panels(0)[:1]
        return self.axes[0]

    def panels(self, lower: int) -> list[Axes]:
        """A main panel and ``lower`` small ones on its x axis; or the user's axes, however few."""
        self._lower = lower
        if self.is_own:
            width, height = mpl.rcParams["figure.figsize"]
            self.figure = new_figure((width, height * (1 + lower * 1.4 / 6.4)))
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

    def shown(self, names: Collection[str]) -> list[str]:
        """Those of these names that ``show`` and ``hide`` leave, to know before drawing."""
        show, hide = self.options.show, self.options.hide
        self.wishes.names |= dict.fromkeys(names)
        for name in names:
            self.wishes.grant("show", name)
            self.wishes.grant("hide", name)
        chosen = [name for name in names if name in show] or names
        return [name for name in chosen if name not in hide]

    def use_x_range(self, ax: Axes) -> None:
        """Set a stated x range at once, for a plot that scales its panels to what is in view."""
        axis_options.set_x(ax, self.wishes)

    def finish(
        self,
        ax: Axes,
        *,
        legend: Sequence[Any] | None = None,
        box: Sequence[str] = (),
        grow: bool = True,
        most: float | None = None,
        beside: bool = False,
    ) -> None:
        """Last call, on the main panel: apply the options; add the label, legend and box.

        ``legend`` lists the handles (default: all labelled artists), and ``box`` the lines of
        text. They go to the corners where the y range has to grow least to keep them off the data,
        or else beside the panel. With ``grow=False`` (maps, matrices) the range stays, and the
        experiment label goes above the panel. ``most`` is the highest y that has a meaning, such
        as 1 for an efficiency: ticks above it get no label. With ``beside``,
        the panel's side is the legend's default place.
        """
        if beside and (stated := self.options.legend) and not stated.position:
            changed = stated.model_copy(update={"position": "beside"})
            self.options = self.options.model_copy(update={"legend": changed})
        wishes = self.wishes
        lower = self.axes[1 : 1 + self._lower]
        handles, has_lost_curves = self._curves(ax, lower, legend)
        if earlier := self._earlier.get(ax):
            for panel in (ax, *lower):
                self._earlier[panel].keep_in_view()
            handles, box = earlier.joined(handles, box)
        axis_options.frame(ax, lower, wishes, has_lost_curves)
        axis_options.entitle(ax, lower, wishes)
        for panel in (ax, *lower):
            label_ticks(panel, self.is_own)
        self._waiting.append(functools.partial(self._complete, ax, lower, handles, box, grow, most))
        # A grid is laid out once, when all of its panels are ready.
        if len(self._waiting) == (len(self.axes) - len(lower) if self.is_own else 1):
            if self.is_own and is_detached():
                quick_layout.simplify(self.figure)
            while self._waiting:
                self._waiting.pop(0)()

    def _complete(
        self,
        ax: Axes,
        lower: Sequence[Axes],
        handles: list[Any],
        box: Sequence[str],
        grow: bool,
        most: float | None,
    ) -> None:
        options, wishes = self.options, self.wishes
        axis_options.draw_guides(ax, lower, wishes)
        remembered = EarlierPlot.remember(ax, handles, box)
        before = list(ax.artists)
        self._annotate(ax, self._in_legend(handles), self._in_box(box), grow, most)
        remembered.blocks = [block for block in ax.artists if block not in before]
        remembered.grown = ax.get_ylim()
        if most is not None and ax.get_ylim()[1] > most:
            unlabel_above(ax.yaxis, most)
        for upper, under in pairwise([ax, *lower]):
            keep_labels_apart(upper, under)
        if options.legend and options.legend.texts and "legend" in wishes.owned:
            written = "\n".join(text.get_text() for text in ax.findobj(Text))
            for name, text in options.legend.texts.items():
                if text and safe(text) in written:
                    wishes.grant("legend", "texts", name)

    def lay_out(self) -> None:
        """Give the panels their sizes, once."""
        if self._is_laid_out:
            return
        if self.is_own and is_detached():
            quick_layout.lay_out(self.figure)
        elif engine := self.figure.get_layout_engine():
            engine.execute(self.figure)
        self._is_laid_out = True

    def _curves(
        self, ax: Axes, lower: Sequence[Axes], legend: Sequence[Any] | None
    ) -> tuple[list[Any], bool]:
        """The legend's handles, and whether a curve was hidden."""
        old = {item for earlier in self._earlier.values() for item in earlier.artists}
        labelled = [h for h in ax.get_legend_handles_labels()[0] if old.isdisjoint(pieces(h))]
        handles = labelled if legend is None else [attached(ax, handle) for handle in legend]
        for other in labelled:
            if not any(other is handle for handle in handles):
                other.set_label("_unlisted")
        new = [item for panel in (ax, *lower) for item in drawn_on(panel) if item not in old]
        curves = Curves(new, handles, self.wishes)
        if "axes.prop_cycle" in self.style.rc:
            stated = mpl.rcParams["axes.prop_cycle"].by_key().get("color", ())
            swap_colours(new, dict(zip(COLOURS, stated, strict=False)))
        if ax in self._earlier:
            swap_colours(new, self._earlier[ax].free_colours(new))
        has_lost_curves = curves.apply()
        return curves.handles, has_lost_curves

    def _in_legend(self, handles: list[Any]) -> list[Any]:
        if handles:
            for key in ((), ("position",), ("columns",), ("title",), ("font_size",)):
                self.wishes.grant("legend", *key)
        return handles if self.options.legend else []

    def _in_box(self, lines: Sequence[str]) -> Sequence[str]:
        is_list = isinstance(self.options.box, list)
        if "box" in self.wishes.owned or (lines and not is_list):
            self.wishes.grant("box")
        elif lines:
            self.wishes.refuse("only a fit's box takes a list: say true or false", "box")
        if lines:
            self.wishes.grant("box_position")
        return () if self.options.box is False else lines

    def _annotate(
        self, ax: Axes, handles: list[Any], box: Sequence[str], grow: bool, most: float | None
    ) -> None:
        options = self.options
        if self.is_own and options.size:
            self.figure.set_size_inches(options.size)
            self.wishes.grant("size")
        header = experiment_label(ax, self.style, inside=grow and self.style.experiment != "CMS")
        boxes = [anchored(ax, lines_of(box), "upper left", (0, 1))] if box else []
        for block in (*header, *boxes):
            block.set_in_layout(False)
        self.lay_out()
        if not (header or handles or boxes):
            return
        ax.apply_aspect()
        grow = grow and not (options.y_range and options.y_range[1] is not None)
        is_full = most is not None and ax.get_yscale() == "linear" and ax.get_ylim()[1] >= most
        overhang = place_blocks(ax, header, handles, boxes, options, grow, is_full)
        if self.is_own and overhang > 0 and not options.size:
            wider = overhang * ax.bbox.width / self.figure.dpi
            self.figure.set_figwidth(self.figure.get_figwidth() + wider)
            self._is_laid_out = False


_unused: ContextVar[dict[str, str] | None] = ContextVar("unused", default=None)
_SHARED_ARGUMENTS = """\
    ax: matplotlib axes to draw on, or a list with one for each panel. By default a new figure.
    style: An experiment's name, a ``Style``, or the keys of the ``style`` block.
    **options: The options of every figure, such as ``x_range``, ``log_y``, ``y_label``,
        ``text``, ``legend``, ``hide`` and ``curves``. The guide to figures lists them.

Returns:
    The figure and its axes, which are a list where there are several panels.
"""


@contextmanager
def noting_unused_options() -> Iterator[dict[str, str]]:
    """Inside, an option that a figure cannot use is no error: the reason is noted by name."""
    unused: dict[str, str] = {}
    token = _unused.set(unused)
    try:
        yield unused
    finally:
        _unused.reset(token)


def plot_function(
    draw: Callable[Concatenate[Canvas, ...], None],
) -> Callable[..., tuple[Figure, Any]]:
    """Turns ``draw(canvas, ...)`` into a public function that takes ``ax``, ``style`` and options.

    That returns what ``pyplot.subplots`` does: the figure, and its one axes or a list of several.
    An option that ``draw`` has a keyword for is passed to it as well; for ``legend``, its texts.
    The docstring gains the shared arguments, at the end of its ``Args:``, and its ``Returns:``.
    """
    own = list(inspect.signature(draw).parameters.values())[1:]
    keywords = [item.name for item in own if item.kind is not item.POSITIONAL_ONLY]

    @functools.wraps(draw)
    def plot(
        *args: Any, ax: AxesLike = None, style: StyleLike = None, **options: Any
    ) -> tuple[Figure, Any]:
        passed, wishes = _sorted_out(options, keywords)
        with styled(_with_options(as_style(style), wishes)) as style:
            canvas = Canvas(ax, style, wishes)
            try:
                draw(canvas, *args, **passed)
                _report(wishes.unused())
            except Exception:
                if canvas.is_own and canvas.axes:
                    discard(canvas.figure)
                raise
        return canvas.figure, canvas.axes if len(canvas.axes) > 1 else canvas.axes[0]

    shared = inspect.signature(plot, follow_wrapped=False)
    parameters = [*own, *(shared.parameters[name] for name in ("ax", "style", "options"))]
    vars(plot)["__signature__"] = shared.replace(parameters=parameters)
    head, example, rest = (inspect.getdoc(draw) or "").partition("Example:")
    head = head.rstrip() + ("\n" if "Args:" in head else "\n\nArgs:\n")
    plot.__doc__ = f"{head}{_SHARED_ARGUMENTS}\n{example}{rest}".rstrip()
    return plot


def _sorted_out(given: Mapping[str, Any], own: Collection[str]) -> tuple[dict[str, Any], Wishes]:
    """The keywords of the plot function itself, and the options."""
    known = FigureOptions.model_fields
    others = [key for key in given if key not in own and key not in known]
    if others and _unused.get() is None:
        raise HepfitError(f"there is no option '{others[0]}'{suggest(others[0], [*own, *known])}")
    passed = {key: value for key, value in given.items() if key in own}
    stated = {key: value for key, value in given.items() if key in known}
    if stated.get("legend", True) is None:
        del stated["legend"]
    texts = bare_texts(stated.get("legend")) if "legend" in own else {}
    if texts:
        stated["legend"] = {key: item for key, item in stated["legend"].items() if key not in texts}
    options = checked(stated)
    if "legend" in passed:
        passed["legend"] = texts | (options.legend.texts if options.legend else {})
    for key in passed.keys() & known.keys():
        if passed[key] is None:
            del passed[key]
    return passed, Wishes(options, own, others)


def _with_options(style: Style, wishes: Wishes) -> Style:
    changes = {key: wishes.stated[key] for key in STYLE_KEYS if key in wishes.stated}
    return style.model_copy(update=changes | {"rc": style.rc | wishes.options.rc})


def _report(unused: dict[str, str]) -> None:
    if (noted := _unused.get()) is not None:
        noted |= unused
    elif unused:
        raise HepfitError("\n".join(f"{option}: {reason}" for option, reason in unused.items()))
