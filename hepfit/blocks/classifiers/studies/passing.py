"""Counts at the working points in bins, for efficiency maps and sculpting."""

from functools import partial

import numpy as np

from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.studies.choices import Choice, announced, axis_of, scores_and_points
from hepfit.blocks.classifiers.study import first_pass
from hepfit.blocks.context import Steps, read
from hepfit.blocks.variable import Variable
from hepfit.classify.scores.score_sums import is_populated
from hepfit.classify.tagging.slice_sums import GridLevels
from hepfit.core.results import Floats

# By score, working point and class: Σw and Σw² per bin of what passes, and of all.
Passing = dict[tuple[str, str, str], tuple[Floats, Floats]]


def passing_in_bins(
    setup: Setup, choice: Choice, variables: list[Variable], classes: list[str]
) -> Steps[tuple[Passing, list[str]]]:
    """Count at the working points in the bins of one or two variables; with warnings."""
    scores, points = scores_and_points(setup, choice)
    columns = {name: variable.value for name, variable in zip("xy", variables, strict=False)}
    edges = {name: axis_of(variable).edges for name, variable in zip("xy", variables, strict=False)}
    _, scored = yield from first_pass(announced(setup, scores, columns))
    thresholds = scored.thresholds(scores, points)
    filled = yield from read(
        {
            (score, class_name): setup.request(
                partial(GridLevels, edges, np.array(list(own.values()))),
                class_name,
                score,
                columns | {"score": setup.scores[score].oriented},
            )
            for score, own in thresholds.items()
            for class_name in classes
            if class_name in scored.classes(score)
        }
    )
    found: Passing = {}
    warnings = list(scored.unbinned(filled))
    for (score, class_name), part in filled.items():
        passed, total = part.sums.passing(setup.scores[score].entry.drop_missing)
        if is_populated(total.reshape(2, -1).sum(axis=1)):
            found |= {
                (score, point, class_name): (own, total)
                for point, own in zip(thresholds[score], passed, strict=True)
            }
        else:
            warnings.append(f"class '{class_name}' is left out: it has no weight inside the bins")
    return found, list(dict.fromkeys(warnings))
