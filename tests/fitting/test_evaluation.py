import numpy as np
import pytest
from scipy import stats

import hepfit as hf
from hepfit.core.histogram import HistogramSums
from hepfit.fitting.fit_result import Fit

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
MODEL = {"sig": "gauss", "bkg": "exponential"}
RNG = np.random.default_rng(1)
MASS = np.r_[RNG.normal(5, 0.4, 500), RNG.exponential(5, 2000)]
WEIGHT = RNG.normal(1, 0.5, len(MASS))
X = np.linspace(0.5, 9.5, 10)
Y = RNG.normal(1 + 2 * X, 0.3)


def histogram(values, weight=None):
    counts, edges = np.histogram(values, 40, (0, 10), weights=weight)
    return (
        counts,
        edges,
        counts if weight is None else np.histogram(values, edges, weights=weight**2)[0],
    )


def of_pairs():
    sums = HistogramSums(np.linspace(0, 10, 41))
    sums.fill({"value": np.repeat(MASS, 2), "event": np.arange(2 * len(MASS)) // 2}, None)
    return sums.freeze()


def loaded(fit):
    return Fit.model_validate(fit.to_dict())


def test_a_spectrum_and_its_parts_are_in_entries_per_unit():
    fit = hf.fit(histogram(MASS), MODEL)
    count, mean, sigma = (fit.parameters[f"sig.{n}"].value for n in ("yield", "mean", "sigma"))
    assert fit.evaluate(X, "sig") == pytest.approx(count * stats.norm.pdf(X, mean, sigma))
    assert fit.evaluate(X) == pytest.approx(fit.evaluate(X, "sig") + fit.evaluate(X, "bkg"))
    assert np.shape(fit.evaluate(5)) == ()
    assert fit.evaluate(X.reshape(2, 5), error=True)[1].shape == (2, 5)
    with pytest.raises(hf.HepfitError, match=r"no part 'sgi'.*sig"):
        fit.evaluate(X, "sgi")


def test_the_error_of_a_line_is_that_of_its_covariance():
    fit = hf.fit_points(X, Y, "a + b*x", yerr=0.3)
    design = np.c_[np.ones(10), X]
    variances = np.diag(design @ np.linalg.inv(design.T @ design) @ design.T) * 0.3**2
    assert fit.evaluate(X, error=True)[1] == pytest.approx(np.sqrt(variances))


FITS = {
    "binned": lambda: hf.fit(
        histogram(MASS),
        MODEL,
        exclude=[(1, 2)],
        blind=[(8, 9)],
        parameters={"sig.sigma": {"constraint": (0.4, 0.02)}, "sig.mean": {"tied": "2*h"}, "h": 2},
    ),
    "weighted": lambda: hf.fit(histogram(MASS, WEIGHT), MODEL),
    "jets": lambda: hf.fit(of_pairs(), MODEL),
    "idle tail": lambda: hf.fit(histogram(MASS[:500]), {"sig": "crystal_ball"}),
    "events": lambda: hf.fit_unbinned(MASS, MODEL, (0, 10), weight=WEIGHT),
    "template": lambda: hf.fit(
        histogram(MASS),
        {
            "sig": "gauss",
            "bkg": {"shape": "template", "histogram": histogram(MASS[:499:-1] * 1.01)},
        },
    ),
    "points": lambda: hf.fit_points(X, Y, "a + b*x", yerr=0.3, xerr=0.05),
    "no errors": lambda: hf.fit_points(X, Y, "polynomial(1)"),
    "efficiency": lambda: hf.fit_efficiency(
        histogram(MASS[MASS + 2 * WEIGHT > 5]), histogram(MASS), "erf"
    ),
    "channels": lambda: hf.fit_simultaneous(
        {
            "a": {"histogram": histogram(MASS[::2]), "model": MODEL},
            "b": {"values": MASS[1::2], "range": (0, 10), "model": MODEL},
        },
        shared="sig.mean",
    ),
}


@pytest.mark.parametrize("kind", FITS)
def test_a_loaded_fit_is_the_same_function_and_draws_the_same_toys(kind):
    fit = FITS[kind]()
    again, of = loaded(fit), "b.sig" if kind == "channels" else None
    expected = np.array(fit.evaluate(X, of, error=True))
    assert np.array(again.evaluate(X, of, error=True)) == pytest.approx(expected, 1e-3, 1e-9)
    studies = [hf.toys(one, 4, seed=2) for one in (fit, again)]
    for name, values in studies[0].values.items():
        error = fit.parameters[name].error
        assert studies[1].values[name] == pytest.approx(values, abs=0.02 * error + 1e-9)
    if kind in ("binned", "weighted", "events"):
        assert again.sweights(MASS)["sig"] == pytest.approx(fit.sweights(MASS)["sig"])


def test_a_loaded_fit_of_python_code_says_that_it_lacks_its_model():
    fit = hf.fit_points(X, Y, lambda x, a, b: a + b * x, yerr=0.3)
    assert fit.evaluate(0) == pytest.approx(fit.parameters["a"].value)
    for use in (lambda fit: fit.evaluate(0), hf.toys):
        with pytest.raises(hf.HepfitError, match="does not hold its model"):
            use(loaded(fit))
