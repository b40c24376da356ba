"""The experiment's label, and other blocks of text on a panel."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.offsetbox import AnchoredOffsetbox, HPacker, TextArea, VPacker
from matplotlib.transforms import ScaledTranslation

from hepfit.plot.canvas.drawn_points import is_covered
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.style import Style


def experiment_label(ax: Axes, style: Style, inside: bool) -> list[AnchoredOffsetbox]:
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
        rows = [*name, *([lines_of([*filter(None, [beam]), *notes])] if beam or notes else [])]
    else:
        over = [] if style.experiment == "CMS" and not is_covered(ax) else notes
        above = [*name, *([lines_of(over)] if over else [])]
        rows = [lines_of(notes)] if notes and not over else []
        # An axis's power of ten sits over its top left corner.
        low, high = mpl.rcParams["axes.formatter.limits"]
        top = max(map(abs, ax.get_ylim()))
        plain = ax.get_yscale() != "linear" or 10.0 ** (low + 1) < top < 10.0**high / 5
        if above:
            anchored(ax, VPacker(children=above, sep=3), "lower left", (0 if plain else 0.11, 1), 3)
        if beam:
            anchored(ax, lines_of([beam]), "lower right", (1, 1), 3)
    return [anchored(ax, VPacker(children=rows, sep=5), "upper left", (0, 1))] if rows else []


def lines_of(lines: Sequence[str]) -> VPacker:
    properties = {"size": mpl.rcParams["legend.fontsize"]}
    return VPacker(children=[TextArea(line, textprops=properties) for line in lines], sep=3)


def anchored(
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
