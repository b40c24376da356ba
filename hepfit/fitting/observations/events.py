"""Unbinned events."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hepfit.core.arrays import as_floats, event_numbers, finite_weights, flat_arrays
from hepfit.core.errors import HepfitError
from hepfit.core.event_pairs import EventPairs
from hepfit.core.histogram import HistogramSums, bin_edges
from hepfit.core.numpy_speed import keep_freed_memory
from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Given
from hepfit.fitting.costs.counts import CountsCost
from hepfit.fitting.costs.event_cells import COUNT, SQUARES, CellEvents, CellSums
from hepfit.fitting.costs.event_nodes import Nodes
from hepfit.fitting.costs.unbinned import MANY_EVENTS, EventsCost, sums_in_bins
from hepfit.fitting.fit_records import Window
from hepfit.fitting.models import Domain, Spectrum
from hepfit.fitting.observations.base import Observed, SelectedBins, in_windows
from hepfit.fitting.observations.event_sums import EventSums
from hepfit.fitting.observations.histograms import counts_term, shown_counts
from hepfit.fitting.options import Region

# Enough where the events themselves are at hand for any cell that is too coarse.
CELLS_IN_MEMORY = 2**13
MOST_FINE_BINS, JOINED = 2000, 16


def observe_events(
    values: Any,
    weights: Any,
    model: Any,
    region: Region,
    bins: int | Sequence[float] | None,
    given: Given,
) -> Observed:
    """``values`` are an array, or the ``EventSums`` of a sample."""
    if region.range is None:
        raise HepfitError("an unbinned fit needs a range: [low, high]", key=("range",))
    keep_freed_memory()
    sample, event, warnings = values if isinstance(values, EventSums) else None, None, []
    if sample:
        x, weight = sample.kept()
    else:
        arrays = flat_arrays(values=values, weight=weights, event=event_numbers(values))
        x, event = as_floats(arrays.get("values"), "the values"), arrays.get("event")
        weight = finite_weights(arrays.get("weight"))
        if undefined := x.size - np.count_nonzero(np.isfinite(x)):
            warnings.append(f"{undefined} NaN or infinite values are left out")

    domain = Domain.of(*region.range, exclude=list(region.exclude + region.blind))
    shown_bins = SelectedBins.of(shown_edges(bins, region.range, x, domain, weight), region)
    if sample and not sample.is_complete:
        events: _Few | _Many = _Many.of(sample.in_cells(), region, domain)
    else:
        events = _in_memory(x, weight, shown_bins.edges, region, domain)
    if not events.count:
        low, high = region.range
        raise HepfitError(f"no event lies in the fit range {low:g} to {high:g}", key=("range",))
    if (total := events.sums[0]) <= 0:
        raise HepfitError(
            f"the weights in the fit range sum to {total:g}, but a likelihood fit needs a "
            "positive sum"
        )

    spectrum = Spectrum(model, domain, given=given)
    if spectrum.templates:
        warnings.append("an unbinned fit ignores a template's statistical error: fit a histogram")
    first, last = shown_bins.edges[[0, -1]]
    if (last - first) < 0.999 * (region.range[1] - region.range[0]):
        warnings.append(f"the bins, and so the p-value, cover only {first:g} to {last:g}")
    sumw, sumw2 = np.where(shown_bins.hidden, 0, events.in_bins(shown_bins.edges))
    pairs = _pairs(shown_bins.edges, x, weight, event)
    if sample:
        pairs = sample.pairs(*events.in_bins(sample.breaks))

    def in_bins(edges: Floats) -> partial[CountsCost]:
        return partial(
            counts_term, spectrum, SelectedBins.of(edges, region), *events.in_bins(edges)
        )

    edges, unjoined = events.fine_edges(region.range), None
    if isinstance(events, _Many):
        edges, unjoined = edges[_worth_an_edge(*events.fitted.in_bins(edges))], in_bins(edges)
    term = events.term(
        model=spectrum,
        scale=float(events.sums[1] / total),
        shown=counts_term(spectrum, shown_bins, sumw, sumw2, pairs=pairs),
        fine=in_bins(edges)(),
        unjoined=unjoined,
    )
    shown = shown_counts(shown_bins, sumw, sumw2) | {"y_label": "Events"}
    return Observed(term, shown, warnings)


def breaks_of(edges: Floats, region: Region) -> Floats:
    """The edges, and the ends of the range and its windows: no cell may lie across any."""
    span = region.range or edges[[0, -1]]
    return np.union1d(edges, np.clip([*span, *np.ravel(region.exclude + region.blind)], *span))


@dataclass(frozen=True)
class _Few:
    """Copies of the visible events, and of the fitted ones, which the caller cannot change."""

    visible: tuple[Floats, Floats | None]
    x: Floats
    weight: Floats | None

    @classmethod
    def of(cls, x: Floats, weight: Floats | None, region: Region) -> "_Few":
        visible = _is_visible(x, region) & (True if weight is None else weight != 0)
        fitted = visible & ~in_windows(x, region.exclude, False)
        if weight is None:
            return cls((x[visible], None), x[fitted], None)
        return cls((x[visible], weight[visible]), x[fitted], weight[fitted])

    @property
    def count(self) -> int:
        return len(self.x)

    @property
    def sums(self) -> tuple[float, float]:
        weight = self.weight
        return (self.count,) * 2 if weight is None else (weight.sum(), float(weight @ weight))

    def in_bins(self, edges: Floats) -> Any:
        return sums_in_bins(edges, *self.visible)

    def fine_edges(self, span: Window) -> Floats:
        return bin_edges(int(np.clip(self.count // 20, 200, MOST_FINE_BINS)), span)

    def term(self, scale: float, **fields: Any) -> EventsCost:
        weight = self.weight / scale if self.weight is not None and np.ptp(self.weight) else None
        return EventsCost(x=self.x, weight=weight, scale=scale, **fields)


@dataclass(frozen=True)
class _Many:
    """The cells with only the visible events, and with only the fitted ones."""

    visible: CellEvents
    fitted: CellEvents

    @classmethod
    def of(cls, cells: CellEvents, region: Region, domain: Domain) -> "_Many":
        masks = _is_visible(cells.centres, region), domain.contains(cells.centres)
        return cls(*(replace(cells, sums=cells.sums * mask) for mask in masks))

    @property
    def count(self) -> int:
        return int(self.fitted.sums[COUNT].sum())

    @property
    def sums(self) -> tuple[float, float]:
        return self.fitted.sums[0].sum(), self.fitted.sums[SQUARES].sum()

    def in_bins(self, edges: Floats) -> Any:
        return self.visible.in_bins(edges)

    def fine_edges(self, span: Window) -> Floats:
        """Edges of cells, as evenly spaced as those allow."""
        edges = self.visible.edges
        count = np.count_nonzero((edges >= span[0]) & (edges < span[1]))
        count >>= max(int(np.ceil(np.log2(count / MOST_FINE_BINS))), 0)
        places = np.interp(np.linspace(*span, count + 1), edges, np.arange(len(edges)))
        return edges.take(np.unique(np.rint(places).astype(int)))

    def term(self, **fields: Any) -> EventsCost:
        total, squares = self.sums
        is_weighted = self.count * squares > total**2 * (1 + 1e-9)
        none = np.zeros(0)
        empty = EventsCost(x=none, weight=none if is_weighted else None, **fields)
        return empty.with_nodes(Nodes.of(self.fitted))


def _in_memory(
    x: Floats, weight: Floats | None, edges: Floats, region: Region, domain: Domain
) -> _Few | _Many:
    if len(x) > MANY_EVENTS:
        sums = CellSums(breaks_of(edges, region), CELLS_IN_MEMORY)
        many = _Many.of(CellEvents.of(sums, x, weight, sums.add(x, weight)), region, domain)
        if many.count > MANY_EVENTS:
            return many
    return _Few.of(x, weight, region)


def _worth_an_edge(values: Floats, variances: Floats) -> Any:
    """Groups of bins are joined, unless some depart by 3σ from a parabola through their neighbours.

    That leaves the search for starts fewer bins, and hides no peak that it could find.
    """
    size, spare = len(values) // JOINED * JOINED, len(values) % JOINED
    if not size:
        return slice(None)
    values, variances = (sums[:size].reshape(-1, JOINED) for sums in (values, variances))
    means = np.pad(values.mean(1), 1, "reflect", reflect_type="odd")[:, None]
    t = (np.arange(JOINED) + 0.5) / JOINED - 0.5
    bend = np.diff(means, 2, axis=0) / 2 * (t**2 - np.mean(t**2))
    excess = values - (means[1:-1] + (means[2:] - means[:-2]) / 2 * t + bend)
    typical, stands_out = variances.mean(1), np.zeros(len(values), dtype=bool)
    for width in (1, 2, 4):
        largest = np.abs(sliding_window_view(excess, width, 1).sum(-1)).max(-1)
        stands_out |= largest**2 > 9 * width * typical * (1 - width / JOINED)
    kept = np.repeat(stands_out, JOINED) | (np.arange(size) % JOINED == 0)
    return np.r_[kept, [True] * (spare + 1)]


def _is_visible(x: Floats, region: Region) -> Any:
    assert region.range
    return in_windows(x, (region.range,), False) & ~in_windows(x, region.blind, False)


def _pairs(edges: Floats, x: Floats, weight: Floats | None, event: Any) -> EventPairs | None:
    if event is None:
        return None
    sums = HistogramSums(edges)
    sums.fill({"value": x, "event": event}, weight)
    return sums.freeze().pairs


def shown_edges(
    bins: int | Sequence[float] | None,
    span: Window,
    x: Floats,
    domain: Domain | None = None,
    weight: Floats | None = None,
) -> Floats:
    if bins is None:
        # As many as Mann and Wald advise for a χ² test, or enough to split the densest fifth of
        # the events; then rounded to a number that gives tidy bin widths.
        fitted = np.zeros(len(x), dtype=bool)
        for low, high in domain.intervals if domain else [span]:
            fitted |= (x >= low) & (x < high)
        fitted &= True if weight is None else weight != 0
        step = (count := np.count_nonzero(fitted)) // 10_000 + 1
        some = x[::step][fitted[::step]]
        densest = np.diff(np.quantile(some if len(some) else span, np.linspace(0, 1, 6))).min()
        wanted = max(3 * count**0.4, 2 / max(densest / (span[1] - span[0]), 1e-3))
        choices = np.array([10, 20, 40, 50, 80, 100, 200])
        bins = int(choices[np.abs(np.log(choices / wanted)).argmin()])
    return bin_edges(bins, span if isinstance(bins, int | np.integer) else None)
