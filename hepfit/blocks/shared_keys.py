"""The top-level keys of a config that give no result."""

from typing import TYPE_CHECKING, Any

from pydantic import Field

from hepfit.blocks.corrections import CorrectionEntry
from hepfit.blocks.plot_entry import PlotEntry
from hepfit.blocks.samples import SampleEntry
from hepfit.config.sections import USUAL_FORMATS, Conditions, Formats, Section, Texts
from hepfit.plot.canvas.style import Style


class SharedKeys(Section):
    include: Texts = Field(default_factory=list)
    """Configs to start from, such as those with the samples and style of a group."""
    style: Style = Style()
    """The look of every plot."""
    plots: dict[str, PlotEntry] = Field(default_factory=dict)
    """Options for figures, by a figure's file name or a pattern; later entries win."""
    corrections: dict[str, CorrectionEntry] = Field(default_factory=dict)
    """Functions for expressions, such as scale factors and luminosity masks."""
    samples: dict[str, SampleEntry] = Field(default_factory=dict)
    """Where events come from."""
    require: Conditions = Field(default_factory=list)
    """Conditions on the results; one that fails sets the exit status to 3."""
    exports: Formats = USUAL_FORMATS
    """The formats that histograms, curves and tables are written in."""

    if TYPE_CHECKING:

        def __getattr__(self, block: str) -> dict[str, Any]:
            """The registry adds a field for each block."""
