"""The ratio of a class's efficiencies under two scores, with an error that knows they are paired.

Entries are counted by *level*: 0 without a score, and else 1 + the number of some cuts passed.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from hepfit.classify.scores.rates import Rates
from hepfit.core.results import Floats


def level_influence(
    levels: int, looser: NDArray[np.intp], efficiency: Floats, drop_missing: bool
) -> Floats:
    """Σw × ∂ε/∂w at each level, with a row for each cut. ``looser`` counts the cuts below it."""
    influence: Floats = (np.arange(levels) >= 2 + looser[:, None]) - efficiency[:, None]
    influence[:, 0] *= not drop_missing
    return influence


def paired_ratio(
    own: Rates,
    other: Rates,
    name: str,
    anchor: str | None,
    covariance: Callable[[str], Floats] | None,
) -> tuple[Floats, Floats]:
    """The class's efficiency in ``own`` over that in ``other``, and the relative error.

    ``covariance`` gives that of the two efficiencies at fixed cuts, for any class. Without it, the
    scores are of independent samples.
    """
    usable = (own.efficiency > 0) & (other.efficiency > 0)
    a, b = (np.where(usable, rate.efficiency, np.nan) for rate in (own, other))
    variance = own.variance / a**2 + other.variance / b**2
    if covariance:
        moved = 0 if anchor is None else own.slope * other.slope * covariance(anchor)
        variance -= 2 * (covariance(name) + moved) / (a * b)
    return a / b, np.sqrt(variance.clip(0))
