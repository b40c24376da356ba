"""The extended likelihood of unbinned events."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from hepfit.core.histogram import HistogramSums
from hepfit.core.results import Floats
from hepfit.fitting.costs import deviance
from hepfit.fitting.costs.base import CostTerm, Given, Limits, Slope, gram, project
from hepfit.fitting.costs.counts import CountsCost
from hepfit.fitting.costs.event_nodes import Nodes, Points
from hepfit.fitting.models import Spectrum, Start

# Events are evaluated in blocks whose temporaries stay in the processor's cache.
BLOCK = 16_384
SAMPLING_CELLS = 20_000
# More events than these are replaced by nodes.
MANY_EVENTS = 50_000


def sums_in_bins(edges: Floats, x: Floats, weight: Floats | None) -> tuple[Floats, Floats]:
    """Σw and Σw² per bin."""
    sums = HistogramSums(edges)
    sums.fill({"value": x}, weight)
    histogram = sums.freeze()
    return histogram.values, histogram.variances


@dataclass(frozen=True, kw_only=True)
class EventsCost(CostTerm):
    """2 [ν − Σ w ln f(x)] / scale, where the density f integrates to ν and scale = Σw²/Σw.

    ``weight`` holds w/scale, or None if all weights are equal.
    ``shown`` and ``fine`` are histograms of the same events: one to test, one for a first fit.
    Where ``points`` stand in for the events, x are their places. The ``nodes`` that gave them are
    kept until the fit is done. ``fine`` then has joined bins, and ``unjoined`` makes it without.
    """

    model: Spectrum
    x: Floats
    weight: Floats | None
    scale: float
    shown: CountsCost
    fine: CountsCost
    points: Points | None = None
    nodes: Nodes | None = None
    unjoined: Callable[[], CountsCost] | None = None
    _samplers: dict[bytes, tuple[Floats, Floats, Floats]] = field(default_factory=dict, init=False)

    def with_steps(self, steps: Floats) -> Self:
        shown, fine = self.shown.with_steps(steps), self.fine.with_steps(steps)
        return replace(self, steps=steps, shown=shown, fine=fine)

    def with_nodes(self, nodes: Nodes) -> Self:
        if nodes is self.nodes:
            return self
        points = nodes.points
        weight = None if self.weight is None else points.weight / self.scale
        return replace(self, x=points.x, weight=weight, points=points, nodes=nodes)

    def with_all_fine_bins(self) -> Self:
        """For a search, which has to see a weak peak at every place."""
        if self.unjoined is None:
            return self
        fine = self.unjoined()
        fine = fine if self.steps is None else fine.with_steps(self.steps)
        return replace(self, fine=fine, unjoined=None)

    def without_events(self) -> Self:
        """Enough to draw toys from."""
        weight = None if self.weight is None else np.zeros(0)
        return replace(self, x=np.zeros(0), weight=weight, points=None, nodes=None, unjoined=None)

    @property
    def identity(self) -> Floats:
        """The same for the same events."""
        return np.sort(self.x) if self.points is None else self.fine.y

    @property
    def binned(self) -> CountsCost:
        return self.shown

    @property
    def rough(self) -> CountsCost:
        return self.fine

    @property
    def batches(self) -> bool:
        return False

    @cached_property
    def _level(self) -> float:
        """A typical density. Logarithms relative to it keep the sum small, and so precise."""
        return float(self.fine.y.max() / np.diff(self.fine.edges).max())

    @cached_property
    def _weight(self) -> Floats | None:
        return self.weight if self.points is None else self.points.weight / self.scale

    @property
    def _squares(self) -> Floats | None:
        if self.points is not None:
            return self.points.squares / self.scale**2
        return None if self.weight is None else self.weight**2

    @cached_property
    def _total_weight(self) -> float:
        return float(len(self.x) if self._weight is None else self._weight.sum())

    @property
    def offset(self) -> float:
        """What to add to the cost to get −2 ln L as defined above."""
        return float(2 * self._total_weight * (1 - np.log(self._level)))

    def _blocks(self, weight: Floats | None) -> Iterator[tuple[Floats, Floats | None]]:
        for start in range(0, len(self.x), BLOCK):
            block = slice(start, start + BLOCK)
            yield self.x[block], None if weight is None else weight[block]

    def _log_sum(self, density: Floats, weight: Floats | None) -> Floats:
        logarithm = np.log(density * (1 / self._level) + deviance.TINY)
        return np.asarray(logarithm.sum(-1) if weight is None else logarithm @ weight)

    def _cost(self, total: Floats, log_sum: Floats, bins: Floats) -> Floats:
        # Where no event lies, only the penalty keeps the density from going negative.
        penalty = deviance.negative_penalty(bins / self.scale).sum(-1)
        return np.asarray(2 * (total / self.scale - self._total_weight - log_sum) + penalty)

    def cost(self, theta: Floats) -> Floats:
        log_sum = np.zeros(len(theta))
        for x, weight in self._blocks(self._weight):
            log_sum += self._log_sum(self.model.density(theta, x), weight)
        return self._cost(self.model.total(theta), log_sum, self.shown.expected(theta))

    def slope(self, theta: Floats) -> Slope:
        total, total_gradient = self.model.total_gradient(theta, self.steps)
        log_sum, score = np.zeros(len(theta)), -total_gradient / self.scale
        information = np.zeros((*theta.shape, theta.shape[-1]))
        for x, weight in self._blocks(self._weight):
            density, jacobian = self.model.density_gradient(theta, x, self.steps)
            log_sum += self._log_sum(density, weight)
            jacobian *= 1 / (density + deviance.TINY)[:, None, :]
            weighted = jacobian if weight is None else jacobian * weight
            score = score + weighted.sum(-1)
            information += weighted @ jacobian.swapaxes(-1, -2)
        bins = self.shown.expected(theta)
        if (bins < 0).any():
            jacobian = self.shown.expected_gradient(theta)[1] / self.scale
            score -= deviance.STIFFNESS * project(jacobian, np.minimum(bins / self.scale, 0))
            information += gram(jacobian, deviance.STIFFNESS * (bins < 0))
        return Slope(self._cost(total, log_sum, bins), score, information)

    def weights_between(self, theta: Floats) -> Floats:
        """Σw and Σw², with each event counted by how well it tells two rows of ``theta`` apart."""
        one, other = self.model.density(theta, self.x)
        share = np.nan_to_num((one - other) / (one + other)) ** 2
        sums = (self._weight, self._squares)
        return np.array([share.sum() if own is None else share @ own for own in sums])

    def score_variance(self, theta: Floats) -> Floats | None:
        if self.weight is None and not self.shown.pairs:
            return None
        variance = np.zeros((*theta.shape, theta.shape[-1]))
        for x, own in self._blocks(self._squares):
            density, jacobian = self.model.density_gradient(theta, x, self.steps)
            scores = jacobian / (density + deviance.TINY)[:, None, :]
            variance += gram(scores, 1.0 if own is None else own)
        if pairs := self.shown.pairs:
            # Each entry of a pair counts with the mean score of its bin.
            counts, jacobian = self.shown.expected_gradient(theta)
            scores = jacobian / np.where(counts > 0, counts, np.inf)[:, None, :]
            variance += pairs.covariance.of(scores / self.scale)
        return variance

    def reweighed(self, theta: Floats) -> Self:
        shown = self.shown.reweighed(theta)
        return self if shown is self.shown else replace(self, shown=shown)

    def starts(self, given: Given, limits: Limits) -> list[Start]:
        return self.fine.starts(given, limits)

    def toys(self, theta: Floats, rng: np.random.Generator, count: int) -> Self:
        """One toy of independent events. Weighted ones have the scale at their x as weight."""
        if (key := theta.tobytes()) not in self._samplers:
            self._samplers[key] = self._sampler(theta)
        low, width, running = self._samplers[key]
        drawn = rng.uniform(0, running[-1], rng.poisson(running[-1]))
        cell = np.searchsorted(running, np.sort(drawn))
        x = low[cell] + width[cell] * rng.random(len(cell))
        weight = None if self.weight is None else self._scale_at(theta, x) / self.scale
        values, variances = np.array(sums_in_bins(self.shown.edges, x, weight))[:, self.shown.used]
        shown = replace(
            self.shown, y=values * self.scale, variances=variances * self.scale**2, pairs=None
        )
        return replace(self, x=x, weight=weight, shown=shown, points=None, nodes=None)

    def _sampler(self, theta: Floats) -> tuple[Floats, Floats, Floats]:
        """Narrow cells that cover the domain, and the running sum of their effective entries."""
        grids = [np.linspace(a, b, SAMPLING_CELLS + 1) for a, b in self.model.domain.intervals]
        # Splitting the fullest cells again resolves a narrow peak in a wide range.
        for index, grid in enumerate(grids):
            running = np.r_[0, np.cumsum(np.maximum(self.model.counts(theta, grid), 0))]
            quantiles = np.interp(np.linspace(0, running[-1], SAMPLING_CELLS), running, grid)
            grids[index] = np.union1d(grid, quantiles)
        low = np.concatenate([grid[:-1] for grid in grids])
        width = np.concatenate([np.diff(grid) for grid in grids])
        counts = np.concatenate([self.model.counts(theta, grid) for grid in grids])
        return low, width, np.cumsum(np.maximum(counts, 0) / self._scale_at(theta, low + width / 2))

    def _scale_at(self, theta: Floats, x: Floats) -> Floats:
        scale = self.shown.test_scale
        if mixture := self.shown.mixture:
            scale = mixture.variances / np.maximum(self.shown.expected(theta), deviance.TINY)
            scale = np.minimum(scale, np.sqrt(self.shown.variances.sum()))
        centres = (self.shown.edges[1:] + self.shown.edges[:-1])[self.shown.used] / 2
        return np.exp(np.interp(x, centres, np.log(scale)))
