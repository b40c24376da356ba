import numpy as np
import pytest
from iminuit import Minuit
from scipy import special, stats

import hepfit as hf

MODEL = {"sig": "gauss", "bkg": "exponential"}


def events(n, seed=0):
    rng = np.random.default_rng(seed)
    return np.r_[rng.normal(5, 0.5, n // 4), rng.exponential(4, n)]


def histogram(x, weight, bins=50):
    values, edges = np.histogram(x, bins, (0, 10), weights=weight)
    return values, edges, np.histogram(x, bins, (0, 10), weights=weight**2)[0]


def numbers(fit, field="value"):
    return np.array([getattr(fit.parameters[name], field) for name in fit.free])


FITS = {
    "binned": lambda x, weight, **more: hf.fit(histogram(x, weight), MODEL, **more),
    "unbinned": lambda x, weight, **more: hf.fit_unbinned(x, MODEL, (0, 10), weight=weight, **more),
}


@pytest.mark.parametrize("n", [1000, 60_000])
def test_unbinned_agrees_with_plain_minuit(n):
    x = events(n)
    fit = hf.fit_unbinned(x, MODEL, range=(0, 10))
    x = x[x < 10]

    def cost(n_sig, mean, sigma, n_bkg, slope):
        area = (
            np.diff(special.ndtr((np.array([0, 10]) - mean) / sigma))[0]
            * sigma
            * np.sqrt(2 * np.pi)
        )
        density = n_sig * np.exp(-0.5 * ((x - mean) / sigma) ** 2) / area
        density += n_bkg * slope * np.exp(slope * x) / np.expm1(10 * slope)
        return 2 * (n_sig + n_bkg - np.log(density).sum())

    minuit = Minuit(cost, n / 4, 5, 0.5, 0.9 * n, -0.25)
    minuit.tol = 1e-3
    minuit.migrad().hesse()
    np.testing.assert_allclose((numbers(fit) - minuit.values) / minuit.errors, 0, atol=0.01)
    np.testing.assert_allclose(numbers(fit, "error"), minuit.errors, rtol=3e-3)
    assert fit.minimum == pytest.approx(minuit.fval, abs=1e-3)


def test_weights_of_one_change_nothing():
    x = events(1000)
    assert FITS["unbinned"](x, np.ones(len(x))) == FITS["unbinned"](x, None)
    assert FITS["binned"](x, np.ones(len(x))) == hf.fit(np.histogram(x, 50, (0, 10)), MODEL)


@pytest.mark.parametrize("kind", FITS)
@pytest.mark.parametrize("weights", ["equal", "random", "negative", "steep"])
def test_scaling_all_weights_scales_only_the_yields(kind, weights):
    x, rng = events(3000), np.random.default_rng(1)
    weight = {
        "equal": np.ones(len(x)),
        "random": rng.exponential(1, len(x)),
        "negative": np.where(rng.random(len(x)) < 0.15, -1.0, 1.0),
        "steep": np.exp(-0.4 * x),
    }[weights]
    plain, scaled = FITS[kind](x, weight), FITS[kind](x, weight * 3.7e-6)
    factors = [3.7e-6, 1, 1, 3.7e-6, 1]
    for field in ("value", "error"):
        np.testing.assert_allclose(numbers(scaled, field), numbers(plain, field) * factors, 1e-6)
    assert scaled.pvalue == pytest.approx(plain.pvalue, rel=1e-6)


@pytest.mark.parametrize("kind", FITS)
def test_weighted_total_has_the_error_of_its_weights(kind):
    x = events(3000)
    x = x[x < 10]
    weight = np.random.default_rng(2).exponential(1, len(x))
    fit = FITS[kind](x, weight, derived={"n": "sig.yield + bkg.yield"}, minos="sig.mean")
    assert fit.derived["n"].value == pytest.approx(weight.sum(), rel=1e-6)
    assert fit.derived["n"].error == pytest.approx(np.linalg.norm(weight), rel=1e-4)
    mean = fit.parameters["sig.mean"]
    assert np.ptp(mean.interval) / 2 == pytest.approx(mean.error, rel=0.02)


def test_sandwich_error_of_a_weighted_mean():
    rng = np.random.default_rng(3)
    x = rng.normal(0, 1, 3000)
    weight = np.exp(0.7 * x)
    fit = hf.fit_unbinned(x, "gauss", (-9, 9), weight=weight, minos="mean")
    mean = np.average(x, weights=weight)
    error = np.linalg.norm(weight * (x - mean)) / weight.sum()
    assert fit.parameters["mean"].value == pytest.approx(mean, abs=1e-6)
    assert fit.parameters["mean"].error == pytest.approx(error, rel=1e-4)
    assert np.ptp(fit.parameters["mean"].interval) / 2 == pytest.approx(error, rel=0.02)


def test_blinded_events_change_nothing():
    x = events(2000)
    hidden = np.random.default_rng(4).uniform(3.03, 7.03, 500)
    one, other = (
        hf.fit_unbinned(values, "exponential", (0, 10), blind=(3.03, 7.03))
        for values in (x, np.r_[x, hidden])
    )
    assert one == other
    assert one.parameters["yield"].value == pytest.approx(
        np.sum((x < 3.03) | (x >= 7.03) & (x < 10))
    )


def test_undefined_values_are_counted():
    with pytest.warns(hf.HepfitWarning, match="2 NaN or infinite values"):
        hf.fit_unbinned(np.r_[events(500), np.nan, np.inf], MODEL, (0, 10))


def test_subtracted_histogram_is_tested_with_its_own_errors():
    edges, rng = np.linspace(-5, 5, 41), np.random.default_rng(5)
    on, off = rng.poisson(100 + 2000 * np.diff(special.ndtr(edges))), rng.poisson(100, 40)
    fit = hf.fit((on - off, edges, on + off), "gauss", method="neyman")
    assert (fit.test, fit.ndof) == ("neyman", 37)
    assert fit.chi2 == pytest.approx(fit.minimum) == pytest.approx(np.sum(fit.pulls**2))
    errors = hf.toys(fit, 100).errors["mean"]
    assert errors.mean() == pytest.approx(fit.parameters["mean"].error, rel=0.05)


def test_efficiency_agrees_with_the_binomial_likelihood():
    edges, rng = np.linspace(0, 60, 31), np.random.default_rng(6)
    x = edges[:-1, None] + np.linspace(0.005, 1.995, 200)

    def efficiency(plateau, middle, width):
        return (plateau * special.expit((x - middle) / width)).mean(axis=1)

    total = rng.poisson(60, 30) * (np.arange(30) != 20)
    passed = rng.binomial(total, efficiency(0.93, 25, 3))
    starts = {"p": 0.8, "m": 20, "w": 5}
    fit = hf.fit_efficiency(
        (passed, edges), (total, edges), "p/(1 + exp((m - x)/w))", parameters=starts
    )
    minuit = Minuit(
        lambda p: -2 * stats.binom.logpmf(passed, total, efficiency(*p)).sum(), (0.9, 25, 3)
    )
    minuit.tol = 1e-3
    minuit.migrad().hesse()
    np.testing.assert_allclose((numbers(fit) - minuit.values) / minuit.errors, 0, atol=0.01)
    np.testing.assert_allclose(numbers(fit, "error"), minuit.errors, rtol=3e-3)
    assert len(fit.pulls) == 29
    study = hf.toys(fit, 500)
    assert all(0.88 < p.pull_width.value < 1.12 for p in study.parameters.values())
    assert 0.02 < study.rejected.value < 0.08


def test_constant_weighted_efficiency_has_the_textbook_error():
    rng = np.random.default_rng(7)
    x, passes = rng.uniform(0, 10, 4000), rng.random(4000) < 0.7
    weight = rng.exponential(np.where(passes, 1, 2))
    passed, total = histogram(x[passes], weight[passes], 10), histogram(x, weight, 10)
    found = hf.fit_efficiency(passed, total, "e").parameters["e"]
    efficiency = np.average(passes, weights=weight)
    assert found.value == pytest.approx(efficiency, rel=1e-6)
    error = np.linalg.norm(weight * (passes - efficiency)) / weight.sum()
    assert found.error == pytest.approx(error, rel=1e-4)
