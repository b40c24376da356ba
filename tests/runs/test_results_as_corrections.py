"""Results that serve as corrections in the run that makes them."""

import correctionlib
import numpy as np
import pytest

import hepfit as hf

EDGES = [0, 10, 20, 40, 100]


def events(seed, slope):
    random = np.random.default_rng(seed)
    flavour = random.choice([0, 5], 3000)
    return {
        "pt": random.exponential(slope, 3000) % 90,
        "eta": random.uniform(0, 2, 3000),
        "flavour": flavour,
        "score": random.normal(flavour / 5, 1),
    }


DATA, SIMULATION = events(1, 30), events(2, 20)


def reweighting(**simulation):
    spectrum = {"value": "pt", "bins": EDGES}
    return {
        "corrections": {"ratio": {"result": "histograms.data", "over": "histograms.raw"}},
        "samples": {
            "data": {"files": DATA},
            "raw": {"files": SIMULATION, **simulation},
            "reweighted": {"combine": ["raw"], "weight": "ratio(pt)"},
        },
        "histograms": {
            "eta": {"sample": "reweighted", "value": "eta", "bins": [0, 1, 2]},
            "pt": {"sample": "reweighted", **spectrum},
            "data": {"sample": "data", **spectrum},
            "raw": {"sample": "raw", **spectrum},
        },
    }


def by_hand(pt):
    ratio = np.histogram(DATA["pt"], EDGES)[0] / np.histogram(pt, EDGES)[0]
    return np.histogram(SIMULATION["eta"], [0, 1, 2], weights=ratio[np.digitize(pt, EDGES) - 1])[0]


def test_a_ratio_reweights_one_spectrum_to_another():
    found = hf.run(reweighting(), only=["pt", "eta"]).histograms
    np.testing.assert_allclose(found["pt"].values, found["data"].values)
    np.testing.assert_allclose(found["eta"].values, by_hand(SIMULATION["pt"]))


def test_a_normalised_ratio_keeps_the_sum():
    config = reweighting(weight="3")
    found = hf.run(config, set={"corrections.ratio.normalise": True}).histograms
    np.testing.assert_allclose(found["pt"].values, 3 * found["data"].values)


def test_a_variation_takes_the_varied_result():
    config = reweighting(variations={"scale": {"define": {"pt": "pt * 1.1"}}})
    config["samples"]["data"]["variations"] = {"half": {"weight": "0.5"}}
    eta = hf.run(config).histograms["eta"]
    np.testing.assert_allclose(eta.values, by_hand(SIMULATION["pt"]))
    np.testing.assert_allclose(eta.variations["scale"].values, by_hand(SIMULATION["pt"] * 1.1))
    np.testing.assert_allclose(eta.variations["half"].values, eta.values / 2)


def test_a_correction_may_stand_in_a_variation_alone():
    config = reweighting()
    config["samples"]["reweighted"] = {
        "files": SIMULATION,
        "variations": {"like_data": {"weight": "ratio(pt)"}},
    }
    eta = hf.run(config).histograms["eta"]
    assert eta.values.tolist() == np.histogram(SIMULATION["eta"], [0, 1, 2])[0].tolist()
    np.testing.assert_allclose(eta.variations["like_data"].values, by_hand(SIMULATION["pt"]))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"samples.raw.weight": "ratio(pt)"}, "needs its own result: histograms.raw ->"),
        ({"samples.reweighted.weight": "ratio(pt, eta)"}, "systematic must be text"),
        ({"corrections.ratio.over": "histograms.rav"}, "did you mean 'raw'"),
        ({"corrections.ratio.result": "data"}, "expected BLOCK.NAME"),
        ({"corrections.ratio.sweight": "sig"}, "sweight does not apply"),
    ],
)
def test_mistakes_are_found_before_the_run(changes, message):
    with pytest.raises(hf.HepfitError, match=message):
        hf.check(reweighting(), set=changes)


def test_histograms_with_other_bins_are_refused():
    with pytest.raises(hf.HepfitError, match="must have the same bins"):
        hf.run(reweighting(), set={"histograms.raw.bins": [0, 10, 20, 50, 100]})


def test_an_efficiency_map_equals_its_correctionlib_file():
    variables = {"eta": {"value": "eta", "bins": [0, 1, 2]}, "pt": {"value": "pt", "bins": EDGES}}
    config = {
        "corrections": {"eff": {"result": "classifiers.tag.efficiency_maps.main"}},
        "samples": {"s": {"files": SIMULATION}},
        "classifiers": {
            "tag": {
                "sample": "s",
                "preset": "cms",
                "truth": "flavour",
                "classes": {"b": "flavour == 5", "light": "flavour == 0"},
                "scores": {"score": "score"},
                "working_points": {"M": {"threshold": 0.5}},
                "efficiency_maps": {"main": {"variables": variables}},
            }
        },
        "histograms": {
            way: {
                "sample": "s",
                "weight": f'eff("{way}", "M", flavour, eta, pt)',
                **variables["pt"],
            }
            for way in ("central", "up")
        },
    }
    run = hf.run(config)
    tagged = SIMULATION["pt"][SIMULATION["score"] > 0.5]
    np.testing.assert_allclose(run.histograms["central"].values, np.histogram(tagged, EDGES)[0])
    text = run.classifiers["tag"].efficiency_maps["main"].to_correctionlib()
    library = correctionlib.CorrectionSet.from_string(text)["score"]
    weights = library.evaluate("up", "M", *(SIMULATION[key] for key in ("flavour", "eta", "pt")))
    wanted = np.histogram(SIMULATION["pt"], EDGES, weights=weights)[0]
    np.testing.assert_allclose(run.histograms["up"].values, wanted)


def test_combined_corrected_and_varied_samples_run_on_a_cluster():
    from distributed import Client, LocalCluster

    config = reweighting(variations={"scale": {"define": {"pt": "pt * 1.1"}}})
    cluster = LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=None)
    with cluster, Client(cluster) as client:
        eta = hf.run(config, client=client, cache=False).histograms["eta"]
    np.testing.assert_allclose(eta.values, by_hand(SIMULATION["pt"]))
    np.testing.assert_allclose(eta.variations["scale"].values, by_hand(SIMULATION["pt"] * 1.1))
