"""From the stated parts of a model to their shapes."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError, suggest
from hepfit.fitting.models.custom import Custom, FormulaShape, PythonShape
from hepfit.fitting.models.domain import Domain
from hepfit.fitting.models.parts import Part
from hepfit.fitting.models.probing import Probe
from hepfit.fitting.models.spec import PartSpec, check_options, inside, located
from hepfit.fitting.shapes.base import Function, Shape
from hepfit.fitting.shapes.catalogue import shape_class, shape_names
from hepfit.fitting.shapes.composite import BinnedAcceptance, Product, Sum
from hepfit.fitting.shapes.convolution import smeared


@dataclass
class Builder:
    """Makes parts for one use, and collects what the user should know about their reading.

    ``curve`` is for points and efficiencies. Otherwise formulas give entries per ``bin_width``,
    or per unit of x if that is None. ``in_part`` is for the pieces of a part, which have no
    height of their own. The fractions of a sum are those within ``area``, or else the domain.
    """

    domain: Domain
    given: Mapping[str, float]
    variables: Sequence[str] = ("x",)
    curve: bool = False
    efficiency: bool = False
    bin_width: float | None = None
    edges: Any = None
    in_part: bool = False
    area: tuple[float, ...] = ()
    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)

    def parts(self, terms: Sequence[PartSpec]) -> list[Part]:
        parts: list[Part] = []
        for term in terms:
            with located(term.name):
                label, shape = self._composed(term)
            is_formula = isinstance(next(shape.leaves())[0], Custom)
            factor = 1 / self.bin_width if self.bin_width and is_formula else 1.0
            first = parts[-1].at.stop if parts else 0
            parts.append(Part(term.name, label, shape, self.domain, first, factor))
        return parts

    def _composed(self, term: PartSpec) -> tuple[str, Shape]:
        # A smeared template need not have the bins of the data.
        builder = replace(self, edges=None) if term.resolution else self
        if term.terms:
            label, shape = builder._sum(term)
        else:
            label, shape = builder._custom(term) if term.shape is None else builder._shape(term)
        if (term.resolution or term.acceptance) and len(self.variables) > 1:
            raise HepfitError("a resolution or an acceptance needs a model in one variable")
        if term.resolution:
            with inside("resolution"):
                name, resolution = self._resolution(_within(term, term.resolution))
            label, shape = f"{label} ⊗ {name}", smeared(shape, resolution)
            if shape.note:
                self.notes.append(f"'{term.name or label}' {shape.note}")
        if term.acceptance:
            with inside("acceptance"):
                name, acceptance = self._acceptance(_within(term, term.acceptance))
            label, shape = f"{label} × {name}", Product(shape, acceptance)
        return label, shape

    def _sum(self, term: PartSpec) -> tuple[str, Shape]:
        if len(term.terms) == 1:
            return self._composed(replace(term.terms[0], name=term.name))
        builder, labels, shapes = replace(self, curve=False, in_part=True), [], {}
        for piece in term.terms:
            with inside(piece.name):
                label, shapes[piece.name] = builder._composed(_within(term, piece))
            labels.append(label)
        alike = len(set(labels)) == 1 and not any(piece.options for piece in term.terms)
        ends = np.array(self.area or self.domain.ends)
        return f"({' + '.join(labels)})", Sum(shapes, ends, alike)

    def _resolution(self, term: PartSpec) -> tuple[str, Shape]:
        if term.formula:
            word = str(term.formula)
            hint = suggest(word, shape_names()) if word.isidentifier() else ""
            raise HepfitError(f"it must be a peak of the catalogue, not a formula{hint}")
        span = self.domain.high - self.domain.low
        around_zero = Domain.of(-span / 2, span / 2)
        builder = Builder(around_zero, self.given, in_part=True, area=(-1e6 * span, 1e6 * span))
        label, shape = builder._composed(term)
        if not all(leaf.is_peak for leaf, _ in shape.leaves()):
            raise HepfitError(f"it must be a peak, such as gauss or crystal_ball, not '{label}'")
        return label, shape

    def _acceptance(self, term: PartSpec) -> tuple[str, Shape]:
        if term.shape == "template" and "histogram" in term.options:
            return "histogram", BinnedAcceptance(
                self.domain.low, self.domain.high, term.options["histogram"]
            )
        return replace(self, curve=False, edges=None, in_part=True)._composed(term)

    def _shape(self, term: PartSpec) -> tuple[str, Shape]:
        assert term.shape is not None
        kind = shape_class(term.shape) if isinstance(term.shape, str) else term.shape
        label = term.shape if isinstance(term.shape, str) else kind.__name__
        if len(self.variables) > 1:
            raise HepfitError(f"'{label}' is a shape in one variable; several need a formula")
        accepted = dict(list(inspect.signature(kind).parameters.items())[2:])
        check_options(label, term.options, list(accepted))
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
        check_options("a formula", term.options, ["normalise"])
        normalise = term.options.get("normalise")
        if not isinstance(normalise, bool | None):
            raise HepfitError(f"normalise is true or false, not {normalise!r}", key=("normalise",))
        prefix = f"{term.name}." if term.name else ""
        own = {p: self.given[prefix + p] for p in custom.parameters if prefix + p in self.given}
        with np.errstate(all="ignore"):
            custom.find_magnitudes(own)
        probe = Probe(custom, own)
        if self.in_part:
            if probe.sets_its_height():
                raise HepfitError(
                    f"'{custom.label}' sets its own height, but the part's yield already does "
                    "that: leave out the factor"
                )
            custom.has_yield = True
            return custom.label, custom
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


def _within(part: PartSpec, piece: PartSpec) -> PartSpec:
    """The piece under the name that prefixes its parameters."""
    return replace(piece, name=f"{part.name}.{piece.name}" if part.name else piece.name)
