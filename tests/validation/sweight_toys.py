"""The pulls of a lifetime that is fitted to sWeighted events: they should have unit width.

python tests/validation/sweight_toys.py TOYS [CASE ...]
"""

import sys
import warnings

import numpy as np
from roofit_chains import candidates

import hepfit as hf

MODEL = {"sig": "gauss", "bkg": "exponential"}
# Signal and background events, the range of masses, whether the fits are binned, and weighted.
CASES = {
    "events": (1000, 2000, (5, 5.6), False, False),
    "binned": (1000, 2000, (5, 5.6), True, False),
    "weighted": (1000, 2000, (5, 5.6), False, True),
    "weak": (500, 10_000, (5, 5.6), True, False),
    "narrow-sidebands": (2000, 10_000, (5.2, 5.36), True, False),
}


def fitted(x, weight, model, span, binned, **options):
    if not binned:
        return hf.fit_unbinned(x, model, span, weight=weight, **options)
    sums = [np.histogram(x, 40, span, weights=weight**power) for power in (1, 2)]
    return hf.fit((*sums[0], sums[1][0]), model, **options)


def pulls(case, seed):
    """With the fit's own error, and with the shifts under the sWeights' variations added."""
    signal, background, span, binned, weighted = CASES[case]
    mass, time = candidates(seed, signal, background)
    own = np.random.default_rng([seed, 1]).normal(1, 0.7 * weighted, len(mass))
    peak = fitted(mass, own, MODEL, span, binned)
    if not peak.valid:
        return np.nan, np.nan
    weights = [peak.sweights(mass), *peak.sweight_variations(mass).values()]
    fits = [fitted(time, own * one["sig"], "exponential", (0, 10), binned) for one in weights]
    if not all(fit.valid for fit in fits):
        return np.nan, np.nan
    slope, *varied = (fit.parameters["slope"] for fit in fits)
    total = np.linalg.norm([slope.error, *(one.value - slope.value for one in varied)])
    return (slope.value + 1 / 1.5) / np.array([slope.error, total])


def main(toys, *cases):
    warnings.simplefilter("ignore", hf.HepfitWarning)
    print("case: the pulls' mean and width; the same with the variations; failed")
    for case in cases or CASES:
        found = np.array([pulls(case, seed) for seed in range(int(toys))])
        texts = [f"{np.nanmean(own):.2f}, {np.nanstd(own):.2f}" for own in found.T]
        print(f"{case}: {'; '.join(texts)}; {np.isnan(found[:, 0]).sum()}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
