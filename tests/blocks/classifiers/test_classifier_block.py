import json

import awkward as ak
import numpy as np
import pytest
import uproot
from sklearn.metrics import roc_auc_score

import hepfit as hf
from hepfit.demo import truth
from hepfit.runs.runner import execute

pytestmark = pytest.mark.filterwarnings("ignore:.*negative weights")

CLASSES = {"b": "kind == 5", "c": "kind == 4", "light": "kind == 0"}
POINTS = {"e": {"efficiency": 0.7}, "m": {"mistag": 0.05, "of": "light"}, "t": {"threshold": 0.61}}


def jets(seed, count=6000):
    rng = np.random.default_rng(seed)
    kind = rng.choice([5, 4, 0], count)
    a = rng.normal(kind / 4 + (kind == 5), 1)
    pb, pc, pu = rng.dirichlet([1, 1, 1], count).T * [
        1 + 9 * (kind == flavour) for flavour in (5, 4, 0)
    ]
    columns = {
        "kind": kind,
        "a": a,
        "z": a + rng.normal(0, 0.5, count),
        "w": rng.gamma(4, 1, count),
    }
    return columns | {"N_pb": pb, "N_pc": pc, "N_pu": pu}


def judge(data, **keys):
    usual = {"classes": CLASSES, "signal": "b", "scores": {"a": "a"}, "working_points": POINTS}
    return hf.classifier(data, **usual | keys)


def auc_of(data, score, background=0, weight=None):
    chosen = np.isin(data["kind"], [5, background])
    weight = None if weight is None else weight[chosen]
    return roc_auc_score(data["kind"][chosen] == 5, score[chosen], sample_weight=weight)


@pytest.mark.parametrize(
    ("weight", "expected"),
    [
        (None, [0.9795112622, 0.9156263215, 0.9767336080, 0.9448785600]),
        ("genWeight", [0.9792320900, 0.9147675563, 0.9763317404, 0.9443175275]),
    ],
)
def test_real_taggers_have_the_known_aucs(real_data, weight, expected):
    result = hf.classifier(
        hf.Sample(real_data / "root/nano_tt_v12.root", tree="Events", weight=weight),
        preset="cms",
        cut="Jet_pt > 20 && abs(Jet_eta) < 2.5",
        scores={"D": "Jet_btagDeepFlavB", "P": {"value": "Jet_btagPNetB", "missing": [-1]}},
        working_points={},
    )
    found = [score.roc[of].auc for score in result.scores.values() for of in ("light", "c")]
    assert found == pytest.approx(expected, abs=1e-9)
    assert [count.entries for count in result.scores["P"].counts.values()] == [397, 137, 623]


def test_the_demo_agrees_with_its_analytic_truth_and_loads_back(demo_files, tmp_path):
    run = hf.run(demo_files / "btag.yaml", tmp_path, plots=False)
    stored = json.loads((tmp_path / "results.json").read_text())["classifiers"]["btag"]["scores"]
    for tagger, score in stored.items():
        point = score["working_points"]["eff70"]
        for flavour in ("c", "light"):
            rate = point["classes"][flavour]
            error = np.diff(rate["interval"])[0] / 2
            assert (
                abs(1 / rate["rejection"] - 1 / truth.rejection(tagger, flavour, 0.7)) < 3 * error
            )
    loaded, fresh = (r.classifiers["btag"] for r in (hf.load(tmp_path), run))
    assert loaded == fresh
    again = loaded.scores["Deep"].roc["c"].at(efficiency=0.7)
    assert (
        again.classes["c"].interval
        == fresh.scores["Deep"].working_points["eff70"].classes["c"].interval
    )


def numbers(run):
    found = []
    for score in run.classifiers["x"].scores.values():
        for curve in score.roc.values():
            found += [curve.auc, curve.auc_error, curve.binning_error, len(curve.thresholds)]
            found += [curve.comparison.auc_difference_error] if curve.comparison else []
        for point in score.working_points.values():
            found.append(point.threshold)
            for rate in point.classes.values():
                found += [rate.efficiency, *rate.interval, rate.ratio.error if rate.ratio else 0]
    return found


