"""The keys of a stack."""

from typing import Literal, Self

from pydantic import Field, model_validator

from hepfit.blocks.true_classes import ClassOrCut
from hepfit.config.sections import Expression, Label, Section, Texts
from hepfit.core.errors import HepfitError
from hepfit.core.variable import Variable


class StackEntry(Section):
    data: str | None = None
    """The sample of the data. Without it, the simulation is drawn alone."""
    simulation: Texts = Field(min_length=1)
    """The simulated samples. They are the parts of the stack, unless it has classes or a preset."""
    value: Expression | None = None
    """The variable to bin in."""
    bins: int | list[float] | None = None
    """A number of equal bins, or a list of edges."""
    range: tuple[float, float] | None = None
    """The span of equal bins."""
    label: Label | None = None
    """The x axis; by default the expression."""
    unit: Label = ""
    """The unit of the x axis."""
    variables: dict[str, Variable] | None = Field(None, min_length=1)
    """In place of value and bins: several variables by name, with a stack for each."""
    fold: Literal["overflow", "underflow", "both"] | None = None
    """Add what lies beyond the bins to the last bin, the first, or both."""
    cut: Expression | None = None
    """Adds to each sample's cut."""
    weight: Expression | None = None
    """Multiplies the simulation's weights, and does not count in its Σw: for scale factors."""
    preset: Literal["atlas", "cms"] | None = None
    """Split the simulation by flavour."""
    truth: Expression | None = None
    """The flavour label (5, 4, 0, 15), where it is not the preset's usual column."""
    classes: dict[str, ClassOrCut] | None = None
    """The parts, from the bottom up: each a cut, one of the samples, or both."""
    normalise: Literal["lumi", "data"] | None = None
    """To cross-section × luminosity / Σw, or to the data. By default the first, where the samples
    have a cross_section and there is a lumi."""
    lumi: float | None = Field(None, gt=0, allow_inf_nan=False)
    """The data's integrated luminosity in 1/fb; by default the combined samples' or the style's."""
    log_y: bool = False
    """A logarithmic y axis."""

    @property
    def variable(self) -> Variable:
        """Of an entry without ``variables``."""
        return Variable(**{key: getattr(self, key) for key in Variable.model_fields})

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if self.variables is None:
            if missing := [key for key in ("value", "bins") if getattr(self, key) is None]:
                raise HepfitError(f"{' and '.join(map(repr, missing))} must be given")
        elif own := [key for key in Variable.model_fields if key in self.model_fields_set]:
            raise HepfitError(f"with `variables`, give {own[0]} for each variable", key=(own[0],))
        if self.normalise == "data" and self.data is None:
            raise HepfitError("there is no data to normalise to", key=("normalise",))
        return self
