"""Placing the experiment label, the legend and the statistics box where they cover nothing."""

import itertools
from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection, PolyCollection
from matplotlib.contour import ContourSet
from matplotlib.offsetbox import AnchoredOffsetbox, HPacker, TextArea, VPacker
from matplotlib.patches import StepPatch
from matplotlib.transforms import Bbox, ScaledTranslation, Transform

from hepfit.core.results import Floats
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.style import Style

# All in fractions of the panel.
MARGIN, GAP = 0.035, 0.025
LEAST_DATA_HEIGHT = 0.55
# What a place costs, against the share of the panel's height that the data give up.
PLACES = {"upper right": 0.0, "upper left": 0.02, "lower left": 0.03, "lower right": 0.03}
COLUMN = 0.05
OVERFULL = 2.0  # on top, for height given up to values that cannot occur
BESIDE = 1 - LEAST_DATA_HEIGHT


def annotate(
    ax: Axes,
    style: Style,
    handles: Sequence[Any],
    box: Sequence[str],
    grow: bool,
    may_resize: bool,
    is_full: bool,
) -> None:
    """``is_full`` says that the y range already holds all values that have a meaning."""
    header = _experiment_label(ax, style, inside=grow and style.experiment != "CMS")
    if not (header or handles or box):
        return
    boxes = [_anchored(ax, _lines(box), "upper left", (0, 1))] if box else []
    for block in (*boxes, *header):
        block.set_in_layout(False)
    figure: Any = ax.get_figure(root=True)
    if engine := figure.get_layout_engine():
        engine.execute(figure)
    ax.apply_aspect()
    points = _data_points(ax)

    def with_legend(columns: int) -> list[Any]:
        look: Any = {"loc": "upper left", "borderaxespad": 0, "frameon": False, "columnspacing": 1}
        return [ax.legend(handles=handles, ncols=columns, **look), *boxes] if handles else boxes

    options: list[tuple[float, int, Any]] = []
    for columns in (1, 2) if len(handles) > 4 else (1,):
        blocks = with_legend(columns)
        sizes = [_size(ax, block) for block in (*header, *blocks)]
        for places in itertools.product([*PLACES, "beside"], repeat=len(blocks)):
            corners = ("upper left",) * len(header) + places
            cost, height, frames = _arrange(sizes, corners, points, grow)
            cost += COLUMN * columns + OVERFULL * is_full * (1 - height)
            options.append((cost, columns, (height, frames)))
    _, columns, (height, frames) = min(options, key=lambda option: option[0])
    blocks = with_legend(columns)
    for placed, frame in zip([*header, *blocks], frames, strict=True):
        placed.set_bbox_to_anchor(Bbox.from_bounds(frame.x0, frame.y1, 0, 0), ax.transAxes)
        placed.set_in_layout(frame.x0 > 1)
    if may_resize and (overhang := max(frame.x1 for frame in frames) - 1) > 0:
        figure.set_figwidth(figure.get_figwidth() + overhang * ax.bbox.width / figure.dpi)
    if height < 1:
        scale = ax.yaxis.get_transform()
        low, high = scale.transform(np.array(ax.get_ylim()))
        ax.set_ylim(*scale.inverted().transform(np.array([low, low + (high - low) / height])))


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
        x = {"left": MARGIN, "right": 1 - MARGIN - width, "beside": 1 + GAP}[place.split()[-1]]
        y = MARGIN + used[place] if "lower" in place else 1 - MARGIN - used[place] - height
        frames.append(Bbox.from_bounds(x, y, own_width, height))
        used[place] += height + GAP
    x, y, above = points.T
    under = [(x > frame.x0 - GAP) & (x < frame.x1 + GAP) for frame in frames]
    ceiling = np.where(above > 0, 1 - MARGIN, np.inf)
    for frame, place, is_under in zip(frames, places, under, strict=True):
        if "upper" in place:
            ceiling[is_under] = ceiling[is_under].clip(max=frame.y0 - GAP)
    share = max(np.min((ceiling - above) / y, initial=1.0), 0.2) if grow else 1.0
    cost = 1 - share + sum(PLACES.get(place, BESIDE) for place in places)
    for index, (frame, place, is_under) in enumerate(zip(frames, places, under, strict=True)):
        if place != "beside":
            heights = (y * share + above)[is_under]
            covered = (heights > frame.y0 - GAP / 2) & (heights < frame.y1 + GAP)
            sticks_out = frame.x0 < 0 or frame.x1 > 1 or frame.y0 < 0
            collides = frame.padded(GAP / 2).count_overlaps(frames[:index])
            cost += 10 * (bool(covered.any()) + sticks_out + collides)
    return cost, share, frames


