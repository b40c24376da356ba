"""The figures that show one result of two runs together."""

from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from hepfit import plot
from hepfit.analysis.registry import BLOCKS
from hepfit.blocks.classifiers.narrowing import narrowed
from hepfit.classify.classifier import Classifier, joined
from hepfit.core.histogram import Histogram
from hepfit.core.results import all_keys
from hepfit.plot.canvas.drawing import Drawing


def overlays_of(block: str, results: Mapping[str, Any]) -> list[Drawing]:
    """``results`` are by the name of their run.

    Where they cannot be overlaid, the main figure of each stands beside the other's.
    """
    return list(_overlaid(results)) or [
        replace(drawing, name=joined(drawing.name, run))
        for run, result in results.items()
        for drawing in islice(BLOCKS[block].drawings(result), 1)
    ]


def _overlaid(results: Mapping[str, Any]) -> Iterator[Drawing]:
    first, second = results.values()
    if type(first) is not type(second):
        return
    if isinstance(first, Histogram) and first.unit == second.unit:
        yield _overlay("", results, np.array_equal(first.edges, second.edges))
    if isinstance(first, Classifier) and first.signal == second.signal:
        yield from _of_scores(results)
        yield from _of_binned_rates(results)


def _of_scores(results: Mapping[str, Classifier]) -> Iterator[Drawing]:
    first, second = results.values()
    for name in _in_both(first.scores, second.scores):
        alone = {run: _with_score(one, name) for run, one in results.items()}
        if _in_both(first.scores[name].roc, second.scores[name].roc):
            curves = {f"{name}, {run}": one for run, one in alone.items()}
            yield _overlay(joined(first.curves.kind, name), curves)
        yield _overlay(joined("scores", name), alone, kind="scores")


def _of_binned_rates(results: Mapping[str, Classifier]) -> Iterator[Drawing]:
    studies = {run: narrowed(one, study="against") for run, one in results.items()}
    old, new = (one.against for one in results.values())
    for name in _in_both(old, new):
        first, second = old[name], new[name]
        is_alike = np.array_equal(first.variable.edges, second.variable.edges)
        for point in _in_both(all_keys(first.fixed.values()), all_keys(second.fixed.values())):
            title = joined("against", name, point)
            yield _overlay(title, studies, is_alike, variable=name, working_point=point)


def _overlay(
    name: str, results: Mapping[str, Any], with_ratio: bool = True, **keywords: str
) -> Drawing:
    reference = next(iter(results)) if with_ratio else None
    return Drawing(name, partial(plot.overlay, results, reference=reference, **keywords))


def _in_both(first: Iterable[str], second: Container[str]) -> list[str]:
    return [name for name in first if name in second]


def _with_score(classifier: Classifier, name: str) -> Classifier:
    scores = {name: classifier.scores[name]}
    return narrowed(classifier.model_copy(update={"scores": scores, "reference": None}), [name])
