"""What every block of the schema is built from."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Section(BaseModel):
    """A mapping of the config. Each field's docstring is its description in the JSON Schema."""

    model_config = ConfigDict(
        frozen=True,
        extra="forbid",
        defer_build=True,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
    )


def _as_text(value: Any) -> Any:
    return repr(int(value)) if isinstance(value, bool) else value


# Text in the expression language, and text drawn on a plot.
Expression = Annotated[str, BeforeValidator(_as_text), "expression"]
Label = Annotated[str, "label"]


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


# Lists, of which one item may be given alone.
Paths = Annotated[list[str], BeforeValidator(_as_list, json_schema_input_type=str | list[str])]
Conditions = Annotated[
    list[Expression], BeforeValidator(_as_list, json_schema_input_type=str | list[str])
]
ExportFormat = Literal["root", "uhi", "csv", "markdown", "latex", "hepdata"]
Formats = Annotated[
    list[ExportFormat],
    BeforeValidator(_as_list, json_schema_input_type=ExportFormat | list[ExportFormat]),
]
USUAL_FORMATS: list[ExportFormat] = ["root", "uhi", "csv", "markdown", "latex"]
