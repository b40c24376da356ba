"""A fit over its data."""

from collections.abc import Mapping, Sequence
from typing import Any, get_args

import numpy as np
from matplotlib.axes import Axes

from hepfit.core.errors import HepfitError
from hepfit.fitting.fit_records import Dataset, Estimate, Parameter
from hepfit.fitting.fit_result import Fit
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.marks import HATCHED, draw_pulls
from hepfit.plot.canvas.numbers import chi2_text, pvalue_text, rounded, typeset
from hepfit.plot.canvas.palette import COLOURS, flavour_colours
from hepfit.plot.canvas.symbols import pick, symbols
from hepfit.plot.fits.fit_bins import background_parts, in_display_bins, is_all_templates
from hepfit.plot.fits.fit_marks import (
    CURVE_COLOURS,
    Panel,
    draw_data,
    draw_panel,
    draw_subtracted,
    frame,
    pull_label,
    shade_windows,
)

_PART_DASHES = ("--", ":", "-.", (0, (5, 1, 1, 1, 1, 1)))
_MOST_IN_BOX = 16


@plot_function
def fit(
    canvas: Canvas,
    fit: Fit,
    /,
    *,
    panel: Panel = "pull",
    log_x: bool = False,
    log_y: bool = False,
    band: bool = True,
    box: bool | Sequence[str] = True,
    legend: Mapping[str, str] | None = None,
    dataset: str | None = None,
    stacked: bool | None = None,
    background: str | Sequence[str] | None = None,
    rebin: int = 1,
) -> None:
    """Draw the data, the model with its parts and 1σ band, a statistics box and a lower panel.

    Args:
        fit: From any fit function, or one of a run's ``fits``.
        panel: What the lower panel shows: "pull", "residual", "ratio", "subtracted" (the data
            minus the background) or "none".
        log_x: A logarithmic x axis.
        log_y: A logarithmic y axis. It reaches down to the smallest part of the model.
        band: Whether to draw the model's error.
        box: Whether to show the statistics box, or the parameters and derived quantities in it.
        legend: Texts for "data", "fit", the model's parts and the parameters.
        dataset: Which channel of a simultaneous fit. By default the first.
        stacked: The parts stacked and filled. By default if they are all templates.
        background: The parts that "subtracted" takes away. By default those named bkg…, bg… or
            background…, or else all but those named sig….
        rebin: Draw so many neighbouring bins as one. The box keeps the fit's own χ².

    Example:
        >>> hf.plot.fit(fit)
    """
    if not fit.datasets:
        raise HepfitError(f"there is nothing to draw. {fit.verdict}")
    pick(panel, get_args(Panel), "panel")
    name = pick(dataset, fit.datasets, "dataset")
    (data, parts), legend = in_display_bins(fit.datasets[name], rebin), legend or {}
    stacked = is_all_templates(data) if stacked is None else stacked
    if panel == "subtracted":
        background = background_parts(data, background)
    else:
        canvas.wishes.withhold("it goes with panel: subtracted", background=background)
    lines = _statistics(fit, name, box, legend) if box is not False else []
    if not fit.valid:
        lines.insert(0, r"$\mathbf{Invalid\ fit}$")
    texts = {"data": "Data" if len(fit.datasets) == 1 else f"Data, {name}", "fit": "Fit", **legend}
    axes = canvas.panels(lower=int(panel != "none"))
    del axes[1 if panel == "none" else 2 :]
    handles = [draw_data(axes[0], data, safe(texts["data"]), log_y)]
    handles += draw_model(axes[0], data, texts, band and fit.valid, stacked, log_y)
    handles += shade_windows(axes[0], data)
    for lower in axes[1:]:
        if panel == "subtracted":
            draw_subtracted(lower, data, {name: parts[name] for name in background or ()}, texts)
        else:
            colour = handles[1].get_color()
            draw_panel(lower, data, panel, fit.sign, colour, band and fit.valid)
    frame(axes, data, log_x, log_y)
    canvas.finish(axes[0], legend=handles, box=lines)


