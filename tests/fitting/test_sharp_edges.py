"""A parameter that moves a step, a cusp or a kink has a rough likelihood, and is scanned."""

import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import hepfit as hf
from hepfit.fitting.minimise.edge_parameters import edge_parameters
from hepfit.fitting.minimise.edge_scan import _Line, _scan

study = SimpleNamespace(
    **runpy.run_path(str(Path(__file__).parents[1] / "validation/sharp_edges.py"))
)
EDGE = study.EDGE
pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")


def fixed(values):
    return {name: {"value": value, "fixed": True} for name, value in values.items()}


@pytest.mark.parametrize("count", [5000, 200_000])
def test_an_endpoint_is_the_lowest_minimum_with_the_likelihoods_own_width(count):
    case = study.under_a_tail(np.random.default_rng(0), count)
    others = {"sig.yield": 0.2 * count, "sig.mean": 8.55, "sig.sigma": 0.12}
    others |= {"bkg.yield": 0.8 * count, "bkg.curvature": -2}
    found = study.fitted(case | {"parameters": fixed(others)}).parameters["bkg.endpoint"]

    x = case["values"]
    peak = 0.2 * stats.norm.pdf(x, 8.55, 0.12)

    def cost(end):
        u = np.maximum(1 - (x / end) ** 2, 0)
        shape = x * np.sqrt(u) * np.exp(-2 * u) / end**2
        return -2 * np.log(peak + 0.8 * shape * scale).sum()

    scale = stats.argus.pdf(0.5, 2) / (0.5 * np.sqrt(0.75) * np.exp(-1.5))
    ends = found.value + np.linspace(-8, 8, 321) * found.error
    rise = np.array([cost(end) for end in ends]) - cost(found.value)
    assert rise.min() > -1e-3
    spread = np.sqrt(np.average((ends - found.value) ** 2, weights=np.exp(-rise / 2)))
    assert found.error == pytest.approx(spread, rel=0.02)


@pytest.mark.parametrize("bins", [None, 2000])
def test_a_kink_is_at_the_median(bins):
    """The curvature there is 0 or infinite, but the median's error is the width over √N."""
    x = np.random.default_rng(0).laplace(5, 0.2, 4001)
    starts = {"n": 4000, "edge": 4.9, "width": 0.3}
    fit = study.fitted(
        {"values": x, "model": "n*exp(-abs(x-edge)/width)", "parameters": starts}, bins
    )
    edge, error = fit.parameters["edge"], 0.2 / np.sqrt(4001)
    assert edge.value == pytest.approx(np.median(x), abs=(0.3 if bins else 0.01) * error)
    # Some 60 events lie within an error, so the likelihood's width varies by about a tenth.
    assert edge.error == pytest.approx(error, rel=0.25)


def test_each_side_of_a_box_ends_at_an_event():
    case = study.box(np.random.default_rng(0), 2000)
    fit = study.fitted(case)
    assert fit.valid
    for name, truth in ("begin", 7), ("end", EDGE):
        side = fit.parameters[name]
        assert np.abs(case["values"] - side.value).min() < 0.01 * side.error
        assert abs(side.value - truth) < 4 * side.error < 0.05


def test_heavy_events_at_the_edge_widen_its_error():
    x = np.random.default_rng(0).laplace(5, 0.2, 4000)
    case = {
        "model": "n*exp(-abs(x-edge)/width)",
        "parameters": {"n": 4000, "edge": 5, "width": 0.2},
    }
    once = study.fitted(case | {"values": x}).parameters["edge"]
    # Many light events far away change the cost's scale, but say nothing about the kink.
    far = np.random.default_rng(1).uniform(9, 10, 20_000)
    both = {"values": np.r_[x, far], "weight": np.r_[np.full(len(x), 5.0), np.ones(len(far))]}
    both["model"] = case["model"] + " + 20000 * (x > 9)"
    heavy = study.fitted(case | both).parameters["edge"]
    assert (heavy.value, heavy.error) == pytest.approx(
        (once.value, once.error), abs=0.05 * once.error
    )


@pytest.mark.parametrize("bins", [None, 40, 200])
def test_an_endpoint_is_found_below_the_last_events(bins):
    case = study.under_a_broad_peak(np.random.default_rng(0), 50_000)
    fit = study.fitted(case, bins)
    found = fit.parameters["bkg.endpoint"]
    assert fit.valid
    assert abs(found.value - EDGE) < 3 * found.error < 0.05


