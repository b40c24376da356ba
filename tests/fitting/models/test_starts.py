"""Start values from the data alone. tests/validation/no_start_values.py is the large study."""

import runpy
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from hepfit.fitting.models import CurveModel, Domain, Spectrum

STUDY = runpy.run_path(Path(__file__).parents[2] / "validation" / "no_start_values.py")
EDGES = np.linspace(0, 100, 101)
WHOLE = Domain.of(0, 100)
ONE = {"sig": "gauss", "bkg": "exponential"}


def spectrum(*peaks):
    """Peaks, as (entries, distribution), on 50,000 falling entries."""
    parts = [(50_000, stats.expon(0, 25)), *peaks]
    return np.random.default_rng(4).poisson(sum(n * np.diff(d.cdf(EDGES)) for n, d in parts))


def best(spec, counts, edges=EDGES, domain=None, **settings):
    model = Spectrum(spec, domain or Domain.of(edges[0], edges[-1]), edges)
    return dict(zip(model.names, model.starts(edges, counts, **settings)[0].values, strict=True))


@pytest.mark.parametrize(("unbinned", "count"), [(False, 15), (True, 3)])
def test_fits_without_starts_find_the_peak_at_any_scale_and_offset(unbinned, count):
    rng = np.random.default_rng(7)
    cases = [STUDY["random_case"](rng, unbinned=unbinned) for _ in range(count)]
    assert [STUDY["outcome"](case) for case in cases] == ["converged"] * count


def test_peaks_of_one_kind_are_named_from_left_to_right():
    counts = spectrum((900, stats.norm(20, 1)), (800, stats.norm(45, 3)), (5000, stats.norm(80, 2)))
    found = best({"a": "gauss", "b": "gauss", "c": "gauss", "bkg": "exponential"}, counts)
    assert [found[f"{name}.mean"] for name in "abc"] == pytest.approx([20, 45, 80], abs=1)


def test_peaks_of_different_kinds_each_find_their_own():
    counts = spectrum((20_000, stats.cauchy(30, 1.5)), (3000, stats.norm(70, 2)))
    found = best({"a": "gauss", "b": "breit_wigner", "bkg": "exponential"}, counts)
    assert (found["a.mean"], found["b.mean"]) == pytest.approx((70, 30), abs=0.3)


@pytest.mark.parametrize(
    "settings", [{"given": {"sig.mean": 30.0}}, {"limits": {"sig.mean": (-np.inf, 50)}}]
)
def test_a_start_or_a_limit_selects_the_lesser_peak(settings):
    counts = spectrum((1500, stats.norm(30, 1)), (2000, stats.norm(70, 1)))
    found = best(ONE, counts, **settings)
    assert (found["sig.mean"], found["sig.sigma"]) == pytest.approx((30, 1), abs=0.3)


def test_given_values_are_kept():
    counts = spectrum((1500, stats.norm(30, 1)))
    assert best(ONE, counts, given={"sig.sigma": 4.0})["sig.sigma"] == 4
    everything = dict(zip(Spectrum(ONE, WHOLE).names, [1, 2, 3, 4, 5], strict=True))
    assert best(ONE, counts, given=everything) == everything


def test_a_yield_that_must_be_negative_finds_a_dip():
    found = best(ONE, spectrum((-900, stats.norm(40, 2))), limits={"sig.yield": (-np.inf, 0)})
    assert found["sig.mean"] == pytest.approx(40, abs=0.5)


def test_excluded_bins_are_not_looked_at():
    counts, domain = spectrum((1500, stats.norm(30, 1))), Domain.of(0, 100, [(60, 70)])
    hidden = np.where(domain.contains(EDGES[:-1]), counts, 1e6)
    assert best(ONE, hidden, domain=domain) == best(ONE, counts, domain=domain)


def test_the_scale_of_weights_only_scales_the_yields():
    counts = spectrum((1500, stats.norm(30, 1)))
    plain, small = best(ONE, counts), best(ONE, 1e-6 * counts, variances=1e-12 * counts)
    assert small == pytest.approx({k: v * (1e-6 if "yield" in k else 1) for k, v in plain.items()})


@pytest.mark.parametrize("edges", [np.geomspace(1, 100, 80), np.linspace(0, 100, 20_001)])
def test_variable_and_very_many_bins(edges):
    rng = np.random.default_rng(5)
    counts = np.histogram(np.r_[rng.exponential(25, 20_000), rng.normal(30, 1, 900)], edges)[0]
    assert best(ONE, counts, edges)["sig.mean"] == pytest.approx(30, abs=0.3)


@pytest.mark.parametrize("filled", [[], [0], [50], [3, 99]])
def test_next_to_no_entries_still_give_finite_starts(filled):
    model = Spectrum(ONE, WHOLE, EDGES)
    for start in model.starts(EDGES, np.bincount(np.array(filled, dtype=int), minlength=100)):
        assert np.isfinite(model.counts(start.values, EDGES)).all()
        assert (start.steps > 0).all()


@pytest.mark.parametrize("scale", [1e-9, 1e4])
@pytest.mark.parametrize(
    ("spec", "position"),
    [
        ("a*exp(-0.5*((x - m)/s)^2) + b*exp(k*x)", "m"),
        ({"sig": "a*gaus(x, m, s)", "bkg": "exp(-x/t)"}, "sig.m"),
        (lambda x, b, k, w, a, m: a * np.exp(-w * (x - m) ** 2) + b * np.exp(k * x), "m"),
    ],
)
def test_a_formula_finds_its_peak(spec, position, scale):
    found = best(spec, spectrum((1200, stats.norm(37, 1.5))), scale * EDGES)
    assert found[position] / scale == pytest.approx(37, abs=0.3)


def test_a_formula_finds_two_peaks():
    counts = spectrum((1500, stats.norm(22, 1)), (900, stats.norm(64, 2)))
    found = best("a*gaus(x, m, s) + b*gaus(x, n, t) + c*exp(k*x)", counts)
    assert sorted([found["m"], found["n"]]) == pytest.approx([22, 64], abs=0.4)


@pytest.mark.parametrize(
    ("spec", "truth"),
    [
        ("erf", [0.95, 42, 6]),
        ("logistic", [0.6, 70, -3]),
        ("p/(1 + exp(-(x - m)/s))", [0.9, 30, 2]),
        ("b1*(1 - exp(-b2*x))", [500, 0.02]),
        ("a*x^n", [3e-4, 2.5]),
        ({"dip": "gauss", "level": "polynomial(1)"}, [-4, 60, 3, 1, 0.002]),
        ("chebyshev(6)", [1, 2, 3, 4, 5, 6, 7]),
    ],
)
def test_curves_through_points(spec, truth):
    x = np.random.default_rng(6).permutation(np.linspace(1, 100, 60))
    curve = CurveModel(spec, x)
    y = curve.values(truth, x)
    start = curve.starts(x, y, np.full(60, 1e-3 * np.abs(y).max()))[0]
    assert start.values == pytest.approx(truth, rel=0.01)


def test_a_functions_defaults_are_starts_and_bound_arguments_stay_bound():
    def wave(x, amplitude, frequency=17.31, phase=0.0):
        return amplitude * np.sin(frequency * x + phase)

    x = np.linspace(0, 20, 400)
    curve = CurveModel(partial(wave, phase=1.0), x)
    assert curve.names == ("amplitude", "frequency")
    assert curve.starts(x, wave(x, 3, 17.3, 1))[0].values == pytest.approx([3, 17.3], rel=1e-4)
