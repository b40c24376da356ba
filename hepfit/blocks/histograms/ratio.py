"""A histogram, or the ratio of two, as a correction."""

from functools import partial

import numpy as np

from hepfit.blocks.corrections import CorrectionEntry, Offer
from hepfit.blocks.histograms.entry import HistogramEntry
from hepfit.core.errors import HepfitError
from hepfit.core.histogram import Histogram
from hepfit.core.histogram_2d import Histogram2D
from hepfit.core.results import Floats
from hepfit.expr.calls import Input
from hepfit.expr.lookups import SYSTEMATIC, BinnedLookup


def as_correction(entry: HistogramEntry, correction: CorrectionEntry, inside: str) -> Offer:
    if inside:
        raise HepfitError(f"a histogram has no part '{inside}'", key=("result",))
    keys = ("clamp", "over", "normalise") if correction.over else ("clamp",)
    inputs = map(Input, "x" if entry.y is None else "xy")
    return Offer((*inputs, SYSTEMATIC), partial(_lookup, correction), keys)


def _edges(histogram: Histogram | Histogram2D) -> dict[str, Floats]:
    if isinstance(histogram, Histogram):
        return {"x": histogram.edges}
    return {"x": histogram.x.edges, "y": histogram.y.edges}


def _lookup(
    correction: CorrectionEntry,
    top: Histogram | Histogram2D,
    over: Histogram | Histogram2D | None = None,
) -> BinnedLookup:
    """A ratio's error takes the two as independent. It is NaN where ``over`` has nothing."""
    values, variances = top.values, top.variances
    if over is not None:
        pairs = zip(_edges(top).values(), _edges(over).values(), strict=False)
        if values.shape != over.values.shape or not all(np.array_equal(*pair) for pair in pairs):
            raise HepfitError("the two histograms must have the same bins", key=("over",))
        below = np.where(over.values > 0, over.values, np.nan)
        values = top.values / below
        variances = (top.variances + values**2 * over.variances) / below**2
        if correction.normalise:
            if not (np.nansum(top.values) > 0 and np.nansum(over.values) > 0):
                raise HepfitError("a histogram without a positive sum has no shape to compare")
            scale = np.nansum(over.values) / np.nansum(top.values)
            values, variances = values * scale, variances * scale**2
    return BinnedLookup.with_errors(_edges(top), values, np.sqrt(variances), correction.clamp)
