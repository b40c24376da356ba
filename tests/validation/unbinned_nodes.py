"""How far is an unbinned fit of many events, which uses nodes, from the events' own likelihood?

python tests/validation/unbinned_nodes.py [--events 1000000] [case ...]
"""

import argparse
import time
import warnings
from unittest.mock import patch

import numpy as np
from scipy import stats

import hepfit as hf

SPAN = (0.0, 100.0)


def falling(rng, count):
    return np.log1p(rng.random(count) * np.expm1(-3)) / -0.03


def on_falling(shape, draw, share=0.3, weight=None, **more):
    def case(rng, count):
        signal = int(share * count)
        x = np.r_[draw(rng, signal), falling(rng, count - signal)]
        own = {"weight": weight(rng, x)} if weight else {}
        return {"values": x, "model": {"sig": shape, "bkg": "exponential"}, **own, **more}

    return case


def alone(model, draw, **more):
    return lambda rng, count: {"values": draw(rng, count), "model": model, **more}


def normal(sigma):
    return lambda rng, count: rng.normal(41.3, sigma, count)


def two_tails(rng, count):
    sides = stats.crystalball.rvs([[1.2], [1.8]], [[4], [3]], size=(2, count), random_state=rng)
    low, high = sides[0][sides[0] < 0], -sides[1][sides[1] < 0]
    heights = [stats.crystalball.pdf(0, *own) for own in ((1.2, 4), (1.8, 3))]
    both = np.r_[low[: int(len(low) * min(heights[1] / heights[0], 1))], high]
    return 41.3 + 3 * rng.permutation(both)[:count]


def argus(rng, count):
    x = 87.7 * stats.argus.rvs(2, size=count, random_state=rng)
    return np.r_[x[: -count // 10], rng.normal(84, 2, count // 10)]


def box(rng, count):
    return np.r_[rng.uniform(0, 37.31, count // 2), rng.uniform(*SPAN, count // 2)]


def mixed(rng, x):
    return np.where(np.abs(x - 41.3) < 6, 0.1, np.where(rng.random(len(x)) < 0.01, 50, 0.1))


CASES = {
    "gauss": on_falling("gauss", normal(3)),
    "voigt": on_falling("voigt", lambda rng, n: normal(2)(rng, n) + rng.standard_cauchy(n)),
    "double_crystal_ball": on_falling("double_crystal_ball", two_tails),
    "kink": on_falling(
        "bifurcated_gauss",
        lambda rng, n: 41.3 + np.abs(rng.normal(size=n)) * rng.choice([-1, 3], n, p=[0.25, 0.75]),
    ),
    "narrow": on_falling("gauss", normal(0.01), share=0.05),
    "narrow and weak": on_falling("gauss", normal(0.02), share=0.001),
    "inside a cell": on_falling(
        "gauss", normal(0.001), share=0.05, parameters={"sig.mean": 41.3, "sig.sigma": 0.002}
    ),
    "weights": on_falling("gauss", normal(3), weight=lambda rng, x: rng.exponential(size=len(x))),
    "negative weights": on_falling(
        "double_crystal_ball", two_tails, weight=lambda rng, x: rng.normal(1, 1.5, len(x))
    ),
    "mixed weights": on_falling("gauss", normal(1), weight=mixed),
    "window": on_falling("gauss", normal(3), exclude=[(37.123, 40.77)], blind=[(70, 71.01)]),
    "rounded": alone("gauss", lambda rng, n: np.round(normal(3)(rng, n), 1)),
    "sparse tails": alone("johnson_su", lambda rng, n: 41 + 0.3 * np.sinh(rng.normal(0, 0.8, n))),
    "reaching zero": alone("bernstein(2)", lambda rng, n: 100 * rng.beta(1, 3, n)),
    "endpoint": alone({"sig": "gauss", "bkg": "argus"}, argus),
    "step": alone("a + b * (x < 37.31)", box),
}


def exact(arguments, like):
    """The fit to the events themselves, to full precision, from the values of a fit ``like`` it."""
    starts = {name: like.parameters[name].value for name in like.free}
    with (
        patch("hepfit.fitting.observations.events.MANY_EVENTS", np.inf),
        patch("hepfit.fitting.minimise.minimum.MANY_EVENTS", np.inf),
    ):
        return hf.fit_unbinned(**{"range": SPAN} | arguments | {"parameters": starts})


def differences(fit, reference):
    """The largest shift in σ, the largest relative change of an error, and that of −2 ln L."""
    assert (fit.valid, reference.valid) == (True, True), fit.warnings
    mine, theirs = (
        np.array([(one.parameters[n].value, one.parameters[n].error) for n in fit.free])
        for one in (fit, reference)
    )
    change = np.abs(mine - theirs)[theirs[:, 1] > 0] / theirs[theirs[:, 1] > 0, 1:]
    return *change.max(0), abs(fit.minimum - reference.minimum)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=CASES)
    parser.add_argument("--events", type=int, default=1_000_000)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    print("case | shift in σ | change of errors | of −2 ln L | nodes and events | CPU seconds")
    for name in options.cases:
        arguments = CASES[name](np.random.default_rng(0), options.events)
        start = time.process_time()
        fit = hf.fit_unbinned(range=SPAN, **arguments)
        seconds, size = time.process_time() - start, len(fit._live.problem.terms["data"].x)
        shift, errors, level = differences(fit, exact(arguments, fit))
        print(f"{name} | {shift:.1e} | {errors:.1e} | {level:.1e} | {size} | {seconds:.2f}")


if __name__ == "__main__":
    main()
