"""Histograms as steps with bands, and their ratios."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.core.systematics import total_shift
from hepfit.plot.canvas.marks import HATCHED, frame_ratios


@dataclass(frozen=True, eq=False)
class StepCurve:
    """Heights with statistical errors, and the heights under each variation."""

    name: tuple[str | None, str | None]
    colour: str
    edges: Floats
    values: Floats
    errors: Floats
    varied: dict[str, Floats]
    dashes: Any = "-"
    has_markers: bool = False

    def draw(self, ax: Axes, band: bool = True) -> None:
        look: dict[str, Any] = {"color": self.colour, "gid": self.name}
        if self.has_markers:
            y = np.where(self.errors > 0, self.values, np.nan)
            x = (self.edges[1:] + self.edges[:-1]) / 2
            ax.errorbar(x, y, self.errors, fmt="o", ms=4, lw=1.2, zorder=3, **look)
            return
        # Where the bins end, the line does too; it does not drop to 0.
        ax.stairs(self.values, self.edges, baseline=None, lw=1.8, ls=self.dashes, **look)
        if band:
            low, high = self.values - self.errors, self.values + self.errors
            look["gid"] = (*self.name, "band")
            ax.stairs(high, self.edges, baseline=low, fill=True, alpha=0.25, lw=0, **look)
            self.draw_systematic(ax)

    def draw_systematic(self, ax: Axes) -> None:
        if self.varied:
            low, high = self.systematic_band()
            look: dict[str, Any] = HATCHED | {"ec": self.colour, "gid": (*self.name, "systematic")}
            ax.stairs(high, self.edges, baseline=low, fill=True, **look)

    def systematic_band(self) -> tuple[Floats, Floats]:
        down, up = total_shift(self.values, self.varied)
        return self.values - down, self.values + up

    def entry(self, label: str) -> Line2D:
        look: dict[str, Any] = (
            {"marker": "o", "ls": ""} if self.has_markers else {"ls": self.dashes}
        )
        return Line2D([], [], color=self.colour, label=label, gid=self.name, **look)

    def over(self, reference: Self) -> Self:
        """Each keeps its own errors: the reference's are a band about 1."""
        if not np.array_equal(self.edges, reference.edges):
            raise HepfitError(
                "a ratio needs equal bins: leave out the reference, or bin them alike"
            )
        factor = 1 / np.where(reference.values > 0, reference.values, np.nan)
        varied = {name: values * factor for name, values in self.varied.items()}
        return replace(
            self, values=self.values * factor, errors=self.errors * factor, varied=varied
        )


def draw_ratios(
    ax: Axes, references: dict[StepCurve, StepCurve], label: str, band: bool = True
) -> None:
    """Each over its reference. The range leaves out rough bins, unless most are rough."""
    seen, precise = [], []
    for own, reference in references.items():
        (ratio := own.over(reference)).draw(ax, band)
        with np.errstate(divide="ignore", invalid="ignore"):
            relative = np.hypot(own.errors / own.values, reference.errors / reference.values)
        seen.append(ratio.values[np.isfinite(ratio.values)])
        ends = [ratio.values - ratio.errors, ratio.values + ratio.errors, *ratio.systematic_band()]
        precise += [end[relative < 0.3] for end in ends]
    is_mostly_precise = sum(map(len, precise)) / 4 > sum(map(len, seen)) / 2
    frame_ratios(ax, precise if is_mostly_precise else seen, label)
