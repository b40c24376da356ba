"""What a user can ask of a fit, with the same words in YAML and in Python."""

import math
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    ValidationError,
    model_validator,
)

from hepfit.core.errors import HepfitError, suggest
from hepfit.fitting.fit_records import ONE_SIGMA, Sign

MAX_TOYS = 1_000_000
HistogramMethod = Literal["poisson", "neyman", "pearson"]


def _rising(window: tuple[float, float]) -> tuple[float, float]:
    if not window[0] < window[1]:
        raise ValueError(f"the two ends must go from low to high, not {list(window)}")
    return window


def _pairs(value: Any) -> Any:
    """One pair stands for a list of one pair."""
    if value is None:
        return ()
    is_pair = hasattr(value, "__len__") and len(value) == 2 and not isinstance(value, dict)
    return [value] if is_pair and isinstance(next(iter(value)), str | int | float) else value


def _names(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def by_name(against: Any) -> Any:
    """Two ``variables`` that stand directly under ``against`` are named after both."""
    pair: Any = against.get("variables") if hasattr(against, "keys") else None
    if not hasattr(pair, "keys") or "value" in pair:
        return against
    others = {name: own for name, own in against.items() if name != "variables"}
    return others | {"_".join(map(str, pair)): {"variables": pair}}


Span = Annotated[tuple[FiniteFloat, FiniteFloat], AfterValidator(_rising)]
Windows = Annotated[
    tuple[Annotated[tuple[float, float], AfterValidator(_rising)], ...], BeforeValidator(_pairs)
]
Names = Annotated[tuple[str, ...], BeforeValidator(_names)]


class Options(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class ParameterOptions(Options):
    """How one parameter is treated. A bare number is a start."""

    value: FiniteFloat | None = Field(
        default=None, description="The start value, or the value if it is fixed."
    )
    fixed: bool = Field(
        default=False, description="Do not fit this parameter, but keep it at its value."
    )
    limits: tuple[float | None, float | None] | None = Field(
        default=None, description="[low, high]; null leaves a side open."
    )
    constraint: tuple[FiniteFloat, FiniteFloat] | None = Field(
        default=None, description="[mean, sigma] of a Gaussian constraint."
    )
    tied: str | None = Field(default=None, description="An expression of other parameters.")
    source: str | None = Field(
        default=None, alias="from", description="Another fit to take this parameter from."
    )
    use: Literal["fixed", "start", "constraint"] = Field(
        default="fixed",
        description="Whether the other fit's result is a fixed value, a start or a constraint.",
    )
    parameter: str | None = Field(
        default=None, description="What the parameter is called in the other fit, if not the same."
    )

    @model_validator(mode="before")
    @classmethod
    def _bare_start(cls, value: Any) -> Any:
        return value if hasattr(value, "keys") or isinstance(value, cls) else {"value": value}

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        low, high = self.bounds
        if self.tied is not None and self.model_dump(exclude_defaults=True).keys() != {"tied"}:
            raise ValueError("a tied parameter takes no other setting")
        stated = self.model_dump(exclude_defaults=True).keys()
        if self.source is None and stated & {"use", "parameter"}:
            raise ValueError("`use` and `parameter` go with `from`, the name of another fit")
        if self.source is not None and stated & {"value", "fixed", "constraint"}:
            raise ValueError(
                "a parameter from another fit is fixed at its value there: choose otherwise with "
                "`use: start` or `use: constraint`"
            )
        if self.fixed and self.value is None:
            raise ValueError("a fixed parameter needs a value")
        if self.fixed and self.constraint:
            raise ValueError("a parameter is either fixed or constrained, not both")
        if not low < high:
            raise ValueError(f"the limits must go from low to high, not {[low, high]}")
        if self.value is not None and not low <= self.value <= high:
            raise ValueError(f"the value {self.value:g} is outside the limits {[low, high]}")
        if self.constraint and self.constraint[1] <= 0:
            raise ValueError("a constraint is [mean, sigma] with sigma above 0")
        return self

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.limits or (None, None)
        return -math.inf if low is None else low, math.inf if high is None else high


class WindowYield(Options):
    """The entries that the fitted model, or one part of it, expects in a window."""

    window: Span = Field(description="[low, high]; it may lie in an excluded window.")
    of: str | None = Field(default=None, description="A part of the model; by default all of it.")


class Region(Options):
    """Which data a fit sees."""

    range: Span | None = Field(default=None, description="[low, high] of the fit.")
    exclude: Windows = Field(default=(), description="Windows that are shown but not fitted.")
    blind: Windows = Field(default=(), description="Windows that are neither fitted nor shown.")


class SignificanceOptions(Options):
    """A test for a signal. A bare name is ``of``."""

    of: str = Field(description="A part of the model, or a free parameter that scales the signal.")
    toys: int | None = Field(
        default=None,
        ge=100,
        le=MAX_TOYS,
        description="The number of toys. By default 1000 if the counts are low, otherwise none.",
    )
    seed: int = Field(default=0, ge=0, lt=2**63, description="The random seed of the toys.")

    @model_validator(mode="before")
    @classmethod
    def _bare_name(cls, value: Any) -> Any:
        return {"of": value} if isinstance(value, str) else value


class FitOptions(Options):
    """What every kind of fit takes."""

    parameters: dict[str, ParameterOptions] = Field(
        default={}, description="Start values and settings, by name or by a pattern such as sig.*."
    )
    derived: dict[str, str | WindowYield] = Field(
        default={},
        description="Further quantities, with propagated errors: yields in windows, or formulas. A "
        "formula may use the parameters, earlier derived values and the numbers of other "
        "results.",
    )
    minos: bool | Names = Field(
        default=False, description="Profile-likelihood intervals: true, or names."
    )
    confidence_level: float = Field(
        default=ONE_SIGMA,
        gt=0,
        lt=1,
        description="The level of the MINOS intervals, such as 0.95; by default 68.27%.",
    )
    profiles: bool | Names = Field(default=False, description="Profile scans: true, or names.")
    contours: Annotated[tuple[tuple[str, str], ...], BeforeValidator(_pairs)] = Field(
        default=(), description="Pairs of parameters whose confidence regions are traced."
    )
    significance: SignificanceOptions | None = Field(
        default=None,
        description="The significance of this part of the model, from a one-sided test against 0.",
    )
    sign: Sign = Field(default="data-model", description="The sign of pulls and residuals.")


AnyOptions = TypeVar("AnyOptions", bound=Options)


def checked(kind: type[AnyOptions], **values: Any) -> AnyOptions:
    """Options from Python arguments, where None means the default."""
    try:
        return kind.model_validate({k: v for k, v in values.items() if v is not None})
    except ValidationError as error:
        raise plain_error(error, kind) from error


def plain_error(error: ValidationError, kind: type[BaseModel]) -> HepfitError:
    """The most specific of pydantic's complaints, in words for a user."""
    first = max(error.errors(), key=lambda found: len(found["loc"]))
    message = first["msg"].removeprefix("Value error, ")
    if first["type"] == "extra_forbidden":
        nested: dict[str, type[Options]] = {"parameters": ParameterOptions, "derived": WindowYield}
        nested["significance"] = SignificanceOptions
        owner = nested.get(str(first["loc"][0]), kind)
        known = [field.alias or name for name, field in owner.model_fields.items()]
        message = "unknown setting" + suggest(str(first["loc"][-1]), known)
    return HepfitError(": ".join([*map(str, first["loc"]), message]), key=first["loc"][:2])
