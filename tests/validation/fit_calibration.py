"""Are p-values uniform and pulls unit Gaussians when the model is true? Is a wrong one rejected?

Events and their weights are drawn here with NumPy, independently of hepfit's models and toys. Each
toy gets its own estimate of the weights' scale, and is fitted by the batched solver.

    python tests/validation/fit_calibration.py [--toys 2000] [binned weighted unbinned power ...]
"""

import argparse
import functools
import zlib
from dataclasses import dataclass, replace

import numpy as np

from hepfit.fitting.costs.unbinned import sums_in_bins
from hepfit.fitting.inference.toys import fit_rows
from hepfit.fitting.minimise.problem import Problem
from hepfit.fitting.models import Spectrum
from hepfit.fitting.observations.base import SelectedBins
from hepfit.fitting.observations.events import observe_events
from hepfit.fitting.observations.histograms import counts_term
from hepfit.fitting.options import Region

SLOPE, SIGMA = -3.0, 0.06


def falling(rng, n):
    return np.log1p(rng.random(n) * np.expm1(SLOPE)) / SLOPE


def peak(rng, n):
    return rng.normal(0.5, SIGMA, n)


def peak_on_falling(rng, n, share=0.4):
    return np.where(rng.random(n) < share, peak(rng, n), falling(rng, n))


# How x is drawn, the model, and its true parameters for a total yield.
SPECTRA = {
    "falling": (falling, "exponential", lambda total: [total, SLOPE]),
    "peak, empty tails": (peak, "gauss", lambda total: [total, 0.5, SIGMA]),
    "peak on falling": (
        peak_on_falling,
        {"sig": "gauss", "bkg": "exponential"},
        lambda total: [0.4 * total, 0.5, SIGMA, 0.6 * total, SLOPE],
    ),
}


@functools.cache
def _oversampling(draw, kept):
    return 1 / kept(draw(np.random.default_rng(0), 20_000)).mean()


def _thinned(rng, draw, n, kept):
    """Events kept with a probability that depends on x, and weighted by its inverse."""
    oversampling = _oversampling(draw, kept)
    x = draw(rng, rng.poisson(n * oversampling))
    x = x[rng.random(len(x)) < kept(x)]
    return x, 1 / (kept(x) * oversampling)


def _rising(x):
    return np.exp(3 * (np.clip(x, 0, 1) - 1))


def _step(x):
    return np.where(x < 0.45, 0.1, 1)


def sample(rng, draw, weights, n):
    """About n events, whose weights sum to n on average."""
    if weights in ("vary 20× with x", "vary with x, and at random", "step by 10 in x"):
        x, weight = _thinned(rng, draw, n, _step if "step" in weights else _rising)
        return x, weight * (rng.gamma(4, 0.25, len(x)) if "random" in weights else 1)
    x = draw(rng, rng.poisson(n))
    if weights == "exponential":
        return x, rng.exponential(1, len(x))
    if weights == "15% negative":
        return x, np.where(rng.random(len(x)) < 0.15, -1, 1) / 0.7
    return x, np.ones(len(x))


@dataclass(frozen=True)
class Case:
    spectrum: str
    per_bin: float
    bins: int = 100
    weights: str = "none"
    unbinned: bool = False
    # Draws the data instead of the spectrum's own function, to make its model wrong.
    wrong: object = None

    def fit(self, toys):
        """The p-values and parameter pulls of the valid fits, and the number of others."""
        draw, model, truth = SPECTRA[self.spectrum]
        total = self.per_bin * self.bins
        rng = np.random.default_rng(zlib.crc32(repr(replace(self, wrong=None)).encode()))
        samples = (sample(rng, self.wrong or draw, self.weights, total) for _ in range(toys))
        terms = [self._term(x, weight, model) for x, weight in samples]
        truth = np.array(truth(total))
        with np.errstate(all="ignore"):
            fits = [fit_rows(_problem(term), truth) for term in self._batches(terms)]
        values, errors, pvalues, _ = map(np.concatenate, zip(*fits, strict=True))
        valid = ~np.isnan(values[:, 0])
        return pvalues[valid], ((values - truth) / errors)[valid], toys - valid.sum()

    def _term(self, x, weight, model):
        if self.unbinned:
            return observe_events(x, weight, model, Region(range=(0, 1)), None, {}).term
        values, variances = sums_in_bins(np.linspace(0, 1, self.bins + 1), x, weight)
        return counts_term(*_binned_model(self.spectrum, self.bins), values, variances)

    def _batches(self, terms):
        if self.unbinned:
            yield from terms
            return
        for exact in (True, False):
            alike = [term for term in terms if term.exact == exact]
            for batch in (alike[start : start + 250] for start in range(0, len(alike), 250)):
                rows = {
                    name: np.array([getattr(t, name) for t in batch]) for name in batch[0].per_toy
                }
                yield replace(batch[0], **rows)


