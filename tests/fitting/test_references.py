"""ROOT's and NIST's numbers, from the public files."""

import re

import numpy as np
import pytest
import uproot

import hepfit as hf

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")

Z = {"sig": "voigt", "bkg": "exponential"}
RESCALED = (180.605 / 75) ** 0.5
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
        # With option P, ROOT multiplies its errors by √(χ²/ndof); hepfit never does.
        ("pearson", (90.786, 0.108308 / RESCALED), (1.528, 0.140214 / RESCALED), 180.605, 75),
    ],
)
def test_z_peak_matches_root(dimuons, method, mean, sigma, chi2, ndof):
    fit = hf.fit(np.histogram(dimuons["M"], 80, (70, 110)), Z, method=method, parameters=WIDTH)
    assert fit.valid
    for name, (value, error) in {"sig.mean": mean, "sig.sigma": sigma}.items():
        assert fit.parameters[name].value == pytest.approx(value, abs=0.01 * error)
        closeness = 0.02 if method == "neyman" else 0.001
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


NIST = {
    "Bennett5": "b1*(b2+x)**(-1/b3)",
    "BoxBOD": "b1*(1-exp(-b2*x))",
    "Chwirut2": "exp(-b1*x)/(b2+b3*x)",
    "DanWood": "b1*x**b2",
    "ENSO": "b1 + b2*cos(2*pi*x/12) + b3*sin(2*pi*x/12) + b5*cos(2*pi*x/b4) "
    "+ b6*sin(2*pi*x/b4) + b8*cos(2*pi*x/b7) + b9*sin(2*pi*x/b7)",
    "Eckerle4": "(b1/b2)*exp(-0.5*((x-b3)/b2)**2)",
    "Gauss1": "b1*exp(-b2*x) + b3*exp(-(x-b4)**2/b5**2) + b6*exp(-(x-b7)**2/b8**2)",
    "Gauss3": "b1*exp(-b2*x) + b3*exp(-(x-b4)**2/b5**2) + b6*exp(-(x-b7)**2/b8**2)",
    "Kirby2": "(b1 + b2*x + b3*x**2)/(1 + b4*x + b5*x**2)",
    "Lanczos1": "b1*exp(-b2*x) + b3*exp(-b4*x) + b5*exp(-b6*x)",
    "Lanczos3": "b1*exp(-b2*x) + b3*exp(-b4*x) + b5*exp(-b6*x)",
    "MGH10": "b1*exp(b2/(x+b3))",
    "Misra1a": "b1*(1-exp(-b2*x))",
    "Misra1b": "b1*(1-(1+b2*x/2)**(-2))",
    "Misra1d": "b1*b2*x/(1+b2*x)",
    "Nelson": "b1 - b2*x1*exp(-b3*x2)",
    "Rat43": "b1/(1+exp(b2-b3*x))**(1/b4)",
    "Roszman1": "b1 - b2*x - arctan(b3/(x-b4))/pi",
}


@pytest.mark.parametrize("start", [0, 1])
def test_nist_certified_values(real_data, start):
    for name, formula in NIST.items():
        path = real_data / "nist" / f"{name}.dat"
        # Each parameter's row holds two starts, the certified value and its error.
        rows = dict(re.findall(r"^ *(b\d) *= *((?:[-\d.E+]+ +){3}\S+)", path.read_text(), re.M))
        *starts, certified, errors = np.loadtxt(list(rows.values()), unpack=True)
        y, *x = np.loadtxt(path, skiprows=60, unpack=True)
        x, y = ({"x1": x[0], "x2": x[1]}, np.log(y)) if name == "Nelson" else (x[0], y)
        fit = hf.fit_points(x, y, formula, parameters=dict(zip(rows, starts[start], strict=True)))
        found = [fit.parameters[parameter] for parameter in rows]
        assert fit.valid, name
        np.testing.assert_allclose([p.value for p in found], certified, 1e-6, err_msg=name)
        np.testing.assert_allclose([p.error for p in found], errors, 1e-2, err_msg=name)
        assert fit.ndof == len(y) - len(rows)
