"""What a fit says about itself, and what it refuses."""

import itertools
import re

import numpy as np
import pytest
from scipy import special

import hepfit as hf
from hepfit.core.merged_bins import merged_groups
from hepfit.fitting.inference.goodness import runs_pvalue
from hepfit.fitting.option_checks import option_mistakes
from hepfit.fitting.options import FitOptions

EDGES = np.linspace(0, 10, 51)
X = np.linspace(0, 1, 40)


def peak(mean=5.0, sigma=0.5, entries=2000, flat=0.0, seed=0):
    expected = entries * np.diff(special.ndtr((EDGES - mean) / sigma)) + flat
    return np.random.default_rng(seed).poisson(expected), EDGES


def warned(match, function, *args, **kwargs):
    with pytest.warns(hf.HepfitWarning) as caught:
        result = function(*args, **kwargs)
    assert any(match in str(warning.message) for warning in caught), result.warnings
    assert caught[0].filename == __file__
    return result


def test_verdicts():
    noise = np.random.default_rng(1).normal(0, 1, 40)
    assert "fits well" in hf.fit_points(X, noise, "a + b*x", yerr=1).verdict
    assert "suspiciously" in hf.fit_points(X, noise, "a + b*x", yerr=3).verdict
    bad = hf.fit_points(X, noise, "a + b*x", yerr=0.3)
    assert bad.valid
    assert "badly" in bad.verdict
    order = np.random.default_rng(2).permutation(40)
    wavy = hf.fit_points(X[order], np.sin(12 * X[order]), "a + b*x", yerr=0.7)
    assert "structure" in wavy.verdict


def test_runs_test_against_enumeration():
    orders = [np.isin(np.arange(9), ups) for ups in itertools.combinations(range(9), 4)]
    runs = np.array([np.count_nonzero(np.diff(order)) for order in orders])
    for order, count in zip(orders[::7], runs[::7], strict=True):
        assert runs_pvalue(order - 0.5) == pytest.approx(np.mean(runs <= count))


def test_merging():
    entries = np.array([[1, 1, 3, 9, 2, 4, 1.0], [0.1] * 7])
    assert merged_groups(entries, entries).tolist() == [[0, 0, 0, 1, 2, 2, 2], [0] * 7]


def test_parameter_at_its_limit():
    limits = {"sigma": {"limits": (0.6, 2)}}
    fit = warned("sigma is at its limit", hf.fit, peak(), "gauss", parameters=limits, minos=True)
    sigma = fit.parameters["sigma"]
    assert (fit.valid, sigma.at_limit, sigma.value, sigma.interval[0]) == (True, True, 0.6, 0.6)
    assert fit.pvalue < 1e-6


def test_width_that_wants_to_be_zero():
    shares = np.diff(np.arctan((EDGES - 5) / 0.45))
    counts = np.round(3000 * shares), EDGES
    width = {"width": {"value": 1.0, "fixed": True}}
    fit = warned("sigma is at its limit", hf.fit, counts, "voigt", parameters=width, minos="sigma")
    assert fit.valid
    low, high = fit.parameters["sigma"].interval
    at_end = hf.fit(counts, "voigt", parameters=width | {"sigma": {"value": high, "fixed": True}})
    assert low == 0
    assert at_end.minimum - fit.minimum == pytest.approx(1, abs=0.01)


def test_singular_covariance_is_invalid():
    fit = warned("do not determine a, b", hf.fit_points, X, 1 + X, "a*b + c*x", yerr=0.1)
    assert not fit.valid
    assert np.isnan(fit.parameters["a"].error)
    assert not warned("singular", hf.fit, peak(flat=9), {"a": "uniform", "b": "uniform"}).valid
    with pytest.raises(hf.HepfitError, match="valid fit"):
        hf.toys(fit)


def test_model_that_is_undefined_everywhere():
    fit = warned("undefined", hf.fit_points, X, X, "a*log(-1 - x)", yerr=0.1)
    assert not fit.valid


@pytest.mark.parametrize("unbinned", [False, True])
def test_line_cannot_run_away_below_zero(unbinned):
    x = np.random.default_rng(3).triangular(0, 0, 6, 300)
    data = (x, "polynomial(1)", (0, 10)) if unbinned else (np.histogram(x, EDGES), "polynomial(1)")
    fit = warned("goes negative", hf.fit_unbinned if unbinned else hf.fit, *data)
    assert fit.parameters["yield"].value == pytest.approx(300, rel=0.05)
    assert fit.pvalue < 0.01


