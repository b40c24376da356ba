"""The plots that a run draws for a classifier."""

from collections.abc import Iterator
from functools import partial

from hepfit.blocks.classifiers import judging_figures, tagging_figures
from hepfit.classify.classifier import Classifier, joined
from hepfit.plot.canvas.drawing import Drawing
from hepfit.plot.classify.roc_curves import roc
from hepfit.plot.classify.score_distributions import scores


def drawings(result: Classifier) -> Iterator[Drawing]:
    backgrounds = dict.fromkeys(name for score in result.scores.values() for name in score.roc)
    if backgrounds:
        yield Drawing(result.curves.kind, partial(roc, result))
    for name in backgrounds:
        yield Drawing(joined("roc", name), partial(roc, result, kind="textbook", background=name))
    for name, score in result.scores.items():
        if any(sums[1:].any() for sums in score.bins.sumw.values()):
            yield Drawing(joined("scores", name), partial(scores, result, name))
    yield from judging_figures.drawings(result)
    yield from tagging_figures.drawings(result)
