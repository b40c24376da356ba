"""The public functions that fit."""

import functools
import inspect
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, ParamSpec, TypeVar

from hepfit.core.progress import progress_bars
from hepfit.core.results import Result
from hepfit.fitting.calls import fit_from
from hepfit.fitting.fit_records import ONE_SIGMA, Sign
from hepfit.fitting.fit_result import Fit
from hepfit.fitting.inference.comparison_result import FitComparison
from hepfit.fitting.inference.model_comparison import compare
from hepfit.fitting.inference.toys import Batch, Fitted, run_toys
from hepfit.fitting.options import HistogramMethod
from hepfit.fitting.toy_result import ToyStudy

Arguments = ParamSpec("Arguments")
AnyResult = TypeVar("AnyResult", bound=Result)
Range = Sequence[float] | None
Bins = int | Sequence[float] | None
WindowsLike = Sequence[Sequence[float]] | Sequence[float] | None
SettingsLike = Mapping[str, Any] | None
NamesLike = bool | str | Sequence[str]
Pairs = Sequence[Sequence[str]] | None
AxesLike = str | int | Sequence[str | int] | None

# The arguments that mean the same wherever they appear, for the docstrings.
_SHARED = {
    "exclude": "Windows ``(low, high)`` that are shown but not fitted. Yields leave them out.",
    "blind": "Windows ``(low, high)`` that are not fitted, and appear nowhere in the result.",
    "parameters": """Settings by name, or by a pattern such as ``"sig.*"``. A number is a start
        value. A dict may have ``value``, ``fixed``, ``limits``, ``constraint`` (mean, sigma) or
        ``tied`` (an expression of other parameters, or a pattern). Or it takes the value ``from``
        another fit: ``use`` says how (``"fixed"``, ``"start"`` or ``"constraint"``), and
        ``parameter`` gives its name in that fit.""",
    "derived": """For each name a formula of the parameters, or a yield in a window:
        ``{"window": (low, high), "of": part}``. Errors are propagated linearly.""",
    "results": """Other results by name. With ``{"mc": other_fit}``, a derived formula may use
        ``mc.sig.mean``, and ``from`` may say ``"mc"``.""",
    "minos": "Profile-likelihood intervals for all free parameters (True), or the named ones.",
    "confidence_level": "The level of those intervals, such as 0.95. By default it is 68.27%.",
    "profiles": "Profile scans for all free parameters (True), or the named ones.",
    "contours": "Pairs of parameters whose 68% and 95% regions are traced.",
    "significance": """Test for a signal, one-sided and with the look-elsewhere effect. Give the
        name of the signal's part, or of a free parameter that scales it. A dict takes that name
        as ``of``, and also ``toys`` and ``seed``.""",
    "variations": """Repeat the fit with other arguments: ``{"narrow": {"range": (75, 105)}}``.
        The shifts give the result's ``systematics``. Any variations that the histogram has, or a
        fit named in ``from``, are included.""",
    "sign": "The sign of pulls and residuals: ``'data-model'`` or ``'model-data'``.",
    "label": "The quantity on the x axis of plots.",
    "unit": "The unit of that quantity.",
    "y_label": "The title of the y axis of plots.",
}


def _public(function: Callable[Arguments, AnyResult]) -> Callable[Arguments, AnyResult]:
    """Issues the result's warnings, and adds the shared arguments to the docstring."""

    @functools.wraps(function)
    def public(*args: Arguments.args, **kwargs: Arguments.kwargs) -> AnyResult:
        return function(*args, **kwargs)._announced()

    names = inspect.signature(function).parameters
    shared = "".join(f"\n    {name}: {_SHARED[name]}" for name in names if name in _SHARED)
    public.__doc__ = (inspect.getdoc(function) or "").replace(
        "\n\nReturns:", f"{shared}\n\nReturns:"
    )
    return public


@_public
def fit(
    histogram: Any,
    model: Any,
    *,
    method: HistogramMethod = "poisson",
    range: Range = None,
    bins: Bins = None,
    against: AxesLike = None,
    exclude: WindowsLike = None,
    blind: WindowsLike = None,
    parameters: SettingsLike = None,
    derived: SettingsLike = None,
    results: SettingsLike = None,
    minos: NamesLike = False,
    confidence_level: float = ONE_SIGMA,
    profiles: NamesLike = False,
    contours: Pairs = None,
    significance: str | SettingsLike = None,
    variations: SettingsLike = None,
    sign: Sign = "data-model",
    label: str | None = None,
    unit: str | None = None,
) -> Fit:
    """Fit a model, integrated over each bin, to a histogram.

    The default is the Poisson likelihood in the form of Baker and Cousins, NIM 221 (1984) 437.
    Weighted histograms get errors from the sandwich covariance.

    Args:
        histogram: Any UHI histogram, ``(counts, edges)`` or ``(values, edges, variances)``.
        model: A shape's name, a formula, a function, or ``{name: part}`` for a sum of those.
        method: ``"poisson"``, or the χ² of ``"neyman"`` or ``"pearson"``.
        range: ``(low, high)``. The bins that lie wholly inside are fitted.
        bins: Joins the histogram's bins first: into so many, or into those between these edges.
        against: The name or number of a further axis of the histogram, or a pair of them. The
            fit is made to the sum of their bins, and again in each one.

    Returns:
        The fit. If it failed, ``valid`` is false and ``warnings`` say why.

    Example:
        >>> fit = hf.fit(np.histogram(mass, 60, (60, 120)), {"sig": "voigt", "bkg": "exponential"})
        >>> mean = fit.parameters["sig.mean"]
        >>> print(f"{mean.value:.2f} ± {mean.error:.2f}, p = {fit.pvalue:.1f}")
        91.18 ± 0.02, p = 0.9
    """
    return fit_from(locals())