def test_misplaced_peaks():
    warned("narrower than a bin", hf.fit, peak(5.03, 0.07), "gauss")
    warned("outside the fit range", hf.fit, peak(11, 2, entries=100_000), "gauss")


def test_peak_inside_one_bin_is_invalid():
    fit = warned("do not determine mean, sigma", hf.fit, (100 * np.eye(50)[20], EDGES), "gauss")
    assert not fit.valid


def test_entry_that_the_model_rules_out():
    counts = peak(1, 0.15, 5000)[0] + (np.arange(50) == 49)
    warned("near x = 9.9 lie where the model expects none", hf.fit, (counts, EDGES), "gauss")


def test_upper_limit_on_a_yield_at_zero():
    shape = np.diff(special.ndtr((EDGES - 5) / 0.5))
    counts = np.round(100 - 60 * shape)
    fixed = {"sig.mean": 5, "sig.sigma": 0.5, "bkg.yield": 5000}
    settings = {name: {"value": value, "fixed": True} for name, value in fixed.items()}
    settings["sig.yield"] = {"limits": (0, None)}
    model = {"sig": "gauss", "bkg": "uniform"}
    fit = warned("limit", hf.fit, (counts, EDGES), model, parameters=settings, minos=True)
    low, high = fit.parameters["sig.yield"].interval
    assert low == 0
    assert 2 * (high - counts @ np.log1p(high * shape / 100)) == pytest.approx(1, abs=0.01)


def test_contour_follows_a_limit():
    settings = {"b": {"limits": (0, None)}}
    x = np.linspace(-1, 1, 5)
    fit = warned(
        "limit",
        hf.fit_points,
        x,
        1 - 0.01 * x,
        "a + b*x",
        yerr=1,
        parameters=settings,
        contours=("a", "b"),
    )
    a, b = fit.contours[0].points[0].T
    rise = 5 * (a - 1) ** 2 + 2.5 * (b**2 + 0.02 * b)
    np.testing.assert_allclose(rise[b > 1e-9], 2.2958, rtol=3e-3)
    assert (b.min(), np.ptp(a)) == pytest.approx((0, 2 * np.sqrt(2.2958 / 5)), abs=0.005)


def test_model_without_parameters():
    half = np.full(50, 20.0), EDGES
    assert hf.fit_efficiency(half, (2 * half[0], EDGES), "0.4*x/x").chi2 == pytest.approx(50 / 0.6)
    assert hf.fit_points(X, X + 1, "x", yerr=1).chi2 == pytest.approx(40)


def test_biased_method():
    warned("'neyman' is biased", hf.fit, peak(entries=0, flat=5), "uniform", method="neyman")


def test_too_sparse_for_a_pvalue_but_not_for_toys():
    fit = warned(
        "no p-value", hf.fit, (np.isin(np.arange(50), [5, 8, 24, 33]) * 1, EDGES), "uniform"
    )
    assert fit.valid
    assert np.isnan(fit.pvalue)
    assert 0 < hf.toys(fit, 200).pvalue.value <= 1


def test_hopeless_starts_are_retried():
    model, starts = {"sig": "gauss", "bkg": "uniform"}, {"sig.mean": -30, "sig.sigma": 0.01}
    fit = warned("own starts", hf.fit, peak(flat=10), model, parameters=starts)
    assert fit.valid
    assert fit.parameters["sig.mean"].value == pytest.approx(5, abs=0.05)


def gauss(**options):
    return lambda: hf.fit(peak(), "gauss", **options)


def line(y=X, x=X, **options):
    return lambda: hf.fit_points(x, y, "a + b*x", **options)


