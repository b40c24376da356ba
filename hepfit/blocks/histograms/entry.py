"""The ``histograms`` block."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hepfit.blocks.origins import Origin
from hepfit.blocks.true_classes import ClassOrCut
from hepfit.config.sections import Expression, Label, Section
from hepfit.core.variable import Variable


class HistogramEntry(Section):
    """Filled from a ``sample``, or taken from a ``file``."""

    sample: str | None = None
    """The sample to fill from."""
    value: Expression | None = None
    """What to histogram."""
    bins: int | list[float] | None = None
    """A number of equal bins, or a list of edges."""
    range: tuple[float, float] | None = None
    """The span of equal bins."""
    cut: Expression | None = None
    """Adds to the sample's cut."""
    weight: Expression | None = None
    """Multiplies the sample's weight."""
    file: str | None = None
    """A ROOT file that holds the histogram, relative to the config."""
    object: str | None = None
    """The name of the TH1 in that file, after its directories."""
    label: Label | None = None
    """The x axis; by default the expression, or the stored axis title."""
    unit: Label = ""
    """The unit of the x axis."""
    preset: Literal["atlas", "cms"] | None = None
    """Also fill a histogram for each flavour."""
    truth: Expression | None = None
    """The flavour label (5, 4, 0, 15), where it is not the preset's usual column."""
    classes: dict[str, ClassOrCut] | None = Field(None, min_length=1)
    """Also fill a histogram for each of these: a cut, another sample, or both."""
    y: Variable | None = None
    """A second variable, which makes it a 2D histogram."""

    @property
    def variable(self) -> Variable:
        """What a histogram that is filled from a sample shows."""
        return Variable(**{key: getattr(self, key) for key in Variable.model_fields})

    @property
    def origin(self) -> Origin:
        return Origin(self.sample, (self.value,), self.cut, self.file, self.object)

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        is_stored = self.file is not None or self.object is not None
        needed = ("file", "object") if is_stored else ("sample", "value", "bins")
        if missing := [key for key in needed if getattr(self, key) is None]:
            raise ValueError(f"{' and '.join(map(repr, missing))} must be given")
        splitting = ("preset", "truth", "classes")
        if self.y and (extra := [key for key in splitting if getattr(self, key) is not None]):
            raise ValueError(f"a 2D histogram takes no '{extra[0]}': make one for each class")
        filling = ("sample", "value", "bins", "range", "cut", "weight", "y", *splitting)
        if is_stored and (extra := [key for key in filling if getattr(self, key) is not None]):
            raise ValueError(f"a stored histogram is taken as it is, without '{extra[0]}'")
        return self
