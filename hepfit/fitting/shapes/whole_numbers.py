"""Distributions of whole numbers. The probability of k is spread from k − ½ to k + ½."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy.special import betaln, gammaln, xlog1py, xlogy

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.fitting.shapes.base import Hint, Limits, Shape, Starts
from hepfit.fitting.shapes.shape_options import whole_number

_MOST_NUMBERS = 100_000
_PLACES = (0.02, 0.05, *np.arange(0.1, 1, 0.05))


class WholeNumbers(Shape):
    """A shape that is defined by the probability of each k = 0, 1, 2, ..."""

    is_discrete = True

    def __init__(self, low: float, high: float) -> None:
        super().__init__(low, high)
        if high < 0 or self.span > _MOST_NUMBERS:
            raise HepfitError(
                f"the fit range, {low:g} to {high:g}, must hold from 1 to {_MOST_NUMBERS:,} of "
                "the numbers 0, 1, 2, ..."
            )

    def log_probability(self, k: Floats, *parameters: Floats) -> Floats:
        raise NotImplementedError

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        k = np.floor(x + 0.5)
        return np.where(k >= 0, np.exp(self.log_probability(np.maximum(k, 0), *parameters)), 0.0)

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        last = min(edges[-1], max(edges[0], 0) + 10 * _MOST_NUMBERS)
        cuts = np.union1d(edges, np.arange(np.floor(max(edges[0], -1) + 0.5), last - 0.5) + 0.5)
        pieces = self.density((cuts[1:] + cuts[:-1]) / 2, *parameters) * np.diff(cuts)
        return np.add.reduceat(pieces, np.searchsorted(cuts, edges[:-1]), axis=-1)

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return [np.arange(np.floor(self.low), self.high) + 0.5]

    def _means(self, hint: Hint) -> list[float]:
        first = max(hint.first, 0)
        return [max(first + place * (hint.last - first), 0.01) for place in _PLACES]


class Poisson(WholeNumbers):
    """mean^k exp(−mean) / k!."""

    parameters: tuple[str, ...] = ("mean",)

    def log_probability(self, k: Floats, *parameters: Floats) -> Floats:
        return np.asarray(xlogy(k, parameters[0]) - parameters[0] - gammaln(k + 1))

    def starts(self, hint: Hint) -> Starts:
        return [(mean,) for mean in self._means(hint)]

    def limits(self) -> Limits:
        return {"mean": (1e-9, np.inf)}


class NegativeBinomial(Poisson):
    """A Poisson whose mean itself scatters. The variance is mean + mean²/k."""

    parameters = ("mean", "k")

    def log_probability(self, k: Floats, *parameters: Floats) -> Floats:
        mean, size = parameters
        ways = -betaln(k + 1, size) - np.log(k + size)
        return np.asarray(ways - size * np.log1p(mean / size) + xlogy(k, mean / (mean + size)))

    def starts(self, hint: Hint) -> Starts:
        return list(itertools.product(self._means(hint), (0.7, 3.0, 15.0, 100.0)))

    def limits(self) -> Limits:
        return {**super().limits(), "k": (1e-3, 1e5)}


class Binomial(WholeNumbers):
    """The number of successes in ``trials``, each with the same probability."""

    parameters = ("probability",)

    def __init__(self, low: float, high: float, *, trials: int) -> None:
        super().__init__(low, high)
        self.trials = whole_number(trials, "trials", 1, 10**9)

    def log_probability(self, k: Floats, *parameters: Floats) -> Floats:
        failures = np.maximum(self.trials - k, 0)
        ways = -betaln(k + 1, failures + 1) - np.log(self.trials + 1)
        logs = ways + xlogy(k, parameters[0]) + xlog1py(failures, -parameters[0])
        return np.where(k <= self.trials, logs, -np.inf)

    def starts(self, hint: Hint) -> Starts:
        return [(min(mean / self.trials, 0.99),) for mean in self._means(hint)]

    def limits(self) -> Limits:
        return {"probability": (0.0, 1.0)}

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return [np.maximum(np.minimum(parameters[0], 1 - parameters[0]), 1e-3 / self.trials)]
