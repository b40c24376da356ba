"""The ``histograms`` block."""

from hepfit.config.base import Expression, Label, Section


class HistogramEntry(Section):
    sample: str
    """The sample to fill from."""
    value: Expression
    """What to histogram."""
    bins: int | list[float]
    """A number of equal bins, or a list of edges."""
    range: tuple[float, float] | None = None
    """The span of equal bins."""
    cut: Expression | None = None
    """Adds to the sample's cut."""
    weight: Expression | None = None
    """Multiplies the sample's weight."""
    label: Label | None = None
    """The x axis; by default the expression."""
    unit: Label = ""
    """The unit of the x axis."""