def test_toys_and_minos_agree_with_the_scanned_error():
    fit = study.fitted(study.threshold(np.random.default_rng(0), 2000) | {"minos": True})
    found = fit.parameters["bkg.threshold"]
    assert np.ptp(found.interval) / 2 == pytest.approx(found.error, rel=0.4)
    width = hf.toys(fit, 25, seed=0).parameters["bkg.threshold"].pull_width
    assert width.value == pytest.approx(1, abs=3 * width.error)


def test_a_background_goes_on_under_the_peak_of_few_events():
    """A wider peak and an endpoint below it often fit as well, with a yield that is too large."""
    rng = np.random.default_rng(0)
    for _ in range(8):
        fit = study.fitted(study.b_mesons(rng, 500), 50)
        assert fit.parameters["bkg.endpoint"].value > fit.parameters["sig.mean"].value
        assert fit.parameters["sig.yield"].value == pytest.approx(100, abs=50)


def test_a_background_that_stops_short_of_the_peak_is_fitted_with_a_warning():
    rng = np.random.default_rng(0)
    fit = study.fitted(study.under_a_tail(rng, 20_000, EDGE + 0.1, 0.05), 200)
    found = fit.parameters["bkg.endpoint"]
    assert found.value == pytest.approx(EDGE, abs=4 * found.error)
    assert any("stops just short of a peak" in text for text in fit.warnings)


def test_a_weak_step_is_scanned_only_inside_the_range():
    """Without any step, χ² is only about 9 higher."""
    rng = np.random.default_rng(0)
    x = np.r_[rng.uniform(0, 10, 2000), rng.uniform(0, 6, 150)]
    starts = {"a": 40, "b": 5, "edge": 5.9}
    fit = study.fitted({"values": x, "model": "a + b * (x < edge)", "parameters": starts}, 50)
    found = fit.parameters["edge"]
    assert fit.valid
    assert abs(found.value - 6) < 2 * found.error < 6


def test_a_step_far_out_in_a_tail_gets_no_warning():
    x = np.r_[np.random.default_rng(0).normal(5, 0.3, 1500), np.linspace(0, 10, 500)]
    model = "c + n * exp(-0.5 * ((x - m) / s)**2) * (abs(x - m) < 5 * s)"
    starts = {"c": 50, "n": 2000, "m": 5, "s": 0.3}
    assert study.fitted({"values": x, "model": model, "parameters": starts}).warnings == ()


def test_two_parameters_of_one_edge_get_a_warning():
    case = study.box(np.random.default_rng(0), 2000)
    starts = {"a": 100, "b": 500, "middle": 7.9, "half": 0.9}
    fit = study.fitted(case | {"model": "a + b * (abs(x - middle) < half)", "parameters": starts})
    assert any("middle and half move the same sharp edge" in text for text in fit.warnings)


@pytest.mark.parametrize(
    ("model", "starts"),
    [
        ("n * exp(-0.5 * ((x - m) / s)**2)", {"n": 4000, "m": 5, "s": 0.2}),
        ("n * exp(-abs((x - m) / s)**2.5)", {"n": 4000, "m": 5, "s": 0.2}),
        ("n * exp(-abs(x - 5) / s)", {"n": 4000, "s": 0.2}),
        ({"bkg": "argus"}, {"bkg.endpoint": {"value": 10.5, "limits": [10.1, 20]}}),
    ],
)
def test_a_smooth_likelihood_is_not_scanned(model, starts):
    x = np.random.default_rng(0).normal(5, 0.2, 2000)
    found = study.fitted({"values": x, "model": model, "parameters": starts})._live
    with np.errstate(all="ignore"):
        assert not np.any(edge_parameters(found.problem, found.x))


def test_a_scan_may_begin_with_no_width():
    """As when a rival fit has a peak that has collapsed onto an event."""
    found = study.fitted(study.alone(np.random.default_rng(0), 500))._live
    line = _Line(found.problem, found.x, 1, np.array([0.0, 1.0, 0.0]))
    with np.errstate(all="ignore"):
        assert _scan(line, np.full(2, found.x[1]), 1.0, np.array([0.0, 100.0])).is_open
