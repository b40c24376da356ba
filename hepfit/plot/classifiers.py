"""The plots that a run draws for a classifier."""

from collections.abc import Iterator
from functools import partial

from hepfit.classify.classifier import Classifier, joined
from hepfit.plot import judging, tagging
from hepfit.plot.curves import roc
from hepfit.plot.drawing import Drawing
from hepfit.plot.score_distributions import scores


def drawings(result: Classifier) -> Iterator[Drawing]:
    backgrounds = dict.fromkeys(name for score in result.scores.values() for name in score.roc)
    if backgrounds:
        yield Drawing(result.curves.kind, partial(roc, result))
    for name in backgrounds:
        yield Drawing(joined("roc", name), partial(roc, result, kind="textbook", background=name))
    for name, score in result.scores.items():
        if any(sums[1:].any() for sums in score.bins.sumw.values()):
            yield Drawing(joined("scores", name), partial(scores, result, name))
    yield from judging.drawings(result)
    yield from tagging.drawings(result)
