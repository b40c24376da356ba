"""The ``multiclass`` block."""

from collections.abc import Iterator
from functools import partial

from hepfit import plot
from hepfit.blocks.block import Block
from hepfit.blocks.multiclass.entry import MulticlassEntry
from hepfit.blocks.multiclass.steps import multiclass_steps
from hepfit.classify.classifier import joined
from hepfit.classify.multiclass.multiclass_result import Multiclass
from hepfit.plot.canvas.drawing import Drawing


def drawings(result: Multiclass) -> Iterator[Drawing]:
    from hepfit.plot.classify.multiclass_curves import colours_of, labels_of

    names = labels_of(result)
    for name, matrix in {
        "confusion": result.confusion,
        "at_threshold": result.at_threshold,
    }.items():
        if matrix is not None:
            yield Drawing(name, partial(plot.confusion, matrix, legend=names))
            draw = partial(plot.confusion, matrix, normalise="actual", legend=names)
            yield Drawing(f"{name}_fractions", draw)
    yield Drawing("roc", partial(plot.class_curves, result))
    for name in result.one_vs_one if len(result.one_vs_one) > 2 else ():
        yield Drawing(joined("roc", name), partial(plot.class_curves, result, name))
    if result.split is not None and result.split.metrics:
        yield Drawing("split", partial(plot.split, result.split))
        for name, checks in result.split.overtraining.items():
            for part, check in checks.items():
                draw = partial(plot.overtraining, check, legend=names, colours=colours_of(result))
                yield Drawing(joined("overtraining", name, part), draw)


BLOCK: Block = Block(
    "Models with a score for each of several classes.",
    MulticlassEntry,
    multiclass_steps,
    drawings,
    with_variations=Multiclass.with_variations,
)
