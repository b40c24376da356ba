"""Curves against a variable, and fraction scans, against plain NumPy and toys."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import hepfit as hf

FLAVOURS = {"b": 5, "c": 4, "light": 0}
EDGES = [10, 20, 100]
PT = {"pt": {"value": "pt", "bins": EDGES}}


def share(score, threshold, weight, chosen):
    return weight[chosen & (score > np.float64(threshold))].sum() / weight[chosen].sum()


def in_bin(jets, index, of):
    inside = (jets["pt"] >= EDGES[index]) & (jets["pt"] < EDGES[index + 1])
    return inside & (jets["Jet_hadronFlavour"] == FLAVOURS[of])


@pytest.mark.parametrize("weight", [None, "w"])
def test_reported_thresholds_give_the_reported_efficiencies(classify, jets, weight):
    result = classify(weight=weight, against=PT, reference="one")
    weights = jets["w"] if weight else np.ones(len(jets["w"]))
    points = list(result.against["pt"].points())
    assert len(points) == 8
    for cut, score, name, point in points:
        if cut == "fixed":
            assert set(point.thresholds) == {result.scores[score].working_points[name].threshold}
        for of, rates in point.classes.items():
            expected = [
                share(jets[score], threshold, weights, in_bin(jets, index, of))
                for index, threshold in enumerate(point.thresholds)
            ]
            assert rates.efficiency == pytest.approx(expected, rel=1e-10)


def test_flat_points_meet_their_targets_to_a_few_entries(classify, jets):
    """The wide bin has more distinct scores than the first pass keeps apart."""
    for points in classify(against=PT).against["pt"].flat.values():
        for index in range(2):
            signal, light = (in_bin(jets, index, of).sum() for of in ("b", "light"))
            assert 0 <= (points["eff"].classes["b"].efficiency[index] - 0.7) * signal + 1e-9 < 3
            assert 0 <= (0.02 - points["M"].classes["light"].efficiency[index]) * light + 1e-9 < 3


@pytest.mark.parametrize("drop", [False, True])
def test_one_bin_repeats_the_inclusive_numbers(classify, jets, drop):
    few = {name: values[:12_000] for name, values in jets.items()}
    few["two"] = np.where(np.arange(12_000) % 20, -few["two"], -999)
    two = {"value": "two", "lower_is_signal": True, "missing": [-999], "drop_missing": drop}
    result = classify(
        few,
        "abs(w)",
        scores={"one": "one", "two": two},
        reference="one",
        against={"all": {"value": "pt", "bins": [0, 200]}},
    )
    for name, point in result.against["all"].flat["two"].items():
        for of, rates in point.classes.items():
            inclusive = result.scores["two"].working_points[name].classes[of]
            assert rates.efficiency[0] == pytest.approx(inclusive.efficiency, rel=1e-10)
            assert np.ptp(rates.interval) == pytest.approx(np.ptp(inclusive.interval), rel=0.03)
            if of not in ("b", point.requested.of):
                ratio, error = rates.efficiency_ratio[0], rates.efficiency_ratio_error[0]
                assert 1 / ratio == pytest.approx(inclusive.ratio.value, rel=1e-10)
                assert error / ratio**2 == pytest.approx(inclusive.ratio.error, rel=0.03)
    fixed = result.against["all"].fixed["two"]["eff"]
    assert fixed.thresholds[0] == result.scores["two"].working_points["eff"].threshold


def test_a_score_has_a_ratio_of_exactly_one_to_its_copy(classify):
    result = classify(weight="w", scores={"one": "one", "copy": "one"}, reference="one", against=PT)
    rates = result.against["pt"].flat["copy"]["eff"].classes["c"]
    assert rates.efficiency_ratio.tolist() == [1, 1]
    assert rates.efficiency_ratio_error == pytest.approx(0, abs=1e-7)


def test_flat_errors_match_the_scatter_of_toys():
    toys = runpy.run_path(str(Path(__file__).parents[3] / "validation" / "tagging_toys.py"))
    rng = np.random.default_rng(1)
    found = [toys["flat_curves"](rng, 1000, 4000, "spread", 0.9) for _ in range(2)]
    for point in ("efficiency", "rejection"):
        figures = toys["summary"](found, point)
        assert figures["error"] == pytest.approx(1, abs=0.15)
        assert figures["ratio"] == pytest.approx(1, abs=0.15)
        assert figures["binomial"] < 0.85


def test_empty_and_sparse_bins_are_left_out_with_a_warning(classify, jets):
    columns = jets | {"pt": np.where(np.arange(len(jets["pt"])) < 7, np.nan, jets["pt"])}
    found = classify(columns, against={"pt": {"value": "pt", "bins": [0, 0.1, 110, 120]}})
    against = found.against["pt"]
    assert np.isnan(against.fixed["one"]["eff"].classes["b"].efficiency).tolist() == [0, 0, 1]
    assert np.isnan(against.flat["one"]["M"].classes["b"].efficiency).tolist() == [1, 0, 1]
    text = "\n".join(against.warnings)
    assert "class 'b' is left out of 110 to 120" in text
    assert "the flat curve of 'M' is left out of 0 to 0.1, 110 to 120" in text
    assert sum(int(line.split()[0]) for line in against.warnings if "no value" in line) == 7
    assert "110 to 120" not in against.table().to_text()


def test_ties_are_not_split_and_are_reported(classify, jets):
    found = classify(scores={"coarse": "floor(one) + 0.123"}, against=PT).against["pt"]
    assert (found.flat["coarse"]["eff"].classes["b"].efficiency >= 0.7).all()
    assert any("misses the b efficiency 70%" in text for text in found.warnings)


def test_chunks_and_files_change_nothing(quietly, jets, tmp_path):
    import uproot

    for name, rows in {"all": slice(None), "a": slice(25_000), "b": slice(25_000, None)}.items():
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file.mktree("t", {k: v.dtype for k, v in jets.items()})
            file["t"].extend({k: v[rows] for k, v in jets.items()})
    entry = {"preset": "cms", "scores": {"one": "one"}, "against": PT}
    files = {"whole": tmp_path / "all.root", "parts": [tmp_path / "b.root", tmp_path / "a.root"]}
    run = quietly(
        {
            "samples": {name: {"files": paths} for name, paths in files.items()},
            "classifiers": {name: entry | {"sample": name} for name in files},
        }
    )
    assert run.classifiers["whole"].against == run.classifiers["parts"].against


@pytest.mark.parametrize("form", ["log", "ratio"])
def test_a_fraction_scan_equals_scores_with_those_fractions(classify, jets, form):
    values = [0.0, 0.05, 0.3, 1.0]
    scores = {str(f): {"probabilities": "T", "fractions": {"c": f}, "form": form} for f in values}
    scan = {"c": {"working_point": "eff", "values": [0, 0.3, 1], "scores": ["0.05"]}}
    few = {name: column[:15_000] for name, column in jets.items()}
    result = classify(few, "abs(w)", scores=scores, fraction_scans=scan)
    found = result.fraction_scans["c"].scores["0.05"]
    assert (found.values.tolist(), found.in_use, found.rest) == (values, 0.05, "light")
    for of in ("c", "light"):
        expected = [result.scores[str(f)].working_points["eff"].classes[of] for f in values]
        assert found.classes[of].efficiency == pytest.approx([r.efficiency for r in expected])
        widths = [np.ptp(rate.interval) for rate in expected]
        assert np.ptp(found.classes[of].interval, axis=0) == pytest.approx(widths, rel=0.03)


def test_curves_are_the_input_of_fits(quietly):
    rng = np.random.default_rng(2)
    pt, signal = rng.uniform(0, 100, 40_000), rng.random(40_000) < 0.5
    score = rng.normal(size=40_000) + np.where(signal, (pt - 40) / 10, 0)
    entry = {
        "sample": "jets",
        "classes": {"s": "signal", "b": "!signal"},
        "signal": "s",
        "scores": {"score": "score"},
        "working_points": {"half": {"mistag": 0.5}},
        "against": {"pt": {"value": "pt", "bins": 50, "range": [0, 100]}},
    }
    model = {"model": "(1 + erf((x - mean) / sigma / sqrt(2))) / 2"}
    model["parameters"] = {"mean": 50, "sigma": 20}
    fits = {
        "fixed": {"curve": {"classifier": "tag"}, **model},
        "flat": {"curve": {"classifier": "tag", "flat": True}, "range": [24, 56], **model},
    }
    samples = {"jets": {"files": {"pt": pt, "signal": signal, "score": score}}}
    run = quietly({"samples": samples, "classifiers": {"tag": entry}, "fits": fits})
    for fit in run.fits.values():
        for name, true in {"mean": 40, "sigma": 10}.items():
            assert abs(fit.parameters[name].value - true) < 4 * fit.parameters[name].error < 2


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"against": {"pt": {"value": "ptt", "bins": EDGES}}}, "no branch 'ptt'"),
        ({"against": {"pt": PT["pt"] | {"scores": ["onee"]}}}, "did you mean 'one'"),
        ({"against": {"pt": {"value": "pt", "bins": 500, "range": [0, 1]}}}, "at most 200 bins"),
        ({"against": PT, "working_points": {}}, "needs the classifier to have working_points"),
        ({"fraction_scans": {"c": {"working_point": "eff"}}}, "no score has 'c'"),
        ({"probability_distributions": True}, "no score is made from probabilities"),
        ({"pseudo_continuous": ["L"]}, "no working point 'L'"),
        ({"score_pairs": {"p": {"scores": ["one", "one"]}}}, "two different scores"),
    ],
)
def test_mistakes_are_named(classify, keys, message):
    with pytest.raises(hf.HepfitError, match=message):
        classify(**keys)
