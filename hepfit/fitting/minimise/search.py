"""Finding the lowest minimum: starts, first stages and retries."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Given
from hepfit.fitting.costs.xy_points import PointsCost
from hepfit.fitting.minimise import rivals
from hepfit.fitting.minimise.covariance import errors_of
from hepfit.fitting.minimise.edge_parameters import displaced
from hepfit.fitting.minimise.fisher_scoring import Descent, descend
from hepfit.fitting.minimise.least_squares import least_squares, with_estimated_sigma
from hepfit.fitting.minimise.minimum import Minimum, finish, tolerance_for
from hepfit.fitting.minimise.parameters import given_values
from hepfit.fitting.minimise.problem import Problem
from hepfit.fitting.minimise.start_rows import positions, start_rows
from hepfit.fitting.models.probing import undefined_region

SCATTERED_STARTS = 16


def minimise(problem: Problem) -> Minimum | None:
    """The best minimum, with remarks on its rivals. None if no start has a defined cost."""
    search = _Search(problem)
    best = first = None
    for starts in search.attempts():
        found = minimise_from(problem, search.first_stage(starts))
        first = first or found
        if found is not None and (best is None or _is_better(found, best)):
            best = found
        if best is not None and best.valid:
            break
    if best is None or first is None or not best.x.size:
        return best
    if best is not first and search.given != search.needed:
        best = replace(best, remarks=tuple(_outdone(best, first.x)))
    return search.reconsidered(best)


def _outdone(best: Minimum, started: Floats) -> Iterator[str]:
    """``started`` is where the user's starts had led."""
    worse = rivals.excess(best.problem, best.problem.cost(started[None]), best.cost)[0]
    if worse > 1 and (text := rivals.shown(best, started, 0.0)):
        yield (
            f"the given starts lead to a worse minimum, with {text}, so the fit is that from "
            "hepfit's own starts: fix or limit a parameter to prevent that"
        )


def minimise_from(problem: Problem, starts: Floats) -> Minimum | None:
    if not starts.size:
        starts = starts[:1]
    elif problem.points:
        starts = least_squares(problem, starts)
    elif len(starts) > 1 or any(term.rough is not term for term in problem.terms.values()):
        ends, (cost, *_), _ = _roughly(problem, starts)
        cost = cost + rivals.handicaps(problem, ends)
        # Of equally good minima, such as two peaks swapped, the one from the first start.
        starts = ends[[np.argmax(cost <= cost.min() + 1e-3)]]
    if problem.points and problem.points.estimated:
        problem, starts = with_estimated_sigma(problem, starts)
    descent = descend(problem, starts, tolerance_for(problem))
    return finish(problem, descent) if np.isfinite(descent.slope.cost[0]) else None


def _roughly(problem: Problem, starts: Floats) -> Descent:
    return descend(problem.with_terms([t.rough for t in problem.terms.values()]), starts, 1e-5)


def _is_better(found: Minimum, best: Minimum) -> bool:
    """A valid minimum replaces an invalid one, unless it describes the data clearly worse."""
    return bool(best.problem.cost(found.x[None])[0] < best.cost + (1.0 if found.valid else -0.01))


