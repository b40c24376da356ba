"""A variable to bin in, as a config states it."""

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
