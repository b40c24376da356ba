import numpy as np
import pytest
from scipy import optimize, stats

import hepfit as hf

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
EDGES = np.linspace(0, 100, 101)
MODEL = {"sig": "gauss", "bkg": "uniform"}


def fixed(**values):
    return {name.replace("_", "."): {"value": v, "fixed": True} for name, v in values.items()}


def peak(mean, sigma=2.0):
    return np.diff(stats.norm.cdf(EDGES, mean, sigma))


def spectrum(signal, background=1000, seed=1):
    return np.random.default_rng(seed).poisson(background + signal * peak(40)), EDGES


@pytest.mark.parametrize("signal", [400, -400])
def test_a_known_peak_has_the_signed_root_of_the_likelihood_ratio(signal):
    counts = spectrum(signal)[0]
    fit = hf.fit(
        (counts, EDGES), MODEL, parameters=fixed(sig_mean=40, sig_sigma=2), significance="sig"
    )
    with_signal = optimize.minimize(
        lambda p: -stats.poisson.logpmf(counts, p[0] + p[1] * peak(40)).sum(),
        [1000, signal],
        method="Nelder-Mead",
    )
    ratio = 2 * (-with_signal.fun - stats.poisson.logpmf(counts, counts.mean()).sum())
    test = fit.significance
    assert test.z == test.global_z == pytest.approx(np.sign(signal) * ratio**0.5, abs=1e-3)
    assert test.pvalue == pytest.approx(stats.norm.sf(test.z))


@pytest.mark.parametrize("signal", [300, 500, 1500])
def test_the_global_pvalue_follows_rices_formula_for_upcrossings(signal):
    parameters = fixed(sig_sigma=2, bkg_yield=1e5) | {"sig.mean": {"limits": (10, 90)}}
    test = hf.fit(spectrum(signal), MODEL, parameters=parameters, significance="sig").significance
    crossings = 80 / (2 * np.pi * 2**0.5 * 2) * np.exp(-(test.z**2) / 2)
    assert test.global_z == pytest.approx(stats.norm.isf(test.pvalue + crossings), abs=0.06)
    assert test.searched == {"sig.mean": (10, 90)}
    assert test.scan_values[test.scan_z.argmax()] == pytest.approx(test.at["sig.mean"], abs=0.5)
    assert test.scan_z.max() == pytest.approx(test.z, rel=0.01)


@pytest.mark.parametrize("seen", [3, 9])
def test_few_counts_get_the_poisson_tail_from_toys(seen):
    counts = np.zeros(100)
    counts[[40, 70]] = seen, 50
    parameters = fixed(sig_mean=40.5, sig_sigma=0.05, bkg_yield=50)
    test = hf.fit((counts, EDGES), MODEL, parameters=parameters, significance="sig").significance
    assert test.method == "toys"
    assert test.z == pytest.approx(stats.norm.isf(stats.poisson.sf(seen - 1, 0.5)), abs=0.06)


def test_few_counts_anywhere_get_the_chance_of_the_fullest_bin():
    counts = np.tile([0.0, 1], 50)
    counts[40] = 6
    parameters = fixed(sig_sigma=0.01, bkg_yield=50)
    test = hf.fit((counts, EDGES), MODEL, parameters=parameters, significance="sig").significance
    # A peak on the edge between two bins adds a little to the chance of one bin.
    single = stats.norm.isf(1 - stats.poisson.cdf(5, 0.5) ** 100)
    assert single - 0.25 < test.global_z < single + 0.05


def test_events_weights_and_points_agree_with_the_histogram():
    rng = np.random.default_rng(2)
    x = np.r_[rng.normal(40, 2, 150), rng.uniform(0, 100, 10_000)]
    options = {"parameters": fixed(sig_sigma=2), "significance": "sig"}
    counts = np.histogram(x, EDGES)[0]
    binned = hf.fit((counts, EDGES), MODEL, **options).significance
    scaled = hf.fit((3 * counts, EDGES, 9 * counts), MODEL, **options).significance
    assert (scaled.z, scaled.global_z) == pytest.approx((binned.z, binned.global_z), abs=0.01)
    events = hf.fit_unbinned(x, MODEL, (0, 100), **options).significance
    points = hf.fit_points(EDGES[1:] - 0.5, counts, MODEL, yerr=10.5, **options).significance
    for other in (events, points):
        assert other.z == pytest.approx(binned.z, abs=0.3)
        assert other.z - other.global_z == pytest.approx(binned.z - binned.global_z, abs=0.08)
    # Weights that are large only far from the peak must not dilute it.
    kept = (x < 70) | (rng.random(len(x)) < 0.1)
    weight = np.where(x < 70, 1, 10)[kept]
    options["parameters"]["sig.mean"] = {"limits": (30, 50)}
    fit = hf.fit_unbinned(x[kept], MODEL, (0, 100), weight=weight, **options)
    signal = fit.parameters["sig.yield"]
    assert fit.significance.z == pytest.approx(signal.value / signal.error, rel=0.1)
    assert fit.significance.scan_z.max() == pytest.approx(fit.significance.z, rel=0.02)


