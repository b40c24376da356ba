"""Corrections from files and from Python, as functions for expressions."""

import inspect
import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import IO, Any, Self

from pydantic import ValidationError, model_validator
from pydantic.json_schema import SkipJsonSchema

from hepfit.core.errors import HepfitError, under
from hepfit.core.section import Section
from hepfit.data.corrections.correctionlib_file import from_correctionlib
from hepfit.data.corrections.luminosity_mask import from_ranges
from hepfit.data.file_lists import InFolder, find_file
from hepfit.data.readers.opening import format_of, with_stream
from hepfit.data.stored_objects import stored_bins
from hepfit.expr.calls import ExternalFunction, Input
from hepfit.expr.lookups import BinnedLookup
from hepfit.expr.syntax import quoted
from hepfit.expr.vocabulary import is_built_in


class StoredCorrection(Section):
    file: str | Path | None = None
    """A correctionlib file, a luminosity mask or a ROOT file; relative to the config."""
    name: str | None = None
    """Which correction, where there are several."""
    object: str | None = None
    """The TH1 or TH2 in a ROOT file."""
    clamp: bool = False
    """Beyond the edges of a histogram or a map, use the nearest bin. Otherwise that is an error."""
    function: SkipJsonSchema[Callable[..., Any] | None] = None
    """From Python: any function of arrays. A correction may be given as just this."""

    @model_validator(mode="before")
    @classmethod
    def _from_function(cls, stated: Any) -> Any:
        return {"function": stated} if callable(stated) else stated

    @model_validator(mode="after")
    def _has_one_origin(self) -> Self:
        origins = [key for key in ("file", "result", "function") if key in type(self).model_fields]
        if sum(getattr(self, key) is not None for key in origins) != 1:
            raise HepfitError(f"give one of {', '.join(origins[:-1])} and (in Python) function")
        return self

    def refuse_other_keys(self, kind: str, *keys: str) -> None:
        for key, field in type(self).model_fields.items():
            if key not in ("file", "result", *keys) and getattr(self, key) != field.default:
                raise HepfitError(f"{key} does not apply to {kind}", key=(key,))

    def load(self, folder: Path) -> ExternalFunction:
        if self.function is not None:
            self.refuse_other_keys("a function", "function")
            return ExternalFunction(_inputs_of(self.function), self.function, gives=None)
        path = find_file(str(self.file), folder)
        if self.object is not None:
            self.refuse_other_keys("a histogram", "object", "clamp")
            edges, values, errors = stored_bins(path, self.object)
            axes = dict(zip("xy", edges, strict=False))
            lookup = BinnedLookup.with_errors(axes, values, errors, self.clamp)
            return ExternalFunction(lookup.inputs, lookup)
        content = _json_in(path)
        if "schema_version" in content:
            self.refuse_other_keys("a correctionlib file", "name")
            return from_correctionlib(content, self.name, path)
        self.refuse_other_keys("a luminosity mask")
        return from_ranges(content, path)


def check_name(name: str) -> None:
    if is_built_in(name):
        raise HepfitError(f"'{name}' is a built-in function: give the correction another name")
    if not name.isidentifier() or quoted(name) != name:
        raise HepfitError(f"expressions cannot call '{name}': use letters, digits and _")


def loaded_corrections(stated: Mapping[str, Any]) -> dict[str, ExternalFunction]:
    """A sample's own corrections."""
    functions = {}
    for name, one in stated.items():
        keys, folder = (one.files, one.folder) if isinstance(one, InFolder) else (one, Path())
        with under("corrections", name):
            check_name(name)
            try:
                functions[name] = StoredCorrection.model_validate(keys).load(folder)
            except ValidationError:
                raise HepfitError(
                    f"correction '{name}' must be a function, or hold file (with name, object or "
                    "clamp as needed)"
                ) from None
    return functions


def _json_in(path: str) -> dict[str, Any]:
    import gzip
    import zlib

    def read(stream: IO[bytes]) -> bytes:
        if not path.endswith(".gz") and format_of(stream, path) == "ROOT":
            raise HepfitError(f"name the histogram in {path} with 'object'", key=("file",))
        return stream.read()

    raw = with_stream(path, read)
    try:
        content = json.loads(gzip.decompress(raw) if raw.startswith(b"\x1f\x8b") else raw)
    except (ValueError, OSError, EOFError, zlib.error, RecursionError) as error:
        raise HepfitError(f"{path} is not valid JSON: {error}", key=("file",)) from None
    if not isinstance(content, dict):
        raise HepfitError(
            f"{path} is neither a correctionlib file nor a luminosity mask", key=("file",)
        )
    return content


def _inputs_of(function: Callable[..., Any]) -> tuple[Input, ...] | None:
    """None where it takes any number of arguments, or does not say."""
    try:
        parameters = inspect.signature(function).parameters.values()
    except (TypeError, ValueError):
        return None
    if any(one.kind == one.VAR_POSITIONAL for one in parameters):
        return None
    placed = (one for one in parameters if one.kind <= one.POSITIONAL_OR_KEYWORD)
    return tuple(Input(one.name, "any", optional=one.default is not one.empty) for one in placed)