def draw_model(
    ax: Axes,
    data: Dataset,
    texts: Mapping[str, str],
    band: bool,
    stacked: bool = False,
    log_y: bool = False,
) -> list[Any]:
    label = safe(texts["fit"])
    if (curve := data.curve) is None:
        ends = np.sort(data.expected[np.isfinite(data.expected)])
        return list(ax.plot(ends, ends, c=COLOURS[0], label=label, gid="fit"))
    colour = "dimgrey" if (stacked := stacked and bool(curve.components)) else COLOURS[0]
    look: dict[str, Any] = {"c": colour, "label": label, "gid": "fit", "zorder": 2.5}
    handles: list[Any] = list(ax.plot(curve.x, curve.y, lw=1 if stacked else None, **look))
    if band and (curve.error > 0).any():
        low, high = curve.y - curve.error, curve.y + curve.error
        look = {"color": colour, "alpha": 0.3, "lw": 0}
        look = HATCHED | {"ec": colour, "zorder": 2} if stacked else look
        look["gid"] = ("fit", None, "band")
        handles.append(ax.fill_between(curve.x, low, high, label="±1σ", **look))
    if stacked:
        colours = flavour_colours({p: "silver" if p == "other" else None for p in curve.components})
        top, layers = np.zeros_like(curve.y), []
        # On a logarithmic axis, a small part on top of a large one cannot be seen.
        for part in sorted(colours, key=lambda part: curve.components[part].sum() * log_y):
            bottom, top = top, top + curve.components[part]
            look = {"color": colours[part], "label": safe(texts.get(part, part)), "gid": part}
            layers.append(ax.fill_between(curve.x, bottom, top, lw=0, **look))
        return handles + layers[::-1]
    for index, (part, y) in enumerate(curve.components.items()):
        look = {"c": CURVE_COLOURS[1 + index % 6], "ls": _PART_DASHES[index % 4]}
        handles += ax.plot(curve.x, y, label=safe(texts.get(part, part)), gid=part, **look)
    return handles


def _statistics(
    fit: Fit, dataset: str, box: bool | Sequence[str], legend: Mapping[str, str]
) -> list[str]:
    lines = chi2_text(fit.chi2, fit.ndof, fit.pvalue)
    if lines and len(fit.datasets) > 1:
        lines[0] += " (combined)"
    if fit.regression and fit.test.startswith("none"):
        lines = [f"$R^2$ = {rounded(fit.regression.r2, 5)}"]
    values: dict[str, Parameter | Estimate] = {**fit.parameters, **fit.derived}
    if isinstance(box, bool):
        others = tuple(f"{name}." for name in fit.datasets if name != dataset)
        names = [name for name in values if not name.startswith(others)]
        names.sort(key=lambda name: _rank(name, values[name]))
    else:
        names = [
            pick(name, values, "parameter") for name in ([box] if isinstance(box, str) else box)
        ]
    prefix = f"{dataset}." if len(fit.datasets) > 1 else ""
    short = {name: name.removeprefix(prefix) for name in names}
    texts = symbols(short.values(), legend)
    hidden = len(names) - _MOST_IN_BOX if box is True and len(names) > _MOST_IN_BOX + 1 else 0
    for name in names[: len(names) - hidden]:
        text = safe(legend[name]) if name in legend else texts[short[name]]
        lines.append(f"{text} = {_value(values[name])}")
    return [*lines, f"and {hidden} more"] if hidden else lines


def _rank(name: str, value: Parameter | Estimate) -> int:
    """Yields, other measured numbers, tied parameters, fixed ones."""
    if isinstance(value, Estimate):
        return 1
    return 3 if value.fixed else 0 if name.rpartition(".")[2] == "yield" else 2 if value.tied else 1


def _value(value: Parameter | Estimate) -> str:
    if isinstance(value, Estimate):
        return typeset(value.cell())
    remark = "(fixed)" if value.fixed else "(at limit)" if value.at_limit else ""
    # At a limit the symmetric error means nothing; a profile interval still does.
    is_bare = value.at_limit and value.interval is None
    number = rounded(value.value, 4) if is_bare else typeset(value.cell())
    return " ".join(filter(None, [number, safe(value.unit), remark]))


@plot_function
def pulls(canvas: Canvas, fit: Fit, /) -> None:
    """Draw the distribution of a fit's pulls against a unit Gaussian.

    Args:
        fit: The fit.

    Example:
        >>> hf.plot.pulls(fit)
    """
    if not np.isfinite(fit.pulls).any():
        raise HepfitError(f"the fit has no pulls. {fit.verdict}")
    main = canvas.panel()
    is_binned = all(data.edges is not None for data in fit.datasets.values())
    handles = draw_pulls(main, fit.pulls, "Pulls", "Bins" if is_binned else "Points")
    main.set_xlabel(pull_label(fit.sign))
    estimates = {"Mean": fit.pull_mean, "Width": fit.pull_width}
    box = [f"{name} = {typeset(e.cell())}" for name, e in estimates.items() if e.error >= 0]
    if np.isfinite(fit.runs_pvalue):
        box.append(pvalue_text(fit.runs_pvalue, "Runs test: p"))
    canvas.finish(main, legend=handles, box=box)
