"""The jets of an event fluctuate together: in totals, fits and stacks."""

import awkward as ak
import numpy as np
import pytest

import hepfit as hf
from hepfit.core.histogram import HistogramSums

RNG = np.random.default_rng(8)
COUNTS = RNG.poisson(3, 5000)
X, WEIGHT = RNG.random(COUNTS.sum()), RNG.normal(1, 0.7, len(COUNTS))
EVENT = np.repeat(np.arange(len(COUNTS)), COUNTS)
EVENTS = ak.Array({"Jet_x": ak.unflatten(X, COUNTS), "w": WEIGHT})
BINS = {"value": "Jet_x", "bins": 10, "range": [0, 1]}


def error_of(chosen, weight=1.0):
    return np.linalg.norm(np.bincount(EVENT, chosen, len(COUNTS)) * weight)


@pytest.mark.parametrize(("bins", "tolerance"), [(7, 1e-9), (64, 1e-9), (300, 0.03)])
def test_the_covariance_is_the_sum_over_events(bins, tolerance):
    edges, halves = np.linspace(0.1, 0.9, bins + 1), []
    for chosen in EVENT < 2000, EVENT >= 2000:
        halves.append(HistogramSums(edges))
        halves[-1].fill({"value": X[chosen], "event": EVENT[chosen]}, WEIGHT[EVENT][chosen])
    halves[0].merge(halves[1])
    histogram, factors = halves[0].freeze(), np.array([np.ones(bins), np.linspace(-1, 2, bins)])
    by_event = np.histogram2d(EVENT, X, [np.arange(5001), edges], weights=WEIGHT[EVENT])[0]
    found = factors * histogram.variances @ factors.T + histogram.pairs.in_bins(edges).of(factors)
    assert found == pytest.approx(factors @ by_event.T @ by_event @ factors.T, rel=tolerance)


def test_totals_fits_and_stacks_count_events():
    halves = {"low": {"cut": "Jet_x < 0.5"}, "high": {"cut": "Jet_x >= 0.5", "weight": "2"}}
    fit = {"histogram": "h", "model": "uniform"}
    config = {
        "samples": {"s": {"files": EVENTS}, "mc": {"files": EVENTS, "weight": "w"}},
        "histograms": {"h": {"sample": "s", **BINS}},
        "fits": {"all": fit, "part": fit | {"range": [0, 0.4]}, "coarse": fit | {"bins": 2}},
        "stacks": {"s": {"simulation": ["mc"], "classes": halves, **BINS}},
    }
    run = hf.run(config)
    assert run.histograms["h"].variances.sum() == len(X)
    assert run.histograms["h"].total().error == pytest.approx(error_of(X >= 0))
    for name, chosen in ("all", X >= 0), ("part", X < 0.4), ("coarse", X >= 0):
        assert run.fits[name].parameters["yield"].error == pytest.approx(error_of(chosen), rel=1e-3)
    stack = run.stacks["s"]
    assert stack.simulation.total().error == pytest.approx(error_of(1 + (X >= 0.5), WEIGHT))
    assert stack.parts["low"].histogram.total().error == pytest.approx(error_of(X < 0.5, WEIGHT))


def test_a_samples_histogram_keeps_its_pairs():
    histogram = hf.Sample(EVENTS).histogram("Jet_x", bins=10, range=(0, 1))
    for changed, error in (histogram, error_of(X >= 0)), (3 * histogram[:4], 3 * error_of(X < 0.4)):
        assert hf.fit(changed, "uniform").parameters["yield"].error == pytest.approx(
            error, rel=1e-3
        )


def test_one_entry_an_event_has_no_pairs():
    config = {"samples": {"s": {"files": EVENTS}}, "histograms": {"h": {"sample": "s", **BINS}}}
    config["histograms"]["h"]["value"] = "w"
    assert hf.run(config).histograms["h"].pairs is None


def test_unbinned_fits_count_events():
    fit = {"histogram": "h", "method": "unbinned", "model": "uniform"}
    config = {"samples": {"s": {"files": EVENTS}}, "histograms": {"h": {"sample": "s", **BINS}}}
    from_sample = hf.run(config | {"fits": {"f": fit}}).fits["f"]
    assert from_sample.parameters["yield"].error == pytest.approx(error_of(X >= 0), rel=1e-3)
    jagged = hf.fit_unbinned(EVENTS.Jet_x, "uniform", (0, 0.4), weight=WEIGHT)
    assert jagged.parameters["yield"].error == pytest.approx(error_of(X < 0.4, WEIGHT), rel=1e-3)
