"""The public functions that fit."""

import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, ParamSpec, TypeVar, cast

from hepfit.core.errors import HepfitError, suggest
from hepfit.core.progress import progress_bars
from hepfit.core.results import Result
from hepfit.fitting.assembly import fit_observed
from hepfit.fitting.fit_records import Sign
from hepfit.fitting.fit_result import Fit, FitComparison, ToyStudy
from hepfit.fitting.inference.model_comparison import compare
from hepfit.fitting.inference.toys import Batch, Fitted, run_toys
from hepfit.fitting.minimise.parameters import given_values
from hepfit.fitting.observations.base import Observed
from hepfit.fitting.observations.events import observe_events
from hepfit.fitting.observations.histograms import observe_efficiency, observe_histogram
from hepfit.fitting.observations.points import observe_points
from hepfit.fitting.option_checks import SINGLE, given_for, in_channel, joint_names
from hepfit.fitting.options import FitOptions, HistogramMethod, Region, checked

Arguments = ParamSpec("Arguments")
AnyResult = TypeVar("AnyResult", bound=Result)
Range = Sequence[float] | None
WindowsLike = Sequence[Sequence[float]] | Sequence[float] | None
SettingsLike = Mapping[str, Any] | None
NamesLike = bool | str | Sequence[str]
Pairs = Sequence[Sequence[str]] | None


def _announcing(function: Callable[Arguments, AnyResult]) -> Callable[Arguments, AnyResult]:
    @functools.wraps(function)
    def public(*args: Arguments.args, **kwargs: Arguments.kwargs) -> AnyResult:
        return function(*args, **kwargs)._announced()

    return public


def unannounced(function: Callable[Arguments, AnyResult]) -> Callable[Arguments, AnyResult]:
    """One of this module's functions, leaving its warnings in the result without issuing them."""
    return cast("Callable[Arguments, AnyResult]", cast("Any", function).__wrapped__)


def _options(arguments: Mapping[str, Any]) -> tuple[FitOptions, Region, dict[str, float]]:
    options = checked(FitOptions, **{name: arguments[name] for name in FitOptions.model_fields})
    region = checked(Region, **{name: arguments.get(name) for name in Region.model_fields})
    return options, region, given_values(options.parameters)


def _fit_one(observed: Observed, method: str, options: FitOptions, **labels: str | None) -> Fit:
    shown = observed.shown | {name: text for name, text in labels.items() if text is not None}
    return fit_observed({SINGLE: replace(observed, shown=shown)}, method, options)


@_announcing
def fit(
    histogram: Any,
    model: Any,
    *,
    method: HistogramMethod = "poisson",
    range: Range = None,
    exclude: WindowsLike = None,
    blind: WindowsLike = None,
    parameters: SettingsLike = None,
    derived: SettingsLike = None,
    minos: NamesLike = False,
    profiles: NamesLike = False,
    contours: Pairs = None,
    sign: Sign = "data-model",
    label: str | None = None,
    unit: str | None = None,
) -> Fit:
    """Fit a model, integrated over each bin, to a histogram.

    Args:
        histogram: Any UHI histogram, ``(counts, edges)`` or ``(values, edges, variances)``.
        model: A shape's name, a formula, a function, or ``{name: part}`` for a sum of those.
        method: The Poisson likelihood, or Neyman's or Pearson's χ².
        range: ``(low, high)``. The bins that lie wholly inside are fitted.
        exclude: Windows ``(low, high)`` that are shown but not fitted. Yields leave them out.
        blind: Windows like those, whose content appears nowhere in the result.
        parameters: For each name a start, or a dict with ``value``, ``fixed``, ``limits``,
            ``constraint`` (mean, sigma) or ``tied`` (an expression of other parameters).
        derived: For each name a formula of the parameters, or a yield in a window:
            ``{"window": (low, high), "of": part}``.
        minos: Profile-likelihood intervals for all free parameters (True), or the named ones.
        profiles: Profile scans, chosen in the same way.
        contours: Pairs of parameters whose 68% and 95% regions are traced.
        sign: Of pulls and residuals.
        label: The quantity on the x axis of plots.
        unit: Its unit.
    """
    options, region, given = _options(locals())
    observed = observe_histogram(histogram, model, method, region, given)
    return _fit_one(observed, method, options, label=label, unit=unit)


@_announcing
def fit_unbinned(
    values: Any,
    model: Any,
    range: Range = None,
    *,
    weight: Any = None,
    bins: int | Sequence[float] | None = None,
    exclude: WindowsLike = None,
    blind: WindowsLike = None,
    parameters: SettingsLike = None,
    derived: SettingsLike = None,
    minos: NamesLike = False,
    profiles: NamesLike = False,
    contours: Pairs = None,
    sign: Sign = "data-model",
    label: str | None = None,
    unit: str | None = None,
    y_label: str | None = None,
) -> Fit:
    """Fit a model to the events in ``range``, [low, high), by the extended likelihood.

    With ``weight``, errors come from the sandwich covariance. ``bins`` (a number, or edges) serve
    the goodness of fit and the plot, not the fit. The other arguments are those of ``fit``.
    """
    options, region, given = _options(locals())
    observed = observe_events(values, weight, model, region, bins, given)
    return _fit_one(observed, "unbinned", options, label=label, unit=unit, y_label=y_label)


