"""Coverage of the errors of hf.residuals, and how often hf.learning_curve sees a divergence.

Run: python tests/validation/regression_toys.py [TOYS]
"""

import sys
import warnings

import numpy as np
from scipy import optimize, stats

import hepfit as hf

FIELDS = ["bias", "resolution", "median", "half_68", "core_mean", "core_sigma", "rmse", "r2"]
ACTUAL_SIGMA = 3.0


def truth(law):
    """What each estimator converges to for residuals from a scipy distribution."""
    variance = stats.truncnorm(-2, 2).var()

    def core(guess):
        mean, sigma = guess
        window = {"lb": mean - 2 * sigma, "ub": mean + 2 * sigma, "conditional": True}
        second = law.expect(lambda x: ((x - mean) / sigma) ** 2, **window)
        return law.expect(**window) - mean, second - variance

    low, median, high = law.ppf(stats.norm.cdf([-1, 0, 1]))
    mse = law.var() + law.mean() ** 2
    fitted = optimize.fsolve(core, [median, (high - low) / 2])
    values = [law.mean(), law.std(), median, (high - low) / 2, *fitted, mse**0.5]
    return np.array([*values, 1 - mse / ACTUAL_SIGMA**2])


def unweighted(law):
    return law, lambda rng, n: (law.rvs(n, random_state=rng), None)


def negative_weights(rng, n):
    return rng.normal(0.3, 1, n), np.where(rng.random(n) < 0.15, -1.0, 1.0)


def residual_dependent_weights(rng, n):
    values = rng.normal(0.8, 1.3, n)
    return values, stats.norm(0.3, 1).pdf(values) / stats.norm(0.8, 1.3).pdf(values)


CASES = {
    "Gaussian": unweighted(stats.norm(0.3, 1)),
    "heavy tails (Student, 8 dof)": unweighted(stats.t(8, 0.3)),
    "skewed (exponential ⊗ Gaussian)": unweighted(stats.exponnorm(1.0, 0, 0.7)),
    "15% negative weights": (stats.norm(0.3, 1), negative_weights),
    "weights that depend on the residual": (stats.norm(0.3, 1), residual_dependent_weights),
}


def coverage(case, entries, toys, seed):
    law, draw = CASES[case]
    rng, true = np.random.default_rng(seed), truth(law)
    covered = []
    for _ in range(toys):
        residual, weight = draw(rng, entries)
        actual = rng.normal(50, ACTUAL_SIGMA, entries)
        found = hf.residuals(actual, actual + residual, weight=weight)
        values, errors = ([getattr(found, f + end) for f in FIELDS] for end in ("", "_error"))
        covered.append(np.abs(values - true) <= errors)
    return np.mean(covered, axis=0)


def rejected(weights, toys, seed):
    rng = np.random.default_rng(seed)
    pvalues = []
    for _ in range(toys):
        sigma = rng.uniform(0.5, 2, 500)
        found = hf.residuals(
            np.arange(500), rng.normal(np.arange(500), sigma), sigma, weight=weights(rng)
        )
        pvalues.append(found.pvalue)
    return np.mean(np.array(pvalues) <= 0.05)


def divergences(slope, toys, seed):
    """60 epochs with noise of 0.01; after the 30th, validation falls behind by slope per epoch."""
    rng, epoch = np.random.default_rng(seed), np.arange(1, 61)
    train = 0.2 + np.exp(-epoch / 10)
    found = []
    with warnings.catch_warnings(action="ignore", category=hf.HepfitWarning):
        for _ in range(toys):
            validation = train + 0.03 + slope * np.maximum(epoch - 30, 0) + rng.normal(0, 0.01, 60)
            found.append(hf.learning_curve(train, validation).divergence_epoch)
    return np.array(found, dtype=float)


LOSSES = {
    "falling": lambda t: np.exp(-1.5 * t),
    "falling slowly": lambda t: np.exp(-12 * t) - 0.1 * t,
    "a power law": lambda t: 0.3 * (t + 0.02) ** -0.5,
    "level": lambda t: np.exp(-12 * t),
    "level since the last third": lambda t: np.maximum(1 - 1.5 * t, 0),
    "rising again": lambda t: np.exp(-6 * t) + 0.3 * np.maximum(t - 0.5, 0),
}


def told_to_go_on(losses, epochs, toys, seed):
    """The share of logs, with noise of 0.01, for which longer training is advised."""
    rng, loss = np.random.default_rng(seed), 0.3 + LOSSES[losses](np.arange(1, epochs + 1) / epochs)
    with warnings.catch_warnings(action="ignore", category=hf.HepfitWarning):
        curves = [hf.learning_curve(loss, rng.normal(loss, 0.01)) for _ in range(toys)]
    return np.mean([any("longer training" in text for text in one.warnings) for one in curves])


if __name__ == "__main__":
    toys = int(sys.argv[1]) if len(sys.argv) > 1 else 1000
    print("| residuals | entries |", " | ".join(FIELDS), "|\n" + "|---" * (len(FIELDS) + 2) + "|")
    for case in CASES:
        for entries in (200, 2000):
            shares = " | ".join(f"{100 * c:.0f}" for c in coverage(case, entries, toys, seed=1))
            print(f"| {case} | {entries} | {shares} |", flush=True)
    for name, weights in {
        "no weights": lambda rng: None,
        "exponential weights": lambda rng: rng.exponential(size=500),
        "15% negative weights": lambda rng: negative_weights(rng, 500)[1],
    }.items():
        print(f"p ≤ 0.05 with {name}: {rejected(weights, toys, seed=1):.1%}")
    for slope in (0, 0.003, 0.01):
        epochs = divergences(slope, toys, seed=1)
        seen = epochs[np.isfinite(epochs)]
        spread = np.percentile(seen, [16, 50, 84]) if len(seen) else ""
        print(f"slope {slope}: diverges in {len(seen) / toys:.1%}, at epoch {spread}")
    for losses in LOSSES:
        shares = [f"{told_to_go_on(losses, n, toys, seed=1):.1%} of {n}" for n in (20, 60, 300)]
        print(f"{losses}: longer training is advised for logs of so many epochs:", *shares)
