"""A predictor's residuals, its predictions against the truth, and its resolution in bins."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np
from matplotlib.colors import LogNorm

from hepfit.core.errors import HepfitError
from hepfit.core.tables import Measurement
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import axis_label, safe
from hepfit.plot.canvas.marks import colour_bar, draw_counts, gaussian_density, label_panel
from hepfit.plot.canvas.numbers import chi2_text, count_axis, rounded, typeset
from hepfit.plot.canvas.palette import COLOURS
from hepfit.plot.canvas.symbols import pick
from hepfit.regression.residuals_result import ESTIMATORS, Residuals, ResidualsAgainst
from hepfit.regression.robust_widths import CORE_SIGMAS

ResidualKind = Literal["residual", "relative", "pulls"]
_NAMES = {
    "bias": "Bias",
    "resolution": "Resolution",
    "median": "Median",
    "half_68": "Half 68% range",
    "core_mean": "Core mean",
    "core_sigma": "Core σ",
}
_MARKERS = "os^Dv<>P"


@plot_function
def residuals(
    canvas: Canvas, result: Residuals, /, *, kind: ResidualKind = "residual", log_y: bool = False
) -> None:
    """Draw the distribution of the residuals with a fit to its core, or that of the pulls.

    Args:
        result: The result of ``hepfit.residuals``, or one of a run's regressions.
        kind: ``"residual"``, ``"relative"`` (divided by the actual value) or ``"pulls"``.
        log_y: A logarithmic y axis.

    Example:
        >>> hf.plot.residuals(quality, kind="relative")
    """
    part = _part(result, kind)
    data = part.histogram
    main = canvas.panel()
    handles: list[Any] = [draw_counts(main, data.edges, data.values, data.variances, "Data")]
    area = (data.values.sum() + data.underflow + data.overflow) * np.diff(data.edges)[0]
    if kind == "pulls":
        x = np.linspace(data.edges[0], data.edges[-1], 300)
        handles += main.plot(x, area * gaussian_density(x), c=COLOURS[0], label="Unit Gaussian")
    elif np.isfinite(part.core_sigma):
        z = np.linspace(-CORE_SIGMAS, CORE_SIGMAS, 200)
        y = area * part.core_fraction * gaussian_density(z) / part.core_sigma
        x = part.core_mean + part.core_sigma * z
        handles += main.plot(x, y, c=COLOURS[1], label="Gaussian core")
    main.set_xlabel(axis_label(_quantity(result.label, kind), data.unit))
    main.set(xlim=data.edges[[0, -1]], ylabel=count_axis(data.edges, data.unit, "Entries")[1])
    if log_y:
        main.set_yscale("log")
        main.set_ylim(bottom=data.values[data.values > 0].min() / 3)
    elif data.values.min() >= 0:
        main.set_ylim(bottom=0)
    shown = {"bias": "Mean", "resolution": "Width"} if kind == "pulls" else _NAMES
    box = [
        f"{name} = {_measured(part, field)} {safe(data.unit)}".strip()
        for field, name in shown.items()
        if np.isfinite(getattr(part, field))
    ]
    if kind == "pulls":
        box += chi2_text(*(getattr(result, name) for name in ("chi2", "ndof", "pvalue")))
    if outside := data.underflow + data.overflow:
        share = 100 * outside / (data.values.sum() + outside)
        box.append(f"Outside the plot: {rounded(share, 2)}%")
    canvas.finish(main, legend=handles, box=box)


@plot_function
def predictions(canvas: Canvas, result: Residuals, /) -> None:
    """Draw predicted against actual values, with the line on which they are equal.

    Args:
        result: The result of ``hepfit.residuals``, or one of a run's regressions.

    Example:
        >>> hf.plot.predictions(quality)
    """
    plane = result.plane
    main = canvas.panel()
    values = np.ma.masked_less_equal(plane.values.T, 0)
    # Not the lowest cell: there, weights of both signs may all but cancel.
    low = np.quantile(values.compressed(), 0.05) if values.count() else np.inf
    norm = LogNorm(low) if plane.values.max() > 30 * low else None
    edges = plane.actual_edges, plane.predicted_edges
    mesh = main.pcolor(*edges, values, norm=norm, cmap="viridis", rasterized=True)
    colour_bar(main, mesh, "Entries")
    span = min(axis[0] for axis in edges), max(axis[-1] for axis in edges)
    main.plot(span, span, "--", c=COLOURS[1], lw=1.5, label="Predicted = actual")
    label = f" {result.label}" if result.label else ""
    main.set_xlabel(axis_label(f"Actual{label}", result.unit))
    main.set_ylabel(axis_label(f"Predicted{label}", result.unit))
    main.set(xlim=span, ylim=span)
    box = [f"RMSE = {_measured(result, 'rmse')} {safe(result.unit)}".strip()]
    if np.isfinite(result.r2):
        box.insert(0, f"$R^2$ = {_measured(result, 'r2')}")
    canvas.finish(main, box=box, grow=False)


@plot_function
def resolution(
    canvas: Canvas,
    results: Residuals | Mapping[str, Residuals],
    /,
    variable: str | None = None,
    *,
    kind: ResidualKind = "residual",
    estimator: Literal["moments", "quantiles", "core"] | None = None,
    log_x: bool = False,
) -> None:
    """Draw the width of the residuals (above) and their centre (below) in bins of a variable.

    Args:
        results: A regression with ``against``, or a dict of them by name.
        variable: Which variable of ``against``. By default the first.
        kind: ``"residual"``, ``"relative"`` (divided by the actual value) or ``"pulls"``.
        estimator: ``"moments"``, ``"quantiles"`` or ``"core"``. By default one result shows all
            three, and several are compared by their moments.
        log_x: A logarithmic x axis.

    Example:
        >>> hf.plot.resolution(quality, "pt", kind="relative")
    """
    named = {"": results} if isinstance(results, Residuals) else results
    if not named:
        raise HepfitError("there are no residuals to draw")
    pick(estimator, ESTIMATORS, "estimator")
    chosen = [estimator] if estimator else [*ESTIMATORS] if len(named) == 1 else ["moments"]
    variables = {name: _variable(result, variable) for name, result in named.items()}
    series = [
        (name, _part(v, kind), v.edges, way) for name, v in variables.items() for way in chosen
    ]
    first, binned = next(iter(named.values())), next(iter(variables.values()))
    axes = canvas.panels(lower=1)
    for index, (name, part, edges, way) in enumerate(series):
        centre, width = ESTIMATORS[way]
        # The series stand side by side in each bin, so that their bars stay apart.
        place = 0.5 + min(0.12, 0.6 / len(series)) * (index - (len(series) - 1) / 2)
        low, high = edges[:-1], edges[1:]
        x = low * (high / low) ** place if log_x and low[0] > 0 else low + place * (high - low)
        words = {"moments": "Std. dev., mean", "quantiles": "Half 68% range, median"}
        label = safe(name) if len(chosen) == 1 else words.get(way, "Gaussian core")
        for panel, field in zip(axes, (width, centre), strict=False):
            if np.isfinite(y := getattr(part, field)).any():
                errors = np.nan_to_num(getattr(part, f"{field}_error"))
                look: dict[str, Any] = {"fmt": _MARKERS[index % 8], "c": COLOURS[index % 8]}
                panel.errorbar(x, y, errors, (x - low, high - x), lw=1.2, label=label, **look)
    centre, width = (_NAMES[field] for field in ESTIMATORS[chosen[0]])
    if kind == "pulls":
        centre, width = "Pull centre", "Pull width"
        axes[0].axhline(1, c="0.5", lw=1, zorder=0)
    elif kind == "relative":
        centre, width = f"Rel. {centre.lower()}", f"Relative {width.lower()}"
    unit = first.unit if kind == "residual" else ""
    axes[0].set(ylabel=axis_label(width, unit), xscale="log" if log_x else "linear")
    axes[0].set_xlim(binned.edges[0] or (None if log_x else 0), binned.edges[-1])
    axes[0].set_ylim(0, 1.1 * axes[0].get_ylim()[1])
    for lower in axes[1:2]:
        lower.axhline(0, c="0.5", lw=1, zorder=0)
        label_panel(lower, axis_label(centre, unit))
        lower.margins(y=0.15)
    axes[:2][-1].set_xlabel(axis_label(binned.label, binned.unit))
    canvas.finish(axes[0])


def _quantity(label: str, kind: ResidualKind) -> str:
    difference = f"{label}: predicted − actual" if label else "Predicted − actual"
    if kind == "residual":
        return difference
    ratio = f"(predicted − actual) / {'σ' if kind == 'pulls' else 'actual'}"
    return f"{label}: {ratio}" if label else ratio.replace("p", "P", 1)


def _measured(part: Any, field: str) -> str:
    return typeset(Measurement(getattr(part, field), getattr(part, f"{field}_error")))


def _part(whole: Residuals | ResidualsAgainst, kind: ResidualKind) -> Any:
    needs = {"residual": "", "relative": "actual values other than 0", "pulls": "sigma"}
    pick(kind, needs, "kind")
    if (part := getattr(whole, kind, whole)) is None:
        raise HepfitError(f"kind='{kind}' needs {needs[kind]}")
    return part


def _variable(result: Residuals, name: str | None) -> ResidualsAgainst:
    if not result.against:
        raise HepfitError("the residuals were not measured in bins: give them 'against'")
    return result.against[pick(name, result.against, "variable")]
