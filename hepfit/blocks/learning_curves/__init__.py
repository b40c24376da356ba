"""The ``learning_curves`` block."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from hepfit import plot
from hepfit.blocks.block import Block
from hepfit.blocks.context import Context, Steps, read
from hepfit.config.sections import Expression, Label, Section
from hepfit.core.arrays import BLANK, as_floats
from hepfit.data.request import KeptColumns, Request, given
from hepfit.expr.syntax import enclosed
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
    # A row with a null, as in Parquet, would be left out whole. Here a null is a blank.
    texts = {name: enclosed(text) for name, text in columns.items()}
    values = {name: f"Alt$({text}, 0)" for name, text in texts.items()}
    nulls = {f"{name} is null": f"Alt$({x}, 0) < Alt$({x}, 1)" for name, x in texts.items()}
    request = Request(KeptColumns, values | nulls, given(entry.cut), use_sample_weight=False)
    (filled,) = (yield from read({"log": (entry.sample, request)})).values()
    arrays = filled.sums.arrays()
    log = {
        name: np.where(arrays[f"{name} is null"], BLANK, as_floats(arrays[name], name))
        for name in columns
    }
    curve = curve_from(log, entry.higher_is_better, entry.label)
    return curve.model_copy(update={"warnings": filled.warnings + curve.warnings})


def drawings(result: LearningCurve) -> Iterator[Drawing]:
    yield Drawing("", partial(plot.learning_curve, result))


BLOCK: Block = Block("Training logs: loss against epoch.", LearningCurveEntry, steps, drawings)
