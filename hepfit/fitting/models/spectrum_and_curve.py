"""The two uses of a model: a spectrum of entries, and a curve through points."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np

from hepfit.core.results import Floats
from hepfit.fitting.models.builder import Builder
from hepfit.fitting.models.domain import Domain
from hepfit.fitting.models.model import Model, evaluate, gradient
from hepfit.fitting.models.parts import OverBins, at_points
from hepfit.fitting.models.search_targets import CountsTarget, Measurements
from hepfit.fitting.models.spec import PartSpec, terms_of
from hepfit.fitting.models.starts import Start, find_starts
from hepfit.fitting.shapes.base import Limits
from hepfit.fitting.shapes.template import Template

NOTHING: Mapping[str, Any] = MappingProxyType({})


class Spectrum(Model):
    """Expected entries, for a histogram with these ``edges`` or, without, for unbinned values.

    ``given`` holds the values that the user started or fixed. Where a method takes ``steps``, they
    are those of central differences, for derivatives that have no closed form: 0 skips one.
    """

    def __init__(
        self,
        spec: Any,
        domain: Domain,
        edges: Floats | None = None,
        given: Mapping[str, float] = NOTHING,
    ) -> None:
        builder = Builder(domain, given)
        if edges is not None:
            edges = np.asarray(edges, dtype=np.float64)
            used = np.flatnonzero((edges[1:] > domain.low) & (edges[:-1] < domain.high))
            builder.edges = edges[used[0] : used[-1] + 2]
            widths = np.diff(builder.edges)
            # Loose enough for edges that were stored in single precision.
            if np.ptp(widths) < 1e-3 * widths.mean():
                builder.bin_width = float(widths.mean())
        super().__init__(builder.parts(terms_of(spec)), domain, builder.notes, builder.warnings)
        # By the name of its part, each template with the place of its yield.
        self.templates = {
            part.name: (part.shape, part.at.start)
            for part in self.parts
            if isinstance(part.shape, Template)
        }
        # Kept here for the costs, which are copied at every step of a toy study.
        self.template_layouts: dict[Any, Any] = {}

    def counts(self, theta: Floats, edges: Floats) -> Floats:
        """Expected entries between neighbouring edges, in the domain or outside it."""
        return evaluate(self.parts, OverBins(edges, self.domain), theta)

    def part_counts(self, theta: Floats, edges: Floats) -> dict[str, Floats]:
        """`counts` of each part."""
        return self._each(OverBins(edges, self.domain), theta)

    def counts_gradient(
        self, theta: Floats, edges: Floats, steps: Floats | None = None
    ) -> tuple[Floats, Floats]:
        """`counts`, and their derivatives, of shape (..., P, bins)."""
        return gradient(self.parts, OverBins(edges, self.domain), theta, steps)

    # A spectrum's values are the expected entries per unit of x.
    density, density_gradient = Model.values, Model.gradient

    def total(self, theta: Floats) -> Floats:
        """Expected entries in the domain."""
        return self.total_gradient(theta, np.zeros(len(self.names)))[0]

    def total_gradient(self, theta: Floats, steps: Floats | None = None) -> tuple[Floats, Floats]:
        """`total`, and its derivatives, of shape (..., P)."""
        theta = np.asarray(theta, dtype=np.float64)
        others = [part for part in self.parts if not part.has_yield]
        pieces, slopes = gradient(others, OverBins(self.domain.edges, self.domain), theta, steps)
        total = pieces[..., ::2].sum(axis=-1) + theta[..., self.is_yield].sum(axis=-1)
        return total, slopes[..., ::2].sum(axis=-1) + self.is_yield

    def template_shifts(self, theta: Floats, edges: Floats) -> dict[str, Floats]:
        """For each template, how `counts` move if each of its bins, a row each, moves by 1σ."""
        shifts = {}
        for name, (template, column) in self.templates.items():
            norm = template.integrals(self.domain.edges)[::2].sum()
            of_norm = template.integral_shifts(self.domain.edges)[:, ::2].sum(1, keepdims=True)
            own = template.integral_shifts(edges) - template.integrals(edges) * of_norm / norm
            shifts[name] = theta[column] / norm * own
        return shifts

    def starts(
        self,
        edges: Floats,
        counts: Floats,
        variances: Floats | None = None,
        given: Mapping[str, float] = NOTHING,
        limits: Limits = NOTHING,
    ) -> list[Start]:
        """Places to start a fit from, best first. Bins outside the domain are not looked at."""
        return find_starts(self, CountsTarget(self.domain, edges, counts, variances), given, limits)


class CurveModel(Model):
    """y(x), for points or efficiencies. x is an array, or a dict from names to arrays."""

    def __init__(
        self,
        spec: Any,
        x: Any,
        domain: Domain | None = None,
        efficiency: bool = False,
        given: Mapping[str, float] = NOTHING,
    ) -> None:
        self.variables = tuple(x) if isinstance(x, Mapping) else ("x",)
        if domain is None:
            first = x[self.variables[0]] if isinstance(x, Mapping) else x
            low, high = float(np.min(first)), float(np.max(first))
            domain = Domain.of(low, high if high > low else low + (abs(low) or 1.0))
        builder = Builder(domain, given, self.variables, curve=True, efficiency=efficiency)
        super().__init__(builder.parts(terms_of(spec)), domain, builder.notes, builder.warnings)

    def starts(
        self,
        x: Any,
        y: Floats,
        errors: Floats | None = None,
        given: Mapping[str, float] = NOTHING,
        limits: Limits = NOTHING,
    ) -> list[Start]:
        """Places to start a fit from, best first."""
        return find_starts(self, Measurements(at_points(x), y, errors), given, limits)


def parameter_names(spec: Any, variables: Sequence[str] | None = None) -> tuple[str, ...]:
    """A model's parameters, before there are data: a spectrum's, or a curve's in ``variables``."""
    terms = [_without_data(term) for term in terms_of(spec)]
    builder = Builder(Domain.of(0.1, 0.9), NOTHING, variables or ("x",), curve=bool(variables))
    return tuple(name for part in builder.parts(terms) for name in part.names)


def _without_data(term: PartSpec) -> PartSpec:
    """Shapes that are made from data have no parameters, like ``uniform``."""
    if term.shape in ("template", "kernel"):
        term = replace(term, shape="uniform", options={})
    acceptance = term.acceptance and _without_data(term.acceptance)
    return replace(term, terms=tuple(map(_without_data, term.terms)), acceptance=acceptance)
