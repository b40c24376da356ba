"""Weighted moments of two variables up to fourth order, which add without losing precision."""

import math

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats

_POWERS = np.arange(5)
_KEPT = np.add.outer(_POWERS, _POWERS) <= 4
_BINOMIAL = np.array([[math.comb(n, k) for k in _POWERS] for n in _POWERS], dtype=np.float64)


class Moments:
    """Σ w xⁱ yʲ and Σ w² xⁱ yʲ for i + j ≤ 4.

    They are held about the unweighted means: those lie among the values whatever the signs of the
    weights, so a large offset cancels nothing.
    """

    def __init__(self) -> None:
        self.entries = 0
        self._origin = np.zeros(2)
        self._sums = np.zeros((2, 5, 5))

    def fill(self, x: Floats, weight: Floats | None, y: Floats | None = None) -> None:
        if not len(x):
            return
        part = Moments()
        part.entries = len(x)
        part._origin = np.array([_mean(x), 0.0 if y is None else _mean(y)])
        with np.errstate(over="ignore", invalid="ignore"):
            left = _powers(x - part._origin[0])
            right = np.ones((1, len(x))) if y is None else _powers(y - part._origin[1])
            for index in range(2):
                right = right if weight is None else right * weight
                part._sums[index, :, : len(right)] = left @ right.T
        part._sums[:, ~_KEPT] = 0
        self.merge(part)

    def merge(self, other: "Moments") -> None:
        if not other.entries:
            return
        if not self.entries:
            self._origin = other._origin
        self.entries += other.entries
        origin = self._origin + (other._origin - self._origin) * (other.entries / self.entries)
        self._sums = self._shifted(origin - self._origin) + other._shifted(origin - other._origin)
        self._origin = origin

    @property
    def sum_of_weights(self) -> float:
        return float(self._sums[0, 0, 0])

    @property
    def effective_entries(self) -> float:
        """(Σw)²/Σw²; a whole number where the weights are all equal."""
        if not self.sum_of_weights > 0:
            return 0.0
        if not 0 < (squares := float(self._sums[1, 0, 0])) < math.inf:
            raise HepfitError("the weights are too small or too large to square: rescale them")
        effective = self.sum_of_weights / squares * self.sum_of_weights
        return self.entries if math.isclose(effective, self.entries, rel_tol=1e-11) else effective

    @property
    def means(self) -> Floats:
        """The weighted means of x and y."""
        return self._origin + self._to_means()

    def mean(self, terms: dict[tuple[int, int], float]) -> float:
        """The weighted mean of a polynomial {(i, j): coefficient} in x − x̄ and y − ȳ."""
        central = self._shifted(self._to_means())[0]
        return float(sum(c * central[power] for power, c in terms.items())) / self.sum_of_weights

    def error(self, terms: dict[tuple[int, int], float]) -> float:
        """The standard error of the mean of a polynomial of second order: √Σw²(f − f̄)² / Σw.

        With a statistic's influence function as f, this is the statistic's error.
        """
        effective = self.effective_entries
        if effective <= 1:
            return math.nan
        centred = {**terms, (0, 0): terms.get((0, 0), 0.0) - self.mean(terms)}
        central = self._shifted(self._to_means())[1]
        square = sum(
            float(a) * float(b) * float(central[i + k, j + m])
            for (i, j), a in centred.items()
            for (k, m), b in centred.items()
        )
        return math.sqrt(max(square, 0.0) * effective / (effective - 1)) / self.sum_of_weights

    def _to_means(self) -> Floats:
        return np.asarray(self._sums[0, [1, 0], [0, 1]] / self.sum_of_weights)

    def _shifted(self, by: Floats) -> Floats:
        exponents = np.maximum(np.subtract.outer(_POWERS, _POWERS), 0)
        # Term by term, so that a fourth power which overflows spoils no lower one.
        with np.errstate(over="ignore", invalid="ignore"):
            x, y = (_BINOMIAL * (-step) ** exponents for step in by)
            factors = np.einsum("ik,jm->ijkm", x, y)
            terms = np.where(factors != 0, factors * self._sums[:, None, None], 0.0)
            return np.where(_KEPT, terms.sum(axis=(-2, -1)), 0.0)


def _mean(values: Floats) -> float:
    """Exact for equal values, whose variance is then exactly 0."""
    return float(values[0] + (values - values[0]).mean())


def _powers(values: Floats) -> Floats:
    powers = np.ones((5, len(values)))
    for power in range(1, 5):
        np.multiply(powers[power - 1], values, out=powers[power])
    return powers
