"""What a model means, where the user's words allow more than one reading."""

import numpy as np
import pytest
from scipy import stats

import hepfit as hf

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
X = np.linspace(1, 10, 20)
TOTAL = np.full(10, 300), np.arange(11.0)


@pytest.mark.parametrize("formula", ["a*e^(-x/tau)", "a*e**-x", "a * e ^ x"])
def test_e_to_a_power_is_not_fitted_as_a_parameter(formula):
    with pytest.raises(hf.HepfitError, match="write exp"):
        hf.fit_points(X, np.exp(-X), formula, yerr=0.1)


def test_e_is_still_a_name_for_a_parameter():
    fit = hf.fit_points(X, 4 + X, "e^2 + b*x", yerr=0.1, parameters={"e": 1})
    assert fit.parameters["e"].value == pytest.approx(2)


def test_a_number_is_a_hypothesis_to_test():
    fit = hf.fit_points(X, np.full(20, 0.6), "0.5", yerr=0.1)
    assert (fit.chi2, fit.ndof) == (pytest.approx(20), 20)


def test_the_first_gaussian_is_the_narrower():
    edges, rng = np.linspace(5000, 5600, 101), np.random.default_rng(0)
    peak = np.diff(0.6 * stats.norm.cdf(edges, 5280, 18) + 0.4 * stats.norm.cdf(edges, 5280, 45))
    falling = np.diff(stats.truncexpon.cdf(edges, 1.5, 5000, 400))
    for counts in rng.poisson(3000 * peak + 5000 * falling, (8, 100)):
        found = hf.fit((counts, edges), {"s": "double_gauss", "b": "exponential"}).parameters
        assert found["s.sigma1"].value < found["s.sigma2"].value


def test_a_constant_efficiency_stops_at_one():
    found = hf.fit_efficiency(TOTAL, TOTAL, "uniform", minos=True).parameters["c0"]
    assert found.value == 1
    # The exact 68.27% limit for no failure among 3,000.
    assert 1 - found.interval[0] == pytest.approx(1 - 0.3173 ** (1 / 3000), rel=0.02)


PEAK = np.histogram(np.random.default_rng(1).normal(5, 0.4, 3000), 40, (3, 7))


@pytest.mark.parametrize("setting", [-1.5, {"value": -1.5, "fixed": True}, {"limits": (-5, -0.1)}])
def test_a_negative_alpha_points_to_the_high_tail(setting):
    with pytest.raises(hf.HepfitError, match=r"alpha must be positive.*tail: high"):
        hf.fit(PEAK, "crystal_ball", parameters={"alpha": setting})


def test_a_parameter_of_one_channel_alone_cannot_be_shared():
    channels = {
        "a": {"histogram": PEAK, "model": {"sig": "gauss"}},
        "b": {"histogram": PEAK, "model": "gauss"},
    }
    with pytest.raises(hf.HepfitError, match="nothing would be shared"):
        hf.fit_simultaneous(channels, shared="sig.mean")


@pytest.mark.parametrize("offset", [0, 5e3, 1e6])
def test_a_small_shift_tied_to_a_large_position(offset):
    channel = {"histogram": (PEAK[0], PEAK[1] + offset), "model": "gauss"}
    tie = {"b.mean": {"tied": "a.mean + shift"}, "shift": 0}
    fit = hf.fit_simultaneous({"a": channel, "b": channel}, parameters=tie)
    alone = hf.fit(PEAK, "gauss").parameters["mean"].error
    assert fit.valid
    assert fit.parameters["shift"].error == pytest.approx(np.sqrt(2) * alone, rel=1e-3)


def test_x_errors_at_the_edge_of_a_function():
    fit = hf.fit_points(X - 1, 2 * (X - 1) ** 1.5 + 1, "a*x^b + c", yerr=0.1, xerr=0.05)
    assert fit.valid
    assert [fit.parameters[name].value for name in "abc"] == pytest.approx([2, 1.5, 1])


def test_x_is_no_parameter_where_the_variables_have_other_names():
    with pytest.raises(hf.HepfitError, match="variables are called t"):
        hf.fit_points({"t": X}, np.exp(-X), "a*exp(-x/t)", yerr=0.1)
