"""From the user's words for a model to its parts."""

import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError, KeyPath, suggest
from hepfit.fitting.models.custom import Custom, FormulaShape, PythonShape
from hepfit.fitting.models.domain import Domain
from hepfit.fitting.models.parts import Part
from hepfit.fitting.models.probing import Probe
from hepfit.fitting.shapes.base import Function, Shape
from hepfit.fitting.shapes.catalogue import shape_class, shape_names

_WITH_DEGREE = re.compile(r"(\w+)\s*\(\s*([-+.\d]+)\s*\)")


@dataclass(frozen=True)
class PartSpec:
    """One part as the user stated it: a shape's name or class, or else a formula or function."""

    name: str
    shape: str | type[Shape] | None = None
    formula: str | Callable[..., Any] = ""
    options: Mapping[str, Any] = field(default_factory=dict)


def terms_of(spec: Any) -> list[PartSpec]:
    """The parts of a model. One that stands alone has no name."""
    if not isinstance(spec, Mapping) or spec.keys() & {"shape", "formula"}:
        with _located(""):
            return [_term("", spec)]
    if not spec:
        raise HepfitError("the model has no parts", key=("model",))
    terms = []
    for name, part in spec.items():
        with _located(name):
            if not (isinstance(name, str) and name.isidentifier()):
                raise HepfitError("a part's name must be one word, and not begin with a digit")
            terms.append(_term(name, part))
    return terms


def _term(name: str, spec: Any) -> PartSpec:
    if isinstance(spec, Mapping):
        options = dict(spec)
        if ("shape" in options) == ("formula" in options):
            raise HepfitError("a part with options needs either `shape` or `formula`")
        if "formula" in options:
            formula = options.pop("formula")
            if not (isinstance(formula, str) or callable(formula)):
                raise HepfitError(f"a formula is text or a function, not {formula!r}")
            return PartSpec(name, formula=formula, options=options)
        shape = options.pop("shape")
        if isinstance(shape, str):
            stated = _term(name, shape)
            return PartSpec(name, stated.shape or shape, options={**stated.options, **options})
        if not _is_shape_class(shape):
            raise HepfitError(f"`shape` must be the name of a shape, not {shape!r}", key=("shape",))
        return PartSpec(name, shape, options=options)
    if isinstance(spec, str):
        if spec.strip() in shape_names():
            return PartSpec(name, spec.strip())
        if (call := _WITH_DEGREE.fullmatch(spec.strip())) and call[1] in shape_names():
            return PartSpec(
                name, call[1], options={"degree": int(call[2]) if call[2].isdigit() else call[2]}
            )
        return PartSpec(name, formula=spec)
    if _is_shape_class(spec):
        return PartSpec(name, spec)
    if hasattr(spec, "variances") or (isinstance(spec, tuple) and np.ndim(spec[:1]) == 2):
        return PartSpec(name, "template", options={"histogram": spec})
    if callable(spec):
        return PartSpec(name, formula=spec)
    raise HepfitError(
        "a model is a shape's name, a formula, a function, or a mapping from names to these; "
        f"not {spec!r}"
    )


def _is_shape_class(value: Any) -> bool:
    return isinstance(value, type) and issubclass(value, Shape)


@contextmanager
def _located(name: Any) -> Iterator[None]:
    """Errors name the part that they are about."""
    try:
        yield
    except HepfitError as error:
        key: KeyPath = ("model", name) if name else ("model",)
        message = f"model part '{name}': {error}" if name else str(error)
        raise HepfitError(message, key=key + error.key, subject=error.subject) from error.__cause__


