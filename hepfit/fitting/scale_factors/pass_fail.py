"""One efficiency from the entries that pass and those that fail: counted, or fitted."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from hepfit.core.errors import HepfitError
from hepfit.core.histogram import Histogram, as_histogram
from hepfit.core.intervals import efficiency_interval
from hepfit.core.results import Floats
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.options import FitOptions, ParameterOptions
from hepfit.fitting.scale_factors.measured import UNMEASURED, Measured

EFFICIENCY = "efficiency"
CATEGORIES = ("pass", "fail")
LEAST_SIGNIFICANCE = 2.0


class Categories(NamedTuple):
    passed: Histogram
    failed: Histogram

    @classmethod
    def of(cls, pair: Any, what: str) -> "Categories":
        if not (isinstance(pair, Sequence) and len(pair) == 2):
            raise HepfitError(f"give {what} as two histograms: (passed, failed)")
        passed, failed = map(as_histogram, pair)
        if not np.array_equal(passed.edges, failed.edges):
            raise HepfitError(f"the two histograms of {what} have different bins")
        return cls(passed, failed)

    def filled(self) -> dict[str, Histogram]:
        """The categories that have entries."""
        return {k: one for k, one in zip(CATEGORIES, self, strict=True) if one.variances.any()}

    def both(self) -> Histogram:
        sums = np.add(self.passed.with_flow(), self.failed.with_flow())
        looks = {key: getattr(self.passed, key) for key in ("label", "unit", "counted")}
        is_whole = all(one.whole_numbers for one in self.filled().values())
        return Histogram.from_flow(self.passed.edges, *sums, **looks, whole_numbers=is_whole)

    def counted(self, span: Floats) -> Measured:
        """The share that passes, among the entries from span[0] to span[-1]."""
        centres = (self.passed.edges[1:] + self.passed.edges[:-1]) / 2
        inside = (centres > span[0]) & (centres < span[-1])
        passed, total = (
            [own[inside].sum() for own in (one.values, one.variances)]
            for one in (self.passed, self.both())
        )
        if not total[0] > 0:
            return UNMEASURED
        value, *interval = np.clip(
            [passed[0] / total[0], *efficiency_interval(*passed, *total)], 0, 1
        )
        return Measured.efficiency(value, *interval)


class Outcome(NamedTuple):
    """``trouble`` says why there is no efficiency."""

    efficiency: Measured
    fit: Fit | None = None
    trouble: str = ""


def effective_entries(histogram: Histogram) -> float:
    return float(histogram.values.sum() ** 2 / max(histogram.variances.sum(), 1e-300))


def tied_yields(part: str, efficiency: str, categories: Sequence[str]) -> dict[str, Any]:
    """Settings that divide a part's ``total`` between the categories that hold the part."""
    shares = {"pass": efficiency, "fail": f"(1 - {efficiency})"}
    factors = {key: f" * {shares[key]}" * (len(categories) > 1) for key in categories}
    return {f"{key}.{part}.yield": {"tied": f"{part}.total{one}"} for key, one in factors.items()}


def options_with(
    own: Mapping[str, Any], stated: Mapping[str, ParameterOptions], scan: bool
) -> FitOptions:
    """The user's settings over those of the method, whose limits and starts fill the gaps."""
    settings = {name: ParameterOptions.model_validate(one) for name, one in own.items()}
    for name, setting in stated.items():
        usual = settings.get(name, ParameterOptions())
        if usual.tied and setting.tied is None:
            message = f"{name} follows from the efficiency: {usual.tied}"
            raise HepfitError(message, key=("parameters", name))
        if setting.tied is None and setting.limits is None and usual.limits:
            start = (
                usual.value if setting.value is None and not setting.constraint else setting.value
            )
            setting = setting.model_copy(update={"limits": usual.limits, "value": start})
        settings[name] = setting
    is_free = EFFICIENCY in settings and not (
        settings[EFFICIENCY].fixed or settings[EFFICIENCY].tied
    )
    return FitOptions(parameters=settings, minos=(EFFICIENCY,) if scan and is_free else False)


def outcome_of(fit: Fit, signal: str, data: Categories) -> Outcome:
    """The interval holds that of the profile likelihood, and Clopper and Pearson's for the yields.

    The first allows for the background, but is too short when only a few entries fail.
    """
    if not fit.valid:
        return Outcome(UNMEASURED, fit, f"the fit is invalid: {'; '.join(fit.warnings[:1])}")
    total, own = fit.parameters[f"{signal}.total"], fit.parameters.get(EFFICIENCY)
    if not total.value >= LEAST_SIGNIFICANCE * total.error:
        found = f"{total.value:.3g} ± {total.error:.2g}"
        return Outcome(UNMEASURED, fit, f"the fit finds too little signal: {found} entries")
    value = own.value if own else float("pass" in data.filled())
    both = data.both()
    weight = both.variances.sum() / both.values.sum()
    sums = np.array([value * total.value, total.value])
    low, high = map(
        float, efficiency_interval(sums[0], weight * sums[0], sums[1], weight * sums[1])
    )
    if own and math.isfinite(own.error):
        ends = own.interval or (value - own.error, value + own.error)
        low, high = max(min(low, ends[0]), 0), min(max(high, ends[1]), 1)
    return Outcome(Measured.efficiency(value, low, high), fit)
