"""Shapes made of shapes: a product with an acceptance, and a sum with fractions."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.histogram import as_histogram
from hepfit.core.results import Floats
from hepfit.fitting.shapes.backgrounds import Decay, Exponential
from hepfit.fitting.shapes.base import Hint, Limits, Shape, Starts
from hepfit.fitting.shapes.edges import ExponentialGauss
from hepfit.fitting.shapes.tabulation import as_columns, row_by_row

_MOST_STARTS = 1000
T = TypeVar("T")


class Composite(Shape):
    """Several shapes, whose parameters follow each other under the prefix of their piece.

    The first piece is the core: it decides whether the whole is a peak, and whether it has a yield.
    """

    def __init__(self, pieces: Mapping[str, Shape]) -> None:
        self.pieces = dict(pieces)
        self.core = next(iter(pieces.values()))
        super().__init__(self.core.low, self.core.high)
        self.is_peak, self.has_yield = self.core.is_peak, self.core.has_yield
        self.is_discrete = any(piece.is_discrete for piece in pieces.values())
        self.is_costly = any(piece.is_costly for piece in pieces.values())
        self.linear, self.lowest = self.core.linear, self.core.lowest
        self.parameters = tuple(
            prefix + name for prefix, piece in pieces.items() for name in piece.parameters
        )
        self.held = {
            prefix + name: value
            for prefix, piece in pieces.items()
            for name, value in piece.held.items()
        }

    def split(self, parameters: Sequence[T]) -> Iterator[tuple[Shape, Sequence[T]]]:
        """Each piece with its own parameters."""
        first = 0
        for piece in self.pieces.values():
            yield piece, parameters[first : first + len(piece.parameters)]
            first += len(piece.parameters)

    def leaves(self, first: int = 0) -> Iterator[tuple[Shape, slice]]:
        for piece in self.pieces.values():
            yield from piece.leaves(first)
            first += len(piece.parameters)

    def limits(self) -> Limits:
        return {
            prefix + name: ends
            for prefix, piece in self.pieces.items()
            for name, ends in piece.limits().items()
        }

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return [scale for piece, own in self.split(parameters) for scale in piece.scales(*own)]

    def peak(self, *parameters: Floats) -> tuple[Floats, Floats]:
        return self.core.peak(*parameters[: len(self.core.parameters)])

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return [mark for piece, own in self.split(parameters) for mark in piece.landmarks(*own)]

    def conventional(self, *parameters: float) -> Sequence[float]:
        usual = [value for p, own in self.split(parameters) for value in p.conventional(*own)]
        return [*usual, *parameters[len(usual) :]]

    def check_bins(self, edges: Floats) -> None:
        self.core.check_bins(edges)


def combinations(offers: Sequence[Starts], most: int = _MOST_STARTS) -> list[tuple[float, ...]]:
    """One start of each piece, in every way, or in ``most`` ways that are drawn at random."""
    sizes = [len(offer) for offer in offers]
    picks: Iterator[Sequence[int]] = itertools.product(*map(range, sizes))
    if np.prod(sizes, dtype=float) > most:
        picks = iter(np.random.default_rng(0).integers(sizes, size=(most, len(sizes))).tolist())
    return [
        tuple(value for offer, i in zip(offers, pick, strict=True) for value in offer[i])
        for pick in picks
    ]


class Product(Composite):
    """A shape times an acceptance."""

    def __init__(self, shape: Shape, acceptance: Shape) -> None:
        super().__init__({"": shape, "acceptance.": acceptance})
        # A smeared decay is an exponential with a turn-on, so a second turn-on can trade with it.
        onsets = [("resolution.mean", "resolution.sigma"), ("mean", "sigma")]
        is_decay = isinstance(next(shape.leaves())[0], Decay | Exponential | ExponentialGauss)
        names = [(*pair, "acceptance.midpoint", "acceptance.sigma") for pair in onsets]
        self._trading = [
            [self.parameters.index(name) for name in four]
            for four in names
            if is_decay and set(four) <= set(self.parameters)
        ][:1]

    def nested_widths(self) -> Sequence[int]:
        return self.core.nested_widths()

    def twins(self, *parameters: float) -> Starts:
        rows = np.array([parameters] * len(self._trading))
        for row, places in zip(rows, self._trading, strict=True):
            row[places] = np.roll(row[places], 2)
        return list(map(tuple, rows))

    def handicap(self, *parameters: Floats) -> Floats | float:
        """The resolution is taken to be the narrower of the two."""
        wider = [parameters[own] > parameters[other] for _, own, _, other in self._trading]
        return np.asarray(2.0 * np.sum(wider, axis=0))

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        (shape, own), (acceptance, its) = self.split(parameters)
        return shape.density(x, *own) * acceptance.density(x, *its)

    def starts(self, hint: Hint) -> Starts:
        return combinations([piece.starts(hint) for piece in self.pieces.values()])


class BinnedAcceptance(Shape):
    """An acceptance that has the content of a histogram's bin throughout that bin."""

    def __init__(self, low: float, high: float, histogram: Any) -> None:
        super().__init__(low, high)
        if isinstance(histogram, tuple) and len(histogram) == 2:
            histogram = (*histogram, np.zeros(np.shape(histogram[0])))
        source = as_histogram(histogram)
        self.edges, self.values = source.edges, source.values
        slack = 1e-4 * np.diff(self.edges).min()
        if self.edges[0] > low + slack or self.edges[-1] < high - slack:
            raise HepfitError(
                f"the histogram covers {self.edges[0]:g} to {self.edges[-1]:g}, "
                f"less than the fit range, {low:g} to {high:g}"
            )

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        return np.asarray(self.values[np.searchsorted(self.edges[1:-1], x, side="right")])

    def starts(self, hint: Hint) -> Starts:
        return [()]

    def landmarks(self, *parameters: Floats) -> Sequence[Floats]:
        return [self.edges]


