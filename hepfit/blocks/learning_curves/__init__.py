"""The ``learning_curves`` block."""

from collections.abc import Iterator
from functools import partial

from hepfit import plot
from hepfit.blocks.block import Block
from hepfit.blocks.context import Context, Steps, read
from hepfit.config.sections import Expression, Label, Section
from hepfit.data.request import KeptColumns, Request, given
from hepfit.plot.canvas.drawing import Drawing
from hepfit.regression.learning_curve import LearningCurve, curve_from


class LearningCurveEntry(Section):
    sample: str
    """The training log, such as a CSV file with a row for each epoch."""
    train: Expression
    """The loss on the training set."""
    validation: Expression
    """The loss on the validation set."""
    epoch: Expression | None = None
    """Each row's epoch; by default the rows count from 1."""
    cut: Expression | None = None
    """Adds to the sample's cut: to pick one run from a log of several."""
    higher_is_better: bool = False
    """True for a score, such as accuracy, in place of a loss."""
    label: Label = "Loss"
    """The y axis."""


def steps(entry: LearningCurveEntry, context: Context) -> Steps[LearningCurve]:
    columns = entry.model_dump(include={"train", "validation", "epoch"}, exclude_none=True)
    request = Request(KeptColumns, columns, given(entry.cut), use_sample_weight=False)
    (filled,) = (yield from read({"log": (entry.sample, request)})).values()
    curve = curve_from(filled.sums.arrays(), entry.higher_is_better, entry.label)
    return curve.model_copy(update={"warnings": filled.warnings + curve.warnings})


def drawings(result: LearningCurve) -> Iterator[Drawing]:
    yield Drawing("", partial(plot.learning_curve, result))


BLOCK: Block = Block("Training logs: loss against epoch.", LearningCurveEntry, steps, drawings)
