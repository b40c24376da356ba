import awkward as ak
import boost_histogram as bh
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from scipy.stats import binomtest
from sklearn.metrics import roc_auc_score, roc_curve

import hepfit as hf

negative_weights = pytest.mark.filterwarnings("ignore:negative weights")

HARD = {
    "steep sigmoid": lambda x, rng: expit(12 * (x - 1)),
    "steep sigmoid, float32": lambda x, rng: expit(12 * (x - 1)).astype("f4"),
    "tanh": lambda x, rng: np.tanh(4 * (x - 1)),
    "0.5 ± 1e-7": lambda x, rng: 0.5 + 1e-7 * (x - 1),
    "near 1e-40": lambda x, rng: 1e-40 * np.exp(x),
    "large offset": lambda x, rng: 1e9 + x,
    "sentinel": lambda x, rng: np.where(rng.random(len(x)) < 0.1, -999, expit(x)),
    "heavy ties": lambda x, rng: np.round(x, 1),
    "tie among distinct": lambda x, rng: np.where(rng.random(len(x)) < 0.3, 0.3, x),
}


def exact_auc(signal, background):
    signal, background = np.sort(signal), np.sort(background)
    below = sum(np.searchsorted(background, signal, side).sum() for side in ("left", "right"))
    return below / (2 * len(signal) * len(background))


@pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
@pytest.mark.parametrize("shape", HARD)
def test_hard_shapes_agree_with_an_exact_sort_and_thresholds_reproduce(shape):
    rng = np.random.default_rng(1)
    signal, background = (HARD[shape](rng.normal(mean, 1, 1_000_000), rng) for mean in (2, 0))
    curve = hf.roc(signal, background)
    miss = abs(curve.auc - exact_auc(signal, background))
    assert miss < 1e-6
    assert miss <= curve.binning_error + 1e-12
    asked = [{"efficiency": 0.7}, {"mistag": 1e-3}, {"threshold": float(signal[0])}]
    for target in asked:
        point = curve.at(**target)
        for dtype in (signal.dtype, np.float64):
            assert np.mean(signal.astype(dtype) > point.threshold) == point.efficiency
            assert np.mean(background.astype(dtype) > point.threshold) == point.mistag
    assert curve.at(efficiency=0.7).efficiency >= 0.7
    assert curve.at(mistag=1e-3).mistag <= 1e-3
    assert point.threshold == signal[0]


@pytest.mark.parametrize("seed", range(5))
def test_weighted_curve_with_ties_equals_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random(3000) < 0.3
    score, weight = np.round(rng.normal(truth), 2), rng.exponential(size=3000)
    curve = hf.roc(score[truth], score[~truth], weight[truth], weight[~truth])
    assert curve.auc == pytest.approx(roc_auc_score(truth, score, sample_weight=weight), abs=1e-12)
    mistag, efficiency, _ = roc_curve(truth, score, sample_weight=weight, drop_intermediate=False)
    np.testing.assert_allclose(curve.efficiency[::-1], efficiency, atol=1e-12)
    np.testing.assert_allclose(curve.mistag[::-1], mistag, atol=1e-12)
    assert curve.binning_error == 0


@negative_weights
def test_auc_with_negative_weights_is_the_sum_over_pairs():
    rng = np.random.default_rng(2)
    s, b = rng.integers(30, 400, 300), rng.integers(0, 300, 400)
    ws, wb = rng.normal(1, 1.5, 300), rng.normal(1, 1.5, 400)
    pairs = np.outer(ws, wb) * ((s[:, None] > b) + (s[:, None] == b) / 2)
    assert hf.roc(s, b, ws, wb).auc == pytest.approx(pairs.sum() / ws.sum() / wb.sum())


def test_auc_error_is_delongs():
    rng = np.random.default_rng(3)
    s, b = np.round(rng.normal(1, 1, 80), 1), np.round(rng.normal(0, 1, 120), 1)
    wins = (s[:, None] > b) + (s[:, None] == b) / 2
    variance = wins.mean(1).var(ddof=1) / 80 + wins.mean(0).var(ddof=1) / 120
    assert hf.roc(s, b).auc_error == pytest.approx(np.sqrt(variance), rel=1e-12)


@pytest.mark.parametrize(
    ("passed", "total", "root"),
    [
        (0, 100, (0, 0.0182418)),
        (3, 1000, (0.00136773, 0.00590955)),
        (70, 100, (0.647222, 0.748370)),
    ],
)
@pytest.mark.parametrize("weight", [None, 0.37])
def test_intervals_are_clopper_pearson_as_in_root(passed, total, root, weight):
    background = np.arange(total) < passed
    point = hf.roc([1.0, 1.0], background, None, weight).at(threshold=0.5)
    assert point.mistag_interval == pytest.approx(root, rel=1e-5)
    exact = binomtest(passed, total).proportion_ci(0.682689492137086)
    assert point.mistag_interval == pytest.approx((exact.low, exact.high), rel=1e-8)
    assert point.rejection_interval[0] == pytest.approx(1 / root[1], rel=1e-5)
    assert (point.rejection == np.inf) == (passed == 0)


