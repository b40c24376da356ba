"""The minimum and the errors where a parameter moves a sharp edge past events or narrow bins.

Each of those leaves a cusp or a jump in the likelihood. A descent ends in any of the dents between
them, and the curvature there belongs to that dent. So such a parameter is scanned, and its error is
the RMS distance from the minimum under the likelihood, which for a parabola is the usual one.
"""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import CostTerm, Mask
from hepfit.fitting.costs.deviance import TINY
from hepfit.fitting.costs.event_nodes import LEVEL, EventsNeeded, Stretches, misfit
from hepfit.fitting.costs.unbinned import EventsCost
from hepfit.fitting.minimise.edge_parameters import ends_beyond_peaks
from hepfit.fitting.minimise.fisher_scoring import Descent, descend, unit_scales
from hepfit.fitting.minimise.problem import Problem
from hepfit.fitting.models.sharp_edges import sharp_edges

# A scan goes on until the cost has risen by RISE on both sides, with at least POINTS in between.
RISE, POINTS = 20.0, 48
_MOST_WINDOWS, _MOST_ROUNDS = 12, 8
# The lowest few points are surrounded by eight times finer ones, three times over.
_DENTS, _FINER, _ZOOMS = 6, 8, 3
# Rows that are evaluated together, so that their temporaries stay in the processor's cache.
_ROWS = 8


class Scanned(NamedTuple):
    """The lowest minimum, with the nodes that the scans needed.

    ``root`` has a column for each scanned parameter: what its freedom adds to the covariance with
    those parameters held. ``cost_root`` is the same without regard to weights.
    """

    problem: Problem
    descent: Descent
    root: Floats
    cost_root: Floats