class _Search:
    """Keeps every place that was tried, so that the best can be compared with the others."""

    def __init__(self, problem: Problem) -> None:
        self.problem, parameters = problem, problem.parameters
        self.tried = np.empty((0, len(parameters.free)))
        self.given = given_values(parameters.settings)
        in_models = {parameters.names[i] for own in problem.columns.values() for i in own}
        # What is no mere start, and what may select a peak.
        self.needed = {
            name: value
            for name, value in self.given.items()
            if parameters.settings[name].fixed or name not in in_models
        }
        kept = {parameters.names[i] for i in positions(problem)} if self.given else set()
        kept |= {name for name, setting in parameters.settings.items() if setting.constraint}
        self.selecting = self.needed | {n: v for n, v in self.given.items() if n in kept}
        self._rows: dict[tuple[str, ...], Floats] = {}

    def rows(self, given: Given) -> Floats:
        if (key := tuple(sorted(given))) not in self._rows:
            self._rows[key] = start_rows(self.problem, given)
        return self._rows[key]

    def attempts(self) -> Iterator[Floats]:
        """From the user's starts; then without them; then from starts scattered at random."""
        first = self.rows(self.given)
        yield first
        if not first.size:
            return
        for fewer, more in (self.selecting, self.given), (self.needed, self.selecting):
            if fewer != more:
                yield self.rows(fewer)
        parameters = self.problem.parameters
        values = parameters.expand(first[0])
        scales = np.abs(values)
        for key, term in self.problem.terms.items():
            own = self.problem.columns[key]
            scales[own] = term.model.steps(values[own])
        noise = np.random.default_rng(0).normal(0, 0.5, (SCATTERED_STARTS, len(parameters.free)))
        yield first[0] + noise * scales[parameters.free]

    def first_stage(self, starts: Floats) -> Floats:
        if len(starts) > 1 and starts.size and not self.problem.points:
            starts = _roughly(self.problem, starts).x
        self.tried = np.r_[self.tried, starts]
        return starts

    def reconsidered(self, best: Minimum) -> Minimum:
        """The minimum, or a clearly better one that the user's starts or the shapes had hidden."""
        rows, said = [best.x[None], self.tried, rivals.twins(self.problem, best.x)], best.remarks
        rows.append(displaced(self.problem, best.x, errors_of(best.root)))
        if limits := rivals.limits_of_roles(self.problem, best.x):
            rows.append(start_rows(self.problem, self.given, limits))
        own = sum(map(len, rows))
        if self.selecting != self.given:
            rows.append(self.rows(self.selecting))
        if sum(map(len, rows)) <= 2 and self.needed == self.given:
            return replace(best, remarks=tuple(rivals.remarks(best)))
        others, above = self._compared(best, np.concatenate(rows))
        rank = above + rivals.handicaps(self.problem, others.x)
        # Between minima that are about as good, the user's starts decide.
        rank += np.where(np.arange(len(rank)) < own, 0.1, rivals.CLOSE) * (np.arange(len(rank)) > 0)
        if row := int(rank.argmin()):
            x = others.x[row]
            if row >= own and best.problem.points:
                x = rivals.with_signs_of(best.problem, x, self.rows(self.given)[0])
            found = minimise_from(self.problem, x[None])
            if found is not None and (found.valid or not best.valid):
                said = tuple(_outdone(found, best.x)) if row >= own else said
                best = found
                others, above = self._compared(best, np.r_[best.x[None], others.x])
        others_said = rivals.remarks(best, others.x[others.settled], above[others.settled])
        return replace(best, remarks=(*said, *others_said, *self._elsewhere(best)))

    def _compared(self, best: Minimum, rows: Floats) -> tuple[Descent, Floats]:
        """The minima that the rows lead to, and how far each lies above that of the first."""
        ends = _roughly(best.problem, rows)
        above = rivals.excess(best.problem, ends.slope.cost, ends.slope.cost[0])
        return ends, np.nan_to_num(above, nan=np.inf)

    def _elsewhere(self, best: Minimum) -> Iterator[str]:
        """A start selects its peak, even if the model would suit another one better."""
        settings = self.problem.parameters.settings
        free = {
            n: v for n, v in self.selecting.items() if n in self.needed or settings[n].constraint
        }
        if free == self.selecting or not best.valid:
            return
        others, above = self._compared(best, np.r_[best.x[None], self.rows(free)])
        if above.min() < -rivals.CLOSE and (text := rivals.shown(best, others.x[above.argmin()])):
            yield (
                f"the fit keeps to the peak that its start selects, but χ² is {-above.min():.3g} "
                f"lower with {text}: leave out the start to get that fit"
            )


def why_undefined(problem: Problem) -> str:
    """What to tell the user if the cost is undefined at every start."""
    fixed = {n: s.value for n, s in problem.parameters.settings.items() if s.fixed}
    for key, term in problem.terms.items():
        names = np.array(problem.parameters.names)[problem.columns[key]]
        held = np.array([fixed.get(name) for name in names], dtype=np.float64)
        x = term.x if isinstance(term, PointsCost) else None
        if reason := undefined_region(term.model, held, x):
            return reason
    return (
        "the model is undefined, or negative where there are entries, at every start: "
        "give other starts, or limits"
    )


def rescaled_to_residuals(found: Minimum) -> Minimum:
    """For points without errors: errors from the residuals even where those are mere rounding."""
    points = found.problem.points
    if not (points and points.estimated) or found.problem.constrained.size:
        return found
    factor = np.sqrt(found.cost / (points.size + found.problem.spare))
    return replace(found, root=found.root * factor)
