"""The ``regressions`` block."""

from pydantic import Field

from hepfit.config.sections import Expression, Label, Section
from hepfit.core.variable import Variable


class RegressionEntry(Section):
    sample: str
    """The sample to read."""
    actual: Expression
    """The true value."""
    predicted: Expression
    """The prediction. A residual is predicted − actual."""
    sigma: Expression | None = None
    """The prediction's uncertainty, for pulls and χ²."""
    n_parameters: int | None = Field(None, ge=0)
    """How many parameters were fitted to these entries, with the intercept: for adjusted R² and
    ndof."""
    cut: Expression | None = None
    """Adds to the sample's cut."""
    weight: Expression | None = None
    """Multiplies the sample's weight."""
    against: dict[str, Variable] = Field(default_factory=dict)
    """Variables in whose bins the bias and resolution are measured."""
    label: Label = ""
    """The name of the predicted quantity, on axes."""
    unit: Label = ""
    """Its unit."""
