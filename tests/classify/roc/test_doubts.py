"""Inputs that would give a wrong number without a word."""

import awkward as ak
import numpy as np
import pytest

import hepfit as hf

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
TWO = {"classes": {"s": "label == 1", "b": "label == 0"}, "signal": "s"}
RNG = np.random.default_rng(3)


@pytest.mark.parametrize(
    ("scores", "sentinel"),
    [
        (np.full(50, -1.0), -1),
        (np.r_[RNG.uniform(-1, 1, 400), -2, -2], -2),
        (np.array([0.2, 0.9, -999, 0.8, 0.1, -999]), -999),
        (np.r_[RNG.integers(0, 50, 400), -999], -999),
        (np.tanh(RNG.normal(0, 7, 9000)).astype(np.float32), None),
        (RNG.choice([-1, 1], 100), None),
        (RNG.integers(-3, 12, 900), None),
        (RNG.normal(0, 2, 9000).round(1), None),
    ],
)
@pytest.mark.parametrize("lower", [False, True])
def test_sentinels_are_told_from_scores(scores, sentinel, lower):
    warnings = hf.roc(scores[::2], scores[1::2], lower_is_signal=lower).warnings
    found = [text.split(",")[0] for text in warnings if "sentinel" in text]
    assert found == [f"scores pile up at {sentinel}"] * (sentinel is not None)


@pytest.mark.parametrize("missing", [[], [-1]])
def test_a_sentinel_that_cancels_in_the_discriminant_is_noticed(missing):
    p = np.random.default_rng(1).random(200)
    columns = {"label": np.arange(200) % 2, "T_ps": p, "T_pb": 1 - p}
    columns["T_ps"][:7] = columns["T_pb"][:7] = -1
    result = hf.classifier(columns, **TWO, scores={"T": {"probabilities": "T", "missing": missing}})
    said = any("T: 7 entries have a negative probability" in text for text in result.warnings)
    assert said == (not missing)


def test_scores_of_different_entries_are_not_paired():
    rng = np.random.default_rng(1)
    label, counts = np.arange(2000) % 2, rng.choice([1, 1, 1, 2], 2000)
    jets = ak.unflatten(rng.normal(np.repeat(label, counts)), counts)
    scores = {"first": "jet[0]", "second": "jet[1]", "again": "2 * jet[0]"}
    result = hf.classifier({"label": label, "jet": jets}, **TWO, scores=scores, reference="first")
    first, second, again = (score.roc["b"] for score in result.scores.values())
    expected = np.hypot(first.auc_error, second.auc_error)
    assert second.comparison.auc_difference_error == pytest.approx(expected)
    assert (second.comparison.paired, again.comparison.paired) == (False, True)
    assert any("do not cover the same entries" in text for text in result.warnings)


def test_a_flat_cut_resolves_float64_scores_next_to_a_saturated_signal():
    score = np.r_[np.ones(100), 1 - np.geomspace(1e-15, 1e-9, 100)]
    result = hf.classifier(
        {"label": np.repeat([1, 0], 100), "score": score, "x": np.zeros(200)},
        **TWO,
        scores={"A": "score"},
        working_points={"eff": {"efficiency": 0.7}},
        against={"x": {"value": "x", "bins": [-1, 1]}},
    )
    classes = result.against["x"].flat["A"]["eff"].classes
    assert (classes["s"].efficiency[0], classes["b"].efficiency[0]) == (1, 0)


def test_numpy_histograms_are_not_taken_for_jagged_scores():
    edges = np.arange(4.0)
    curve = hf.roc((np.array([1, 2, 3]), edges), (np.array([3, 2, 1]), edges))
    assert curve.auc == pytest.approx((1 * 1.5 + 2 * 4 + 3 * 5.5) / 36)


def test_the_output_of_predict_proba_is_refused():
    p = np.linspace(0, 1, 40)
    both, label = np.c_[1 - p, p], np.arange(40) // 20
    for call in (
        lambda: hf.roc(both[20:], both[:20]),
        lambda: hf.confusion(label, both, threshold=0.5),
        lambda: hf.split(label, both, np.arange(40) % 2),
        lambda: hf.overtraining(both[::2], both[1::2]),
    ):
        with pytest.raises(hf.HepfitError, match="one variable is meant"):
            call()
    assert hf.roc(p[20:, None], p[:20, None]).auc == pytest.approx(1)


