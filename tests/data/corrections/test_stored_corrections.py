"""Corrections from files and from Python, against correctionlib and plain NumPy."""

import gzip
import json
import re

import awkward as ak
import correctionlib
import hist
import numpy as np
import pytest
import uproot

import hepfit as hf

RANDOM = np.random.default_rng(4)
EVENTS = {"x": RANDOM.uniform(0, 3, 500), "y": RANDOM.uniform(0, 2, 500), "n": np.arange(500)}


def each(value, corrections, events=EVENTS, **keys):
    """An expression's value for each entry, as the weight in a bin of its own."""
    sample = hf.Sample(events, corrections=corrections, **keys)
    size = len(events["n"])
    return sample.histogram("n", bins=size, range=(0, size), weight=value).values()


def correction(name, inputs, data):
    listed = [{"name": key, "type": kind} for key, kind in inputs.items()]
    output = {"name": "w", "type": "real"}
    return {"name": name, "version": 1, "inputs": listed, "output": output, "data": data}


def binning(name, edges, content):
    return {
        "nodetype": "binning",
        "input": name,
        "edges": edges,
        "content": content,
        "flow": "error",
    }


def write_set(path, content=(1.5, 2.5)):
    ways = [
        {"key": "nominal", "value": binning("x", [0.0, 1.0, 3.0], list(content))},
        {"key": "up", "value": 7.0},
    ]
    stated = {
        "schema_version": 2,
        "corrections": [
            correction("first", {"x": "real"}, binning("x", [0.0, 1.0, 3.0], list(content))),
            correction("second", {"x": "real"}, binning("x", [0.0, 2.0, 8.0], [0.5, 0.25])),
            correction(
                "varied",
                {"x": "real", "way": "string"},
                {"nodetype": "category", "input": "way", "content": ways},
            ),
        ],
        "compound_corrections": [
            {
                "name": "both",
                "inputs": [{"name": "y", "type": "real"}, {"name": "x", "type": "real"}],
                "output": {"name": "w", "type": "real"},
                "inputs_update": ["x"],
                "input_op": "*",
                "output_op": "*",
                "stack": ["first", "second"],
            }
        ],
    }
    text = json.dumps(stated).encode()
    path.write_bytes(gzip.compress(text) if path.suffix == ".gz" else text)
    return path


def test_a_gzipped_compound_correction_equals_the_library(tmp_path):
    path = write_set(tmp_path / "set.json.gz")
    library = correctionlib.CorrectionSet.from_file(str(path)).compound["both"]
    stated = {"c": {"file": path, "name": "both"}}
    assert each("c(y, x)", stated).tolist() == library.evaluate(EVENTS["y"], EVENTS["x"]).tolist()
    with pytest.raises(hf.HepfitError, match=r"correction 'c': x = 4 is above its range"):
        each("c(y, n == 77 ? 4 : x)", stated)


def test_text_may_differ_between_entries_and_nan_gives_nan(tmp_path):
    stated = {"c": {"file": write_set(tmp_path / "set.json"), "name": "varied"}}
    wanted = np.where(EVENTS["y"] > 1, 7, np.where(EVENTS["x"] < 1, 1.5, 2.5))
    assert each('c(x, y > 1 ? "up" : "nominal")', stated).tolist() == wanted.tolist()
    assert each('isnan(c(n == 3 ? nan : x, "nominal"))', stated).nonzero()[0].tolist() == [3]


def test_cms_b_tag_factors_see_only_their_own_flavours(real_data):
    path, tree = real_data / "cms/subjet_btagging.json", real_data / "root/nano_tt_v12.root"
    jets = uproot.open(tree)["Events"].arrays(["Jet_pt", "Jet_eta", "Jet_hadronFlavour"])
    pt, eta, flavour = (np.array(ak.flatten(jets[name]), float) for name in jets.fields)
    library = correctionlib.CorrectionSet.from_file(str(path))["deepCSV_subjet"]
    wanted = sum(
        library.evaluate("central", "lt" if code else "incl", "M", int(code), abs(e), p)
        for p, e, code in zip(pt.tolist(), eta.tolist(), flavour, strict=True)
        if p > 30 and abs(e) < 2.4
    )
    sample = hf.Sample(tree, tree="Events", corrections={"sf": {"file": path}})
    call = 'sf("central", "{}", "M", Jet_hadronFlavour, abs(Jet_eta), Jet_pt)'.format
    weight = f"Jet_hadronFlavour == 0 ? {call('incl')} : {call('lt')}"
    keys = {"bins": [0, 1e4], "cut": "Jet_pt > 30 && abs(Jet_eta) < 2.4"}
    assert sample.histogram("Jet_pt", weight=weight, **keys).sum().value == pytest.approx(wanted)
    with pytest.raises(hf.HepfitError, match="correction 'sf': flavor = 0 has no value"):
        sample.histogram("Jet_pt", weight=call("lt"), **keys)
    with pytest.raises(hf.HepfitError, match=r"correction 'sf': abseta = [\d.]+ is above"):
        sample.histogram("Jet_pt", weight=weight, bins=[0, 1e4], cut="Jet_pt > 30")


