"""The keys of a classifier, without those that ask for studies."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hepfit.blocks.metric_keys import BetaKey
from hepfit.blocks.true_classes import ClassOrCut, SelectionKeys
from hepfit.classify.classifier import CurveLook
from hepfit.config.sections import Colour, Expression, Label, Section, short_for
from hepfit.core.errors import HepfitError


class ScoreEntry(Section):
    value: Expression | None = None
    """The score. A score may be given as just this."""
    probabilities: str | dict[str, Expression] | None = None
    """In place of value: each class's probability, or the NAME of the columns NAME_pb, NAME_pc,
    NAME_pu and so on. With fractions alone, NAME is the score's own."""
    fractions: dict[str, float] = Field(default_factory=dict)
    """Each background's fraction in the discriminant, as in {c: 0.2} for f_c. One background is
    left out, and gets 1 minus their sum."""
    form: Literal["log", "ratio"] = "log"
    """ln(p_signal / Σ f p), or p_signal / (p_signal + Σ f p)."""
    missing: list[float] = Field(default_factory=list)
    """Values that mean "no score", in the value or in any probability. They fail every cut."""
    drop_missing: bool = False
    """Leave NaN and missing values out of the denominator too."""
    lower_is_signal: bool = False
    """An entry passes below the threshold."""
    sample: str | None = None
    """A sample of its own, in place of the classifier's."""
    range: tuple[float, float] | None = None
    """The span of its distribution plot."""
    label: Label | None = None
    """Its name on plots."""
    colour: Colour | None = None
    """Any matplotlib colour."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.value is None) == (self.probabilities is None and not self.fractions):
            raise HepfitError("a score needs either value, or probabilities and fractions")
        if self.value is not None and "form" in self.model_fields_set:
            raise HepfitError("form applies to probabilities, not to a value", key=("form",))
        return self


class WorkingPointEntry(Section):
    efficiency: float | None = None
    """The tightest threshold that keeps at least this share of the signal."""
    mistag: float | None = None
    """The loosest threshold that lets through at most this share of a background."""
    of: str | None = None
    """The background that mistag refers to. May be left out where there is only one."""
    threshold: float | str | dict[str, float | str] | None = None
    """A fixed threshold, or one per score: a number, or a call of a correction such as wp("M")."""
    derived_on: str | None = None
    """Another classifier, whose thresholds for the same score and point names are applied."""
    label: Label | None = None
    """Its name on plots; by default what it asks for, such as 70%."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        ways = (self.efficiency, self.mistag, self.threshold, self.derived_on)
        if sum(way is not None for way in ways) != 1:
            raise HepfitError("give one of efficiency, mistag, threshold and derived_on")
        if self.of is not None and self.mistag is None:
            raise HepfitError("of goes with mistag", key=("of",))
        return self


class VariationEntry(Section):
    weight: Expression | None = None
    """Takes the place of the sample's and the classifier's weight."""
    scores: dict[str, Expression] = Field(default_factory=dict)
    """Other expressions for some of the scores. An entry without a nominal score stays without."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.weight is None and not self.scores:
            raise HepfitError("a variation needs a weight or scores")
        return self


ScoreOrValue = Annotated[ScoreEntry, short_for("value")]


class ClassifierKeys(BetaKey, SelectionKeys):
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
    """Systematic variations of the weight or of scores, besides those of the samples."""
    curves: CurveLook = CurveLook()
    """How the main curves are drawn."""
