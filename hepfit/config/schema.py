"""The config's top level."""

from pydantic import Field

from hepfit.config.base import Section
from hepfit.config.histograms import HistogramEntry
from hepfit.config.samples import SampleEntry
from hepfit.plot.style import Style


class Config(Section):
    style: Style = Style()
    """The look of every plot."""
    samples: dict[str, SampleEntry] = Field(default_factory=dict)
    """Where events come from."""
    histograms: dict[str, HistogramEntry] = Field(default_factory=dict)
    """Histograms to fill or to take from a file."""
