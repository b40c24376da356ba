"""An extended unbinned fit of a Gaussian on an exponential, with errors: hepfit and RooFit.

Each runs in a fresh process. The time is that of the first fit, from an array in memory to the
errors, after the libraries are imported. RooFit is given starts; hepfit finds its own.

    python tests/benchmarks/unbinned_fit.py --root-python /path/to/python/with/ROOT
"""

import argparse
import json
import subprocess
import sys
import time

import numpy as np

LOW, HIGH = 70.0, 110.0
NAMES = ["sig.yield", "sig.mean", "sig.sigma", "bkg.yield", "bkg.slope"]


def make_events(count):
    # RandomState gives the same numbers under every NumPy, also ROOT's.
    rng, signal = np.random.RandomState(1), count * 3 // 10
    falling = LOW - 20 * np.log1p(rng.rand(count - signal) * np.expm1((LOW - HIGH) / 20))
    return rng.permutation(np.r_[rng.normal(91, 2.5, signal), falling])


def with_hepfit(x):
    import iminuit  # noqa: F401
    import scipy.special  # noqa: F401

    from hepfit import fit_unbinned

    start = time.perf_counter()
    fit = fit_unbinned(x, {"sig": "gauss", "bkg": "exponential"}, range=(LOW, HIGH))
    seconds = time.perf_counter() - start
    assert fit.valid
    return seconds, [(fit.parameters[name].value, fit.parameters[name].error) for name in NAMES]


def with_roofit(x):
    import ROOT

    ROOT.RooMsgService.instance().setGlobalKillBelow(ROOT.RooFit.WARNING)
    mass = ROOT.RooRealVar("x", "", LOW, HIGH)
    start = time.perf_counter()
    size = len(x)
    starts = [
        (size / 4, 0, size),
        (90, 80, 100),
        (2, 0.1, 10),
        (size * 0.75, 0, size),
        (-0.04, -1, 0),
    ]
    variables = [ROOT.RooRealVar(f"p{i}", "", *numbers) for i, numbers in enumerate(starts)]
    signal, mean, sigma, background, slope = variables
    peak = ROOT.RooGaussian("peak", "", mass, mean, sigma)
    falling = ROOT.RooExponential("falling", "", mass, slope)
    model = ROOT.RooAddPdf("model", "", [peak, falling], [signal, background])
    data = ROOT.RooDataSet.from_numpy({"x": x}, [mass])
    result = model.fitTo(data, EvalBackend="cpu", Save=True, PrintLevel=-1)
    seconds = time.perf_counter() - start
    assert result.status() == 0
    return seconds, [(variable.getVal(), variable.getError()) for variable in variables]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--root-python", help="a Python that imports ROOT")
    parser.add_argument("--peer", choices=["hepfit", "RooFit"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        fitter = with_hepfit if arguments.peer == "hepfit" else with_roofit
        print(json.dumps(fitter(make_events(arguments.events))))
        return

    seconds, results = {}, {}
    for peer, python in {"hepfit": sys.executable, "RooFit": arguments.root_python}.items():
        command = [python, __file__, "--peer", peer, "--events", str(arguments.events)]
        for _ in range(arguments.repeats if python else 0):
            taken, numbers = json.loads(subprocess.check_output(command).splitlines()[-1])
            seconds[peer], results[peer] = min(taken, seconds.get(peer, np.inf)), np.array(numbers)
    for peer, taken in seconds.items():
        print(f"{peer}: {taken:.2f} s, {taken / seconds['hepfit']:.1f} times hepfit's")
    if "RooFit" in results:
        (values, errors), (their_values, their_errors) = (numbers.T for numbers in results.values())
        shift, ratio = np.abs((values - their_values) / errors).max(), errors / their_errors
        print(f"values differ by at most {shift:.3f}σ, errors by {np.abs(ratio - 1).max():.2%}")
        assert shift < 0.1
        assert np.allclose(ratio, 1, atol=0.01)


if __name__ == "__main__":
    main()
