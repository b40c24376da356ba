"""ADC counts and multiplicities. tests/validation/whole_number_toys.py is the full study."""

import runpy
from pathlib import Path

import boost_histogram as bh
import numpy as np
import pytest
import uproot
from scipy import stats

import hepfit as hf

TOYS = runpy.run_path(str(Path(__file__).parents[1] / "validation/whole_number_toys.py"))
ADC = np.rint(np.random.default_rng(7).normal(50, 3, 20_000)).astype(int)
COUNTS = np.bincount(ADC, minlength=65)[35:65]


def assert_near(fit, **truth):
    for name, value in truth.items():
        found = fit.parameters[name.replace("__", ".")]
        assert found.value == pytest.approx(value, abs=3 * found.error), name


def filled(values, **binning):
    return hf.Sample({"n": values}).histogram("n", **(binning or {"bins": 30, "range": (35, 65)}))


def as_th1(path, mean_of_x):
    axis = uproot.writing.identify.to_TAxis("xaxis", "", 30, 35.0, 65.0)
    total = float(COUNTS.sum())
    sums = total, total, total, total * mean_of_x, 0.0
    with uproot.recreate(path) as file:
        contents = np.r_[0, COUNTS, 0].astype(">f8")
        file["h"] = uproot.writing.identify.to_TH1x("h", "", contents, *sums, None, axis)
    return uproot.open(path)["h"]


SOURCES = {
    "integers": lambda _: filled(ADC),
    "floats": lambda _: filled(ADC.astype(np.float32)),
    "narrow bins": lambda _: filled(ADC, bins=120, range=(35, 65)),
    "integer axis": lambda _: bh.Histogram(bh.axis.Integer(35, 65)).fill(ADC),
    "categories": lambda _: bh.Histogram(bh.axis.IntCategory(range(35, 65))).fill(ADC),
    "TH1": lambda folder: as_th1(folder / "h.root", COUNTS @ np.arange(35, 65) / COUNTS.sum()),
}


@pytest.mark.parametrize("source", SOURCES)
def test_whole_numbers_are_fitted_as_in_bins_centred_on_them(source, tmp_path):
    fit = hf.fit(SOURCES[source](tmp_path), "gauss")
    centred = hf.fit((COUNTS, np.arange(34.5, 65)), "gauss")
    assert_near(fit, mean=50, sigma=3)
    assert fit.parameters["mean"].value == pytest.approx(centred.parameters["mean"].value)
    assert fit.pvalue == pytest.approx(centred.pvalue)
    assert "whole numbers" in fit.notes[0]


def test_other_values_stay_where_they_are(tmp_path):
    one_late_fraction = filled(np.r_[ADC, 50.25])
    th1 = as_th1(tmp_path / "h.root", ADC.mean() + 0.5)
    for histogram in one_late_fraction, th1, (COUNTS, np.arange(35, 66)):
        fit = hf.fit(histogram, "gauss")
        assert_near(fit, mean=50.5)
        assert not fit.notes


@pytest.mark.parametrize(("sigma", "span"), [(0.6, (90, 110)), (0.6, (0, 4096)), (40, (80, 300))])
def test_events(sigma, span):
    values = np.rint(np.random.default_rng(5).normal(100.2, sigma, 20_000))
    fit = hf.fit_unbinned(values, "gauss", range=span)
    assert_near(fit, mean=100.2, sigma=sigma)
    assert ("a bin of its own" in fit.notes[0]) == (sigma < 1)


def test_ranges_and_windows_select_the_same_numbers():
    fit = hf.fit(filled(ADC), "gauss", range=(45, 60), exclude=(47, 48), blind=(50, 52))
    used = (ADC >= 45) & (ADC < 60) & ~np.isin(ADC, [47, 50, 51])
    assert fit.parameters["yield"].value == pytest.approx(used.sum())
    assert_near(fit, mean=50)


