import runpy
from pathlib import Path

import numpy as np
import pytest

import hepfit as hf

STUDY = runpy.run_path(str(Path(__file__).parents[2] / "validation" / "classifier_coverage.py"))


def test_intervals_allow_for_heavy_entries_that_happen_to_fail():
    assert min(STUDY["heavy_coverage"](30, 0, 100, 200, 0).values()) >= 0.63


def test_heavy_entries_with_far_lower_scores_leave_the_interval_narrow():
    rng = np.random.default_rng(0)
    score = np.r_[rng.normal(size=20_000), rng.normal(-5, 1, 100)]
    weight = np.r_[np.ones(20_000), np.full(100, 200.0)]
    point = hf.roc([3.0, 4.0], score, None, weight).at(threshold=2.5)
    # The count that passes, and the heavy entries' share of the total.
    error = np.hypot(np.sum(score > 2.5) ** -0.5, 2000 / 40_000)
    assert point.mistag_interval[1] / point.mistag - 1 == pytest.approx(error, rel=0.15)


def test_an_ordinary_sample_with_negative_weights_draws_no_warning():
    rng = np.random.default_rng(1)
    signs = np.where(rng.random((2, 20_000)) < 0.15, -1.0, 1.0)
    curve = hf.roc(rng.normal(2, 1, 20_000), rng.normal(size=20_000), *signs)
    assert (np.diff(curve.efficiency) > 0).any()
    assert curve.warnings == curve.at(efficiency=0.7).warnings == ()


def test_a_region_of_negative_weight_is_said():
    background = np.linspace(0, 1, 20_000)
    weight = np.where(np.abs(background - 0.8) < 0.002, -1.0, 1.0)
    with pytest.warns(hf.HepfitWarning, match="background non-monotonic: it falls by 0.004"):
        hf.roc([0.5, 0.9], background, None, weight)


def test_a_working_point_that_negative_weights_put_in_doubt_is_said():
    signal, background, weight = np.linspace(0.9, 1, 10**5), np.linspace(0, 1, 2000), np.ones(2000)
    weight[[-1, -24, -25, -26, -27]] = -1
    curve = hf.roc(signal, background, None, weight)
    with pytest.warns(hf.HepfitWarning, match=r"background out of \[0, 1\]: -0.000503"):
        curve.at(threshold=0.9999)
    with pytest.warns(hf.HepfitWarning, match="cross 0.01 several times"):
        curve.at(mistag=0.01)
