"""Unbinned fits of many events use nodes. They must match the likelihood of the events."""

import pickle
import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import uproot
from scipy.optimize import minimize
from scipy.stats import norm

import hepfit as hf
from hepfit.data.engine import Engine
from hepfit.fitting.observations.event_sums import MOST_KEPT, EventSums

study = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[1] / "validation/unbinned_nodes.py"))
)
pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")


def assert_same(fit, reference):
    shift, errors, level = study.differences(fit, reference)
    assert shift < 0.01
    assert errors < 1e-3
    assert level < 0.1


def points_of(fit):
    return len(fit._live.problem.terms["data"].x)


@pytest.mark.parametrize(
    "case",
    ["kink", "narrow", "mixed weights", "window", "rounded", "sparse tails", "step", "endpoint"],
)
def test_nodes_match_the_events(case):
    arguments = study.CASES[case](np.random.default_rng(0), 70_000)
    fit = hf.fit_unbinned(range=study.SPAN, **arguments)
    reference = study.exact(arguments, fit)
    assert points_of(fit) < points_of(reference) / 5
    assert_same(fit, reference)
    mine, theirs = fit.datasets["data"].y, reference.datasets["data"].y
    assert mine == pytest.approx(theirs, nan_ok=True)


def test_a_fixed_peak_cannot_hide_between_the_nodes():
    arguments = study.on_falling("gauss", study.normal(1e-4), share=0.002)(
        np.random.default_rng(0), 70_000
    )
    fixed = {"sig.mean": 41.3, "sig.sigma": 1e-4}
    fixed = {name: {"value": value, "fixed": True} for name, value in fixed.items()}
    found = hf.fit_unbinned(range=study.SPAN, parameters=fixed, **arguments).parameters["sig.yield"]
    assert (found.value, found.error) == pytest.approx((140, 140**0.5), abs=1)


@pytest.mark.parametrize(
    ("case", "passes"), [("weights", 1), ("narrow", 1), ("inside a cell", 2), ("endpoint", 2)]
)
def test_a_large_sample_streams(tmp_path, monkeypatch, case, passes):
    """The narrowest peak needs a second pass, for the events under it."""
    read, fill = [], Engine.fill
    monkeypatch.setattr(Engine, "fill", lambda *args: read.append(args[-1]) or fill(*args))
    arguments = study.CASES[case](rng := np.random.default_rng(1), MOST_KEPT + 200_000)
    x = arguments["values"] = arguments["values"].astype(np.float32)
    columns = {"x": x, "w": arguments.get("weight", np.ones(len(x)))}
    for number, rows in enumerate(np.array_split(rng.permutation(len(x)), 3)):
        with uproot.recreate(tmp_path / f"{number}.root", compression=None) as file:
            file.mktree("t", {"x": "f4", "w": "f8"}).extend({k: columns[k][rows] for k in "xw"})
    region = {"range": [2, 97.77], "exclude": [[60, 61.01]]}
    config = {
        "samples": {"s": {"files": str(tmp_path / "*.root"), "weight": "w"}},
        "histograms": {"h": {"sample": "s", "value": "x", "bins": 50, "range": study.SPAN}},
        "fits": {
            "f": {"histogram": "h", "method": "unbinned", "model": arguments["model"]} | region
        },
    }
    fit = hf.run(config).fits["f"]
    assert read == ["s"] * passes
    assert points_of(fit) < len(x) / 10
    # Scanning an endpoint over all these events would take a minute.
    reference = study.exact if case != "endpoint" else lambda own, _: hf.fit_unbinned(**own)
    assert_same(fit, reference(arguments | region, fit))


def test_the_sums_are_small_and_do_not_depend_on_the_order():
    x = np.random.default_rng(2).standard_t(3, 2 * MOST_KEPT + 1000)
    found = []
    for cuts in [1000, MOST_KEPT + 2000], [MOST_KEPT // 2, MOST_KEPT, 3 * MOST_KEPT // 2]:
        parts = [EventSums(np.linspace(-100, 100, 11)) for _ in range(len(cuts) + 1)]
        for sums, own in zip(parts, np.split(x, cuts), strict=True):
            sums.fill({"values": own, "event": np.arange(len(own))}, None)
        for other in parts[1:]:
            parts[0].merge(other)
        parts[0].shrink()
        # Four sums in each cell, and few events: all of them would take 16 MB.
        assert len(pickle.dumps(parts[0])) < 4 * 8 * parts[0].cells.counts.size + 5e5 < 5e6
        found.append(parts[0].in_cells())
    assert found[0].sums == pytest.approx(found[1].sums)
    assert np.array_equal(np.sort(found[0].x), np.sort(found[1].x))
    assert np.isin(x[(np.abs(x) > 30) & (np.abs(x) < 100)], found[0].x).all()


def test_a_search_sees_a_narrow_excess_far_from_the_fitted_peak():
    """The reference is the likelihood ratio of the events, for a flat background."""
    rng, sigma = np.random.default_rng(3), 0.001
    x = np.r_[rng.random(60_000), rng.normal(0.3, sigma, 60), rng.normal(0.3567, sigma, 70)]
    settings = {
        "sig.sigma": {"value": sigma, "fixed": True},
        "sig.mean": {"value": 0.3, "limits": (0.29, 0.37)},
    }
    model = {"sig": "gauss", "bkg": "uniform"}
    fit = hf.fit_unbinned(x, model, (0, 1), parameters=settings, significance="sig")
    assert fit._live.problem.terms["data"].nodes is None

    def cost(theta):
        share, mean = theta[0] / len(x), theta[1] * sigma
        return -2 * np.log1p(share * (norm.pdf(x, mean, sigma) - 1)).sum()

    ends = [minimize(cost, [60, mean], method="Nelder-Mead") for mean in (300, 356.7)]
    best, found = min(ends, key=lambda end: end.fun), fit.significance
    assert found.z == pytest.approx(np.sqrt(-best.fun), abs=0.002)
    assert found.at["sig.mean"] == pytest.approx(best.x[1] * sigma, abs=0.01 * sigma)
    # Rice's formula for the upcrossings of a Gaussian field.
    crossings = 0.08 / (2 * np.pi * np.sqrt(2) * sigma) * np.exp(-(found.z**2) / 2)
    assert found.global_z == pytest.approx(norm.isf(found.pvalue + crossings), abs=0.06)