@pytest.mark.parametrize("binning", [{"bins": 12, "range": (35, 65)}, {}])
def test_templates_move_with_the_data(binning):
    rng = np.random.default_rng(1)
    simulated = filled(rng.integers(35, 65, 200_000), **binning)
    data = filled(np.r_[ADC, rng.integers(35, 65, 5000)], **binning)
    for template in simulated, (simulated.values(), simulated.axes[0].edges):
        assert_near(hf.fit(data, {"sig": "gauss", "bkg": template}), sig__mean=50, bkg__yield=5000)


def test_a_turn_on_against_a_multiplicity():
    rng = np.random.default_rng(2)
    hits = rng.integers(0, 40, 50_000)
    passes = rng.random(len(hits)) < 0.9 * stats.norm.cdf(hits, 15, 4)
    both = (filled(own, bins=40, range=(0, 40)) for own in (hits[passes], hits))
    assert_near(hf.fit_efficiency(*both, "erf"), midpoint=15, sigma=4)


def test_a_formula_that_is_undefined_below_zero():
    values = np.rint(np.random.default_rng(3).gamma(2.5, 2, 20_000))
    fit = hf.fit(filled(values, bins=30, range=(0, 30)), "x^a * exp(-x/b)")
    assert_near(fit, a=1.5, b=2)
    assert "0 for 0 to ½" in fit.notes[0]


def test_a_shape_of_whole_numbers_reads_any_histogram_so():
    values = np.random.default_rng(4).poisson(2.5, 5000)
    fit = hf.fit((np.bincount(values, minlength=30), np.arange(31)), "poisson")
    assert fit.parameters["mean"].value == pytest.approx(values.mean())
    assert fit.parameters["mean"].error == pytest.approx(np.sqrt(values.mean() / 5000), rel=1e-3)
    with pytest.raises(hf.HepfitError, match="not whole numbers"):
        hf.fit_unbinned(values + 0.1, "poisson", range=(0, 30))
    with pytest.raises(hf.HepfitError, match="not whole numbers"):
        hf.fit(np.histogram(values + 0.6, 60, (0, 30)), "poisson")


def test_a_run_and_its_loaded_fits(tmp_path):
    with uproot.recreate(tmp_path / "adc.root") as file:
        file["tree"] = {"adc": ADC.astype(np.int16), "channel": np.arange(len(ADC)) % 2}
    fit = {"histogram": "adc", "model": "gauss"}
    against = {"channel": {"value": "channel", "bins": [0, 1, 2]}}
    run = hf.run(
        {
            "samples": {"s": {"files": str(tmp_path / "adc.root")}},
            "histograms": {"adc": {"sample": "s", "value": "adc", "bins": 30, "range": [35, 65]}},
            "fits": {"a": fit | {"against": against}, "b": fit | {"method": "unbinned"}},
        },
        out=tmp_path / "out",
        plots=False,
    )
    for found in *run.fits.values(), *run.fits["a"].against["channel"].fits:
        assert_near(found, mean=50, sigma=3)
    for found in hf.load(tmp_path / "out").fits.values():
        assert found.evaluate(47.0) == pytest.approx(run.fits["a"].evaluate(47.0))


@pytest.mark.parametrize("case", [2, 6, 10])
def test_toys_are_calibrated(case):
    toys = 25
    outcome = TOYS["study"](TOYS["CASES"][case], toys)
    assert not outcome.invalid
    assert outcome.rejected < 0.05 + 3 * 0.22 / toys**0.5
    assert np.abs(outcome.pulls.mean(0)).max() < 3 / toys**0.5
    assert np.abs(outcome.pulls.std(0) - 1).max() < 3 / (2 * toys) ** 0.5


@pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
def test_a_variation_that_brings_fractions_is_warned_of():
    adc = np.rint(np.random.default_rng(0).normal(100, 10, 2000))
    variations = {"gain": {"define": {"adc": "1.001 * adc"}}, "up": {"define": {"adc": "adc + 1"}}}
    config = {
        "samples": {"s": hf.Sample({"adc": adc}, variations=variations)},
        "histograms": {"h": {"sample": "s", "value": "adc", "bins": 20, "range": [50, 150]}},
        "fits": {"f": {"histogram": "h", "model": "gauss"}},
    }
    (warning,) = hf.run(config).fits["f"].all_warnings()
    assert "gain: the values are whole numbers only" in warning
