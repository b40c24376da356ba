"""Data that are whole numbers, such as ADC counts and multiplicities.

The bin [3, 4) holds only the number 3, so to a model it is the stretch from 2.5 to 3.5. Every edge
moves to half a unit below the first whole number above it, and ranges and templates move along.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from hepfit.core.arrays import as_floats, flat_arrays, has_fractions
from hepfit.core.errors import HepfitError
from hepfit.core.histogram import Histogram, as_histogram
from hepfit.core.results import Floats
from hepfit.fitting.models import Domain, Spectrum
from hepfit.fitting.models.probing import undefined_region
from hepfit.fitting.models.spec import PartSpec, is_histogram, terms_of
from hepfit.fitting.observations.event_sums import EventSums
from hepfit.fitting.observations.events import shown_edges
from hepfit.fitting.options import Region
from hepfit.fitting.shapes.catalogue import shape_class

ROUNDED = "the values are whole numbers: each k stands for k − ½ to k + ½"
_FEW_NUMBERS, _MOST_NUMBERS = 100, 20_000
Move = Callable[[Any], Floats]


class Reinterpreted(NamedTuple):
    """What a fit gets in place of what it was given. ``bins`` are for events."""

    data: list[Any]
    model: Any
    region: Region
    bins: Any = None
    notes: tuple[str, ...] = ()
    is_binned: bool = False


def of_histograms(data: list[Histogram], model: Any, region: Region) -> Reinterpreted:
    """The last histogram decides for all: it is the only one, or an efficiency's total."""
    old = data[-1].edges
    is_usable = data[-1].variances.any() and np.array_equal(data[0].edges, old)
    if not (is_usable and (data[-1].whole_numbers or _is_discrete(model))):
        return Reinterpreted(data, model, region)
    lowest = _lowest(model, old[0], old[-1])
    new = _between(old, lowest)
    if np.nansum(data[-1].variances[np.diff(new) == 0]):
        raise HepfitError(
            "the model describes whole numbers, but some entries are not whole numbers"
        )

    def move(edges: Any) -> Floats:
        return np.asarray(edges + np.interp(edges, old, new - old))

    blind = _windows(region.blind, move)
    region = _region(region, partial(_between, lowest=lowest)).model_copy(update={"blind": blind})
    data = [_moved(one, move) for one in data]
    return Reinterpreted(data, _with_moved(model, move), region, notes=(_note(lowest),))


def of_events(values: Any, model: Any, region: Region, bins: Any) -> Reinterpreted:
    if isinstance(values, EventSums):
        x = values.whole_numbers()
    else:
        x = as_floats(flat_arrays(values=values).get("values"), "the values")
    if region.range is None or x is None or has_fractions(x) or np.diff(np.ceil(region.range)) < 1:
        if region.range and _is_discrete(model):
            raise HepfitError(
                "the model describes whole numbers, but some entries are not whole numbers"
            )
        return Reinterpreted([values], model, region, bins)
    low, high = region.range
    move = partial(_between, lowest=(lowest := _lowest(model, low, high)))
    has_histogram = any("histogram" in part.options for part in _pieces(terms_of(model)))
    x = x[(x >= low) & (x < high)]
    if not x.size:
        return Reinterpreted([values], model, region, bins)
    if is_binned := not has_histogram and _is_coarse(x, high - low):
        edges = np.arange(np.ceil(low), np.ceil(high) + 1)
    else:
        edges = shown_edges(bins, region.range, x)
    note = _note(lowest) + ", and has a bin of its own"
    if not is_binned:
        note = (
            "the values are whole numbers, and the model is evaluated at those, so widths include "
            "the rounding"
        )
    region, model = _region(region, move), _with_moved(model, move)
    return Reinterpreted([values], model, region, np.unique(move(edges)), (note,), is_binned)


