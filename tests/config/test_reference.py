"""configuration.md ends in a reference made from the schema. Run this file to rewrite it."""

from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

from hepfit.analysis.registry import Config
from hepfit.config.annotations import Expected
from hepfit.config.json_schema import descriptions, json_schema

PAGE = Path(__file__).parents[2] / "docs/reference/configuration.md"
MARK = "<!-- The rest is written from the schema by: python tests/config/test_reference.py -->\n"
LIMITS = [
    "config.parsing:MAX_BYTES",
    "config.parsing:MAX_VALUES",
    "config.document:MAX_DEPTH",
    "config.loading:MAX_INCLUDES",
    "data.file_lists:_MAX_LIST_DEPTH",
    "expr.syntax:MAX_LENGTH",
    "expr.nodes:MAX_DEPTH",
    "expr.nodes:MAX_OPERATIONS",
    "expr.definitions:MAX_NESTED_DEFINITIONS",
    "core.arrays:WEIGHT_LIMIT",
    "data.readers.text_lines:MAX_BYTES",
    "data.readers.hdf5_file:_MAX_DEPTH",
    "core.histogram:MAX_BINS",
    "blocks.classifiers.studies.choices:MAX_BINS",
    "blocks.classifiers.studies.fraction_scans:MAX_SCAN_VALUES",
    "blocks.classifiers.studies.score_pairs:MAX_PAIR_POINTS",
    "regression.residual_sums:MAX_AGAINST_BINS",
    "fitting.against:MAX_FITS",
    "fitting.shapes.polynomials:MAX_DEGREE",
    "fitting.shapes.whole_numbers:_MOST_NUMBERS",
    "fitting.options:MAX_TOYS",
    "classify.multiclass.class_sums:MAX_CLASSES",
    "classify.scores.class_labels:MAX_LABELS",
    "classify.splits.part_sums:MAX_PARTS",
    "data.engine:MAX_WORKERS",
    "core.ordered_histogram:MAX_BINS",
    "core.ordered_histogram:MAX_BINS",
    "regression.residual_sums:CELLS_PER_BIN",
    "classify.metrics.confusion_matrix:MAX_SHOWN",
    "data.engine.sample_checks:MAX_FILES",
    "config.document:MAX_MISTAKES_SHOWN",
    "core.unique_names:MAX_NAME",
]
WORDS = {str: "text", int: "whole number", float: "number", bool: "true or false", Any: "any"}


def is_section(option):
    return isinstance(option, type) and issubclass(option, BaseModel)


def sections(expected, path=""):
    """Each mapping with fixed keys, after its key path."""
    for option in filter(is_section, expected.options):
        yield path, option
        for name in option.model_fields:
            yield from sections(Expected.of(option).below(name), f"{path}.{name}".lstrip("."))
    for key, suffix in [("", ".NAME"), (0, "[]")]:
        if (below := expected.below(key)).options:
            yield from sections(below, path + suffix)


def kind(expected):
    words = []
    for option in expected.options:
        origin, arguments = get_origin(option), get_args(option)
        if is_section(option):
            words.append("keys (below)")
        elif origin is Literal:
            words += [f"`{choice}`" for choice in arguments]
        elif origin in (dict, Mapping):
            words.append(f"{{NAME: {kind(Expected.of(arguments[1]))}}}")
        elif origin in (list, tuple):
            items = [*arguments, ...] if origin is list else arguments
            shown = ("..." if item is ... else kind(Expected.of(item)) for item in items)
            words.append(f"[{', '.join(shown)}]")
        elif option is str:
            words.append(next((m for m in ("expression", "label") if expected.allows(m)), "text"))
        elif option in WORDS:
            words.append(WORDS[option])
    return " or ".join(dict.fromkeys(words))


def written(value):
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(written, value))}]"
    return str(value).lower() if isinstance(value, bool) else str(value)


def default(field):
    if field.is_required():
        return "required"
    value = field.get_default(call_default_factory=True)
    return "" if isinstance(value, BaseModel) or value in (None, "", (), [], {}) else written(value)


def reference():
    lines, first_seen = [], {}
    for path, model in sections(Expected.of(Config)):
        lines += ["", f"{'###' if path.count('.') < 2 else '####'} {path or 'Top level'}", ""]
        if first_seen.setdefault(model, path) != path:
            lines.append(f"The keys of `{first_seen[model]}`.")
            continue
        lines += ["| Key | Value | Default | Meaning |", "|---|---|---|---|"]
        # Required keys first, then a section's own before those that it inherits.
        fields = sorted(
            model.model_fields.items(),
            key=lambda item: (not item[1].is_required(), item[0] not in model.__annotations__),
        )
        for name, field in ((field.alias or name, field) for name, field in fields):
            value = "paths" if name == "files" else kind(Expected.of(model).below(name))
            meaning = " ".join(descriptions(model)[name].replace("``", "`").split())
            cells = [f"`{name}`", value, default(field), meaning]
            lines.append("| " + " | ".join(cell.replace("|", r"\|") for cell in cells) + " |")
    return "\n".join(lines) + "\n"


def test_every_key_has_a_description():
    undescribed = [
        f"{path}.{name}"
        for path, model in sections(Expected.of(Config))
        for name, field in model.model_fields.items()
        if (field.alias or name) not in descriptions(model)
    ]
    assert undescribed == []


def test_editors_get_every_description():
    schema = json_schema(Config)
    forms = [
        form for one in (schema, *schema["$defs"].values()) for form in one.get("anyOf", [one])
    ]
    keys = [item for form in forms for item in form.get("properties", {}).items()]
    assert [key for key, own in keys if "description" not in own and "$ref" not in own] == []
    assert dict(keys)["signal_yield"]["description"].startswith("The signal expected")


def test_the_page_has_the_keys_of_the_schema():
    stored = PAGE.read_text(encoding="utf-8").partition(MARK)[2]
    assert stored == reference(), "run: python tests/config/test_reference.py"


def test_the_limits_page_has_the_limits_of_the_code():
    rows = [line.split(" | ") for line in PAGE.with_name("limits.md").read_text().splitlines()]
    stated = [row[1].rstrip(" |") for row in rows if row[1:] and row[1][0].isdigit()]
    in_code = [resolve_name(f"hepfit.{name}") for name in LIMITS]
    assert [float(text.replace(",", "")) for text in stated] == in_code


if __name__ == "__main__":
    introduction = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    PAGE.write_text(introduction + MARK + reference(), encoding="utf-8")
