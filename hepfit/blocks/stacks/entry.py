"""The ``stacks`` block."""

from typing import Literal

from pydantic import Field

from hepfit.blocks.origins import Origin
from hepfit.blocks.true_classes import ClassOrCut
from hepfit.config.sections import Expression, Texts
from hepfit.core.variable import Variable


class StackEntry(Variable):
    data: str
    """The sample of the data."""
    simulation: Texts = Field(min_length=1)
    """The simulated samples. They are the parts of the stack, unless it has classes or a preset."""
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
    """The data's integrated luminosity in 1/fb; by default the style's."""
    log_y: bool = False
    """A logarithmic y axis."""

    @property
    def origin(self) -> Origin:
        return Origin(self.data, (self.value,), self.cut)
