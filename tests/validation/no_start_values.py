"""How often a fit with no start values finds a clear peak on a background.

    python tests/validation/no_start_values.py [SPECTRA] [--unbinned] [--seed N]

Spectra are drawn from SciPy's distributions, not from hepfit's shapes. A fit has converged if it
is valid, puts the peak where it is, and is at least as likely as the truth.
"""

import argparse
import warnings
from collections import Counter
from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.special import voigt_profile, xlogy

import hepfit as hf

GRID = np.linspace(0, 1, 20_001)
PEAKS = {
    "gauss": lambda z, rng: stats.norm.pdf(z),
    "voigt": lambda z, rng: voigt_profile(z, 0.7, rng.uniform(0.3, 0.7)),
    "breit_wigner": lambda z, rng: stats.cauchy.pdf(z),
    "crystal_ball": lambda z, rng: stats.crystalball.pdf(z, rng.uniform(0.8, 1.6), 3),
}
BACKGROUNDS = {
    "uniform": lambda t, rng: np.ones_like(t),
    "exponential": lambda t, rng: np.exp(rng.uniform(-8, 3) * t),
    "polynomial(1)": lambda t, rng: 1 + rng.uniform(-0.9, 0.9) * (2 * t - 1),
    "chebyshev(2)": lambda t, rng: np.polynomial.chebyshev.chebval(
        2 * t - 1, [1, rng.uniform(-0.5, 0.5), rng.uniform(-0.3, 0.3)]
    ),
}


@dataclass
class Case:
    model: dict
    edges: np.ndarray
    expected: np.ndarray
    counts: np.ndarray
    mean: float
    sigma: float
    values: np.ndarray | None


def random_case(rng, peaks=tuple(PEAKS), unbinned=False):
    """30 to 200 bins; σ from 0.7 bins to 8% of the range; S/√(S+B) within 2σ from 8 to 100."""
    peak, background = rng.choice(peaks), rng.choice(list(BACKGROUNDS))
    bins = int(rng.integers(30, 201))
    mean, sigma = rng.uniform(0.15, 0.85), np.exp(rng.uniform(np.log(0.7 / bins), np.log(0.08)))
    signal, other = PEAKS[peak]((GRID - mean) / sigma, rng), BACKGROUNDS[background](GRID, rng)
    signal, other = signal / signal.sum(), other / other.sum()
    other *= 10 ** rng.uniform(2.7, 4.5 if unbinned else 6)
    near, z = np.abs(GRID - mean) < 2 * sigma, np.exp(rng.uniform(np.log(8), np.log(100)))
    signal *= (z**2 + np.sqrt(z**4 + 4 * z**2 * other[near].sum())) / 2 / signal[near].sum()
    density = signal + other
    cumulative = np.r_[0, np.cumsum(density[1:] + density[:-1]) / 2]

    scale = 10 ** rng.uniform(-9, 6)
    offset = scale * rng.choice([0, -1, 1, 1]) * 10 ** rng.uniform(-1, 6)
    unit_edges = np.linspace(0, 1, bins + 1)
    edges, expected = offset + scale * unit_edges, np.diff(np.interp(unit_edges, GRID, cumulative))
    counts, values = rng.poisson(expected), None
    if unbinned:
        draws = rng.uniform(0, cumulative[-1], counts.sum())
        values = offset + scale * np.interp(draws, cumulative, GRID)
        counts = np.histogram(values, edges)[0]
    model = {"sig": str(peak), "bkg": str(background)}
    return Case(model, edges, expected, counts, offset + scale * mean, scale * sigma, values)


def deviance(counts, expected):
    return 2 * np.sum(expected - counts + xlogy(counts, counts / expected))


def outcome(case):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", hf.HepfitWarning)
        if case.values is None:
            fit = hf.fit((case.counts, case.edges), case.model)
        else:
            fit = hf.fit_unbinned(case.values, case.model, range=case.edges[[0, -1]])
    if abs(fit.parameters["sig.mean"].value - case.mean) > case.sigma:
        return "wrong place"
    if case.values is not None:
        worse = fit.pvalue < 1e-5
    else:
        worse = fit.statistics["poisson"].chi2 > deviance(case.counts, case.expected) + 0.01
    return "worse than the truth" if worse else "converged" if fit.valid else "invalid"


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("spectra", type=int, nargs="?", default=1000)
    parser.add_argument("--unbinned", action="store_true")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    tally = Counter()
    for index in range(arguments.spectra):
        rng = np.random.default_rng([arguments.seed, index])
        case = random_case(rng, unbinned=arguments.unbinned)
        tally[case.model["sig"], result := outcome(case)] += 1
        if result != "converged":
            print(index, case.model, result, flush=True)
        if index % 100 == 99:
            print(index + 1, "done", flush=True)
    for (peak, result), count in sorted(tally.items()):
        print(f"{peak:15} {result:22} {count}")
