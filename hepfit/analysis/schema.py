"""The config's top level."""

from pydantic import Field

from hepfit.blocks.classifiers.entry import ClassifierEntry
from hepfit.blocks.fits.entry import FitComparisonEntry, FitEntry
from hepfit.blocks.histograms.entry import HistogramEntry
from hepfit.blocks.multiclass.entry import MulticlassEntry
from hepfit.blocks.regressions.entry import LearningCurveEntry, RegressionEntry
from hepfit.blocks.samples.entry import SampleEntry
from hepfit.blocks.stacks.entry import StackEntry
from hepfit.config.sections import USUAL_FORMATS, Conditions, Formats, Paths, Section
from hepfit.plot.canvas.style import Style


class Config(Section):
    include: Paths = Field(default_factory=list)
    """Configs to start from, such as those with the samples and style of a group."""
    style: Style = Style()
    """The look of every plot."""
    samples: dict[str, SampleEntry] = Field(default_factory=dict)
    """Where events come from."""
    histograms: dict[str, HistogramEntry] = Field(default_factory=dict)
    """Histograms to fill or to take from a file."""
    classifiers: dict[str, ClassifierEntry] = Field(default_factory=dict)
    """Scores to judge: curves, working points and the studies on top of them."""
    regressions: dict[str, RegressionEntry] = Field(default_factory=dict)
    """Predictions to judge against the truth."""
    learning_curves: dict[str, LearningCurveEntry] = Field(default_factory=dict)
    """Training logs: loss against epoch."""
    fits: dict[str, FitEntry] = Field(default_factory=dict)
    """Fits to histograms, entries, points and efficiencies."""
    fit_comparisons: dict[str, FitComparisonEntry] = Field(default_factory=dict)
    """Tables of several fits to the same data."""
    stacks: dict[str, StackEntry] = Field(default_factory=dict)
    """Data against stacked simulation."""
    multiclass: dict[str, MulticlassEntry] = Field(default_factory=dict)
    """Models with a score for each of several classes."""
    require: Conditions = Field(default_factory=list)
    """Conditions on the results; one that fails sets the exit status to 3."""
    exports: Formats = USUAL_FORMATS
    """The formats that histograms, curves and tables are written in."""
