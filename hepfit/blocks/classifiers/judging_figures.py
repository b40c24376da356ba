"""The plots that a run draws for a classifier's metrics, scans and split."""

from collections.abc import Iterator
from functools import partial

from hepfit.classify.classifier import Classifier, joined
from hepfit.plot.canvas.drawing import Drawing
from hepfit.plot.classify import looks
from hepfit.plot.classify.matrices import confusion
from hepfit.plot.classify.split_figures import overtraining, split
from hepfit.plot.classify.threshold_figures import calibration, precision_recall, scan, significance


def drawings(result: Classifier) -> Iterator[Drawing]:
    names = {name: look.label for name, look in result.classes.items()}
    names.setdefault(f"not {result.signal}", "other")
    for field, scores in {"confusion": result.confusion, "best": result.best}.items():
        for score, found in scores.items():
            for point, matrix in found.points.items():
                draw = partial(confusion, matrix, normalise="actual", legend=names)
                yield Drawing(joined(field, score, point), draw)
    for score, scanned in result.scan.items():
        yield Drawing(joined("scan", score), partial(scan, scanned))
    if result.scan:
        yield Drawing("precision_recall", partial(precision_recall, result))
    for score, expected in result.significance.items():
        yield Drawing(joined("significance", score), partial(significance, expected))
    if result.calibration:
        yield Drawing("calibration", partial(calibration, result))
    colours = looks.class_colours(result)
    for score, parts in result.split.items():
        if parts.metrics:
            yield Drawing(joined("split", score), partial(split, parts))
        for part, check in parts.overtraining.items():
            draw = partial(overtraining, check, legend=names, colours=colours)
            yield Drawing(joined("overtraining", score, part), draw)