def test_results_depend_on_neither_chunks_file_order_workers_nor_weight_scale(tmp_path):
    paths, parts = [], [jets(seed, count) for seed, count in enumerate([150_000, 300, 60_000])]
    for index, data in enumerate(parts):
        paths.append(str(tmp_path / f"{index}.root"))
        jagged = {name: ak.from_regular(data[name].reshape(-1, 3)) for name in ("kind", "a", "z")}
        columns = jagged | {"w": data["w"][::3] - 1}
        with uproot.recreate(paths[-1], compression=None) as file:
            tree = file.mktree("t", {k: ak.Array(v).type.content for k, v in columns.items()})
            for start in range(0, len(columns["w"]), 7000):
                tree.extend({name: array[start : start + 7000] for name, array in columns.items()})

    def run(files, weight, **engine):
        entry = {"sample": "s", "classes": CLASSES, "signal": "b", "working_points": POINTS}
        config = {
            "samples": {"s": {"files": files, "weight": weight}},
            "classifiers": {"x": entry | {"scores": {"a": "a", "z": "z"}, "reference": "a"}},
        }
        return execute(config, None, cache=False, **engine)

    first = run(paths, "w", workers=1)
    for other in (
        run(paths[::-1], "w", workers=3, chunk_entries=5000),
        run(paths, "w * 1.7e-9", workers=2),
    ):
        np.testing.assert_allclose(numbers(other), numbers(first), rtol=1e-9)

    score = first.classifiers["x"].scores["z"]
    assert score.roc["c"].binning_error > 0
    kind, z = (np.concatenate([data[name] for data in parts]) for name in ("kind", "z"))
    w = np.concatenate([np.repeat(data["w"][::3] - 1, 3) for data in parts])
    assert score.working_points["t"].threshold == 0.61
    for point in score.working_points.values():
        direct = np.average(z[kind == 4] > point.threshold, weights=w[kind == 4])
        assert point.classes["c"].efficiency == pytest.approx(direct, rel=1e-11)


def test_the_paired_auc_error_is_delongs():
    data = jets(1, 900)
    data["z"][:40] = np.nan
    with pytest.warns(hf.HepfitWarning, match="40 scores are NaN"):
        result = judge(data, scores={"a": "a", "z": "z"}, reference="a")

    def wins(name):
        score = np.nan_to_num(data[name], nan=-99)
        s, b = score[data["kind"] == 5, None], score[data["kind"] == 0]
        return (s > b) + (s == b) / 2

    gain = wins("z") - wins("a")
    variance = sum(gain.mean(axis).var(ddof=1) / gain.shape[1 - axis] for axis in (0, 1))
    found = result.scores["z"].roc["light"].comparison
    assert found.auc_difference == pytest.approx(gain.mean())
    assert found.auc_difference_error == pytest.approx(np.sqrt(variance))


def test_a_monotonic_copy_has_a_ratio_of_one_with_no_error():
    scores = {"a": "a", "copy": {"value": "-exp(a)", "lower_is_signal": True}}
    copy = judge(jets(2), scores=scores, reference="a", working_points={"e": POINTS["e"]}).scores[
        "copy"
    ]
    ratio = copy.working_points["e"].classes["c"].ratio
    assert (ratio.value, ratio.error) == pytest.approx((1, 0), abs=1e-7)
    assert copy.roc["c"].comparison.pvalue == 1


def test_discriminants_follow_their_formulas_and_stay_apart():
    data = jets(3)
    data["N_pc"][:25] = -1
    pb, pc, pu = (data[f"N_p{flavour}"] for flavour in "bcu")
    scores = {
        "N": {"fractions": {"c": 0.2}, "missing": [-1]},
        "other": {"probabilities": "N", "fractions": {"c": 0.7}, "missing": [-1]},
        "BvL": {"probabilities": {"b": "N_pb", "light": "N_pu"}, "form": "ratio"},
    }
    found = judge(data, classes=None, preset="cms", truth="kind", scores=scores).scores
    for name, f in [("N", 0.2), ("other", 0.7)]:
        by_hand = np.where(pc < 0, -99, np.log((pb + 1e-10) / (f * abs(pc) + (1 - f) * pu + 1e-10)))
        assert found[name].roc["c"].auc == pytest.approx(auc_of(data, by_hand, 4), abs=1e-12)
        passed = by_hand[data["kind"] == 5] > 0.61
        assert found[name].working_points["t"].efficiency == pytest.approx(passed.mean())
        assert sum(count.missing for count in found[name].counts.values()) == 25
    assert found["BvL"].roc["light"].auc == pytest.approx(auc_of(data, pb / (pb + pu)), abs=1e-12)


