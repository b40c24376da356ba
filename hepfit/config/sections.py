"""What every block of the schema is built from."""

from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from hepfit.core.section import Expression as Expression
from hepfit.core.section import Label as Label
from hepfit.core.section import Section as Section
from hepfit.core.section import Texts as Texts
from hepfit.core.section import as_list as as_list
from hepfit.plot.canvas.style import Colour as Colour

# Lists, of which one item may be given alone.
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


Fraction = Annotated[float, Field(ge=0, le=1)]
# `true` asks for a section with its defaults.
Switch = BeforeValidator(
    lambda value: ({} if value else None) if isinstance(value, bool) else value,
    json_schema_input_type=Any,
)
