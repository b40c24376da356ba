"""Rows of free parameters to start from: what the models propose, with the ties put in force."""

import itertools
from collections.abc import Iterator

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Given, Limits, Rows
from hepfit.fitting.minimise.fisher_scoring import descend
from hepfit.fitting.minimise.problem import Problem
from hepfit.fitting.models.custom import Custom
from hepfit.fitting.models.parts import Part, columns
from hepfit.fitting.shapes.base import FWHM_PER_SIGMA, Hint

_MOST_ANCHORS = 60


def start_rows(problem: Problem, given: Given, limits: Limits | None = None) -> Floats:
    """Best first. A shared parameter starts where it is best measured.

    ``limits`` narrow those of the problem, for this search alone.
    """
    parameters = problem.parameters
    known = dict(given)
    for name, tie in parameters.ties.items():
        if known.keys() >= set(tie.names):
            known[name] = float(tie({used: np.asarray(known[used]) for used in tie.names}))
    rows = _proposed(problem, known, limits or {})
    uses = np.bincount(np.concatenate(list(problem.columns.values())))
    if shared := {parameters.names[i]: rows[0, i] for i in np.flatnonzero(uses > 1)}:
        rows = np.r_[_proposed(problem, shared | known, limits or {}), rows[:1]]
    return np.concatenate([rows[:, parameters.free], _anchored(problem, rows, known)])


def _proposed(problem: Problem, given: Given, narrower: Limits) -> Floats:
    parameters = problem.parameters
    proposals = {}
    for key, term in problem.terms.items():
        pairs = list(zip(term.model.names, problem.columns[key], strict=True))
        known = {own: given[name] for own, i in pairs if (name := parameters.names[i]) in given}
        limits = {
            own: narrower.get(
                parameters.names[i], (parameters.limits[i, 0], parameters.limits[i, 1])
            )
            for own, i in pairs
        }
        proposals[key] = term.starts(known, limits)
    count = max(map(len, proposals.values()))
    rows = np.tile([given.get(name, 0.0) for name in parameters.names], (count, 1))
    for rank, row in enumerate(rows):
        precision = np.full(len(row), np.inf)
        for key, starts in proposals.items():
            start, at = starts[min(rank, len(starts) - 1)], problem.columns[key]
            sharper = ~(start.steps > precision[at])
            row[at[sharper]] = start.values[sharper]
            precision[at[sharper]] = start.steps[sharper]
    return rows


def parts_of(problem: Problem) -> Iterator[tuple[Part, Rows]]:
    """Each part of each model, with the columns of the model's parameters."""
    for key, term in problem.terms.items():
        for part in term.model.parts:
            yield part, problem.columns[key]


def positions(problem: Problem) -> dict[int, Part]:
    """The columns of the parameters that place a peak, in a shape or in a formula."""
    found: dict[int, Part] = {}
    for part, own in parts_of(problem):
        for shape, at in part.leaves():
            places = [0] * shape.is_peak
            if isinstance(shape, Custom):
                places = [feature.position for feature in shape.features]
            found |= {int(own[at][place]): part for place in places}
    return found


def _anchored(problem: Problem, rows: Floats, given: Given) -> Floats:
    """Starts for peaks whose positions are tied: each of them on each peak that was found.

    The models' search knows no ties, so it cannot tell which peak of a family it has found.
    """
    parameters = problem.parameters
    peaks = [(p, own[p.at][p.has_yield :]) for p, own in parts_of(problem) if p.shape.is_peak]
    movable = np.array([name not in given for name in parameters.free_names], dtype=bool)
    chain = parameters.chain(rows[0, parameters.free])[movable] != 0
    tied = [at[0] for _, at in peaks if parameters.names[at[0]] in parameters.ties]
    family = [(p, at) for p, at in peaks if (chain[:, at[0]] & chain[:, tied].any(-1)).any()]
    if not family:
        return np.empty((0, len(parameters.free)))

    bumps: list[tuple[Floats, Hint]] = []
    for row, (part, at) in itertools.product(rows, peaks):
        place, fwhm = (value.item() for value in part.shape.peak(*columns(row[at])))
        if not any(abs(place - h.position) < h.sigma < fwhm < 5 * h.sigma for _, h in bumps):
            bumps.append((row, Hint(place, fwhm / FWHM_PER_SIGMA, place, place, 1.0)))
    starts = []
    for (row, hint), (_, anchor) in itertools.product(bumps, family):
        target = row.copy()
        for part, at in family:
            stated = [parameters.names[i] in given for i in at]
            target[at] = np.where(stated, row[at], part.shape.starts(hint)[0])
        x = target[parameters.free]
        for _ in range(5):
            slopes = np.nan_to_num(parameters.chain(x)[movable][:, anchor[0]])
            lack = target[anchor[0]] - parameters.expand(x)[anchor[0]]
            x[movable] += slopes * lack / (slopes @ slopes)
        starts.append(x)
    return _with_yields(problem, np.array(starts[:_MOST_ANCHORS]))


def _with_yields(problem: Problem, starts: Floats) -> Floats:
    """The yields that suit each start's shapes."""
    linear = np.zeros(len(problem.parameters.names), dtype=bool)
    for key, term in problem.terms.items():
        linear[problem.columns[key]] |= term.model.linear
    rough = problem.with_terms([term.rough for term in problem.terms.values()])
    return descend(rough, starts, 0.1, iterations=8, held=~linear[problem.parameters.free]).x
