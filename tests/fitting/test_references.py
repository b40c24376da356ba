"""ROOT's and NIST's numbers, from the public files."""

import json

import numpy as np
import pytest
import uproot

import hepfit as hf

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")

Z = {"sig": "voigt", "bkg": "exponential"}
WIDTH = {"sig.width": {"value": 2.4952, "fixed": True}}


@pytest.fixture(scope="module")
def dimuons(real_data):
    with uproot.open(real_data / "root" / "uproot-Zmumu.root") as file:
        return file["events"].arrays(["M", "Event"], library="np")


@pytest.mark.parametrize(
    ("method", "mean", "sigma", "chi2", "ndof"),
    [
        ("poisson", (90.7651, 0.06799), (1.5069, 0.09182), 219.537, 75),
        ("neyman", (90.7171, 0.0650), (1.2991, 0.0976), 188.691, 64),
        ("pearson", (90.786, 0.070), (1.528, 0.090), 180.605, 75),
    ],
)
def test_z_peak_matches_root(dimuons, method, mean, sigma, chi2, ndof):
    fit = hf.fit(np.histogram(dimuons["M"], 80, (70, 110)), Z, method=method, parameters=WIDTH)
    assert fit.valid
    for name, (value, error) in {"sig.mean": mean, "sig.sigma": sigma}.items():
        assert fit.parameters[name].value == pytest.approx(value, abs=0.01 * error)
        if closeness := {"poisson": 0.001, "neyman": 0.02}.get(method):
            assert fit.parameters[name].error == pytest.approx(error, rel=closeness)
    assert fit.statistics[method].chi2 == pytest.approx(chi2, abs=0.002)
    assert fit.statistics[method].ndof == ndof
    # The file lists each event several times.
    assert "badly" in fit.verdict


def test_z_peak_of_distinct_events_fits(dimuons):
    first = np.unique(dimuons["Event"], return_index=True)[1]
    fit = hf.fit(np.histogram(dimuons["M"][first], 80, (70, 110)), Z, parameters=WIDTH)
    assert fit.statistics["poisson"].chi2 == pytest.approx(73.3, abs=0.05)
    assert fit.pvalue > 0.01


def test_unbinned_z_peak_matches_roofit(dimuons):
    fit = hf.fit_unbinned(dimuons["M"], Z, range=(70, 110), parameters=WIDTH)
    assert fit.parameters["sig.mean"].value == pytest.approx(90.774, abs=0.001)
    assert fit.parameters["sig.mean"].error == pytest.approx(0.068, abs=0.001)
    assert fit.parameters["sig.sigma"].value == pytest.approx(1.511, abs=0.001)


def test_stored_histogram_matches_root(real_data):
    with uproot.open(real_data / "root" / "uproot-hepdata-example.root") as file:
        fit = hf.fit(file["hpx"], "gauss")
    mean, sigma = fit.parameters["mean"], fit.parameters["sigma"]
    assert (mean.value, mean.error) == pytest.approx((-0.001156, 0.003663), abs=2e-6)
    assert (sigma.value, sigma.error) == pytest.approx((1.002254, 0.002602), abs=2e-6)
    assert fit.statistics["poisson"].chi2 == pytest.approx(123.001, abs=0.002)
    assert fit.statistics["poisson"].ndof == 97


@pytest.mark.parametrize("start", ["start1", "start2"])
def test_nist_certified_values(real_data, start):
    cases = json.loads((real_data / "nist" / "cases.json").read_text())
    assert cases
    for name, case in cases.items():
        table = np.loadtxt(real_data / "nist" / case["file"], skiprows=case["skiprows"])
        x = dict(zip(case["columns"], table.T, strict=True))
        y = x.pop("y") if case["response"] == "y" else np.log(x.pop("y"))
        starts = dict(zip(case["parameters"], case[start], strict=True))
        fit = hf.fit_points(x, y, case["formula"], parameters=starts)
        found = [fit.parameters[parameter] for parameter in case["parameters"]]
        assert fit.valid, name
        np.testing.assert_allclose([p.value for p in found], case["certified"], 1e-6, err_msg=name)
        np.testing.assert_allclose(
            [p.error for p in found], case["certified_sd"], 1e-2, err_msg=name
        )
        assert fit.ndof == case["ndof"]