@pytest.mark.parametrize("codes", [(False, True), (0, 1), (-1.0, 1.0), (0, 4, 5)])
def test_the_order_of_scikit_learn_is_noticed(codes):
    random = np.random.default_rng(1)
    labels, scores = np.sort(random.choice(codes, 30_000)), random.random(30_000)
    for name, arguments in {"signal": (labels, scores), "background": (scores, labels)}.items():
        with pytest.warns(hf.HepfitWarning) as caught:
            hf.roc(*arguments)
        assert f"{name}_scores looks like labels" in str(caught[0].message)


def test_scores_that_are_whole_numbers_are_no_labels():
    random = np.random.default_rng(1)
    assert not hf.roc(random.poisson(3, 500), random.poisson(1, 500)).warnings
    assert not hf.roc(random.random(500) < 0.8, random.random(500) < 0.2).warnings


def test_one_missing_value_and_one_target():
    curve = hf.roc([-1, 2, 3, 4], [0, 1], missing=-1)
    assert curve.at(threshold=-5).efficiency == 0.75
    with pytest.raises(hf.HepfitError, match="as one number"):
        curve.at(efficiency=[0.6, 0.7])


@pytest.mark.parametrize(
    ("study", "what"),
    [
        ({"against": {"x": {"value": "jet", "bins": [0, 9]}}}, "x: the variable"),
        ({"sculpting": {"x": {"value": "jet", "bins": [0, 9]}}}, "x: the variable"),
        ({"split": "jet"}, "the split"),
        ({"variations": {"up": {"weight": "jet"}}}, "variation 'up'"),
    ],
)
def test_a_study_that_repeats_events_says_so(study, what):
    columns = {"label": np.arange(40) % 2, "A": np.arange(40.0), "jet": ak.Array([[1, 2]] * 40)}
    points = {"half": {"efficiency": 0.5}}
    result = hf.classifier(columns, **TWO, scores={"A": "A"}, working_points=points, **study)
    assert any(text.startswith(f"{what} is per object") for text in result.all_warnings())


@pytest.mark.parametrize(
    ("other", "study", "said"),
    [
        ("two", {"scan": True}, True),
        ("two", {"significance": {"signal_yield": 5, "background_yield": 900}}, False),
        ("two", {}, False),
        ("one", {"scan": True}, False),
        ("one", {"significance": True}, True),
    ],
)
def test_a_cross_section_that_is_not_applied_is_named_where_it_matters(other, study, said):
    columns = {"label": np.arange(400) % 2, "A": np.random.default_rng(1).random(400)}
    samples = {name: {"files": columns, "cross_section": 3} for name in ("one", "two")}
    entry = {"sample": "one", "classes": {"s": "label", "b": {"sample": other, "cut": "!label"}}}
    run = hf.run(
        {
            "samples": samples,
            "classifiers": {"x": entry | {"signal": "s", "scores": {"A": "A"}} | study},
            "multiclass": {"x": entry | {"scores": {"s": "A", "b": "1 - A"}}},
        }
    )
    found = [
        any("is not applied here" in text for text in block["x"].warnings)
        for block in (run.classifiers, run.multiclass)
    ]
    assert found == [said, other == "two"]


@pytest.mark.parametrize(
    ("yields", "taken"),
    [
        ({}, None),
        ({"signal_yield": 5, "background_yield": 90}, None),
        ({"signal_yield": 5, "background_yield": {"b": 90}}, "100 for c"),
        ({"signal_yield": 5}, "200 for b, 100 for c"),
        ({"background_yield": 90}, "300 for s"),
    ],
)
def test_yields_that_mix_with_sums_of_weights_are_named(yields, taken):
    columns = {"label": np.tile([0, 0, 0, 1, 1, 2], 100), "A": np.arange(600.0)}
    classes = {name: f"label == {code}" for code, name in enumerate("sbc")}
    result = hf.classifier(
        columns, classes=classes, signal="s", scores={"A": "A"}, significance=yields
    )
    found = [t.split(": ")[1] for t in result.significance["A"].warnings if "some yields" in t]
    assert found == [taken] * bool(taken)
