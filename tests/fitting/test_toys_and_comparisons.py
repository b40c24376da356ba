import pickle
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from iminuit import Minuit
from scipy import special, stats

import hepfit as hf
from hepfit.fitting.inference.toys import fit_rows, run_toys

STUDY = runpy.run_path(str(Path(__file__).parents[1] / "validation" / "fit_calibration.py"))
Case = STUDY["Case"]
EDGES = np.linspace(0, 10, 101)
MODEL = {"sig": "gauss", "bkg": "exponential"}


def expected(n_sig, mean, sigma, n_bkg, slope):
    signal, background = (
        np.diff(special.ndtr((EDGES - mean) / sigma)),
        np.diff(np.exp(slope * EDGES)),
    )
    return n_sig * signal / signal.sum() + n_bkg * background / background.sum()


def likelihood_of(counts):
    return lambda p: -2 * np.sum(counts * np.log(expected(*p)) - expected(*p))


COUNTS = np.random.default_rng(0).poisson(expected(300, 5, 0.5, 1500, -0.25))


@pytest.fixture(scope="module")
def fit():
    return hf.fit((COUNTS, EDGES), MODEL)


@pytest.mark.parametrize(
    ("case", "toys"),
    [
        (Case("falling", 0.5), 1000),
        (Case("peak, empty tails", 5), 1000),
        (Case("falling", 5, weights="exponential"), 500),
        (Case("falling", 5, weights="vary with x, and at random"), 500),
        (Case("falling", 5, unbinned=True), 200),
    ],
)
def test_true_models_are_calibrated(case, toys):
    pvalues, pulls, failed = case.fit(toys)
    assert failed == 0
    assert stats.kstest(pvalues, "uniform").pvalue > 0.001
    assert STUDY["rejected"](pvalues) == pytest.approx(0.05, abs=3.3 * np.sqrt(0.0475 / toys))
    if case.per_bin >= 5:
        assert np.abs(pulls.mean(0)).max() < 0.07 + 3.3 / np.sqrt(toys)
        assert np.abs(pulls.std(0) - 1).max() < 0.02 + 3.3 / np.sqrt(2 * toys)


def test_a_wrong_model_is_rejected():
    spectrum, draw = STUDY["WRONG"]["a 5% peak on the exponential"]
    assert STUDY["rejected"](Case(spectrum, 100, wrong=draw).fit(50)[0]) > 0.9


@pytest.mark.parametrize("limit", [None, 0.5])
def test_batched_solver_agrees_with_minuit(limit):
    """With the limit, about half of the toys end on it and are handed over."""
    settings = {"sig.sigma": {"limits": (0.05, limit)}}
    problem = hf.fit(
        (np.round(expected(300, 5, 0.45, 1500, -0.25)), EDGES), MODEL, parameters=settings
    )._live.problem
    truth = np.array([300, 5, 0.5, 1500, -0.25])
    toys = problem.toys(truth, np.random.default_rng(1), 12)
    with np.errstate(all="ignore"):
        batched = fit_rows(toys, truth)
    for n, values, errors in zip(toys.terms["data"].y, batched.values, batched.errors, strict=True):
        minuit = Minuit(likelihood_of(n), truth * 0.99)
        minuit.limits[2], minuit.tol, minuit.strategy = (0.05, limit), 1e-3, 2
        minuit.migrad().hesse()
        np.testing.assert_allclose((values - minuit.values) / errors, 0, atol=0.01)
        if limit is None:
            np.testing.assert_allclose(errors, minuit.errors, rtol=5e-3)
    assert (batched.values[:, 2] == 0.5).any() == bool(limit)


def test_study_summarises_its_toys(fit):
    study = hf.toys(fit, 600, seed=1)
    pulls, summary = study.pulls["sig.mean"], study.parameters["sig.mean"]
    assert (study.failed, len(pulls), len(study.pvalues)) == (0, 600, 600)
    assert summary.coverage.value == np.mean(np.abs(pulls) <= 1)
    assert summary.pull_width.value == pytest.approx(1, abs=0.1)
    assert study.pvalue.value == pytest.approx(fit.pvalue, abs=0.07)
    exact = stats.kstest(study.pvalues, "uniform").pvalue
    assert study.uniformity_pvalue == pytest.approx(exact, abs=0.02)


def test_toys_depend_only_on_the_seed(fit):
    def elsewhere(function, jobs):
        with ThreadPoolExecutor(2) as pool:
            return list(pool.map(function, pickle.loads(pickle.dumps(jobs))[::-1]))[::-1]

    steps = []
    study = run_toys(fit, 300, 7, elsewhere, lambda what, done, total: steps.append(done))
    assert study == hf.toys(fit, 300, seed=7) != hf.toys(fit, 300, seed=8)
    assert steps == [250, 300]


