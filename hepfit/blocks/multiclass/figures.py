"""The figures that a run draws for this block."""

from collections.abc import Iterator
from functools import partial

from hepfit.classify.classifier import joined
from hepfit.classify.multiclass.multiclass_result import Multiclass
from hepfit.plot.canvas.drawing import Drawing
from hepfit.plot.classify.matrices import confusion
from hepfit.plot.classify.multiclass_curves import (
    class_curves,
    colours_of,
    labels_of,
)
from hepfit.plot.classify.split_figures import overtraining, split


def drawings(result: Multiclass) -> Iterator[Drawing]:
    names = labels_of(result)
    for name, matrix in {
        "confusion": result.confusion,
        "at_threshold": result.at_threshold,
    }.items():
        if matrix is not None:
            yield Drawing(name, partial(confusion, matrix, legend=names))
            draw = partial(confusion, matrix, normalise="actual", legend=names)
            yield Drawing(f"{name}_fractions", draw)
    yield Drawing("roc", partial(class_curves, result))
    for name in result.one_vs_one if len(result.one_vs_one) > 2 else ():
        yield Drawing(joined("roc", name), partial(class_curves, result, name))
    if result.split is not None and result.split.metrics:
        yield Drawing("split", partial(split, result.split))
        for name, checks in result.split.overtraining.items():
            for part, check in checks.items():
                draw = partial(overtraining, check, legend=names, colours=colours_of(result))
                yield Drawing(joined("overtraining", name, part), draw)
