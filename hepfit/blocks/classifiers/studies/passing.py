"""Counts at the working points in bins, for efficiency maps and sculpting."""

from functools import partial

import numpy as np

from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.studies.choices import MAX_BINS, Choice, announced, scores_and_points
from hepfit.blocks.classifiers.study import Requests, first_pass
from hepfit.blocks.context import Steps, read
from hepfit.classify.scores.score_sums import is_populated
from hepfit.classify.tagging.slice_sums import from_the_top
from hepfit.core.grid import GridSums, Thresholds
from hepfit.core.results import Floats
from hepfit.core.variable import Variable

# By score, working point and class: Σw and Σw² per bin of what passes, and of all.
Passing = dict[tuple[str, str, str], tuple[Floats, Floats]]


def passing_in_bins(
    setup: Setup, choice: Choice, variables: list[Variable], classes: list[str]
) -> Steps[tuple[Passing, list[str]]]:
    """Count at the working points in the bins of one or two variables; with warnings."""
    scores, points = scores_and_points(setup, choice)
    columns = {name: variable.value for name, variable in zip("xy", variables, strict=False)}
    edges = {name: one.axis(MAX_BINS).edges for name, one in zip("xy", variables, strict=False)}
    _, scored = yield from first_pass(announced(setup, scores, columns))
    thresholds = scored.thresholds(scores, points)
    requests: Requests = {}
    for score, own in thresholds.items():
        start = partial(GridSums, edges | {"score": Thresholds(np.sort(list(own.values())))})
        present = [name for name in classes if name in scored.classes(score)]
        oriented = {"score": setup.scores[score].oriented}
        requests |= setup.each_class(start, score, columns | oriented, present, narrow=True)
    filled = yield from read(requests)
    found: Passing = {}
    warnings = list(scored.unbinned(filled))
    for (score, class_name), part in filled.items():
        above = from_the_top(part.sums.inside)
        total = above[..., int(setup.scores[score].entry.drop_missing)]
        if is_populated(total.reshape(2, -1).sum(axis=1)):
            for point, threshold in thresholds[score].items():
                looser = sum(other < threshold for other in thresholds[score].values())
                found[score, point, class_name] = above[..., 2 + looser], total
        else:
            warnings.append(f"class '{class_name}' is left out: it has no weight inside the bins")
    return found, list(dict.fromkeys(warnings))