def test_variations_are_listed_and_enveloped():
    data = jets(4)
    variations = {"flat": {"weight": "1"}, "smeared": {"scores": {"a": "z"}}}
    score = judge(hf.Sample(data, weight="w"), variations=variations).scores["a"]
    flat, smeared = score.variations.values()
    assert flat.auc["light"] == pytest.approx(auc_of(data, data["a"]))
    assert smeared.auc["light"] == pytest.approx(auc_of(data, data["z"], weight=data["w"]))
    is_c, threshold = data["kind"] == 4, score.working_points["e"].threshold
    direct = np.average(data["z"][is_c] > threshold, weights=data["w"][is_c])
    assert smeared.at_nominal_threshold["e"].classes["c"].efficiency == pytest.approx(direct)
    highest = score.roc["c"].envelope[1][139]
    assert highest == pytest.approx(smeared.working_points["e"].classes["c"].efficiency, abs=2e-3)


def test_points_derived_on_one_sample_apply_to_another_and_scores_may_have_their_own():
    first, second = jets(5), jets(6)
    entry = {"classes": CLASSES, "signal": "b", "scores": {"a": "a"}}
    own = {"scores": {"a": "a", "far": {"value": "a", "sample": "two"}}, "reference": "a"}
    config = {
        "samples": {"one": {"files": first}, "two": {"files": second}},
        "classifiers": {
            "applied": entry | {"sample": "two", "working_points": {"e": {"derived_on": "base"}}},
            "base": entry | own | {"sample": "one", "working_points": POINTS},
        },
    }
    found = hf.run(config).classifiers
    base, applied = (found[name].scores["a"].working_points["e"] for name in ("base", "applied"))
    assert applied.threshold == base.threshold
    assert applied.efficiency == np.mean(second["a"][second["kind"] == 5] > base.threshold)
    far, near = (found["base"].scores[name].roc["c"] for name in ("far", "a"))
    assert far.auc == pytest.approx(auc_of(second, second["a"], 4))
    assert far.comparison.auc_difference_error == pytest.approx(
        np.hypot(far.auc_error, near.auc_error)
    )


def test_absent_and_overlapping_classes_are_named():
    data = jets(7)
    classes = CLASSES | {"tau": "kind == 15", "heavy": "kind > 4"}
    with pytest.warns(hf.HepfitWarning) as caught:
        result = judge(data, classes=classes, scores={"a": "a", "z": "z"}, reference="a")
    messages = "\n".join(str(warning.message) for warning in caught)
    assert "class 'tau' has no entries" in messages
    assert f"{np.sum(data['kind'] == 5)} entries are in both 'b' and 'heavy'" in messages
    assert list(result.scores["z"].roc) == ["c", "light", "heavy"]
    with pytest.warns(hf.HepfitWarning, match="'b' has no entries|is left out"):
        empty = judge(data, cut="kind != 5", scores={"a": "a", "z": "z"}, reference="a")
    assert not empty.scores["a"].roc
    assert "light rejection" in str(empty)


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"signal": "B"}, "did you mean 'b'"),
        ({"reference": "zz"}, "no score 'zz'"),
        ({"scores": {"a": {"value": "aa", "missing": [-1]}}}, r"scores\.a\.value.*'aa'"),
        ({"working_points": {"x": {"mistag": 0.1}}}, "of: c or light"),
        ({"working_points": {"x": {"efficiency": 70}}}, r"x\.efficiency.*not 70"),
        ({"scores": {"N": {"fractions": {"c": 1.2}}}}, "fractions must be"),
        ({"scores": {"N": {"probabilities": "N"}}}, "all but one of c, light"),
        ({"variations": {"v": {"scores": {"b": "z"}}}}, "no score 'b'"),
    ],
)
def test_mistakes_are_named(keys, message):
    with pytest.raises(hf.HepfitError, match=message):
        judge(jets(8, 30), **keys)
