"""Data against a stack of simulated parts."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, Self

import numpy as np

from hepfit.classify.roc.score_result import ClassLook
from hepfit.classify.roc.score_tables import pvalue_cell
from hepfit.classify.tagging.stack_chi2 import chi2_test
from hepfit.core.event_pairs import EventPairs
from hepfit.core.histogram import Histogram
from hepfit.core.intervals import count_interval
from hepfit.core.results import Array, Floats, Result, without_warnings_of
from hepfit.core.systematics import shift_covariance, shifts_table, total_shift
from hepfit.core.tables import Cell, Export, Table


class StackPart(ClassLook):
    histogram: Histogram


class Stack(Result):
    """Data against the stacked simulation.

    Attributes:
        data: The histogram of the data, if there are any.
        parts: The normalised parts of the stack, from the bottom up.
        simulation: Their sum. Like the other histograms, it holds its ``variations``.
        samples: The same sum, split into the independent simulated samples.
        normalise: Whether the simulation was scaled to the ``"lumi"`` or to the ``"data"``, or kept
            its ``"weights"``.
        lumi: The luminosity in 1/fb.
        scale: The factor that brought the simulation to the data, or 1.
        ratio: Data over simulation in each bin.
        ratio_interval: Its lower ends and its upper ends, from the errors of the data.
        chi2: The χ² of data against simulation, which allows for the variations.
        ndof: Its degrees of freedom.
        pvalue: The chance of so large a χ² if the simulation is right.
        fold: Which flow bins were added to the outer bins.
        log_y: Whether the config asked for a logarithmic y axis.
    """

    data: Histogram | None
    parts: dict[str, StackPart]
    simulation: Histogram
    normalise: Literal["lumi", "data", "weights"]
    lumi: float | None
    scale: float
    ratio: Array
    ratio_interval: Array
    chi2: float
    ndof: int
    pvalue: float
    log_y: bool = False
    fold: Literal["overflow", "underflow", "both"] | None = None
    samples: dict[str, Histogram] = {}

    @classmethod
    def of(
        cls,
        data: Histogram | None,
        parts: Mapping[str, StackPart],
        samples: Mapping[str, Histogram],
        to_data: bool,
    ) -> Self:
        """``to_data`` scales the parts together to the data inside the bins."""
        like = next(iter(samples.values()))
        expected = sum(float(sample.values.sum()) for sample in samples.values())
        observed = float(data.values.sum()) if data else 0.0
        scale = observed / expected if to_data and min(observed, expected) > 0 else 1.0
        simulation = summed(like, list(samples.values()), [scale] * len(samples))
        positive = np.where(simulation.values > 0, simulation.values, np.nan)
        counts = (data.values, data.variances) if data else np.zeros((2, len(positive)))
        shown = positive if data else np.nan
        stack = cls(
            data=data,
            parts={
                name: one.model_copy(update={"histogram": summed(like, [one.histogram], [scale])})
                for name, one in parts.items()
            },
            samples={name: summed(like, [one], [scale]) for name, one in samples.items()},
            simulation=simulation,
            normalise="data" if to_data else "weights",
            lumi=None,
            scale=scale,
            ratio=counts[0] / shown,
            ratio_interval=np.array(count_interval(*counts)) / shown,
            chi2=math.nan,
            ndof=0,
            pvalue=math.nan,
        )._tested()
        warnings = []
        if data and not stack._is_comparable():
            empty = "data" if expected > 0 else "simulation"
            warnings.append(f"the {empty} has no weight inside the bins, so nothing is compared")
        elif data:
            warnings += ["there are too few entries for a χ² test"] * (not stack.ndof)
            if lost := np.count_nonzero(np.isnan(positive) & (data.values > 0)):
                warnings.append(f"{lost} bins have data but no simulation, and so no ratio")
        return stack.model_copy(update={"warnings": tuple(warnings)})

    def with_variations(self, varied: Mapping[str, "Stack"]) -> Self:
        """If the stack is normalised to the data, so is each variation: it changes the shape."""
        empty = summed(self.simulation, [], [])
        parts = {}
        for name, part in self.parts.items():
            own = {
                v: s.parts[name].histogram if name in s.parts else empty for v, s in varied.items()
            }
            parts[name] = part.model_copy(update={"histogram": part.histogram.with_variations(own)})
        simulation = self.simulation.with_variations({v: s.simulation for v, s in varied.items()})
        moved = {v: s.data for v, s in varied.items() if s.data and s.data != self.data}
        new = [
            f"variation '{name}': {text}"
            for name, stack in varied.items()
            for text in without_warnings_of(self, stack).warnings
        ]
        update = {
            "parts": parts,
            "simulation": simulation,
            "data": self.data and self.data.with_variations(moved),
            "warnings": (*self.warnings, *new),
        }
        return self.model_copy(update=update)._tested()

    def band(self) -> tuple[Floats, Floats]:
        """The simulation's error down and up in each bin: statistics ⊕ systematics."""
        total = self.simulation
        down, up = total_shift(total.values, {v: h.values for v, h in total.variations.items()})
        return np.sqrt(total.variances + down**2), np.sqrt(total.variances + up**2)

    def _is_comparable(self) -> bool:
        if self.data is None or not self.simulation.values.sum() > 0:
            return False
        return self.normalise != "data" or self.data.values.sum() > 0

    def _tested(self) -> Self:
        from scipy.special import chdtrc

        if self.data is None or not self._is_comparable():
            return self
        data, total = self.data, self.simulation
        # What counts is how a source moves the difference, should it vary the data too.
        varied = {
            name: one.values - data.variations.get(name, data).values
            for name, one in total.variations.items()
        }
        covariance = shift_covariance(total.values - data.values, varied) if varied else None
        samples = list(self.samples.values())
        chi2, ndof = chi2_test(data, samples, covariance, self.normalise == "data")
        test = (chi2, ndof, float(chdtrc(ndof, chi2))) if ndof else (math.nan, 0, math.nan)
        return self.model_copy(update=dict(zip(("chi2", "ndof", "pvalue"), test, strict=True)))

    def _histograms(self) -> dict[str, Histogram]:
        parts = {name: part.histogram for name, part in self.parts.items()}
        return parts | {"simulation": self.simulation} | ({"data": self.data} if self.data else {})

    def tables(self) -> list[Table]:
        histograms = self._histograms()
        yields: list[list[Cell]] = [[name, own.total()] for name, own in histograms.items()]
        how = f"data (× {self.scale:.4g})" if self.normalise == "data" else f"{self.lumi or 1:g}/fb"
        test: list[Cell] = [how, self.chi2, self.ndof, pvalue_cell(self.pvalue)]
        errors = "statistical errors of both" + ", the systematic errors" * bool(
            self.simulation.variations
        )
        note = f"With the {errors}, and sparse bins merged."
        sums = {
            name: (own.values.sum(), {v: one.values.sum() for v, one in own.variations.items()})
            for name, own in histograms.items()
        }
        tested = Table(
            "Data against simulation", ["normalised to", "χ²", "ndof", "p"], [test], note
        )
        return [
            *([tested] if self.data else []),
            Table("Yields", ["part", "inside the bins"], yields),
            *shifts_table(sums),
        ]

    def exports(self) -> list[Export]:
        return [own.binned(name) for name, own in self._histograms().items()]


