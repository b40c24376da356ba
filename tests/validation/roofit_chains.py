"""RooFit's numbers for tests/fitting/test_sweights.py. Needs ROOT, and nothing of hepfit.

python tests/validation/roofit_chains.py
"""

import numpy as np


def candidates(seed, signal=3000, background=6000):
    """A mass in [5, 5.6) and a decay time in [0, 10), with lifetimes of 1.5 and 0.5."""
    rng = np.random.default_rng(seed)
    counts = rng.poisson([signal, background])
    below = 5 - np.log1p(-rng.random(counts[1]) * -np.expm1(-1.2)) / 2
    mass = np.r_[rng.normal(5.28, 0.03, counts[0]), below]
    lifetime = np.repeat([1.5, 0.5], counts)
    return mass, -lifetime * np.log1p(rng.random(len(mass)) * np.expm1(-10 / lifetime))


def show(result):
    print(
        {
            p.GetName(): (round(p.getVal(), 7), round(p.getError(), 7))
            for p in result.floatParsFinal()
        }
    )


def main():
    import ROOT

    ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.ERROR)
    space = ROOT.RooWorkspace()
    for name in "ab":
        space.factory(
            f"SUM::{name}(s{name}[3000,0,1e5] * Gaussian::g{name}(m[5,5.6], mean[5.28,5,5.6], "
            f"sigma[0.03,0.001,0.1]), b{name}[6000,0,1e5] * "
            f"Exponential::e{name}(m, c{name}[-2,-9,9]))"
        )
    space.factory("SIMUL::both(channel[a,b], a=a, b=b)")
    space.factory("Exponential::decay(t[0,10], slope[-0.6,-5,0])")
    m, t = space["m"], space["t"]
    quiet = {"Save": True, "PrintLevel": -1, "Strategy": 2, "Offset": True}

    masses = {"a": candidates(1)[0], "b": candidates(2, 400, 300)[0]}
    parts = {name: ROOT.RooDataSet.from_numpy({"m": own}, [m]) for name, own in masses.items()}
    joined = ROOT.RooDataSet("joined", "", {m}, Index=space["channel"], Import=parts)
    show(space["both"].fitTo(joined, **quiet))

    data = ROOT.RooDataSet.from_numpy(dict(zip("mt", candidates(1), strict=True)), [m, t])
    space["a"].fitTo(data, **quiet)
    for name in ("mean", "sigma", "ca"):
        space[name].setConstant()
    ROOT.RooStats.SPlot("splot", "", data, space["a"], [space["sa"], space["ba"]])
    weighted = ROOT.RooDataSet("weighted", "", data.get(), Import=data, WeightVar="sa_sw")
    show(space["decay"].fitTo(weighted, AsymptoticError=True, **quiet))


if __name__ == "__main__":
    main()