def test_histograms_are_look_ups_with_their_errors(tmp_path):
    axes = hist.axis.Variable([0, 1, 3]), hist.axis.Regular(4, 0, 2)
    table = hist.Hist(*axes, storage=hist.storage.Weight())
    table.fill(EVENTS["x"], EVENTS["y"], weight=EVENTS["x"])
    with uproot.recreate(tmp_path / "sf.root") as file:
        file["h2"], file["h1"] = table, table.project(0)
    stated = {name: {"file": tmp_path / "sf.root", "object": name} for name in ("h1", "h2")}
    bins = axes[0].index(EVENTS["x"]), axes[1].index(EVENTS["y"])
    value, error = table.values()[bins], np.sqrt(table.variances()[bins])
    np.testing.assert_allclose(each("h2(x, y)", stated), value)
    np.testing.assert_allclose(each('h2(x, y, "down")', stated), value - error)
    np.testing.assert_allclose(each("h1(x)", stated), table.project(0).values()[bins[0]])
    with pytest.raises(hf.HepfitError, match="correction 'h2': y = 2 is outside its range"):
        each("h2(x, 2)", stated)
    stated["h2"]["clamp"] = True
    np.testing.assert_allclose(each("h2(x, 2)", stated), table.values()[bins[0], -1])


def test_a_luminosity_mask_includes_both_ends(real_data):
    path = real_data / "cms/certified_lumis_2017.txt"
    ranges = json.loads(path.read_text())
    pairs = [
        (int(run) + other, block + step)
        for run in list(ranges)[::8]
        for block in np.ravel(ranges[run]).tolist()
        for step, other in ((-1, 0), (0, 0), (1, 0), (0, 1))
    ]
    wanted = [any(a <= block <= b for a, b in ranges.get(str(run), ())) for run, block in pairs]
    run, block = np.array(pairs, np.uint32).T
    events = {"run": run, "block": block, "n": np.arange(len(run))}
    assert each("good(run, block)", {"good": {"file": path}}, events).tolist() == wanted


def test_a_function_never_sees_what_the_sample_cuts_away():
    seen = []

    def model(x):
        seen.extend(x)
        return x[:, None] ** 2

    found = each("1", {"model": model}, cut="y > 1", weight="model(x)")
    assert found.tolist() == (EVENTS["x"] ** 2 * (EVENTS["y"] > 1)).tolist()
    assert seen == EVENTS["x"][EVENTS["y"] > 1].tolist()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x.sum(), "must give one number for each of 500 entries"),
        (lambda x: np.c_[x, x], r"shape \(500, 2\)"),
        (lambda x: x.nothing, "correction 'f': AttributeError"),
        (lambda x, y: x, r"f\(x, y\) takes 2 arguments, not 1"),
    ],
)
def test_a_function_that_misbehaves_is_named(function, message):
    with pytest.raises(hf.HepfitError, match=message):
        each("f(x)", {"f": function})


@pytest.fixture
def config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with uproot.recreate("events.root") as file:
        file.mktree("t", {name: array.dtype for name, array in EVENTS.items()}).extend(EVENTS)
    write_set(tmp_path / "set.json")
    return {
        "corrections": {"c": {"file": "set.json", "name": "varied"}},
        "samples": {"s": {"files": "events.root", "weight": 'c(x, "nominal")'}},
        "histograms": {"h": {"sample": "s", "value": "x", "bins": [0, 1, 3]}},
    }


