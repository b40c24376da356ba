"""Are fits calibrated on unfriendly samples: mixed weights, templates, jets of one event, plateaus?

Entries are drawn here with NumPy, independently of hepfit's toys. Each toy is a whole fit through
the public functions, started at the truth.

    python tests/validation/hard_fit_toys.py [--toys 500] [--first] [weights templates contours ...]
"""

import argparse
import warnings
from dataclasses import dataclass

import numpy as np
from matplotlib.path import Path
from scipy import stats

import hepfit as hf
from hepfit.core.histogram import HistogramSums

PEAK_ON_FLAT = {"sig": "gauss", "bkg": "uniform"}


@dataclass(frozen=True)
class Outcome:
    """``pulls`` has a column for each parameter whose truth is known."""

    pvalues: np.ndarray
    pulls: np.ndarray
    invalid: int

    @property
    def rejected(self):
        return np.mean(self.pvalues[~np.isnan(self.pvalues)] <= 0.05)

    @property
    def coverage(self):
        return np.mean(np.abs(self.pulls) <= 1, axis=0)

    def __str__(self):
        means, widths = self.pulls.mean(0), self.pulls.std(0)
        cells = [f"{self.rejected:.1%}", f"{means[np.abs(means).argmax()]:+.2f}"]
        cells += [f"{widths.min():.2f}–{widths.max():.2f}", f"{self.coverage.min():.0%}"]
        cells += [f"{np.mean((np.abs(self.pulls) > 5).any(1)):.1%}", self.invalid]
        return " | ".join(map(str, [*cells, np.isnan(self.pvalues).sum()]))


def study(case, toys, seed=0):
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore"):
        fits = [fit for _ in range(toys) if (fit := case.fit(rng)).valid]
    pulls = [
        [
            (fit.parameters[n].value - true) / fit.parameters[n].error
            for n, true in case.truth.items()
        ]
        for fit in fits
    ]
    return Outcome(np.array([fit.pvalue for fit in fits]), np.array(pulls), toys - len(fits))


def shares(distribution, edges):
    return np.diff(distribution.cdf(edges)) / np.ptp(distribution.cdf(edges))


def sums(rng, expected, weight, spread=0.0):
    """Σw and Σw² of a simulated sample, whose weights are log-normal with the mean ``weight``."""
    counts = rng.poisson(expected / weight)
    if not spread:
        return np.array([counts * weight, counts * weight**2])
    cells = np.repeat(np.arange(len(expected)), counts)
    weights = weight * rng.lognormal(-(spread**2) / 2, spread, len(cells))
    return np.array([np.bincount(cells, weights**power, len(expected)) for power in (1, 2)])


@dataclass(frozen=True)
class MixedWeights:
    """A peak of 5,000 on a flat background of 1,000, each simulated with its own weight."""

    signal_weight: float = 0.1
    background_weight: float = 50
    bins: int = 20
    spread: float = 0.0
    # The share of the background that has the signal's weight.
    light_share: float = 0.0
    truth = {"sig.yield": 5000, "sig.mean": 0.5, "sig.sigma": 0.1, "bkg.yield": 1000}  # noqa: RUF012

    def fit(self, rng):
        edges = np.linspace(0, 1, self.bins + 1)
        peak, flat = (
            5000 * shares(stats.norm(0.5, 0.1), edges),
            np.full(self.bins, 1000 / self.bins),
        )
        values, variances = sums(
            rng, peak + self.light_share * flat, self.signal_weight, self.spread
        ) + sums(rng, (1 - self.light_share) * flat, self.background_weight, self.spread)
        return hf.fit((values, edges, variances), PEAK_ON_FLAT, parameters=self.truth)


@dataclass(frozen=True)
class Subtracted:
    """A peak of 1,000, left after a flat background was subtracted with a sample of its own."""

    background: float = 2000
    bins: int = 50
    truth = {"yield": 1000, "mean": 0.5, "sigma": 0.1}  # noqa: RUF012

    def fit(self, rng):
        edges = np.linspace(0, 1, self.bins + 1)
        flat = np.full(self.bins, self.background / self.bins)
        both, alone = rng.poisson([1000 * shares(stats.norm(0.5, 0.1), edges) + flat, flat])
        histogram = (both - alone, edges, both + alone)
        return hf.fit(histogram, "gauss", parameters=self.truth)


@dataclass(frozen=True)
class Templates:
    """Yields of 500 and 1,500, fitted with templates that have so many ``entries`` each."""

    entries: float = 200
    bins: int = 40
    spread: float = 0.0
    scale: float = 1.0

    @property
    def truth(self):
        return {"a.yield": 500 * self.scale, "b.yield": 1500 * self.scale}

    def fit(self, rng):
        edges = np.linspace(0, 1, self.bins + 1)
        shapes = shares(stats.beta(4, 1.5), edges), shares(stats.beta(1, 4), edges)
        drawn = [sums(rng, self.entries * shape, 1, self.spread) for shape in shapes]
        model = {name: (own[0], edges, own[1]) for name, own in zip("ab", drawn, strict=True)}
        counts = rng.poisson(np.dot(list(self.truth.values()), shapes))
        return hf.fit((counts, edges), model, parameters=self.truth)