BAD = {
    "histogram is empty": lambda: hf.fit((np.zeros(50), EDGES), "gauss"),
    "sum to -50": lambda: hf.fit((-np.ones(50), EDGES, np.ones(50)), "gauss"),
    "zero error": lambda: hf.fit((np.ones(50), EDGES, np.zeros(50)), "gauss"),
    r"more free parameters \(3\) than usable bins \(2\)": gauss(range=(4.8, 5.2)),
    "no whole bin": gauss(range=(20, 30)),
    "must go from low to high": gauss(range=(3, 1)),
    "leave no bin": gauss(exclude=(-1, 11)),
    "did you mean 'neyman'": gauss(method="neymann"),
    "did you mean 'sigma'": gauss(parameters={"sigam": 1}),
    "did you mean 'fixed'": gauss(parameters={"sigma": {"value": 1, "fix": True}}),
    "needs a value": gauss(parameters={"sigma": {"fixed": True}}),
    "outside the limits": gauss(parameters={"sigma": {"value": 3, "limits": (0, 1)}}),
    "finite": gauss(parameters={"sigma": np.nan}),
    "circle": gauss(parameters={"sigma": {"tied": "mean"}, "mean": {"tied": "2*sigma"}}),
    "tied to 'k'": gauss(parameters={"sigma": {"tied": "k*mean"}}),
    "did you mean 'yield'": gauss(derived={"n": "2*yeild"}),
    "must name a part": gauss(derived={"n": {"window": (1, 2), "of": "sig"}}),
    "not free": gauss(minos=["mean"], parameters={"mean": {"value": 5, "fixed": True}}),
    "yerr is zero at 1 of 40 points": line(yerr=X),
    "yerr is NaN": line(yerr=np.nan),
    "yerr is negative": line(yerr=-1),
    "yerr has shape": line(yerr=[1, 2, 3]),
    "y is NaN or infinite at 1 of 40 points, first at index 39": line(np.r_[X[1:], np.nan]),
    "differ in length": line(X[1:]),
    "no points": line([], []),
    r"more free parameters \(2\) than points \(1\)": line([1], [1], yerr=1),
    "give yerr": line([1, 2], [1, 2]),
    "not positive definite": line(covariance=np.ones((40, 40))),
    "needs a range": lambda: hf.fit_unbinned(X, "gauss"),
    "no event lies": lambda: hf.fit_unbinned(X, "gauss", (5, 6)),
    "weight holds 40 NaN": lambda: hf.fit_unbinned(X, "gauss", (0, 1), weight=X * np.nan),
    "more entries pass": lambda: hf.fit_efficiency(peak(), peak(entries=100), "e"),
    "to share": lambda: hf.fit_simultaneous(
        {"a": {"histogram": peak(), "model": "gauss"}}, shared="m"
    ),
    "toys must be": lambda: hf.toys(gauss()(), 10**7),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input_names_its_cause(message):
    with pytest.raises(hf.HepfitError, match=message):
        BAD[message]()


def test_all_mistakes_are_found_without_data():
    options = FitOptions(parameters={"sig.maen": 1}, derived={"r": "sig.yield/n"}, minos=["x"])
    mistakes = option_mistakes(["sig.yield", "sig.mean", "sig.sigma"], {}, options)
    assert [m.key for m in mistakes] == [("parameters", "sig.maen"), ("derived", "r"), ("minos",)]


@pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
def test_a_width_at_zero_does_not_swamp_the_band_and_the_fwhm():
    edges = np.linspace(70, 110, 41)
    counts = np.round(300 * np.diff(np.arctan((edges - 91) / 2.5)) / np.pi)
    counts[20:22] += 4  # sharper than a Breit-Wigner, so that a Voigt's σ ends at 0
    voigt, plain = (hf.fit((counts, edges), shape) for shape in ("voigt", "breit_wigner"))
    assert voigt.parameters["sigma"].at_limit
    fwhm = plain.parameters["width"]
    assert voigt.shapes["model"].fwhm.error == pytest.approx(fwhm.error, rel=0.1)
    bands = [next(iter(fit.datasets.values())).expected_error for fit in (voigt, plain)]
    np.testing.assert_allclose(*bands, rtol=0.1)


@pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
def test_pulls_stay_sensible_where_an_efficiency_passes_one():
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 10, 6000)
    passed, total = (np.histogram(v, 20, (0, 10)) for v in (x[rng.normal(x, 1) > 3], x))
    fit = hf.fit_efficiency(passed, total, "p*0.5*(1 + erf((x - m)/s))")
    assert fit.parameters["p"].value > 1
    assert np.abs(fit.pulls).max() < 4


def test_an_undefined_derived_value_is_named():
    with pytest.warns(hf.HepfitWarning, match="derived value root is undefined"):
        hf.fit_points([1, 2, 3], [3, 2, 1], "a + b*x", yerr=1, derived={"root": "sqrt(b)"})