@_public
def fit_unbinned(
    values: Any,
    model: Any,
    range: Range = None,
    *,
    weight: Any = None,
    bins: Bins = None,
    against: SettingsLike = None,
    exclude: WindowsLike = None,
    blind: WindowsLike = None,
    parameters: SettingsLike = None,
    derived: SettingsLike = None,
    results: SettingsLike = None,
    minos: NamesLike = False,
    confidence_level: float = ONE_SIGMA,
    profiles: NamesLike = False,
    contours: Pairs = None,
    significance: str | SettingsLike = None,
    variations: SettingsLike = None,
    sign: Sign = "data-model",
    label: str | None = None,
    unit: str | None = None,
    y_label: str | None = None,
) -> Fit:
    """Fit a model to events by the extended likelihood.

    With weights, errors come from the sandwich covariance (Langenbruch, EPJC 82 (2022) 393).

    Args:
        values: The events' values: a NumPy or Awkward array, a Series or a list.
        model: A shape's name, a formula, a function, or ``{name: part}`` for a sum of those.
        range: ``(low, high)``. The events in [low, high) are fitted.
        weight: A weight for each event. It may be negative.
        bins: A number, or edges. They serve the goodness of fit and the plot, not the fit.
        against: Repeats the fit in bins: ``{"pt": {"value": array, "bins": edges}}``, also with
            ``range``, ``label`` and ``unit``; or ``{name: {"variables": ...}}`` with two such.

    Returns:
        The fit. If it failed, ``valid`` is false and ``warnings`` say why.

    Example:
        >>> fit = hf.fit_unbinned(mass[:2000], model, range=(60, 120))
        >>> round(fit.parameters["sig.mean"].value, 1)
        91.2
    """
    return fit_from(locals())


@_public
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
    results: SettingsLike = None,
    minos: NamesLike = False,
    confidence_level: float = ONE_SIGMA,
    profiles: NamesLike = False,
    contours: Pairs = None,
    significance: str | SettingsLike = None,
    variations: SettingsLike = None,
    sign: Sign = "data-model",
    label: str | None = None,
    unit: str | None = None,
    y_label: str | None = None,
) -> Fit:
    """Fit y = model(x) by least squares.

    Errors on x enter by the effective variance, σy² + (∂f/∂x · σx)². Without any errors, σ is
    estimated from the residuals and there is no p-value.

    Args:
        x: An array, or a dict of arrays by the names that the model's formula uses.
        y: The measured values.
        model: A shape's name, a formula, a function, or ``{name: part}`` for a sum of those.
        yerr: A number, an array, or a pair of arrays ``(down, up)``.
        xerr: Like ``yerr``; with several variables, a dict of those.
        covariance: The full matrix of y, in place of ``yerr`` and ``xerr``.
        range: ``(low, high)``. The points inside are fitted.

    Returns:
        The fit. If it failed, ``valid`` is false and ``warnings`` say why.

    Example:
        >>> t, v, dv = np.loadtxt("points.csv", delimiter=",", skiprows=1, unpack=True)
        >>> starts = {"a": 200, "b": 1e-3}
        >>> fit = hf.fit_points(t, v, "a*(1 - exp(-b*x))", yerr=dv, parameters=starts)
        >>> round(fit.parameters["a"].value)
        236
    """
    return fit_from(locals())


