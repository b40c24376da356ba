"""Histograms of counts, and pairs of them that measure an efficiency."""

from typing import Any, get_args

import numpy as np

from hepfit.core.errors import HepfitError, suggest
from hepfit.core.event_pairs import EventPairs
from hepfit.core.histogram import Histogram, as_histogram
from hepfit.core.intervals import count_interval, efficiency_interval
from hepfit.core.results import Floats
from hepfit.core.weight_scales import Scales, scales_of
from hepfit.fitting.costs.base import Given
from hepfit.fitting.costs.counts import CountsCost, Pairs
from hepfit.fitting.costs.efficiency import EfficiencyCost
from hepfit.fitting.costs.templates import TemplateCost
from hepfit.fitting.models import CurveModel, Spectrum
from hepfit.fitting.observations.base import Observed, SelectedBins
from hepfit.fitting.options import HistogramMethod, Region


def observe_histogram(
    source: Any, model: Any, method: str, region: Region, given: Given
) -> Observed:
    if method not in (methods := get_args(HistogramMethod)):
        hint = ": call fit_unbinned" if method == "unbinned" else suggest(str(method), methods)
        raise HepfitError(f"a histogram has no fit method '{method}'{hint}", key=("method",))
    histogram = as_histogram(source)
    bins = _bins(region, histogram)
    values, variances = bins.visible(histogram.values), bins.visible(histogram.variances)
    spectrum = Spectrum(model, bins.domain, edges=bins.edges, given=given)
    term = counts_term(spectrum, bins, values, variances, method, histogram.pairs)
    shown = shown_counts(bins, values, variances) | {"y_label": histogram.counted}
    return Observed(
        term, shown | {"label": histogram.label, "unit": histogram.unit}, bins.warnings()
    )


def counts_term(
    spectrum: Spectrum,
    bins: SelectedBins,
    values: Floats,
    variances: Floats,
    method: str = "poisson",
    pairs: EventPairs | None = None,
) -> CountsCost:
    values, variances = values[bins.used], variances[bins.used]
    _refuse_empty(values, variances, "the histogram")
    if values.sum() > 0:
        scales = scales_of(values, variances)
    elif method == "neyman":
        scale = np.full(len(values), np.sqrt(variances.mean()))
        scales = Scales(scale, scale, exact=False)
    else:
        raise HepfitError(
            f"the weights in the fit range sum to {values.sum():g}, but this method needs a "
            "positive sum: only method 'neyman' can fit such a difference of histograms"
        )
    return (TemplateCost if spectrum.templates else CountsCost)(
        model=spectrum,
        method=method,
        edges=bins.edges,
        used=bins.used,
        y=values,
        variances=variances,
        fit_scale=scales.fit,
        test_scale=scales.test,
        exact=scales.exact,
        heavy=scales.heavy,
        pairs=Pairs(pairs.in_bins(bins.edges).only(bins.used), variances) if pairs else None,
        gaussian=method == "neyman" and bool(((values <= 0) & (variances > 0)).any()),
    )


def shown_counts(bins: SelectedBins, values: Floats, variances: Floats) -> dict[str, Any]:
    shown = bins.shown(values, *count_interval(values, variances)) | {"kind": "counts"}
    widths = np.diff(bins.edges)
    if np.allclose(widths, widths.mean(), rtol=1e-4, atol=0):
        return shown | {"bin_width": float(widths.mean())}
    return shown | {"per_width": 1 / widths}


def observe_efficiency(
    passed_source: Any, total_source: Any, model: Any, region: Region, given: Given
) -> Observed:
    both = as_histogram(passed_source), as_histogram(total_source)
    if not np.array_equal(both[0].edges, both[1].edges):
        raise HepfitError("the passed and total histograms have different bins")
    bins = _bins(region, *both)
    (passed, passed_w2), (total, total_w2) = (
        (bins.visible(histogram.values), bins.visible(histogram.variances)) for histogram in both
    )
    _refuse_empty(total[bins.used], total_w2[bins.used], "the total histogram")
    if more := np.count_nonzero(passed_w2 > total_w2 * (1 + 1e-6)):
        raise HepfitError(f"in {more} bins more entries pass than there are in total")
    used = bins.used & (total > 0)
    if not used.any():
        raise HepfitError("no bin of the total histogram has a positive sum of weights")
    warnings = bins.warnings()
    if left_out := np.count_nonzero(bins.used & ~used & (total_w2 > 0)):
        warnings.append(f"{left_out} bins whose total weight is not positive are left out")

    scales = scales_of(total[used], total_w2[used])
    failed_w2 = np.maximum(total_w2 - passed_w2, 0)

    def scale_of(values: Floats, variances: Floats) -> Floats:
        if scales.exact or values[used].sum() <= np.sqrt(20 * variances[used].sum()):
            return scales.test
        return scales_of(values[used], variances[used]).test

    centres = (bins.edges[1:] + bins.edges[:-1]) / 2
    term = EfficiencyCost(
        model=CurveModel(model, centres[used], domain=bins.domain, efficiency=True, given=given),
        low=bins.edges[:-1][used],
        high=bins.edges[1:][used],
        y=np.minimum(passed, total)[used] if scales.exact else passed[used],
        total=total[used],
        passed_variance=passed_w2[used],
        failed_variance=failed_w2[used],
        fit_scale=scales.fit,
        passed_scale=scale_of(passed, passed_w2),
        failed_scale=scale_of(total - passed, failed_w2),
        exact=scales.exact,
    )
    total = np.where(total > 0, total, np.nan)
    shown = bins.shown(passed / total, *efficiency_interval(passed, passed_w2, total, total_w2))
    shown |= {"kind": "efficiency", "used": used, "y_label": "Efficiency"}
    return Observed(term, shown | {"label": both[1].label, "unit": both[1].unit}, warnings)


def _bins(region: Region, *histograms: Histogram) -> SelectedBins:
    """A histogram that is itself blinded stays so."""
    blind = [window for one in histograms for window in one.blind]
    return SelectedBins.of(
        histograms[0].edges, region.model_copy(update={"blind": (*region.blind, *blind)})
    )


def _refuse_empty(values: Floats, variances: Floats, name: str) -> None:
    if not (values.any() or variances.any()):
        raise HepfitError(f"{name} is empty in the fit range: there is nothing to fit")
    if bad := np.count_nonzero(~np.isfinite(values + variances)):
        raise HepfitError(f"{bad} bins of {name} are NaN or infinite")
    if bad := np.count_nonzero((values != 0) & (variances == 0)):
        raise HepfitError(f"{bad} bins of {name} have content but zero error")
