import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sweights import SWeight

import hepfit as hf

candidates = runpy.run_path(Path(__file__).parents[1] / "validation/roofit_chains.py")["candidates"]
MODEL = {"sig": "gauss", "bkg": "exponential"}
RANGE = (5, 5.6)


@pytest.fixture(scope="module")
def sample():
    mass, time = candidates(1)
    return mass, time, hf.fit_unbinned(mass, MODEL, RANGE)


def assert_like_roofit(fit, expected):
    for name, (value, error) in expected.items():
        assert fit.parameters[name].value == pytest.approx(value, abs=0.05 * error), name
        assert fit.parameters[name].error == pytest.approx(error, rel=0.03), name


def test_an_unbinned_simultaneous_fit_equals_roofit():
    masses = {"a": candidates(1)[0], "b": candidates(2, 400, 300)[0]}
    channels = {key: {"values": own, "range": RANGE, "model": MODEL} for key, own in masses.items()}
    expected = {
        "sig.mean": (5.2791271, 0.0006967),
        "sig.sigma": (0.0292586, 0.0006397),
        "a.sig.yield": (2984.747, 71.437),
        "a.bkg.yield": (5974.170, 89.958),
        "a.bkg.slope": (-1.9594907, 0.0784016),
        "b.sig.yield": (384.398, 22.013),
        "b.bkg.yield": (318.753, 20.470),
        "b.bkg.slope": (-2.1474204, 0.342055),
    }
    assert_like_roofit(hf.fit_simultaneous(channels, shared=["sig.mean", "sig.sigma"]), expected)


def test_an_sweighted_fit_equals_roofit(sample):
    mass, time, fit = sample
    weight = fit.sweights(mass, check=time)["sig"]
    decay = hf.fit_unbinned(time, "exponential", (0, 10), weight=weight)
    assert_like_roofit(decay, {"slope": (-0.6718121, 0.0145026)})


def test_the_weights_equal_those_of_the_sweights_package(sample):
    mass, _, fit = sample
    value = {name: one.value for name, one in fit.parameters.items()}
    shapes = [
        stats.norm(value["sig.mean"], value["sig.sigma"]),
        stats.expon(5, -1 / value["bkg.slope"]),
    ]
    densities = [lambda x, s=s: s.pdf(x) / np.diff(s.cdf(RANGE))[0] for s in shapes]
    yields = [value["sig.yield"], value["bkg.yield"]]
    reference = SWeight(mass, densities, yields, (RANGE,), checks=False)
    for index, weights in enumerate(fit.sweights(mass).values()):
        assert weights == pytest.approx(reference.get_weight(index, mass), abs=1e-6)


@pytest.mark.parametrize("binned", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_weights_sum_to_the_yields_and_to_one(sample, binned, weighted):
    mass, time, _ = sample
    own = np.random.default_rng(3).normal(1, 0.7, len(mass)) if weighted else np.ones(len(mass))
    if binned:
        sums = [np.histogram(mass, 100, RANGE, weights=own**power) for power in (1, 2)]
        fit = hf.fit((*sums[0], sums[1][0]), MODEL)
    else:
        fit = hf.fit_unbinned(mass, MODEL, RANGE, weight=own)
    weights = fit.sweights(mass)
    assert weights["sig"] + weights["bkg"] == pytest.approx(1, abs=0.01 if binned else 1e-5)
    for name, lifetime in (("sig", 1.487), ("bkg", 0.5)):
        total, weight = fit.parameters[f"{name}.yield"], own * weights[name]
        assert weight.sum() == pytest.approx(total.value, abs=0.1 * total.error)
        error = np.linalg.norm(weight * (time - lifetime)) / weight.sum()
        assert np.average(time, weights=weight) == pytest.approx(lifetime, abs=3 * error)
    assert fit.sweights([4.0, 5.6, np.nan])["sig"].tolist() == [0, 0, 0]


def test_a_variable_that_depends_on_the_fitted_one_gets_a_warning(sample):
    mass, time, fit = sample
    with pytest.warns(hf.HepfitWarning, match="tilted depends on the fitted variable") as caught:
        fit.sweights(mass, check={"time": time, "tilted": time * (mass - 4.7)})
    assert len(caught) == 1


def test_fits_without_sweights_say_why(sample):
    mass, time, fit = sample
    with pytest.raises(hf.HepfitError, match="two or more parts"):
        hf.fit_unbinned(time, "exponential", (0, 10)).sweights(time)
    with pytest.raises(hf.HepfitError, match=r"length|entries"):
        fit.sweights(mass, check=time[1:])


def test_whole_numbers_give_each_part_its_own_entries():
    numbers, edges = np.arange(10, 30), np.arange(9.5, 30)
    signal, flat = 3000 * np.diff(stats.norm(20.2, 0.8).cdf(edges)), np.full(20, 300)
    values = np.repeat(numbers, np.rint(signal + flat).astype(int))
    weights = hf.fit_unbinned(values, MODEL, (10, 30)).sweights(numbers)["sig"]
    assert weights @ signal == pytest.approx(3000, abs=3)
    assert weights @ flat == pytest.approx(0, abs=3)
