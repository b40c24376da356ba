"""Each varied result against a separate run with that change."""

import json

import awkward as ak
import correctionlib
import numpy as np
import pytest
import uproot
import yaml

import hepfit as hf
from hepfit.blocks.classifiers import steps
from hepfit.data.engine import Engine

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")

CLASSES = {"b": "kind == 5", "c": "kind == 4", "light": "kind == 0"}
PT = {"value": "pt", "bins": [30, 50, 100, 400]}
ETA = {"value": "eta", "bins": [-3, 0, 3]}
POINTS = {"e": {"efficiency": 0.7}, "m": {"mistag": 0.02, "of": "light"}, "t": {"threshold": 0.6}}
VARIATIONS = {
    "pileup_up": {"define": {"pu": "1 + 0.3 * (z - 0.5)"}},
    "pileup_down": {"define": {"pu": "1 - 0.2 * (z - 0.5)"}},
    "jes_up": {"define": {"pt": "pt * 1.05"}},
    "smear": {"define": {"B": "B + 0.2 * z"}},
    "flat": {"weight": "1"},
    "unused": {"define": {"spare": "2"}},
}


def jets(events, seed=1, negative=0.1):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(3, events)
    size = counts.sum()
    kind, pt = rng.choice([5, 4, 0], size, p=[0.3, 0.2, 0.5]), 20 + rng.exponential(50, size)
    z = rng.random(events)
    logit = np.select([kind == 5, kind == 4], [1.2, -0.2], -1.2) + np.repeat(z - 0.5, counts)
    logit = logit * (pt / 60) ** 0.2 + rng.normal(size=size)
    columns = {
        "kind": kind,
        "pt": pt,
        "eta": rng.uniform(-2.5, 2.5, size),
        "A": (1 / (1 + np.exp(-2 * logit))).astype("f4"),
        "B": logit + rng.normal(0, 0.5, size),
    }
    sign = np.where(rng.random(events) < negative, -1, 1)
    flat = {"z": z, "w": sign * rng.uniform(0.5, 1.5, events), "spare": z}
    return {name: ak.unflatten(values, counts) for name, values in columns.items()} | flat


def sample(data, changed=None, **more):
    """With a variation's change written into the data and the keys by hand."""
    data, keys = dict(data), {"weight": "w * pu", "define": {"pu": "1"}, "cut": "pt > 30"}
    if changed == "jes_up":
        data["pt"] = data["pt"] * 1.05
    elif changed == "smear":
        data["B"] = data["B"] + 0.2 * data["z"]
    elif changed not in (None, "unused"):
        keys |= VARIATIONS[changed]
    return {"files": data} | keys | more


def classifier(**more):
    entry = {"sample": "s", "classes": CLASSES, "signal": "b", "scores": {"A": "A", "B": "B"}}
    return entry | {"working_points": POINTS} | more


STUDIES = {"against": {"pt": PT}, "efficiency_maps": {"m": {"variables": {"pt": PT, "eta": ETA}}}}


def judged(keys, **more):
    return hf.run({"samples": {"s": keys}, "classifiers": {"c": classifier(**more)}}).classifiers[
        "c"
    ]


def efficiencies(point):
    return [rate.efficiency for rate in point.classes.values()]


def at_thresholds(result):
    return {
        key: {"threshold": {n: s.working_points[key].threshold for n, s in result.scores.items()}}
        for key in POINTS
    }


@pytest.fixture(scope="module")
def small():
    data = jets(1000)
    return data, judged(sample(data, variations=VARIATIONS), reference="A", **STUDIES)


