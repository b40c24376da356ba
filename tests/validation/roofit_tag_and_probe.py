"""RooFit's efficiencies for tests/blocks/scale_factors/z_isolation.yaml. It needs ROOT, not hepfit.

python tests/validation/roofit_tag_and_probe.py Zmumu_Run2011A.csv
"""

import sys
from itertools import pairwise

import numpy as np
import ROOT

ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.ERROR)


def efficiency(masses, passes):
    """The value, and the two ends of the MINOS interval."""
    space, bins = ROOT.RooWorkspace(), np.linspace(70, 110, 41)
    space.factory("Voigtian::peak(m[70, 110], mean[91, 85, 95], width[2.4952], sigma[1.5, 0, 6])")
    space.factory(f"expr::n_pass('e * n', e[0.9, 0, 1], n[{len(masses)}, 0, 1e5])")
    space.factory("expr::n_fail('(1 - e) * n', e, n)")
    mass, category = space["m"], space.factory("category[pass=0, fail=1]")
    mass.setBins(40)
    histograms = {}
    for key, own in (("pass", passes), ("fail", ~passes)):
        space.factory(f"Exponential::other_{key}(m, slope_{key}[-0.03, -1, 1])")
        space.factory(f"SUM::both_{key}(n_{key} * peak, b_{key}[20, 0, 1e4] * other_{key})")
        space.Import(ROOT.RooBinSamplingPdf(f"model_{key}", "", mass, space[f"both_{key}"], 1e-7))
        counts = np.histogram(masses[own], bins)[0].astype(float)
        histograms[key] = ROOT.RooDataHist.from_numpy(counts, [mass], bins=[40], ranges=[(70, 110)])
    model = space.factory("SIMUL::model(category, pass=model_pass, fail=model_fail)")
    data = ROOT.RooDataHist("data", "", [mass], Index=category, Import=histograms)
    found = space["e"]
    model.fitTo(data, Minos=[found], Strategy=2, PrintLevel=-1, Offset=True)
    return [round(found.getVal() + by, 5) for by in (0, found.getErrorLo(), found.getErrorHi())]


if __name__ == "__main__":
    rows = np.genfromtxt(sys.argv[1], delimiter=",", names=True)
    rows = rows[rows["iso1"] < 3]
    angles = np.cosh(rows["eta1"] - rows["eta2"]) - np.cos(rows["phi1"] - rows["phi2"])
    masses = np.sqrt(2 * rows["pt1"] * rows["pt2"] * angles)
    for low, high in pairwise([20, 28, 34, 39, 43, 48, 200]):
        own = (rows["pt2"] >= low) & (rows["pt2"] < high)
        print(efficiency(masses[own], rows["iso2"][own] < 3))
