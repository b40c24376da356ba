import math
import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

import hepfit as hf
from hepfit.classify.splits.two_sample_test import chi2_sum_tail

TOYS = runpy.run_path(str(Path(__file__).parents[2] / "validation" / "judging_toys.py"))


@pytest.mark.parametrize(
    ("case", "ties", "sizes"),
    [
        ("score-dependent", "pile-ups", (1000, 400)),
        ("15% negative", "pile-ups", (1000, 400)),
        ("reweighted train", "two values", (1000, 200)),
    ],
)
def test_the_overtraining_test_is_calibrated(case, ties, sizes):
    pvalues = TOYS["overtraining_pvalues"](case, ties, sizes, 2500, seed=1)
    assert 0.035 <= np.mean(pvalues <= 0.05) <= 0.065
    assert np.mean(pvalues) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("shift", [0, 0.08, 0.15])
@pytest.mark.filterwarnings("ignore:the scores differ")
def test_without_weights_and_ties_it_is_the_textbook_test(shift):
    rng = np.random.default_rng(2)
    train, test = rng.normal(shift, 1, 2000), rng.normal(0, 1, 1500)
    found = hf.overtraining(train, test)
    expected = stats.cramervonmises_2samp(train, test).pvalue
    assert math.log(found.pvalue) == pytest.approx(math.log(expected), abs=0.15)
    assert found.classes["all"].distance == pytest.approx(stats.ks_2samp(train, test).statistic)
    assert hf.overtraining(train, test, 1e-6, 250).pvalue == pytest.approx(found.pvalue)


@pytest.mark.parametrize("count", [1, 5])
def test_the_tail_of_a_sum_of_squares(count):
    for value in (1e-6, 0.3, count, 4 * count, 200):
        expected = stats.chi2.sf(value, count)
        assert chi2_sum_tail(3 * value, np.full(count, 3.0)) == pytest.approx(expected, rel=0.15)


def test_overtraining_is_found_and_named():
    rng = np.random.default_rng(3)
    train = {"signal": rng.normal(1.3, 1, 2000), "background": rng.normal(0, 1, 2000)}
    test = {"background": rng.normal(0, 1, 2000), "signal": rng.normal(1, 1, 2000)}
    with pytest.warns(hf.HepfitWarning, match="may be overtrained"):
        found = hf.overtraining(train, test)
    assert found.classes["signal"].pvalue < 1e-6 < found.classes["background"].pvalue
    assert found.pvalue == pytest.approx(2 * found.classes["signal"].pvalue)
    with pytest.raises(hf.HepfitError, match="test must be a dict of signal, background"):
        hf.overtraining(train, test["signal"])


def test_degenerate_samples():
    assert hf.overtraining(np.ones(50), np.ones(70)).pvalue == 1
    assert hf.overtraining(np.arange(50), np.arange(50)).pvalue == 1
    with pytest.warns(hf.HepfitWarning, match="may be overtrained"):
        assert hf.overtraining(np.ones(50), np.zeros(70)).pvalue < 1e-10
    with pytest.warns(hf.HepfitWarning, match="has 3 effective entries"):
        assert math.isnan(hf.overtraining([1, 2, 3], np.arange(50)).pvalue)
    with pytest.raises(hf.HepfitError, match="has no entries"):
        hf.overtraining([], [1, 2])


def test_metrics_per_fold():
    rng = np.random.default_rng(4)
    actual, fold = rng.random(6000) < 0.4, rng.integers(0, 3, 6000)
    score, weight = rng.normal(1.5 * actual).round(1), rng.exponential(size=6000)
    found = hf.split(actual, score, fold, weight, threshold=0.7)
    at = found.working_points["threshold"]
    for ours, function, predicted in [
        (found.metrics["auc"], sk.roc_auc_score, score),
        (found.metrics["average_precision"], sk.average_precision_score, score),
        (at["f1"], sk.f1_score, score > 0.7),
        (at["mcc"], sk.matthews_corrcoef, score > 0.7),
    ]:
        masks = [fold == part for part in range(3)]
        each = [function(actual[m], predicted[m], sample_weight=weight[m]) for m in masks]
        assert [part.value for part in ours.parts.values()] == pytest.approx(each, abs=1e-10)
        assert (ours.mean, ours.spread) == pytest.approx((np.mean(each), np.std(each, ddof=1)))
    others, own = actual & (fold != 2), actual & (fold == 2)
    direct = hf.overtraining(score[others], score[own], weight[others], weight[own])
    assert found.overtraining["2"].classes["1"].pvalue == pytest.approx(direct.pvalue)


def test_parts_are_compared_with_train():
    rng = np.random.default_rng(5)
    actual, parts = rng.random(3000) < 0.5, rng.choice(["test", "train", "validation"], 3000)
    actual[parts == "test"] = False
    with pytest.warns(hf.HepfitWarning, match="in test, class '1' has no entries"):
        found = hf.split(actual, rng.normal(actual), parts)
    assert found.parts == ("train", "validation", "test")
    assert [check.samples for check in found.overtraining.values()] == [
        ("train", "validation"),
        ("train", "test"),
    ]
    assert math.isnan(found.metrics["auc"].mean)