@dataclass(frozen=True)
class SharedTemplate:
    """In each channel, a peak of 500 on 10,000 entries that follow one template."""

    channels: int = 3
    entries: float = 5000
    bins: int = 20
    truth = {"sig.yield": 500}  # noqa: RUF012

    def fit(self, rng):
        edges = np.linspace(0, 1, self.bins + 1)
        background, peak = shares(stats.beta(1, 1.5), edges), shares(stats.norm(0.5, 0.05), edges)
        model = {"sig": "gauss", "bkg": (rng.poisson(self.entries * background), edges)}
        channels = {
            name: {
                "histogram": (rng.poisson(10_000 * background + 500 * peak), edges),
                "model": model,
            }
            for name in "abcde"[: self.channels]
        }
        fixed = {"sig.mean": 0.5, "sig.sigma": 0.05}
        parameters = {name: {"value": value, "fixed": True} for name, value in fixed.items()}
        parameters |= self.truth
        return hf.fit_simultaneous(channels, shared=list(parameters), parameters=parameters)


def jets(rng, events, likeness, edges, weighted=False):
    """A histogram of 1 + Poisson(3) jets an event, with a falling spectrum of slope −2.

    ``likeness`` is the correlation between an event's jets.
    """
    event = np.repeat(np.arange(count := rng.poisson(events)), 1 + rng.poisson(3, count))
    common, own = rng.normal(size=count)[event], rng.normal(size=len(event))
    even = stats.norm.cdf(np.sqrt(likeness) * common + np.sqrt(1 - likeness) * own)
    filled = HistogramSums(edges)
    weight = rng.exponential(size=count)[event] if weighted else None
    filled.fill({"value": np.log1p(even * np.expm1(-2)) / -2, "event": event}, weight)
    return filled.freeze()


@dataclass(frozen=True)
class Jets:
    events: float = 2000
    likeness: float = 0.0
    bins: int = 20
    weighted: bool = False

    @property
    def truth(self):
        return {"yield": 4 * self.events, "slope": -2}

    def fit(self, rng):
        edges = np.linspace(0, 1, self.bins + 1)
        histogram = jets(rng, self.events, self.likeness, edges, self.weighted)
        return hf.fit(histogram, "exponential", parameters=self.truth)


@dataclass(frozen=True)
class Plateau:
    """A turn-on at 30 ± 5, with so many ``entries`` from 0 to 100."""

    entries: int = 2000
    plateau: float = 0.998
    weighted: bool = False

    @property
    def truth(self):
        return {"plateau": self.plateau, "midpoint": 30, "sigma": 5}

    def fit(self, rng, **options):
        x = rng.uniform(0, 100, self.entries)
        passes = rng.random(len(x)) < self.plateau * stats.norm.cdf(x, 30, 5)
        weight = rng.gamma(2, 0.5, len(x)) if self.weighted else np.ones(len(x))
        edges = np.linspace(0, 100, 41)

        def histogram(w):
            return (
                np.histogram(x, edges, weights=w)[0],
                edges,
                np.histogram(x, edges, weights=w**2)[0],
            )

        both = histogram(weight * passes), histogram(weight)
        return hf.fit_efficiency(*both, "erf", parameters=self.truth, **options)


def contour_fit(rng):
    """A light peak on a heavy background, unbinned: its yields need very different scales."""
    x = np.r_[rng.normal(0.5, 0.05, light := rng.poisson(1000)), rng.random(rng.poisson(300))]
    truth = {"sig.yield": 1000, "sig.mean": 0.5, "sig.sigma": 0.05, "bkg.yield": 1500}
    weight, pair = np.where(np.arange(len(x)) < light, 1.0, 5.0), ("sig.yield", "bkg.yield")
    fit = hf.fit_unbinned(x, PEAK_ON_FLAT, (0, 1), weight=weight, parameters=truth, contours=[pair])
    return fit, [truth[name] for name in pair]


def contour_coverage(toys, seed=0):
    """How often the 68.3% and the 95.4% contours hold the truth."""
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore"):
        fits = [contour_fit(rng) for _ in range(toys)]
    inside = [[Path(c).contains_point(true) for c in fit.contours[0].points] for fit, true in fits]
    return np.mean(inside, axis=0)


STUDIES = {
    "plateau": [Plateau(), Plateau(1000), Plateau(5000), Plateau(weighted=True)],
    "templates": [
        Templates(),
        Templates(entries=80),
        Templates(entries=4000),
        Templates(scale=0.1),
        Templates(entries=400, spread=0.7),
    ],
    "channels": [
        SharedTemplate(),
        SharedTemplate(entries=100),
        SharedTemplate(channels=1, entries=100),
    ],
    "events": [
        Jets(likeness=0.8),
        Jets(),
        Jets(likeness=1),
        Jets(events=200, likeness=0.8),
        Jets(likeness=0.8, bins=200),
        Jets(likeness=0.5, weighted=True),
    ],
    "weights": [
        MixedWeights(),
        MixedWeights(bins=100),
        MixedWeights(background_weight=20),
        MixedWeights(background_weight=5),
        MixedWeights(background_weight=1),
        MixedWeights(signal_weight=2),
        MixedWeights(signal_weight=5, bins=100),
        MixedWeights(light_share=0.5, background_weight=25),
        MixedWeights(signal_weight=0.5, background_weight=20, spread=0.5),
        MixedWeights(signal_weight=50, background_weight=0.1),
        MixedWeights(signal_weight=1, background_weight=1, spread=1.5),
    ],
    "subtracted": [Subtracted(background) for background in (2000, 20, 200, 20_000)],
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=[*STUDIES, "contours"])
    parser.add_argument("--toys", type=int, default=500)
    parser.add_argument("--first", action="store_true", help="only the first case of each study")
    arguments = parser.parse_args()
    print("case | p ≤ 0.05 | largest pull mean | widths | coverage | beyond 5σ | invalid | no ndof")
    for name in arguments.studies:
        if name == "contours":
            print("contours hold the truth in", contour_coverage(arguments.toys))
        for case in STUDIES.get(name, ())[: 1 if arguments.first else None]:
            print(f"{case} | {study(case, arguments.toys)}", flush=True)


if __name__ == "__main__":
    main()
