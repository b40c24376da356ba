"""The toy data differ from the toy simulation by what ``truth`` says."""

import awkward as ak
import numpy as np
import pytest
import uproot

from hepfit.demo import truth
from hepfit.demo.calibration_ntuples import _scores


@pytest.mark.parametrize("flavour", ["b", "c", "light"])
def test_scores_in_data_have_their_scale_factors(flavour):
    random, size = np.random.default_rng(1), 200_000
    pt = truth.LOWEST_PT + random.exponential(truth.TTBAR_SLOPE, size)
    kind = np.full(size, ["b", "c", "light"].index(flavour))
    scores = _scores(random, kind, pt, is_data=True)
    for point, threshold in truth.WORKING_POINTS.items():
        wanted = truth.SCALE_FACTORS[flavour][point] * truth.efficiency("Deep", flavour, threshold)
        error = np.sqrt(wanted * (1 - wanted) / size)
        assert np.mean(scores > threshold) == pytest.approx(wanted, abs=4 * error)


def test_simulated_jets_and_probes_have_their_efficiencies(demo_files):
    jets = uproot.open(demo_files / "muon_top.root")["Events"].arrays()
    scores = ak.flatten(jets.Jet_btagDeepFlavB[jets.Jet_hadronFlavour == 5])
    pairs = uproot.open(demo_files / "pairs_simulation.root")["Events"].arrays(library="np")
    isolation, pt = (pairs[name][pairs["is_z"]] for name in ("probe_iso", "probe_pt"))
    medium = truth.WORKING_POINTS["M"]
    for passed, wanted in [
        (scores > medium, truth.efficiency("Deep", "b", medium)),
        (isolation < truth.ISOLATED, float(truth.isolation_efficiency(pt).mean())),
    ]:
        error = np.sqrt(wanted * (1 - wanted) / len(passed))
        assert np.mean(passed) == pytest.approx(wanted, abs=4 * error)
