"""The ``split`` study: metrics in each part of a sample, and the test of overtraining."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

from hepfit import plot
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.study import Found, Study, first_pass
from hepfit.blocks.context import Steps
from hepfit.blocks.metric_keys import SPLIT, SplitKey, split_columns
from hepfit.classify.classifier import Classifier, joined
from hepfit.classify.splits.part_sums import PartSums, by_part
from hepfit.classify.splits.split import Split
from hepfit.plot.canvas.drawing import Drawing


def steps(setup: Setup, split: str | Mapping[str, str]) -> Steps[Found]:
    columns, names = split_columns(split)
    requests = {}
    for name in setup.scores:
        sums, own = setup.score_sums(name)
        start = partial(PartSums, sums, names)
        for class_name in setup.classes:
            sample, request = setup.request(start, class_name, name, own | columns)
            requests[name, class_name] = sample, replace(request, narrow=True)
    filled, scored = yield from first_pass(requests)
    found, warnings = {}, setup.unscaled(setup.context)
    for name, result in scored.results.items():
        parts, doubts = by_part({key: filled[name, key].sums for key in setup.classes})
        warnings += doubts
        for class_name in setup.classes:
            warnings += [f"{class_name}: {text}" for text in filled[name, class_name].warnings]
            warnings += scored.repeats("the split", name, class_name, filled[name, class_name])
        thresholds = {key: point.threshold for key, point in result.working_points.items()}
        if result.roc and parts:
            looks = result.drop_missing, result.label, result.range
            found[name] = Split.of(parts, setup.signal, thresholds, setup.entry.beta, *looks)
    return found, warnings


def drawings(result: Classifier) -> Iterator[Drawing]:
    from hepfit.plot.classify.looks import class_colours

    colours = class_colours(result)
    for score, parts in result.split.items():
        if parts.metrics:
            yield Drawing(joined("split", score), partial(plot.split, parts))
        for part, check in parts.overtraining.items():
            draw = partial(plot.overtraining, check, legend=result.class_labels, colours=colours)
            yield Drawing(joined("overtraining", score, part), draw)


STUDY: Study = Study(SPLIT, SplitKey, None, steps, drawings)
