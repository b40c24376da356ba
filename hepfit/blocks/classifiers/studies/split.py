"""The ``split`` study: metrics in each part of a sample, and the test of overtraining."""

from collections.abc import Iterator, Mapping
from functools import partial

from hepfit import plot
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.study import Found, Study, first_pass
from hepfit.blocks.context import Steps, read
from hepfit.blocks.metric_keys import SPLIT, SplitKey, part_cuts, split_columns
from hepfit.classify.classifier import Classifier, joined
from hepfit.classify.splits.part_pairs import pair_columns, pair_starts
from hepfit.classify.splits.part_sums import PartSums, by_part
from hepfit.classify.splits.split import Split, part_bins
from hepfit.core.event_pairs import EVENT
from hepfit.plot.canvas.drawing import Drawing


def steps(setup: Setup, split: str | Mapping[str, str]) -> Steps[Found]:
    columns, names = split_columns(split)
    requests = {}
    for name in setup.scores:
        of_part, own = setup.score_sums(name)
        start = partial(PartSums, of_part, names)
        for class_name in setup.classes:
            requests[name, class_name] = setup.request(
                start, class_name, name, own | columns, narrow=True
            )
    filled, scored = yield from first_pass(requests)
    warnings, again, sums, bins = setup.unscaled(setup.context), {}, {}, {}
    for name, result in scored.results.items():
        classes = {key: filled[name, key].sums for key in setup.classes}
        parts, doubts = by_part(classes)
        warnings += doubts
        for class_name in setup.classes:
            warnings += [f"{class_name}: {text}" for text in filled[name, class_name].warnings]
            warnings += scored.repeats("the split", name, class_name, filled[name, class_name])
        if result.roc and parts:
            sums[name], bins[name] = parts, part_bins(parts, result.drop_missing)
            own = pair_columns(EVENT, part_cuts(split, parts, classes.values()))
            own["score"] = setup.scores[name].oriented
            for class_name, pairs in pair_starts(bins[name], result.drop_missing).items():
                if not filled[name, class_name].per_event:
                    again[name, class_name] = setup.request(pairs, class_name, name, own)
    second = (yield from read(again)) if again else {}
    found = {}
    for name in sums:
        result = scored.results[name]
        thresholds = {key: point.threshold for key, point in result.working_points.items()}
        paired = {key: part.sums for (score, key), part in second.items() if score == name}
        stated = setup.signal, thresholds, setup.entry.beta, result.label, result.range
        found[name] = Split.of(sums[name], bins[name], paired, *stated)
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
