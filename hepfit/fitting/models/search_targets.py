"""The data as the search for start values sees them: forgiving costs, and a hunt for bumps."""

from collections.abc import Mapping

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.models.custom import Custom
from hepfit.fitting.models.domain import Domain
from hepfit.fitting.models.parts import AtPoints, OverBins, Where
from hepfit.fitting.shapes.base import Hint, Shape

_MAX_POINTS = 3000
# Added to data and model alike, so that an entry where none is expected has a finite cost.
_PEDESTAL = 0.01
# The box that best matches a Gaussian is this many σ wide.
_BOX_PER_SIGMA = 2.8


class _RoughBins(OverBins):
    """A formula has hundreds of candidates, which a two-point rule ranks well enough."""

    def of(self, shape: Shape, parameters: list[Floats]) -> Floats:
        if not isinstance(shape, Custom) or self.size < 10:
            return super().of(shape, parameters)
        half = np.diff(self.edges) / 2
        nodes = (self.edges[:-1] + half * (1 + side / np.sqrt(3)) for side in (-1, 1))
        return np.asarray(half * sum(shape.density(x, *parameters) for x in nodes))


class SearchTarget:
    """Values ``y`` on the intervals ``lows`` to ``highs``. ``used`` picks them from ``where``."""

    where: Where
    used: slice | np.typing.NDArray[np.bool_] = slice(None)
    y: Floats
    lows: Floats
    highs: Floats
    # What a flat model would expect, and weights that do not depend on any model.
    flat: Floats
    plain_weights: Floats
    positive = False

    def cost(self, expected: Floats) -> Floats:
        """Like χ²; infinite where the model is undefined."""
        cost = (self.plain_weights * (self.y - expected) ** 2).sum(axis=-1)
        return np.where(np.isfinite(cost), cost, np.inf)

    def weights(self, expected: Floats) -> Floats:
        """Inverse variances of y."""
        return self.plain_weights

    def unit(self, cost: float) -> float:
        """The change of cost that one standard deviation makes."""
        return 1.0

    def hint(self, position: float, sigma: float) -> Hint:
        filled = np.flatnonzero(self.y) if self.y.any() else np.arange(len(self.y))
        first, last = float(self.lows[filled[0]]), float(self.highs[filled[-1]])
        return Hint(position, sigma, first, last, float(np.abs(self.y).mean()))

    def smooth(self) -> tuple[Floats, Floats]:
        """A stand-in for an unknown background, and its freedom: a cubic, in ln y if y ≥ 0."""
        t = (self.lows - self.lows[0]) / (self.highs[-1] - self.lows[0])
        powers = np.polynomial.chebyshev.chebvander(2 * t - 1, 3).T
        if (self.y < 0).any() or not self.y.any():
            return np.zeros_like(t), self.flat * powers
        level = np.maximum(self.y, self.y[self.y > 0].min() / 2)
        root = level * np.sqrt(self.plain_weights)
        logs = np.linalg.lstsq((powers * root).T, np.log(level / self.flat) * root)[0] @ powers
        expected = self.flat * np.exp(logs)
        return expected, expected * powers

    def bumps(
        self,
        expected: Floats,
        freedom: Floats,
        count: int,
        sign: int,
        within: tuple[float, float] = (-np.inf, np.inf),
    ) -> list[Hint]:
        """The most significant excesses over a model that may move along ``freedom`` (k, n).

        Boxes of every position and of widths in steps of √2 get a score test. ``sign`` is 1 for
        peaks, −1 for dips and 0 for both.
        """
        root = np.sqrt(self.plain_weights)
        design = np.nan_to_num(freedom * root, posinf=0, neginf=0).T
        lengths = np.linalg.norm(design, axis=0)
        basis, sizes, _ = np.linalg.svd(design[:, lengths > 0] / lengths[lengths > 0], False)
        basis = basis[:, sizes > 1e-8]
        residual, box = np.nan_to_num(self.y - expected) * root, self.flat * root
        residual -= basis @ (basis.T @ residual)
        terms = np.column_stack([box * residual, box * box, box[:, None] * basis])
        running = np.vstack([np.zeros(terms.shape[1]), np.cumsum(terms, axis=0)])

        n = len(self.y)
        widths = np.unique(np.rint(2 ** np.arange(0, np.log2(max(0.7 * n, 1.1)), 0.5)).astype(int))
        first = np.concatenate([np.arange(n - width + 1) for width in widths])
        stop = first + np.repeat(widths, n - widths + 1)
        sums = running[stop] - running[first]
        free = np.maximum(sums[:, 1] - (sums[:, 2:] ** 2).sum(axis=1), 1e-3 * sums[:, 1])
        score = np.nan_to_num(sums[:, 0] / np.sqrt(free))
        score = sign * score if sign else np.abs(score)
        length = self.highs[stop - 1] - self.lows[first]
        centre = self.lows[first] + length / 2
        score[(centre < within[0]) | (centre > within[1])] = -np.inf

        hints: list[Hint] = []
        while len(hints) < count and score.max() > -np.inf:
            best = np.argmax(score)
            hints.append(self.hint(float(centre[best]), float(length[best]) / _BOX_PER_SIGMA))
            longer, shorter = np.maximum(length, length[best]), np.minimum(length, length[best])
            score[(np.abs(centre - centre[best]) <= longer / 2) & (longer <= 4 * shorter)] = -np.inf
        return hints


