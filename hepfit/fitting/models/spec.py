"""The user's words for a model, as the parts that they state."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError, KeyPath, suggest, under
from hepfit.fitting.shapes.base import Shape
from hepfit.fitting.shapes.catalogue import is_shape

FACTORS = ("resolution", "acceptance")
_WITH_DEGREE = re.compile(r"(\w+)\s*\(\s*([-+.\d]+)\s*\)")


@dataclass(frozen=True)
class PartSpec:
    """One part as the user stated it.

    It is a shape's name or class, a formula or function, or the sum of other ``terms``. That is
    smeared by the ``resolution``, and then multiplied by the ``acceptance``.
    """

    name: str
    shape: str | type[Shape] | None = None
    formula: str | Callable[..., Any] = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    terms: "tuple[PartSpec, ...]" = ()
    resolution: "PartSpec | None" = None
    acceptance: "PartSpec | None" = None


def terms_of(spec: Any) -> list[PartSpec]:
    """The parts of a model. One that stands alone has no name."""
    if not isinstance(spec, Mapping) or spec.keys() & {"shape", "formula"}:
        with located(""):
            return [_term("", spec)]
    with located(""):
        if not spec:
            raise HepfitError("the model has no parts")
    return list(_summed(spec, located))


def _summed(
    spec: Mapping[Any, Any], place: Callable[[Any], AbstractContextManager[None]]
) -> Iterator[PartSpec]:
    for name, part in spec.items():
        with place(name):
            if not (isinstance(name, str) and name.isidentifier()):
                raise HepfitError("a part's name must be one word, and not begin with a digit")
            term = _term(name, part)
        yield term


def _with_options(name: str, options: dict[str, Any]) -> PartSpec:
    if not options.keys() & {"shape", "formula"}:
        are_parts = all(
            isinstance(v, str | Mapping | tuple) or callable(v) for v in options.values()
        )
        if len(options) < 2 or not are_parts or options.keys() & {*FACTORS, "histogram"}:
            raise HepfitError("a part with options needs either `shape` or `formula`")
        return PartSpec(name, terms=tuple(_summed(options, inside)))
    if options.keys() >= {"shape", "formula"}:
        raise HepfitError("a part with options needs either `shape` or `formula`")
    factors: dict[str, Any] = {}
    for key in FACTORS:
        if (factor := options.pop(key, None)) is not None:
            with inside(key):
                factors[key] = _term(key, factor)
    if "formula" in options:
        formula = options.pop("formula")
        if not (isinstance(formula, str) or callable(formula)):
            raise HepfitError(f"a formula is text or a function, not {formula!r}")
        return PartSpec(name, formula=formula, options=options, **factors)
    shape = options.pop("shape")
    if not (isinstance(shape, str | Mapping) or _is_shape_class(shape) or is_histogram(shape)):
        raise HepfitError(f"`shape` must be the name of a shape, not {shape!r}", key=("shape",))
    with under("shape"):
        stated = _term(name, shape)
    if isinstance(shape, Mapping):
        check_options("a model inside `shape`", options, ())
        return PartSpec(name, terms=(stated,), **factors)
    return PartSpec(name, stated.shape or shape, options={**stated.options, **options}, **factors)


def _term(name: str, spec: Any) -> PartSpec:
    if isinstance(spec, Mapping):
        return _with_options(name, dict(spec))
    if isinstance(spec, str):
        if is_shape(spec.strip()):
            return PartSpec(name, spec.strip())
        call = _WITH_DEGREE.fullmatch(spec.strip())
        if call and is_shape(call[1]) and call[1] != "landau":  # landau(0) is ROOT's
            return PartSpec(
                name, call[1], options={"degree": int(call[2]) if call[2].isdigit() else call[2]}
            )
        return PartSpec(name, formula=spec)
    if _is_shape_class(spec):
        return PartSpec(name, spec)
    if is_histogram(spec):
        return PartSpec(name, "template", options={"histogram": spec})
    if callable(spec):
        return PartSpec(name, formula=spec)
    raise HepfitError(
        "a model is a shape's name, a formula, a function, or a mapping from names to these; "
        f"not {spec!r}"
    )


def _is_shape_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Shape)


def is_histogram(value: Any) -> bool:
    return hasattr(value, "variances") or (isinstance(value, tuple) and np.ndim(value[:1]) == 2)


@contextmanager
def inside(key: Any) -> Iterator[None]:
    """Errors name the piece of a part that they are about."""
    try:
        yield
    except HepfitError as error:
        raise HepfitError(
            f"{key}: {error}", key=(key, *error.key), subject=error.subject
        ) from error.__cause__


@contextmanager
def located(name: Any) -> Iterator[None]:
    """Errors name the part that they are about."""
    try:
        yield
    except HepfitError as error:
        key: KeyPath = ("model", name) if name else ("model",)
        message = f"model part '{name}': {error}" if name else str(error)
        raise HepfitError(message, key=key + error.key, subject=error.subject) from error.__cause__


def check_options(label: str, options: Mapping[str, Any], accepted: Sequence[str]) -> None:
    for name in options:
        if name not in accepted:
            close = get_close_matches(str(name), FACTORS)
            hint = suggest(str(name), [*accepted, *close])
            hint = hint or "; starts and limits go under `parameters`"
            raise HepfitError(f"{label} has no option '{name}'{hint}", key=(name,))
