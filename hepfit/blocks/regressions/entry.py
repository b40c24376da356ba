"""The ``regressions`` and ``learning_curves`` blocks."""

from pydantic import Field

from hepfit.config.sections import Expression, Label, Section


class Variable(Section):
    value: Expression
    """The variable to bin in."""
    bins: int | list[float]
    """A number of equal bins, or a list of edges."""
    range: tuple[float, float] | None = None
    """The span of equal bins."""
    label: Label | None = None
    """The x axis; by default the expression."""
    unit: Label = ""
    """The unit of the x axis."""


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
    """Parameters fitted to these very entries, the intercept counted: for adjusted R² and ndof."""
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
