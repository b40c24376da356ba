"""Warnings on negative weights, for where they change a number that is reported.

Any sample with some has a curve that steps back here and there. That alone is harmless.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from hepfit.classify.scores.score_bins import ScoreBins

_VISIBLE_FALL = 0.01
_SIGNIFICANT_FALL = 5


def falling_curves(bins: ScoreBins) -> Iterator[str]:
    """Where a looser cut passes visibly less of a class, or less than chance explains."""
    for name in (name for name, sums in bins.sumw.items() if (sums < 0).any()):
        total, total_w2 = bins.total(name)
        efficiency = np.append(bins.efficiency(name)[::-1], 1)
        squares = np.append(bins.passed(name)[1][::-1], total_w2)
        fall = np.maximum.accumulate(efficiency) - efficiency
        since_peak = squares - np.maximum.accumulate(np.where(fall > 0, 0, squares))
        error = np.sqrt(since_peak) / total
        matters = fall > np.clip(_SIGNIFICANT_FALL * error, 1e-9, _VISIBLE_FALL)
        if matters.any():
            outside = np.abs(efficiency - 0.5).max() > 0.5 + _VISIBLE_FALL
            yield (
                f"negative weights make the efficiency of {name} non-monotonic"
                f"{' and take it out of [0, 1]' if outside else ''}: it falls by "
                f"{fall[matters].max():.2g} as the cut is loosened"
            )


def doubtful_point(
    bins: ScoreBins, cut: int, anchor: str | None, wanted: float, errors: Mapping[str, float]
) -> Iterator[str]:
    """For a cut at which the class ``anchor``, if any, first reaches the ``wanted`` efficiency."""
    found = {name: bins.passed(name)[0][cut] / bins.total(name)[0] for name in bins.sumw}
    for name, efficiency in found.items():
        if abs(efficiency - 0.5) > 0.5 + 1e-9:
            yield f"negative weights take the efficiency of {name} out of [0, 1]: {efficiency:.3g}"
    if anchor is None or not (bins.sumw[anchor] < 0).any():
        return
    short = np.flatnonzero(bins.efficiency(anchor)[:cut] < wanted * (1 - 1e-9))
    for name in found if len(short) else ():
        other = bins.passed(name)[0][short[0]] / bins.total(name)[0]
        if name != anchor and abs(other - found[name]) > errors[name]:
            yield (
                f"negative weights make the efficiency of {anchor} cross {wanted:g} several times; "
                f"the first crossing from the tight end is used, where that of {name} is "
                f"{found[name]:.3g}, against {other:.3g} at the last"
            )
            return