class Stacks(Result):
    """A stack for each of several variables."""

    variables: dict[str, Stack]

    def with_variations(self, varied: Mapping[str, "Stacks"]) -> Self:
        joined = {
            name: stack.with_variations({v: one.variables[name] for v, one in varied.items()})
            for name, stack in self.variables.items()
        }
        return self.model_copy(update={"variables": joined})

    def tables(self) -> list[Table]:
        return [
            replace(table, title=f"{table.title}: {name}")
            for name, stack in self.variables.items()
            for table in stack.tables()
        ]

    def exports(self) -> list[Export]:
        return [
            replace(export, name=f"{name}_{export.name}")
            for name, stack in self.variables.items()
            for export in stack.exports()
        ]


def summed(like: Histogram, histograms: list[Histogram], factors: list[float]) -> Histogram:
    """Σ factor × histogram, with the bins and labels of ``like``."""
    sums = np.zeros((2, len(like.edges) + 1))
    for histogram, factor in zip(histograms, factors, strict=True):
        sums += np.array(histogram.with_flow()) * [[factor], [factor**2]]
    pairs = EventPairs.summed([histogram.pairs for histogram in histograms], factors)
    named = {"label": like.label, "unit": like.unit, "counted": like.counted}
    return Histogram.from_flow(like.edges, sums[0], sums[1], pairs=pairs, **named)
