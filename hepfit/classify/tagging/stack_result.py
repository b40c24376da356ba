"""Data against a stack of simulated parts."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Literal, Self

import numpy as np

from hepfit.classify.roc.score_result import ClassLook
from hepfit.classify.roc.score_tables import pvalue_cell
from hepfit.classify.tagging.stack_chi2 import chi2_test
from hepfit.core.histogram import Histogram
from hepfit.core.intervals import count_interval
from hepfit.core.results import Array, Result
from hepfit.core.tables import Cell, Export, Measurement, Table


class StackPart(ClassLook):
    histogram: Histogram


class Stack(Result):
    """The parts as normalised, from the bottom up, and their sum ``simulation``.

    ``scale`` is the factor that brought the sum to the data's, or 1. ``ratio`` is data over
    simulation, with the data's interval (lows, highs). χ² knows statistical errors only.
    """

    data: Histogram
    parts: dict[str, StackPart]
    simulation: Histogram
    normalise: Literal["lumi", "data"]
    lumi: float | None
    scale: float
    ratio: Array
    ratio_interval: Array
    chi2: float
    ndof: int
    pvalue: float
    log_y: bool = False

    @classmethod
    def of(
        cls,
        data: Histogram,
        parts: Mapping[str, StackPart],
        lumi: float | None,
        log_y: bool = False,
        samples: Sequence[Histogram] = (),
    ) -> Self:
        """Without ``lumi``, the parts are scaled together to the data inside the bins.

        ``samples`` are the independent histograms that make up the parts, if not those themselves.
        """
        from scipy.special import chdtrc

        expected = sum(float(part.histogram.values.sum()) for part in parts.values())
        observed = float(data.values.sum())
        comparable = expected > 0 and (observed > 0 or lumi is not None)
        scale = observed / expected if comparable and lumi is None else 1.0
        samples = samples or [part.histogram for part in parts.values()]
        samples = [summed(data, [sample], [scale]) for sample in samples]
        parts = {
            name: part.model_copy(update={"histogram": summed(data, [part.histogram], [scale])})
            for name, part in parts.items()
        }
        simulation = summed(data, [part.histogram for part in parts.values()], [1.0] * len(parts))
        chi2, ndof = chi2_test(data, samples, None, lumi is None) if comparable else (math.nan, 0)
        positive = np.where(simulation.values > 0, simulation.values, np.nan)
        warnings = []
        if not comparable:
            empty = "data" if expected > 0 else "simulation"
            warnings.append(f"the {empty} has no weight inside the bins, so nothing is compared")
        elif not ndof:
            warnings.append("there are too few entries for a χ² test")
        if comparable and (lost := np.count_nonzero(np.isnan(positive) & (data.values > 0))):
            warnings.append(f"{lost} bins have data but no simulation, and so no ratio")
        return cls(
            data=data,
            parts=parts,
            simulation=simulation,
            normalise="data" if lumi is None else "lumi",
            lumi=lumi,
            scale=scale,
            ratio=data.values / positive,
            ratio_interval=np.array(count_interval(data.values, data.variances)) / positive,
            chi2=chi2 if ndof else math.nan,
            ndof=ndof,
            pvalue=float(chdtrc(ndof, chi2)) if ndof else math.nan,
            log_y=log_y,
            warnings=tuple(warnings),
        )

    def _histograms(self) -> list[tuple[str, Histogram]]:
        parts = [(name, part.histogram) for name, part in self.parts.items()]
        return [*parts, ("simulation", self.simulation), ("data", self.data)]

    def tables(self) -> list[Table]:
        yields: list[list[Cell]] = [
            [name, Measurement(own.values.sum(), math.sqrt(own.variances.sum()))]
            for name, own in self._histograms()
        ]
        how = f"data (× {self.scale:.4g})" if self.lumi is None else f"{self.lumi:g}/fb"
        test: list[Cell] = [how, self.chi2, self.ndof, pvalue_cell(self.pvalue)]
        return [
            Table(
                "Data against simulation",
                ["normalised to", "χ²", "ndof", "p"],
                [test],
                "With the statistical errors of both, and sparse bins merged.",
            ),
            Table("Yields", ["part", "inside the bins"], yields),
        ]

    def exports(self) -> list[Export]:
        return [replace(own.exports()[0], name=name) for name, own in self._histograms()]


def summed(like: Histogram, histograms: list[Histogram], factors: list[float]) -> Histogram:
    """Σ factor × histogram, with the bins and labels of ``like``."""
    sums = np.zeros((2, len(like.edges) + 1))
    for histogram, factor in zip(histograms, factors, strict=True):
        sums += np.array(histogram.with_flow()) * [[factor], [factor**2]]
    return Histogram.from_flow(
        like.edges, sums[0], sums[1], label=like.label, unit=like.unit, counted=like.counted
    )