@pytest.mark.parametrize("variation", VARIATIONS)
def test_every_varied_number_is_that_of_a_separate_run(small, variation):
    data, found = small
    anew = judged(sample(data, variation), against={"pt": PT})
    fixed = judged(sample(data, variation), working_points=at_thresholds(found), **STUDIES)
    same = np.testing.assert_allclose
    for name, score in found.scores.items():
        varied = score.variations[variation]
        for background, curve in anew.scores[name].roc.items():
            same(varied.auc[background], curve.auc, 1e-12)
            same(varied.mistag[background], curve.mistag_on_grid(), 1e-9, 1e-12)
        for key in POINTS:
            for own, other in [(varied.working_points, anew), (varied.at_nominal_threshold, fixed)]:
                same(efficiencies(own[key]), efficiencies(other.scores[name].working_points[key]))
    for cut, name, key, point in found.against["pt"].points():
        other = getattr((anew if cut == "flat" else fixed).against["pt"], cut)[name][key]
        for class_name, rates in point.classes.items():
            same(rates.variations[variation], other.classes[class_name].efficiency, 1e-9, 1e-12)
    for name, key, class_name, own in found.efficiency_maps["m"].maps():
        other = fixed.efficiency_maps["m"].scores[name][key][class_name]
        same(own.variations[variation], other.efficiency, 1e-9, 1e-12)
        same(own.varied_averages[variation], other.average)


def test_the_nominal_result_is_the_same_without_variations(small):
    data, found = small
    plain = judged(sample(data), reference="A", **STUDIES)
    assert found.table("AUC") == plain.table("AUC")
    assert found.table("Working points") == plain.table("Working points")
    assert found.against["pt"].table() == plain.against["pt"].table()


def test_the_total_adds_the_sources_in_quadrature(small):
    score = small[1].scores["B"]
    rate = score.working_points["e"].classes["c"]
    shift = {
        name: one.at_nominal_threshold["e"].classes["c"].efficiency - rate.efficiency
        for name, one in score.variations.items()
    }
    assert shift["pileup_up"] * shift["pileup_down"] < 0 == shift["unused"]
    mirrored = [shift["jes_up"], shift["smear"], shift["flat"]]
    low, high = sorted([shift["pileup_up"], shift["pileup_down"]])
    assert rate.systematic.down == pytest.approx(np.linalg.norm([low, *mirrored]))
    assert rate.systematic.up == pytest.approx(np.linalg.norm([high, *mirrored]))
    rows = [row for row in score.table("Systematic shifts").rows if row[0] == "B: AUC against c"]
    assert [row[1] for row in rows] == ["pileup", "jes", "smear", "flat", "unused", "total"]
    error = score.roc["c"].auc_systematic
    assert rows[-1][3:] == [-error.down, error.up]


@pytest.mark.parametrize("negative", [0, 0.15])
def test_with_the_fewest_bins_a_variation_is_far_within_its_statistical_error(
    monkeypatch, negative
):
    monkeypatch.setattr(steps, "shared_bins", lambda histograms: 2048)
    data, names = jets(100_000, 2, negative), ["pileup_up", "jes_up", "smear"]
    found = judged(sample(data, variations={name: VARIATIONS[name] for name in names}))
    for variation in names:
        separate = judged(sample(data, variation))
        allowed = 0.3 if variation == "smear" else 0.1
        for name, score in separate.scores.items():
            varied = found.scores[name].variations[variation]
            for background, curve in score.roc.items():
                assert abs(varied.auc[background] - curve.auc) < 0.02 * curve.auc_error
            for key, point in score.working_points.items():
                errors = [np.ptp(rate.interval) / 2 for rate in point.classes.values()]
                gaps = np.subtract(efficiencies(varied.working_points[key]), efficiencies(point))
                assert np.abs(gaps / errors).max() < allowed