COUNTS = np.histogram(EVENTS["x"], [0, 1, 3])[0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"samples.s.weight": "c(x)"}, "c(x, way) takes 2 arguments, not 1"),
        ({"samples.s.weight": 'c("up", x)'}, "x must be a number, not text"),
        ({"samples.s.weight": 'c(x, "nomnal")'}, "did you mean 'nominal'"),
        ({"samples.s.weight": 'cc(x, "up")'}, "unknown function 'cc'; did you mean 'c'"),
        ({"corrections.c.name": None}, "choose with 'name' from first, second, varied, both"),
        ({"corrections.c.name": "varid"}, "did you mean 'varied'"),
        ({"corrections.c.clamp": True}, "clamp does not apply to a correctionlib file"),
        ({"corrections.c.file": "events.root"}, "name the histogram in"),
        ({"corrections.c.file": "sets.json"}, "did you mean 'set.json'"),
        ({"corrections.c.result": "fits.a"}, "give one of file, result"),
        ({"corrections.max": {"file": "set.json"}}, "'max' is a built-in function"),
    ],
)
def test_check_names_the_one_mistake(config, changes, message):
    with pytest.raises(hf.HepfitError, match=re.escape(message)) as caught:
        hf.check(config, set=changes)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'{"schema_version": 2, "corr', "not valid JSON"),
        (gzip.compress(b'{"1": [[1, 2]]}', mtime=0)[:-9], "not valid JSON"),
        (b'{"schema_version": 2}', "it lacks 'corrections'"),
        (b'{"1": [[5, 2]]}', "run 1 cannot have blocks 5 to 2"),
        (b'{"runs": 1}', "nor a luminosity mask"),
    ],
)
def test_a_bad_file_is_named(config, tmp_path, content, message):
    (tmp_path / "bad.json").write_bytes(content)
    with pytest.raises(hf.HepfitError, match=message):
        hf.check(config, set={"corrections.d": {"file": "bad.json"}})


def test_the_file_counts_for_the_cache_and_the_provenance(config, tmp_path):
    run = hf.run(config)
    assert run.histograms["h"].values.tolist() == (COUNTS * [1.5, 2.5]).tolist()
    assert "set.json" in [file.path.rpartition("/")[2] for file in run.provenance.files]
    write_set(tmp_path / "set.json", (3.5, 4.5))
    assert hf.run(config).histograms["h"].values.tolist() == (COUNTS * [3.5, 4.5]).tolist()


def test_what_a_function_gives_is_never_cached(config):
    for factor in (2, 3):
        config["corrections"]["c"] = lambda x, way, factor=factor: 0 * x + factor
        assert hf.run(config).histograms["h"].values.tolist() == (COUNTS * factor).tolist()


def test_members_may_have_their_own_corrections(config, tmp_path):
    other = {"file": write_set(tmp_path / "other.json", (1.0, 2.0)).name, "name": "varied"}
    config["samples"] |= {
        "t": config["samples"]["s"] | {"corrections": {"c": other}},
        "both": {"combine": ["s", "t"]},
    }
    with pytest.warns(hf.HepfitWarning, match="share files"):
        run = hf.run(config, set={"histograms.h.sample": "both"})
    assert run.histograms["h"].values.tolist() == (COUNTS * [2.5, 4.5]).tolist()
    assert "other.json" in [file.path.rpartition("/")[2] for file in run.provenance.files]


def test_sums_of_weights_are_given_only_where_the_weight_exists(config):
    config["samples"]["s"] |= {"cut": "y < 1.9 && x < 1 && y < 1", "weight": 'c(3*x, "nominal")'}
    steps = hf.run(config).samples["s"].cutflow
    weights = np.where(3 * EVENTS["x"] < 1, 1.5, 2.5) * (EVENTS["x"] < 1)
    wanted = [weights[EVENTS["y"] < limit].sum() for limit in (1.9, 1)]
    assert [step.sum_of_weights for step in steps] == [None, None, *wanted]
    with pytest.raises(hf.HepfitError, match="give sum_of_weights"):
        hf.run(config, set={"samples.s.cross_section": 1})


def test_a_threshold_comes_from_a_file(config, real_data):
    path = real_data / "cms/btagging_working_points.json"
    config["corrections"]["wp"] = {"file": path, "name": "deepJet_wp_values"}
    config["histograms"]["h"]["cut"] = 'y > wp("T")'
    config["classifiers"] = {
        "tag": {
            "sample": "s",
            "classes": {"a": "x > 1", "b": "x <= 1"},
            "signal": "a",
            "scores": {"y": "y"},
            "working_points": {"medium": {"threshold": 'wp("M")'}},
        }
    }
    run = hf.run(config)
    assert run.classifiers["tag"].scores["y"].working_points["medium"].threshold == 0.3086
    counts = np.histogram(EVENTS["x"][EVENTS["y"] > 0.7183], [0, 1, 3])[0]
    assert run.histograms["h"].values.tolist() == (counts * [1.5, 2.5]).tolist()


def test_corrections_travel_to_a_cluster(config):
    from distributed import Client, LocalCluster

    config["corrections"]["twice"] = lambda x: 0 * x + 2
    config["histograms"]["h"]["weight"] = "twice(x)"
    cluster = LocalCluster(n_workers=1, threads_per_worker=2, dashboard_address=None)
    with cluster, Client(cluster) as client:
        run = hf.run(config, client=client, cache=False)
    assert run.histograms["h"].values.tolist() == (COUNTS * [3, 5]).tolist()
