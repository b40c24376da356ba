"""How often spectra without a signal get a small p-value: the share should equal the p-value.

python tests/validation/significance_toys.py TOYS [CASE ...]
"""

import sys
import time
import warnings

import numpy as np
from scipy import stats

import hepfit as hf

SIGMA = {"sig.sigma": {"value": 1.5, "fixed": True}}
PLACE = SIGMA | {"sig.mean": {"value": 120, "fixed": True}}
WEIGHTS = {
    "mixed signs": lambda rng, x: rng.choice([1.0, -1.0], len(x), p=[0.85, 0.15]),
    "rising": lambda rng, x: rng.exponential(np.exp((x - 100) / 25)),
}
# The mean number of events, the settings, whether it is binned, the weights, and the peak.
CASES = {
    "fixed": (5000, PLACE, True, None, "gauss"),
    "position": (5000, SIGMA, True, None, "gauss"),
    "width": (5000, {}, True, None, "gauss"),
    "tails": (5000, {}, True, None, "crystal_ball"),
    "signs": (5000, SIGMA, True, "mixed signs", "gauss"),
    "weights": (5000, SIGMA, True, "rising", "gauss"),
    "events": (2000, SIGMA, False, None, "gauss"),
    "events-width": (2000, {}, False, None, "gauss"),
    "events-weights": (2000, SIGMA, False, "rising", "gauss"),
    "few-fixed": (30, PLACE, True, None, "gauss"),
    "few": (30, SIGMA, True, None, "gauss"),
    "few-weights": (100, SIGMA, True, "rising", "gauss"),
    "few-events": (30, SIGMA, False, None, "gauss"),
}


def empty_fit(case, rng):
    mean, parameters, binned, weights, peak = CASES[case]
    x = stats.truncexpon.rvs(2, 100, 30, size=rng.poisson(mean), random_state=rng)
    weight = WEIGHTS[weights](rng, x) if weights else np.ones(len(x))
    model = {"sig": peak, "bkg": "exponential"}
    options = {
        "parameters": parameters,
        "significance": {"of": "sig", "seed": int(rng.integers(1e9))},
    }
    if not binned:
        return hf.fit_unbinned(x, model, (100, 160), weight=weight, **options)
    sums = [np.histogram(x, 60, (100, 160), weights=weight**power) for power in (1, 2)]
    return hf.fit((*sums[0], sums[1][0]), model, **options)


def main(toys, *cases):
    warnings.simplefilter("ignore", hf.HepfitWarning)
    print("case: global p ≤ 0.01, 0.05, 0.2, 0.5; uniformity p; local p ≤ 0.05; undefined; CPU s")
    for case in cases or CASES:
        rng, start = np.random.default_rng(1), time.process_time()
        tests = [empty_fit(case, rng).significance for _ in range(int(toys))]
        local, overall = np.array([(test.pvalue, test.global_pvalue) for test in tests]).T
        shares = ", ".join(f"{np.mean(overall <= p):.3f}" for p in (0.01, 0.05, 0.2, 0.5))
        uniform = stats.kstest(overall, "uniform", nan_policy="omit").pvalue
        print(
            f"{case}: {shares}; {uniform:.2g}; {np.mean(local <= 0.05):.3f}; "
            f"{np.isnan(overall).sum()}; {(time.process_time() - start) / len(tests):.2f}",
            flush=True,
        )


if __name__ == "__main__":
    main(*sys.argv[1:])
