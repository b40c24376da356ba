"""The ``learning_curves`` block."""

from hepfit.blocks.context import Context, Steps, read
from hepfit.blocks.regressions.entry import LearningCurveEntry
from hepfit.data.request import KeptColumns, Request, given
from hepfit.regression.learning_curve import LearningCurve, curve_from


def steps(entry: LearningCurveEntry, context: Context) -> Steps[LearningCurve]:
    columns = entry.model_dump(include={"train", "validation", "epoch"}, exclude_none=True)
    request = Request(KeptColumns, columns, given(entry.cut), use_sample_weight=False)
    (filled,) = (yield from read({"log": (entry.sample, request)})).values()
    curve = curve_from(filled.sums.arrays(), entry.higher_is_better, entry.label)
    return curve.model_copy(update={"warnings": filled.warnings + curve.warnings})
