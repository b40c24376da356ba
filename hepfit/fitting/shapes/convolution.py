"""A shape smeared by a resolution.

The integral over the resolution is done by quadrature, and reaches far beyond the fit range. So
nothing wraps around at the range's ends, and either of the two may be much the narrower.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.results import Floats
from hepfit.fitting.shapes.base import FWHM_PER_SIGMA, Hint, Shape, Starts
from hepfit.fitting.shapes.composite import Composite, combinations
from hepfit.fitting.shapes.kernel import Kernel, smooth_cumulative
from hepfit.fitting.shapes.quadrature import integrate, panel_rule
from hepfit.fitting.shapes.tabulation import Row, as_columns, interpolation, row_by_row
from hepfit.fitting.shapes.template import Template

# The resolution is followed for this many lengths of the fit range, or until it falls to this
# share of its maximum.
_REACH, _VANISHING = 30, 1e-25
_LADDER = 4.0 * 2 ** np.arange(0, 40, 0.5)
_AROUND_PEAK = np.array([-300, -60, -15, -4, -1, 0, 1, 4, 15, 60, 300])
_KEPT_TABLES, _MOST_STARTS = 300, 40
_NODES_PER_TEMPLATE_BIN, _MOST_NODES, _MOST_PANELS = 8, 4000, 60


def smeared(shape: Shape, resolution: Shape) -> "Convolution":
    if shape.is_discrete:
        raise HepfitError(
            "a distribution of whole numbers cannot be smeared with a resolution",
            key=("resolution",),
        )
    if isinstance(shape, Template | Kernel):
        return SmearedTemplate(shape, resolution)
    return Convolution(shape, resolution)


class Convolution(Composite):
    """∫ shape(x − t) resolution(t) dt. The resolution's position is 0 unless it is set free."""

    def __init__(self, shape: Shape, resolution: Shape) -> None:
        super().__init__({"": shape, "resolution.": resolution})
        self.resolution, self.lowest, self.is_costly = resolution, -np.inf, True
        places = [at.start for _, at in resolution.leaves(len(shape.parameters))]
        self.held = {**self.held, **{self.parameters[i]: 0.0 for i in places}}
        if shape.lowest >= self.high:
            raise HepfitError(f"it is smeared from x = {shape.lowest:g} on, above the fit range")
        if shape.lowest > self.low - self.span:
            self.note = f"begins at x = {shape.lowest:g} before it is smeared"
        self._tables: dict[Row, Callable[[Floats], Floats]] = {}

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_tables": {}}

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        return row_by_row(self._of_row, x, parameters)

    def _of_row(self, x: Floats, row: Row) -> Floats:
        if not np.isfinite(row).all():
            return np.full(x.shape, np.nan)
        if (table := self._tables.get(row)) is None:
            if len(self._tables) > _KEPT_TABLES:
                self._tables = {}
            table = self._tables[row] = self._table(as_columns(row))
        values = table(np.clip(x, self.low, self.high))
        if (outside := np.abs(x - (self.low + self.high) / 2) > 0.5000001 * self.span).any():
            values[outside] = self._integral(as_columns(row), x[outside])
        return values

    def _table(self, parameters: Sequence[Floats]) -> Callable[[Floats], Floats]:
        marks = np.concatenate([[self.low, self.high], *self.landmarks(*parameters)])
        cuts = np.unique(np.clip(marks[np.isfinite(marks)], self.low, self.high))
        # Features that are closer than the resolution merge.
        close = np.diff(cuts[:-1]) < 0.1 * self._blur(parameters)[1]
        cuts = cuts[~np.r_[False, close, False]]
        return interpolation(partial(self._integral, parameters), cuts)

    def _blur(self, parameters: Sequence[Floats]) -> tuple[Floats, Floats]:
        """The resolution's position and FWHM."""
        return self.resolution.peak(*parameters[len(self.core.parameters) :])

    def _reach(self, parameters: Sequence[Floats]) -> Floats:
        """The ends of the values of t that matter."""
        _, (resolution, own) = self.split(parameters)
        position, fwhm = self._blur(parameters)
        ladder = np.minimum(fwhm * _LADDER, np.maximum(_REACH * self.span, 5 * fwhm))
        t = position + np.r_[-ladder[::-1], 0, ladder]
        heights = resolution.density(t, *own)
        matters = np.flatnonzero(~(heights < _VANISHING * heights.max()))
        return np.asarray(t[np.clip([matters[0] - 1, matters[-1] + 1], 0, len(t) - 1)])

    def _integral(self, parameters: Sequence[Floats], x: Floats) -> Floats:
        (shape, own), (resolution, its) = self.split(parameters)

        def integrand(t: Floats, x: Floats) -> Floats:
            true = x - t
            values = shape.density(true, *own) * resolution.density(t, *its)
            if shape.lowest > -np.inf:
                values = np.where(true >= shape.lowest, values, 0.0)
            if not np.isfinite(values.sum()):
                # Outside the fit range, a shape counts only where it is defined.
                values[~np.isfinite(values) & ((true < self.low) | (true > self.high))] = 0.0
            return values

        features = np.concatenate([[0.0], *shape.landmarks(*own)])
        marks = [x[:, None] - features, *resolution.landmarks(*its)]
        reach = self._reach(parameters)
        values = integrate(integrand, reach, [x[:, None]], marks, negligible=1e-5, panels=1)
        if self.has_yield:
            return values[:, 0]
        area = resolution.integrals(np.array([-1e6, 1e6]) * self.span, *its)
        return np.asarray(values[:, 0] / area)

    def peak(self, *parameters: Floats) -> tuple[Floats, Floats]:
        (position, fwhm), (shift, blur) = super().peak(*parameters), self._blur(parameters)
        return position + shift, np.hypot(fwhm, blur)

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        shift, blur = self._blur(parameters)
        marks = []
        for leaf, at in self.core.leaves():
            if leaf.is_peak:
                position, fwhm = leaf.peak(*parameters[at])
                marks.append(position + shift + np.hypot(fwhm, blur) * _AROUND_PEAK)
            else:
                marks += [mark + shift for mark in leaf.landmarks(*parameters[at])]
        if self.core.lowest > -np.inf:
            marks.append(self.core.lowest + shift + blur * _AROUND_PEAK[3:-3])
        return marks

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        """A length matters only beside the width of the whole: either width may vanish."""
        fwhm = self.peak(*parameters)[1] if self.is_peak else self._blur(parameters)[1]
        least = np.maximum(fwhm / FWHM_PER_SIGMA, 0 if self.is_peak else 1e-3 * self.span)
        scales = list(super().scales(*parameters))
        for leaf, at in self.leaves():
            for i, name in enumerate(leaf.parameters if leaf.is_peak else ()):
                if i == 0 or name in getattr(leaf, "widths", ()):
                    scales[at.start + i] = np.maximum(scales[at.start + i], least)
        return scales

    def starts(self, hint: Hint) -> Starts:
        widths = [(hint.sigma, share * self.span) for share in (0.004, 0.015, 0.05)]
        if self.is_peak:
            widths = [(a * hint.sigma, b * hint.sigma) for a, b in ((0.7, 0.7), (0.4, 0.9))]
        starts = []
        for own, blur in widths:
            offers = [
                self.core.starts(replace(hint, sigma=own)),
                self.resolution.starts(replace(hint, position=0.0, sigma=blur)),
            ]
            starts += combinations(offers, _MOST_STARTS)
        return starts


