"""The config's JSON Schema, for editors."""

import ast
import inspect
import sys
from functools import cache
from itertools import pairwise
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
        for key, text in descriptions(schema["cls"]).items():
            if key in full["properties"]:  # one that only Python can give is not
                full["properties"][key]["description"] = text
        has_short_form = schema["schema"]["type"] == "function-before"
        return {"anyOf": [full, _SHORT_FORM]} if has_short_form else full

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def descriptions(model: type[BaseModel]) -> dict[str, str]:
    """By key: what its ``Field`` states, or else its docstring."""
    docstrings = _docstrings(model)
    return {
        field.alias or name: text
        for name, field in model.model_fields.items()
        if (text := field.description or docstrings.get(name))
    }


@cache
def _docstrings(model: type) -> dict[str, str]:
    """By field. Pydantic's own option reads them on import, which slows down every command."""
    bodies = (
        node.body
        for owner in reversed(model.__mro__)
        if owner.__module__.startswith("hepfit.")
        for node in ast.parse(inspect.getsource(sys.modules[owner.__module__])).body
        if isinstance(node, ast.ClassDef) and node.name == owner.__name__
    )
    found = {}
    for body in bodies:
        for pair in pairwise(body):
            match pair:
                case ast.AnnAssign(ast.Name(name)), ast.Expr(ast.Constant(str(text))):
                    found[name] = inspect.cleandoc(text)
    return found


def json_schema(model: type[BaseModel]) -> dict[str, Any]:
    schema = model.model_json_schema(schema_generator=_Generator)
    return {"$schema": _Generator.schema_dialect, **schema, "title": "hepfit config"}
