"""sWeights: weights that take one part of a fitted spectrum out of any other variable.

Pivk and Le Diberder, NIM A 555 (2005) 356; Dembinski, Kenzie, Langenbruch and Schmelling,
NIM A 1040 (2022) 167270.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.fitting.costs.unbinned import EventsCost
from hepfit.fitting.minimise.covariance import inverse_root
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.models import Spectrum
from hepfit.fitting.observations.whole_numbers import ROUNDED

CELLS = 4000
# A variation is worth its pass if it can add this share to a result's variance.
LEAST_VARIANCE = 0.02


@dataclass(frozen=True)
class SWeights:
    """Each part's weight is a row of ``matrix`` times the parts' densities over their sum.

    Where the data are ``whole`` numbers, the density at k is its integral from k − ½ to k + ½.
    """

    model: Spectrum
    theta: Floats
    matrix: Floats
    whole: bool

    @classmethod
    def of(cls, found: Minimum, key: str, whole: bool, overlaps: Floats | None = None) -> Self:
        """``overlaps`` are those of a stored fit to events."""
        model, theta = found.problem.terms[key].model, found.values[found.problem.columns[key]]
        if not isinstance(model, Spectrum) or not _has_yields(model):
            raise HepfitError(
                "sWeights need a fit to a spectrum with two or more parts, each with a yield "
                "(give a formula `normalise: true`)"
            )
        with np.errstate(all="ignore"):
            if not (_cells(model, theta)[2].sum(0) >= 0).all():
                raise HepfitError("the fitted model goes negative, so it gives no sWeights")
            overlaps = overlaps_of(found, key, whole) if overlaps is None else overlaps
            root = inverse_root(overlaps)  # type: ignore[arg-type]
        if root.undetermined.any():
            raise HepfitError("the model's parts are too alike to be separated by sWeights")
        return cls(model, theta, root.matrix @ root.matrix.T, whole)

    def shares(self, x: Floats) -> Floats:
        """Each part's normalised density over the total: 0 for an x that was not fitted."""
        inside = self.model.domain.contains(x) & (x < self.model.domain.high)
        if self.whole:
            edges = _unit_edges(self.model)
            shapes = _shapes(self.model.part_counts, self.model, self.theta, edges)
            shapes = shapes[:, np.searchsorted(edges[1:-1], x[inside])]
        else:
            shapes = _shapes(self.model.part_values, self.model, self.theta, x[inside])
        total = self.theta[self.model.is_yield] @ shapes
        shares = np.zeros((len(shapes), len(x)))
        shares[:, inside] = shapes / np.where(total > 0, total, np.inf)
        return shares

    def by_part(self, x: Floats) -> dict[str, Floats]:
        return dict(zip(self.model.part_names, self.matrix @ self.shares(x), strict=True))


def are_whole(found: Minimum, key: str, notes: Iterable[str]) -> bool:
    """Whether a channel's bins stand for whole numbers, few enough for that to matter."""
    term = found.problem.terms[key]
    low, high = term.model.domain.low, term.model.domain.high
    is_noted = any(note.startswith(ROUNDED) for note in notes)
    return is_noted and not isinstance(term, EventsCost) and high % 1 == 0.5 and high - low < 1e6


def _has_yields(model: Spectrum) -> bool:
    return len(model.parts) > 1 and all(part.has_yield for part in model.parts)


def _shapes(function: Any, model: Spectrum, theta: Floats, where: Floats) -> Floats:
    """Each part with a yield of 1, a row each."""
    return np.array(list(function(np.where(model.is_yield, 1.0, theta), where).values()))


def _unit_edges(model: Spectrum) -> Floats:
    low, high = model.domain.low, model.domain.high
    return np.asarray(np.r_[low, np.arange(np.ceil(low) + 0.5, high), high])