def test_toys_on_dask(fit):
    distributed = pytest.importorskip("distributed")
    local = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with distributed.Client(processes=False, n_workers=1, **local) as client:
        assert hf.toys(fit, 300, client=client) == hf.toys(fit, 300)


def test_constraints_fluctuate_in_toys():
    fit = hf.fit((COUNTS, EDGES), MODEL, parameters={"sig.mean": {"constraint": (5, 0.005)}})
    assert hf.toys(fit, 500).parameters["sig.mean"].pull_width.value == pytest.approx(1, abs=0.1)


def test_unbinned_toys_follow_the_model():
    x = np.random.default_rng(2).normal(5, 1e-3, 300)
    study = hf.toys(hf.fit_unbinned(x, "gauss", (4.9, 5.3), bins=1000), 100)
    for one in study.parameters.values():
        assert abs(one.pull_mean.value) < 0.4
        assert one.pull_width.value == pytest.approx(1, abs=0.25)


@pytest.mark.filterwarnings("ignore:.*correlated")
@pytest.mark.parametrize("yerr", [None, 0.1])
def test_choosing_a_polynomial(yerr):
    x = np.linspace(-1, 1, 30)
    y = 2 + x - 0.5 * x**2 + np.random.default_rng(3).normal(0, 0.1, 30)
    fits = {f"pol{n}": hf.fit_points(x, y, f"polynomial({n})", yerr=yerr) for n in (1, 2, 3)}
    fits["exp"] = hf.fit_points(x, y, "a*exp(b*x)", yerr=yerr)
    table = hf.compare_fits(fits).models
    sse = {n: np.polyfit(x, y, n, full=True)[1][0] for n in (1, 2, 3)}
    for n in (2, 3):
        gain, nested = sse[n - 1] - sse[n], table[f"pol{n}"].nested
        pvalue = (
            stats.chi2.sf(gain / 0.01, 1)
            if yerr
            else stats.f.sf(gain / sse[n] * (29 - n), 1, 29 - n)
        )
        assert (nested.against, nested.pvalue) == (f"pol{n - 1}", pytest.approx(pvalue, rel=1e-5))
    gain = (sse[1] - sse[2]) / 0.01 if yerr else 30 * np.log(sse[1] / sse[2])
    assert table["pol1"].aic - table["pol2"].aic == pytest.approx(gain - 2)


def test_only_nested_models_are_tested(fit):
    background = hf.fit((COUNTS, EDGES), "exponential")
    with pytest.warns(hf.HepfitWarning, match="Wilks"):
        comparison = hf.compare_fits(
            {"b": background, "s+b": fit, "x": hf.Fit.failure("poisson", "")}
        )
    assert comparison.preferred == "s+b"
    assert comparison.models["s+b"].nested.statistic == pytest.approx(
        background.minimum - fit.minimum
    )
    parabola = hf.fit((COUNTS, EDGES), "bernstein(2)")
    assert hf.compare_fits({"b": background, "p": parabola}).models["p"].nested is None
    with pytest.raises(hf.HepfitError, match="data, bins or ranges differ"):
        hf.compare_fits({"all": fit, "part": hf.fit((COUNTS, EDGES), MODEL, range=(1, 9))})


def test_fits_to_data_that_only_look_alike_are_not_compared():
    rng = np.random.default_rng(0)
    x, events = np.arange(10.0), rng.uniform(0, 10, 1000)
    y = rng.normal(x)
    line = hf.fit_points(x, y, "polynomial(1)", yerr=1)
    same = hf.fit_points(x, y, "polynomial(2)", covariance=np.eye(10))
    assert hf.compare_fits({"a": line, "b": same}).models["b"].nested.ndof == 1
    pairs = [
        (line, hf.fit_points(x, y, "polynomial(2)", covariance=(np.eye(10) + 1) / 2)),
        (line, hf.fit_points(x, y, "polynomial(2)", yerr=1, xerr=0.5)),
        [hf.fit_unbinned(events, "uniform", (0, 10), bins=5, exclude=(4, end)) for end in (5, 6)],
    ]
    for a, b in pairs:
        with pytest.raises(hf.HepfitError, match="cannot be compared"):
            hf.compare_fits({"a": a, "b": b})
    held = hf.fit_points(x, y, "polynomial(1)", yerr=1, parameters={"c1": {"constraint": (1, 1)}})
    with pytest.warns(hf.HepfitWarning, match="not strictly comparable"):
        hf.compare_fits({"a": line, "b": held})
