"""The ``classifiers`` block."""

from typing import Literal

from pydantic import Field

from hepfit.blocks.classifiers.entry_parts import (
    ClassOrCut,
    ScoreOrValue,
    SelectionKeys,
    VariationEntry,
    WorkingPointEntry,
)
from hepfit.blocks.classifiers.tagging_keys import TaggingKeys
from hepfit.blocks.multiclass.entry import JudgingKeys
from hepfit.classify.classifier import CurveLook
from hepfit.config.sections import Expression


class _MainKeys(SelectionKeys):
    preset: Literal["atlas", "cms"] | None = None
    """Supplies classes, signal, working_points and curves for flavour tagging."""
    truth: Expression | None = None
    """The flavour label (5, 4, 0, 15), where it is not the preset's usual column."""
    classes: dict[str, ClassOrCut] | None = None
    """The true classes. With a preset, a flavour may leave out its cut."""
    signal: str | None = None
    """The class to select; every other one is a background."""
    scores: dict[str, ScoreOrValue] = Field(min_length=1)
    """The classifiers' outputs."""
    reference: str | None = None
    """The score that the others are compared with. This takes a second pass."""
    working_points: dict[str, WorkingPointEntry] | None = None
    """Thresholds to report, for every score."""
    variations: dict[str, VariationEntry] = Field(default_factory=dict)
    """Systematic variations of the weight or of scores."""
    curves: CurveLook = CurveLook()
    """How the main curves are drawn."""


# Keys are listed from the last base to the first.
class ClassifierEntry(TaggingKeys, JudgingKeys, _MainKeys):
    pass