@functools.cache
def _binned_model(spectrum, count):
    bins = SelectedBins.of(np.linspace(0, 1, count + 1), Region())
    return Spectrum(SPECTRA[spectrum][1], bins.domain, bins.edges), bins


def _problem(term):
    return Problem.of({"data": term}, {"data": list(term.model.names)}, {})


def rejected(pvalues):
    return np.mean(pvalues[~np.isnan(pvalues)] <= 0.05)


def _row(case, toys):
    pvalues, pulls, failed = case.fit(toys)
    # A slope has no error, and so no pull, where its yield ends at 0.
    means, widths = np.nanmean(pulls, 0), np.nanstd(pulls, 0)
    size = (
        f"{case.per_bin * case.bins:g} events"
        if case.unbinned
        else f"{case.per_bin:g} × {case.bins}"
    )
    cells = [case.spectrum, case.weights, size, f"{rejected(pvalues):.1%}"]
    cells += [f"{means[np.abs(means).argmax()]:+.2f}", f"{widths.min():.2f}–{widths.max():.2f}"]
    return "| " + " | ".join([*cells, str(failed), str(np.isnan(pvalues).sum())]) + " |"


WEIGHTS = ["exponential", "15% negative", "vary 20× with x", "vary with x, and at random"]
WEIGHTS += ["step by 10 in x"]
TWO = ["falling", "peak, empty tails"]
STUDIES = {
    "binned": [Case(s, n, bins) for s in SPECTRA for bins in (50, 100) for n in (0.5, 2, 5, 50)],
    "weighted": [Case(s, n, 100, w) for s in TWO for w in WEIGHTS for n in (0.5, 2, 5, 50)],
    "unbinned": [
        Case(s, n, 100, w, unbinned=True)
        for s in TWO
        for w in ("none", "exponential", "vary 20× with x")
        for n in ((0.5, 2, 5) if w == "none" else (5,))
    ],
}
WRONG = {
    "a 5% peak on the exponential": ("falling", lambda rng, n: peak_on_falling(rng, n, 0.05)),
    "Student's t (5 ndof) for the Gaussian": (
        "peak, empty tails",
        lambda rng, n: 0.5 + 0.04 * rng.standard_t(5, n),
    ),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=[*STUDIES, "power"])
    parser.add_argument("--toys", type=int, default=2000)
    arguments = parser.parse_args()
    for study in (name for name in arguments.studies if name != "power"):
        print(
            "\n| spectrum | weights | entries per bin × bins | p ≤ 0.05 | largest pull mean ",
            end="",
        )
        print("| pull widths | failed | no ndof |\n" + "|---" * 8 + "|")
        for case in STUDIES[study]:
            print(_row(case, arguments.toys), flush=True)
    if "power" in arguments.studies:
        print("\n| data | fit | 500 events | 2,000 | 10,000 |\n" + "|---" * 5 + "|")
        kinds = {
            "binned": {},
            "weighted": {"weights": "exponential"},
            "unbinned": {"unbinned": True},
        }
        for name, (spectrum, draw) in WRONG.items():
            for kind, settings in kinds.items():
                cases = [Case(spectrum, n, wrong=draw, **settings) for n in (5, 20, 100)]
                shares = [f"{rejected(case.fit(arguments.toys // 10)[0]):.0%}" for case in cases]
                print(f"| {name} | {kind} | {' | '.join(shares)} |", flush=True)


if __name__ == "__main__":
    main()
