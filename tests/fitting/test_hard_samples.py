"""Quick versions of the toy studies in tests/validation/hard_fit_toys.py, and single cases."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import hepfit as hf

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
