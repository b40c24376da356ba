"""A fitted number against the variable whose bins a fit was repeated in."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.core.variable import Axis
from hepfit.fitting.against_summary import measured_in
from hepfit.fitting.fit_records import ValuesInBins
from hepfit.fitting.fit_result import Fit, FitsAgainst
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import axis_label, safe
from hepfit.plot.canvas.marks import colour_bar
from hepfit.plot.canvas.palette import COLOURS
from hepfit.plot.canvas.symbols import pick, symbols
from hepfit.plot.fits.fit_marks import CURVE_COLOURS

MARKERS = "osD^vPX"


def bins_of(fit: Fit, against: str | None) -> FitsAgainst:
    if not fit.against:
        raise HepfitError("the fit was not repeated in bins: give it `against`")
    return fit.against[pick(against, fit.against, "variable")]


@plot_function
def fit_against(
    canvas: Canvas,
    fit: Fit,
    /,
    parameter: str | None = None,
    *,
    against: str | None = None,
    legend: Mapping[str, str] | None = None,
) -> None:
    """A parameter in each bin of a variable, beside its value in the inclusive fit.

    Bins without a result are hatched. With two variables there is a series for each bin of the
    second, or a map if that has more than seven.

    Args:
        fit: A fit with ``against``.
        parameter: A parameter or derived value, or ``"pvalue"``. By default the first.
        against: Which set of bins. By default the first.
        legend: The text for the parameter, by its name.

    Example:
        >>> hf.plot.fit_against(binned, "sig.mean")
    """
    bins = bins_of(fit, against)
    known = {**measured_in(bins), **bins.parameters, **bins.derived}
    name = pick(parameter, [*known, "pvalue"], "parameter")
    own = known.get(name) or ValuesInBins(values=bins.pvalues, errors=0 * bins.pvalues)
    text = symbols([name], legend)[name] if name in known else "p-value of the fit"
    label = f"{text} [{safe(own.unit)}]" if own.unit else text
    main, axes = canvas.panel(), list(bins.variables.values())
    main.set_xlabel(axis_label(axes[0].label, axes[0].unit))
    if len(axes) > 1 and len(axes[1].centres) > len(MARKERS):
        mesh = main.pcolormesh(axes[0].edges, axes[1].edges, np.ma.masked_invalid(own.values.T))
        colour_bar(main, mesh, label)
        main.patch.set(hatch="xx", edgecolor="silver")
        main.set_ylabel(axis_label(axes[1].label, axes[1].unit))
        canvas.finish(main, legend=[], grow=False)
        return
    handles = _draw_series(main, axes, next(iter(bins.means.values())), own)
    # The inclusive yield is the sum over all bins, and no reference for one of them.
    if fit.valid and name in known and (whole := fit.estimates().get(name)):
        low, high = main.get_ylim()
        if "yield" not in name and 2 * low - high < whole.value < 2 * high - low:
            span = whole.value - whole.error, whole.value + whole.error
            main.axhspan(*span, color="0.5", alpha=0.25, lw=0)
            handles.append(
                main.axhline(whole.value, c="0.4", ls="--", lw=1.5, label="Inclusive fit")
            )
    handles += hatch_missing(main, axes[0], own.values)
    main.set(xlim=axes[0].edges[[0, -1]], ylabel=label)
    if name not in known:
        is_small = (own.values < 1e-3).any()
        main.set(yscale="log") if is_small else main.set(ylim=(0, 1.05))
    canvas.finish(main, legend=handles, most=None if name in known else 1)


def _draw_series(ax: Axes, axes: Sequence[Axis], means: Floats, own: ValuesInBins) -> list[Any]:
    """Points at the mean of the first variable. A box shows the total error, with systematics."""
    edges, handles, boxes = axes[0].edges, [], []

    def series(values: Floats) -> Floats:
        return values.reshape(len(edges) - 1, -1).T

    for index, (x, y, error) in enumerate(
        zip(*map(series, (means, own.values, own.errors)), strict=True)
    ):
        colour, label = (
            ("black", "Fit in each bin")
            if len(axes) == 1
            else (CURVE_COLOURS[index], bin_text(axes[1], index))
        )
        look: dict[str, Any] = {"fmt": MARKERS[index], "c": colour, "lw": 1.3, "label": label}
        handles.append(ax.errorbar(x, y, error, np.array([x - edges[:-1], edges[1:] - x]), **look))
        if own.down is not None and own.up is not None:
            down, up = (np.hypot(error, series(shift)[index]) for shift in (own.down, own.up))
            look = {"color": COLOURS[0] if len(axes) == 1 else colour, "alpha": 0.3, "lw": 0}
            low, high = (np.repeat(end, 2) for end in (y - down, y + up))
            boxes.append(
                ax.fill_between(np.repeat(edges, 2)[1:-1], low, high, label="Stat. ⊕ syst.", **look)
            )
    return handles + boxes[:1]


def hatch_missing(ax: Axes, axis: Axis, values: Floats) -> list[Any]:
    missing = np.isnan(values).reshape(len(axis.centres), -1).any(-1)
    label = "No valid result" if values.ndim == 1 else "A result is missing"
    look: dict[str, Any] = {"fc": "none", "ec": "0.8", "hatch": "//", "lw": 0, "label": label}
    return [ax.axvspan(*axis.edges[i : i + 2], zorder=0, **look) for i in np.flatnonzero(missing)][
        :1
    ]


def bin_text(axis: Axis, index: int) -> str:
    """As in 20 ≤ pT < 30 GeV."""
    low, high = (f"{edge:g}".replace("-", "−") for edge in axis.edges[index : index + 2])
    return f"{low} ≤ {safe(axis.label)} < {high} {safe(axis.unit)}".rstrip()


def bin_texts(variables: Mapping[str, Axis]) -> list[tuple[str, ...]]:
    """A line for each variable, for each bin."""
    each = ([bin_text(axis, i) for i in range(len(axis.centres))] for axis in variables.values())
    return list(itertools.product(*each))
