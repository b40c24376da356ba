"""Smooth shapes from a sample: a kernel estimate, and a curve through a histogram's bins."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import ndtr

from hepfit.core.arrays import as_floats, finite_weights, flat_arrays
from hepfit.core.errors import HepfitError
from hepfit.core.histogram import as_histogram
from hepfit.core.results import Floats
from hepfit.fitting.shapes.base import Hint, Shape, Starts
from hepfit.fitting.shapes.shape_options import number

_CELLS = 1000


class Kernel(Shape):
    """Cranmer's adaptive kernel estimate, as RooKeysPdf (Comput. Phys. Commun. 136 (2001) 198).

    Each entry becomes a Gaussian, which is the wider the fewer entries lie near it.
    """

    def __init__(
        self,
        low: float,
        high: float,
        *,
        histogram: Any = None,
        values: Any = None,
        weight: Any = None,
        smoothing: float = 1.0,
        mirror: bool = True,
    ) -> None:
        super().__init__(low, high)
        if (histogram is None) == (values is None) or (values is None and weight is not None):
            raise HepfitError("give it either a `histogram`, or `values` with their `weight`")
        if not isinstance(mirror, bool):
            raise HepfitError(f"mirror is true or false, not {mirror!r}", key=("mirror",))
        smoothing = number(smoothing, "smoothing", above=0.0)
        cells = self._of_histogram(histogram) if values is None else self._of_values(values, weight)
        self.edges, contents, squares = cells
        inside = (self.edges[1:] > low) & (self.edges[:-1] < high)
        if not (contents[inside].sum() > 0 and contents.sum() > 0 and squares > 0):
            raise HepfitError("its sample is empty in the fit range")
        entries = contents.sum() ** 2 / squares
        self.values = _estimate(self.edges, contents, smoothing * entries**-0.2, mirror)
        self._cumulative = smooth_cumulative(self.edges, self.values)
        self.note = (
            f"is a kernel estimate from {entries:,.0f} entries, whose fluctuations are not in the "
            "errors"
        )

    def _of_histogram(self, histogram: Any) -> tuple[Floats, Floats, float]:
        source = as_histogram(histogram)
        first, last = source.edges[[0, -1]]
        if max(first - self.low, self.high - last) > 1e-6 * self.span:
            raise HepfitError(
                f"the histogram covers {first:g} to {last:g}, "
                f"less than the fit range, {self.low:g} to {self.high:g}"
            )
        edges = np.linspace(first, last, _CELLS + 1)
        contents = np.diff(smooth_cumulative(source.edges, source.values)(edges))
        return edges, contents, float(source.variances.sum())

    def _of_values(self, values: Any, weights: Any) -> tuple[Floats, Floats, float]:
        arrays = flat_arrays(values=values, weight=weights)
        x, weight = as_floats(arrays["values"], "the values"), finite_weights(arrays.get("weight"))
        near = np.abs(x - (self.low + self.high) / 2) <= self.span
        x, weight = x[near], (np.ones(len(x)) if weight is None else weight)[near]
        edges = np.linspace(x.min(initial=self.low), x.max(initial=self.high), _CELLS + 1)
        return edges, np.histogram(x, edges, weights=weight)[0], float(weight @ weight)

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        return np.asarray(np.maximum(self._cumulative(x, 1), 0))

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        return np.asarray(np.maximum(np.diff(self._cumulative(edges)), 0))

    def starts(self, hint: Hint) -> Starts:
        return [()]

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return [self.edges[::10]]


def _estimate(edges: Floats, contents: Floats, relative_width: float, mirror: bool) -> Floats:
    """The share of the estimate in each cell. A first estimate, of one width, sets the widths."""
    filled = np.abs(contents) > 1e-12 * np.abs(contents).max()
    x, shares = ((edges[1:] + edges[:-1]) / 2)[filled], contents[filled] / contents.sum()
    cell = edges[1] - edges[0]
    sigma = np.sqrt(max(shares @ (x - shares @ x) ** 2, cell**2 / 12))
    width = (4 / 3) ** 0.2 * relative_width * sigma
    places = (x, 2 * edges[0] - x, 2 * edges[-1] - x) if mirror else (x,)

    def summed(widths: Any) -> Floats:
        running = sum(ndtr((edges[:, None] - place) / widths) @ shares for place in places)
        return np.asarray(np.maximum(np.diff(running), 0))

    pilot = np.maximum(summed(width)[filled] / cell, 1e-9 / sigma)
    return summed(width * np.maximum(1 / np.sqrt(12 * sigma * pilot), np.sqrt(2) / 10))


def smooth_cumulative(edges: Floats, contents: Floats) -> Any:
    """A cubic spline through the running sum, kept rising by Hyman's limit on its slopes."""
    from scipy.interpolate import CubicHermiteSpline, CubicSpline

    running, heights = np.r_[0, np.cumsum(contents)], contents / np.diff(edges)
    slopes = CubicSpline(edges, running)(edges, 1)
    lower = np.minimum(np.r_[heights[0], heights], np.r_[heights, heights[-1]])
    slopes = np.clip(slopes, 0, 3 * np.maximum(lower, 0))
    spline = CubicHermiteSpline(edges, running, slopes)
    first, last = np.maximum(heights[[0, -1]], 0)
    length = edges[-1] - edges[0]
    spline.extend(np.array([[0], [0], [first], [-first * length]]), edges[:1] - length)
    spline.extend(np.array([[0], [0], [last], [running[-1]]]), edges[-1:] + length)
    return spline
