import math

import awkward as ak
import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta as beta_distribution
from sklearn import metrics as sk

import hepfit as hf

ACTUAL = [1] * 72 + [0] * 17 + [1] * 21 + [0] * 90
PREDICTED = [1] * 89 + [0] * 111


def test_reference_matrix():
    matrix = hf.confusion(ACTUAL, PREDICTED)
    assert matrix.counts.tolist() == [[90, 21], [17, 72]]
    expected = {
        "accuracy": 0.81,
        "sensitivity": 0.774194,
        "specificity": 0.841121,
        "mistag": 0.158879,
        "rejection": 6.294118,
        "precision": 0.808989,
        "f1": 0.791209,
        "baseline_accuracy": 0.535,
    }
    assert {name: getattr(matrix, name) for name in expected} == pytest.approx(expected, abs=5e-7)
    assert matrix.balance == pytest.approx([0.535, 0.465])
    assert "predicted 1" in repr(matrix)
    assert "actual 0" in repr(matrix)


@pytest.mark.parametrize(
    ("metric", "k", "n"), [("accuracy", 162, 200), ("sensitivity", 72, 93), ("precision", 72, 89)]
)
def test_unweighted_intervals_are_clopper_pearson(metric, k, n):
    tail = 0.158655254
    expected = beta_distribution.ppf([tail, 1 - tail], [k, k + 1], [n - k + 1, n - k])
    assert hf.confusion(ACTUAL, PREDICTED).intervals[metric] == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize("classes", [(0, 1), (-3, 7, 40), ("u", "c", "b", "tau")])
@pytest.mark.parametrize("negative", [0, 0.15])
def test_scikit_learn_agrees(classes, negative):
    rng = np.random.default_rng(len(classes))
    actual = rng.choice(classes, 3000)
    predicted = np.where(rng.random(3000) < 0.6, actual, rng.choice(classes, 3000))
    weight = rng.exponential(size=3000) * np.where(rng.random(3000) < negative, -1, 1)
    matrix = hf.confusion(actual, predicted, weight, beta=2.5)

    def theirs(function, **options):
        return pytest.approx(
            function(actual, predicted, sample_weight=weight, **options), abs=1e-10
        )

    assert theirs(sk.confusion_matrix) == matrix.counts.T
    for ours, normalize in {"total": "all", "actual": "true", "predicted": "pred"}.items():
        assert theirs(sk.confusion_matrix, normalize=normalize) == matrix.fractions(ours).T
    assert matrix.accuracy == theirs(sk.accuracy_score)
    assert matrix.balanced_accuracy == theirs(sk.balanced_accuracy_score)
    assert matrix.mcc == theirs(sk.matthews_corrcoef)
    assert matrix.macro_f1 == theirs(sk.f1_score, average="macro")
    each = list(matrix.classes.values())
    assert [one.sensitivity for one in each] == theirs(sk.recall_score, average=None)
    assert [one.precision for one in each] == theirs(sk.precision_score, average=None)
    assert [one.f1 for one in each] == theirs(sk.f1_score, average=None)
    assert [one.fbeta for one in each] == theirs(sk.fbeta_score, beta=2.5, average=None)
    tables = sk.multilabel_confusion_matrix(actual, predicted, sample_weight=weight)
    specificity = tables[:, 0, 0] / tables[:, 0].sum(axis=1)
    assert [one.specificity for one in each] == pytest.approx(specificity, abs=1e-10)


@pytest.mark.parametrize("classes", [2, 3])
def test_errors_are_the_derivatives_with_respect_to_the_weights(classes):
    """With every cell as one heavy entry, moving its weight gives the error by another road."""
    actual, predicted = np.indices((classes, classes)).reshape(2, -1)
    rng = np.random.default_rng(5)
    counts = rng.integers(20_000, 60_000, classes**2) * np.where(actual == predicted, 4, 1)
    weight = rng.uniform(0.3, 3, classes**2)
    options = {"signal": 1, "beta": 0.5}
    found = hf.confusion(*(np.repeat(a, counts) for a in (actual, predicted, weight)), **options)
    moved = [
        hf.confusion(actual, predicted, (counts + step) * weight, **options)
        for step in np.eye(classes**2)
    ]
    for name, (low, high) in found.intervals.items():
        slopes = np.array([getattr(other, name) for other in moved]) - getattr(found, name)
        assert (high - low) / 2 == pytest.approx(np.sqrt(counts @ slopes**2), rel=0.01), name


@pytest.mark.filterwarnings("ignore:class .* has no entries")
def test_macro_f1_counts_a_class_that_is_only_predicted_and_none_that_is_absent():
    actual, predicted = [0, 0, 0, 1, 1, 1], [0, 0, 2, 1, 1, 0]
    matrix = hf.confusion(actual, predicted, labels=range(4))
    assert matrix.macro_f1 == pytest.approx((4 / 6 + 4 / 5 + 0) / 3)
    assert "macro F1" in repr(matrix)


