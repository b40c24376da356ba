"""How often the 68% intervals of a classifier hold the analytic truth.

Two Gaussian scores per entry; the working point is at 70% signal efficiency. A weight exp(k·z) on a
unit Gaussian z shifts its mean by k, and a random sign changes nothing: the truth stays analytic.
"""

import sys
import warnings

import numpy as np
from scipy.special import ndtr, ndtri

import hepfit as hf
from hepfit.classify.roc.paired import Lookup, PairedSums, compare
from hepfit.classify.roc.score_result import ScoreResult
from hepfit.classify.scores.score_sums import ScoreSums
from hepfit.classify.scores.working_points import Target

SEPARATION = {"old": 2.6, "new": 2.8}
TARGETS = {
    "e": Target(kind="efficiency", value=0.7, of="s"),
    "m": Target(kind="mistag", value=0.02, of="b"),
    "t": Target(kind="threshold", value=2.0),
}
CASES = {
    "2k against 100k, ρ = 0.9": {"entries": (2000, 100_000)},
    "weights that depend on the score": {"tilt": 0.5},
    "15% negative weights": {"negative": 0.15},
    "ρ = 0": {"correlation": 0.0},
    "ρ = 0.9": {},
    "ρ = 0.99": {"correlation": 0.99},
}


def toy(rng, entries=(5000, 20_000), correlation=0.9, tilt=0.0, negative=0.0):
    """Whether each interval holds the truth."""
    columns, weights = {}, {}
    for name, count in zip("sb", entries, strict=True):
        z = rng.normal(-tilt, 1, count)
        other = correlation * z + np.sqrt(1 - correlation**2) * rng.normal(size=count)
        signal = name == "s"
        columns[name] = {
            "new": z + signal * SEPARATION["new"],
            "old": other + signal * SEPARATION["old"],
        }
        weights[name] = np.exp(tilt * z) * np.where(rng.random(count) < negative, -1, 1)
    scores = {}
    for score in SEPARATION:
        sums = {name: ScoreSums(thresholds=[2.0]) for name in "sb"}
        for name in sums:
            sums[name].fill({"score": columns[name][score]}, weights[name])
        scores[score] = ScoreResult.of(sums, "s", TARGETS, range=(0, 1))
    paired = {}
    for name in "sb":
        paired[name] = PairedSums({key: Lookup.of(scores[key], name) for key in scores}, "old")
        paired[name].fill(columns[name], weights[name])
    found = compare("new", "old", scores, paired)

    mistag = {key: ndtr(ndtri(0.7) - gap) for key, gap in SEPARATION.items()}
    auc = {key: ndtr(gap / np.sqrt(2)) for key, gap in SEPARATION.items()}
    points, curve = found.working_points, found.roc["b"]
    ratio, difference = points["e"].classes["b"].ratio, curve.comparison

    def within(interval, value):
        return interval[0] <= value <= interval[1]

    return {
        "efficiency, fixed cut": within(
            points["t"].efficiency_interval, ndtr(SEPARATION["new"] - 2)
        ),
        "efficiency, fixed mistag": within(
            points["m"].efficiency_interval, ndtr(SEPARATION["new"] + ndtri(0.02))
        ),
        "rejection": within(points["e"].rejection_interval, 1 / mistag["new"]),
        "AUC": abs(curve.auc - auc["new"]) <= curve.auc_error,
        "rejection ratio": abs(ratio.value - mistag["old"] / mistag["new"]) <= ratio.error,
        "AUC difference": abs(difference.auc_difference - auc["new"] + auc["old"])
        <= difference.auc_difference_error,
    }


def coverage(toys, seed, **case):
    rng = np.random.default_rng(seed)
    outcomes = [toy(rng, **case) for _ in range(toys)]
    return {key: np.mean([outcome[key] for outcome in outcomes]) for key in outcomes[0]}


# Beside 20,000 entries of weight 1: how many heavy ones, their weight, and their scores' shift.
HEAVY = [(100, 200, 0), (100, 2000, 0), (10, 200, 0), (2, 1000, 0), (1000, 20, 0), (100, 200, -0.5)]


def heavy_coverage(toys, seed, count, weight, shift, tail=0.005):
    """At a cut that a ``tail`` of the light entries passes or fails, and in a confusion matrix."""
    rng, weights = np.random.default_rng(seed), np.r_[np.ones(20_000), np.full(count, weight)]
    cut, found = -ndtri(tail), []
    truth = (20_000 * tail + count * weight * ndtr(shift - cut)) / weights.sum()
    for _ in range(toys):
        score = np.r_[rng.normal(size=20_000), rng.normal(shift, 1, count)]
        with warnings.catch_warnings(action="ignore", category=hf.HepfitWarning):
            curve = hf.roc([2.0, 3.0], score, None, weights)
            mirrored = hf.roc(-score, [0.0, 1.0], weights).at(threshold=-cut).efficiency_interval
            specificity = curve.confusion(threshold=cut).intervals["specificity"]
            low, high = curve.at(threshold=cut).rejection_interval
        found.append(
            [low <= 1 / truth <= high, *(a <= 1 - truth <= b for a, b in (mirrored, specificity))]
        )
    return dict(zip(["rejection", "efficiency", "specificity"], np.mean(found, 0), strict=True))


if __name__ == "__main__" and sys.argv[2:] == ["heavy"]:
    for index, case in enumerate(HEAVY):
        for tail in (0.05, 0.005, 0.0005):
            shares = heavy_coverage(int(sys.argv[1]), index, *case, tail)
            print(case, tail, *(f"{key} {share:.1%}" for key, share in shares.items()), flush=True)
elif __name__ == "__main__":
    for index, (title, case) in enumerate(CASES.items()):
        shares = coverage(int(sys.argv[1]) if sys.argv[1:] else 2000, index, **case)
        if not index:
            print("| case |", " | ".join(shares), "|\n" + "|---" * (len(shares) + 1) + "|")
        print(
            "|",
            title,
            "|",
            " | ".join(f"{share:.1%}" for share in shares.values()),
            "|",
            flush=True,
        )
