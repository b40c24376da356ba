"""Poisson toy fits of a peak on an exponential, with errors: hepfit and a compiled TH1::Fit loop.

Both draw their own toys from the same truth, start there, and run on one core. ROOT evaluates the
model at bin centres, its fastest way; hepfit integrates it, and also tests each toy's fit.

    python tests/benchmarks/toy_fits.py --root-python /path/to/python/with/ROOT
"""

import argparse
import json
import subprocess
import sys
import time
import warnings

import numpy as np

# For each peak: its bins on [0, 10], and the truth: its yield and shape, bkg.yield and bkg.slope.
CASES = {
    "gauss": (100, [3000, 5, 0.5, 7000, -0.25]),
    "double_crystal_ball": (60, [3000, 5, 0.5, 1.2, 4, 1.5, 5, 2000, -0.25]),
}

# Each is a density in z = (x - mean)/sigma, normalised over the range.
PEAKS = {
    "gauss": """
double peak(double z, const double *) { return std::exp(-0.5 * z * z) / 2.5066282746310002; }
void limit(TF1 &) {}
""",
    "double_crystal_ball": """
double side(double z, double alpha, double n) {
    if (z < alpha) return std::exp(-0.5 * z * z);
    return std::exp(-0.5 * alpha * alpha - n * std::log1p(alpha / n * (z - alpha)));
}
double area(double end, double alpha, double n) {
    const double u = std::log1p(alpha / n * std::max(end - alpha, 0.0));
    return 1.2533141373155001 * std::erf(std::min(end, alpha) / std::sqrt(2.0))
           + n / alpha * std::exp(-0.5 * alpha * alpha) * std::expm1((1 - n) * u) / (1 - n);
}
double peak(double z, const double *p) {
    static double last[6], norm;
    if (!std::equal(last, last + 6, p + 1)) {
        std::copy(p + 1, p + 7, last);
        norm = area(p[1] / p[2], p[3], p[4]) + area((10 - p[1]) / p[2], p[5], p[6]);
    }
    return (z < 0 ? side(-z, p[3], p[4]) : side(z, p[5], p[6])) / norm;
}
void limit(TF1 &model) {
    for (int i : {3, 5}) model.SetParLimits(i, 0.01, 10), model.SetParLimits(i + 1, 0.1, 200);
}
""",
}

LOOP = """
double spectrum(const double *x, const double *p) {
    const double yield = p[SIZE - 2], slope = p[SIZE - 1];
    return 10.0 / BINS * (p[0] * peak((x[0] - p[1]) / p[2], p) / p[2]
                          + yield * slope * std::exp(slope * x[0]) / std::expm1(10 * slope));
}

std::vector<double> fit_toys(int toys, const double *truth) {
    TH1D histogram("toy", "", BINS, 0, 10);
    TF1 model("model", spectrum, 0, 10, SIZE);
    limit(model);
    TRandom3 random(1);
    std::vector<double> results;
    for (int toy = 0; toy < toys; ++toy) {
        for (int bin = 1; bin <= BINS; ++bin) {
            const double x = histogram.GetBinCenter(bin);
            histogram.SetBinContent(bin, random.Poisson(spectrum(&x, truth)));
        }
        model.SetParameters(truth);
        if (histogram.Fit(&model, "LQNB") != 0) continue;
        for (int i = 0; i < SIZE; ++i) results.push_back(model.GetParameter(i));
        for (int i = 0; i < SIZE; ++i) results.push_back(model.GetParError(i));
    }
    return results;
}
"""


def hepfit_fitter(peak):
    import hepfit as hf
    from hepfit.fitting.models import Domain, Spectrum

    warnings.simplefilter("ignore", hf.HepfitWarning)
    (bins, truth), model = CASES[peak], {"sig": peak, "bkg": "exponential"}
    edges = np.linspace(0, 10, bins + 1)
    expected = Spectrum(model, Domain.of(0, 10)).counts(truth, edges)
    fit = hf.fit((expected, edges, expected), model)

    def run(toys):
        study = hf.toys(fit, toys, seed=1)
        return np.transpose([*study.values.values(), *study.errors.values()])

    return run


def root_fitter(peak):
    import ROOT

    bins, truth = CASES[peak]
    sizes = f"#pragma cling optimize(3)\nconst int BINS = {bins}, SIZE = {len(truth)};"
    ROOT.gInterpreter.Declare(sizes + PEAKS[peak] + LOOP)
    ROOT.gErrorIgnoreLevel = ROOT.kFatal
    start = np.array(truth, dtype=float)
    return lambda toys: np.array(ROOT.fit_toys(toys, start)).reshape(-1, 2 * len(truth))


def measure(run, truth, toys, repeats):
    """The time, the number of valid fits, and the peak's yield, mean and sigma in each."""
    run(10)
    times = []
    for _ in range(repeats):
        start = time.process_time()
        table = run(toys)
        times.append(time.process_time() - start)
    return min(times), len(table), table[:, :3].tolist(), table[:, len(truth) :][:, :3].tolist()


def compare(peak, root_python):
    from scipy import stats

    results = {}
    for peer, python in {"hepfit": sys.executable, "TH1::Fit": root_python}.items():
        if python:
            command = [python, __file__, *sys.argv[1:], "--peer", peer, "--peak", peak]
            output = subprocess.check_output(command)
            seconds, valid, values, errors = results[peer] = json.loads(output.splitlines()[-1])
            widths = (np.subtract(values, CASES[peak][1][:3]) / errors).std(0)
            print(
                f"{peak}, {peer}: {seconds:.3f} s, {seconds / results['hepfit'][0]:.1f} times "
                f"hepfit's; {valid} valid fits; pull widths {min(widths):.2f} to {max(widths):.2f}"
            )
    if "TH1::Fit" in results:
        (*_, ours, our_errors), (*_, theirs, their_errors) = results.values()
        ratio = np.median(our_errors, axis=0) / np.median(their_errors, axis=0)
        print(f"median errors differ by at most {np.abs(ratio - 1).max():.2%}")
        # With tails, MIGRAD's own estimate of the errors is rough, and TH1::Fit runs no HESSE.
        assert peak != "gauss" or np.allclose(ratio, 1, atol=0.02)
        assert stats.ks_2samp(ours, theirs).pvalue.min() > 1e-4


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toys", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--peak", choices=CASES, help="by default each in turn")
    parser.add_argument("--root-python", help="a Python that imports ROOT")
    parser.add_argument("--peer", choices=["hepfit", "TH1::Fit"], help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.peer:
        run = (hepfit_fitter if arguments.peer == "hepfit" else root_fitter)(arguments.peak)
        truth = CASES[arguments.peak][1]
        print(json.dumps(measure(run, truth, arguments.toys, arguments.repeats)))
        return
    for peak in [arguments.peak] if arguments.peak else CASES:
        compare(peak, arguments.root_python)


if __name__ == "__main__":
    main()
