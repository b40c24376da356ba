"""The figures that a run draws for this block."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from hepfit.fitting.fit_result import Fit
from hepfit.plot.canvas.drawing import Drawing
from hepfit.plot.fits import error_figures, toy_figures
from hepfit.plot.fits.fit_figure import fit, pulls


def drawings(result: Fit) -> Iterator[Drawing]:
    for index, (name, data) in enumerate(result.datasets.items()):
        own = name if index else ""
        yield Drawing(own, partial(fit, result, dataset=name, **result.plot))
        heights = (data.y * data.per_width)[data.y > 0]
        is_steep = len(heights) > 1 and heights.max() > 1000 * heights.min()
        if data.kind == "counts" and is_steep and "log_y" not in result.plot:
            draw = partial(fit, result, dataset=name, log_y=True, **result.plot)
            yield Drawing(f"{own}_log".removeprefix("_"), draw)
    if np.isfinite(result.pulls).any():
        yield Drawing("pulls", partial(pulls, result))
    legend = result.plot.get("legend")
    if len(result.free) > 1 and result.correlation.size and np.isfinite(result.correlation).all():
        yield Drawing("correlation", partial(error_figures.correlation, result, legend=legend))
    for name in result.profiles:
        yield Drawing(
            f"profile_{name}", partial(error_figures.profile, result, name, legend=legend)
        )
    for contour in result.contours:
        pair = contour.parameters
        name = "_".join(["contour", *pair])
        yield Drawing(name, partial(error_figures.contour, result, pair, legend=legend))
    if (study := result.toys) and study.failed < study.n:
        if study.pulls:
            yield Drawing("toy_pulls", partial(toy_figures.toy_pulls, study, legend=legend))
        if np.isfinite(study.pvalues).any():
            yield Drawing("toy_pvalues", partial(toy_figures.toy_pvalues, study))
