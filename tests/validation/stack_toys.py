"""How often does the χ² of data against a stack reject the truth, when samples are few and heavy?

python tests/validation/stack_toys.py [toys]
"""

import runpy
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import stats

from hepfit.classify.tagging.stack_chi2 import chi2_test
from hepfit.classify.tagging.stack_result import summed
from hepfit.core.histogram import Histogram


class Case(NamedTuple):
    """A light sample with ten times the data's entries, and a heavy one with ``events``."""

    events: float
    bins: int = 20
    light: float = 5000
    heavy: float = 1000
    shape: tuple[float, float] = (1, 2)
    weights: str = "equal"
    one_histogram: bool = False
    to_data: bool = False
    # The relative size of a tilt of the simulation, which the test is told about.
    systematic: float = 0.0
    # How far the data's light part is shifted from the simulation's.
    mistake: float = 0.0

    def rejected(self, toys, seed=0):
        rng, edges = np.random.default_rng(seed), np.linspace(0, 1, self.bins + 1)
        light = self.light * np.diff(stats.beta.cdf(edges, 2, 2))
        heavy = self.heavy * np.diff(stats.beta.cdf(edges, *self.shape))
        true = self.light * np.diff(stats.beta.cdf(edges, 2 + self.mistake, 2)) + heavy
        tilt = self.systematic * light * np.linspace(-0.5, 1.5, self.bins)
        pvalues = []
        for _ in range(toys):
            data = rng.poisson(true + rng.normal() * tilt)
            sums = [
                self._sample(rng, light, 0.1),
                self._sample(rng, heavy, self.heavy / self.events),
            ]
            sums = np.sum(sums, axis=0, keepdims=True) if self.one_histogram else np.array(sums)
            scale = data.sum() / sums[:, 0].sum() if self.to_data else 1
            samples = [
                Histogram(edges=edges, values=scale * sumw, variances=scale**2 * sumw2)
                for sumw, sumw2 in sums
            ]
            covariance = np.outer(tilt, tilt) if self.systematic else None
            observed = Histogram(edges=edges, values=data, variances=data)
            pvalues.append(stats.chi2.sf(*chi2_test(observed, samples, covariance, self.to_data)))
        return np.mean(np.array(pvalues)[~np.isnan(pvalues)] <= 0.05)

    def _sample(self, rng, expected, weight):
        cells = np.repeat(np.arange(self.bins), rng.poisson(expected / weight))
        weights = np.full(len(cells), weight)
        if self.weights == "exponential":
            weights *= rng.exponential(size=len(cells))
        elif self.weights == "15% negative":
            weights *= np.where(rng.random(len(cells)) < 0.15, -1, 1) / 0.7
        return [np.bincount(cells, weights**power, self.bins) for power in (1, 2)]


class JetCase(NamedTuple):
    """Several jets an event, in the data and in a simulation of twice its size."""

    events: float = 2000
    likeness: float = 0.0
    bins: int = 20
    weighted: bool = False
    to_data: bool = False

    def rejected(self, toys, seed=0):
        jets = runpy.run_path(str(Path(__file__).with_name("hard_fit_toys.py")))["jets"]
        rng, edges, pvalues = np.random.default_rng(seed), np.linspace(0, 1, self.bins + 1), []
        for _ in range(toys):
            data = jets(rng, self.events, self.likeness, edges)
            sample = jets(rng, 2 * self.events, self.likeness, edges, self.weighted)
            scale = data.values.sum() / sample.values.sum() if self.to_data else 0.5
            scaled = summed(data, [sample], [scale])
            pvalues.append(stats.chi2.sf(*chi2_test(data, [scaled], None, self.to_data)))
        return np.mean(np.array(pvalues) <= 0.05)


CASES = [
    *(JetCase(likeness=likeness) for likeness in (0, 0.8, 1)),
    JetCase(200, 0.8),
    JetCase(likeness=0.8, bins=200),
    JetCase(likeness=0.8, weighted=True, to_data=True),
    *(Case(events) for events in (5, 20, 50, 200)),
    Case(20, bins=40, shape=(1, 1)),
    Case(20, shape=(1, 10)),
    Case(20, shape=(50, 50)),
    Case(10, heavy=200),
    Case(40, light=50_000, heavy=10_000),
    Case(10, bins=30, light=100, heavy=30),
    Case(20, to_data=True),
    Case(50, to_data=True),
    Case(20, systematic=0.2),
    Case(200, systematic=0.2, to_data=True),
    Case(40, light=1000, weights="exponential"),
    Case(40, light=1000, weights="15% negative"),
    Case(20, one_histogram=True),
    Case(50, one_histogram=True),
    Case(20, mistake=0.5),
    Case(200, mistake=0.2),
]

if __name__ == "__main__":
    for case in CASES:
        changed = {k: v for k, v in case._asdict().items() if v != case._field_defaults.get(k)}
        print(
            f"{case.rejected(int(sys.argv[1]) if sys.argv[1:] else 2000):6.1%}", changed, flush=True
        )