def test_variations_take_no_pass_of_their_own_and_fill_only_what_they_touch(monkeypatch):
    passes, fill = [], Engine.fill

    def noted(engine, spec, requests, name):
        passes.append([one for one in requests if "score" in one.columns])
        return fill(engine, spec, requests, name)

    monkeypatch.setattr(Engine, "fill", noted)
    own = {"double": {"scores": {"A": "2 * A"}}}
    chosen = {name: VARIATIONS[name] for name in ("smear", "unused")}
    found = judged(sample(jets(300), variations=chosen), variations=own)
    assert [len(requests) for requests in passes] == [3 * (2 + 1 + 1)]
    assert list(found.scores["A"].variations) == ["double", "smear", "unused"]
    assert list(found.scores["B"].variations) == ["smear", "unused"]
    assert found.scores["A"].variations["smear"].auc["c"] == found.scores["A"].roc["c"].auc


def test_a_classifiers_own_variation_reaches_its_studies(small):
    data, expected = small
    found = judged(sample(data), variations={"flat": {"weight": "1"}}, **STUDIES)
    for own, other in zip(
        *(one.efficiency_maps["m"].maps() for one in (found, expected)), strict=True
    ):
        assert np.allclose(own[3].variations["flat"], other[3].variations["flat"])


def test_a_variation_that_empties_a_class_says_so():
    gone = {"gone": {"define": {"pt": "kind == 4 ? 0 : pt"}}}
    found = judged(sample(jets(300), variations=gone), **STUDIES)
    assert np.isnan(found.scores["A"].roc["c"].auc_systematic.up)
    assert found.scores["A"].roc["light"].auc_systematic.up == pytest.approx(0, abs=1e-12)
    assert any("variation 'gone': class 'c' has no entries" in text for text in found.warnings)


def test_a_misspelt_sample_is_one_mistake_with_variations_too():
    entry = classifier(sample="z", variations={"v": {"scores": {"A": "B"}}}, **STUDIES)
    with pytest.raises(hf.HepfitError, match="samples has no 'z'") as raised:
        hf.run({"samples": {"s": sample(jets(10))}, "classifiers": {"c": entry}})
    assert "in variation" not in str(raised.value)


def test_borrowed_thresholds_stay_nominal(small):
    data, first = small
    entries = {"c": classifier(), "d": classifier(working_points={"e": {"derived_on": "c"}})}
    config = {"samples": {"s": sample(data, variations=VARIATIONS)}, "classifiers": entries}
    found = hf.run(config).classifiers["d"].scores["B"].variations["smear"].working_points["e"]
    expected = first.scores["B"].variations["smear"].at_nominal_threshold["e"]
    assert efficiencies(found) == pytest.approx(efficiencies(expected))


def test_many_classes_and_regressions_follow_too():
    data = jets(1000, 3)
    model = {"sample": "s", "classes": CLASSES, "scores": {"b": "B", "c": "0", "light": "-B"}}
    model |= {"threshold": 0.2, "groups": {"heavy": ["b", "c"]}}
    predictor = {"sample": "s", "actual": "eta", "predicted": "eta + B", "against": {"pt": PT}}
    config = {"multiclass": {"m": model}, "regressions": {"r": predictor}}
    found = hf.run(config | {"samples": {"s": sample(data, variations=VARIATIONS)}})
    for name in VARIATIONS:
        separate = hf.run(config | {"samples": {"s": sample(data, name)}})
        own, other = found.multiclass["m"].variations[name], separate.multiclass["m"]
        assert np.allclose(own.confusion.counts, other.confusion.counts)
        assert np.allclose(own.at_threshold.counts, other.at_threshold.counts)
        assert own.averages == pytest.approx({k: one.auc for k, one in other.averages.items()})
        assert own.one_vs_rest.auc["heavy"] == pytest.approx(other.groups["heavy"].auc)
        assert own.one_vs_one["b"].auc["c"] == pytest.approx(other.one_vs_one["b"]["c"].auc)
        own, other = found.regressions["r"].variations[name], separate.regressions["r"]
        for field in ("bias", "resolution", "half_68", "core_sigma"):
            assert getattr(own, field) == pytest.approx(getattr(other, field))
            assert np.allclose(*(getattr(one.against["pt"], field) for one in (own, other)))
    assert found.regressions["r"].systematics["bias"].up > 0.09  # the smearing alone adds 0.1
    for result in (found.multiclass["m"], found.regressions["r"]):
        assert "pileup" in {row[1] for row in result.table("Systematic shifts").rows}


