"""Do the errors cover, where a free parameter moves a step, a cusp or a kink?

python tests/validation/sharp_edges.py [--toys 300] [--events 5000] [--bins 200] [case ...]
"""

import argparse
import time
import warnings

import boost_histogram as bh
import numpy as np
from scipy import stats

import hepfit as hf

EDGE = 8.77


def argus(rng, count):
    return EDGE * stats.argus.rvs(2, size=count, random_state=rng)


def under_a_tail(rng, count, mean=8.55, sigma=0.12):
    peak = rng.normal(mean, sigma, rng.poisson(0.2 * count))
    x = np.r_[argus(rng, rng.poisson(0.8 * count)), peak]
    return {"values": x, "model": {"sig": "gauss", "bkg": "argus"}}


def under_a_broad_peak(rng, count):
    """An endpoint on the other side of the peak fits almost as well, and sometimes better."""
    return under_a_tail(rng, count, 8.4, 0.3)


def weighted(rng, count):
    """Half of the events near the edge are left out, and the others count twice."""
    case = under_a_tail(rng, count)
    is_near = case["values"] > 8.68
    return case | {"weight": np.where(is_near, 2.0 * (rng.random(len(is_near)) < 0.5), 1.0)}


def alone(rng, count):
    return {"values": argus(rng, count), "model": {"bkg": "argus"}}


def b_mesons(rng, count):
    """A beam-constrained mass, scaled so that it ends at ``EDGE``."""
    scale = EDGE / 5.29
    grid = np.linspace(5.2 * scale, EDGE, 100_001)
    shares = stats.argus.cdf(grid / EDGE, np.sqrt(40))
    x = np.interp(rng.uniform(shares[0], 1, rng.poisson(0.8 * count)), shares, grid)
    return {
        "values": np.r_[x, scale * rng.normal(5.279, 0.003, rng.poisson(0.2 * count))],
        "model": {"sig": "gauss", "bkg": "argus"},
        "range": (5.2 * scale, 5.3 * scale),
    }


def threshold(rng, count):
    x = rng.uniform(EDGE, 10, 2 * count)
    x = x[rng.random(len(x)) < -np.expm1(-(x - EDGE) / 0.2)][: rng.poisson(0.8 * count)]
    return {
        "values": np.r_[x, rng.uniform(8.5, 10, rng.poisson(0.2 * count))],
        "model": {"flat": "uniform", "bkg": "dstar_threshold"},
        "range": (8.5, 10),
        "parameters": {f"bkg.{name}": {"value": 0, "fixed": True} for name in "ab"},
    }


def kink(rng, count):
    return {
        "values": rng.laplace(EDGE, 0.2, count),
        "model": "n * exp(-abs(x - edge) / width)",
        "parameters": {"n": count, "edge": 8.7, "width": 0.3},
    }


def step(rng, count):
    return {
        "values": np.r_[rng.uniform(0, EDGE, count // 2), rng.uniform(0, 10, count // 2)],
        "model": "a + b * (x < edge)",
        "parameters": {"a": count / 20, "b": count / 20, "edge": 8.6},
    }


def box(rng, count):
    return {
        "values": np.r_[rng.uniform(7, EDGE, count // 2), rng.uniform(0, 10, count // 2)],
        "model": "a + b * (x > begin) * (x < end)",
        "parameters": {"a": count / 20, "b": count / 4, "begin": 7.1, "end": 8.7},
    }


CASES = {
    "argus under a tail": (under_a_tail, "bkg.endpoint"),
    "argus under a broad peak": (under_a_broad_peak, "bkg.endpoint"),
    "weighted": (weighted, "bkg.endpoint"),
    "argus alone": (alone, "bkg.endpoint"),
    "B mesons": (b_mesons, "bkg.endpoint"),
    "threshold": (threshold, "bkg.threshold"),
    "kink": (kink, "edge"),
    "step": (step, "edge"),
    "box": (box, "end"),
}


def fitted(case, bins=None):
    case = {"range": (0, 10)} | case
    if not bins:
        return hf.fit_unbinned(**case)
    histogram = bh.Histogram(bh.axis.Regular(bins, *case.pop("range")), storage=bh.storage.Weight())
    return hf.fit(histogram.fill(case.pop("values"), weight=case.pop("weight", 1)), **case)


def pulls(case, toys, events, bins=None):
    """Of the edge. An invalid fit gives NaN."""
    (draw, name), rng = CASES[case], np.random.default_rng(0)
    fits = [fitted(draw(rng, events), bins) for _ in range(toys)]
    edges = [fit.parameters[name] if fit.valid else None for fit in fits]
    return np.array([(one.value - EDGE) / one.error if one else np.nan for one in edges])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--toys", type=int, default=300)
    parser.add_argument("--events", type=int, default=5000)
    parser.add_argument("--bins", type=int, help="fit a histogram")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("case | valid | mean pull | width | within 1σ | within 2σ | CPU seconds a fit")
    for case in options.cases:
        start = time.process_time()
        found = pulls(case, options.toys, options.events, options.bins)
        seconds, found = (time.process_time() - start) / options.toys, found[np.isfinite(found)]
        covered = " | ".join(f"{np.mean(np.abs(found) < limit):.0%}" for limit in (1, 2))
        moments = f"{found.mean():+.2f} | {found.std():.2f}"
        print(f"{case} | {len(found)} | {moments} | {covered} | {seconds:.2f}", flush=True)


if __name__ == "__main__":
    main()
