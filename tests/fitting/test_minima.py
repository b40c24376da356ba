"""Models that invite a wrong minimum. tests/validation/minima_toys.py is the full study."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import hepfit as hf

TOYS = runpy.run_path(str(Path(__file__).parents[1] / "validation/minima_toys.py"))
B_RANGE, falling = TOYS["B_RANGE"], TOYS["falling"]
pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")


def said(fit, text):
    return any(text in warning for warning in fit.warnings)


def b_peaks(*peaks, background=1000):
    rng = np.random.default_rng(2)
    mass = [*(rng.normal(*one) for one in peaks), falling(rng, background, -0.002, *B_RANGE)]
    return np.histogram(np.concatenate(mass), 80, B_RANGE)


@pytest.mark.parametrize("name", TOYS["CASES"])
def test_toys_reach_the_right_minimum(name):
    fits, pulls = TOYS["study"](name, 2)
    assert len(fits) == 2
    assert np.abs(pulls).max() < 3.5


def test_one_peak_for_two_tied_ones_names_the_rival():
    model = {"b0": "gauss", "bs": "gauss", "bkg": "exponential"}
    ties = {"bs.mean": {"tied": "b0.mean + 87"}, "bs.sigma": {"tied": "b0.sigma"}}
    fit = hf.fit(b_peaks((5280, 15, 1000)), model, parameters=ties)
    assert fit.parameters["b0.mean"].value == pytest.approx(5280, abs=2)
    assert said(fit, "another minimum fits about as well")
    assert said(fit, "b0.mean = 519")


@pytest.mark.parametrize(
    ("other", "main", "remark"),
    [((5193, -130), 5280, "fits better"), ((5193, 95), 5193, "is more plausible")],
)
def test_a_fluctuation_does_not_reassign_tied_peaks_in_silence(other, main, remark):
    edges = np.linspace(*B_RANGE, 81)
    peaks = sum(n * np.diff(stats.norm.cdf(edges, at, 15)) for at, n in [(5280, 1000), other])
    model = {"b0": "gauss", "bs": "gauss", "bkg": "uniform"}
    ties = {"bs.mean": {"tied": "b0.mean + 87"}, "bs.sigma": {"tied": "b0.sigma"}}
    fit = hf.fit((np.round(peaks + 90), edges), model, parameters=ties)
    assert fit.parameters["b0.mean"].value == pytest.approx(main, abs=2)
    assert said(fit, f"another minimum {remark}")


def test_a_gaussian_that_acts_as_background_is_named():
    data = b_peaks((5280, 10, 2000), (5280, 80, 20_000))
    fit = hf.fit(data, {"sig": "double_gauss", "bkg": "exponential"})
    assert fit.parameters["sig.sigma2"].value == pytest.approx(80, rel=0.1)
    assert said(fit, "acts as background")


def test_a_tail_without_effect_is_held():
    data = b_peaks((5280, 15, 500))
    plain, tailed = (
        hf.fit(data, {"sig": s, "bkg": "exponential"}) for s in ("gauss", "crystal_ball")
    )
    assert tailed.valid
    assert said(tailed, "held without an error: sig.alpha = 10, sig.n")
    assert tailed.parameters["sig.n"].fixed
    assert tailed.parameters["sig.yield"].error == pytest.approx(
        plain.parameters["sig.yield"].error, rel=1e-3
    )


@pytest.mark.parametrize(
    ("peak", "span"), [("voigt", (60, 120)), ("double_crystal_ball", (70, 110))]
)
def test_the_turn_on_under_the_real_z_peak_stays_a_background(peak, span, real_data):
    mass = hf.Sample(real_data / "cms" / "Zmumu_Run2011A.csv").histogram(
        "sqrt(2*pt1*pt2*(cosh(eta1 - eta2) - cos(phi1 - phi2)))", bins=span[1] - span[0], range=span
    )
    fit, plain = (
        hf.fit(mass, {"sig": peak, "bkg": shape}) for shape in ("erfc_exponential", "exponential")
    )
    assert fit.valid
    assert fit.parameters["sig.yield"].value == pytest.approx(
        plain.parameters["sig.yield"].value, rel=0.05
    )


def test_a_rough_start_gives_way_and_says_so():
    t = np.linspace(0, 20, 200)
    y = 2 * np.cos(3 * t + 0.4) + np.random.default_rng(7).normal(0, 0.1, 200)
    fit = hf.fit_points(t, y, "A*cos(w*x + p)", parameters={"A": 2, "w": 2, "p": 0.5})
    assert fit.parameters["w"].value == pytest.approx(3, abs=0.003)
    assert said(fit, "the given starts lead to a worse minimum")


@pytest.mark.parametrize("shape", ["gauss", "exp(-0.5*((x - mean)/sigma)^2)"])
def test_a_start_still_selects_the_smaller_peak(shape):
    data = b_peaks((5200, 8, 900), (5400, 8, 500), background=5000)
    fit = hf.fit(data, {"sig": shape, "bkg": "exponential"}, parameters={"sig.mean": 5395})
    assert fit.parameters["sig.mean"].value == pytest.approx(5400, abs=3)
    assert said(fit, "keeps to the peak that its start selects")


def test_a_constant_in_si_units():
    t = np.linspace(290, 360, 15)
    y = 1e8 * np.exp(-8e-20 / (1.381e-23 * t)) * np.random.default_rng(7).normal(1, 0.02, 15)
    joule, volt = (
        hf.fit_points(t, y, f"A*exp(-E/({k}*x))", yerr=0.02 * y).parameters["E"].value / k
        for k in (1.381e-23, 8.617e-5)
    )
    assert joule == pytest.approx(volt, rel=1e-6)


@pytest.mark.parametrize("formula", ["a*sqrt(x) + b", "a*x^b"])
def test_a_formula_that_is_nan_in_part_of_the_range_says_where(formula):
    fit = hf.fit_points(np.arange(-2.0, 8), np.arange(10), formula)
    assert not fit.valid
    assert said(fit, "is NaN or infinite at x = -2 to -1, whatever its parameters")