@dataclass(frozen=True)
class _Line:
    """Through ``origin``, with the other parameters following the one at ``index``."""

    problem: Problem
    origin: Floats
    index: int
    direction: Floats

    def at(self, values: Floats) -> Floats:
        rows = self.origin + np.outer(values - self.origin[self.index], self.direction)
        rows[:, self.index] = values
        return np.asarray(np.clip(rows, *self.problem.limits))

    def evaluated(self, values: Floats) -> tuple[Self, Floats]:
        """The line with nodes that are fine enough at these values, and the costs there."""
        parts = self.problem.parts(rows := self.at(values))
        problem = self.problem.with_terms([_finer(term, theta) for term, theta, _ in parts])
        costs = [problem.cost(some) for some in np.array_split(rows, -(-len(rows) // _ROWS))]
        return replace(self, problem=problem), np.concatenate(costs)

    def acts_at(self, values: Floats, step: float) -> Mask:
        """Whether a further step of the parameter changes what is expected in any bin."""
        here = self.at(values)
        rows = np.array([here, here + step * (np.arange(here.shape[1]) == self.index)])
        acts = np.zeros(len(values), dtype=bool)
        for term, theta, _ in self.problem.parts(rows):
            before, after = map(term.binned.expected, theta)
            acts |= ~np.isclose(before, after, rtol=1e-13, atol=0).all(-1)
        return acts


class _Scan(NamedTuple):
    """``rises`` are those of the cost over its lowest value, in the ``unit`` that the scan took.

    It ``is_open`` if, on one side, the cost neither rises far enough nor meets a limit.
    """

    line: _Line
    values: Floats
    rises: Floats
    unit: float
    is_open: bool

    def within(self, rise: float) -> Floats:
        """The outermost two rows of parameters at which the cost has risen by no more."""
        return self.line.at(self.values[self.rises <= rise][[0, -1]])

    def rise_at_one_sigma(self) -> float:
        """1, unless the events at the edge are heavier or lighter than the others."""
        parts = self.line.problem.parts(self.within(RISE))
        sums = np.sum([_telling(term, theta) for term, theta, _ in parts], axis=0)
        return float(sums[1] / sums[0]) if np.all(sums > 0) else 1.0

    def error(self, x: Floats) -> float:
        likelihood = np.exp(-self.rises * self.unit / (2 * self.rise_at_one_sigma()))
        squares = (self.values - x[self.line.index]) ** 2
        return float(np.sqrt(np.average(squares, weights=likelihood * (self.rises <= RISE))))


def scanned(
    problem: Problem, x: Floats, edges: Mask, idle: Mask, tolerance: float
) -> Scanned | None:
    """Scans each of the ``edges`` and fits the other parameters, in turn, until nothing changes.

    None if a scan finds no end to the dip.
    """
    held, indices = edges | idle, np.flatnonzero(edges).tolist()
    rough = problem.with_terms([term.rough for term in problem.terms.values()])
    guesses = unit_scales(rough.slope(x[None]).information[0])
    windows = [x[i] + np.array([-5, 5]) * (guesses[i] or 0.01 * abs(x[i]) or 1) for i in indices]
    directions, units, marks = np.eye(len(x))[edges], np.ones(len(indices)), None
    for _ in range(_MOST_ROUNDS):
        scans = []
        for index, direction, window, unit in zip(indices, directions, windows, units, strict=True):
            scans.append(scan := _on_its_side(_Line(problem, x, index, direction), window, unit))
            problem, x = scan.line.problem, scan.within(0)[0]
        if any(scan.is_open for scan in scans):
            return None
        # The other parameters are fitted 2σ away on both sides, to see how they follow.
        rows = np.concatenate([x[None], *(scan.within(4) for scan in scans)])
        rows = np.array([descend(problem, row[None], tolerance, held=held).x[0] for row in rows])
        x, chords = rows[0], rows[2::2] - rows[1::2]
        lengths = np.diag(chords[:, edges])[:, None]
        directions = np.where(lengths > 0, chords / lengths, directions)
        windows = [scan.values[[0, -1]] for scan in scans]
        units = 2 ** np.rint(np.log2([scan.rise_at_one_sigma() for scan in scans]))
        before, marks = marks, [*rows[:, edges].ravel(), *units]
        if marks == before:
            break
    for scan in scans:
        problem, x = _lowest(replace(scan.line, problem=problem, origin=x), scan)
    root = directions.T * [scan.error(x) for scan in scans]
    cost_root = root / np.sqrt([scan.rise_at_one_sigma() for scan in scans])
    descent = descend(problem, x[None], tolerance, held=held)
    return Scanned(problem, descent, root, cost_root)


def _on_its_side(line: _Line, window: Floats, unit: float) -> _Scan:
    """A background's end passes a peak only downhill. Another minimum there is a rival fit."""
    limits = near = np.array([limit[line.index] for limit in line.problem.limits])
    for index, (low, high), _ in ends_beyond_peaks(line.problem, line.origin):
        if index == line.index and low < line.origin[index] < high:
            near = near.clip(low, high)
    scan = _scan(line, window, unit, near)
    is_stopped = scan.values[scan.rises.argmin()] in near[near != limits]
    return _scan(line, window, unit, limits) if is_stopped else scan


def _scan(line: _Line, window: Floats, unit: float, limits: Floats) -> _Scan:
    """Widens or narrows the window until it fits the dip in the cost."""
    for _ in range(_MOST_WINDOWS):
        # Multiples of a power of two, so that the result does not depend on the way to it.
        wanted = np.ptp(window) / (POINTS + 8)
        spacing = 2 ** np.floor(np.log2(wanted + 1e-13 * np.abs(window).max() + 1e-300))
        first, last = np.floor(window[0] / spacing), np.ceil(window[1] / spacing)
        values = np.unique(np.clip(np.arange(first - 1, last + 2) * spacing, *limits))
        if len(acting := values[line.acts_at(values, spacing)]) > 1:
            # Once the edge has left the range, the cost is level for ever.
            limits = np.where(acting[[0, -1]] == values[[0, -1]], limits, acting[[0, -1]])
            values = values[(values >= limits[0]) & (values <= limits[1])]
        line, costs = line.evaluated(values)
        rises = np.nan_to_num((costs - costs.min()) / unit, nan=0)
        low = np.flatnonzero(rises <= RISE)[[0, -1]]
        is_open = (low == [0, len(values) - 1]) & (values[low] != limits)
        if not is_open.any() and np.ptp(low) >= POINTS:
            break
        margin = np.where(is_open, np.ptp(values) / 2, 2 * spacing)
        window = np.clip(values[low] + margin * [-1, 1], *limits)
    kept = (values / spacing % 2 == 0) | (np.ptp(low) < 2 * POINTS) | np.isin(values, limits)
    return _Scan(line, values[kept], rises[kept] - rises[kept].min(), unit, bool(is_open.any()))


def _lowest(line: _Line, scan: _Scan) -> tuple[Problem, Floats]:
    values, costs, spacing = scan.values, scan.rises, np.diff(scan.values).max()
    for _ in range(_ZOOMS):
        spacing /= _FINER
        near = values[np.argsort(costs)[:_DENTS], None] + spacing * np.arange(-_FINER, _FINER + 1)
        values = np.unique(np.clip(near, scan.values[0], scan.values[-1]))
        line, costs = line.evaluated(values)
    return line.problem, line.at(values[[costs.argmin()]])[0]


def _telling(term: CostTerm, ends: Floats) -> Floats:
    """The information that tells two rows of parameters apart, and the variance of its score."""
    if isinstance(term, EventsCost):
        return term.weights_between(ends)
    half, middle = (ends[1] - ends[0]) / 2, ends.mean(0, keepdims=True)
    information, variance = term.slope(middle).information, term.score_variance(middle)
    matrices = np.r_[information, information if variance is None else variance]
    return np.asarray(np.nan_to_num(matrices) @ half @ half)


def _finer(term: CostTerm, theta: Floats) -> CostTerm:
    """With nodes that give the cost at all these rows: the events themselves, near an edge."""
    try:
        while isinstance(term, EventsCost) and term.nodes:
            if (nodes := term.nodes.refined(partial(_errors, term, theta))) is term.nodes:
                break
            term = term.with_nodes(nodes)
    except EventsNeeded as needed:
        # All that the edge passes, and room for a wider scan, so that one more reading is enough.
        ends = [
            sharp_edges(term.model, row, theta[0] != theta[-1]).places for row in theta[[0, -1]]
        ]
        places = np.concatenate([np.ravel(needed.windows), *ends])
        low, high = float(places.min()), float(places.max())
        raise EventsNeeded([(2 * low - high, 2 * high - low)]) from None
    return term


def _errors(term: EventsCost, theta: Floats, stretches: Stretches) -> Floats:
    probes = stretches.probes
    density = term.model.density(theta, probes.ravel()).reshape(-1, *probes.shape)
    errors = np.nan_to_num(misfit(np.log(density + TINY))).max(0)
    return np.asarray(errors * stretches.weight / (term.scale * LEVEL))
