"""The ``fits`` block."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, FiniteFloat, model_validator

from hepfit.blocks.origins import Origin
from hepfit.config.sections import Expression, Label, Section
from hepfit.core.errors import HepfitError
from hepfit.fitting.options import MAX_TOYS, FitOptions, HistogramMethod, Names, Region

INPUTS = ("histogram", "points", "efficiency", "curve", "channels")
ErrorColumns = Expression | tuple[Expression, Expression] | None


def _one_form(section: Section, forms: dict[tuple[str, ...], tuple[str, ...]]) -> None:
    """Check that the keys given are of one form; each maps its required keys to its other ones."""
    given = [key for key, value in section if value is not None]
    required = max(forms, key=lambda keys: len(set(given) & {*keys, *forms[keys]}))
    if not given:
        raise HepfitError("give " + ", or ".join(" and ".join(keys) for keys in forms))
    own = [key for key in given if key in required + forms[required]]
    if foreign := [key for key in given if key not in own]:
        raise HepfitError(f"'{foreign[0]}' does not go with '{own[0]}'", key=(foreign[0],))
    if missing := [key for key in required if key not in given]:
        raise HepfitError(f"'{own[0]}' also needs {' and '.join(map(repr, missing))}")


class Stored(Section):
    file: str | None = None
    """A ROOT file, relative to the config."""
    object: str | None = None
    """The object's path in the file."""


class StoredMatrix(Section):
    file: str
    """A text file with a line for each row, or a ROOT file."""
    object: str | None = None
    """In a ROOT file, the path of a TH2 or a TMatrixD."""


class PointsEntry(Stored):
    """x-y points: from a sample, or a stored TGraph, TProfile or TH1."""

    sample: str | None = None
    """The sample whose entries are the points."""
    x: Expression | dict[str, Expression] | None = None
    """An expression, or several by the names that the model's formula uses."""
    y: Expression | None = None
    """What is fitted."""
    yerr: ErrorColumns = None
    """The error on y, or [down, up]. With none, it is estimated from the scatter."""
    xerr: ErrorColumns = None
    """The error on x, or [down, up]."""
    covariance: list[list[FiniteFloat]] | StoredMatrix | None = None
    """The covariance of y, in place of yerr: its rows, or the file that holds it."""
    cut: Expression | None = None
    """Adds to the sample's cut."""

    @property
    def origin(self) -> Origin:
        return Origin(self.sample, (self.x, self.y), self.cut, self.file, self.object)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        forms: dict[tuple[str, ...], tuple[str, ...]] = {
            ("sample", "x", "y"): ("yerr", "xerr", "covariance", "cut"),
            ("file", "object"): ("covariance",),
        }
        _one_form(self, forms)
        if self.yerr is not None and self.covariance is not None:
            raise HepfitError("give either yerr or covariance, not both", key=("covariance",))
        if self.x == {}:
            raise HepfitError("x names no variable", key=("x",))
        return self


class EfficiencyEntry(Stored):
    """Passed and total entries: from two histograms, or a stored TEfficiency."""

    passed: str | None = None
    """The histogram of the entries that pass."""
    total: str | None = None
    """The histogram of all entries."""

    @property
    def origin(self) -> Origin:
        return Origin(file=self.file, object=self.object)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        _one_form(self, {("passed", "total"): (), ("file", "object"): ()})
        return self


class CurveSource(Section):
    """A class's efficiency against a variable, as the input of a fit."""

    classifier: str
    """An entry of the classifiers block."""
    against: str | None = None
    """One of its variables. May be left out where there is only one."""
    score: str | None = None
    """May be left out where there is only one."""
    working_point: str | None = None
    """May be left out where there is only one."""
    of: str | None = None
    """The class; by default the signal."""
    flat: bool = False
    """With the working point found anew in each bin: fitted as points, and not as counts."""


class Channel(Section, Region):
    """One histogram of a simultaneous fit."""

    histogram: str
    """An entry of the histograms block."""
    model: str | dict[str, Any]
    """As in a fit to this histogram alone."""


class Toys(Section):
    """Pseudo-experiments drawn from the fitted model. A bare number is ``n``."""

    n: int = Field(1000, ge=2, le=MAX_TOYS)
    """How many."""
    seed: int = Field(0, ge=0, lt=2**63)
    """The same seed gives the same toys, on any number of workers."""


def _bare_count(value: Any) -> Any:
    return {"n": value} if isinstance(value, int | float) else value


class FitPlot(Section):
    """How the fit's main plot is drawn."""

    panel: Literal["pull", "residual", "ratio", "none"] = "pull"
    """What the lower panel shows."""
    log_x: bool = False
    """A logarithmic x axis."""
    log_y: bool = False
    """A logarithmic y axis."""
    band: bool = True
    """The 1σ band on the fitted curve."""
    box: bool | Names = True
    """The statistics box: true, false, or the parameters and derived quantities to list in it."""
    legend: dict[str, Label] = Field(default_factory=dict)
    """Legend texts for the model's parts, for data and fit, and names for those in the box."""


class FitEntry(Section, FitOptions, Region):
    histogram: str | None = None
    """Fit this entry of the histograms block."""
    points: PointsEntry | None = None
    """Fit x-y points."""
    efficiency: EfficiencyEntry | None = None
    """Fit an efficiency, with the binomial likelihood."""
    curve: CurveSource | None = None
    """Fit a classifier's efficiency against a variable."""
    channels: dict[str, Channel] | None = Field(None, min_length=1)
    """Fit several histograms at once, each under a name that prefixes its parameters."""
    shared: Names = ()
    """The parameters that the channels of a simultaneous fit have in common."""
    model: str | dict[str, Any] | None = None
    """A shape, a formula, or a sum of them by name."""
    method: Literal[HistogramMethod, "unbinned"] = "poisson"
    """What is minimised for a histogram. Unbinned takes the entries that the histogram selects."""
    toys: Annotated[Toys | None, BeforeValidator(_bare_count)] = None
    """A toy study: the number of toys, or n and seed."""
    label: Label | None = None
    """The x axis; by default that of the input."""
    unit: Label | None = None
    """The unit of the x axis; by default that of the input."""
    y_label: Label | None = None
    """The y axis of a fit to points."""
    plot: FitPlot = Field(default_factory=FitPlot)
    """How the fit is drawn."""

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        inputs = [key for key in INPUTS if getattr(self, key) is not None]
        if len(inputs) != 1:
            found = f", not {' and '.join(inputs)}" if inputs else ""
            raise HepfitError(f"a fit takes one of {', '.join(INPUTS)}{found}")
        unused = {
            "histogram": ("shared", "y_label"),
            "points": ("shared", "method"),
            "efficiency": ("shared", "method", "y_label"),
            "curve": ("shared", "method", "y_label", "blind"),
            "channels": ("model", "range", "exclude", "blind", "label", "unit", "y_label"),
        }
        for key in unused[inputs[0]]:
            if key in self.model_fields_set:
                inside = self.channels and key in Channel.model_fields
                hint = ": set it in each channel" if inside else ""
                raise HepfitError(f"'{key}' does not go with '{inputs[0]}'{hint}", key=(key,))
        if self.channels and self.method == "unbinned":
            raise HepfitError("a simultaneous fit is binned", key=("method",))
        if not self.channels and self.model is None:
            raise HepfitError("a fit needs a model: a shape such as gauss, a formula, or a sum")
        return self
