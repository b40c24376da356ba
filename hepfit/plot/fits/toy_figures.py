"""A toy study: its parameters' pulls and its p-values."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from hepfit.core.errors import HepfitError
from hepfit.core.tables import Measurement
from hepfit.fitting.toy_result import ToyStudy
from hepfit.plot.canvas.canvas import Canvas, plot_function
from hepfit.plot.canvas.marks import draw_counts, draw_pulls, name_ticks
from hepfit.plot.canvas.numbers import pvalue_text, typeset
from hepfit.plot.canvas.palette import COLOURS
from hepfit.plot.canvas.symbols import pick, symbols

_PULL = "(fitted − true) / error"


@plot_function
def toy_pulls(
    canvas: Canvas,
    study: ToyStudy,
    /,
    parameter: str | None = None,
    *,
    legend: Mapping[str, str] | None = None,
) -> None:
    """Draw a parameter's pulls over the toys against a unit Gaussian.

    Args:
        study: The result of ``hepfit.toys``.
        parameter: Which parameter. By default all are shown side by side.
        legend: Other texts for the parameters, by name.

    Example:
        >>> hf.plot.toy_pulls(study, "sig.yield")
    """
    if not any(np.isfinite(pulls).any() for pulls in study.pulls.values()):
        raise HepfitError("the study has no pulls: every toy failed, or no parameter is free")
    texts = symbols(study.pulls, legend)
    main = canvas.panel()
    box = [_count(study)]
    if parameter is None:
        if canvas.is_own:
            canvas.figure.set_figwidth(min(max(8, 2 + 0.7 * len(texts)), 24))
        handles = _side_by_side(main, study, texts)
    else:
        name = pick(parameter, study.pulls, "parameter")
        handles = draw_pulls(main, study.pulls[name], "Toys", "Toys")
        main.set_xlabel(f"Pull of {texts[name]}: {_PULL}")
        found = study.parameters[name]
        shown = {"Mean": found.pull_mean, "Width": found.pull_width, "Coverage": found.coverage}
        box += [f"{what} = {typeset(estimate.cell())}" for what, estimate in shown.items()]
    canvas.finish(main, legend=handles, box=box)


def _side_by_side(ax: Axes, study: ToyStudy, texts: Mapping[str, str]) -> list[Any]:
    """Each distribution as a histogram mirrored about its column, with its mean and width."""
    summaries = [study.parameters[name] for name in texts]
    mean = np.array([summary.pull_mean.value for summary in summaries])
    width = np.array([summary.pull_width.value for summary in summaries])
    reach = max(4.0, float(np.nan_to_num(np.abs(mean) + 2 * width, posinf=0).max()))
    edges = np.linspace(-reach, reach, 33 if study.n >= 500 else 17)
    for column, name in enumerate(texts):
        counts = np.histogram(study.pulls[name], edges)[0]
        half = np.repeat(0.42 * counts / max(counts.max(), 1), 2)
        look: dict[str, Any] = {"color": COLOURS[0], "alpha": 0.45, "lw": 0, "label": "Toys"}
        shape = ax.fill_betweenx(np.repeat(edges, 2)[1:-1], column - half, column + half, **look)
    bars = ax.errorbar(range(len(texts)), mean, width, fmt="ko", capsize=5, lw=1.5)
    bars.set_label("Mean ± width")
    ax.axhline(0, c="0.3", lw=1)
    for level in (-1, 1):
        ax.axhline(level, c="0.3", lw=1, ls=":")
    name_ticks(ax, range(len(texts)), list(texts.values()))
    ax.set(xlim=(-0.6, len(texts) - 0.4), ylim=(-reach, reach), ylabel=f"Pull: {_PULL}")
    return [shape, bars]


@plot_function
def toy_pvalues(canvas: Canvas, study: ToyStudy, /) -> None:
    """Draw the toys' p-values against the uniform distribution that a calibrated test gives.

    Args:
        study: The result of ``hepfit.toys``.

    Example:
        >>> hf.plot.toy_pvalues(study)
    """
    pvalues = study.pvalues[np.isfinite(study.pvalues)]
    if not len(pvalues):
        raise HepfitError("the study has no p-values: every toy failed, or the fit has no test")
    edges = np.linspace(0, 1, 21 if len(pvalues) >= 400 else 11)
    counts = np.histogram(pvalues, edges)[0].astype(np.float64)
    main = canvas.panel()
    handles: list[Any] = [draw_counts(main, edges, counts, counts, "Toys")]
    handles += main.plot([0, 1], [counts.mean()] * 2, c=COLOURS[0], label="Uniform")
    main.set(xlim=(0, 1), xlabel="p-value", ylabel=f"Toys / {edges[1]:g}")
    main.set_ylim(bottom=0)
    rejected = Measurement(100 * study.rejected.value, 100 * study.rejected.error)
    box = [_count(study), f"p ≤ 0.05 in ({typeset(rejected)})%"]
    if np.isfinite(study.uniformity_pvalue):
        box.append(pvalue_text(study.uniformity_pvalue, "Uniformity: p"))
    canvas.finish(main, legend=handles, box=box)


def _count(study: ToyStudy) -> str:
    return f"{study.n} toys" + (f", {study.failed} failed" if study.failed else "")