def _data_points(ax: Axes) -> Floats:
    """Points along everything drawn in data coordinates, in fractions of the panel.

    Each is x, a y that sinks as the range grows, and a height above that which stays (for text).
    """
    ax.get_xlim(), ax.get_ylim()  # settles the automatic limits
    to_panel = ax.transAxes.inverted()
    found = [np.empty((0, 2))]

    def add(transform: Transform, corners: Any, joined: bool = True) -> None:
        if transform.contains_branch(ax.transData):
            points = to_panel.transform(transform.transform(corners)).clip(-0.1, (1.1, 1.4))
            found.append(_along(points) if joined else points)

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
            for path in collection.get_paths():
                add(collection.get_transform(), path.vertices)
    if _is_covered(ax):
        found.append(np.mgrid[0:1:21j, 0:1:21j].reshape(2, -1).T)
    points = np.pad(np.concatenate(found), [(0, 0), (0, 1)])
    for text in ax.texts:
        corners = to_panel.transform(text.get_window_extent().corners())
        x, y = _along(corners[[0, 1, 3, 2, 0]]).T
        foot = np.full_like(y, corners[0, 1])
        points = np.concatenate([points, np.column_stack([x, foot, y - foot])])
    shown = (points[:, 0] >= 0) & (points[:, 0] <= 1) & (points[:, 1] > 0)
    return np.asarray(points[shown])


def _along(corners: Floats) -> Floats:
    steps = np.linspace(0, 1, max(2, min(30, 10_000 // max(len(corners), 1))))[:, None, None]
    between = corners[:-1] + steps * np.diff(corners, axis=0)
    return np.concatenate([corners, between.reshape(-1, 2)])


def _size(ax: Axes, block: Any) -> tuple[float, float]:
    extent = block.get_window_extent()
    return extent.width / ax.bbox.width, extent.height / ax.bbox.height


def _experiment_label(ax: Axes, style: Style, inside: bool) -> list[AnchoredOffsetbox]:
    """Draw the label, and return the part of it, if any, that is inside the panel.

    mplhep's own label functions add unstated words and open pyplot figures.
    """
    size = mpl.rcParams["font.size"]
    words = []
    if style.experiment:
        slant = "italic" if style.experiment == "ATLAS" else "normal"
        weight = "normal" if style.experiment in ("LHCb", "ALICE") else "bold"
        words.append(
            TextArea(
                style.experiment, textprops={"size": 1.25 * size, "weight": weight, "style": slant}
            )
        )
    if style.label:
        slant = "italic" if style.experiment == "CMS" else "normal"
        words.append(TextArea(safe(style.label), textprops={"size": 1.05 * size, "style": slant}))
    name: list[Any] = (
        [HPacker(children=list(words), sep=0.4 * size, align="baseline")] if words else []
    )
    energy = f"{style.com:g} TeV" if style.com else ""
    luminosity = rf"{style.lumi:g} $\mathregular{{fb^{{-1}}}}$" if style.lumi else ""
    if style.experiment == "CMS":
        beam = f"{luminosity} ({energy})" if energy and luminosity else luminosity or energy
    else:
        beam = ", ".join(filter(None, [energy and rf"$\sqrt{{s}}$ = {energy}", luminosity]))
    notes = [safe(line) for line in style.text.splitlines()]
    if inside:
        rows = [*name, *([_lines([*filter(None, [beam]), *notes])] if beam or notes else [])]
    else:
        over = [] if style.experiment == "CMS" and not _is_covered(ax) else notes
        above = [*name, *([_lines(over)] if over else [])]
        rows = [_lines(notes)] if notes and not over else []
        # An axis's power of ten sits over its top left corner.
        low, high = mpl.rcParams["axes.formatter.limits"]
        top = max(map(abs, ax.get_ylim()))
        plain = ax.get_yscale() != "linear" or 10.0 ** (low + 1) < top < 10.0**high / 5
        if above:
            _anchored(
                ax, VPacker(children=above, sep=3), "lower left", (0 if plain else 0.11, 1), 3
            )
        if beam:
            _anchored(ax, _lines([beam]), "lower right", (1, 1), 3)
    return [_anchored(ax, VPacker(children=rows, sep=5), "upper left", (0, 1))] if rows else []


def _is_covered(ax: Axes) -> bool:
    kinds = LineCollection | PolyCollection | PathCollection | ContourSet
    return bool(ax.images) or any(
        not isinstance(item, kinds) or getattr(item, "filled", False) for item in ax.collections
    )


def _lines(lines: Sequence[str]) -> VPacker:
    properties = {"size": mpl.rcParams["legend.fontsize"]}
    return VPacker(children=[TextArea(line, textprops=properties) for line in lines], sep=3)


def _anchored(
    ax: Axes, child: Any, corner: str, at: tuple[float, float], lift: float = 0
) -> AnchoredOffsetbox:
    figure: Any = ax.get_figure(root=True)
    transform = ax.transAxes + ScaledTranslation(0, lift / 72, figure.dpi_scale_trans)
    block = AnchoredOffsetbox(
        corner,
        child=child,
        pad=0,
        borderpad=0,
        frameon=False,
        bbox_to_anchor=at,
        bbox_transform=transform,
    )
    ax.add_artist(block)
    block.set_clip_on(False)
    return block
