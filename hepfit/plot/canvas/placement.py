"""Placing the experiment label, the legend and the statistics box where they cover nothing."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from hepfit.core.results import Floats
from hepfit.plot.canvas.drawn_points import all_over, along, drawn_points, is_covered
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.options import FigureOptions, LegendOptions

# All in fractions of the panel.
MARGIN, GAP = 0.035, 0.025
LEAST_DATA_HEIGHT = 0.55
# What a place costs, against the share of the panel's height that the data give up.
PLACES = {"upper right": 0.0, "upper left": 0.02, "lower left": 0.03, "lower right": 0.03}
COLUMN = 0.05
OVERFULL = 2.0  # on top, for height given up to values that cannot occur
BESIDE = 1 - LEAST_DATA_HEIGHT


def place_blocks(
    ax: Axes,
    header: Sequence[Any],
    handles: Sequence[Any],
    boxes: Sequence[Any],
    options: FigureOptions,
    grow: bool,
    is_full: bool,
) -> float:
    """Make the legend and place all blocks. Returns how far they reach past the panel's right.

    ``is_full`` says that the y range already holds all values that have a meaning.
    """
    legend = options.legend or LegendOptions()
    points = _taken_points(ax)
    stated = [legend.position] * bool(handles) + [options.box_position] * len(boxes)
    choices = [[place] if place else [*PLACES, "beside"] for place in stated]
    found: list[tuple[float, list[Any], float, list[Bbox]]] = []
    for columns in [legend.columns] if legend.columns else [1, 2] if len(handles) > 4 else [1]:
        blocks = [*header, *([_legend(ax, handles, columns, legend)] if handles else []), *boxes]
        sizes = [_size(ax, block) for block in blocks]
        for places in itertools.product(*choices):
            corners = ("upper left",) * len(header) + places
            cost, height, frames = _arrange(sizes, corners, points, grow)
            cost += COLUMN * columns + OVERFULL * is_full * (1 - height)
            found.append((cost, blocks, height, frames))
    _, blocks, height, frames = min(found, key=lambda arrangement: arrangement[0])
    if handles:
        ax.legend_ = blocks[len(header)]
    for block, frame in zip(blocks, frames, strict=True):
        block.set_bbox_to_anchor(Bbox.from_bounds(frame.x0, frame.y1, 0, 0), ax.transAxes)
        block.set_in_layout(frame.x0 > 1)
    if height < 1:
        scale = ax.yaxis.get_transform()
        low, high = scale.transform(np.array(ax.get_ylim()))
        ax.set_ylim(*scale.inverted().transform(np.array([low, low + (high - low) / height])))
    return float(max(frame.x1 for frame in frames)) - 1


def _legend(ax: Axes, handles: Sequence[Any], columns: int, options: LegendOptions) -> Any:
    return ax.legend(
        handles=handles,
        ncols=columns,
        title=safe(options.title) or None,
        fontsize=options.font_size,
        title_fontsize=options.font_size,
        alignment="left",
        loc="upper left",
        borderaxespad=0,
        columnspacing=1,
        frameon=False,
    )


def _arrange(
    sizes: list[tuple[float, float]], places: tuple[str, ...], points: Floats, grow: bool
) -> tuple[float, float, list[Bbox]]:
    """The cost of these places, the share of the height left to the data, and each frame."""
    used = dict.fromkeys(places, 0.0)
    frames = []
    placed = list(zip(sizes, places, strict=True))
    for (own_width, height), place in placed:
        # Blocks in one corner line up on the left.
        width = max(size[0] for size, other in placed if other == place)
        lefts = {"left": MARGIN, "center": (1 - width) / 2, "right": 1 - MARGIN - width}
        x = lefts.get(place.split()[-1], 1 + GAP)
        top = (1 + height) / 2 if place.startswith("center") else 1 - MARGIN
        y = MARGIN + used[place] if "lower" in place else top - used[place] - height
        frames.append(Bbox.from_bounds(x, y, own_width, height))
        used[place] += height + GAP
    x, y, above = points.T
    under = [(x > frame.x0 - GAP) & (x < frame.x1 + GAP) for frame in frames]
    ceiling = np.where(above > 0, 1 - MARGIN, np.inf)
    for frame, place, is_under in zip(frames, places, under, strict=True):
        if "upper" in place:
            ceiling[is_under] = ceiling[is_under].clip(max=frame.y0 - GAP)
    share = max(np.min((ceiling - above) / y, initial=1.0), 0.2) if grow else 1.0
    cost = (
        1 - share + sum(BESIDE if place == "beside" else PLACES.get(place, 0) for place in places)
    )
    for index, (frame, place, is_under) in enumerate(zip(frames, places, under, strict=True)):
        if place != "beside":
            heights = (y * share + above)[is_under]
            covered = (heights > frame.y0 - GAP / 2) & (heights < frame.y1 + GAP)
            sticks_out = frame.x0 < 0 or frame.x1 > 1 or frame.y0 < 0
            collides = frame.padded(GAP / 2).count_overlaps(frames[:index])
            cost += 10 * (bool(covered.any()) + sticks_out + collides)
    return cost, share, frames


def _taken_points(ax: Axes) -> Floats:
    """Points along everything drawn in data coordinates, in fractions of the panel.

    Each is x, a y that sinks as the range grows, and a height above that which stays (for text).
    """
    points = drawn_points(ax)
    if is_covered(ax):
        points = np.concatenate([points, all_over()])
    points = np.pad(points, [(0, 0), (0, 1)])
    for text in ax.texts:
        corners = ax.transAxes.inverted().transform(text.get_window_extent().corners())
        x, y = along(corners[[0, 1, 3, 2, 0]]).T
        foot = np.full_like(y, corners[0, 1])
        points = np.concatenate([points, np.column_stack([x, foot, y - foot])])
    shown = (points[:, 0] >= 0) & (points[:, 0] <= 1) & (points[:, 1] > 0)
    return np.asarray(points[shown])


def _size(ax: Axes, block: Any) -> tuple[float, float]:
    extent = block.get_window_extent()
    return extent.width / ax.bbox.width, extent.height / ax.bbox.height
