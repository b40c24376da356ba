"""An entry of the config's ``plots``."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from hepfit.config.sections import Section, short_for
from hepfit.core.errors import HepfitError
from hepfit.core.section import Label
from hepfit.plot.canvas.options import FigureOptions


class Overlaid(Section):
    result: str
    """The way to a result, as in results.json: histograms.pt or classifiers.btag.against.pt."""
    run: str | None = None
    """The output folder of another run to take it from, relative to the config."""
    label: Label | None = None
    """Its name in the legend, and for the other options; by default from the result's name."""


class PlotEntry(FigureOptions):
    """The options of every figure, those of some kinds of figure, and what to overlay."""

    draw: bool = True
    """false leaves the figure out."""
    panel: Literal["pull", "residual", "ratio", "subtracted", "none"] | None = None
    """Fits: what the lower panel shows. subtracted is the data minus the background."""
    background: str | list[str] | None = None
    """Fits: the parts that count as background. Curves: the background classes to draw."""
    band: bool | None = None
    """Fits and histograms: whether to draw the band of errors. against: boxes in place of bars."""
    stacked: bool | None = None
    """Fits: the model's parts stacked and filled; by default if they are all templates."""
    rebin: Annotated[int, Field(ge=1)] | None = None
    """Fits and histograms: draw so many bins as one."""
    bins: Annotated[int, Field(ge=1, le=10_000)] | None = None
    """Score distributions: the number of bins."""
    normalise: bool | Literal["total", "actual", "predicted"] | None = None
    """Histograms: scale each to a sum of 1. Confusion matrices: what to divide by."""
    reference: str | None = None
    """Overlays, curves and split histograms: the one that a lower panel divides the others by."""
    overlay: Annotated[
        list[Annotated[Overlaid, short_for("result")]] | None, Field(min_length=1, max_length=50)
    ] = None
    """Makes a new figure of these results, named after this entry."""
    kind: Literal["rejection", "mistag", "textbook", "scores"] | None = None
    """Overlays of classifiers: which curves to draw, or the distributions of the scores."""
    working_point: str | None = None
    """Overlays of against plots: which working point."""
    of: str | None = None
    """Overlays of against plots or of scores: which class."""
    flat: bool | None = None
    """Overlays of against plots: the working point as found anew in each bin."""

    @model_validator(mode="after")
    def _chooses_only_for_an_overlay(self) -> Self:
        for key in ("kind", "working_point", "of", "flat"):
            if self.overlay is None and getattr(self, key) is not None:
                raise HepfitError("this chooses what an overlay shows: add 'overlay'", key=(key,))
        return self

    def keywords(self) -> dict[str, Any]:
        """What is stated, for a plot function."""
        stated = self.model_dump(mode="json", exclude_unset=True, exclude={"draw", "overlay"})
        return stated | ({"legend": False} if self.legend is None else {})