def _cells(model: Spectrum, theta: Floats, whole: bool = False) -> tuple[Floats, Any, Floats]:
    """Fine edges, which of their cells are fitted, and each part's expected entries in those."""
    edges = np.union1d(
        np.linspace(model.domain.low, model.domain.high, CELLS + 1), model.domain.edges
    )
    running = np.r_[0, np.cumsum(np.abs(_shapes(model.part_counts, model, theta, edges)).sum(0))]
    edges = np.union1d(edges, np.interp(np.linspace(0, running[-1], CELLS // 4), running, edges))
    edges = edges[
        np.r_[True, np.diff(edges) > 1e-9 * np.ptp(edges)] | np.isin(edges, model.domain.edges)
    ]
    edges = _unit_edges(model) if whole else edges
    inside = model.domain.contains((edges[1:] + edges[:-1]) / 2)
    return edges, inside, np.array(list(model.part_counts(theta, edges).values()))[:, inside]


def overlaps_of(found: Minimum, key: str, whole: bool = False) -> Floats | None:
    """W = Σ w fₖ fₗ / g² over the entries, with the parts' densities f and their sum g.

    A histogram's entries are spread over each bin as the model is. Where a yield was not free, the
    model need not follow the entries, and W is the integral over the model itself.
    """
    problem = found.problem
    term, theta = problem.terms[key], found.values[problem.columns[key]]
    model = term.model
    if not isinstance(model, Spectrum) or not _has_yields(model):
        return None
    yields, columns = theta[model.is_yield], problem.columns[key][model.is_yield]
    free = np.delete(problem.parameters.free, problem.constrained)
    uses = np.bincount(np.concatenate(list(problem.columns.values())))
    follows_entries = np.isin(columns, free).all() and (uses[columns] == 1).all()
    if follows_entries and isinstance(term, EventsCost):
        matrix = term.slope(theta[None]).information[0][np.ix_(model.is_yield, model.is_yield)]
        return np.asarray(matrix * yields.sum() / (yields @ matrix @ yields))
    edges, inside, counts = _cells(model, theta, whole)
    shapes, total = _shapes(model.part_counts, model, theta, edges)[:, inside], counts.sum(0)
    factor: Any = 1.0
    if follows_entries:
        bins: Any = term.binned
        ratios = np.ones(len(bins.used))
        ratios[bins.used] = bins.y / np.maximum(bins.expected(theta), 1e-300)
        factor = ratios[np.searchsorted(bins.edges, (edges[1:] + edges[:-1])[inside] / 2) - 1]
    return np.asarray(shapes * (factor / np.where(total > 0, total, np.inf)) @ shapes.T)


def shape_variations(found: Minimum, key: str, weights: SWeights) -> tuple[list[Floats], float]:
    """Matrices of varied weights, whose shifts in any result are what Σw² leaves out of its error.

    A sum of w_s·h over entries is Σₖ h̄ₖ U_sk plus noise that Σw² describes, with h̄ₖ the mean of h
    in part k and U_sk = Σ w_s pₖ, where pₖ is the true share of part k at an entry's x. U moves
    with all fitted parameters, and Σw² takes it for a plain sum. The difference of those two
    covariances is split into independent shifts; adding wₖ/Nₖ to w_s raises U_sk by 1.

    The second result is the largest factor by which that raises the error of a part's mean.
    """
    model, theta, columns = weights.model, weights.theta, found.problem.columns[key]
    yields, count = theta[model.is_yield], len(model.parts)
    with np.errstate(all="ignore"):
        edges, inside, counts = _cells(model, theta, weights.whole)
        total = counts.sum(0)
        inverse = 1 / np.where(total > 0, total, np.inf)
        own = weights.matrix @ (
            _shapes(model.part_counts, model, theta, edges)[:, inside] * inverse
        )

        def sums(x: Floats) -> Floats:
            """U where the truth is at these parameters, less what follows from the yields alone."""
            true = found.problem.parameters.expand(x)[columns]
            parts = np.array(list(model.part_counts(true, edges).values()))[:, inside]
            shares = np.nan_to_num(parts / parts.sum(0))
            return np.ravel((own * total) @ shares.T - np.diag(true[model.is_yield]))

        moves = np.array(
            [(sums(found.x + s) - sums(found.x - s)) / 2e-2 for s in 1e-2 * found.linear_root.T]
        )
        moves = np.nan_to_num(moves.reshape(-1, count**2))
        terms = (own[:, None] * counts * inverse).reshape(count**2, -1)
        bins: Any = found.problem.terms[key].binned
        variances = total * bins.variances.sum() / bins.y.sum()
        missing = moves.T @ moves - terms * variances @ terms.T
        scale = np.repeat(np.sqrt(own**2 @ variances), count)
        sizes, vectors = np.linalg.eigh(np.nan_to_num(missing / np.outer(scale, scale)))
    matrices = []
    for size, vector in zip(sizes[::-1], vectors.T[::-1], strict=True):
        shift = (
            np.sqrt(abs(size)) * vector * scale * np.sign(vector[np.abs(vector).argmax()])
        ).reshape(count, count)
        if size > LEAST_VARIANCE:
            matrices.append(
                weights.matrix + shift / np.where(yields, yields, np.inf) @ weights.matrix
            )
    leaks = (np.diag(missing) / scale**2).reshape(count, count)[~np.eye(count, dtype=bool)]
    return matrices, float(np.sqrt(1 + np.nanmax(leaks, initial=0)))
