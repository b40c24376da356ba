"""The errors of flat curves, their ratios and sculpting, and a stack's p-value, against toys.

Each bin of the variable is one toy, so a run of a classifier gives 200 of them.

Run: python tests/validation/tagging_toys.py [RUNS]
"""

import sys
import warnings

import numpy as np
from scipy import stats

import hepfit as hf
from hepfit.classify.tagging.sculpting import Sculpted
from hepfit.classify.tagging.stack_result import Stack, StackPart
from hepfit.core.histogram import Histogram

BINS = 200
SEPARATION = {"old": 2.5, "new": 2.8}
WEIGHTS = {
    "none": lambda rng, noise: np.ones(len(noise)),
    "spread": lambda rng, noise: rng.lognormal(0, 0.5, len(noise)),
    "15% negative": lambda rng, noise: np.where(rng.random(len(noise)) < 0.15, -1.0, 1.0),
}
POINTS = {"efficiency": {"efficiency": 0.7}, "rejection": {"mistag": 0.01}}


def flat_curves(rng, n_signal, n_background, weights, correlation, bins=BINS):
    signal = np.tile(np.arange(n_signal + n_background) < n_signal, bins)
    noise = rng.normal(size=len(signal))
    other = correlation * noise + np.sqrt(1 - correlation**2) * rng.normal(size=len(signal))
    jets = {
        "toy": np.repeat(np.arange(bins), n_signal + n_background),
        "signal": signal,
        "old": noise + SEPARATION["old"] * signal,
        "new": other + SEPARATION["new"] * signal,
        "w": WEIGHTS[weights](rng, noise),
    }
    entry = {
        "sample": "jets",
        "classes": {"s": "signal", "b": "!signal"},
        "signal": "s",
        "scores": {"old": "old", "new": "new"},
        "reference": "old",
        "working_points": POINTS,
        "against": {"toy": {"value": "toy", "bins": bins, "range": [0, bins]}},
    }
    config = {"samples": {"jets": {"files": jets, "weight": "w"}}, "classifiers": {"toys": entry}}
    with warnings.catch_warnings(action="ignore"):
        return hf.run(config, workers=1).classifiers["toys"].against["toy"].flat["new"]


def summary(found, point):
    """The error over the scatter, the same without the threshold, coverage, and the ratio's."""
    rates = [run[point].classes["b" if point == "efficiency" else "s"] for run in found]
    value, error, low, high, ratio, ratio_error, w2, total = np.hstack(
        [
            [
                r.efficiency,
                r.error,
                *r.interval,
                r.efficiency_ratio,
                r.efficiency_ratio_error,
                *r.total[::-1],
            ]
            for r in rates
        ]
    )
    truth = (
        stats.norm.sf(SEPARATION["new"] + stats.norm.isf(0.7))
        if point == "efficiency"
        else stats.norm.sf(stats.norm.isf(0.01) - SEPARATION["new"])
    )
    return {
        "error": np.sqrt(np.mean(error**2)) / value.std(),
        "binomial": np.sqrt(np.mean(value * (1 - value) * w2 / total**2)) / value.std(),
        "coverage": np.mean((low <= truth) & (truth <= high)),
        "ratio": np.sqrt(np.nanmean(ratio_error**2)) / np.nanstd(ratio),
    }


def stack_rejections(rng, per_bin, simulated, weighted, lumi, toys):
    """The share of toys with p ≤ 0.05, with ``simulated`` times as many entries as the data."""
    edges = np.linspace(0, 4, 31)
    pvalues = []
    for _ in range(toys):
        data = np.histogram(rng.exponential(size=rng.poisson(30 * per_bin)), edges)[0]
        x = rng.exponential(size=rng.poisson(30 * per_bin * simulated))
        weight = np.full(len(x), 1 / simulated)
        if weighted:
            weight *= np.where(rng.random(len(x)) < 0.15, -1, 1) / 0.7
        sumw, sumw2 = (np.histogram(x, edges, weights=weight**power)[0] for power in (1, 2))
        part = StackPart(label="", histogram=Histogram(edges=edges, values=sumw, variances=sumw2))
        observed = Histogram(edges=edges, values=data, variances=data)
        pvalues.append(Stack.of(observed, {"all": part}, {"all": part.histogram}, not lumi).pvalue)
    return np.mean(np.array(pvalues) <= 0.05)


def sculpted(rng, tilt, toys):
    """Jensen-Shannon distances, their errors and chance levels, for 20 bins and 2,000 passing."""
    x = np.linspace(-1, 1, 20)
    found = []
    for _ in range(toys):
        before = rng.poisson(1000 * np.exp(-x) / np.exp(-x).mean())
        after = rng.binomial(before, 0.1 * np.exp(tilt * x))
        own = Sculpted.of(np.array([before, before], float), np.array([after, after], float))
        found.append((own.distance, own.distance_error, own.distance_by_chance))
    return np.transpose(found)


def main(runs):
    rng = np.random.default_rng(11)
    print("signal, background, weights, ρ | flat | error | binomial | coverage | ratio's error")
    for case in [
        (1000, 10000, "none", 0.9),
        (5000, 1000, "none", 0.9),
        (300, 3000, "none", 0.0),
        (1000, 4000, "spread", 0.99),
        (1000, 4000, "15% negative", 0.9),
    ]:
        found = [flat_curves(rng, *case) for _ in range(runs)]
        for point in POINTS:
            figures = " | ".join(f"{value:.2f}" for value in summary(found, point).values())
            print(f"{case} | {point} | {figures}", flush=True)
    print("\ndata per bin, simulated per data, negative weights | p ≤ 0.05: to lumi | to data")
    for case in [(2, 10, False), (20, 10, False), (20, 0.5, False), (20, 3, True), (200, 1, True)]:
        shares = [stack_rejections(rng, *case, lumi, 400 * runs) for lumi in (1.0, None)]
        print(f"{case} | {shares[0]:.1%} | {shares[1]:.1%}", flush=True)
    distance, _, chance = sculpted(rng, 0, 400 * runs)
    print(f"\nno sculpting: by chance / RMS = {chance.mean() / np.sqrt(np.mean(distance**2)):.2f}")
    distance, error, _ = sculpted(rng, 0.7, 400 * runs)
    print(f"sculpting: error / scatter = {error.mean() / distance.std():.2f}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 3)
