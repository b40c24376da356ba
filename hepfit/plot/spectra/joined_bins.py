"""Coarser bins for display."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hepfit.core.errors import HepfitError
from hepfit.core.histogram import Histogram
from hepfit.fitting.fit_records import Window
from hepfit.fitting.observations.base import overlapping


def group_starts(bins: int, rebin: int) -> NDArray[np.intp]:
    """The first bin of each group. The last group holds what is left over."""
    if not isinstance(rebin, int | np.integer) or rebin < 1:
        raise HepfitError(f"rebin is a whole number from 1 up, not {rebin!r}")
    return np.arange(0, bins, rebin)


def joined(histogram: Histogram, rebin: int) -> Histogram:
    starts = group_starts(len(histogram.values), rebin)
    if rebin == 1:
        return histogram
    edges = [*histogram.edges[starts], histogram.edges[-1]]
    varied = {name: one.merged(edges) for name, one in histogram.variations.items()}
    return histogram.merged(edges).model_copy(update={"variations": varied})


def visible_sum(histogram: Histogram, blind: Sequence[Window], name: str) -> float:
    """What to normalise by. All that share a figure leave out the same ``blind`` windows."""
    total = float(np.nansum(histogram.values[~overlapping(histogram.edges, tuple(blind))]))
    if not total > 0:
        raise HepfitError(f"{name} has no positive sum to normalise to")
    return total