def test_undefined_is_not_zero():
    with pytest.warns(hf.HepfitWarning, match="no better than always guessing '0'"):
        matrix = hf.confusion([0, 0, 0, 1], [0, 0, 0, 0], [0.1, 0.2, 0.3, 0.1])
    assert math.isnan(matrix.precision)
    assert math.isnan(matrix.mcc)
    assert np.isnan(matrix.fractions("predicted")[1]).all()
    assert (matrix.f1, matrix.rejection) == (0, math.inf)
    assert "undefined" in repr(matrix)
    assert "> " in repr(matrix)


def test_a_perfect_matrix_keeps_a_width():
    matrix = hf.confusion([0, 1] * 50, [0, 1] * 50)
    for name in ("accuracy", "balanced_accuracy", "f1", "mcc", "macro_f1"):
        low, high = matrix.intervals[name]
        assert 0.9 < low < 0.995
        assert high == 1


def test_an_empty_class_is_named():
    with pytest.warns(hf.HepfitWarning) as caught:
        matrix = hf.confusion([0, 0, 0], [0, 0, 0])
    assert "class '1' has no entries" in str(caught[0].message)
    assert math.isnan(matrix.sensitivity)
    assert math.isnan(matrix.balanced_accuracy)


def test_every_kind_of_array_gives_the_same():
    expected = hf.confusion(ACTUAL, PREDICTED, 2.0)
    jagged = [ak.unflatten(array, [150, 0, 50]) for array in (ACTUAL, PREDICTED)]
    assert hf.confusion(*jagged, [2, 7, 2]) == expected
    assert hf.confusion(np.array(ACTUAL, bool), np.array(PREDICTED, float), 2) == expected
    assert hf.confusion(pd.Series(ACTUAL, dtype="category"), pd.Series(PREDICTED), 2) == expected
    words = [np.array(["background", "signal"])[array] for array in (ACTUAL, PREDICTED)]
    assert hf.confusion(pd.Series(words[0]), list(words[1])).f1 == expected.f1
    assert hf.confusion(*map(ak.Array, words)).f1 == expected.f1


def test_labels_order_the_matrix_and_numbers_sort_as_numbers():
    assert hf.confusion([10, 9, 2], [10, 9, 2]).labels == ("2", "9", "10")
    matrix = hf.confusion(ACTUAL, PREDICTED, labels=[1, 0])
    assert matrix.counts.tolist() == [[72, 17], [21, 90]]
    assert matrix.sensitivity == 72 / 93


def test_a_large_matrix_is_shown_in_part():
    matrix = hf.confusion(np.arange(300), np.arange(300))
    assert len(matrix.table().rows) == 50
    assert "first 50 of 300" in matrix.table().note


def test_a_group_as_signal():
    matrix = hf.confusion(list("bbccuuu"), list("bccuuub"), signal=["b", "c"])
    assert matrix.labels == ("u", "b+c")
    assert matrix.counts.tolist() == [[2, 1], [1, 3]]


def test_scores_pass_above_the_threshold():
    with pytest.warns(hf.HepfitWarning, match="1 scores are NaN"):
        matrix = hf.confusion([0, 0, 1, 1, 1], [0.1, 0.5, 0.6, 0.7, np.nan], threshold=0.5)
    assert matrix.counts.tolist() == [[2, 1], [0, 2]]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (([0, 1], [0, 1, 1]), {}, "actual has 2, predicted has 3"),
        (([0, 1], [0, 1], [1, np.nan]), {}, "1 NaN or infinite"),
        (([0, 1], [0.2, 0.9]), {}, "give a threshold"),
        (([0, np.nan, np.nan], [0, 1, 1]), {}, "2 of the 3 entries of actual have no label"),
        ((["a", None], ["a", "a"]), {}, "1 of the 2 entries of actual have no label"),
        ((np.eye(3), np.eye(3)), {}, "actual has shape .*one-hot"),
        (([], []), {}, "actual is empty"),
        (([0, 1, 2], [0, 1, 1]), {"labels": [0, 1]}, "1 entries of actual have a label such as"),
        ((["cat", "dog"], ["cat", "dog"]), {"signal": "dogs"}, "did you mean 'dog'"),
        ((["cat", "dog"], [0.1, 0.9]), {"threshold": 0.5}, "say with signal="),
        (([0, 1], [0, 1]), {"beta": 0}, "beta must be a positive"),
        ((np.arange(2000), np.arange(2000)), {}, "more than 1000 different labels"),
    ],
)
def test_bad_input(arguments, options, message):
    with pytest.raises(hf.HepfitError, match=message):
        hf.confusion(*arguments, **options)
