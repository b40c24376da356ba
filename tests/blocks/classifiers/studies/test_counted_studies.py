"""Maps, sculpting, pseudo-continuous bins, score pairs and probabilities, against plain NumPy."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import jensenshannon

FLAVOURS = {"b": 5, "c": 4, "light": 0}


def passes(result, jets, score, point):
    return jets[score] > np.float64(result.scores[score].working_points[point].threshold)


def maps_of(pt, eta):
    variables = {"pt": {"value": "pt", "bins": pt}, "abseta": {"value": "eta", "bins": eta}}
    return {"map": {"variables": variables}}


def test_correctionlib_evaluates_the_maps(classify, jets):
    correctionlib = pytest.importorskip("correctionlib")
    from correctionlib.schemav2 import CorrectionSet

    edges = [10, 30, 60, 100], [0, 1, 2.5]
    result = classify(weight="w", efficiency_maps=maps_of(*edges))
    maps = result.efficiency_maps["map"]
    CorrectionSet.model_validate_json(maps.to_correctionlib())
    corrections = correctionlib.CorrectionSet.from_string(maps.to_correctionlib())
    pt, eta = np.meshgrid([5.0, 30.0, 500.0], [0.5, 1.0], indexing="ij")
    for score, point, of, found in maps.maps():
        chosen = jets["Jet_hadronFlavour"] == FLAVOURS[of]
        passed, total = (
            np.histogram2d(jets["pt"], jets["eta"], edges, weights=jets["w"] * cut)[0]
            for cut in (chosen & passes(result, jets, score, point), chosen)
        )
        expected = {"central": passed / total, "down": found.interval[0], "up": found.interval[1]}
        for systematic, values in expected.items():
            got = corrections[score].evaluate(systematic, point, FLAVOURS[of], pt, eta)
            assert got == pytest.approx(values, rel=1e-10)
    assert len(list(maps.maps())) == 12
    assert not maps.warnings


def test_cells_that_are_empty_zero_or_one_are_flagged(classify):
    correctionlib = pytest.importorskip("correctionlib")
    columns = {
        "pt": np.array([0.5, 1.5, 2.5, 2.5, 0.5]),
        "eta": np.zeros(5),
        "one": np.array([0.0, 1, 0, 1, 0]),
        "Jet_hadronFlavour": np.array([5, 5, 5, 5, 0]),
    }
    maps = classify(
        columns,
        scores={"one": "one"},
        working_points={"half": {"threshold": 0.5}},
        efficiency_maps=maps_of([0, 1, 2, 3, 4], [0, 1]),
    ).efficiency_maps["map"]
    assert maps.scores["one"]["half"].keys() == {"b", "light"}
    assert "7 cells are empty or have an efficiency of 0 or 1" in maps.warnings[0]
    correction = correctionlib.CorrectionSet.from_string(maps.to_correctionlib())["one"]
    got = {
        key: correction.evaluate(key, "half", 5, np.arange(4.0), 0.0).tolist()
        for key in ("flag", "central", "up", "down")
    }
    assert got["flag"] == [2, 3, 0, 1]
    assert got["central"] == [0, 1, 0.5, 0.5]
    assert (got["down"][3], got["up"][3]) == (0, 1)


def test_sculpting_is_scipys_jensen_shannon_distance(classify, jets):
    edges = np.linspace(0, 100, 11)
    result = classify(weight="w", sculpting={"pt": {"value": "pt", "bins": edges.tolist()}})
    assert list(result.sculpting["pt"].classes) == ["c", "light"]
    for of, point, score, found in result.sculpting["pt"].spectra():
        chosen = jets["Jet_hadronFlavour"] == FLAVOURS[of]
        before, after = (
            np.histogram(jets["pt"], edges, weights=jets["w"] * cut)[0]
            for cut in (chosen, chosen & passes(result, jets, score, point))
        )
        assert found.distance == pytest.approx(jensenshannon(before, after, base=2), rel=1e-8)


def test_sculpting_errors_match_toys():
    toys = runpy.run_path(str(Path(__file__).parents[3] / "validation" / "tagging_toys.py"))
    rng = np.random.default_rng(3)
    distance, _, chance = toys["sculpted"](rng, 0, 500)
    assert chance.mean() == pytest.approx(np.sqrt(np.mean(distance**2)), rel=0.05)
    distance, error, _ = toys["sculpted"](rng, 0.7, 500)
    assert error.mean() == pytest.approx(distance.std(), rel=0.15)


def test_pseudo_continuous_bins_run_from_loose_to_tight(classify, jets):
    points = {"T": {"efficiency": 0.3}, "L": {"efficiency": 0.9}, "M": {"threshold": -2.0}}
    result = classify(
        weight="w",
        scores={"one": {"value": "-one", "lower_is_signal": True}},
        working_points=points,
        pseudo_continuous=True,
    )
    steps = result.pseudo_continuous.scores["one"]
    assert steps.working_points == ("L", "M", "T")
    level = (-jets["one"][:, None] < steps.thresholds).sum(axis=1)
    for of, code in FLAVOURS.items():
        sums = np.bincount(level, jets["w"] * (jets["Jet_hadronFlavour"] == code))
        assert steps.classes[of].efficiency == pytest.approx(sums / sums.sum(), rel=1e-9)


def test_two_score_working_points(classify, jets):
    pair = {
        "scores": ["CvL", "CvB"],
        "working_points": {
            "given": {"threshold": {"CvB": 0.4321, "CvL": 0.6789}},
            "found": {"mistag": {"light": 0.05, "b": 0.1}},
        },
    }
    scores = {
        "CvL": {"probabilities": {"c": "T_pc", "light": "T_pu"}, "form": "ratio"},
        "CvB": {"probabilities": {"c": "T_pc", "b": "T_pb"}, "form": "ratio"},
    }
    result = classify(signal="c", scores=scores, score_pairs={"T": pair}).score_pairs["T"]
    x, y = (jets["T_pc"] / (jets["T_pc"] + jets[other]) for other in ("T_pu", "T_pb"))
    rows = {of: jets["Jet_hadronFlavour"] == code for of, code in FLAVOURS.items()}
    assert result.working_points["given"].threshold == {"CvL": 0.6789, "CvB": 0.4321}
    for point in result.working_points.values():
        passing = (x > point.threshold["CvL"]) & (y > point.threshold["CvB"])
        for of, rate in point.classes.items():
            assert rate.efficiency == pytest.approx(passing[rows[of]].mean(), rel=1e-12)
    found = result.working_points["found"].classes
    assert found["light"].efficiency <= 0.05
    assert found["b"].efficiency <= 0.1
    best = 0
    for cut in np.linspace(0.5, 0.95, 200):
        limits = [
            np.quantile(np.where(x > cut, y, 0)[rows[of]], 1 - rate)
            for of, rate in {"light": 0.05, "b": 0.1}.items()
        ]
        best = max(best, ((x > cut) & (y > max(limits)))[rows["c"]].mean())
    assert found["c"].efficiency == pytest.approx(best, abs=0.005)


def test_probabilities_keep_one_and_leave_out_sentinels(classify, jets):
    pb = np.r_[np.ones(100), np.full(50, -1.0), jets["T_pb"][150:]]
    score = {"fractions": {"c": 0.2}, "missing": [-1]}
    result = classify(jets | {"T_pb": pb}, "w", scores={"T": score}, probability_distributions=True)
    chosen = (jets["Jet_hadronFlavour"] == 4) & (pb >= 0)
    for output, values in {"b": pb, "light": jets["T_pu"]}.items():
        expected = np.histogram(values[chosen], 40, (0, 1), weights=jets["w"][chosen])[0]
        assert result.probability_distributions["T"].histogram(output, "c").values == pytest.approx(
            expected
        )
        mean = np.average(values[chosen], weights=jets["w"][chosen])
        assert result.probability_distributions["T"].outputs[output]["c"].mean == pytest.approx(
            mean
        )
