"""Does a fit without starts reach the right minimum, where the model invites a wrong one?

python tests/validation/minima_toys.py [--toys 200] [CASE ...]

A toy is wrong if a known parameter is over 5σ from the truth, and silently so if it has no warning.
"""

import argparse
import warnings

import numpy as np

import hepfit as hf

B_RANGE = 5100, 5500


def falling(rng, n, slope, low, high):
    return low + np.log1p(rng.random(rng.poisson(n)) * np.expm1(slope * (high - low))) / slope


def peak(rng, mean, sigma, n):
    return rng.normal(mean, sigma, rng.poisson(n))


def upsilon(rng):
    ratios = {"y1": 1, "y2": 1.05951, "y3": 1.0946}
    ties = {
        f"{part}.{name}": {"tied": f"y1.{name} * {ratios[part]}"}
        for part in ("y2", "y3")
        for name in ("mean", "sigma")
    }
    sizes = zip(ratios.values(), (800, 100, 10), strict=True)
    mass = np.concatenate([peak(rng, 9.46 * r, 0.09 * r, n) for r, n in sizes])
    histogram = np.histogram(np.r_[mass, falling(rng, 10_000, -0.2, 8, 12)], 100, (8, 12))
    fit = hf.fit(
        histogram, dict.fromkeys(ratios, "gauss") | {"bkg": "chebyshev(2)"}, parameters=ties
    )
    return fit, {"y1.mean": 9.46, "y1.yield": 800, "y2.yield": 100}


def b0_and_bs(rng):
    mass = np.r_[peak(rng, 5280, 18, 300), peak(rng, 5367, 18, 2000)]
    histogram = np.histogram(np.r_[mass, falling(rng, 5000, -0.002, *B_RANGE)], 80, B_RANGE)
    ties = {"bs.mean": {"tied": "b0.mean + 87"}, "bs.sigma": {"tied": "b0.sigma"}}
    fit = hf.fit(histogram, {"b0": "gauss", "bs": "gauss", "bkg": "exponential"}, parameters=ties)
    return fit, {"b0.mean": 5280, "b0.yield": 300, "bs.yield": 2000}


def double_gauss(rng):
    mass = np.r_[peak(rng, 5280, 12, 700), peak(rng, 5280, 25, 300)]
    histogram = np.histogram(np.r_[mass, falling(rng, 2000, -0.002, *B_RANGE)], 80, B_RANGE)
    fit = hf.fit(histogram, {"sig": "double_gauss", "bkg": "exponential"})
    return fit, {"sig.yield": 1000, "sig.mean": 5280}


def _without_tails(rng, shape):
    mass = np.r_[peak(rng, 5280, 15, 500), falling(rng, 1000, -0.002, *B_RANGE)]
    fit = hf.fit(np.histogram(mass, 80, B_RANGE), {"sig": shape, "bkg": "exponential"})
    return fit, {"sig.yield": 500, "sig.mean": 5280}


def one_idle_tail(rng):
    return _without_tails(rng, "crystal_ball")


def two_idle_tails(rng):
    return _without_tails(rng, "double_crystal_ball")


def z_on_a_turn_on(rng):
    signal = 91 + 1.25 * rng.standard_cauchy(rng.poisson(8000))
    signal += rng.normal(0, 1.3, len(signal))
    background = falling(rng, 6000, -0.05, 60, 120)
    background = background[rng.normal(68, 6, len(background)) < background]
    fit = hf.fit(
        np.histogram(np.r_[signal, background], 60, (60, 120)),
        {"sig": "voigt", "bkg": "erfc_exponential"},
        parameters={"sig.width": {"value": 2.5, "fixed": True}},
    )
    return fit, {"sig.yield": 7787, "sig.mean": 91}  # those of 8,000 that lie in the range


def rough_frequency(rng):
    t = np.linspace(0, 20, 200)
    y = 2 * np.cos(3 * t + 0.4) + rng.normal(0, 0.1, 200)
    starts = {"A": 2, "w": rng.uniform(1, 5), "p": 0.5}
    return hf.fit_points(t, y, "A*cos(w*x + p)", yerr=0.1, parameters=starts), {"w": 3}


def si_units(rng):
    speed = np.linalg.norm(rng.normal(0, (1.381e-23 * 300 / 4.65e-26) ** 0.5, (3, 5000)), axis=0)
    fit = hf.fit(np.histogram(speed, 50, (0, 1400)), "x^2 * exp(-m*x^2 / (2 * 1.381e-23 * 300))")
    return fit, {"m": 4.65e-26}


CASES = {
    case.__name__: case
    for case in (
        *(upsilon, b0_and_bs, double_gauss, one_idle_tail, two_idle_tails),
        *(z_on_a_turn_on, rough_frequency, si_units),
    )
}


def study(name, toys, seed=0):
    """The valid fits, and for each the pulls of the known parameters."""
    rng = np.random.default_rng(seed)
    with warnings.catch_warnings(action="ignore"):
        valid = [found for _ in range(toys) if (found := CASES[name](rng))[0].valid]
    pulls = [
        [(fit.parameters[n].value - true) / fit.parameters[n].error for n, true in truth.items()]
        for fit, truth in valid
    ]
    return [fit for fit, _ in valid], np.array(pulls)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--toys", type=int, default=200)
    arguments = parser.parse_args()
    print("case | invalid | wrong | silently | p ≤ 0.05 | pull means | widths | coverage")
    for name in arguments.cases:
        fits, pulls = study(name, arguments.toys)
        wrong = (np.abs(pulls) > 5).any(1)
        silent = sum(not fits[row].warnings for row in np.flatnonzero(wrong))
        rejected = np.mean([fit.pvalue <= 0.05 for fit in fits])
        rest = pulls[~wrong]
        cells = [name, arguments.toys - len(fits), wrong.sum(), silent, f"{rejected:.1%}"]
        cells += [np.round(x, 2) for x in (rest.mean(0), rest.std(0), (abs(pulls) <= 1).mean(0))]
        print(*cells, sep=" | ", flush=True)


if __name__ == "__main__":
    main()