@_public
def fit_efficiency(
    passed: Any,
    total: Any,
    model: Any,
    *,
    range: Range = None,
    bins: Bins = None,
    against: AxesLike = None,
    exclude: WindowsLike = None,
    blind: WindowsLike = None,
    parameters: SettingsLike = None,
    derived: SettingsLike = None,
    results: SettingsLike = None,
    minos: NamesLike = False,
    confidence_level: float = ONE_SIGMA,
    profiles: NamesLike = False,
    contours: Pairs = None,
    significance: str | SettingsLike = None,
    variations: SettingsLike = None,
    sign: Sign = "data-model",
    label: str | None = None,
    unit: str | None = None,
) -> Fit:
    """Fit an efficiency curve, averaged over each bin, by the binomial likelihood.

    Args:
        passed: The histogram of the entries that pass.
        total: The histogram of all entries, with the same bins.
        model: A step such as ``"erf"`` or ``"logistic"``, another shape, a formula or a function.
        range: ``(low, high)``. The bins that lie wholly inside are fitted.
        bins: Joins the histograms' bins first: into so many, or into those between these edges.
        against: The name or number of a further axis of the histograms, or a pair of them. The
            fit is made to the sum of their bins, and again in each one.

    Returns:
        The fit. If it failed, ``valid`` is false and ``warnings`` say why.

    Example:
        >>> probes = hf.Sample("pairs_simulation.root", cut="is_z")
        >>> total = probes.histogram("probe_pt", bins=20, range=(20, 60))
        >>> passed = probes.histogram("probe_pt", bins=20, range=(20, 60), cut="probe_iso < 0.15")
        >>> fit = hf.fit_efficiency(passed, total, "logistic")
        >>> round(fit.parameters["plateau"].value, 2)
        0.98
    """
    return fit_from(locals())


@_public
def fit_simultaneous(
    channels: Mapping[str, Mapping[str, Any]],
    *,
    shared: str | Sequence[str] = (),
    method: HistogramMethod = "poisson",
    against: AxesLike | SettingsLike = None,
    parameters: SettingsLike = None,
    derived: SettingsLike = None,
    results: SettingsLike = None,
    minos: NamesLike = False,
    confidence_level: float = ONE_SIGMA,
    profiles: NamesLike = False,
    contours: Pairs = None,
    significance: str | SettingsLike = None,
    variations: SettingsLike = None,
    sign: Sign = "data-model",
) -> Fit:
    """Fit several independent sets of data at once, by the sum of their −2 ln L or χ².

    Args:
        channels: For each name a dict with a ``model`` and its data, under the keywords of the
            other functions: ``histogram``; ``values`` and ``weight``; ``x``, ``y`` and errors; or
            ``passed`` and ``total``. Each may have ``range``, ``bins``, ``exclude``, ``blind`` and
            labels of its own.
        shared: The parameters, or patterns such as ``"sig.*"``, that are common to all models
            that have them. The others are called ``CHANNEL.NAME``.
        method: For the channels that hold a histogram, as in ``fit``.
        against: As in ``fit`` for histograms. For events as in ``fit_unbinned``, with each
            ``value`` a dict of arrays by channel.

    Returns:
        The fit, with each channel's own χ² in ``channels``.

    Example:
        >>> channels = {
        ...     "early": {"histogram": np.histogram(mass[:5000], 60, (60, 120)), "model": model},
        ...     "late": {"histogram": np.histogram(mass[5000:], 60, (60, 120)), "model": model},
        ... }
        >>> both = hf.fit_simultaneous(channels, shared=["sig.mean", "sig.sigma", "sig.width"])
        >>> [name for name in both.parameters if name.endswith("sig.yield")]
        ['early.sig.yield', 'late.sig.yield']
    """
    return fit_from(locals())


@_public
def compare_fits(fits: Mapping[str, Fit]) -> FitComparison:
    """Set fits of several models to the same data side by side.

    Each model is tested against the largest simpler one that it contains: by the likelihood ratio
    (Wilks' theorem), or by the F test for points without errors.

    Args:
        fits: At least two fits by name, with the same data, errors, range and method.

    Returns:
        Each fit's χ², AIC and nested test, the ``preferred`` one, and the ``shared`` parameters.

    Example:
        >>> flat = hf.fit(histogram, {"sig": "voigt", "bkg": "uniform"})
        >>> hf.compare_fits({"exponential": fit, "flat": flat}).preferred
        'exponential'
    """
    return compare(fits)


@_public
def toys(
    fit: Fit, n: int = 1000, seed: int = 0, *, truth: Fit | None = None, client: Any = None
) -> ToyStudy:
    """Draw datasets from a fitted model and fit each, to check p-values, bias and errors.

    The means of constraints are drawn too, since they stand for measurements.

    Args:
        fit: A valid fit, which may have been loaded.
        n: The number of toys.
        seed: The result depends only on ``n`` and this, also on a ``client``.
        truth: A fit of another model to the same data. Toys are drawn from it and fitted with the
            model of ``fit``, which shows the bias of the parameters that both have.
        client: A Dask client to fit the toys on.

    Returns:
        Each parameter's bias, pulls and coverage, and the toys' p-values.

    Example:
        >>> study = hf.toys(fit, n=20, seed=1)  # a real study takes 1000
        >>> study.failed, len(study.pulls["sig.mean"])
        (0, 20)
    """

    def on_cluster(function: Callable[[Batch], Fitted], jobs: Sequence[Batch]) -> Iterator[Fitted]:
        return (future.result() for future in client.map(function, jobs, pure=False))

    with progress_bars() as progress:
        return run_toys(fit, n, seed, map if client is None else on_cluster, progress, truth)
