"""The ``fits`` block."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from hepfit import plot
from hepfit.blocks.block import Block
from hepfit.blocks.context import Context
from hepfit.blocks.fits.entry import FitEntry
from hepfit.blocks.fits.entry_checks import check, fitted_names
from hepfit.blocks.fits.needs import waits_for
from hepfit.blocks.fits.steps import fits_steps, own_variations
from hepfit.blocks.fits.sweight_correction import as_correction
from hepfit.fitting.against_summary import measured_in, page_count
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.variations import with_variations
from hepfit.plot.canvas.drawing import Drawing


def drawings(result: Fit) -> Iterator[Drawing]:
    for index, (name, data) in enumerate(result.datasets.items()):
        own = name if index else ""
        yield Drawing(own, partial(plot.fit, result, dataset=name, **result.plot))
        heights = (data.y * data.per_width)[data.y > 0]
        is_steep = len(heights) > 1 and heights.max() > 1000 * heights.min()
        if data.kind == "counts" and is_steep and "log_y" not in result.plot:
            draw = partial(plot.fit, result, dataset=name, log_y=True, **result.plot)
            yield Drawing(f"{own}_log".removeprefix("_"), draw)
    if np.isfinite(result.pulls).any():
        yield Drawing("pulls", partial(plot.pulls, result))
    legend = result.plot.get("legend")
    if len(result.free) > 1 and result.correlation.size and np.isfinite(result.correlation).all():
        yield Drawing("correlation", partial(plot.correlation, result, legend=legend))
    for name in result.profiles:
        yield Drawing(f"profile_{name}", partial(plot.profile, result, name, legend=legend))
    for contour in result.contours:
        pair = contour.parameters
        name = "_".join(["contour", *pair])
        yield Drawing(name, partial(plot.contour, result, pair, legend=legend))
    if result.significance and result.significance.scanned:
        yield Drawing("local_pvalue", partial(plot.local_pvalue, result, legend=legend))
    for name, bins in result.against.items():
        for quantity, found in measured_in(bins).items():
            if np.isfinite(found.values).any():
                draw = partial(plot.fit_against, result, quantity, against=name, legend=legend)
                yield Drawing(f"against_{name}_{quantity}", draw)
        if np.isfinite(bins.pvalues).any():
            yield Drawing(
                f"against_{name}_pvalue", partial(plot.fit_against, result, "pvalue", against=name)
            )
        for page in range(pages := page_count(bins.fits)):
            draw = partial(plot.fit_sheet, result, against=name, page=page + 1, legend=legend)
            yield Drawing(f"against_{name}_sheet" + f"_{page + 1}" * (pages > 1), draw)
    if (study := result.toys) and study.failed < study.n:
        if study.pulls:
            yield Drawing("toy_pulls", partial(plot.toy_pulls, study, legend=legend))
        if np.isfinite(study.pvalues).any():
            yield Drawing("toy_pvalues", partial(plot.toy_pvalues, study))


def result_names(entry: FitEntry, context: Context) -> dict[str, Any]:
    check(entry, context)
    parameters, derived = dict.fromkeys(fitted_names(entry, context)), dict.fromkeys(entry.derived)
    numbers = {"parameters": parameters, "derived": derived}
    return numbers | {
        "against": dict.fromkeys(entry.against, numbers),
        "systematics": parameters | derived,
    }


BLOCK: Block = Block(
    "Fits to histograms, entries, points and efficiencies.",
    FitEntry,
    fits_steps,
    drawings,
    waits_for,
    result_names,
    with_variations,
    own_variations,
    as_correction=as_correction,
)