def test_channels_are_tested_by_the_parameter_that_scales_their_yields():
    channels = {k: {"histogram": spectrum(300, seed=s), "model": MODEL} for s, k in enumerate("ab")}
    known = fixed(sig_mean=40, sig_sigma=2)
    ties = {"*.sig.yield": {"tied": "300 * mu"}, "mu": 1}
    shared = ["sig.mean", "sig.sigma"]
    fit = hf.fit_simultaneous(channels, shared=shared, parameters=known | ties, significance="mu")
    mu = fit.parameters["mu"]
    assert fit.significance.z == pytest.approx(mu.value / mu.error, rel=0.03)
    with pytest.raises(hf.HepfitError, match=r"name one of a\.sig, b\.sig"):
        hf.fit_simultaneous(channels, shared=shared, significance="sig")


def test_a_peak_in_a_formula_gets_no_global_pvalue():
    model = {"sig": {"formula": "exp(-(x - m)**2 / 8)", "normalise": True}, "bkg": "uniform"}
    test = hf.fit(spectrum(600), model, parameters={"sig.m": 40}, significance="sig").significance
    assert test.z > 5
    assert np.isnan(test.global_z)
    assert "sig.m cannot be searched" in test.warnings[0]


@pytest.mark.parametrize(
    ("model", "parameters", "name", "message"),
    [
        (MODEL, {}, "sgi", "no part or parameter 'sgi'"),
        (MODEL, fixed(sig_yield=3), "sig", "not free"),
        (MODEL, {"sig.yield": {"limits": (1, 9)}}, "sig", "must allow 0"),
        ({"sig": "gauss"}, {}, "sig", "needs a background"),
    ],
)
def test_what_cannot_be_tested_is_refused(model, parameters, name, message):
    with pytest.raises(hf.HepfitError, match=message):
        hf.fit(spectrum(400), model, parameters=parameters, significance=name)


def test_a_comparison_seldom_prefers_a_floating_peak_in_empty_spectra():
    preferred, lowest = [], []
    for seed in range(20):
        data = spectrum(0, seed=seed)
        fits = {
            "b": hf.fit(data, "uniform"),
            "s": hf.fit(data, MODEL, parameters=fixed(sig_sigma=2)),
        }
        comparison = hf.compare_fits(fits)
        preferred.append(comparison.preferred)
        lowest.append(comparison.models["s"].delta_aic == 0)
    assert preferred.count("s") <= 3 < sum(lowest)


def test_a_comparison_says_that_a_deficit_counts():
    data, known = spectrum(-400), fixed(sig_mean=40, sig_sigma=2)
    fits = {"b": hf.fit(data, "uniform"), "s": hf.fit(data, MODEL, parameters=known)}
    assert "two-sided, so a small p-value means a deficit" in hf.compare_fits(fits).warnings[0]


def test_a_signal_templates_uncertain_total_does_not_raise_the_significance():
    edges = np.linspace(0, 10, 21)
    shape = np.rint(300 * np.diff(stats.norm(5, 0.7).cdf(edges)))
    data = 200 + 3 * shape
    model = {"sig": {"shape": "template", "histogram": (shape, edges)}, "bkg": "uniform"}
    # The model with a signal is exact, and without one the template plays no part.
    expected = np.sqrt(2 * data @ np.log(data / data.mean()))
    found = hf.fit((data, edges), model, significance="sig").significance
    assert found.z == pytest.approx(expected, rel=0.02)


@pytest.mark.filterwarnings("error:Attempt to set non-positive")
def test_the_plot_holds_a_peak_whose_pvalue_is_too_small_for_a_float():
    counts = np.rint(100 + 20_000 * np.diff(stats.norm(50, 3).cdf(EDGES)))
    fit = hf.fit((counts, EDGES), MODEL, parameters=fixed(sig_sigma=3), significance="sig")
    assert 0 < hf.plot.local_pvalue(fit)[1].get_ylim()[0] < stats.norm.sf(35)
