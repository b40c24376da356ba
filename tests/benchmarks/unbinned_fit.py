"""Extended unbinned fits of each built-in shape, with errors: hepfit and RooFit.

A peak lies on an exponential, and a background under a Gaussian. Each fit runs in a fresh process.
The time is that of the first fit, from an array in memory to the errors, after the libraries are
imported. RooFit starts near the truth; hepfit finds its own starts.

    python tests/benchmarks/unbinned_fit.py --root-python /path/to/python/with/ROOT [SHAPE ...|all]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

LOW, HIGH = 70.0, 110.0
MEAN, SIGMA, WIDTH = "m[90.5,80,100]", "s[2.2,0.1,10]", "w[2.7,0.1,10]"
TAILS = "a1[1.3,0.1,5],n1[3.5,1.01,50],a2[1.7,0.1,5],n2[4.5,1.01,50]"
# For each shape its true parameters, and the same shape for RooWorkspace::factory.
PEAKS = {
    "gauss": ([91, 2.5], f"Gaussian::sig(x,{MEAN},{SIGMA})"),
    "double_gauss": (
        [91, 1.5, 3.5, 0.6],
        f"SUM::sig(f[0.55,0,1]*Gaussian(x,{MEAN},s[1.4,0.1,10]),Gaussian(x,m,s2[3.3,0.1,10]))",
    ),
    "bifurcated_gauss": ([91, 2.5, 1.5], f"BifurGauss::sig(x,{MEAN},{SIGMA},s2[1.7,0.1,10])"),
    "crystal_ball": (
        [91, 2, 1.2, 3],
        f"CBShape::sig(x,{MEAN},{SIGMA},a1[1.3,0.1,5],n1[3.5,1.01,50])",
    ),
    "double_crystal_ball": ([91, 2, 1.2, 3, 1.5, 4], f"CrystalBall::sig(x,{MEAN},{SIGMA},{TAILS})"),
    "breit_wigner": ([91, 2.5], f"BreitWigner::sig(x,{MEAN},{WIDTH})"),
    "relativistic_breit_wigner": (
        [91, 2.5],
        f"EXPR::sig('1/((x*x-m*m)^2+m*m*w*w)',x,{MEAN},{WIDTH})",
    ),
    "voigt": ([91, 2, 2.5], f"Voigtian::sig(x,{MEAN},{WIDTH},{SIGMA})"),
    "johnson_su": ([91, 2.5, 0.4, 1.3], f"Johnson::sig(x,{MEAN},{WIDTH},g[0.3,-3,3],d[1.4,0.1,9])"),
    "hypatia": (
        [91, 2, -3, 0, 0, 1.2, 3, 1.5, 4],
        f"Hypatia2::sig(x,l[-3.2,-20,-0.5],zeta[0],beta[0],{SIGMA},{MEAN},{TAILS})",
    ),
    "landau": ([91, 1], f"Landau::sig(x,{MEAN},s[1.1,0.1,10])"),
    "landau_gauss": (
        [91, 1, 2],
        f"FCONV::sig(x,Landau(x,{MEAN},w[1.1,0.1,10]),Gaussian(x,zero[0],{SIGMA}))",
    ),
    "exponential_gauss": (
        [89, 2, 2.5],
        "EXPR::sig('exp((m-x)/w)*TMath::Erfc((s/w+(m-x)/s)/sqrt(2))',"
        f"x,m[88.5,80,100],{WIDTH},{SIGMA})",
    ),
}
TURN_ON = "x,mid[77,60,90],t[3.2,0.5,20]"
BACKGROUNDS = {
    "uniform": ([], "Uniform::bkg(x)"),
    "polynomial(2)": (
        [-0.5, 0.2],
        "Polynomial::bkg(expr('(x-90)/20',x),{c1[-0.4,-1,1],c2[0.1,-1,1]})",
    ),
    "chebyshev(2)": ([-0.5, 0.1], "Chebychev::bkg(x,{c1[-0.4,-1,1],c2[0.05,-1,1]})"),
    "bernstein(2)": ([0.5, 0.6], "Bernstein::bkg(x,{b0[1],b1[0.5,0,9],b2[0.5,0,9]})"),
    "decay": ([20], "EXPR::bkg('exp(-x/t)',x,t[22,1,100])"),
    "power_law": ([-4], "EXPR::bkg('pow(x/90,p)',x,p[-3.5,-10,0])"),
    "argus": ([112, -5], "ArgusBG::bkg(x,e[113,110,130],c[-4.5,-20,0])"),
    "dstar_threshold": (
        [69, 6, -2, 0.3],
        "DstD0BG::bkg(x,e[68.8,60,70],c[6.5,1,30],a[-1.8,-10,10],b[0.25,-5,5])",
    ),
    "dijet": ([8, 3], "EXPR::bkg('pow(1-x/500,p1)/pow(x/500,p2)',x,p1[7,-50,50],p2[3.2,-20,20])"),
    "erfc_exponential": (
        [76, 3, -0.05],
        f"EXPR::bkg('TMath::Erfc((mid-x)/t/sqrt(2))*exp(k*x)',{TURN_ON},k[-0.04,-1,0])",
    ),
    "erf": ([76, 3], f"EXPR::bkg('TMath::Erfc((mid-x)/t/sqrt(2))',{TURN_ON})"),
    "logistic": ([76, 3], f"EXPR::bkg('1/(1+exp((mid-x)/t))',{TURN_ON})"),
}
FALLING = [-0.05], "Exponential::bkg(x,k[-0.04,-1,0])"
USUAL = ["gauss", "crystal_ball", "double_crystal_ball", "voigt", "landau", "chebyshev(2)"]
OPTIONS = {"dijet": {"shape": "dijet", "sqrt_s": 500, "order": 2}}


def parts(shape):
    """hepfit's model, and the truth and RooFit's text for its signal and its background."""
    if shape in PEAKS:
        return {"sig": shape, "bkg": "exponential"}, PEAKS[shape], FALLING
    return {"sig": "gauss", "bkg": OPTIONS.get(shape, shape)}, PEAKS["gauss"], BACKGROUNDS[shape]


def make_events(shape, count, seed=1):
    from hepfit.fitting.models import Domain, Spectrum

    model, (signal, _), (background, _) = parts(shape)
    grid = np.linspace(LOW, HIGH, 40_001)
    shares = Spectrum(model, Domain.of(LOW, HIGH)).counts([0.3, *signal, 0.7, *background], grid)
    return np.interp(np.random.default_rng(seed).random(count), np.r_[0, shares.cumsum()], grid)


def with_hepfit(shape, x, clock):
    import iminuit  # noqa: F401
    import scipy.stats  # noqa: F401

    from hepfit import fit_unbinned

    start = clock()
    fit = fit_unbinned(x, parts(shape)[0], range=(LOW, HIGH))
    found = fit.parameters["sig.yield"]
    return clock() - start, fit.valid, found.value, found.error


def with_roofit(shape, x, clock):
    import ROOT

    ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.ERROR)
    space, size = ROOT.RooWorkspace(), len(x)
    for text in f"x[{LOW},{HIGH}]", parts(shape)[1][1], parts(shape)[2][1]:
        space.factory(text)
    space["x"].setBins(10_000, "cache")
    # With RooFit's defaults, the yields of these two are off by 0.5σ and by 5σ.
    if shape == "landau_gauss":
        space["sig"].setBufferFraction(0.5)
    if shape == "relativistic_breit_wigner":
        integrator = space["sig"].specialIntegratorConfig(True).method1D()
        integrator.setLabel("RooAdaptiveGaussKronrodIntegrator1D")
    model = space.factory(f"SUM::model(n[{size / 4},0,{size}]*sig,nb[{size * 0.75},0,{size}]*bkg)")
    start = clock()
    data = ROOT.RooDataSet.from_numpy({"x": x}, [space["x"]])
    # Without the offset, it does not converge on so many events.
    result = model.fitTo(data, EvalBackend="cpu", Offset=True, Save=True, PrintLevel=-1)
    return clock() - start, result.status() == 0, space["n"].getVal(), space["n"].getError()


def timed(python, peer, shape, file, options):
    """The fastest run: its seconds, whether the fit is valid, and the signal's yield and error."""
    command = [python, __file__, shape, "--peer", peer, "--file", file, *["--cpu"] * options.cpu]
    environment = os.environ | ({"PYTHONPATH": ""} if peer == "RooFit" else {})
    runs = (subprocess.check_output(command, env=environment) for _ in range(options.repeats))
    return min(json.loads(output.splitlines()[-1]) for output in runs)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=USUAL, help="or all")
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=2)
    parser.add_argument("--root-python", help="a Python that imports ROOT")
    parser.add_argument("--cpu", action="store_true", help="the processor's time, not the clock's")
    parser.add_argument("--peer", choices=["hepfit", "RooFit"], help=argparse.SUPPRESS)
    parser.add_argument("--file", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        fitter = with_hepfit if options.peer == "hepfit" else with_roofit
        clock = time.process_time if options.cpu else time.perf_counter
        print(json.dumps(fitter(options.shapes[0], np.load(options.file), clock)))
        return

    print("shape | hepfit, s | RooFit, s | ratio | shift of the yield in σ | ratio of its errors")
    with tempfile.TemporaryDirectory() as folder:
        for shape in [*PEAKS, *BACKGROUNDS] if options.shapes == ["all"] else options.shapes:
            np.save(file := Path(folder, "events.npy"), make_events(shape, options.events))
            seconds, valid, value, error = timed(sys.executable, "hepfit", shape, file, options)
            cells = [shape, f"{seconds:.3f}" + " (invalid)" * (not valid)]
            if options.root_python:
                theirs = timed(options.root_python, "RooFit", shape, file, options)
                cells += [f"{theirs[0]:.1f}" + " (invalid)" * (not theirs[1])]
                cells += [f"{theirs[0] / seconds:.0f}", f"{(value - theirs[2]) / error:+.3f}"]
                cells += [f"{error / theirs[3]:.3f}"]
            print(" | ".join(cells), flush=True)


if __name__ == "__main__":
    main()
