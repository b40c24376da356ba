"""Is a stack's χ² calibrated when each toy's data draw their own energy scale and rate?

python tests/validation/varied_stack_toys.py [toys]
"""

import sys

import numpy as np

import hepfit as hf

VARIATIONS = {
    "scale_up": {"define": {"x": "x * 1.03"}},
    "scale_down": {"define": {"x": "x * 0.97"}},
    "rate": {"weight": "1.05"},
}


def pvalues(toys, normalise, variations=VARIATIONS, seed=0):
    """4,000 events of data against 40,000 simulated ones, in ten bins."""
    rng, samples, stacks = np.random.default_rng(seed), {}, {}
    for toy in range(toys):
        data = rng.gamma(3, size=rng.poisson(4000 * rng.normal(1, 0.05))) * rng.normal(1, 0.03)
        samples[f"data{toy}"] = {"files": {"x": data}}
        samples[f"mc{toy}"] = {
            "files": {"x": rng.gamma(3, size=rng.poisson(40_000))},
            "variations": variations,
            "cross_section": 4,
            "sum_of_weights": 40_000,
        }
        entry = {"data": f"data{toy}", "simulation": f"mc{toy}", "lumi": 1, "normalise": normalise}
        stacks[f"s{toy}"] = entry | {"value": "x", "bins": 10, "range": [0.5, 8]}
    return [one.pvalue for one in hf.run({"samples": samples, "stacks": stacks}).stacks.values()]


if __name__ == "__main__":
    batches = range((int(sys.argv[1]) if sys.argv[1:] else 1000) // 100)
    for normalise, variations in (("lumi", VARIATIONS), ("data", VARIATIONS), ("lumi", {})):
        found = np.array([pvalues(100, normalise, variations, seed) for seed in batches])
        print(
            f"to {normalise}, {len(variations)} variations: {np.mean(found <= 0.05):.1%} rejected"
        )