@pytest.mark.filterwarnings("ignore:.*was asked for")
def test_ties_are_never_split():
    curve = hf.roc([1, 2, 3, 3, 3], [0, 0, 1, 2, 2, 3])
    assert curve.at(efficiency=0.4).efficiency == 0.6
    assert curve.at(efficiency=0.6).mistag == 1 / 6
    assert curve.at(mistag=0.4).mistag == 1 / 6
    assert curve.at(mistag=0.5).efficiency == 0.8
    assert curve.at(mistag=0.1).efficiency == 0
    assert curve.at(threshold=2).efficiency == 0.6
    assert curve.at(efficiency=1).mistag == 4 / 6


def test_nan_and_missing_fail_every_cut_unless_dropped():
    signal, background = [np.nan, 9, 2, np.inf], np.array([9, 1, 0.1, -np.inf], "f4")
    with pytest.warns(hf.HepfitWarning) as caught:
        kept, dropped = (
            hf.roc(signal, background, missing=[9, 0.1], drop_missing=d) for d in (0, 1)
        )
    assert "1 scores are NaN" in str(caught[0].message)
    assert "3 scores are declared missing" in str(caught[1].message)
    assert (kept.at(threshold=0).efficiency, kept.at(threshold=0).mistag) == (0.5, 0.25)
    assert (dropped.at(threshold=0).efficiency, dropped.at(threshold=0).mistag) == (1, 0.5)
    assert kept.auc == (8 + 6 / 2) / 16
    with pytest.warns(hf.HepfitWarning, match="have no score"):
        assert kept.at(efficiency=0.9).efficiency == 0.5


def test_a_reversed_score_draws_a_hint_and_can_be_declared():
    rng = np.random.default_rng(4)
    signal, background = rng.normal(-2, 1, 200_000), rng.normal(0, 1, 200_000)
    with pytest.warns(hf.HepfitWarning, match="lower_is_signal"):
        wrong = hf.roc(signal, background)
    curve = hf.roc(signal, background, lower_is_signal=True)
    assert curve.auc == pytest.approx(1 - wrong.auc, abs=1e-9)
    for point in (curve.at(efficiency=0.7), curve.at(threshold=-1.2345)):
        assert np.mean(signal < point.threshold) == point.efficiency
        assert np.mean(background < point.threshold) == point.mistag


def test_only_a_real_spike_is_taken_for_a_sentinel():
    rng = np.random.default_rng(5)
    signal, background = rng.normal(2, 3, 5000).round(1), rng.normal(-2, 3, 5000).round(1)
    assert not hf.roc(signal, background).warnings
    with pytest.warns(hf.HepfitWarning, match=r"missing: \[-1\]"):
        hf.roc(expit(signal), np.r_[expit(background), -1])
    with pytest.warns(hf.HepfitWarning, match=r"missing: \[-999\]"):
        hf.roc(signal, np.r_[background, -999])
    with pytest.warns(hf.HepfitWarning, match=r"missing: \[-10\]"):
        hf.roc(rng.normal(0, 9, 300_000), np.r_[rng.normal(0, 9, 300_000), np.full(3000, -10)])


def test_jagged_arrays_take_event_weights_and_other_containers_agree():
    flat = hf.roc([3, 1, 2], [0, 2], [5, 5, 1], [1, 3]).auc
    assert hf.roc(ak.Array([[3, 1], [], [2]]), pd.Series([0, 2]), [5, 9, 1], (1, 3)).auc == flat
    assert hf.roc([[3, 1], [2]], np.array([[0], [2]]), np.array([5, 1]), [1, 3]).auc == flat


def test_a_pair_of_histograms_gives_the_curve_at_their_edges():
    rng = np.random.default_rng(6)
    scores = [rng.integers(low, low + 12, 500) for low in (0, -3)]
    pair = [bh.Histogram(bh.axis.Regular(8, 0, 8)).fill(values) for values in scores]
    with pytest.warns(hf.HepfitWarning, match="share bins"):
        curve = hf.roc(*pair)
    assert curve.auc == pytest.approx(exact_auc(*(values.clip(-1, 8) for values in scores)))
    point = curve.at(efficiency=np.mean(scores[0] >= 4))
    assert point.mistag == np.mean(scores[1] > point.threshold) == np.mean(scores[1] >= 4)


def test_arrays_changed_after_the_curve_do_not_change_it():
    rng = np.random.default_rng(7)
    signal, background = rng.normal(1, 1, 200_000), rng.normal(0, 1, 200_000)
    curve, original = hf.roc(signal, background), signal.copy()
    signal += 1
    with pytest.warns(hf.HepfitWarning, match="inside a bin"):
        point = curve.at(threshold=original[0])
    assert point.efficiency == np.mean(original > point.threshold)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: hf.roc([], [1]), "class 'signal' has no entries"),
        (lambda: hf.roc([1], [1, 2], None, [1, -2]), "sum to zero or less"),
        (lambda: hf.roc([1, 2], [1], [1]), "signal_scores has 2, signal_weight has 1"),
        (lambda: hf.roc([1, 2], [1], [1, np.nan]), "1 NaN or infinite values among 2"),
        (lambda: hf.roc(["a"], [1]), "must be numbers"),
        (lambda: hf.roc([2], [1]).at(efficiency=70), "fraction from 0 to 1, not 70"),
        (lambda: hf.roc([2], [1]).at(efficiency=0.5, mistag=0.1), "give one of"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(hf.HepfitError, match=message):
        call()
