"""A variation is filled into fewer bins than the nominal score. This makes them fine again."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.core.ordered_histogram import MAX_BINS
from hepfit.core.results import Floats

_MOST_STEPS = 64


def refined(coarse: ScoreBins, nominal: ScoreBins | None, edges: Sequence[float] = ()) -> ScoreBins:
    """Share out each bin that mixes scores, keeping its sums. ``edges`` become edges too.

    Where the variation leaves the scores as they are, the ``nominal`` bins tell where they lie in
    it. A shift from the nominal result then has an error in proportion to the variation itself.
    Without them, a bin is shared out evenly.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        width = coarse.upper - coarse.lower
    is_mixed = np.isfinite(width) & (width > 0)
    if not is_mixed.any():
        return coarse
    if nominal is None:
        steps = min(max(MAX_BINS // len(width), 1), _MOST_STEPS)
        shares = np.arange(1, steps) / steps
        finer = (coarse.lower[is_mixed, None] + width[is_mixed, None] * shares).ravel()
    else:
        finer = nominal.upper[1:]
    finer = np.r_[finer, edges]
    parent = np.searchsorted(coarse.upper[:-1], finer)
    inside = is_mixed[parent] & (coarse.lower[parent] <= finer) & (finer <= coarse.upper[parent])
    upper = np.unique(np.r_[coarse.upper[1:], finer[inside]])
    ends = np.searchsorted(upper, coarse.upper[1:], side="right")
    pieces = _Pieces(np.diff(ends, prepend=0))
    lower = np.r_[-np.inf, np.nextafter(upper[:-1], np.inf)]
    lower = np.maximum(lower, pieces.spread(coarse.lower[1:]))
    with np.errstate(invalid="ignore", over="ignore"):
        even = np.where(pieces.spread(is_mixed[1:]), upper - lower, 0)
    even = pieces.shares(even, pieces.spread(1 / pieces.counts))
    own = np.flatnonzero(inside[: 0 if nominal is None else len(nominal.upper) - 1])
    places = np.searchsorted(upper, finer[own])
    sumw, sumw2 = {}, {}
    for name in coarse.sumw:
        template = np.zeros((2, len(upper)))
        if nominal is not None and name in nominal.sumw:
            template[0, places] = nominal.sumw[name][1 + own]
            template[1, places] = nominal.sumw2[name][1 + own]
        sums = coarse.sumw[name], coarse.sumw2[name]
        first, second = pieces.shared_out(sums[0][1:], sums[1][1:], template, even)
        sumw[name], sumw2[name] = np.r_[sums[0][0], first], np.r_[sums[1][0], second]
    lower, upper = np.r_[coarse.lower[0], lower], np.r_[coarse.upper[0], upper]
    return ScoreBins(lower=lower, upper=upper, sumw=sumw, sumw2=sumw2, sign=coarse.sign)


class _Pieces:
    """Fine bins, of which each coarse one has ``counts`` in a row."""

    def __init__(self, counts: NDArray[np.intp]) -> None:
        self.counts, self._starts = counts, np.cumsum(counts) - counts

    def spread(self, coarse: NDArray[Any]) -> Floats:
        return np.repeat(coarse, self.counts)

    def summed(self, fine: Floats) -> Floats:
        return np.add.reduceat(fine, self._starts)

    def shares(self, sizes: Floats, otherwise: Floats) -> Floats:
        totals = self.spread(self.summed(sizes))
        return np.divide(sizes, totals, out=otherwise.copy(), where=totals > 0)

    def shared_out(
        self, sumw: Floats, sumw2: Floats, template: Floats, even: Floats
    ) -> tuple[Floats, Floats]:
        """Σw and Σw² in proportion to the template's."""
        squares = self.spread(sumw2) * self.shares(template[1], even)
        shares = self.shares(np.abs(template[0]), even)
        if template[0].min() >= 0:
            return self.spread(sumw) * shares, squares
        # Signs can cancel, so the scale comes from Σw², and what it leaves over goes by size.
        known = self.summed(template[1])
        scale = np.sqrt(np.divide(sumw2, known, out=np.zeros_like(known), where=known > 0))
        scaled = self.spread(scale) * template[0]
        return scaled + self.spread(sumw - self.summed(scaled)) * shares, squares
