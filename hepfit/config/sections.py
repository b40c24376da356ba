"""What every block of the schema is built from."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from hepfit.core.errors import HepfitError
from hepfit.core.section import Expression as Expression
from hepfit.core.section import Label as Label
from hepfit.core.section import Section as Section


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


# Lists, of which one item may be given alone.
Texts = Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=str | list[str])]
Conditions = Annotated[
    list[Expression], BeforeValidator(as_list, json_schema_input_type=str | list[str])
]
ExportFormat = Literal["root", "uhi", "csv", "markdown", "latex", "hepdata"]
Formats = Annotated[
    list[ExportFormat],
    BeforeValidator(as_list, json_schema_input_type=ExportFormat | list[ExportFormat]),
]
USUAL_FORMATS: list[ExportFormat] = ["root", "uhi", "csv", "markdown", "latex"]


def short_for(key: str) -> BeforeValidator:
    """Lets a bare value stand for a mapping with only this key."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str | int | float) else value,
        json_schema_input_type=Any,
    )


def _checked_colour(colour: str) -> str:
    from matplotlib.colors import is_color_like

    if not is_color_like(colour):
        raise HepfitError(f"'{colour}' is no colour: try red or '#1f77b4'")
    return colour


Fraction = Annotated[float, Field(ge=0, le=1)]
Colour = Annotated[str, AfterValidator(_checked_colour)]
# `true` asks for a section with its defaults.
Switch = BeforeValidator(
    lambda value: ({} if value else None) if isinstance(value, bool) else value,
    json_schema_input_type=Any,
)
