"""The curves of many classes."""

from itertools import cycle
from typing import Any

import numpy as np

from hepfit.classify.multiclass.multiclass_result import Multiclass
from hepfit.classify.roc.curve import GRID
from hepfit.core.errors import HepfitError, known_name
from hepfit.core.tables import Measurement
from hepfit.plot.canvas import palette
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.curves import attached
from hepfit.plot.canvas.labels import capitalised, safe
from hepfit.plot.canvas.marks import HATCHED, systematic_entry
from hepfit.plot.canvas.numbers import typeset
from hepfit.plot.canvas.palette import COLOURS, FLAVOUR_COLOURS, LINE_STYLES


@plot_function
def class_curves(canvas: Canvas, result: Multiclass, /, signal: str | None = None) -> None:
    """Draw the ROC curve of each class and group against the rest.

    Args:
        result: The result of ``hepfit.multiclass``.
        signal: Draw this one class against each other class instead.

    Example:
        >>> hf.plot.class_curves(flavours)
    """
    if not isinstance(result, Multiclass):
        raise HepfitError("expected the result of hepfit.multiclass")
    curves, colours = result.one_vs_rest | result.groups, colours_of(result)
    names = {name: safe(labels_of(result).get(name, name)) for name in curves}
    average = result.averages["one_vs_rest_macro"]
    box = [f"Macro average: {typeset(Measurement(average.auc, average.auc_error))}"]
    titles = {"xlabel": "Efficiency for the rest", "ylabel": "Efficiency for the class"}
    if signal is not None:
        signal = known_name(str(signal), result.one_vs_one, "class")
        curves, box = result.one_vs_one[signal], []
        own = capitalised(names[signal])
        titles = {"xlabel": "Efficiency for the other class", "ylabel": f"{own} efficiency"}
    dashes = cycle(dash for dash in LINE_STYLES for _ in COLOURS)
    main = canvas.panel()
    for (name, curve), dash in zip(curves.items(), dashes, strict=False):
        cuts, rate = curve.outline()
        y, colour = curve.efficiency[cuts], colours[name]
        label = f"{names[name]}: AUC = {typeset(Measurement(curve.auc, curve.auc_error))}"
        look: Any = {"color": colour, "ls": "--" if name in result.groups else dash}
        main.plot(np.r_[1, rate.efficiency], np.r_[1, y], label=label, gid=name, **look)
        main.fill_betweenx(y, rate.low, rate.high, color=colour, alpha=0.2, lw=0, gid=name)
        if curve.systematic_band is not None:
            band = curve.systematic_band.clip(0, 1)
            main.fill_betweenx(GRID, *band, ec=colour, gid=(name, "systematic"), **HATCHED)
    if any(curve.systematic_band is not None for curve in curves.values()):
        attached(main, systematic_entry((None, "systematic")))
    main.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), **titles)
    canvas.finish(main, box=box, most=1)


def labels_of(result: Multiclass) -> dict[str, str]:
    return {name: look.label for name, look in result.classes.items()}


def colours_of(result: Multiclass) -> dict[str, str]:
    usual = FLAVOUR_COLOURS if result.one_vs_rest.keys() <= FLAVOUR_COLOURS.keys() else {}
    stated = usual | {name: look.colour for name, look in result.classes.items() if look.colour}
    groups = dict(zip(result.groups, cycle(("black", "dimgrey", "saddlebrown"))))
    return palette.colours({name: stated.get(name) for name in result.one_vs_rest}) | groups
