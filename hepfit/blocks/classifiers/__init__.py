"""The ``classifiers`` block."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from hepfit import plot
from hepfit.blocks.block import Block
from hepfit.blocks.classifiers.entry import STUDIES, ClassifierEntry
from hepfit.blocks.classifiers.keys import ClassifierKeys
from hepfit.blocks.classifiers.map_correction import as_correction
from hepfit.blocks.classifiers.narrowing import narrowed
from hepfit.blocks.classifiers.setup import Setup
from hepfit.blocks.classifiers.steps import classifiers_steps
from hepfit.blocks.classifiers.variations import with_variations
from hepfit.blocks.context import Context
from hepfit.classify.classifier import Classifier, joined
from hepfit.core.results import all_keys
from hepfit.plot.canvas.drawing import Drawing


def drawings(result: Classifier) -> Iterator[Drawing]:
    backgrounds = all_keys(score.roc for score in result.scores.values())
    curves = narrowed(result, binned=result.scores)
    if backgrounds:
        yield Drawing(result.curves.kind, partial(plot.roc, curves))
    for name in backgrounds:
        pair = narrowed(result, binned=result.scores, background=name)
        yield Drawing(joined("roc", name), partial(plot.roc, pair, kind="textbook"))
    for name, score in result.scores.items():
        if any(sums[1:].any() for sums in score.bins.sumw.values()):
            alone = curves.model_copy(update={"scores": {name: curves.scores[name]}})
            yield Drawing(joined("scores", name), partial(plot.scores, alone, name))
    for key, study in STUDIES.items():
        for drawing in study.drawings(narrowed(result, study=key)) if getattr(result, key) else ():
            yield replace(drawing, topic=key)


def result_names(entry: ClassifierKeys, context: Context) -> dict[str, Any]:
    setup = Setup(entry, context)
    classes = dict.fromkeys(setup.classes)
    score = {
        "counts": classes,
        "roc": dict.fromkeys(setup.backgrounds),
        "working_points": {name: {"classes": classes} for name in setup.points},
        "variations": dict.fromkeys([*entry.variations, *sorted(setup.sample_variations)]),
    }
    return {"scores": dict.fromkeys(setup.scores, score)}


BLOCK: Block = Block(
    "Scores to judge: curves, working points and the studies on top of them.",
    ClassifierEntry,
    classifiers_steps,
    drawings,
    result_names=result_names,
    as_correction=as_correction,
    with_variations=with_variations,
    own_variations=lambda entry: dict.fromkeys(entry.variations, entry),
)
