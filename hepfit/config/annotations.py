"""Following a key path through the type annotations of the schema or of the results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from types import UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import BaseModel

from hepfit.core.errors import KeyPath


@dataclass(frozen=True)
class Expected:
    """All that may stand at one place: types, and markers such as "label". Empty if unknown."""

    options: tuple[Any, ...]

    @classmethod
    def of(cls, *annotations: Any) -> "Expected":
        return cls(tuple(option for item in annotations for option in _flattened(item)))

    def allows(self, *kinds: Any) -> bool:
        return any(option == kind for option in self.options for kind in kinds)

    def fields(self) -> dict[str, list[Any]]:
        """The fixed keys that may come next, with their annotations."""
        found: dict[str, list[Any]] = {}
        for option in self.options:
            if isinstance(option, type) and issubclass(option, BaseModel):
                for name, field in option.model_fields.items():
                    found.setdefault(field.alias or name, []).append(field.rebuild_annotation())
                for name, computed in option.model_computed_fields.items():
                    found.setdefault(name, []).append(computed.return_type)
        return found

    def below(self, key: str | int) -> "Expected":
        if isinstance(key, str) and key in (fields := self.fields()):
            return Expected.of(*fields[key])
        inner: list[Any] = []
        for option in self.options:
            origin, arguments = get_origin(option), get_args(option)
            if origin in (dict, Mapping):
                inner += arguments[1:] if isinstance(key, str) else []
            elif origin in (list, tuple) and isinstance(key, int):
                inner += [argument for argument in arguments if argument is not ...]
        return Expected.of(*inner)

    def at(self, path: KeyPath) -> "Expected":
        return self.below(path[0]).at(path[1:]) if path else self


def _flattened(annotation: Any) -> Iterator[Any]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from _flattened(arguments[0])
        yield from (marker for marker in arguments[1:] if isinstance(marker, str))
    elif origin in (Union, UnionType):
        for argument in arguments:
            yield from _flattened(argument)
    else:
        yield annotation
