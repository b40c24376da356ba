"""The classes, scores, working points and variations of a classifier."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from hepfit.config.sections import Expression, Label, Section
from hepfit.core.errors import HepfitError


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str | int | float) else value,
        json_schema_input_type=Any,
    )


def _check_colour(colour: str | None) -> None:
    if colour is not None:
        from matplotlib.colors import is_color_like

        if not is_color_like(colour):
            raise HepfitError(f"'{colour}' is no colour: try red or '#1f77b4'", key=("colour",))


class SelectionKeys(Section):
    sample: str | None = None
    """The sample of every class and score that names none of its own."""
    cut: Expression | None = None
    """Adds to the sample's cut."""
    weight: Expression | None = None
    """Multiplies the sample's weight."""


class ClassEntry(Section):
    cut: Expression | None = None
    """Which entries belong to the class. A class may be given as just this."""
    sample: str | None = None
    """A sample of its own, in place of the classifier's."""
    weight: Expression | None = None
    """Multiplies the other weights, for this class."""
    label: Label | None = None
    """Its name on plots."""
    colour: str | None = None
    """Any matplotlib colour."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_colour(self.colour)
        return self


class ScoreEntry(Section):
    value: Expression | None = None
    """The score. A score may be given as just this."""
    probabilities: str | dict[str, Expression] | None = None
    """In place of value: each class's probability, or the NAME of the columns NAME_pb, NAME_pc,
    NAME_pu and so on. With fractions alone, NAME is the score's own."""
    fractions: dict[str, float] = Field(default_factory=dict)
    """Each background's share in the discriminant (f_c is `c`). The one left out takes the rest."""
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
    colour: str | None = None
    """Any matplotlib colour."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        _check_colour(self.colour)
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
    """The background of mistag. May be left out where there is only one."""
    threshold: float | dict[str, float] | None = None
    """A fixed threshold, or one per score."""
    derived_on: str | None = None
    """Another classifier, whose thresholds for the same score and point names are applied."""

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
    """Other expressions for some of the scores. What is missing nominally stays missing."""

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.weight is None and not self.scores:
            raise HepfitError("a variation needs a weight or scores")
        return self


ClassOrCut = Annotated[ClassEntry, _short_for("cut")]
ScoreOrValue = Annotated[ScoreEntry, _short_for("value")]
