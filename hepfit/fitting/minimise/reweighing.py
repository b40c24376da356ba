"""A second stage for weighted fits, whose bins are weighed by what the first stage found."""

from dataclasses import replace

import numpy as np

from hepfit.fitting.minimise.fisher_scoring import descend
from hepfit.fitting.minimise.minimum import Minimum, finish, tolerance_for


def reweighed(first: Minimum) -> Minimum:
    """``first`` itself, unless a term mixes entries of very different weights."""
    problem, x = first.problem, first.x
    for _ in range(3):
        terms = [term.reweighed(theta) for term, theta, _ in first.problem.parts(x)]
        if all(new is old for new, old in zip(terms, first.problem.terms.values(), strict=True)):
            break
        problem = first.problem.with_terms(terms)
        descent = descend(problem, x[None], tolerance_for(problem))
        x = descent.x[0]
    if problem is first.problem or not np.isfinite(descent.slope.cost[0]):
        return first
    return replace(finish(problem, descent), first_stage=first, remarks=first.remarks)
