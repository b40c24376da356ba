"""Parameters of a shape that the data give nothing to do, like a tail's where there is no tail.

Left free, they make the covariance singular, or lend their meaningless errors to the yields.
"""

from collections.abc import Iterator

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Mask, Rows
from hepfit.fitting.minimise.fisher_scoring import Descent, descend, newton_step, pressed
from hepfit.fitting.minimise.problem import Problem, of_shapes

# A feature of a shape is dropped if that raises χ² by less than this: under 1σ.
NO_GAIN = 1.0
_WORTH_A_FIT, _ROUGH = 8.0, 0.05


def without_idle_features(
    problem: Problem, descent: Descent, tolerance: float
) -> tuple[Descent, Mask]:
    """Each row with the features that gain nothing switched off, and the parameters that do it."""
    x, slope, settled = descent
    held = np.zeros(x.shape, dtype=bool)
    for places, values in _switches(problem):
        trial, holding = x.copy(), held.copy()
        trial[:, places], holding[:, places] = values, True
        there = problem.slope(trial)
        still = holding | pressed(trial, there.score, *problem.limits)
        gain = (newton_step(there.score, there.information, still) * there.score).sum(-1)
        # The linear estimate of what the others can make up for is rough, so it counts twice.
        rows = np.flatnonzero(there.cost - 2 * gain < slope.cost + _WORTH_A_FIT)
        if rows.size:
            # Most features are plainly needed, which a rough minimum shows in half the steps.
            rough = descend(problem.take(rows), trial[rows], _ROUGH, held=holding[rows])
            trial[rows] = rough.x
            rows = rows[rough.slope.cost < slope.cost[rows] + 2 * NO_GAIN]
        if not rows.size:
            continue
        simpler = descend(problem.take(rows), trial[rows], tolerance, held=holding[rows])
        good = simpler.slope.cost < slope.cost[rows] + NO_GAIN
        for kept, new in zip(
            (x, settled, held, *slope),
            (simpler.x, simpler.settled, holding[rows], *simpler.slope),
            strict=True,
        ):
            kept[rows[good]] = new[good]
    return descent, held


def _switches(problem: Problem) -> Iterator[tuple[Rows, Floats]]:
    """Free parameters, and the values at which they switch off a feature of their shape."""
    free, (low, high) = problem.parameters.free.tolist(), problem.limits
    for key, term in problem.terms.items():
        for shape, at in (leaf for part in term.model.parts for leaf in part.leaves()):
            column = dict(zip(shape.parameters, problem.columns[key][at].tolist(), strict=True))
            for switch in shape.switches():
                if all(column[name] in free for name in switch):
                    places = np.array([free.index(column[name]) for name in switch])
                    values = np.array(list(switch.values()))
                    if ((values >= low[places]) & (values <= high[places])).all():
                        yield places, values


def may_be_held(problem: Problem, errors: Floats) -> Mask:
    """All of a normalised shape's parameters but a peak's position and its best measured width.

    ``errors`` are those with the other parameters fixed. Without a yield, a position, a width or a
    parameter of the user's own formula, there is no result.
    """
    free = problem.parameters.free
    spread = np.zeros((len(errors), len(problem.parameters.names)))
    spread[:, free] = np.where(errors > 0, errors, np.inf)
    allowed, needed = np.zeros((2, *spread.shape), dtype=bool)
    for key, term in problem.terms.items():
        columns, known = problem.columns[key], of_shapes(term.model) & ~term.model.linear
        for part in term.model.parts:
            allowed[:, columns[part.at]] |= known[part.at] & part.has_yield
            leaves = [(shape, columns[at]) for shape, at in part.leaves()]
            if part.shape.is_peak:
                widths = np.concatenate([own[widths_of(s)] for s, own in leaves if s.is_peak])
                needed[:, leaves[0][1][0]] = True
                needed[np.arange(len(spread)), widths[spread[:, widths].argmin(-1)]] = True
    return np.asarray((allowed & ~needed)[:, free])


def widths_of(shape: object) -> list[int]:
    names = getattr(shape, "parameters", ())
    return [names.index(name) for name in getattr(shape, "widths", names[1:2]) if name in names]
