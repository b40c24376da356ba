"""The ``fits`` block."""

from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, FiniteFloat, ValidationError, model_validator

from hepfit.blocks.origins import Origin
from hepfit.config.sections import Expression, Label, Section
from hepfit.core.errors import HepfitError, under
from hepfit.core.variable import Axis, Variable
from hepfit.fitting.against import shape_of
from hepfit.fitting.option_checks import SINGLE
from hepfit.fitting.options import (
    MAX_TOYS,
    FitOptions,
    HistogramMethod,
    Names,
    Region,
    by_name,
    plain_error,
)
from hepfit.fitting.variations import changed

# Each kind of input, and the keys that do not go with it.
UNUSED = {
    "histogram": ("shared", "y_label"),
    "points": ("shared", "method", "bins"),
    "efficiency": ("shared", "method", "y_label"),
    "curve": ("shared", "method", "bins", "y_label", "blind"),
    "channels": ("model", "range", "bins", "exclude", "blind", "label", "unit", "y_label"),
}
ErrorColumns = Expression | tuple[Expression, Expression] | None


def _one_form(section: Section, forms: dict[tuple[str, ...], tuple[str, ...]]) -> None:
    """Check that the keys given are of one form; each maps its required keys to its other ones."""
    given = [key for key, value in section if value is not None]
    required = max(forms, key=lambda keys: len(set(given) & {*keys, *forms[keys]}))
    if not given:
        raise HepfitError("give " + ", or ".join(" and ".join(keys) for keys in forms))
    own = [key for key in given if key in required + forms[required]]
    if foreign := [key for key in given if key not in own]:
        raise HepfitError(f"'{foreign[0]}' cannot be used with '{own[0]}'", key=(foreign[0],))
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
    """x-y points: from a sample, a stored TGraph, TProfile or TH1, or another fit's bins."""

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
    fit: str | None = None
    """Another entry of the fits block, which is repeated in bins."""
    against: str | None = None
    """Which of its sets of bins. May be left out where there is only one."""
    parameter: str | None = None
    """Its parameter or derived value that gives the points."""

    @property
    def origin(self) -> Origin:
        return Origin(self.sample, (self.x, self.y), self.cut, self.file, self.object)

    @model_validator(mode="after")
    def _complete(self) -> Self:
        forms: dict[tuple[str, ...], tuple[str, ...]] = {
            ("sample", "x", "y"): ("yerr", "xerr", "covariance", "cut"),
            ("file", "object"): ("covariance",),
            ("fit", "parameter"): ("against",),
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
    """Fit the curve whose threshold is found separately in each bin. It is fitted as x-y points."""


class Channel(Section, Region):
    """One set of data, and its model."""

    histogram: str | None = None
    """Fit this entry of the histograms block."""
    points: PointsEntry | None = None
    """Fit x-y points."""
    efficiency: EfficiencyEntry | None = None
    """Fit an efficiency, with the binomial likelihood."""
    curve: CurveSource | None = None
    """Fit a classifier's efficiency against a variable."""
    model: str | dict[str, Any] | None = None
    """A shape, a formula, or a sum of them by name."""
    method: Literal[HistogramMethod, "unbinned"] = "poisson"
    """What is minimised for a histogram. Unbinned takes the entries that the histogram selects."""
    bins: int | list[float] | None = None
    """Other bins than the histogram's: a number of equal ones in its range, or a list of edges."""
    label: Label | None = None
    """The x axis; by default that of the input."""
    unit: Label | None = None
    """The unit of the x axis; by default that of the input."""
    y_label: Label | None = None
    """The y axis of a fit to points."""

    @property
    def histograms(self) -> dict[str, str]:
        """The entries of the histograms block that hold the data, by their role."""
        named = {"histogram": self.histogram}
        if self.efficiency:
            named = {"passed": self.efficiency.passed, "total": self.efficiency.total}
        return {role: name for role, name in named.items() if name is not None}

    @model_validator(mode="after")
    def _one_input(self) -> Self:
        possible = [key for key in UNUSED if key in type(self).model_fields]
        inputs = [key for key in possible if getattr(self, key) is not None]
        if len(inputs) != 1:
            found = f", not {' and '.join(inputs)}" if inputs else ""
            raise HepfitError(f"a fit takes one of {', '.join(possible)}{found}")
        for key in UNUSED[inputs[0]]:
            if key in self.model_fields_set:
                hint = ": set it in each channel" if inputs == ["channels"] else ""
                raise HepfitError(f"'{key}' cannot be used with '{inputs[0]}'{hint}", key=(key,))
        if inputs != ["channels"] and self.model is None:
            raise HepfitError("a fit needs a model: a shape such as gauss, a formula, or a sum")
        return self


class Against(Section):
    """The bins that a fit is repeated in: those of one variable, or of two ``variables``."""

    value: Expression | None = None
    """The variable to bin in."""
    bins: int | list[float] | None = None
    """A number of equal bins, or a list of edges."""
    range: tuple[float, float] | None = None
    """The span of equal bins."""
    label: Label | None = None
    """The x axis; by default the expression."""
    unit: Label | None = None
    """The unit of the x axis."""
    variables: dict[str, Variable] | None = Field(None, min_length=1, max_length=2)
    """Two variables by name, each with the keys above."""
    templates: Literal["binned", "inclusive"] | None = None
    """Whether templates from samples are filled in the same bins, which is the default."""

    @model_validator(mode="after")
    def _complete(self) -> Self:
        own = ("range", "label", "unit", "templates")
        _one_form(self, {("value", "bins"): own, ("variables",): ("templates",)})
        return self

    def named(self, name: str) -> dict[str, Variable]:
        """The variables, of which a single one has the name of this entry."""
        stated = self.model_dump(include=set(Variable.model_fields), exclude_none=True)
        return self.variables or {name: Variable(**stated)}

    def axes(self, name: str) -> dict[str, Axis]:
        found = {}
        for key, variable in self.named(name).items():
            with under(*["variables", key] * bool(self.variables)):
                found[key] = variable.axis()
        shape_of(found)
        return found


AgainstBlock = Annotated[dict[str, Against], BeforeValidator(by_name)]


class Toys(Section):
    """Pseudo-experiments drawn from the fitted model. A bare number is ``n``."""

    n: int = Field(1000, ge=2, le=MAX_TOYS)
    """The number of toys."""
    seed: int = Field(0, ge=0, lt=2**63)
    """The same seed gives the same toys, on any number of workers."""
    truth: str | None = None
    """Another fit to the same data to draw the toys from, which shows this model's bias."""


def _bare_count(value: Any) -> Any:
    return {"n": value} if isinstance(value, int | float) else value


class FitPlot(Section):
    """How the fit's main plot is drawn."""

    panel: Literal["pull", "residual", "ratio", "subtracted", "none"] = "pull"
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


class Varying(Section):
    """The keys of an entry that can be repeated with some of them changed."""

    variations: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Repeat the fit with these keys changed. The shifts are its systematic errors."""

    def varied(self, name: str) -> Self:
        """This entry with a variation's keys, and without what only the nominal fit needs."""
        nominal_only = {"variations", "toys", "plot"}
        stated = self.model_dump(exclude_unset=True, by_alias=True, exclude=nominal_only)
        stated = changed(stated, self.variations[name])
        if ignored := stated.keys() & nominal_only:
            raise HepfitError(f"'{min(ignored)}' cannot be set in a variation")
        try:
            return self.model_validate(stated)
        except ValidationError as error:
            raise plain_error(error, type(self)) from error

    @model_validator(mode="after")
    def _variations_are_entries(self) -> Self:
        for name in self.variations:
            with under("variations", name):
                self.varied(name)
        return self


class FitEntry(Channel, FitOptions, Varying):
    channels: dict[str, Channel] | None = Field(None, min_length=1)
    """Fit several sets of data at once, each under a name that prefixes its parameters."""
    shared: Names = ()
    """The parameters that the channels have in common: names, or patterns such as sig.*."""
    against: AgainstBlock = Field(default_factory=dict)
    """Repeat the fit in the bins of these variables."""
    toys: Annotated[Toys | None, BeforeValidator(_bare_count)] = None
    """A toy study: the number of toys, or n and seed."""
    plot: FitPlot = Field(default_factory=FitPlot)
    """How the fit is drawn."""

    @property
    def parts(self) -> dict[str, Channel]:
        """Whatever has data and a model, by the name of its dataset."""
        if not self.channels:
            return {SINGLE: self}
        return {
            name: own
            if "method" in own.model_fields_set
            else own.model_copy(update={"method": self.method})
            for name, own in self.channels.items()
        }

    def key_of(self, part: str) -> tuple[str, ...]:
        """Where one of the ``parts`` stands in the entry."""
        return ("channels", part) if self.channels else ()
