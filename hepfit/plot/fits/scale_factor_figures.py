"""Efficiencies in data and simulation, their ratio, and the fits behind them."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Patch

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.core.tables import Measurement
from hepfit.fitting.against_summary import BAD_PVALUE
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.scale_factors.measured import MeasuredInBins
from hepfit.fitting.scale_factors.scale_factor_result import (
    ScaleFactor,
    ScaleFactors,
    ScaleFactorsAgainst,
)
from hepfit.fitting.scale_factors.scale_factor_tables import TITLES, binnings, bins_of
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import axis_label, safe
from hepfit.plot.canvas.marks import colour_bar, frame_ratios, name_ticks
from hepfit.plot.canvas.numbers import pvalue_text, typeset
from hepfit.plot.canvas.palette import COLOURS
from hepfit.plot.canvas.symbols import pick
from hepfit.plot.fits.against_figure import bin_texts, hatch_missing
from hepfit.plot.fits.sheet_figure import WARNING_COLOUR, OnSheet, draw_sheet

_LOOKS = {"data": ("black", "o"), "simulation": (COLOURS[0], "s"), "ratio": ("black", "o")}
_STATES = {"Good": "#cfe3f2", f"p < {BAD_PVALUE}": "#f5c060", "Failed": WARNING_COLOUR}
_CENTRED: dict[str, Any] = {"ha": "center", "va": "center"}
MOST_WRITTEN = 60  # cells of a map whose numbers still fit into them


def _selected(result: ScaleFactor | ScaleFactors, selection: str | None) -> ScaleFactor:
    known = result.by_selection()
    return known[pick(selection, known, "selection")]


@plot_function
def scale_factor(
    canvas: Canvas,
    result: ScaleFactor | ScaleFactors,
    /,
    *,
    against: str | None = None,
    selection: str | None = None,
) -> None:
    """The efficiencies in data and simulation against a variable, with the scale factor below.

    Bars are statistical, and boxes add the systematic errors. With two variables this is a map of
    the scale factor. Bins that failed are hatched.

    Args:
        result: An entry of a run's ``scale_factors`` that has ``against``.
        against: Which set of bins. By default the first.
        selection: One of several selections. By default the first.

    Example:
        >>> hf.plot.scale_factor(isolation)
    """
    own = _selected(result, selection)
    if not own.against:
        raise HepfitError("the scale factor was not measured in bins: give it `against`")
    bins = own.against[pick(against, own.against, "variable")]
    box = [safe(own.selection)] if isinstance(result, ScaleFactors) else []
    if len(bins.variables) > 1:
        return _draw_map(canvas, bins, box)
    (axis,), panels = bins.variables.values(), canvas.panels(1 if bins.ratio else 0)
    main = panels[0]
    handles: list[Any] = []
    boxes: list[Any] = []
    for role, ax in zip(TITLES, [main, main, *panels[1:2]], strict=False):
        if found := getattr(bins, role):
            points, *band = _draw_points(ax, axis.edges, found, role)
            handles, boxes = handles + [points] * (ax is main), boxes or band
    failed = np.where(bins.valid, 0.0, np.nan)
    handles += boxes + hatch_missing(main, axis, failed)
    main.set(xlim=axis.edges[[0, -1]], ylabel="Efficiency")
    if bins.ratio and len(panels) > 1:
        hatch_missing(panels[1], axis, failed)
        panels[1].axhline(1, color="dimgrey", linewidth=1, zorder=1)
        frame_ratios(panels[1], list(bins.ratio.total_interval()), "Data /\nsim.")
    panels[: 2 if bins.ratio else 1][-1].set_xlabel(axis_label(axis.label, axis.unit))
    return canvas.finish(main, legend=handles, box=box, most=1)


def _draw_points(ax: Axes, edges: Floats, found: MeasuredInBins, role: str) -> list[Any]:
    colour, marker = _LOOKS[role]
    gid, centres = "data" if role == "ratio" else role, (edges[1:] + edges[:-1]) / 2
    look: dict[str, Any] = {"fmt": marker, "c": colour, "lw": 1.3, "gid": gid}
    bars = np.abs(found.intervals - found.values), np.diff(edges) / 2
    handles: list[Any] = [ax.errorbar(centres, found.values, *bars, label=gid.capitalize(), **look)]
    if found.variations:
        low, high = np.repeat(
            np.minimum(found.total_interval(), np.inf if role == "ratio" else 1), 2, axis=1
        )
        look = {"color": colour, "alpha": 0.2, "lw": 0, "label": "Stat. + syst. unc."}
        handles.append(ax.fill_between(np.repeat(edges, 2)[1:-1], low, high, **look))
    return handles


def _draw_map(canvas: Canvas, bins: ScaleFactorsAgainst, box: list[str]) -> None:
    """Cells are drawn equally large, so that each has room for its number and total error."""
    role = "ratio" if bins.ratio else "data"
    found, main = getattr(bins, role), canvas.panel()
    values: Any = np.ma.masked_invalid(np.where(bins.valid, found.values, np.nan))
    reach = max(float(np.abs(values - 1).filled(0).max()), 0.01)
    look: dict[str, Any] = {"cmap": "RdBu_r", "vmin": 1 - 2 * reach, "vmax": 1 + 2 * reach}
    mesh = main.pcolormesh(values.T, **(look if bins.ratio else {"cmap": "summer"}))
    colour_bar(main, mesh, ", ".join([TITLES[role].capitalize(), *box]))
    main.patch.set(hatch="xx", edgecolor="silver")
    errors = np.ptp(found.total_interval(), axis=0) / 2
    for cell in np.ndindex(values.shape) if values.size <= MOST_WRITTEN else ():
        is_failed = np.ma.getmaskarray(values)[cell]
        text = "failed" if is_failed else typeset(Measurement(values[cell], errors[cell]))
        backing = {"fc": "white", "lw": 0} if is_failed else None
        look = _CENTRED | {"fontsize": min(13, 75 / values.shape[0]), "bbox": backing}
        main.text(cell[0] + 0.5, cell[1] + 0.5, text.replace(" ± ", "\n± "), **look)
    for side, axis in zip((main.xaxis, main.yaxis), bins.variables.values(), strict=True):
        side.set_ticks(
            range(len(axis.edges)), [f"{edge:g}".replace("-", "−") for edge in axis.edges]
        )
        side.set_ticks([], minor=True)
        side.set_label_text(axis_label(axis.label, axis.unit))
    canvas.finish(main, legend=[], grow=False)


@plot_function
def pass_fail(
    canvas: Canvas,
    result: ScaleFactor | ScaleFactors,
    /,
    *,
    against: str | None = None,
    selection: str | None = None,
    of: str = "data",
    page: int = 1,
    log_y: bool = False,
    legend: Mapping[str, str] | None = None,
) -> None:
    """The passing and the failing entries side by side with their fit, inclusive or in each bin.

    Templates are stacked. A fit that failed or is bad has a red frame.

    Args:
        result: From ``hf.scale_factor``, or an entry of a run's ``scale_factors``.
        against: The set of bins to draw. By default the inclusive fit is drawn.
        selection: One of several selections. By default the first.
        of: ``"data"``, or ``"simulation"`` where that was fitted.
        page: A sheet holds 12 bins. Further ones are on the next pages.
        log_y: Logarithmic y axes.
        legend: Texts for ``"data"``, ``"fit"``, ``"pass"``, ``"fail"`` and the model's parts.

    Example:
        >>> hf.plot.pass_fail(isolation)
    """
    own, of = _selected(result, selection), pick(of, ["data", "simulation"], "sample")
    bins = own.against[pick(against, own.against, "variable")] if against else None
    entries = []
    for one, lines in (
        zip(bins.bins, bin_texts(bins.variables), strict=True) if bins else [(own, ())]
    ):
        cell = getattr(one, of) and getattr(one, of).cell()
        about = [*lines, *([f"$\\epsilon$ = {typeset(cell)}"] if cell else [])]
        fit = one.fits.get(of, Fit.failure("poisson", one.status))
        entries.append(OnSheet(fit, about, [] if one.valid else ["Failed"]))
    texts = {"data": of.capitalize(), "pass": "Passing", "fail": "Failing", **(legend or {})}
    draw_sheet(canvas, entries, page, log_y, texts)


@plot_function
def scale_factor_summary(canvas: Canvas, result: ScaleFactor | ScaleFactors, /) -> None:
    """Which fits of a scale factor are good, which are bad, and which failed, with their p-values.

    Args:
        result: From ``hf.scale_factor``, or an entry of a run's ``scale_factors``.

    Example:
        >>> hf.plot.scale_factor_summary(isolation)
    """
    selections, main = result.by_selection(), canvas.panel()
    sets, columns = binnings(selections), {}
    rows = [", ".join(lines) or "Inclusive" for own in sets.values() for lines in bin_texts(own)]
    for name, own in selections.items():
        bins = [one for binning in sets for one in bins_of(own, binning).values()]
        for role in ("data", "simulation"):
            if role == "data" or any(role in one.fits for one in bins):
                columns[name, role] = bins
    for x, ((_, role), bins) in enumerate(columns.items()):
        for y, one in enumerate(bins):
            pvalue = one.fits[role].pvalue if role in one.fits else np.nan
            state = list(_STATES.values())[2 if not one.valid else int(pvalue < BAD_PVALUE)]
            main.bar(x, 0.94, 0.97, y - 0.47, color=state)
            text = (pvalue_text(pvalue) if pvalue >= 0 else "no p") if one.valid else "failed"
            size, colour = min(12, 60 / len(columns)), "black" if one.valid else "white"
            main.text(x, y, text, fontsize=size, color=colour, **_CENTRED)
    several = len(selections) > 1, len(columns) > len(selections)
    titles = [
        ", ".join(t for t, shown in zip(key, several, strict=True) if shown) or "data"
        for key in columns
    ]
    name_ticks(main, range(len(columns)), list(map(safe, titles)))
    main.set_yticks(range(len(bins)), rows, fontsize=12)
    main.tick_params(which="both", length=0)
    main.set(xlim=(-0.5, len(columns) - 0.5), ylim=(len(bins) - 0.5, -0.5))
    if canvas.is_own:
        canvas.figure.set_size_inches(5.5 + 1.3 * len(columns), 1.8 + 0.32 * len(bins))
    keys = [Patch(color=colour, label=name) for name, colour in _STATES.items()]
    canvas.finish(main, legend=keys, grow=False, beside=True)
