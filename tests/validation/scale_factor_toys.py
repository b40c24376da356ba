"""Are scale factors unbiased, and do their intervals cover?

python tests/validation/scale_factor_toys.py [toys] [case ...]
"""

import sys
import warnings

import boost_histogram as bh
import numpy as np

import hepfit as hf

VERTEX_MASSES = {"b": (7.0, 0.32), "c": (6.0, 0.22), "light": (2.0, 0.35)}
SHARES = {"b": 0.3, "c": 0.12, "light": 0.58}


def pair(values, passes, axis, weights=None):
    weights = np.ones(len(values)) if weights is None else weights
    return [
        bh.Histogram(axis, storage=bh.storage.Weight()).fill(values[own], weight=weights[own])
        for own in (passes, ~passes)
    ]


def generator_weights(rng, count):
    return rng.lognormal(0, 0.3, count) * np.where(rng.random(count) < 0.1, -1, 1)


def tag_and_probe(rng, efficiency, signal, background, factor=0.97):
    """A Gaussian peak on an exponential, 40% of which passes. The simulation is counted."""
    axis, counts = bh.axis.Regular(30, 60, 120), rng.poisson([signal, background, 4 * signal])
    masses = np.r_[rng.normal(91, 3, counts[0]), 60 + rng.exponential(30, counts[1])]
    chances = np.repeat([efficiency, 0.4], counts[:2])
    data = pair(masses, rng.random(len(masses)) < chances, axis)
    passes = rng.random(counts[2]) < efficiency / factor
    simulation = pair(rng.normal(91, 3, counts[2]), passes, axis, generator_weights(rng, counts[2]))
    model = {"sig": "gauss", "bkg": "exponential"}
    return hf.scale_factor(data, simulation, model=model, counted=True), efficiency, factor


def templates(rng, efficiency, jets, simulated, factor=0.92):
    """Three flavours, whose efficiencies all float."""
    axis = bh.axis.Regular(12, 0, 4)
    in_data = {"b": efficiency, "c": 0.3, "light": 0.06}
    in_simulation = {"b": efficiency / factor, "c": 0.32, "light": 0.05}

    def flavour(name, total, chances, weighted):
        count = rng.poisson(total * SHARES[name])
        masses = rng.gamma(*VERTEX_MASSES[name], count).clip(0, 3.99)
        weights = generator_weights(rng, count) if weighted else None
        return pair(masses, rng.random(count) < chances[name], axis, weights)

    parts = [flavour(name, jets, in_data, False) for name in SHARES]
    data = [sum(own[1:], own[0]) for own in zip(*parts, strict=True)]
    simulation = {name: flavour(name, simulated, in_simulation, True) for name in SHARES}
    return hf.scale_factor(data, simulation), efficiency, factor


CASES = {
    "probe_90": lambda rng: tag_and_probe(rng, 0.9, 5000, 2000),
    "probe_99": lambda rng: tag_and_probe(rng, 0.99, 20_000, 2000, factor=0.995),
    "probe_few": lambda rng: tag_and_probe(rng, 0.99, 300, 30, factor=0.995),
    "templates_70": lambda rng: templates(rng, 0.7, 20_000, 100_000),
    "templates_99": lambda rng: templates(rng, 0.99, 200_000, 600_000, factor=0.995),
    "templates_small": lambda rng: templates(rng, 0.7, 5000, 5000),
}


def study(case, toys, seed=0):
    """The share of valid toys, and the pulls and coverage of the efficiency and of the ratio."""
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore", category=hf.HepfitWarning):
        found = [CASES[case](rng) for _ in range(toys)]
    valid = [toy for toy in found if toy[0].valid]
    summary = {"valid": len(valid) / toys}
    for place, role in enumerate(("data", "ratio"), 1):
        truth, measured = found[0][place], [getattr(toy[0], role) for toy in valid]
        pulls = [(one.value - truth) / one.error for one in measured]
        covered = [one.interval[0] <= truth <= one.interval[1] for one in measured]
        summary[role] = (np.mean(pulls), np.std(pulls), np.mean(covered))
    return summary


if __name__ == "__main__":
    for case in sys.argv[2:] or CASES:
        own = study(case, int(sys.argv[1]) if sys.argv[1:] else 400)
        texts = (
            "{}: pull {:+.2f}, width {:.2f}, covered {:.0%}".format(role, *own[role])
            for role in ("data", "ratio")
        )
        print(f"{case}: {own['valid']:.0%} valid;", "; ".join(texts), flush=True)
