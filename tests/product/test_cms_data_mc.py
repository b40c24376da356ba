"""configs/cms_data_mc.yaml, on the toys and on real NanoAOD with CMS's own correction files."""

from pathlib import Path

import awkward as ak
import correctionlib
import numpy as np
import pytest
import uproot

import hepfit as hf

CONFIG = (Path(__file__).parents[2] / "configs/cms_data_mc.yaml").read_text()
pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")


@pytest.fixture
def config(demo_files, tmp_path):
    (tmp_path / "config.yaml").write_text(CONFIG.replace("../hepfit-demo", str(demo_files)))
    return tmp_path / "config.yaml"


def test_the_corrections_make_the_toy_simulation_agree_with_the_data(config):
    def pvalues(changes):
        unvaried = {f"samples.{name}.variations": {} for name in ("before_tagging", "simulation")}
        stacks = hf.run(config, set=unvaried | changes, only="events").stacks["events"]
        return {name: stack.pvalue for name, stack in stacks.variables.items()}

    assert min(pvalues({}).values()) > 0.01
    raw = pvalues({"samples.simulation.weight": "1", "samples.before_tagging.weight": "1"})
    assert max(raw["tags"], raw["vertices"]) < 1e-6


def by_hand(events, cms, scale, pileup, heavy):
    """Each event's weight and number of selected jets, with Awkward and correctionlib alone."""
    muons = (events.Muon_pt > 25) & (abs(events.Muon_eta) < 2.4)
    eta, phi = (
        ak.unzip(ak.cartesian([events[f"Jet_{x}"], events[f"Muon_{x}"][muons]], nested=True))
        for x in ("eta", "phi")
    )
    apart = np.hypot(eta[0] - eta[1], (phi[0] - phi[1] + np.pi) % (2 * np.pi) - np.pi) > 0.4
    pt = events.Jet_pt * scale
    chosen = (pt > 30) & (abs(events.Jet_eta) < 2.4) & ak.all(apart, axis=2)
    passes = np.array(ak.any(muons, axis=1) & (ak.sum(chosen, axis=1) >= 2))
    chosen = chosen & passes
    counts = np.array(ak.sum(chosen, axis=1))
    pt, abseta, flavour, score = (
        np.array(ak.flatten(one[chosen]))
        for one in (pt, abs(events.Jet_eta), events.Jet_hadronFlavour, events.Jet_btagDeepFlavB)
    )
    weight = np.array(events.genWeight * cms["pileup"].evaluate(events.Pileup_nTrueInt, pileup))
    tagged, of_jet = score > 0.3086, np.repeat(weight, counts)
    factors = []
    for one in zip(flavour, abseta, pt, tagged, strict=True):
        cell = (flavour == one[0]) & ((pt < 60) == (one[2] < 60))
        eff = np.clip(of_jet[cell & tagged].sum() / of_jet[cell].sum(), 0, 1)
        way = (heavy, "lt") if one[0] else ("central", "incl")
        sf = cms["sf"].evaluate(*way, "M", int(one[0]), float(one[1]), float(one[2]))
        factors.append(sf if one[3] else (1 - sf * eff) / (1 - eff))
    weight = weight * np.array(ak.prod(ak.unflatten(factors, counts), axis=1)) * passes
    return weight * 12_000 / ak.sum(events.genWeight), counts


def test_weights_and_cleaned_jets_of_real_events_equal_those_by_hand(config, real_data):
    path, files = real_data / "root/nano_tt_v12.root", real_data / "cms"
    names = ["Jet_hadronFlavour", "Jet_btagDeepFlavB", "genWeight", "Pileup_nTrueInt"]
    names += [f"{kind}_{x}" for kind in ("Jet", "Muon") for x in ("pt", "eta", "phi")]
    events = ak.values_astype(uproot.open(path)["Events"].arrays(names), np.float64)
    cms = {
        key: next(iter(correctionlib.CorrectionSet.from_file(str(files / name)).values()))
        for key, name in {"pileup": "puWeights.json", "sf": "subjet_btagging.json"}.items()
    }
    jet = '"M", Jet_hadronFlavour, abs(Jet_eta), Jet_pt'
    light, heavy = f'heavy_sf("central", "incl", {jet})', f'heavy_sf(heavy_shift, "lt", {jet})'
    each = {"sample": "simulation", "value": "Entry$", "bins": list(range(len(events) + 1))}
    changes = {
        "corrections.pileup.file": files / "puWeights.json",
        "corrections.threshold.file": files / "btagging_working_points.json",
        "corrections.heavy_sf.file": files / "subjet_btagging.json",
        "corrections.heavy_sf.name": "deepCSV_subjet",
        "samples.top.files": path,
        "samples.top.tree": "Events",
        "samples.before_tagging.combine": ["top"],
        "samples.before_tagging.variations.jes_up.define.Jet_pt": "Jet_pt * 1.1",
        "samples.simulation.define.sf": f"Jet_hadronFlavour == 0 ? {light} : {heavy}",
        "classifiers.btag.efficiency_maps.jets.variables.abseta.bins": [0, 2.4],
        "classifiers.btag.efficiency_maps.jets.variables.pt.bins": [30, 60, 5000],
        "histograms": {"weights": each, "jets": each | {"cut": "jet"}},
    }
    found = hf.run(config, set=changes, only="histograms").histograms
    for variation, ways in {
        None: (1, "nominal", "central"),
        "heavy_up": (1, "nominal", "up"),
        "pileup_down": (1, "down", "central"),
        "jes_up": (1.1, "nominal", "central"),
    }.items():
        weights, counts = by_hand(events, cms, *ways)
        assert np.count_nonzero(weights) > 5
        for name, wanted in {"weights": weights, "jets": weights * counts}.items():
            histogram = found[name].variations[variation] if variation else found[name]
            np.testing.assert_allclose(histogram.values, wanted, rtol=1e-9, err_msg=str(variation))
