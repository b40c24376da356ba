"""The shape of another histogram."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.histogram import as_histogram
from hepfit.core.results import Floats
from hepfit.core.weight_scales import as_entries
from hepfit.fitting.shapes.base import Hint, Shape, Starts


class Template(Shape):
    """A histogram's contents, spread evenly within each of its bins."""

    def __init__(self, low: float, high: float, *, histogram: Any) -> None:
        super().__init__(low, high)
        source = as_histogram(histogram)
        self.edges, self.values, self.variances = source.edges, source.values, source.variances
        self.centres, self.pairs = (self.edges[1:] + self.edges[:-1]) / 2, source.pairs
        if not self.covers(low, high):
            raise HepfitError(
                f"the template covers {self.edges[0]:g} to {self.edges[-1]:g}, "
                f"less than the fit range, {low:g} to {high:g}"
            )
        if not self.integrals(np.array([low, high]))[0] > 0:
            raise HepfitError("the template is empty in the fit range")

    def _snap(self, edges: Floats) -> Floats:
        """Edges that differ from the template's by rounding alone become the template's."""
        place = np.interp(edges, self.edges, np.arange(len(self.edges)))
        nearest = self.edges[np.rint(place).astype(int)]
        return np.where(np.abs(edges - nearest) < 1e-4 * np.diff(self.edges).min(), nearest, edges)

    def _share(self, edges: Floats, contents: Floats, power: int) -> Floats:
        """Σ content × (the fraction of its bin that lies between two edges)^power."""
        edges = self._snap(edges)
        cuts = np.union1d(edges, self.edges)
        cuts = cuts[
            (cuts >= max(edges[0], self.edges[0])) & (cuts <= min(edges[-1], self.edges[-1]))
        ]
        source = np.searchsorted(self.edges, cuts[:-1], side="right") - 1
        target = np.searchsorted(edges, cuts[:-1], side="right") - 1
        fractions = np.diff(cuts) / np.diff(self.edges)[source]
        sums = np.bincount(target, contents[source] * fractions**power, len(edges) - 1)
        return np.asarray(sums, dtype=np.float64)

    def check_bins(self, edges: Floats) -> None:
        """A template bin that is shared between two fitted bins would correlate their errors."""
        if not (shared := np.isin(self._snap(edges), self.edges)).all():
            raise HepfitError(
                f"the template has no bin edge at {edges[~shared][0]:g}: it needs the bins of the "
                "fitted histogram, or a subdivision of them"
            )

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        heights = np.r_[0.0, self.values / np.diff(self.edges), 0.0]
        inner = np.where(x == self.high, np.nextafter(min(self.high, self.edges[-1]), -np.inf), x)
        return np.asarray(heights[np.searchsorted(self.edges, inner, side="right")])

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        return self._share(edges, self.values, 1)

    @cached_property
    def identity(self) -> bytes:
        """The same for all copies of a histogram, even scaled ones."""
        shape: Floats = np.r_[self.values, np.sqrt(self.variances)] / np.abs(self.values).sum()
        return self.edges.tobytes() + shape.astype(np.float32).tobytes()

    def drawn(self, rng: np.random.Generator, count: int) -> Floats:
        """Rows of contents as a new sample would give them, in units of this one's Σ|Σw|."""
        weight = as_entries(self.values, self.variances)[1]
        entries = np.maximum(self.values, 0) / weight * self.variances.any()
        drawable = np.minimum(entries, 1e15)  # NumPy refuses much larger means
        change = rng.poisson(drawable, (count, len(entries))) - drawable
        change *= np.sqrt(np.maximum(entries / 1e15, 1))
        return np.asarray((self.values + weight * change) / np.abs(self.values).sum())

    def relative_error(self, edges: Floats) -> float:
        """That of the total in every other interval of ``edges``, from the first."""
        variance = self._share(edges, self.variances, 2)[::2].sum()
        if self.pairs:
            inside = (np.arange(len(edges) - 1) % 2 == 0)[None] * 1.0
            variance += self.pairs.in_bins(edges).of(inside).item()
        return float(np.sqrt(variance) / self.integrals(edges)[::2].sum())

    def integral_shifts(self, edges: Floats) -> Floats:
        """How ``integrals`` move if each of the template's bins, a row each, moves by its error."""
        low, widths = self.edges[:-1, None], np.diff(self.edges)[:, None]
        shares = np.diff(np.clip((self._snap(edges) - low) / widths, 0, 1))
        return np.asarray(np.sqrt(self.variances)[:, None] * shares)

    def covers(self, low: float, high: float) -> bool:
        first, last = self._snap(np.array([low, high]))
        return bool(first >= self.edges[0] and last <= self.edges[-1])

    def starts(self, hint: Hint) -> Starts:
        return [()]

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return [self.edges]
