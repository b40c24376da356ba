"""The ``multiclass`` block."""

from pydantic import Field

from hepfit.blocks.metric_keys import SPLIT, BetaKey, SplitKey
from hepfit.blocks.true_classes import ClassOrCut, SelectionKeys
from hepfit.config.sections import Expression


class MulticlassEntry(BetaKey, SelectionKeys):
    classes: dict[str, ClassOrCut] = Field(min_length=2)
    """The true classes."""
    scores: dict[str, Expression]
    """The model's score for each class."""
    threshold: float | dict[str, float] | None = None
    """One threshold, or one per class. An entry is assigned to every class whose threshold it
    passes."""
    groups: dict[str, list[str]] = Field(default_factory=dict)
    """Sets of classes to take as signal against the rest. Their scores are summed."""
    missing: list[float] = Field(default_factory=list)
    """Values that mean "no score". They fail every cut, and are never the highest."""
    split: SplitKey = Field(None, description=SPLIT)
