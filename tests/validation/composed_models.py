"""RooFit's numbers for convolutions, acceptances and the shapes that it shares with hepfit.

    python tests/validation/composed_models.py ZMUMU_CSV      (in a Python that imports ROOT)

tests/fitting/models/test_composition.py stores what this prints, and fits the same data.
"""

import sys
from math import erf

import numpy as np

X = [0.5, 3, 4.5, 6, 9.5]


def z_masses(path):
    z = np.genfromtxt(path, delimiter=",", names=True)
    angles = np.cosh(z["eta1"] - z["eta2"]) - np.cos(z["phi1"] - z["phi2"])
    mass = np.sqrt(2 * z["pt1"] * z["pt2"] * angles)
    return mass[(mass >= 60) & (mass < 120)]


def decay_times():
    """A lifetime of 1.5, a resolution of 0.3, and an acceptance that turns on at 0.2."""
    rng = np.random.RandomState(1)
    t = rng.exponential(1.5, 20_000) + rng.normal(0, 0.3, 20_000)
    accepted = rng.rand(20_000) < (1 + np.vectorize(erf)((t - 0.2) / 0.5 / 2**0.5)) / 2
    return t[accepted & (t >= -1) & (t < 10)]


def kernel_sample():
    x = np.random.RandomState(2).gamma(4, 1, 2000)
    return x[x < 10]


def main():
    import ROOT

    ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.ERROR)
    ROOT.RooAbsReal.defaultIntegratorConfig().setEpsRel(1e-9)
    ROOT.RooAbsReal.defaultIntegratorConfig().setEpsAbs(1e-12)

    def workspace(*lines):
        w = ROOT.RooWorkspace()
        for line in lines:
            w.factory(line)
        return w

    def fit(w, values, **options):
        data = ROOT.RooDataSet.from_numpy({"x": values}, [w["x"]])
        nll = w["model"].createNLL(data, Offset=True, **options)
        minimizer = ROOT.RooMinimizer(nll)
        minimizer.setPrintLevel(-1)
        minimizer.setStrategy(2)
        minimizer.setEps(1e-3)
        minimizer.migrad()
        minimizer.hesse()
        result = minimizer.save()
        found = {p.GetName(): (p.getVal(), p.getError()) for p in result.floatParsFinal()}
        print(
            result.status(),
            {name: f"{v:.7g}, {e:.4g}" for name, (v, e) in found.items()},
            flush=True,
        )

    # The FFT wraps around, so it is done over a range far wider than the fit's. It shifts
    # the peak by about a bin of its own, so those are fine.
    w = workspace(
        "x[-160, 340]",
        "BreitWigner::bw(x, mean[91, 85, 95], 2.4952)",
        "CBShape::cb(x, 0, sigma[1.1, 0.5, 3], alpha[1.7, 0.3, 5], n[1.1, 0.3, 10])",
        "Exponential::bkg(x, slope[-0.06, -0.2, 0])",
    )
    w["x"].setBins(2**20, "cache")
    w["x"].setRange("fit", 60, 120)
    w.factory("FCONV::sig(x, bw, cb)")
    w.factory("SUM::model(fraction[0.9, 0, 1] * sig, bkg)")
    fit(w, z_masses(sys.argv[1]), Range="fit", SumCoefRange="fit")

    w = workspace(
        "x[-1, 10]",
        "GaussModel::resolution(x, 0, sigma[0.3, 0.05, 1])",
        "Decay::decay(x, lifetime[1.5, 0.5, 3], resolution, RooDecay::SingleSided)",
        "expr::acceptance('TMath::Freq((x - m)/s)', x, m[0.2, -1, 2], s[0.5, 0.1, 2])",
        "EffProd::model(decay, acceptance)",
    )
    fit(w, decay_times())

    w = workspace(
        "x[0.1, 10]",
        "Hypatia2::plain(x, -2.5, 0, 0, 1.2, 5, 1.1, 3, 1.8, 2)",
        "Hypatia2::full(x, -1.5, 0.7, 0.2, 0.9, 5, 1.1, 3, 1.8, 2)",
        "DstD0BG::threshold(x, 2, 1.5, -0.4, 0.1)",
    )
    data = ROOT.RooDataSet.from_numpy({"x": kernel_sample()}, [w["x"]])
    keys = ROOT.RooKeysPdf("keys", "", w["x"], data, ROOT.RooKeysPdf.NoMirror)
    for pdf in w["plain"], w["full"], w["threshold"], keys:
        values = [w["x"].setVal(x) or float(f"{pdf.getVal():.9g}") for x in X]
        print(pdf.GetName(), values)


if __name__ == "__main__":
    main()
