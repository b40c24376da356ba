"""The figures that set one result of two runs side by side."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from hepfit import plot
from hepfit.classify.classifier import Classifier, joined
from hepfit.plot.canvas.drawing import Drawing


def overlays_of(results: Mapping[str, Any]) -> Iterator[Drawing]:
    """``results`` are by the name of their run."""
    first, second = results.values()
    if isinstance(first, Classifier):
        for name in (name for name in first.scores if name in second.scores):
            for background in first.scores[name].roc.keys() & second.scores[name].roc.keys():
                curves = {run: one.scores[name].roc[background] for run, one in results.items()}
                yield Drawing(joined("roc", name, background), partial(plot.overlay, curves))