def _is_coarse(x: Floats, span: float) -> bool:
    """Whether the rounding can matter. A bin for each number then gives the exact likelihood."""
    if not _FEW_NUMBERS < span <= _MOST_NUMBERS:
        return span <= _FEW_NUMBERS
    return bool(np.bincount((x - x.min()).astype(int)).max() > max(20, 0.02 * len(x)))


def _note(lowest: float) -> str:
    zero = " (0 for 0 to ½)" * (lowest == 0)
    return ROUNDED + zero


def _between(edges: Any, lowest: float) -> Floats:
    moved = np.ceil(edges) - 0.5
    return np.where(moved == -0.5, max(lowest, -0.5), moved)


def _lowest(model: Any, low: float, high: float) -> float:
    """0 if the numbers begin there and the model is undefined below, as √x is."""
    if np.ceil(low) != 0:
        return -np.inf
    try:
        with np.errstate(all="ignore"):
            trial = Spectrum(_with_moved(model, None), Domain.of(-0.5, high))
            free, x = np.full(len(trial.names), np.nan), {"x": np.array([-0.25, 0.25])}
            return 0 if undefined_region(trial, free, x) else -np.inf
    except HepfitError:
        return -np.inf if _is_discrete(model) else 0


def _windows(windows: Iterable[Any], move: Move) -> tuple[Any, ...]:
    moved = (tuple(move(np.array(window)).tolist()) for window in windows)
    return tuple(window for window in moved if window[0] < window[1])


def _region(region: Region, move: Move) -> Region:
    changes = {name: _windows(getattr(region, name), move) for name in ("exclude", "blind")}
    span = region.range and tuple(move(np.array(region.range)).tolist())
    return region.model_copy(update={**changes, "range": span})


def _moved(histogram: Histogram, move: Move) -> Histogram:
    """A bin that shrinks to nothing joins the one below."""
    edges = move(histogram.edges)
    wide = np.diff(edges) > 1e-6
    if not wide.any():
        raise HepfitError("the data are whole numbers, but a histogram's bins hold none")
    firsts = np.r_[0, np.flatnonzero(wide)[1:]]
    changes: dict[str, Any] = {
        name: np.add.reduceat(np.where(wide, sums, np.nan_to_num(sums)), firsts)
        for name, sums in (("values", histogram.values), ("variances", histogram.variances))
    }
    if pairs := histogram.pairs:
        bins = np.searchsorted(histogram.edges[1:-1], pairs.centres)
        inside = (pairs.centres > histogram.edges[0]) & (pairs.centres < histogram.edges[-1])
        centres = np.where(inside, (edges[bins] + edges[bins + 1]) / 2, np.nan)
        changes["pairs"] = pairs.model_copy(update={"centres": centres})
    changes |= {"edges": np.r_[edges[firsts], edges[-1]], "blind": _windows(histogram.blind, move)}
    changes |= {"whole_numbers": False, "variations": {}}
    return Histogram(**(dict(histogram) | changes))


def _with_moved(model: Any, move: Move | None) -> Any:
    """The model with the edges of its histograms moved; or with constants in their place."""
    if isinstance(model, Mapping):
        if move is None and model.keys() >= {"shape", "histogram"}:
            return "uniform"
        return {key: _with_moved(value, move) for key, value in model.items()}
    if not is_histogram(model):
        return model
    if move is None:
        return "uniform"
    if isinstance(model, tuple) and np.array_equal(edges := move(model[1]), np.unique(edges)):
        return (model[0], edges, *model[2:])  # An acceptance has no variances, and needs none.
    return _moved(as_histogram(model), move)


def _pieces(parts: Iterable[PartSpec]) -> Iterable[PartSpec]:
    for part in parts:
        yield part
        yield from _pieces(filter(None, (*part.terms, part.acceptance)))


def _is_discrete(model: Any) -> bool:
    shapes = [part.shape for part in _pieces(terms_of(model)) if part.shape]
    return any((shape_class(s) if isinstance(s, str) else s).is_discrete for s in shapes)
