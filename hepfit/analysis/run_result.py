"""A whole run's results, with a field for each block."""

from collections.abc import Iterator
from dataclasses import replace

from pydantic import Field

from hepfit.analysis.provenance import Provenance
from hepfit.analysis.registry import BLOCKS
from hepfit.analysis.requirements import Requirement, requirements_table
from hepfit.classify.classifier import Classifier
from hepfit.classify.multiclass.multiclass_result import Multiclass
from hepfit.classify.tagging.stack_result import Stack, Stacks
from hepfit.core.histogram import Histogram
from hepfit.core.histogram_2d import Histogram2D
from hepfit.core.results import Result
from hepfit.core.split_histogram import SplitHistogram
from hepfit.core.tables import Table
from hepfit.data.summary import SampleSummary
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.inference.comparison_result import FitComparison
from hepfit.fitting.scale_factors.scale_factor_result import ScaleFactor, ScaleFactors
from hepfit.plot.canvas.style import Style
from hepfit.regression.learning_curve import LearningCurve
from hepfit.regression.residuals_result import Residuals


class Run(Result):
    """Everything that one run of a config gave. Each block is a dict of results by name.

    Attributes:
        format: The version of the stored format.
        provenance: The config, the input files and the versions that made the run.
        style: The config's ``style``.
        samples: For each sample, a summary of what was read.
        histograms: Each `Histogram`, or one with classes or with two variables.
        classifiers: Each `Classifier`.
        regressions: Each predictor's `Residuals`.
        learning_curves: Each `LearningCurve`.
        fits: Each `Fit`.
        fit_comparisons: Each `FitComparison`.
        scale_factors: Each `ScaleFactor`. An entry with several has them under ``selections``.
        stacks: Each `Stack`. An entry with several has them under ``variables``.
        multiclass: Each `Multiclass`.
        requirements: Each ``condition`` under ``require``, and whether it ``passed``.
        failures: The invalid results and the requirements that were not met, in words. If there
            are any, ``hepfit run`` exits with status 3.
    """

    format: int = 2
    provenance: Provenance
    style: Style
    samples: dict[str, SampleSummary] = Field(default_factory=dict)
    histograms: dict[str, Histogram | SplitHistogram | Histogram2D] = Field(default_factory=dict)
    classifiers: dict[str, Classifier] = Field(default_factory=dict)
    regressions: dict[str, Residuals] = Field(default_factory=dict)
    learning_curves: dict[str, LearningCurve] = Field(default_factory=dict)
    fits: dict[str, Fit] = Field(default_factory=dict)
    fit_comparisons: dict[str, FitComparison] = Field(default_factory=dict)
    scale_factors: dict[str, ScaleFactor | ScaleFactors] = Field(default_factory=dict)
    stacks: dict[str, Stack | Stacks] = Field(default_factory=dict)
    multiclass: dict[str, Multiclass] = Field(default_factory=dict)
    requirements: tuple[Requirement, ...] = ()

    def entries(self, samples: bool = False) -> Iterator[tuple[str, str, Result]]:
        """Go through all results of the run.

        Args:
            samples: Whether to include the summaries of the samples.

        Yields:
            The block, the name and the result.

        Example:
            >>> [f"{block}.{name}" for block, name, result in run.entries()]
            ['histograms.mass', 'fits.z', 'fits.z_gauss']
        """
        for block in (*BLOCKS, "samples") if samples else BLOCKS:
            for name, result in getattr(self, block).items():
                yield block, name, result

    @property
    def failures(self) -> list[str]:
        """What makes ``hepfit run`` exit with status 3."""
        return [
            f"{block}.{name} is invalid"
            for block, name, result in self.entries()
            if not getattr(result, "valid", True)
        ] + [
            f"required, but not met: {item.condition} ({item.evidence})"
            for item in self.requirements
            if not item.passed
        ]

    def tables(self) -> list[Table]:
        samples = (("samples", name, summary) for name, summary in self.samples.items())
        return [
            replace(table, title=f"{block}.{name}: {table.title}")
            for block, name, result in (*samples, *self.entries())
            for table in result.tables()
        ] + ([requirements_table(self.requirements)] if self.requirements else [])
