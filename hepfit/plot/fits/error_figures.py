"""What a fit says about its parameters' errors: correlations, profiles and contours."""

from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
from matplotlib.ticker import MaxNLocator

from hepfit.core.errors import HepfitError
from hepfit.fitting.fit_result import Fit
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.labels import safe
from hepfit.plot.canvas.marks import colour_bar, name_ticks
from hepfit.plot.canvas.numbers import typeset
from hepfit.plot.canvas.palette import COLOURS
from hepfit.plot.canvas.symbols import pick, symbols
from hepfit.plot.fits.fit_marks import set_span

Legend = Mapping[str, str] | None
_MOST_WITH_NUMBERS = 24


@plot_function
def correlation(canvas: Canvas, fit: Fit, /, *, legend: Legend = None) -> None:
    """Draw the correlation matrix of the free parameters.

    Args:
        fit: The fit.
        legend: Other texts for the parameters, by name.

    Example:
        >>> hf.plot.correlation(fit)
    """
    if not fit.correlation.size:
        raise HepfitError(f"the fit has no covariance. {fit.verdict}")
    count, texts = len(fit.free), list(symbols(fit.free, legend).values())
    main = canvas.panel()
    if canvas.is_own:
        side = min(max(6.4, 2.2 + 0.55 * count), 16)
        canvas.figure.set_size_inches(side + 1.2, side)
    edges = np.arange(count + 1) - 0.5
    mesh = main.pcolormesh(edges, edges, fit.correlation, cmap="RdBu_r", vmin=-1, vmax=1)
    bar = colour_bar(main, mesh, "Correlation", aspect=25)
    bar.set_ticks([-1, -0.5, 0, 0.5, 1])
    size = mpl.rcParams["font.size"] * (1 if count <= 6 else 0.75)
    for (row, column), value in np.ndenumerate(fit.correlation):
        if count <= _MOST_WITH_NUMBERS and np.isfinite(value):
            text = "1" if row == column else f"{value:z.2f}".replace("-", "−")
            colour = "white" if abs(value) > 0.6 else "black"
            main.text(column, row, text, ha="center", va="center", c=colour, size=size)
    name_ticks(main, range(count), texts)
    main.set_yticks(range(count), texts)
    main.set(xlim=edges[[0, -1]], ylim=edges[[-1, 0]])
    main.tick_params(which="both", length=0)
    canvas.finish(main, legend=[], grow=False)


@plot_function
def profile(
    canvas: Canvas, fit: Fit, /, parameter: str | None = None, *, legend: Legend = None
) -> None:
    """Draw a parameter's profile likelihood, and the parabola that its symmetric error implies.

    Args:
        fit: A fit with ``profiles``.
        parameter: Which parameter. By default the first.
        legend: Other texts for the parameters, by name.

    Example:
        >>> hf.plot.profile(fit, "sig.sigma")
    """
    if not fit.profiles:
        raise HepfitError("the fit has no profiles: ask for them with profiles=")
    name = pick(parameter, fit.profiles, "profile of")
    scan, best = fit.profiles[name], fit.parameters[name]
    main = canvas.panel()
    main.plot(scan.values, scan.rise, c=COLOURS[0], label="Profile")
    if best.error > 0:
        x = np.linspace(scan.values.min(), scan.values.max(), 200)
        parabola = ((x - best.value) / best.error) ** 2
        main.plot(x, parabola, "--", c=COLOURS[1], lw=1.5, label="Parabolic error")
    top = 1.05 * float(np.clip(scan.rise[np.isfinite(scan.rise)].max(initial=0), 1.2, 10))
    for sigmas in (n for n in (1, 2) if n**2 < top):
        main.axhline(sigmas**2, c="0.5", lw=0.8, ls=":")
        main.annotate(
            f"{sigmas}σ",
            (best.value, sigmas**2),
            (0, 3),
            textcoords="offset points",
            ha="center",
            c="0.35",
            size="small",
        )
    is_likelihood = fit.method in ("poisson", "unbinned", "binomial")
    main.set_ylabel(r"$-2\,\Delta\,\ln L$" if is_likelihood else r"$\Delta\chi^2$")
    main.set(xlabel=_axis(fit, name, legend), ylim=(0, top))
    main.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    set_span(main, "x", scan.values, 0)
    text = symbols(fit.parameters, legend)[name]
    canvas.finish(main, box=[f"{text} = {typeset(best.cell())} {safe(best.unit)}".strip()])


@plot_function
def contour(
    canvas: Canvas, fit: Fit, /, parameters: Sequence[str] | None = None, *, legend: Legend = None
) -> None:
    """Draw the confidence regions of a pair of parameters.

    Args:
        fit: A fit with ``contours``.
        parameters: The names of the pair, for x and y. By default the first pair.
        legend: Other texts for the parameters, by name.

    Example:
        >>> hf.plot.contour(fit, pair)
    """
    if not fit.contours:
        raise HepfitError("the fit has no contours: ask for them with contours=")
    pairs = {
        ", ".join(found.parameters[::step]): (found, step)
        for step in (1, -1)
        for found in fit.contours
    }
    found, step = pairs[pick(", ".join(parameters) if parameters else None, pairs, "contour of")]
    names = found.parameters[::step]
    best = np.array([fit.parameters[name].value for name in names])
    main = canvas.panel()
    handles: list[Any] = list(main.plot(*best, "k+", ms=12, mew=2, label="Best fit", zorder=3))
    curves = [points.reshape(-1, 2)[:, ::step] for points in found.points]
    for index, (level, points) in enumerate(zip(found.levels, curves, strict=True)):
        if len(points):
            look: dict[str, Any] = {"ls": ("-", "--", ":")[index % 3], "lw": 1.8}
            look |= {"fc": (COLOURS[0], 0.35 / (1 + index)), "ec": COLOURS[0]}
            handles += main.fill(*points.T, label=f"{100 * level:.4g}% CL", **look)
    x, y = np.vstack([best, *curves]).T
    set_span(main, "x", x, 0.1)
    set_span(main, "y", y, 0.1)
    main.set(xlabel=_axis(fit, names[0], legend), ylabel=_axis(fit, names[1], legend))
    main.xaxis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
    canvas.finish(main, legend=handles)


def _axis(fit: Fit, name: str, legend: Legend) -> str:
    text, unit = symbols(fit.parameters, legend)[name], fit.parameters[name].unit
    return f"{text} [{safe(unit)}]" if unit else text
