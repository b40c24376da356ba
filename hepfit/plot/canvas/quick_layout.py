"""A cheaper way to the same layout, for a figure that is saved and never changed again."""

from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import NullLocator
from matplotlib.transforms import Bbox, ScaledTranslation


class _MinorTicks(Artist):
    """All of an axis's minor ticks at once. matplotlib makes five artists for each."""

    def __init__(self, axis: Axis) -> None:
        super().__init__()
        self._axis, self._locator = axis, axis.get_minor_locator()
        self._tick = axis.get_minor_ticks(1)[0]
        self.set(zorder=axis.get_zorder(), in_layout=False)

    def draw(self, renderer: Any) -> None:
        scale = self._axis.get_transform()
        low, high = sorted(scale.transform(self._axis.get_view_interval()))
        places = np.array(self._locator(), dtype=float)
        minor, major = (
            (scale.transform(values) - low) / (high - low)
            for values in (places, np.array(self._axis.get_majorticklocs()))
        )
        is_free = (np.abs(minor[:, None] - major) > 1e-5).all(axis=1)
        places = places[is_free & (np.abs(minor - 0.5) < 0.5 + 1e-10)]
        for side, line in enumerate((self._tick.tick1line, self._tick.tick2line)):
            data = places, np.full(len(places), side)
            line.set_data(*(data if isinstance(self._axis, XAxis) else data[::-1]))
            line.draw(renderer)


def simplify(figure: Figure) -> None:
    """Call it once the scales are set, and before the layout."""
    plain = [axis for ax in figure.axes for axis in (ax.xaxis, ax.yaxis) if _has_plain_ticks(axis)]
    # All are read before any is changed, since panels share their locators.
    for axis, ticks in [(axis, _MinorTicks(axis)) for axis in plain]:
        axis.axes.add_artist(ticks)
        axis.set_minor_locator(NullLocator())
    for ax in figure.axes:
        for spine in ax.spines.values():
            spine.set_in_layout(False)


def _has_plain_ticks(axis: Axis) -> bool:
    """Minor ticks without labels or grid lines."""
    if not axis.get_visible() or not len(places := axis.get_minorticklocs()):
        return False
    has_labels = any(axis.get_minor_formatter().format_ticks(list(places)))
    return not has_labels and not axis.get_minor_ticks(1)[0].gridline.get_visible()


def lay_out(figure: Figure) -> None:
    """The constrained layout, with each panel's ticks measured once and not a dozen times.

    The axis titles are fixed beside the ticks, so drawing need not measure those again.
    """
    engine = figure.get_layout_engine()
    if engine is None or not figure.axes:
        return
    ticks = {axis: _tick_extent(axis) for ax in figure.axes for axis in (ax.xaxis, ax.yaxis)}
    for ax in figure.axes:
        _place_title(ax.xaxis, [ticks[ax.xaxis]])
        column = ax.get_shared_x_axes().get_siblings(ax)
        _place_title(ax.yaxis, [ticks[panel.yaxis] for panel in column])
    for ax in figure.axes:
        _fix_margins(ax, [ticks[ax.xaxis], ticks[ax.yaxis]])
    engine.execute(figure)
    for ax in figure.axes:
        del vars(ax)["get_tightbbox"]


def _tick_extent(axis: Axis) -> Bbox:
    ax = axis.axes
    ax.apply_aspect()
    axis.set_label_coords(*axis.label.get_position())
    is_visible = axis.label.get_visible()
    axis.label.set_visible(False)
    extent = axis.get_tightbbox()
    axis.label.set_visible(is_visible)
    return Bbox.union([ax.bbox, extent or ax.bbox])


def _place_title(axis: Axis, ticks: list[Bbox]) -> None:
    ax, across = axis.axes, int(isinstance(axis, XAxis))
    figure: Any = ax.get_figure(root=True)
    side = int(axis.get_label_position() in ("top", "right"))
    reach = (Bbox.union(ticks).get_points() - ax.bbox.get_points())[side, across] / figure.dpi
    place, shift = list(axis.label.get_position()), [0.0, 0.0]
    place[across], shift[across] = side, reach + (2 * side - 1) * axis.labelpad / 72
    moved = ScaledTranslation(shift[0], shift[1], figure.dpi_scale_trans)
    axis.set_label_coords(place[0], place[1], ax.transAxes + moved)


def _fix_margins(ax: Axes, ticks: list[Bbox]) -> None:
    """Until further notice, the panel reaches as far past its frame as it does now."""
    extents = list(ticks)
    for across, axis in enumerate((ax.yaxis, ax.xaxis)):
        if axis.label.get_text():
            # A title takes room only across its axis.
            corners = ax.bbox.get_points().copy()
            corners[:, across] = axis.label.get_window_extent().get_points()[:, across]
            extents.append(Bbox(corners))
    others = ax.get_default_bbox_extra_artists()
    drawn = (item for item in others if not isinstance(item, Text) or item.get_text())
    extents += filter(None, (item.get_tightbbox() for item in drawn))
    finite = [extent for extent in extents if np.isfinite(extent.get_points()).all()]
    margins = Bbox.union(finite).get_points() - ax.bbox.get_points()
    # Between panels the gaps are equal, whether or not a tick's label lies at the edge.
    for other in ax.get_shared_x_axes().get_siblings(ax):
        if other is not ax:
            is_above = other.bbox.y0 > ax.bbox.y0
            gap = 0.0025 * mpl.rcParams["font.size"] * ax.figure.dpi
            margins[int(is_above), 1] = gap if is_above else -gap

    def extent(*_: Any, **__: Any) -> Bbox:
        ax.apply_aspect()
        return Bbox(ax.bbox.get_points() + margins)

    vars(ax)["get_tightbbox"] = extent