def test_a_tie_that_leaves_the_limits_is_named():
    widths = {"sigma1": 0.6, "sigma2": 0.7}
    settings = {name: {"value": value, "fixed": True} for name, value in widths.items()}
    settings |= {"fraction": {"tied": "k"}, "k": {"value": 1.2, "fixed": True}}
    match = "the tie puts fraction at 1.2, outside its limits of 0 to 1"
    warned(match, hf.fit, peak(), "double_gauss", parameters=settings)


def test_entries_that_are_in_two_channels_are_noticed():
    one = {"histogram": peak(entries=0, flat=50), "model": "exponential"}
    warned("count twice", hf.fit_simultaneous, {"a": one, "b": one | {"range": (0, 6)}})
    halves = {"a": one | {"range": (0, 5)}, "b": one | {"range": (5, 10)}}
    assert not hf.fit_simultaneous(halves, shared="slope").warnings


@pytest.mark.parametrize(
    ("model", "name", "other"),
    [
        ("polynomial(1)", "c1", {"range": (4, 10)}),
        ("chebyshev(1)", "c1", {"range": (4, 10)}),
        ("bernstein(1)", "f0", {"range": (4, 10)}),
        ("a*exp(b*x)", "a", {"histogram": (np.full(25, 100), EDGES[::2])}),
    ],
)
def test_a_shared_parameter_must_mean_the_same(model, name, other):
    a, b = ({"histogram": peak(entries=0, flat=50, seed=i), "model": model} for i in (1, 2))
    assert not hf.fit_simultaneous({"a": a, "b": b}, shared=name).warnings
    match = f"{name} would not mean the same in a and b"
    warned(match, hf.fit_simultaneous, {"a": a, "b": b | other}, shared=name)


def turn_on(bins, slope):
    """The expected counts of an erf at 25 with σ = 3, on an exponential spectrum."""
    x = 10 + 60 * (np.arange(6000) + 0.5) / 6000
    total = 20_000 * np.exp(slope * x) / np.exp(slope * x).sum()
    passed = 0.95 * special.ndtr((x - 25) / 3) * total
    sums = (part.reshape(bins, -1).sum(1) for part in (passed, total))
    return [(values, np.linspace(10, 70, bins + 1), values) for values in sums]


def test_wide_bins_on_a_falling_spectrum_bias_a_turn_on():
    fit = warned("not spread evenly", hf.fit_efficiency, *turn_on(12, -1 / 12), "erf")
    midpoint = fit.parameters["midpoint"]
    assert midpoint.value - 25 > midpoint.error
    assert float(fit.warnings[0].split("about ")[1].split(":")[0]) == pytest.approx(25, abs=0.002)
    assert not hf.fit_efficiency(*turn_on(60, -1 / 12), "erf").warnings
    assert not hf.fit_efficiency(*turn_on(12, 0), "erf").warnings


@pytest.mark.parametrize(("model", "outcome"), [("0", "pass"), ("1", "fail")])
def test_an_efficiency_that_rules_out_entries_says_so_briefly(model, outcome):
    fit = warned(f"{outcome} where the model", hf.fit_efficiency, *turn_on(12, 0), model)
    assert fit.pvalue == 0
    assert max(map(len, repr(fit).splitlines())) < 200


def test_bins_that_test_only_part_of_an_unbinned_fit_are_named():
    events = np.random.default_rng(0).uniform(0, 10, 500)
    warned("cover only 0 to 6", hf.fit_unbinned, events, "uniform", (0, 10), bins=EDGES[:31])


def test_a_bad_fit_gives_the_size_of_its_deviation():
    rng, edges = np.random.default_rng(1), np.linspace(0, 1, 101)
    ripple = np.sqrt(2) * np.sin(20 * np.pi * (edges[1:] - 0.005))
    counts = rng.poisson(1e7 * (1 + 0.002 * ripple))
    size = re.search(r"badly .*, by about (.*)% of a", hf.fit((counts, edges), "uniform").verdict)
    assert float(size[1]) == pytest.approx(0.2, rel=0.05)
    y = 0.3 * ripple + rng.normal(0, 0.05, 100)
    size = re.search(
        r"by about (.*) at a", hf.fit_points(edges[1:], y, "uniform", yerr=0.05).verdict
    )
    assert float(size[1]) == pytest.approx(0.3, rel=0.05)