@pytest.mark.filterwarnings("ignore:jsonschema")
def test_the_exports_have_each_source(tmp_path):
    variations = {name: VARIATIONS[name] for name in ("pileup_up", "pileup_down")}
    variations["up"] = VARIATIONS["flat"]
    entry = classifier(scores={"A": "A"}, working_points={"e": POINTS["e"]}, **STUDIES)
    config = {"samples": {"s": sample(jets(500), variations=variations)}}
    config |= {"classifiers": {"c": entry}, "exports": ["root", "hepdata"]}
    run = hf.run(config, out=tmp_path, plots=False)
    found = run.classifiers["c"]
    assert hf.load(tmp_path).classifiers["c"] == found
    own = found.efficiency_maps["m"].scores["A"]["e"]["b"]
    (path,) = tmp_path.rglob("*correctionlib.json")
    lookup = correctionlib.CorrectionSet.from_file(str(path))["A"]
    for key, name in {"pileup_up": "pileup_up", "variation_up": "up"}.items():
        assert lookup.evaluate(key, "e", 0, 60.0, 1.0) == pytest.approx(own.variations[name][1, 1])
    with uproot.open(next(tmp_path.rglob("*.root"))) as file:
        (key,) = file.keys(filter_name="*A_e_b_pileup_down", cycle=False)
        assert np.allclose(file[key].values(), own.variations["pileup_down"])
        (key,) = file.keys(filter_name="*roc_A_c_systematics*pileup_up", cycle=False)
        assert np.allclose(
            file[key].values("y"), found.scores["A"].variations["pileup_up"].mistag["c"]
        )
    for pattern in ("*roc_a_c_systematics.yaml", "*against_pt_a_e_flat.yaml"):
        table = yaml.safe_load(next(tmp_path.rglob(pattern)).read_text())
        errors = table["dependent_variables"][-1]["values"][-1]["errors"]
        assert {"stat", "pileup"} <= {error["label"] for error in errors}, json.dumps(errors)


def test_a_curve_over_a_combined_sample_is_that_of_its_members_added_by_hand():
    low, high = jets(400, 4), jets(300, 5)
    members = {
        "low": {"files": low, "weight": "w", "cross_section": 20, "cut": "pt < 90"},
        "high": {"files": high, "weight": "w * z", "cross_section": 3},
    }
    members["high"]["variations"] = {"flat": {"weight": "w"}}
    samples = members | {"s": {"combine": ["low", "high"], "lumi": 2}}
    found = hf.run({"samples": samples, "classifiers": {"c": classifier()}}).classifiers["c"]
    score, values, kind = (
        found.scores["B"],
        *(
            np.r_[ak.flatten(low[name][low["pt"] < 90]), ak.flatten(high[name])]
            for name in ("B", "kind")
        ),
    )
    varied = score.variations["flat"]
    for factor, auc, point in [
        (high["z"], score.roc["c"].auc, score.working_points["t"]),
        (1, varied.auc["c"], varied.working_points["t"]),
    ]:
        weight = np.r_[
            np.repeat(low["w"] * 20 / low["w"].sum(), ak.sum(low["pt"] < 90, axis=1)),
            np.repeat(high["w"] * factor * 3 / (high["w"] * high["z"]).sum(), ak.num(high["pt"])),
        ]
        b, c = kind == 5, kind == 4
        pairs = weight[b] @ (values[b, None] > values[c]) @ weight[c]
        assert auc == pytest.approx(pairs / weight[b].sum() / weight[c].sum(), abs=1e-12)
        passed = np.average(values[c] > 0.6, weights=weight[c])
        assert point.classes["c"].efficiency == pytest.approx(passed)
