"""Other minima of a fit: which one to report, and what to say about the rest."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Limits
from hepfit.fitting.minimise.covariance import errors_of, inverse_root
from hepfit.fitting.minimise.edge_parameters import edge_parameters, ends_beyond_peaks
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.minimise.problem import Problem
from hepfit.fitting.minimise.start_rows import parts_of, positions
from hepfit.fitting.models.parts import columns
from hepfit.fitting.shapes.edges import ErfcExponential

# A minimum whose χ² is within this of the best is not excluded; one beyond this many σ is distinct.
CLOSE, APART = 6.0, 3.0
# A second Gaussian whose σ is this share of the range acts as a background. Such a minimum is
# reported only if its χ² is the lower by this much.
_BROAD, _BROAD_COST = 0.15, 9.0
# So is one where a background's turn-on makes a bump under a peak, with an FWHM below this share.
_NARROW = 0.25


def excess(problem: Problem, cost: Floats, over: float) -> Floats:
    """How much worse, in units of χ², also where errors are estimated from the residuals."""
    if problem.points and problem.points.estimated:
        ndof = problem.points.size + problem.spare
        return np.asarray(ndof * np.log((cost + 1e-9) / (over + 1e-9)))
    return cost - over


def _wings(problem: Problem) -> Iterator[tuple[list[int], float]]:
    """The widths of each peak that has several Gaussians and a background, and what is too wide."""
    for key, term in problem.terms.items():
        if not all(part.shape.is_peak for part in term.model.parts):
            for part in term.model.parts:
                own = problem.columns[key][part.at][part.has_yield :]
                if widths := [int(own[i]) for i in part.shape.nested_widths()]:
                    yield widths, _BROAD * part.shape.span


def broad(problem: Problem, x: Floats) -> dict[str, float]:
    """The free widths that make part of a peak act as a background, with their upper bounds."""
    parameters, values = problem.parameters, problem.parameters.expand(x)
    return {
        parameters.names[i]: bound
        for widths, bound in _wings(problem)
        for i in widths
        if i in parameters.free and values[i] > max(bound, 3 * values[widths].min())
    }


def peaking(problem: Problem, x: Floats) -> dict[str, float]:
    """The free widths of turn-ons that make a background act as a peak, with their lower bounds."""
    parameters, values, found = problem.parameters, problem.parameters.expand(x), {}
    for key, term in problem.terms.items():
        own = problem.columns[key]
        for part in term.model.parts:
            if isinstance(part.shape, ErfcExponential) and own[part.at][2] in parameters.free:
                grid = np.linspace(part.shape.low, part.shape.high, 201)
                height = part.shape.density(grid, *values[own[part.at]][1:])
                bump, bound = grid[~(height < height.max() / 2)], _NARROW * part.shape.span
                peaks = term.model.peaks(values[own])
                is_under = any(np.abs(bump - peak.position).min() < peak.fwhm for peak in peaks)
                if is_under and np.ptp(bump) < bound and bump[0] > grid[0]:
                    found[parameters.names[own[part.at][2]]] = bound / 2
    return found


def cut_off(problem: Problem, x: Floats) -> dict[str, tuple[float, float]]:
    """The free ends of backgrounds that stop just short of a peak, with limits that reach it."""
    return {
        problem.parameters.free_names[index]: (low, high)
        for index, (low, high), fwhm in ends_beyond_peaks(problem, x)
        if 0 < max(low - x[index], x[index] - high) < 2 * fwhm
    }


def limits_of_roles(problem: Problem, x: Floats) -> Limits:
    """Those that keep peaks narrow and backgrounds wide. There are none if they are so at x."""
    names, limits = problem.parameters.names, problem.parameters.limits
    found = {name: (bound, np.inf) for name, bound in peaking(problem, x).items()}
    found |= cut_off(problem, x)
    if broad(problem, x):
        found |= {names[i]: (0, bound / 1.5) for widths, bound in _wings(problem) for i in widths}
    within = {name: np.clip(ends, *limits[names.index(name)]) for name, ends in found.items()}
    return {name: (low, high) for name, (low, high) in within.items() if low < high}


def handicaps(problem: Problem, rows: Floats) -> Floats:
    """What is added to the cost of minima that a physicist would not mean, when they compete."""
    added = _BROAD_COST * np.array([bool(broad(problem, x) or peaking(problem, x)) for x in rows])
    added += 2 * CLOSE * np.array([bool(cut_off(problem, x)) for x in rows])
    values = problem.parameters.expand(rows)
    for part, own in parts_of(problem):
        shape = columns(values[:, own[part.at]])[part.has_yield :]
        added = added + np.ravel(part.shape.handicap(*shape))
    return np.asarray(added + _misassigned(problem, rows))


def _misassigned(problem: Problem, rows: Floats) -> Floats:
    """Of peaks whose positions are tied, the one that the others refer to is meant to be the main.

    Another assignment also forfeits what it gains by fitting a dip with a negative yield.
    """
    names, ties = problem.parameters.names, problem.parameters.ties
    yields = {
        names[own[part.at][1]]: own[part.at][0]
        for part, own in parts_of(problem)
        if part.shape.is_peak and part.has_yield
    }
    sizes = np.abs(problem.parameters.expand(rows))
    outgrown, tied = np.zeros(len(rows), dtype=bool), []
    for name in yields.keys() & ties.keys():
        for main in yields.keys() & set(ties[name].names) - ties.keys():
            outgrown |= sizes[:, yields[name]] > sizes[:, yields[main]]
            tied += [yields[name], yields[main]]
    added = CLOSE * outgrown
    dips = outgrown[:, None] & np.isin(problem.parameters.free, tied) & (rows < 0)
    for row in np.flatnonzero(dips.any(-1)):
        without, cost = problem.cost(np.array([np.where(dips[row], 0, rows[row]), rows[row]]))
        added[row] += np.clip(np.nan_to_num(excess(problem, without, cost)), 0, 2 * CLOSE)
    return added


def with_signs_of(problem: Problem, x: Floats, starts: Floats) -> Floats:
    """Of the sign changes that leave the cost as it is, as in cos(w x + p), the starts' own."""
    if len(x) > 8:
        return x
    rows = x * np.array(list(itertools.product((1, -1), repeat=len(x))))
    rows = rows[((rows >= problem.limits[0]) & (rows <= problem.limits[1])).all(-1)]
    costs = problem.cost(rows)
    rows = rows[np.abs(costs - costs[0]) <= 1e-6 * (1 + abs(costs[0]))]
    significance = np.abs(x) * np.sqrt(np.diag(problem.slope(x[None]).information[0]))
    return np.asarray(rows[np.argmax((np.sign(rows) == np.sign(starts)) @ significance)])


