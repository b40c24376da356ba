"""The variances of bins that mix entries of very different weights, from a first fit.

There no single scale Σw²/Σw holds, and a bin's own Σw² says little: few heavy entries make most of
it. So Σw² is fitted too, with a scale for each part of the model (variance function estimation:
Davidian and Carroll, J. Am. Stat. Assoc. 82 (1987) 1079).
"""

from typing import NamedTuple

import numpy as np

from hepfit.core.merged_bins import merged_groups
from hepfit.core.results import Floats
from hepfit.core.weight_scales import ENTRIES_PER_KNOT
from hepfit.fitting.costs.base import Mask
from hepfit.fitting.costs.deviance import TINY

# By how much the misfit per bin must fall to justify more freedom. Variances that are wrong by a
# factor of 1.5 cost about this much.
CLEAR_GAIN = 0.08


class Mixture(NamedTuple):
    """Each bin's variance, and the weight Σw³/Σw² of the entries that make most of it."""

    variances: Floats
    weight: Floats

    @property
    def entries(self) -> Floats:
        return self.variances / self.weight**2


def mixture_of(
    values: Floats, variances: Floats, parts: Floats, widths: Floats, rival: Floats, heavy: float
) -> Mixture | None:
    """None if the ``rival`` variances do as well. ``parts`` are expected counts (parts, bins).

    ``heavy`` is the weight of entries that stand out, or 0.
    """
    least, sizes = variances[variances > 0].min(), np.abs(parts)
    ratios = variances[values > 0] / values[values > 0]
    heaviest = min(ratios.max(), variances.max() ** 0.5)

    def weight_of(shares: Floats) -> Floats:
        of_parts = shares[: len(parts)]
        weights = np.minimum(of_parts.sum(1) / (sizes.sum(1) + TINY), heaviest)
        weight = weights @ of_parts / (of_parts.sum(0) + TINY)
        return np.asarray(np.maximum(weight, max(heavy, min(ratios.min(), heaviest))))

    def misfit(modelled: Floats) -> float:
        """−2 ln L per bin, of Gaussian residuals whose squares are the observed Σw²."""
        return float(np.mean((variances + least) / (modelled + least) + np.log(modelled + least)))

    shares = _shares(variances, sizes)
    largest = weight_of(shares).max()
    too_few = variances.sum() < 2 * ENTRIES_PER_KNOT * largest**2
    mixed = heavy or (too_few and largest > 3 * variances.sum() / values.sum())
    # What was subtracted leaves a variance that follows no part of the model.
    ramp = (np.cumsum(widths) - widths / 2) / widths.sum()
    wider = _shares(variances, np.r_[sizes, [widths * ramp, widths * (1 - ramp)]])
    gain = _deviance(variances, shares) - _deviance(variances, wider)
    if gain > (3 * largest) ** 2 and misfit(wider.sum(0)) < misfit(shares.sum(0)) - CLEAR_GAIN:
        shares = wider
    if not (mixed or misfit(shares.sum(0)) < misfit(rival) - CLEAR_GAIN):
        return None
    if shares is not wider:
        missed = (values > 0) & (variances < largest**2 / 2)
        light = variances[missed].sum() / values[missed].sum() if missed.any() else ratios.min()
        shares = _with_fewest_heavy_parts(variances, shares, light * sizes, largest)
    weight, modelled = weight_of(shares), shares.sum(0) + 1e-3 * least

    # Where there are entries enough, they correct what the parts cannot follow. A group's Σw² is
    # first moved to where it would be without the fluctuation of its Σw.
    entries = (modelled / weight**2)[None]
    groups = merged_groups(entries, entries, ENTRIES_PER_KNOT)[0]
    rise = weight * shares[: len(parts)].sum(0) / modelled
    observed = np.bincount(groups, variances + rise * (parts.sum(0) - values))
    correction = np.clip(observed / np.bincount(groups, modelled), 0.2, 5)
    return Mixture(modelled * (correction[groups] if groups[-1] else 1), weight)


def _deviance(variances: Floats, shares: Floats) -> float:
    """Poisson's, up to a constant, and times the squared weight of an entry."""
    modelled = shares.sum(0) + TINY
    return float(2 * (modelled - variances * np.log(modelled)).sum())


def _with_fewest_heavy_parts(
    variances: Floats, shares: Floats, if_light: Floats, weight: float
) -> Floats:
    """A part is ``if_light`` unless its entries of this ``weight`` show by 3σ.

    Few entries would otherwise be put down to a part by chance, and leave the others too precise.
    """
    light, parts = np.zeros(len(shares), dtype=bool), np.eye(len(shares), dtype=bool)
    limit = _deviance(variances, shares) + (3 * weight) ** 2
    heaviest = parts[np.argmax(shares.sum(1) / (if_light.sum(1) + TINY))]
    while len(others := parts[~(light | heaviest)]):
        trials = [(_shares(variances, if_light, light | one), one) for one in others]
        best, one = min(trials, key=lambda trial: _deviance(variances, trial[0]))
        if _deviance(variances, best) > limit:
            break
        shares, light = best, light | one
    return shares


def _shares(variances: Floats, basis: Floats, fixed: Mask | bool = False) -> Floats:
    """The rows of ``basis``, scaled so that their sum is the Poisson fit to the variances."""
    totals = basis.sum(1) + TINY
    shapes = basis / totals[:, None]
    sizes = np.where(fixed, totals, variances.sum() / len(basis))
    for _ in range(60):
        sizes = np.where(fixed, sizes, sizes * (shapes @ (variances / (sizes @ shapes + TINY))))
    return np.asarray(shapes * sizes[:, None])