@dataclass
class Builder:
    """Makes parts for one use, and collects what the user should know about their reading.

    ``curve`` is for points and efficiencies. Otherwise formulas give entries per ``bin_width``,
    or per unit of x if that is None.
    """

    domain: Domain
    given: Mapping[str, float]
    variables: Sequence[str] = ("x",)
    curve: bool = False
    efficiency: bool = False
    bin_width: float | None = None
    edges: Any = None
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def parts(self, terms: Sequence[PartSpec]) -> list[Part]:
        parts: list[Part] = []
        for term in terms:
            with _located(term.name):
                label, shape = self._custom(term) if term.shape is None else self._shape(term)
            factor = 1 / self.bin_width if self.bin_width and isinstance(shape, Custom) else 1.0
            first = parts[-1].at.stop if parts else 0
            parts.append(Part(term.name, label, shape, self.domain, first, factor))
        return parts

    def _shape(self, term: PartSpec) -> tuple[str, Shape]:
        assert term.shape is not None
        kind = shape_class(term.shape) if isinstance(term.shape, str) else term.shape
        label = term.shape if isinstance(term.shape, str) else kind.__name__
        if len(self.variables) > 1:
            raise HepfitError(f"'{label}' is a shape in one variable; several need a formula")
        accepted = dict(list(inspect.signature(kind).parameters.items())[2:])
        _check_options(label, term.options, list(accepted))
        for name, option in accepted.items():
            if option.default is option.empty and name not in term.options:
                raise HepfitError(f"'{label}' needs its option: {{shape: {label}, {name}: ...}}")
        try:
            shape = kind(self.domain.low, self.domain.high, **term.options)
            if self.edges is not None:
                shape.check_bins(self.edges)
        except HepfitError as error:
            raise HepfitError(f"{label}: {error}", key=error.key) from None
        if "degree" in accepted:
            label += f"({term.options.get('degree', accepted['degree'].default)})"
        if self.curve:
            shape = shape.as_curve(self.efficiency) or shape
        if isinstance(shape, Function):
            self.warnings += shape.warnings
        elif self.curve:
            self.notes.append(f"the yield of '{term.name or label}' is its area over the fit range")
        if shape.note:
            self.notes.append(f"'{term.name or label}' {shape.note}")
        return label, shape

    def _custom(self, term: PartSpec) -> tuple[str, Shape]:
        low, high = self.domain.low, self.domain.high
        custom: Custom
        if isinstance(term.formula, str):
            custom = FormulaShape(low, high, self.variables, term.formula)
        else:
            custom = PythonShape(low, high, self.variables, term.formula)
        _check_options("a formula", term.options, ["normalise"])
        normalise = term.options.get("normalise")
        if not isinstance(normalise, bool | None):
            raise HepfitError(f"normalise is true or false, not {normalise!r}", key=("normalise",))
        prefix = f"{term.name}." if term.name else ""
        own = {p: self.given[prefix + p] for p in custom.parameters if prefix + p in self.given}
        probe = Probe(custom, own)
        custom.linear = probe.linear()
        subject = f"'{term.name or custom.label}'"
        if normalise is None and not self.curve:
            normalise = self._needs_yield(probe, subject, prefix)
        if not normalise:
            if not self.curve:
                unit = f"bin of width {self.bin_width:g}" if self.bin_width else "unit of x"
                self.notes.append(f"{subject} gives entries per {unit}")
            return custom.label, custom
        if "yield" in custom.parameters or len(self.variables) > 1:
            raise HepfitError("a formula with a `yield` or several variables cannot be normalised")
        custom.has_yield, custom.linear = True, ()
        self.notes.append(f"{subject} is normalised over the fit range, to {prefix}yield entries")
        return custom.label, custom

    def _needs_yield(self, probe: Probe, subject: str, prefix: str) -> bool:
        if "yield" in probe.shape.parameters:
            return False
        sets_height = probe.sets_its_height()
        choice = "{formula: ..., normalise: true} or false"
        if sets_height is None:
            raise HepfitError(
                f"{subject} is zero or not finite wherever it was tried: give its parameters "
                f"start values, or say whether it needs a yield with {choice}"
            )
        # 100 + a*exp(-x) may mean what it says, while 1 + a*x^2 is surely a shape.
        if not sets_height and probe.shape.linear:
            self.warnings.append(
                f"no parameter sets the overall height of {subject}, so it was normalised and "
                f"given {prefix}yield, and {', '.join(probe.shape.linear)} only set its shape; "
                f"choose with {choice}"
            )
        return not sets_height


def _check_options(label: str, options: Mapping[str, Any], accepted: Sequence[str]) -> None:
    for name in options:
        if name not in accepted:
            hint = suggest(str(name), accepted) or "; starts and limits go under `parameters`"
            raise HepfitError(f"{label} has no option '{name}'{hint}", key=(name,))
