"""Whole analyses: the shipped configs, real files, and every study at once."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import uproot
from scipy.special import softmax

import hepfit as hf
from hepfit.analysis.registry import BLOCKS
from hepfit.data.engine import Engine
from hepfit.demo import truth
from hepfit.plot.canvas.figure import styled

CONFIGS = Path(__file__).parents[4] / "configs"


def test_the_cms_config_agrees_with_the_demos_truth(quietly, demo_files):
    files = {"samples.ttbar.files": str(demo_files / "jets.root")}
    result = quietly(CONFIGS / "cms.yaml", set=files).classifiers["btag"]
    threshold = result.scores["DeepJet"].working_points["M"].threshold
    pt = truth.LOWEST_PT - truth.TTBAR_SLOPE * np.log((np.arange(20_000) + 0.5) / 20_000)
    found = result.against["pt"]
    index = np.digitize(pt, found.variable.edges) - 1
    pulls = [
        (value - truth.efficiency("Deep", of, threshold, pt[index == number])) / error
        for of, rates in found.fixed["DeepJet"]["M"].classes.items()
        for number, (value, error) in enumerate(zip(rates.efficiency, rates.error, strict=True))
    ]
    assert len(pulls) == 21
    assert 0.5 < np.sqrt(np.mean(np.square(pulls))) < 1.5


@pytest.mark.parametrize(("name", "has_b"), [("nano_tt_v12", True), ("nano_dy", False)])
def test_the_cms_config_runs_on_nanoaod(quietly, real_data, name, has_b):
    files = {"samples.ttbar.files": str(real_data / "root" / f"{name}.root")}
    result = quietly(CONFIGS / "cms.yaml", set=files).classifiers["btag"]
    assert any("class 'b' has no entries" in text for text in result.warnings) != has_b
    assert (
        any(drawing.name.endswith("_b") for drawing in list(BLOCKS["classifiers"].drawings(result)))
        == has_b
    )


@pytest.fixture(scope="module")
def xbb(tmp_path_factory, quietly):
    """Boosted X→bb tagging with every study, from HDF5 files; and the passes over each sample."""
    folder, rng = tmp_path_factory.mktemp("xbb"), np.random.default_rng(8)
    classes = {"hbb": 11, "top": 1, "qcd": 10}
    for name in ("train", "test", "retrained"):
        label = rng.choice(list(classes.values()), 4000)
        outputs = softmax(
            2 * (label[:, None] == [*classes.values()]) + rng.normal(size=(4000, 3)), 1
        )
        columns = [label, rng.uniform(250, 1000, 4000), rng.uniform(50, 200, 4000), *outputs.T]
        with h5py.File(folder / f"{name}.h5", "w") as file:
            file["jets"] = np.rec.fromarrays(columns, names="label,pt,mass,X_phbb,X_ptop,X_pqcd")
    pt, mass = {"value": "pt", "bins": [250, 500, 1000]}, {"value": "mass", "bins": [50, 99, 200]}
    outputs = {name: f"X_p{name}" for name in classes}
    scores = {name: {"probabilities": outputs, "fractions": {"top": 0.25}} for name in ("X", "new")}
    scores["other"] = {"probabilities": outputs, "fractions": {"top": 0.5}}
    entry = {"classes": {k: f"label == {v}" for k, v in classes.items()} | {"hcc": "label == 12"}}
    entry |= {"signal": "hbb", "scores": scores, "working_points": {"L": {"efficiency": 0.8}}}
    studies = {
        "scores": scores | {"new": scores["new"] | {"sample": "retrained"}},
        "working_points": {"L": {"derived_on": "train"}, "T": {"efficiency": 0.6}},
        "reference": "X",
        "against": {"pt": pt},
        "efficiency_maps": {"map": {"variables": {"pt": pt, "mass": mass}}},
        "fraction_scans": {"top": {"working_point": "T"}},
        "sculpting": {"mass": mass},
        "score_pairs": {"pair": {"scores": ["X", "other"]}},
        "pseudo_continuous": True,
        "probability_distributions": True,
    }
    stack = {"data": "train", "simulation": "test", "classes": entry["classes"], **mass}
    config = {
        "samples": {path.stem: {"files": path} for path in folder.glob("*.h5")},
        "classifiers": {
            "train": entry | {"sample": "train"},
            "test": entry | {"sample": "test"} | studies,
        },
        "stacks": {"mass": stack | {"simulation": "train"}},
    }
    passes, fill = [], Engine.fill

    def counted(self, sample, requests, name):
        passes.append(name)
        return fill(self, sample, requests, name)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Engine, "fill", counted)
        return quietly(config, folder / "out", plots=False), folder / "out", passes


def test_every_study_together_takes_two_passes(xbb):
    assert sorted(xbb[2]) == ["retrained", "retrained", "test", "test", "train"]


def test_studies_survive_the_output_folder(xbb):
    run, out, _ = xbb
    assert hf.load(out) == run
    with uproot.open(out / "histograms.root") as file:
        stored = file["classifiers_test_efficiency_maps_map_X_T_qcd"].values()
    maps = run.classifiers["test"].efficiency_maps["map"]
    assert stored.tolist() == maps.scores["X"]["T"]["qcd"].efficiency.tolist()
    (written,) = out.glob("*correctionlib.json")
    assert written.read_text() == maps.to_correctionlib()


def test_a_borrowed_point_is_fixed_and_a_score_of_its_own_files_is_independent(xbb):
    train, test = xbb[0].classifiers.values()
    found = test.against["pt"]
    assert list(found.flat["X"]) == ["T"]
    assert set(found.fixed["X"]["L"].thresholds) == {
        train.scores["X"].working_points["L"].threshold
    }
    new, reference, other = (found.flat[name]["T"].classes["top"] for name in ("new", "X", "other"))

    def unpaired(rates):
        return np.hypot(rates.error / rates.efficiency, reference.error / reference.efficiency)

    assert new.efficiency_ratio_error / new.efficiency_ratio == pytest.approx(unpaired(new))
    assert (other.efficiency_ratio_error / other.efficiency_ratio < 0.8 * unpaired(other)).all()


def test_each_kind_of_plot_is_drawn_and_none_for_an_absent_class(xbb):
    run = xbb[0]
    drawings = list(BLOCKS["classifiers"].drawings(run.classifiers["test"]))
    assert not [drawing.name for drawing in drawings if "hcc" in drawing.name]
    kinds = {drawing.name.split("_")[0]: drawing for drawing in drawings}
    labels = {
        "against": "rejection",
        "fraction": "rejection",
        "map": "mass",
        "pair": "other threshold",
        "probabilities": "Fraction of",
        "pseudo": "Fraction of",
        "sculpting": "Fraction of",
        "stack": "Events",
    }
    (kinds["stack"],) = list(BLOCKS["stacks"].drawings(run.stacks["mass"]))
    for kind, label in labels.items():
        with styled("ATLAS", detached=True):
            figure, _ = kinds[kind].draw(style="ATLAS")
        assert label in figure.axes[0].get_ylabel()
        assert figure.axes[0].has_data()
