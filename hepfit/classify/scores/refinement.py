"""A variation is filled into fewer bins than the nominal score. This makes them fine again."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.classify.scores.working_points import Target
from hepfit.core.results import Floats

_EVEN_STEPS = np.arange(1, 64) / 64


def refined(
    coarse: ScoreBins, nominal: ScoreBins | None, targets: Sequence[Target] = ()
) -> ScoreBins:
    """Share out the bins that mix scores, keeping their sums: most finely around ``targets``.

    Where the variation leaves the scores as they are, the ``nominal`` bins tell where they lie in
    it. A shift from the nominal result then has an error in proportion to the variation itself.
    Without them, a bin is shared out evenly.
    """
    with np.errstate(invalid="ignore", over="ignore"):
        width = coarse.upper - coarse.lower
    is_mixed = np.isfinite(width) & (width > 0)
    if not is_mixed.any():
        return coarse
    is_near = np.zeros_like(is_mixed)
    for cut in (one.cut(coarse) for one in targets if one.of is None or one.of in coarse.sumw):
        is_near[max(cut - 1, 0) : cut + 3] = True
    if nominal is None or not nominal.sumw:
        nominal, chosen = None, is_near & is_mixed
        finer = (coarse.lower[chosen, None] + width[chosen, None] * _EVEN_STEPS).ravel()
    else:
        nominal = _thinned(nominal, coarse.upper, is_near)
        finer = nominal.upper[1:]
    finer = np.r_[finer, [coarse.sign * one.value for one in targets if one.of is None]]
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


def _thinned(nominal: ScoreBins, coarse_edges: Floats, is_near: NDArray[np.bool_]) -> ScoreBins:
    """With every edge inside the coarse bins that are near a target, and fewer elsewhere."""
    ends = (np.searchsorted(nominal.upper, coarse_edges, side="right") - 1).clip(0)
    near = [np.arange(ends[max(at - 1, 0)], ends[at]) for at in np.flatnonzero(is_near).tolist()]
    # The steps include the efficiencies at which curves are compared.
    cuts = nominal.in_order(ends, *near, nominal.landmarks(2 * 200 + 1, 20))
    sumw, sumw2 = (
        {name: -np.diff(nominal.passed(name)[power][cuts], prepend=0) for name in nominal.sumw}
        for power in (0, 1)
    )
    lower = nominal.lower[np.r_[0, cuts[:-1] + 1]]
    return ScoreBins(lower=lower, upper=nominal.upper[cuts], sumw=sumw, sumw2=sumw2)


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