class SmearedTemplate(Convolution):
    """A histogram, smeared. Beyond its ends it goes on at the height of its outermost bins.

    Its bins are joined by a smooth curve that keeps their contents. Steps would add a variance of
    a sixth of the squared bin width, which the fitted resolution would then lack.
    """

    core: Template | Kernel

    def __init__(self, shape: Template | Kernel, resolution: Shape) -> None:
        super().__init__(shape, resolution)
        self._cumulative = smooth_cumulative(shape.edges, shape.values)
        self._bin = float(np.median(np.diff(shape.edges)))
        if shape.edges[0] > self.low - self._bin or shape.edges[-1] < self.high + self._bin:
            self.note = "is smeared as if the template went on flat beyond its ends"

    def _rule(self, parameters: Sequence[Floats]) -> tuple[Floats, Floats]:
        """Values of t, and their shares of the resolution. They serve every x alike."""
        position, fwhm = self._blur(parameters)
        reach = self._reach(parameters)
        # Panels of two bins near the middle, and ever wider ones in the resolution's tails.
        step = max(2 * self._bin, 0.1 * fwhm.item())
        even = position + step * 8 * np.sinh(np.arange(-_MOST_PANELS, _MOST_PANELS + 1) / 8)
        marks = np.concatenate([reach, even, *self.resolution.landmarks(*parameters)])
        t, weights = panel_rule(np.unique(np.clip(marks, *reach)))
        weights = weights * self.resolution.density(t, *parameters)
        matters = ~(weights < 1e-16 * weights.max())
        return t[matters], weights[matters] / weights.sum()

    def _smear(self, curve: Any, parameters: Sequence[Floats], x: Floats) -> Floats:
        t, weights = self._rule(parameters)
        blocks = np.array_split(x, len(x) // 1000 + 1)
        return np.concatenate([weights @ curve(block - t[:, None]) for block in blocks])

    def _integral(self, parameters: Sequence[Floats], x: Floats) -> Floats:
        return self._smear(self._cumulative.derivative(), parameters, x)

    def _table(self, parameters: Sequence[Floats]) -> Callable[[Floats], Floats]:
        from scipy.interpolate import PchipInterpolator

        count = min(int(_NODES_PER_TEMPLATE_BIN * self.span / self._bin), _MOST_NODES) + 16
        x = np.linspace(self.low, self.high, count + 1)
        y = self._integral(parameters, x)
        return PchipInterpolator(x, y) if np.isfinite(y).all() else partial(np.multiply, np.nan)

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        def of_row(edges: Floats, row: Row) -> Floats:
            if not np.isfinite(row).all():
                return np.full(edges.shape, np.nan)
            return self._smear(self._cumulative, as_columns(row), edges)

        contents = np.diff(row_by_row(of_row, edges, parameters))
        # Rounding must not make an empty bin negative.
        return contents if (self.core.values < 0).any() else np.maximum(contents, 0)

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return self.core.landmarks()

    def starts(self, hint: Hint) -> Starts:
        """With shifts too, in case the resolution's position is set free."""
        return [
            start
            for sigma in (0.5 * self._bin, 0.015 * self.span, 0.05 * self.span)
            for shift in (0, -0.02 * self.span, 0.02 * self.span)
            for start in self.resolution.starts(replace(hint, position=shift, sigma=sigma))
        ]

    def check_bins(self, edges: Floats) -> None:
        pass
