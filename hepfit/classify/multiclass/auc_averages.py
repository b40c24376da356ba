"""The AUCs of many classes averaged, with errors that know that the scores share their entries.

Every average is Σ c_ij A_ij, where A_ij is the AUC of score i for class i against class j, and c
depends on the classes' sums of weights. Its variance is Σ w² (∂average/∂w)² over entries, which
takes a second look at them once the curves are known.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.classify.multiclass.class_sums import Layout
from hepfit.classify.roc.curve import auc_influence, placements, small_sample_factor
from hepfit.classify.scores.score_bins import ScoreBins
from hepfit.core.additive import Additive, Columns
from hepfit.core.grid import levels
from hepfit.core.results import Floats

AVERAGES = {
    "one_vs_rest_macro": "one against the rest, macro",
    "one_vs_rest_weighted": "one against the rest, weighted",
    "one_vs_one_macro": "one against one, macro",
    "one_vs_one_weighted": "one against one, weighted",
}


@dataclass(frozen=True)
class Influence:
    """Σw × ∂average/∂w for an entry of one class: ``constant`` plus a term per score's bin."""

    constant: Floats
    upper: dict[str, Floats]
    terms: dict[str, Floats]


class Averages:
    """From each class's score, on bins that hold the same two or more classes."""

    def __init__(self, bins: Mapping[str, ScoreBins]) -> None:
        self.bins, self.labels = bins, list(bins)
        self.totals = np.array([own.total(name)[0] for name, own in bins.items()])
        self.pairs = np.array(
            [
                [np.sum(own.sumw[name] * placements(own, other)) / total for other in bins]
                for (name, own), total in zip(bins.items(), self.totals, strict=True)
            ]
        )
        self.values = np.sum(_coefficients(self.totals) * self.pairs, axis=(1, 2))

    def influence(self, class_name: str) -> Influence:
        k, coefficients = self.labels.index(class_name), _coefficients(self.totals)
        # A complex step gives the derivative of the coefficients to full precision.
        step = 1e-20 * self.totals[k]
        moved = _coefficients(self.totals + 1j * step * np.eye(len(self.totals))[k])
        upper, terms = {}, {}
        for i, (name, bins) in enumerate(self.bins.items()):
            term = np.zeros((len(bins.upper), len(AVERAGES)))
            for j, other in enumerate(self.labels):
                if i != j and k in (i, j):
                    slope = auc_influence(bins, name, other, self.pairs[i, j])[class_name]
                    term += np.outer(slope, coefficients[:, i, j])
            upper[name], terms[name] = _thinned(bins, class_name, term * self.totals[k])
        constant = np.sum(moved.imag / step * self.pairs, axis=(1, 2)) * self.totals[k]
        return Influence(constant, upper, terms)

    def errors(self, sums: Mapping[str, "InfluenceSums"]) -> Floats:
        variances = [
            sums[name].squares / total**2 * small_sample_factor(self.bins[name], name)
            for name, total in zip(self.labels, self.totals, strict=True)
        ]
        return np.asarray(np.sqrt(np.sum(variances, axis=0)))


class InfluenceSums(Additive):
    """Accumulates Σ w² influence² for the entries of one class."""

    ADDED = ("squares",)

    def __init__(self, layout: Layout, influence: Influence) -> None:
        self._layout, self._influence = layout, influence
        self.squares = np.zeros(len(AVERAGES))

    def fill(self, columns: Columns, weight: Floats | None) -> None:
        scores = dict(zip(self._layout.labels, self._layout.scores(columns), strict=True))
        total = self._influence.constant
        for name, upper in self._influence.upper.items():
            index = levels(upper, scores[name]) - 1
            total = total + self._influence.terms[name].take(index, axis=0, mode="clip")
        self.squares += np.sum(np.square(total if weight is None else total * weight[:, None]), 0)

    def __getstate__(self) -> dict[str, Any]:
        """Only the sums travel back from a worker, or into the cache."""
        return {"squares": self.squares}


def _thinned(bins: ScoreBins, class_name: str, term: Floats) -> tuple[Floats, Floats]:
    """Fewer bins, within which no class's efficiency changes much, and the mean term in each."""
    if len(bins.upper) <= 4096:
        return bins.upper, term
    ends = bins.landmarks(100, 10)
    return bins.upper[ends], bins.averaged(class_name, term.T, ends).T


def _coefficients(totals: NDArray[Any]) -> NDArray[Any]:
    """c[average, i, j], in the order of AVERAGES. One against one is Hand and Till's measure."""
    size, shares = len(totals), totals / totals.sum()
    pairs = 1 - np.eye(size)
    of_rest = pairs * shares / (pairs @ shares)[:, None]
    both = pairs * (shares[:, None] + shares)
    return np.array(
        [of_rest / size, of_rest * shares[:, None], pairs / pairs.sum(), both / both.sum()]
    )
