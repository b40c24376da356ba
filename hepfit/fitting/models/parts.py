"""One term of a model's sum, with its normalisation and its derivatives."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hepfit.core.results import Floats
from hepfit.fitting.models.domain import Domain
from hepfit.fitting.shapes.base import Gradient, Shape
from hepfit.fitting.shapes.polynomials import Series

_RELATIVE_STEP = 1e-5
_STEP_TRIALS = 8
# Up to here a call's own cost dominates, so several parameters are moved in one call.
_VALUES_AT_ONCE = 2**13


@dataclass(frozen=True)
class AtPoints:
    """Asks for values at x: an array, or a dict of arrays for several variables."""

    x: Any
    size: int
    tiles = None

    def of(self, shape: Shape, parameters: list[Floats]) -> Floats:
        return shape.density(self.x, *parameters)

    def gradient_of(self, shape: Shape, parameters: list[Floats]) -> Gradient | None:
        return shape.density_gradient(self.x, *parameters)


def at_points(x: Any) -> AtPoints:
    named = x if isinstance(x, Mapping) else {"x": x}
    arrays = {name: np.atleast_1d(np.asarray(v, dtype=np.float64)) for name, v in named.items()}
    first = next(iter(arrays.values()))
    return AtPoints(arrays if len(arrays) > 1 else first, first.shape[-1])


class OverBins:
    """Asks for integrals between edges."""

    def __init__(self, edges: Floats, domain: Domain) -> None:
        self.edges = np.asarray(edges, dtype=np.float64)
        self.size = len(self.edges) - 1
        self.tiles = domain.tiled_by(self.edges)

    def of(self, shape: Shape, parameters: list[Floats]) -> Floats:
        return shape.integrals(self.edges, *parameters)

    def gradient_of(self, shape: Shape, parameters: list[Floats]) -> Gradient | None:
        return shape.integrals_gradient(self.edges, *parameters)


Where = AtPoints | OverBins


def columns(values: Floats) -> list[Floats]:
    """(..., P) as P arrays of shape (..., 1)."""
    return [values[..., i : i + 1] for i in range(values.shape[-1])]


class Part:
    """``yield`` times a shape normalised over the domain, or ``factor`` times a `Function`.

    ``values`` are this part's own parameters, of shape (..., p): the model's ``theta[..., at]``.
    """

    def __init__(
        self, name: str, label: str, shape: Shape, domain: Domain, first: int, factor: float = 1.0
    ) -> None:
        self.name, self.label, self.shape, self.factor = name, label, shape, factor
        self.has_yield = shape.has_yield
        own = ("yield",) * self.has_yield + tuple(shape.parameters)
        self.names = tuple(f"{name}.{parameter}" if name else parameter for parameter in own)
        self.held = {self.names[own.index(p)]: value for p, value in shape.held.items()}
        self.at = slice(first, first + len(own))
        linear = ("yield",) if self.has_yield else shape.linear
        self.linear = np.array([parameter in linear for parameter in own], dtype=bool)
        limits = shape.limits()
        self.limits = np.array([limits.get(p, (-np.inf, np.inf)) for p in own]).reshape(-1, 2)
        self._whole = OverBins(domain.edges, domain)

    @property
    def basis(self) -> Any:
        """What the coefficients of a polynomial refer to; None for other shapes."""
        series = getattr(self.shape, "series", self.shape)
        if not isinstance(series, Series):
            return None
        origin = getattr(series, "origin", None)
        return type(series), (series.low, series.high) if origin is None else origin

    def leaves(self) -> Iterator[tuple[Shape, slice]]:
        """The simple shapes in this part, each with its place among the model's parameters."""
        return self.shape.leaves(self.at.start + self.has_yield)

    def shape_parameters(self, values: Floats) -> list[Floats]:
        return columns(values)[self.has_yield :]

    def scales(self, values: Floats) -> Floats:
        """For each parameter, a change that alters the part markedly."""
        scales = np.where(values == 0, 1.0, np.abs(values))
        for i, scale in enumerate(self.shape.scales(*self.shape_parameters(values))):
            scales[..., i + self.has_yield, None] = scale
        return scales

    def evaluate(self, where: Where, values: Floats) -> Floats:
        if not self.has_yield:
            raw = where.of(self.shape, columns(values))
            return np.broadcast_to(raw * self.factor, (*values.shape[:-1], where.size))
        parameters = self.shape_parameters(values)
        raw = np.broadcast_to(where.of(self.shape, parameters), (*values.shape[:-1], where.size))
        if where.tiles is None:
            norm = _inside(self._whole, self._whole.of(self.shape, parameters))
        else:
            norm = _inside(where, raw)
        return raw * (values[..., :1] / norm)

    def gradient(self, where: Where, values: Floats, steps: Floats | None, out: Floats) -> Floats:
        """`evaluate`, with the derivatives written to ``out``, of shape (..., p, n).

        ``steps`` are those of central differences: 0 to skip a parameter, NaN to find one.
        """
        parameters = self.shape_parameters(values)
        exact = where.gradient_of(self.shape, parameters)
        if exact is not None and not self.has_yield:
            for i, derivative in enumerate(exact[1]):
                out[..., i, :] = derivative * self.factor
            return np.broadcast_to(exact[0] * self.factor, (*values.shape[:-1], where.size))
        whole, exact_whole = where, exact
        if exact is not None and where.tiles is None:
            whole, exact_whole = self._whole, self._whole.gradient_of(self.shape, parameters)
        if exact is None or exact_whole is None:
            return self._differences(where, values, steps, out)
        inverse = 1 / _inside(whole, exact_whole[0])
        out[..., 0, :] = exact[0] * inverse
        result = out[..., 0, :] * values[..., :1]
        for i, (here, overall) in enumerate(zip(exact[1], exact_whole[1], strict=True), start=1):
            np.multiply(here, values[..., :1] * inverse, out=out[..., i, :])
            out[..., i, :] -= result * (_inside(whole, overall) * inverse)
        return result

    def _differences(
        self, where: Where, values: Floats, steps: Floats | None, out: Floats
    ) -> Floats:
        if self.has_yield:
            unit = values.copy()
            unit[..., 0] = 1.0
            out[..., 0, :] = self.evaluate(where, unit)
            result = out[..., 0, :] * values[..., :1]
        else:
            result = self.evaluate(where, values)
        steps = np.broadcast_to(np.nan if steps is None else steps, values.shape)
        unknown = np.isnan(steps)
        if unknown.any():
            steps = np.where(unknown, _RELATIVE_STEP * self.scales(values), steps)
        out[..., self.has_yield :, :] = 0.0
        wanted = [i for i in range(self.has_yield, values.shape[-1]) if steps[..., i].any()]
        together = max(_VALUES_AT_ONCE // max(result.size, 1), 1)
        for start in range(0, len(wanted), together):
            chosen = wanted[start : start + together]
            adapts = np.array([unknown[..., i].any() for i in chosen])
            out[..., chosen, :] = self._slopes(where, values, chosen, steps, result, adapts)
        return result

    def _slopes(
        self,
        where: Where,
        values: Floats,
        chosen: list[int],
        steps: Floats,
        centre: Floats,
        adapts: NDArray[np.bool_],
    ) -> Floats:
        """Central differences. A formula's parameter has no known scale, so the step adapts."""
        own, step, limits = values[..., chosen], steps[..., chosen], self.limits[chosen].T
        is_moved = np.equal.outer(chosen, np.arange(values.shape[-1]))
        centre = centre[..., None, :]
        # Within limits the scale is known, and a longer step would only invent an effect.
        may_grow = np.broadcast_to(np.isinf(limits).any(0) & adapts, step.shape)
        for trial in range(_STEP_TRIALS):
            step = np.maximum(step, 4 * np.spacing(np.abs(own)))
            both = np.stack([own + step, own - step])
            moved = np.clip(both, *limits)
            rows = np.where(is_moved, moved[..., None], values[..., None, :])
            up, down = self.evaluate(where, rows)
            if not adapts.any():
                break
            change, bend = np.abs(up - down).sum(-1), np.abs(up + down - 2 * centre).sum(-1)
            size = np.abs(centre).sum(-1)
            central = (moved == both).all(axis=0)
            straight = (bend <= 3e-4 * change + 1e-11 * size) & np.isfinite(change)
            too_long = adapts & central & ~straight & np.isfinite(size)
            may_grow = may_grow & ~too_long & (trial < 3)
            too_short = may_grow & (change < 1e-9 * size)
            if not (too_long | too_short).any():
                break
            # A parameter that is 0 but for rounding gets the step that 0 would get.
            step = np.where(too_short & (change == 0), np.maximum(step, 1e-8), step)
            step = step * np.where(too_long, 0.01, np.where(too_short, 1000.0, 1.0))
        return np.asarray((up - down) / (moved[0] - moved[1])[..., None])


def _inside(bins: Where, integrals: Floats) -> Floats:
    """The sum over the bins that make up the domain; the others may even be NaN."""
    assert bins.tiles is not None
    return np.asarray(np.sum(integrals, axis=-1, keepdims=True, where=bins.tiles))
