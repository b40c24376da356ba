"""Poisson toy fits of 100 bins and 5 parameters, with errors: hepfit and a compiled TH1::Fit loop.

Both draw their own toys from the same truth, start there, and run on one core. ROOT evaluates the
model at bin centres, its fastest way; hepfit integrates it, and also tests each toy's fit.

    python tests/benchmarks/toy_fits.py --root-python /path/to/python/with/ROOT
"""

import argparse
import json
import subprocess
import sys
import time

import numpy as np

# sig.yield, sig.mean, sig.sigma, bkg.yield, bkg.slope, on [0, 10].
TRUTH = np.array([3000, 5, 0.5, 7000, -0.25])

LOOP = """
double spectrum(const double *x, const double *p) {
    const double z = (x[0] - p[1]) / p[2];
    return 0.1 * (p[0] * std::exp(-0.5 * z * z) / (2.5066282746310002 * p[2])
                  + p[3] * p[4] * std::exp(p[4] * x[0]) / std::expm1(10 * p[4]));
}

std::vector<double> fit_toys(int toys, const double *truth) {
    TH1D histogram("toy", "", 100, 0, 10);
    TF1 model("model", spectrum, 0, 10, 5);
    TRandom3 random(1);
    std::vector<double> results;
    for (int toy = 0; toy < toys; ++toy) {
        for (int bin = 1; bin <= 100; ++bin) {
            const double x = histogram.GetBinCenter(bin);
            histogram.SetBinContent(bin, random.Poisson(spectrum(&x, truth)));
        }
        model.SetParameters(truth);
        if (histogram.Fit(&model, "LQN") != 0) continue;
        for (int i = 0; i < 5; ++i) results.push_back(model.GetParameter(i));
        for (int i = 0; i < 5; ++i) results.push_back(model.GetParError(i));
    }
    return results;
}
"""


def hepfit_fitter():
    from scipy.special import ndtr

    import hepfit as hf

    edges = np.linspace(0, 10, 101)
    peak, falling = np.diff(ndtr((edges - TRUTH[1]) / TRUTH[2])), np.diff(np.exp(TRUTH[4] * edges))
    expected = TRUTH[0] * peak + TRUTH[3] * falling / falling.sum()
    fit = hf.fit((expected, edges, expected), {"sig": "gauss", "bkg": "exponential"})

    def run(toys):
        study = hf.toys(fit, toys, seed=1)
        return np.transpose([*study.values.values(), *study.errors.values()])

    return run


def root_fitter():
    import ROOT

    ROOT.gInterpreter.Declare("#pragma cling optimize(3)\n" + LOOP)
    return lambda toys: np.array(ROOT.fit_toys(toys, TRUTH)).reshape(-1, 10)


def measure(run, toys, repeats):
    run(10)
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        table = run(toys)
        times.append(time.perf_counter() - start)
    pulls = (table[:, :5] - TRUTH) / table[:, 5:]
    return min(times), len(table), table[:, 5:].mean(0).tolist(), pulls.std(0).tolist()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toys", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--root-python", help="a Python that imports ROOT")
    parser.add_argument("--peer", choices=["hepfit", "TH1::Fit"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        run = hepfit_fitter() if arguments.peer == "hepfit" else root_fitter()
        print(json.dumps(measure(run, arguments.toys, arguments.repeats)))
        return

    results = {}
    for peer, python in {"hepfit": sys.executable, "TH1::Fit": arguments.root_python}.items():
        if python:
            output = subprocess.check_output([python, __file__, *sys.argv[1:], "--peer", peer])
            seconds, valid, _, widths = results[peer] = json.loads(output.splitlines()[-1])
            print(
                f"{peer}: {seconds:.3f} s, {seconds / results['hepfit'][0]:.1f} times hepfit's; "
                f"{valid} valid fits; pull widths {min(widths):.2f} to {max(widths):.2f}"
            )
    if "TH1::Fit" in results:
        ratio = np.divide(results["hepfit"][2], results["TH1::Fit"][2])
        print(f"mean errors differ by at most {np.abs(ratio - 1).max():.2%}")
        assert np.allclose(ratio, 1, atol=0.02)


if __name__ == "__main__":
    main()
