import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from sklearn import metrics as sk
from sklearn.calibration import calibration_curve
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split
from sklearn.svm import SVC

import hepfit as hf
from hepfit.classify.metrics.significance import asimov

pytestmark = pytest.mark.filterwarnings("ignore:.*(no better than|is the tightest that)")


def draw(seed=1, size=4000, digits=2):
    """Calibrated probabilities with ties, and weights that depend on them."""
    rng = np.random.default_rng(seed)
    score = rng.beta(1.2, 2, size).round(digits).clip(0.01, 0.99)
    return rng.random(size) < score, score, rng.exponential(size=size) * (0.5 + score)


def curve_of(actual, score, weight, **options):
    return hf.roc(score[actual], score[~actual], weight[actual], weight[~actual], **options)


def test_every_metric_against_the_threshold_agrees_with_scikit_learn():
    actual, score, weight = draw()
    scan = curve_of(actual, score, weight).scan(beta=2)
    functions = {
        "accuracy": (sk.accuracy_score, {}),
        "balanced_accuracy": (sk.balanced_accuracy_score, {}),
        "sensitivity": (sk.recall_score, {}),
        "specificity": (sk.recall_score, {"pos_label": 0}),
        "precision": (sk.precision_score, {}),
        "f1": (sk.f1_score, {}),
        "fbeta": (sk.fbeta_score, {"beta": 2}),
        "mcc": (sk.matthews_corrcoef, {}),
    }
    for cut in range(1, len(scan.thresholds) - 1, 11):
        predicted = score > scan.thresholds[cut]
        for name, (function, options) in functions.items():
            expected = function(actual, predicted, sample_weight=weight, **options)
            assert scan.metrics[name].values[cut] == pytest.approx(expected, abs=1e-10)
    precision, recall, _ = sk.precision_recall_curve(actual, score, sample_weight=weight)
    assert scan.metrics["sensitivity"].values == pytest.approx(recall, abs=1e-10)
    assert scan.metrics["precision"].values[:-1] == pytest.approx(precision[:-1], abs=1e-10)
    assert np.isnan(scan.metrics["precision"].values[-1])


@pytest.mark.parametrize(("size", "digits", "tolerance"), [(4000, 2, 1e-10), (300_000, 15, 1e-4)])
def test_areas_and_losses_agree_with_scikit_learn(size, digits, tolerance):
    actual, score, weight = draw(2, size, digits)
    curve = curve_of(actual, score, weight)
    scan, losses = curve.scan(), curve.calibration()
    assert len(scan.thresholds) <= 2000
    for ours, function in [
        (curve.auc, sk.roc_auc_score),
        (scan.average_precision, sk.average_precision_score),
        (losses.brier, sk.brier_score_loss),
        (losses.log_loss, sk.log_loss),
    ]:
        assert ours == pytest.approx(function(actual, score, sample_weight=weight), abs=tolerance)
    exact = hf.confusion(actual, score, weight, threshold=0.4321)
    assert curve.confusion(threshold=0.4321).counts == pytest.approx(exact.counts, rel=1e-10)


def test_the_error_of_the_average_precision_is_its_derivative():
    actual, score, weight = draw(3, 120, 1)

    def area(weight):
        return sk.average_precision_score(actual, score, sample_weight=weight)

    slopes = [area(weight * (1 + step)) - area(weight) for step in 1e-6 * np.eye(120)]
    scan = curve_of(actual, score, weight).scan()
    assert scan.average_precision_error == pytest.approx(1e6 * np.linalg.norm(slopes), rel=1e-4)


@pytest.mark.parametrize("sign", [1, -1])
def test_the_best_threshold_is_that_of_a_search(sign):
    actual, score, weight = draw(4, 500)
    curve = curve_of(actual, sign * score, weight, lower_is_signal=sign < 0)
    passes = score > np.r_[-1, np.unique(score)][:, None]
    tp, fp, fn = ((mask @ weight) for mask in (passes & actual, passes & ~actual, ~passes & actual))
    f1 = 2 * tp / (2 * tp + fp + fn)
    best = curve.best("f1")
    assert best.f1 == pytest.approx(f1.max())
    assert sk.f1_score(
        actual, score > sign * best.threshold, sample_weight=weight
    ) == pytest.approx(best.f1)
    assert curve.best().accuracy == pytest.approx(1 - (fp + fn).min() / weight.sum())
    assert curve.best(max_false_positives=20).counts[1, 1] == pytest.approx(tp[fp <= 20].max())
    assert curve.best(max_false_negatives=20).counts[1, 0] == pytest.approx(fp[fn <= 20].min())
    assert curve.best("f1", max_false_positives=9).f1 == pytest.approx(f1[fp <= 9].max())
    with pytest.raises(hf.HepfitError, match="no threshold"):
        curve.best(max_false_positives=1, max_false_negatives=1)
    with pytest.raises(hf.HepfitError, match="is called 'precision'"):
        curve.best("purity")


