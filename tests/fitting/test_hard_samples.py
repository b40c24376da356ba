"""Quick versions of the toy studies in tests/validation/hard_fit_toys.py, and single cases."""

import runpy
import warnings
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import hepfit as hf
from hepfit.fitting.inference.toys import fit_rows

hard = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[1] / "validation/hard_fit_toys.py"))
)
EDGES = np.linspace(0, 1, 21)


def assert_calibrated(case, toys):
    """Within the bounds of the full study, widened by three standard errors of so few toys."""
    outcome, error = hard.study(case, toys), 3 / np.sqrt(toys)
    assert outcome.invalid <= 0.02 * toys
    assert outcome.rejected < 0.08 + 0.22 * error
    assert np.abs(outcome.pulls.mean(0)).max() < 0.2 + error
    assert np.abs(outcome.pulls.std(0) - 1).max() < 0.15 + error / np.sqrt(2)


def test_few_heavy_entries_under_a_light_peak():
    light = np.round(50_000 * np.diff(stats.norm.cdf(EDGES, 0.5, 0.1)))
    heavy = np.array([3, 1, 0, 0, 0, 3, 0, 1, 1, 2, 1, 0, 1, 0, 1, 0, 0, 2, 1, 1])
    histogram = (0.1 * light + 50 * heavy, EDGES, 0.01 * light + 2500 * heavy)
    fit = hf.fit(histogram, hard.PEAK_ON_FLAT)
    found = fit.parameters["bkg.yield"]
    # The error is that of 18 entries, of which the peak's three parameters take half.
    assert (found.value, found.error) == (pytest.approx(900, abs=150), pytest.approx(305, rel=0.1))
    assert hf.toys(fit, 200).parameters["bkg.yield"].pull_width.value == pytest.approx(1, abs=0.15)


@pytest.mark.parametrize("case", [hard.MixedWeights(background_weight=20), hard.Subtracted()])
def test_mixed_weights_are_calibrated(case):
    assert_calibrated(case, 50)


def test_neyman_warns_of_its_bias_with_weights():
    rng = np.random.default_rng(6)
    x, weight = rng.exponential(1 / 4, 2000), rng.exponential(1, 2000)
    values, variances = (np.histogram(x, 100, (0, 1), weights=weight**k)[0] for k in (1, 2))
    with pytest.warns(hf.HepfitWarning, match="'neyman' is biased"):
        hf.fit((values, np.linspace(0, 1, 101), variances), "exponential", method="neyman")


def test_sparse_templates_are_calibrated():
    assert_calibrated(hard.Templates(), 30)
    study = hf.toys(hard.Templates().fit(np.random.default_rng(0)), 400)
    assert 0.02 < study.rejected.value < 0.08
    assert study.parameters["b.yield"].pull_width.value == pytest.approx(1, abs=0.12)


def test_one_template_in_several_channels_fluctuates_once():
    """Three channels with one shape know what one channel with all their entries knows."""
    rng, background = np.random.default_rng(0), hard.shares(stats.beta(1, 1.5), EDGES)
    peak = hard.shares(stats.norm(0.5, 0.05), EDGES)
    model = {
        "sig": (1e9 * peak, EDGES, 1e-9 * peak),
        "bkg": (rng.poisson(5000 * background), EDGES),
    }
    counts = rng.poisson(10_000 * background + 500 * peak, (3, 20))
    channels = {
        k: {"histogram": (own, EDGES), "model": model} for k, own in zip("abc", counts, strict=True)
    }
    fit, joined = (
        hf.fit_simultaneous(channels, shared="sig.yield"),
        hf.fit((counts.sum(0), EDGES), model),
    )
    error = fit.parameters["sig.yield"].error
    assert 3 * error == pytest.approx(joined.parameters["sig.yield"].error, rel=0.03)
    study = hf.toys(fit, 300)
    assert study.values["sig.yield"].std() == pytest.approx(error, rel=0.12)
    assert 0.02 < study.rejected.value < 0.09


@pytest.mark.parametrize("case", [hard.Jets(likeness=0.8), hard.Jets(likeness=1, weighted=True)])
def test_jets_of_one_event_are_calibrated(case):
    assert_calibrated(case, 40)


@pytest.mark.parametrize(("failed", "error"), [(0, 1.15), (1, 1.73), (4, 2.66), (100, 10)])
def test_few_failures_give_a_plateau_its_score_error(failed, error):
    """The roots of error² = failed + 1.15 error; many failures keep the binomial error."""
    total, passed = (
        np.full(20, 5000),
        np.full(20, 5000) - np.bincount(np.arange(failed) % 20, None, 20),
    )
    with warnings.catch_warnings(action="ignore"):
        fit = hf.fit_efficiency(
            (passed, EDGES),
            (total, EDGES),
            "p + 0*x",
            parameters={"p": {"limits": (0, 1)}},
            minos=True,
        )
    found = fit.parameters["p"]
    assert 1e5 * found.error == pytest.approx(error, rel=0.02)
    assert found.value - found.interval[0] >= 0.999 * found.error


@pytest.mark.filterwarnings("ignore:plateau is at its limit")
@pytest.mark.parametrize("weighted", [False, True])
def test_a_high_plateau_is_covered(weighted):
    fit = hard.Plateau(weighted=weighted).fit(np.random.default_rng(1))
    problem, truth = fit._live.problem, np.array([0.998, 30, 5])
    with np.errstate(all="ignore"):
        toys = fit_rows(problem.toys(truth, np.random.default_rng(0), 300), truth)
    pulls = ((toys.values - truth) / toys.errors)[:, 0]
    assert np.mean(np.abs(pulls) <= 1) > 0.63
    assert pulls.std() == pytest.approx(1, abs=0.2)


def test_a_weighted_contour_follows_the_covariance():
    fit, _ = hard.contour_fit(np.random.default_rng(0))
    names = fit.contours[0].parameters
    offsets = fit.contours[0].points[0] - [fit.parameters[name].value for name in names]
    squares = (offsets @ np.linalg.inv(fit.covariance_of(names)) * offsets).sum(1)
    assert np.sqrt(squares / 2.296) == pytest.approx(1, abs=0.08)
