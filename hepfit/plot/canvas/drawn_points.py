"""Where on a panel something is drawn."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.contour import ContourSet
from matplotlib.patches import StepPatch
from matplotlib.path import Path
from matplotlib.transforms import Transform

from hepfit.core.results import Floats


def drawn_points(ax: Axes, in_data: bool = False) -> Floats:
    """Points along all that is drawn in data coordinates, in fractions of the panel.

    ``in_data`` gives only the corners, in the units of the axes.
    """
    ax.get_xlim(), ax.get_ylim()  # settles the automatic limits
    to_panel = ax.transAxes.inverted()
    found = [np.empty((0, 2))]

    def add(transform: Transform, corners: Any, joined: bool = True) -> None:
        if not len(corners) or not transform.contains_branch(ax.transData):
            return
        if in_data:
            found.append((transform - ax.transData).transform(corners))
        else:
            points = to_panel.transform(transform.transform(corners)).clip(-0.1, (1.1, 1.4))
            found.append(along(points) if joined else points)

    for line in ax.lines:
        add(line.get_transform(), line.get_path().vertices, line.get_linestyle() != "None")
    for patch in ax.patches:
        add(patch.get_transform(), patch.get_path().vertices)
        if isinstance(patch, StepPatch) and patch.get_fill():
            values, edges, baseline = patch.get_data()
            centres = (edges[1:] + edges[:-1]) / 2
            foot = np.maximum(0 if baseline is None else baseline, ax.get_ylim()[0])
            # Up and down through every bin, so that the inside of a stack is taken too.
            places = np.linspace(edges[0], edges[-1], 41)[1:-1]
            places = np.sort(np.r_[places, centres])
            heights = np.column_stack(np.broadcast_arrays(foot, values, foot))
            heights = heights[np.searchsorted(edges, places) - 1].ravel()
            add(patch.get_transform(), np.column_stack([places.repeat(3), heights]))
    for collection in ax.collections:
        if isinstance(collection, PathCollection):
            add(collection.get_offset_transform(), collection.get_offsets(), joined=False)
        elif isinstance(collection, LineCollection | PolyCollection | ContourSet):
            gap = np.full((1, 2), np.nan)
            paths = [part for path in collection.get_paths() for part in (path.vertices, gap)]
            add(collection.get_transform(), np.concatenate([gap, *paths]))
            if isinstance(collection, PolyCollection) and not (in_data or collection.get_alpha()):
                found += _inside(collection, to_panel)
    return np.concatenate(found)


def all_over() -> Floats:
    """Points that cover a panel."""
    return np.mgrid[0:1:21j, 0:1:21j].reshape(2, -1).T


def _inside(areas: PolyCollection, to_panel: Transform) -> list[Floats]:
    points, transform = all_over(), areas.get_transform() + to_panel
    outlines = (transform.transform(path.vertices).clip(-1, 2) for path in areas.get_paths())
    return [points[Path(outline).contains_points(points)] for outline in outlines if len(outline)]


def along(corners: Floats) -> Floats:
    """The corners, and points between them."""
    steps = np.linspace(0, 1, max(2, min(30, 10_000 // max(len(corners), 1))))[:, None, None]
    between = corners[:-1] + steps * np.diff(corners, axis=0)
    return np.concatenate([corners, between.reshape(-1, 2)])


def is_covered(ax: Axes) -> bool:
    """Whether the panel is a map or a picture, with no empty corner."""
    kinds = LineCollection | PolyCollection | PathCollection | ContourSet
    return bool(ax.images) or any(
        not isinstance(item, kinds) or getattr(item, "filled", False) for item in ax.collections
    )