def twins(problem: Problem, x: Floats) -> Floats:
    """Starts at which a part has nearly the same shape from quite different parameters."""
    values, rows = problem.parameters.expand(x), []
    for part, own in parts_of(problem):
        at = own[part.at][part.has_yield :]
        for twin in part.shape.twins(*values[at]):
            rows.append(values.copy())
            rows[-1][at] = twin
    return np.reshape(rows, (len(rows), len(values)))[:, problem.parameters.free]


def shown(best: Minimum, other: Floats, least: float = APART) -> str:
    """The results that differ most between two minima, or nothing if they are one and the same.

    Parts or terms that have merely traded places give the same curve, and do not count.
    """
    problem = best.problem
    shifts = np.abs(other - best.x) / _resolution(best)
    shifts = np.where(np.isfinite(shifts) & ~best.at_limit, shifts, 0)
    main = np.isinf(problem.natural_scales(best.x))
    main |= np.isin(problem.parameters.free, list(positions(problem)))
    if (shifts[main] <= least).all() and not len(twins(problem, best.x)):
        return ""
    order = sorted(np.flatnonzero(shifts > least), key=lambda i: (not main[i], -shifts[i]))
    if not order or (_same_curve(best, other) and not len(twins(problem, best.x))):
        return ""
    names = problem.parameters.free_names
    return " and ".join(f"{names[i]} = {other[i]:.5g} (here {best.x[i]:.5g})" for i in order[:2])


def _resolution(best: Minimum) -> Floats:
    """The errors. But rivals are sought in bins, which place a step less finely than events do."""
    problem, errors = best.problem, errors_of(best.root)
    if not (edges := edge_parameters(problem, best.x).alone).any():
        return errors
    rough = problem.with_terms([term.rough for term in problem.terms.values()])
    in_bins = errors_of(inverse_root(rough.slope(best.x[None]).information[0]).matrix)
    return np.where(edges, np.fmax(errors, 2 * in_bins), errors)


def _same_curve(best: Minimum, other: Floats) -> bool:
    distance = 0.0
    for term, (here, there), _ in best.problem.parts(np.array([best.x, other])):
        mine, theirs = term.binned.expected(here), term.binned.expected(there)
        variance = np.maximum(term.binned.variance(here, mine), 1e-300)
        distance += float(np.sum((mine - theirs) ** 2 / variance))
    return distance < 0.01


def remarks(best: Minimum, others: Any = (), above: Any = ()) -> Iterator[str]:
    """``above`` is how much worse each of the ``others`` is."""
    for name in broad(best.problem, best.x):
        yield (
            f"{name} is so wide that this Gaussian acts as background, and its entries count in "
            "the peak's yield: limit or fix that width"
        )
    for name in peaking(best.problem, best.x):
        yield (
            f"{name} is so narrow that this background acts as a peak, and takes entries from the "
            "peak's yield: limit or fix that width, or give the peak tails"
        )
    for name in cut_off(best.problem, best.x):
        yield (
            f"with this {name} the background stops just short of a peak, which takes all entries "
            "beyond it: limit or fix it if the background goes on under the peak"
        )
    if not (best.valid and len(above)):
        return
    added = handicaps(best.problem, np.r_[best.x[None], others])
    is_close = above < CLOSE + np.maximum(added[0] - added[1:], 0)
    # A wider peak in place of a background's last stretch is about as good in every third fit.
    is_close &= np.array([not cut_off(best.problem, x) for x in others]) | (above < -CLOSE)
    for row in np.argsort(above):
        if is_close[row] and (text := shown(best, others[row])):
            side = "higher" if above[row] >= 0 else "lower"
            how = "fits about as well"
            if abs(above[row]) > CLOSE:
                how = "is more plausible" if above[row] > 0 else "fits better"
            yield (
                f"another minimum {how} (χ² is {abs(above[row]):.2g} {side}), with "
                f"{text}. The errors do not cover it: choose with a start or limits"
            )
            return
