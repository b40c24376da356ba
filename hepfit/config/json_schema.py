"""The config's JSON Schema, for editors."""

from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

# Where a validator reads a value before the schema does, a short form may stand for the full one.
_SHORT_FORM = {"not": {"type": "object"}}


class _Generator(GenerateJsonSchema):
    def str_schema(self, schema: Any) -> JsonSchemaValue:
        # `weight: 2` and `sample: 2018` are numbers to YAML, and text to hepfit.
        return super().str_schema(schema) | {"type": ["string", "number"]}

    def function_before_schema(self, schema: Any) -> JsonSchemaValue:
        stated = schema.get("json_schema_input_schema", {}).get("type")
        if stated not in (None, "any") or schema["schema"]["type"] == "model-fields":
            return super().function_before_schema(schema)
        return {"anyOf": [self.generate_inner(schema["schema"]), {} if stated else _SHORT_FORM]}

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        full = super().model_schema(schema)
        has_short_form = schema["schema"]["type"] == "function-before"
        return {"anyOf": [full, _SHORT_FORM]} if has_short_form else full

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def json_schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(schema_generator=_Generator)
    return {"$schema": _Generator.schema_dialect, **schema, "title": "hepfit config"}
