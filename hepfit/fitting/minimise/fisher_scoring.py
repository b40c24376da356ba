"""Damped Fisher scoring for many starts, or many toys, at once."""

from typing import NamedTuple

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Mask, Slope, project
from hepfit.fitting.minimise.problem import Problem

RIDGE = 1e-13
# One step changes a shape's parameter by at most this many of its scales, or by this factor.
_REACH = 4.0


class Descent(NamedTuple):
    """Where each row ended. ``settled`` rows are within the tolerance of a minimum."""

    x: Floats
    slope: Slope
    settled: Mask


def descend(
    problem: Problem,
    starts: Floats,
    tolerance: float,
    iterations: int = 60,
    held: Mask | bool = False,
) -> Descent:
    """Levenberg-Marquardt steps within the limits, until the cost can fall by under ``tolerance``.

    The ``held`` parameters keep their starts.
    Rows that have settled, or are stuck, drop out of the later evaluations.
    """
    low, high = problem.limits
    x = np.clip(starts, low, high)
    # Toys share one start, at which the model is evaluated only once.
    here = problem.slope(x)
    count = len(here.cost)
    x = np.broadcast_to(x, (count, x.shape[-1])).copy()
    here = Slope(*(np.broadcast_to(array, (count, *array.shape[1:])).copy() for array in here))
    damping, held = np.zeros(len(x)), np.broadcast_to(held, x.shape)
    settled = np.zeros(len(x), dtype=bool)
    rows = np.flatnonzero(np.isfinite(here.cost))
    for iteration in range(iterations + 1):
        score, information = here.score[rows], here.information[rows]
        still = pressed(x[rows], score, low, high) | held[rows]
        step = newton_step(score, information, still)
        settled[rows] = np.abs((step * score).sum(-1)) < tolerance
        going = ~settled[rows] & (damping[rows] < 1e9)
        if not going.any() or iteration == iterations:
            break
        rows, score, information, step = rows[going], score[going], information[going], step[going]
        if damping[rows].any():
            step = newton_step(score, information, still[going], damping[rows])
        reach = _REACH * problem.natural_scales(x[rows]) / (1 + 10 * damping[rows, None])
        floor = np.maximum(np.where(low > 0, x[rows] / _REACH, low), x[rows] - reach)
        room = np.maximum(floor, low) - x[rows], np.minimum(high - x[rows], reach)
        step = _within(step, room, score, information, still[going], damping[rows])
        trial = np.where(step >= high - x[rows], high, x[rows] + step)
        trial = np.where(step <= low - x[rows], low, trial)
        there = problem.take(rows).slope(trial)

        step = trial - x[rows]
        promised = (step * (2 * score - project(information, step))).sum(-1)
        # Close to the minimum, rounding hides the fall in cost, but the scores still show it.
        gained = np.where(
            np.abs(here.cost[rows] - there.cost) < 1e-7,
            (step * (score + there.score)).sum(-1),
            here.cost[rows] - there.cost,
        )
        better = gained > 0
        x[rows[better]] = trial[better]
        for kept, new in zip(here, there, strict=True):
            kept[rows[better]] = new[better]
        damping[rows] = _adjusted(damping[rows], gained / np.abs(promised))
    return Descent(x, here, settled)


def _within(
    step: Floats,
    room: tuple[Floats, Floats],
    score: Floats,
    information: Floats,
    still: Mask,
    damping: Floats,
) -> Floats:
    """The parameter that overshoots its room most stops there, and the others follow it."""
    still, stopped = still.copy(), np.zeros_like(step)
    for _ in range(3):
        clipped = np.clip(step, *room)
        share = np.where(clipped == step, 1.0, clipped / step)
        rows = np.flatnonzero((share < 1).any(-1))
        if not rows.size:
            break
        worst = rows, share[rows].argmin(-1)
        still[worst], stopped[worst] = True, clipped[worst]
        left = score[rows] - project(information[rows], stopped[rows])
        rest = newton_step(left, information[rows], still[rows], damping[rows])
        step[rows] = stopped[rows] + rest
    return np.clip(step, *room)


def _adjusted(damping: Floats, gain: Floats) -> Floats:
    """More damping after a step that gained much less than it promised, less after a good one."""
    raised = np.maximum(damping * np.where(gain > 0, 3, 8), np.where(gain > 0, 1e-2, 1e-3))
    return np.where(gain > 0.6, damping / 5, np.where(gain > 0.3, damping, raised))


def pressed(x: Floats, score: Floats, low: Floats, high: Floats) -> Mask:
    """The parameters that sit on a limit and would cross it."""
    return ((x <= low) & (score <= 0)) | ((x >= high) & (score >= 0))


def unit_scales(information: Floats) -> Floats:
    """Each parameter's error if all others were fixed; 0 for one that has no effect."""
    diagonal = np.abs(np.diagonal(information, axis1=-2, axis2=-1))
    return np.where(diagonal > 1e-290, 1 / np.sqrt(diagonal), 0.0)


def newton_step(
    score: Floats, information: Floats, held: Mask, damping: Floats | float = 0.0
) -> Floats:
    scale = unit_scales(information) * ~held
    matrix = information * scale[..., None] * scale[..., None, :]
    index = np.arange(score.shape[-1])
    matrix[..., index, index] = 1 + RIDGE + np.asarray(damping)[..., None]
    return np.asarray(scale * np.linalg.solve(matrix, (score * scale)[..., None])[..., 0])