def test_the_matrix_at_a_working_point():
    curve = curve_of(*draw())
    point, matrix = curve.at(efficiency=0.7), curve.confusion(efficiency=0.7)
    assert matrix.threshold == point.threshold
    assert (matrix.sensitivity, matrix.rejection) == pytest.approx(
        (point.efficiency, point.rejection)
    )


@pytest.mark.parametrize(("s", "b", "uncertainty"), [(10, 100, 0.1), (5, 2, 0.5), (3e3, 1e7, 0.01)])
def test_asimov_is_the_profile_likelihood_ratio(s, b, uncertainty):
    scale = 1 / (uncertainty**2 * b)

    def deviance(background):
        n, mu = np.array([s + b, scale * b]), np.array([1, scale]) * background
        return 2 * np.sum(mu - n - n * np.log1p((mu - n) / n))

    profiled = minimize_scalar(deviance, bounds=(b, s + b), options={"xatol": 1e-9}).fun
    assert asimov(np.array([s]), np.array([b]), uncertainty) == pytest.approx(
        np.sqrt(profiled), rel=1e-6
    )
    plain = np.sqrt(2 * ((s + b) * np.log(1 + s / b) - s))
    for tiny in (0, 1e-9):
        assert asimov(np.array([s]), np.array([b]), tiny) == pytest.approx(plain, rel=1e-6)


def test_significance_and_its_floors():
    actual, score, weight = draw()
    curve = curve_of(actual, score, weight)
    passes = score > np.r_[-1, np.unique(score)][:, None]
    s = 50 * (passes & actual) @ weight / weight[actual].sum()
    b = 2000 * (passes & ~actual) @ weight / weight[~actual].sum()
    with pytest.warns(hf.HepfitWarning, match="is the tightest that min_background"):
        scan = curve.significance(50, 2000, min_background=800)
    assert scan.background.min() >= 800
    assert scan.best["s_over_sqrt_b"].significance == pytest.approx(
        (s[b > 800] / b[b > 800] ** 0.5).max()
    )
    best = curve.significance(50, 2000).best["s_over_sqrt_s_plus_b"]
    assert best.significance == pytest.approx((s[b > 0] / (s + b)[b > 0] ** 0.5).max())
    assert best.efficiency == pytest.approx(curve.at(threshold=best.threshold).efficiency)
    left = weight[~actual & (score > curve.significance(min_entries=100).thresholds[-1])]
    assert 100 <= left.sum() ** 2 / (left**2).sum() < 125
    with pytest.raises(hf.HepfitError, match="min_background"):
        curve.significance(1, 0.5)
    with pytest.raises(hf.HepfitError, match=r"^background_yield must be 0 or more"):
        curve.significance(1, -5)


def test_the_error_of_a_significance():
    curve = hf.roc([1] * 400 + [0] * 100, [1] * 100 + [0] * 900)
    assert curve.significance().best["s_over_sqrt_b"].error == pytest.approx(
        40 * (1 / 400 + 1 / 400) ** 0.5
    )
    binomial = np.sqrt(0.2 / 400 + 0.9 / 400)
    assert curve.significance(500, 1000).best["s_over_sqrt_b"].error == pytest.approx(40 * binomial)


def test_calibration_agrees_with_scikit_learn():
    actual, score, weight = draw()
    copies = np.ceil(weight).astype(int)
    found = curve_of(actual, score, copies).calibration(5)
    observed, predicted = calibration_curve(actual.repeat(copies), score.repeat(copies), n_bins=5)
    assert found.observed == pytest.approx(observed, abs=1e-10)
    assert found.predicted == pytest.approx(predicted, abs=1e-10)
    with pytest.raises(hf.HepfitError, match="needs probabilities, but the scores run from"):
        curve_of(actual, 2 * score, weight).calibration()


def test_calibration_with_certain_and_absent_scores():
    with pytest.warns(hf.HepfitWarning):
        curve = hf.roc([0, 1, 1, -1], [0, 0, 0, 1], missing=[-1])
    with pytest.warns(hf.HepfitWarning, match="without a score|a probability of 0"):
        found = curve.calibration(4)
    assert found.observed == pytest.approx([1 / 4, np.nan, np.nan, 2 / 3], nan_ok=True)
    assert found.brier == pytest.approx(2 / 7)


@pytest.mark.parametrize(
    ("gamma", "accuracy", "auc"),
    [(0.01, 0.9022, 0.9996233), (0.05, 0.8978, 0.9995157), (1, 0.8978, 0.5)],
)
def test_digits(gamma, accuracy, auc):
    digits = load_digits()
    x, x_test, y, actual = train_test_split(digits.data, digits.target == 3, random_state=42)
    score = SVC(gamma=gamma).fit(x, y).decision_function(x_test)
    curve = hf.roc(score[actual], score[~actual])
    matrix = curve.confusion(threshold=0)
    assert curve.auc == pytest.approx(auc, abs=5e-8)
    assert matrix.accuracy == pytest.approx(accuracy, abs=5e-5)
    assert any("no better than always guessing" in text for text in matrix.warnings) == (
        gamma > 0.01
    )
