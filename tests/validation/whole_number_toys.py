"""Are fits to whole numbers calibrated? Each toy goes from an integer column to a fit, unstarted.

python tests/validation/whole_number_toys.py [--toys 500]
"""

import argparse
import runpy
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

import hepfit as hf
from hepfit.core.histogram import HistogramSums, bin_edges

study = runpy.run_path(str(Path(__file__).with_name("hard_fit_toys.py")))["study"]


@dataclass(frozen=True)
class Counts:
    """Without ``bins``, the fit is unbinned."""

    model: object
    draw: Callable = field(repr=False)
    truth: dict
    span: tuple
    bins: int | None = None

    def fit(self, rng):
        values = self.draw(rng, rng.poisson(5000)).astype(int)
        if self.bins is None:
            return hf.fit_unbinned(values, self.model, range=self.span)
        sums = HistogramSums(bin_edges(self.bins, self.span))
        sums.fill({"value": values}, None)
        return hf.fit(sums.freeze(), self.model)


def adc(rng, n):
    return np.rint(rng.normal(50.3, 3, n))


def pedestal(rng, n):
    return np.rint(np.where(rng.random(n) < 0.7, rng.normal(10.2, 0.8, n), rng.uniform(-9, 39, n)))


ADC, MULTIPLICITY = {"mean": 50.3, "sigma": 3}, {"mean": 20, "k": 4}
CASES = [
    *(Counts("gauss", adc, ADC, (35, 65), bins) for bins in (30, 15, 12, 100, None)),
    Counts({"a": "gauss", "b": "uniform"}, pedestal, {"a.mean": 10.2, "a.sigma": 0.8}, (0, 30), 30),
    Counts("exponential", lambda r, n: r.geometric(0.4, n) - 1, {"slope": np.log(0.6)}, (0, 20)),
    Counts("poisson", lambda rng, n: rng.poisson(2.5, n), {"mean": 2.5}, (0, 15), 15),
    Counts("poisson", lambda rng, n: rng.poisson(2.5, n), {"mean": 2.5}, (2, 15)),
    Counts(
        {"shape": "binomial", "trials": 12},
        lambda rng, n: rng.binomial(12, 0.8, n),
        {"probability": 0.8},
        (0, 13),
        13,
    ),
    Counts(
        "negative_binomial",
        lambda r, n: r.negative_binomial(4, 1 / 6, n),
        MULTIPLICITY,
        (0, 90),
        30,
    ),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--toys", type=int, default=500)
    toys = parser.parse_args().toys
    print("case | p ≤ 0.05 | largest pull mean | widths | coverage | beyond 5σ | invalid | no ndof")
    for case in CASES:
        print(f"{case} | {study(case, toys)}", flush=True)


if __name__ == "__main__":
    main()
