"""What one waits for without files: starting hepfit, and a ROC curve of scores in memory.

    python tests/benchmarks/waiting.py

Each time is the best of three, after one run to warm up.
"""

import os
import subprocess
import sys
import timeit
from functools import partial

import numpy as np
from sklearn.metrics import auc, roc_curve

import hepfit as hf

SCORES = 10_000_000


def best(function):
    function()
    return min(timeit.repeat(function, number=1, repeat=3))


def main():
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    starts = {"hepfit --help": ["-m", "hepfit", "--help"], "import hepfit": ["-c", "import hepfit"]}
    for title, words in starts.items():
        print(f"{title}: {best(partial(subprocess.check_output, [sys.executable, *words])):.3f} s")

    rng = np.random.default_rng(1)
    is_signal = rng.random(SCORES) < 0.3
    score = 1 / (1 + np.exp(-2 * rng.normal(3 * is_signal - 1.5)))
    weight = rng.uniform(0.5, 1.5, SCORES)
    by_class = [array[chosen] for array in (score, weight) for chosen in (is_signal, ~is_signal)]

    def ours():
        return hf.roc(*by_class).auc

    def theirs():
        return auc(*roc_curve(is_signal, score, sample_weight=weight)[:2])

    ours_takes, theirs_takes = best(ours), best(theirs)
    print(f"hf.roc: {ours_takes:.3f} s")
    print(f"scikit-learn: {theirs_takes:.2f} s, {theirs_takes / ours_takes:.1f} times hepfit's")
    print(f"the AUCs differ by {abs(ours() - theirs()):.1e}")


if __name__ == "__main__":
    main()
