"""The figures that a run draws for this block."""

from collections.abc import Iterator
from functools import partial

from hepfit.plot.canvas.drawing import Drawing
from hepfit.plot.regression.loss_figure import learning_curve
from hepfit.regression.learning_curve import LearningCurve


def drawings(result: LearningCurve) -> Iterator[Drawing]:
    yield Drawing("", partial(learning_curve, result))
