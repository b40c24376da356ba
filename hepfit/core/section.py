"""A mapping of a config, and the kinds of text in it."""

from typing import Annotated, Any

from pydantic import BaseModel, BeforeValidator, ConfigDict


class Section(BaseModel):
    """A mapping of the config. Each field's docstring is its description in the JSON Schema."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", defer_build=True, coerce_numbers_to_str=True
    )


def _as_text(value: Any) -> Any:
    return repr(int(value)) if isinstance(value, bool) else value


# Text in the expression language, and text drawn on a plot.
Expression = Annotated[str, BeforeValidator(_as_text), "expression"]
Label = Annotated[str, "label"]


def as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


# A list, of which one item may be given alone.
Texts = Annotated[list[str], BeforeValidator(as_list, json_schema_input_type=str | list[str])]
