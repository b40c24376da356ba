"""Unbinned events."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hepfit.core.arrays import as_floats, finite_weights, flat_arrays
from hepfit.core.errors import HepfitError
from hepfit.core.histogram import bin_edges
from hepfit.core.results import Floats
from hepfit.fitting.costs.base import Given
from hepfit.fitting.costs.unbinned import EventsCost, sums_in_bins
from hepfit.fitting.fit_records import Window
from hepfit.fitting.models import Domain, Spectrum
from hepfit.fitting.observations.base import Observed, SelectedBins, in_windows
from hepfit.fitting.observations.histograms import counts_term, shown_counts
from hepfit.fitting.options import Region


def observe_events(
    values: Any,
    weights: Any,
    model: Any,
    region: Region,
    bins: int | Sequence[float] | None,
    given: Given,
) -> Observed:
    if region.range is None:
        raise HepfitError("an unbinned fit needs a range: [low, high]", key=("range",))
    arrays = flat_arrays(values=values, weight=weights)
    x, weight = as_floats(arrays.get("values"), "the values"), finite_weights(arrays.get("weight"))
    warnings = []
    if undefined := x.size - np.count_nonzero(np.isfinite(x)):
        warnings.append(f"{undefined} NaN or infinite values are left out")

    visible = in_windows(x, (region.range,), False) & ~in_windows(x, region.blind, False)
    x, weight = _chosen(x, weight, visible if weight is None else visible & (weight != 0))
    fitted, fitted_weight = _chosen(x, weight, ~in_windows(x, region.exclude, False))
    if not len(fitted):
        low, high = region.range
        raise HepfitError(f"no event lies in the fit range {low:g} to {high:g}", key=("range",))
    scale = 1.0
    if fitted_weight is not None:
        if (total := fitted_weight.sum()) <= 0:
            raise HepfitError(f"the weights in the fit range sum to {total:g}, which is no count")
        scale = float(fitted_weight @ fitted_weight / total)
        fitted_weight = fitted_weight / scale if np.ptp(fitted_weight) else None

    domain = Domain.of(*region.range, exclude=list(region.exclude + region.blind))
    spectrum = Spectrum(model, domain, given=given)
    if spectrum.templates:
        warnings.append("an unbinned fit ignores a template's statistical error: fit a histogram")
    shown_bins = SelectedBins.of(shown_edges(bins, region.range, fitted), region)
    first, last = shown_bins.edges[[0, -1]]
    if (last - first) < 0.999 * (region.range[1] - region.range[0]):
        warnings.append(f"the bins, and so the p-value, cover only {first:g} to {last:g}")
    sumw, sumw2 = np.where(shown_bins.hidden, 0, sums_in_bins(shown_bins.edges, x, weight))
    fine_bins = SelectedBins.of(
        bin_edges(int(np.clip(len(fitted) // 20, 200, 2000)), region.range), region
    )
    term = EventsCost(
        model=spectrum,
        x=fitted,
        weight=fitted_weight,
        scale=scale,
        shown=counts_term(spectrum, shown_bins, sumw, sumw2),
        fine=counts_term(spectrum, fine_bins, *sums_in_bins(fine_bins.edges, x, weight)),
    )
    shown = shown_counts(shown_bins, sumw, sumw2) | {"y_label": "Events"}
    return Observed(term, shown, warnings)


def _chosen(x: Floats, weight: Floats | None, keep: Any) -> tuple[Floats, Floats | None]:
    """Copies, so that the fit does not change with the caller's arrays."""
    return x[keep], None if weight is None else weight[keep]


def shown_edges(bins: int | Sequence[float] | None, span: Window, x: Floats) -> Floats:
    if bins is None:
        # As many as Mann and Wald advise for a χ² test, or enough to split the densest fifth of
        # the events; then rounded to a number that gives tidy bin widths.
        densest = np.diff(np.quantile(x[:: len(x) // 10_000 + 1], np.linspace(0, 1, 6))).min()
        wanted = max(3 * len(x) ** 0.4, 2 / max(densest / (span[1] - span[0]), 1e-3))
        choices = np.array([10, 20, 40, 50, 80, 100, 200])
        bins = int(choices[np.abs(np.log(choices / wanted)).argmin()])
    return bin_edges(bins, span if isinstance(bins, int | np.integer) else None)