class CountsTarget(SearchTarget):
    """A histogram, with a Poisson cost on its effective entries."""

    positive = True

    def __init__(
        self, domain: Domain, edges: Floats, counts: Floats, variances: Floats | None
    ) -> None:
        edges, counts = np.asarray(edges, dtype=np.float64), np.asarray(counts, dtype=np.float64)
        inside = domain.contains(edges[:-1] + np.diff(edges) / 2)
        size = np.abs(counts[inside]).sum()
        squares = size if variances is None else np.asarray(variances)[inside].sum()
        self.scale = float(size / squares) if size and squares else 1.0
        # Very many bins are merged, though never across the border of a window.
        keep = np.arange(len(counts)) % -(-int(inside.sum()) // _MAX_POINTS) == 0
        keep = np.flatnonzero((keep & inside) | (inside != np.r_[False, inside[:-1]]))
        edges = np.r_[edges[keep], edges[-1]]
        self.where, self.used = _RoughBins(edges, domain), inside[keep]
        self.y = np.maximum(np.add.reduceat(np.where(inside, counts, 0), keep)[self.used], 0)
        self.lows, self.highs = edges[:-1][self.used], edges[1:][self.used]
        self.flat = (self.highs - self.lows) / (domain.high - domain.low)
        # Weights from a bin's own count alone would favour downward fluctuations.
        padded = np.pad(self.y / self.flat, 1, mode="edge")
        smooth = self.flat * (padded[:-2] + padded[1:-1] + padded[2:]) / 3
        self.plain_weights = self.scale**2 / (self.scale * smooth + 1)

    def cost(self, expected: Floats) -> Floats:
        n, mu = self.scale * self.y + _PEDESTAL, self.scale * np.abs(expected) + _PEDESTAL
        terms = 2 * (mu - n + n * np.log(n / mu))
        cost = (terms + np.where(expected < 0, 100 + 10 * (n + mu), 0)).sum(axis=-1)
        return np.where(np.isfinite(cost), cost, np.inf)

    def weights(self, expected: Floats) -> Floats:
        return self.scale**2 / (self.scale * np.abs(expected) + _PEDESTAL)


class Measurements(SearchTarget):
    """Points, in the order of their first variable, with a least-squares cost."""

    def __init__(self, points: AtPoints, y: Floats, errors: Floats | None) -> None:
        several = isinstance(points.x, Mapping)
        along = next(iter(points.x.values())) if several else points.x
        order = np.argsort(along, kind="stable")[:: -(-len(along) // _MAX_POINTS)]
        x = {name: v[order] for name, v in points.x.items()} if several else along[order]
        self.where, self.y = AtPoints(x, len(order)), np.asarray(y, dtype=np.float64)[order]
        gap = (np.ptp(along) or 1.0) / len(order)
        self.lows, self.highs = along[order] - gap / 2, along[order] + gap / 2
        self.flat = self.plain_weights = np.ones(len(order))
        self._has_errors = errors is not None and bool(np.all(np.asarray(errors) > 0))
        if errors is not None and self._has_errors:
            self.plain_weights = np.broadcast_to(errors, along.shape)[order] ** -2.0

    def unit(self, cost: float) -> float:
        return 1.0 if self._has_errors else cost / len(self.y)