class Sum(Composite):
    """Shapes that share one yield.

    The first has its ``fraction`` of the area between ``ends``, the second its ``fraction`` of
    the rest, and so on. Every other interval of ``ends`` counts, from the first.
    ``alike`` shapes can trade places.
    """

    def __init__(self, shapes: Mapping[str, Shape], ends: Floats, alike: bool) -> None:
        super().__init__({f"{name}.": shape for name, shape in shapes.items()})
        self.ends, self._alike = ends, alike
        self.lowest = min(shape.lowest for shape in shapes.values())
        self.fractions = tuple(f"{name}.fraction" for name in list(shapes)[:-1])
        # A double Gaussian has a `fraction` of its own.
        self.fractions = tuple(f + "_of_sum" * (f in self.parameters) for f in self.fractions)
        self.parameters += self.fractions

    def terms(
        self, parameters: Sequence[Floats]
    ) -> Iterator[tuple[Floats, Shape, Sequence[Floats]]]:
        """Each piece with its factor and its parameters."""
        rest: Floats | float = 1.0
        fractions: list[Any] = [*parameters[len(parameters) - len(self.fractions) :], 1.0]
        for (piece, own), fraction in zip(self.split(parameters), fractions, strict=True):
            area = piece.integrals(self.ends, *own)[..., ::2].sum(-1, keepdims=True)
            yield rest * fraction / area, piece, own
            rest = rest * (1 - fraction)

    def density(self, x: Floats, /, *parameters: Floats) -> Floats:
        def of_row(x: Floats, row: tuple[float, ...]) -> Floats:
            terms = self.terms(as_columns(row))
            return np.asarray(sum(f * piece.density(x, *own) for f, piece, own in terms))

        return row_by_row(of_row, x, parameters)

    def integrals(self, edges: Floats, /, *parameters: Floats) -> Floats:
        terms = self.terms(parameters)
        return np.asarray(sum(f * piece.integrals(edges, *own) for f, piece, own in terms))

    def nested_widths(self) -> Sequence[int]:
        leaves = list(self.leaves())
        return [at.start + 1 for _, at in leaves] if all(s.is_peak for s, _ in leaves) else ()

    def limits(self) -> Limits:
        return {**super().limits(), **dict.fromkeys(self.fractions, (0.0, 1.0))}

    def scales(self, *parameters: Floats) -> Sequence[Floats | float]:
        return [*super().scales(*parameters), *[0.5] * len(self.fractions)]

    def starts(self, hint: Hint) -> Starts:
        """Peaks start on each other, narrowest first; or side by side, in either order."""
        count = len(self.pieces)
        shares = [[(1 + lead) / (count - k + lead) for k in range(count - 1)] for lead in (0, 2)]
        starts = []
        for apart, wider in (0, 2), (0, 4), (1.5, 1), (-1.5, 1), (4, 1), (-4, 1):
            offers = []
            for k, piece in enumerate(self.pieces.values()):
                place = hint.position + hint.sigma * apart * (k - 0.5 * (abs(apart) < 2))
                sigma = hint.sigma * wider**k * (0.7 if abs(apart) < 2 else 1)
                offers.append(piece.starts(replace(hint, position=place, sigma=sigma)))
            starts += combinations([*offers, shares], _MOST_STARTS // 6)
        return list(dict.fromkeys(starts))

    def conventional(self, *parameters: float) -> Sequence[float]:
        """Two peaks of one kind: the narrower first if they overlap, or else the left one."""
        usual, pieces = list(super().conventional(*parameters)), list(self.split(parameters))
        (first, own), (last, its) = pieces[0], pieces[-1]
        if len(pieces) > 2 or not (first.is_peak and self._alike):
            return usual
        (here, width), (there, other) = first.peak(*as_columns(own)), last.peak(*as_columns(its))
        swap = here > there if abs(here - there) > 0.25 * max(width, other) else width > other
        return [*usual[len(own) : -1], *usual[: len(own)], 1 - usual[-1]] if swap else usual

    def check_bins(self, edges: Floats) -> None:
        for piece in self.pieces.values():
            piece.check_bins(edges)
