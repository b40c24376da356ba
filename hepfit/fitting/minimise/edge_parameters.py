"""The parameters whose likelihood is rough, since they move a sharp edge past events or bins."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Mask
from hepfit.fitting.costs.counts import CountsCost
from hepfit.fitting.costs.unbinned import EventsCost
from hepfit.fitting.minimise.covariance import errors_of, inverse_root
from hepfit.fitting.minimise.problem import Problem
from hepfit.fitting.models.sharp_edges import sharp_edges
from hepfit.fitting.shapes.backgrounds import Argus, DstarThreshold


class EdgeParameters(NamedTuple):
    """Those that move one edge ``together`` form a narrow ridge, which no scan follows."""

    alone: Mask
    together: Mask


def edge_parameters(problem: Problem, x: Floats) -> EdgeParameters:
    rows = [np.zeros((0, len(x)), dtype=bool)]
    for key, movers in _movers(problem, x):
        if isinstance(problem.terms[key], CountsCost):
            for index in np.flatnonzero(movers.any(0)).tolist():
                movers[:, index] &= _crosses_bins(problem, key, x, index)
        rows.append(movers)
    movers = np.concatenate(rows)
    together = movers[movers.sum(-1) > 1].any(0)
    return EdgeParameters(movers.any(0) & ~together, together)


def _movers(problem: Problem, x: Floats) -> Iterator[tuple[str, Mask]]:
    """For each spectrum, a row for each edge, with the free parameters that move it."""
    for key, (term, theta, chain) in zip(problem.terms, problem.parts(x), strict=True):
        if isinstance(term, EventsCost | CountsCost):
            yield key, sharp_edges(term.model, theta, (chain != 0).any(0)).movers @ (chain != 0).T


def _crosses_bins(problem: Problem, key: str, x: Floats, index: int) -> bool:
    """Whether an edge passes into another bin within ±3σ. Inside one, the likelihood is smooth."""
    term, information = problem.terms[key], problem.slope(x[None]).information[0]
    assert isinstance(term, CountsCost)
    shift = 3 * errors_of(inverse_root(information).matrix) * (np.arange(len(x)) == index)
    ends = problem.parameters.expand(np.clip([x - shift, x + shift], *problem.limits))
    low, high = ends[:, problem.columns[key]]
    one, other = (
        np.searchsorted(term.edges, sharp_edges(term.model, theta, low != high).places)
        for theta in (low, high)
    )
    return set(one) != set(other)


def ends_beyond_peaks(problem: Problem, x: Floats) -> Iterator[tuple[int, Floats, float]]:
    """For each free end of a background and each peak: limits that cover the peak, and its FWHM."""
    free, values = problem.parameters.free.tolist(), problem.parameters.expand(x)
    for key, term in problem.terms.items():
        own = problem.columns[key]
        for part in term.model.parts:
            if isinstance(part.shape, Argus | DstarThreshold) and own[part.at][1] in free:
                far = np.inf if isinstance(part.shape, Argus) else -np.inf
                for peak in term.model.peaks(values[own]):
                    yield free.index(own[part.at][1]), np.sort([peak.position, far]), peak.fwhm


def displaced(problem: Problem, x: Floats, errors: Floats) -> Floats:
    """Starts with each edge elsewhere: a descent may end in any dent, however wide the bins."""
    scales = problem.natural_scales(x)
    rows = [
        x + sign * distance * (np.arange(len(x)) == index)
        for index in np.flatnonzero(sum(movers.sum(0) for _, movers in _movers(problem, x)))
        for distance in np.r_[
            errors[index] * np.array([5, 10, 20]), scales[index] * np.array([0.5, 1])
        ]
        for sign in (-1, 1)
        if np.isfinite(distance)
    ]
    return np.reshape(rows, (len(rows), len(x)))