@_announcing
def fit_points(
    x: Any,
    y: Any,
    model: Any,
    *,
    yerr: Any = None,
    xerr: Any = None,
    covariance: Any = None,
    range: Range = None,
    exclude: WindowsLike = None,
    blind: WindowsLike = None,
    parameters: SettingsLike = None,
    derived: SettingsLike = None,
    minos: NamesLike = False,
    profiles: NamesLike = False,
    contours: Pairs = None,
    sign: Sign = "data-model",
    label: str | None = None,
    unit: str | None = None,
    y_label: str | None = None,
) -> Fit:
    """Fit y = model(x) by least squares. ``x`` may be a dict of arrays.

    ``yerr`` and ``xerr`` are a number, an array, or a pair of arrays (down, up); ``covariance`` is
    the full matrix of y. Without any of them σ is estimated from the residuals, and there is no
    p-value. The other arguments are those of ``fit``.
    """
    options, region, given = _options(locals())
    observed = observe_points(x, y, model, yerr, xerr, covariance, region, given)
    return _fit_one(observed, "least_squares", options, label=label, unit=unit, y_label=y_label)


@_announcing
def fit_efficiency(
    passed: Any,
    total: Any,
    model: Any,
    *,
    range: Range = None,
    exclude: WindowsLike = None,
    blind: WindowsLike = None,
    parameters: SettingsLike = None,
    derived: SettingsLike = None,
    minos: NamesLike = False,
    profiles: NamesLike = False,
    contours: Pairs = None,
    sign: Sign = "data-model",
    label: str | None = None,
    unit: str | None = None,
) -> Fit:
    """Fit an efficiency curve, averaged over each bin, by the binomial likelihood.

    ``passed`` and ``total`` are histograms with the same bins, the first holding a subset of the
    entries of the second. The other arguments are those of ``fit``.
    """
    options, region, given = _options(locals())
    observed = observe_efficiency(passed, total, model, region, given)
    return _fit_one(observed, "binomial", options, label=label, unit=unit)


@_announcing
def fit_simultaneous(
    channels: Mapping[str, Mapping[str, Any]],
    *,
    shared: str | Sequence[str] = (),
    method: HistogramMethod = "poisson",
    parameters: SettingsLike = None,
    derived: SettingsLike = None,
    minos: NamesLike = False,
    profiles: NamesLike = False,
    contours: Pairs = None,
    sign: Sign = "data-model",
) -> Fit:
    """Fit several independent histograms at once.

    Each channel is a dict with ``histogram`` and ``model``, and may have ``range``, ``exclude`` and
    ``blind``. The ``shared`` parameters are common to all models that have them; the others are
    called ``CHANNEL.NAME``. The other arguments are those of ``fit``.
    """
    options, _, given = _options(locals())
    if not isinstance(channels, Mapping) or not channels:
        raise HepfitError("give the channels as {name: {'histogram': ..., 'model': ...}}")
    observed = {}
    for name, channel in channels.items():
        with in_channel(name):
            observed[str(name)] = _observe_channel(channel, method, given_for(name, given))
    own = {name: one.term.model.names for name, one in observed.items()}
    names = joint_names(own, [shared] if isinstance(shared, str) else shared)
    return fit_observed(observed, method, options, names)


def _observe_channel(channel: Any, method: str, given: Mapping[str, float]) -> Observed:
    if not isinstance(channel, Mapping) or not {"histogram", "model"} <= channel.keys():
        raise HepfitError("a channel is a dict with 'histogram' and 'model'")
    known = ["histogram", "model", *Region.model_fields]
    for key in channel.keys() - known:
        raise HepfitError(f"unknown setting '{key}'{suggest(str(key), known)}")
    region = checked(Region, **{name: channel.get(name) for name in Region.model_fields})
    return observe_histogram(channel["histogram"], channel["model"], method, region, given)


@_announcing
def compare_fits(fits: Mapping[str, Fit]) -> FitComparison:
    """Set fits of several models to the same data side by side.

    Each model is tested against the largest simpler one that it contains: by the likelihood ratio,
    or by the F test for points without errors.
    """
    return compare(fits)


@_announcing
def toys(fit: Fit, n: int = 1000, seed: int = 0, *, client: Any = None) -> ToyStudy:
    """Draw ``n`` datasets from a fitted model and fit each, to check p-values, bias and errors.

    The result depends only on ``n`` and ``seed``, also on a Dask ``client``.
    """

    def on_cluster(function: Callable[[Batch], Fitted], jobs: Sequence[Batch]) -> Iterator[Fitted]:
        return (future.result() for future in client.map(function, jobs, pure=False))

    with progress_bars() as progress:
        return run_toys(fit, n, seed, map if client is None else on_cluster, progress)
