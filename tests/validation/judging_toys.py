"""Toys for the overtraining test and the metrics' intervals. Prints Markdown tables."""

import sys
import warnings

import awkward as ak
import numpy as np
from scipy.special import expit, ndtr

import hepfit as hf
from hepfit.classify.splits.two_sample_test import two_sample_test

WEIGHTS = {
    "none": lambda rng, x: np.ones(len(x)),
    "exponential": lambda rng, x: rng.exponential(size=len(x)),
    "score-dependent": lambda rng, x: np.exp(0.6 * x),
    "15% negative": lambda rng, x: np.where(rng.random(len(x)) < 0.15, -1.0, 1.0),
}
TIES = {
    "none": lambda x: x,
    "pile-ups": lambda x: x.round(1).clip(-0.5, 1),
    "two values": lambda x: x > 0.8,
}


def overtraining_pvalues(weights, ties, sizes, toys, seed):
    """p-values for two samples of one weighted distribution."""
    rng, pvalues = np.random.default_rng(seed), []
    for _ in range(toys):
        x = [rng.normal(size=size) for size in sizes]
        if weights == "reweighted train":
            # Drawn from another distribution, and weighted back to that of the test sample.
            x[0] += 0.6
            w = [np.exp(-0.6 * x[0]), np.ones(sizes[1])]
        else:
            w = [WEIGHTS[weights](rng, values) for values in x]
        distinct, index = np.unique(TIES[ties](np.concatenate(x)), return_inverse=True)
        index[sizes[0] :] += len(distinct)
        sums = (np.bincount(index, np.concatenate(w) ** k, 2 * len(distinct)) for k in (1, 2))
        pvalues.append(two_sample_test(*(row.reshape(2, -1) for row in sums)).pvalue)
    return np.array(pvalues)


def overtraining(toys):
    print("| weights | entries | " + " | ".join(f"ties: {name}" for name in TIES) + " |")
    print("|---" * (2 + len(TIES)) + "|")
    for seed, weights in enumerate([*WEIGHTS, "reweighted train"]):
        for sizes in [(2000, 2000), (2000, 200)]:
            found = [overtraining_pvalues(weights, ties, sizes, toys, seed) for ties in TIES]
            rates = " | ".join(f"{100 * np.mean(pvalues <= 0.05):.1f}%" for pvalues in found)
            print(f"| {weights} | {sizes[0]} + {sizes[1]} | {rates} |", flush=True)


def jets(rng, events, correlation, weights="none", ties="none"):
    """Scores of 1 + Poisson(3) jets for each event, which they share in part; and event weights."""
    counts, shared = 1 + rng.poisson(3, events), rng.normal(size=events)
    own = np.sqrt(1 - correlation) * rng.normal(size=counts.sum())
    x = TIES[ties](np.sqrt(correlation) * np.repeat(shared, counts) + own)
    return ak.unflatten(x.astype(float), counts), WEIGHTS[weights](rng, shared)


def jet_pvalues(correlation, weights, ties, toys, seed):
    rng, pvalues = np.random.default_rng(seed), []
    with warnings.catch_warnings(action="ignore", category=hf.HepfitWarning):
        for _ in range(toys):
            (a, of_a), (b, of_b) = (jets(rng, n, correlation, weights, ties) for n in (1000, 400))
            pvalues.append(hf.overtraining(a, b, of_a, of_b).pvalue)
    return np.array(pvalues)


def events(toys):
    cases = [(0, "none", "none"), (0.3, "none", "none"), (1, "none", "none")]
    cases += [(0.5, "15% negative", "pile-ups"), (0.5, "exponential", "two values")]
    for seed, case in enumerate(cases):
        print(case, f"{np.mean(jet_pvalues(*case, toys, seed) <= 0.05):.1%}", flush=True)


def measured(actual, x, weight):
    """Each quantity's value and interval."""
    score = expit(x[:, 1])
    signal = actual == 1
    curve = hf.roc(score[signal], score[~signal], weight[signal], weight[~signal])
    matrix, scan = curve.confusion(threshold=0.7, beta=2), curve.scan()
    found = {name: (getattr(matrix, name), *ends) for name, ends in matrix.intervals.items()}
    many, losses = hf.multiclass(actual, x, weight), curve.calibration()
    found["mcc, three classes"] = many.confusion.mcc, *many.confusion.intervals["mcc"]
    errors = {name: (one.auc, one.auc_error) for name, one in many.averages.items()} | {
        "average precision": (scan.average_precision, scan.average_precision_error),
        "Brier score": (losses.brier, losses.brier_error),
    }
    return found | {name: (v, v - error, v + error) for name, (v, error) in errors.items()}


def coverage(toys):
    """Against the values of a sample of a million entries."""

    def draw(rng, size, weights):
        actual = rng.choice(3, size, p=[0.5, 0.3, 0.2])
        x = (rng.normal(size=(size, 3)) + np.eye(3)[actual] * [1, 1.5, 2]).round(1)
        return actual, x, WEIGHTS[weights](rng, 2 * ndtr(x[:, 1]))

    columns = {}
    for seed, weights in enumerate(["none", "score-dependent", "15% negative"]):
        rng = np.random.default_rng(seed)
        truth = measured(*draw(rng, 1_000_000, weights))
        found = [measured(*draw(rng, 3000, weights)) for _ in range(toys)]
        columns[weights] = {
            name: np.mean([toy[name][1] <= value <= toy[name][2] for toy in found])
            for name, (value, _, _) in truth.items()
        }
    print("| quantity | " + " | ".join(f"weights: {name}" for name in columns) + " |")
    print("|---" * (1 + len(columns)) + "|")
    for name in columns["none"]:
        print(f"| {name} | " + " | ".join(f"{100 * c[name]:.1f}%" for c in columns.values()) + " |")


if __name__ == "__main__":
    warnings.simplefilter("ignore", hf.HepfitWarning)
    {"overtraining": overtraining, "events": events, "coverage": coverage}[sys.argv[1]](
        int(sys.argv[2])
    )
