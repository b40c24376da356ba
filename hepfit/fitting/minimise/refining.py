"""Holding a fit to nodes as close to the likelihood of the events as it has to be."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import CostTerm
from hepfit.fitting.costs.deviance import TINY
from hepfit.fitting.costs.event_nodes import LEVEL, SHIFT, VARIANCE, Stretches, misfit
from hepfit.fitting.costs.unbinned import EventsCost
from hepfit.fitting.minimise.covariance import errors_of
from hepfit.fitting.minimise.minimum import Minimum
from hepfit.fitting.minimise.problem import Problem
from hepfit.fitting.minimise.search import minimise_from
from hepfit.fitting.models.model import PeakSummary

MOST_REFINEMENTS = 5


def refined(problem: Problem, search: Callable[[Problem], Minimum | None]) -> Minimum | None:
    """What ``search`` finds, with finer nodes until they make no difference, or else the events."""
    found = search(problem)
    for attempt in range(MOST_REFINEMENTS + 1):
        problem = found.problem if found else problem
        checked = found if attempt < MOST_REFINEMENTS else None
        terms = [_refined(term, key, checked) for key, term in problem.terms.items()]
        if all(new is old for new, old in zip(terms, problem.terms.values(), strict=True)):
            break
        problem = problem.with_terms(terms)
        found = (found and _nearby(problem, found)) or search(problem)
    return found


def resolving(problem: Problem, rows: Floats) -> Problem:
    """With nodes that would show the model's peaks at any of these rows, and between them."""
    terms = dict(problem.terms)
    chosen = np.r_[rows.argmin(0), rows.argmax(0), 0 : len(rows) : len(rows) // 20 + 1]
    values = problem.parameters.expand(rows[np.unique(chosen)])
    for key, term in terms.items():
        if isinstance(term, EventsCost) and (nodes := term.nodes):
            peaks = [term.model.peaks(theta) for theta in values[:, problem.columns[key]]]
            while (finer := nodes.refined(partial(_too_wide, peaks, 0.5))) is not nodes:
                nodes = finer
            terms[key] = term.with_nodes(nodes)
    return problem.with_terms(list(terms.values()))


def without_nodes(found: Minimum) -> Minimum:
    """The nodes refer to all events, also to blinded ones. Their points stay."""
    terms = [
        replace(term, nodes=None) if isinstance(term, EventsCost) else term
        for term in found.problem.terms.values()
    ]
    first_stage = found.first_stage and without_nodes(found.first_stage)
    return replace(found, problem=found.problem.with_terms(terms), first_stage=first_stage)


def _nearby(problem: Problem, old: Minimum) -> Minimum | None:
    """The same minimum on finer nodes; None if the coarse ones may have misled the search."""
    new = minimise_from(problem, old.x[None]) if old.valid else None
    if new is None or not new.valid:
        return None
    has_moved = (np.abs(new.x - old.x) > errors_of(new.root)) & ~new.idle
    return None if has_moved.any() else replace(new, remarks=old.remarks)


def _refined(term: CostTerm, key: str, found: Minimum | None) -> CostTerm:
    if not isinstance(term, EventsCost) or term.nodes is None:
        return term
    if found is None:
        return term.with_nodes(term.nodes.all_events())
    problem, root = found.problem, np.nan_to_num(found.cost_root, posinf=0, neginf=0)
    # Short steps in independent directions, as for the covariance. More events take longer ones,
    # in units of σ, or rounding would pass for curvature.
    length = min(1e-5 * np.sqrt(max(np.sum(term.fine.y) / term.scale, 1e6)), 1)
    reach = np.abs(root / problem.natural_scales(found.x)[:, None]).max(0, initial=0)
    steps = (root * np.fmin(0.01 / reach, length)).T
    rows = np.clip(found.x + np.r_[np.zeros((1, len(root))), steps, -steps], *problem.limits)
    theta = problem.parameters.expand(rows)[:, problem.columns[key]]
    # With weights, an error may be smaller than the cost's curvature says.
    sharper = min(np.fmax.reduce(errors_of(root) / errors_of(found.root), initial=1.0), 1e3)
    return term.with_nodes(term.nodes.refined(partial(_errors, term, theta, length, sharper)))


def _errors(
    term: EventsCost, theta: Floats, length: float, sharper: float, stretches: Stretches
) -> Floats:
    """Each stretch's errors in ln L, its derivatives and the sandwich, over what is allowed."""
    probes = stretches.probes
    density = term.model.density(theta, probes.ravel()).reshape(-1, *probes.shape) + TINY
    above, below = np.split(np.log(density[1:] / density[0]), 2)
    slopes = (above - below) * (sharper / (2 * length))
    errors = misfit(np.log(density[0])) / LEVEL + np.linalg.norm(misfit(slopes), axis=0) / SHIFT
    errors += misfit((above + below) / length**2).sum(0) / VARIANCE
    errors *= stretches.weight / term.scale
    if term.weight is not None:
        errors += misfit((slopes**2).sum(0)) * stretches.squares / (term.scale**2 * VARIANCE)
    # A peak could hide between the probes.
    return np.asarray(errors + _too_wide([term.model.peaks(theta[0])], 1.0, stretches))


def _too_wide(peaks: list[list[PeakSummary]], share: float, stretches: Stretches) -> Floats:
    """Infinite for a stretch beyond this share of the FWHM of a peak that can come near it.

    ``peaks`` has those of the model at each of several places.
    """
    errors = np.zeros(len(stretches.low))
    for own in zip(*peaks, strict=True):
        positions, widths = np.transpose([(peak.position, peak.fwhm) for peak in own])
        is_near = (stretches.low < np.max(positions + 3 * widths)) & (
            stretches.high > np.min(positions - 3 * widths)
        )
        errors[is_near & (stretches.high - stretches.low > share * widths.min())] = np.inf
    return errors
