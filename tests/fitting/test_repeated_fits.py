import boost_histogram as bh
import numpy as np
import pytest
from scipy.stats import norm

import hepfit as hf

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
MODEL = {"sig": "gauss", "bkg": "exponential"}
EDGES = [0, 10, 20, 40, 50]


@pytest.fixture(scope="module")
def sample():
    """A peak that widens with pT. No entry has a pT above 40."""
    rng = np.random.default_rng(1)
    pt = rng.uniform(0, 40, 9000)
    mass = np.where(
        rng.random(9000) < 0.5, rng.normal(5, 0.2 + 0.01 * pt), rng.exponential(5, 9000)
    )
    return mass, pt, rng.gamma(4, 0.25, 9000)


@pytest.fixture(scope="module")
def histogram(sample):
    return np.histogram(sample[0], 60, (2, 8))


def assert_alike(found, expected):
    for name, one in expected.parameters.items():
        assert found[name].value == pytest.approx(one.value, abs=2e-3 * one.error)
        assert found[name].error == pytest.approx(one.error, rel=2e-3)


def test_each_bin_equals_a_fit_to_its_events_and_an_empty_one_is_marked(sample):
    mass, pt, weight = sample
    against = {"pt": {"value": pt, "bins": EDGES}}
    fit = hf.fit_unbinned(mass, MODEL, (2, 8), weight=weight, against=against)
    bins = fit.against["pt"]
    assert bins.valid == (True, True, True, False)
    own = (pt >= 20) & (mass >= 2) & (mass < 8)
    alone = hf.fit_unbinned(mass[own], MODEL, (2, 8), weight=weight[own])
    assert_alike(bins.fits[2].parameters, alone)
    assert bins.parameters["sig.sigma"].values[2] == bins.fits[2].parameters["sig.sigma"].value
    assert bins.means["pt"][2] == pytest.approx(np.average(pt[own], weights=weight[own]))
    assert np.isnan([bins.pvalues[3], bins.parameters["sig.mean"].values[3]]).all()
    assert "40 to 50: the fit is invalid: no event" in bins.warnings[-1]
    slope = hf.fit_points(model="a + b*x", **bins.points("sig.sigma")).parameters["b"]
    assert slope.value == pytest.approx(0.01, abs=3 * slope.error)


def test_a_histogram_of_three_axes_is_fitted_against_two(sample):
    mass, pt, weight = sample
    axes = bh.axis.Regular(2, 0, 40), bh.axis.Regular(30, 2, 8), bh.axis.Variable([0, 1, 9])
    whole = bh.Histogram(*axes).fill(pt, mass, weight)
    bins = hf.fit(whole, MODEL, against=[2, 0]).against["axis_2_axis_0"]
    assert bins.valid == ((True, True), (True, True))
    alone = hf.fit(np.histogram(mass[(weight >= 1) & (pt < 20)], 30, (2, 8)), MODEL)
    assert_alike(bins.fits[2].parameters, alone)
    assert bins.parameters["sig.yield"].values[1, 0] == bins.fits[2].parameters["sig.yield"].value


def test_yields_that_are_tied_start_at_the_size_of_each_bin(sample):
    mass, pt, weight = sample
    chosen = {"passed": weight > 0.5, "failed": weight <= 0.5}
    channels = {
        k: {"values": mass[own], "range": (2, 8), "model": MODEL} for k, own in chosen.items()
    }
    fit = hf.fit_simultaneous(
        channels,
        shared="sig.*",
        parameters={
            "passed.sig.yield": {"tied": "n * e"},
            "failed.sig.yield": {"tied": "n * (1 - e)"},
            "n": 4000,
            "e": 0.8,
        },
        against={"pt": {"value": {k: pt[own] for k, own in chosen.items()}, "bins": [0, 2, 40]}},
    )
    efficiency = fit.against["pt"].parameters["e"]
    assert (np.abs(efficiency.values - np.mean(weight > 0.5)) < 3 * efficiency.errors).all()


def test_variations_equal_separate_fits_and_add_up_in_quadrature(histogram):
    variations = {
        "line": {"model": {"bkg": "chebyshev(1)"}},
        "coarse": {"bins": 20},
        "slope_up": {"parameters": {"bkg.slope": {"value": -0.1, "fixed": True}}},
        "slope_down": {"parameters": {"bkg.slope": {"value": -0.3, "fixed": True}}},
    }
    stated = {"parameters": {"bkg.slope": -0.2}, "derived": {"length": "-1/bkg.slope"}}
    fit = hf.fit(histogram, MODEL, variations=variations, **stated)
    assert_alike(
        fit.variations["line"].parameters, hf.fit(histogram, {**MODEL, "bkg": "chebyshev(1)"})
    )
    joined = histogram[0].reshape(20, 3).sum(1), histogram[1][::3]
    assert_alike(fit.variations["coarse"].parameters, hf.fit(joined, MODEL))
    value = fit.parameters["sig.yield"].value
    shifts = {k: one.parameters["sig.yield"].value - value for k, one in fit.variations.items()}
    both = shifts["line"] ** 2 + shifts["coarse"] ** 2
    up, down = (
        max(0, shifts["slope_up"], shifts["slope_down"]),
        min(0, shifts["slope_up"], shifts["slope_down"]),
    )
    assert fit.systematics["sig.yield"].up == pytest.approx(np.sqrt(both + up**2))
    assert fit.systematics["sig.yield"].down == pytest.approx(np.sqrt(both + down**2))
    assert "length" not in fit.variations["line"].derived


def test_another_range_alone_shifts_no_yield():
    edges = np.linspace(0, 10, 51)
    exact = 1e4 * -np.diff(np.exp(-edges / 4))
    options = {"derived": {"twice": "2 * yield"}, "variations": {"narrow": {"range": (2, 8)}}}
    fit = hf.fit((exact, edges, exact), "exponential", **options)
    assert fit.variations["narrow"].parameters["yield"].value == pytest.approx(exact[10:40].sum())
    assert fit.systematics["yield"].up == pytest.approx(0, abs=0.01)
    assert fit.systematics["twice"].up == pytest.approx(0, abs=0.02)
    series = hf.fit((exact, edges, exact), "chebyshev(4)", **options)
    assert "c1" not in series.systematics


def test_a_failed_variation_leaves_no_systematic_error(histogram):
    twice = {"model": {**MODEL, "flat": "uniform", "again": "uniform"}}
    fit = hf.fit(histogram, MODEL, variations={"twice": twice})
    assert fit.valid
    assert np.isnan(fit.systematics["sig.mean"].up)
    assert "twice: the varied fit is invalid" in fit.all_warnings()[-2]
    with pytest.raises(hf.HepfitError, match="in variation 'a': the fit has no argument 'rnage'"):
        hf.fit(histogram, MODEL, variations={"a": {"rnage": (3, 7)}})


def test_a_variation_reaches_the_fits_that_build_on_it(histogram):
    first = hf.fit(histogram, MODEL, variations={"narrow": {"range": (3, 7)}})
    second = hf.fit(histogram, MODEL, parameters={"sig.sigma": {"from": first}})
    varied = first.variations["narrow"].parameters["sig.sigma"].value
    assert second.variations["narrow"].parameters["sig.sigma"].value == varied


def test_toys_from_another_model_show_the_bias_that_exact_data_give(histogram):
    truth, other = hf.fit(histogram, MODEL), hf.fit(histogram, {**MODEL, "bkg": "chebyshev(1)"})
    expected = truth.datasets["data"].expected
    limit = hf.fit((expected, histogram[1], expected), {**MODEL, "bkg": "chebyshev(1)"})
    study = hf.toys(other, 1000, seed=1, truth=truth)
    found = study.parameters["sig.yield"]
    bias = limit.parameters["sig.yield"].value - truth.parameters["sig.yield"].value
    assert abs(bias) > 8 * found.bias.error
    assert found.bias.value == pytest.approx(bias, abs=3 * found.bias.error)
    assert "bkg.c1" not in study.parameters
    shared = hf.compare_fits({"a": truth, "b": other}).shared
    assert list(shared) == ["sig.yield", "sig.mean", "sig.sigma", "bkg.yield"]
    assert shared["sig.mean"]["b"].value == other.parameters["sig.mean"].value


def test_unbinned_toys_come_from_another_model_too(sample):
    fits = [
        hf.fit_unbinned(sample[0][:600], {**MODEL, "bkg": b}, (2, 8))
        for b in ("uniform", "exponential")
    ]
    study = hf.toys(fits[0], 40, truth=fits[1])
    assert study.failed == 0
    assert study.rejected.value > 0.3


EXACT_EDGES = np.linspace(0, 10, 51)
EXACT = 1e4 * -np.diff(np.exp(-EXACT_EDGES / 4))
FALLING = EXACT, EXACT_EDGES, EXACT
NARROW = {"narrow": {"range": (2, 8)}}


@pytest.mark.parametrize("own", [None, NARROW])
def test_another_fits_range_alone_shifts_nothing_that_builds_on_it(own):
    first = hf.fit(FALLING, "exponential", derived={"twice": "2 * yield"}, variations=NARROW)
    formulas = {"ratio": "yield / first.yield", "half": "yield / first.twice"}
    ratios = hf.fit(
        FALLING, "exponential", results={"first": first}, derived=formulas, variations=own
    )
    assert ratios.varied_values()["ratio"][1] == pytest.approx({"narrow": 1}, abs=1e-5)
    assert ratios.varied_values()["half"][1] == pytest.approx({"narrow": 0.5}, abs=1e-5)
    taken = {
        "*": {"from": first, "use": "constraint"},
        "yield": {"from": first, "use": "constraint"},
    }
    held = hf.fit(FALLING, "exponential", parameters=taken, variations=own)
    assert held.systematics["yield"].up == pytest.approx(0, abs=0.01)
    assert not any("is held at" in text for text in held.all_warnings())


def test_what_is_held_warns_where_it_changes_its_meaning():
    for held in {"constraint": (EXACT.sum(), 50)}, {"value": EXACT.sum(), "fixed": True}:
        fit = hf.fit(FALLING, "exponential", parameters={"yield": held}, variations=NARROW)
        assert any("yield is held at 9179" in text for text in fit.all_warnings())
    taken = {"c*": {"from": hf.fit(FALLING, "chebyshev(4)")}}
    for region, warns in ({"range": (2, 8)}, True), ({"exclude": (2, 8)}, False):
        fit = hf.fit(FALLING, "chebyshev(4)", parameters=taken, **region)
        assert any("gives another shape" in text for text in fit.warnings) == warns


@pytest.mark.parametrize("peak", [300, 3000, 60_000])
@pytest.mark.parametrize(
    ("ties", "starts"),
    [
        (("n * f", "n * (1 - f)"), {"n": 1e4, "f": 0.5}),
        (("s", "n - s"), {"n": 1e4, "s": 1e3}),
        (("n / 2 * (1 + a)", "n / 2 * (1 - a)"), {"n": 1e4, "a": 0.1}),
    ],
)
def test_another_range_alone_shifts_nothing_that_yields_are_tied_to(ties, starts, peak):
    exact = EXACT + peak * np.diff(norm.cdf(EXACT_EDGES, 5, 0.4))
    tied = {f"{part}.yield": {"tied": tie} for part, tie in zip(MODEL, ties, strict=True)}
    settings = tied | starts | {"sig.mean": 5, "sig.sigma": {"value": 0.4, "fixed": True}}
    fit = hf.fit((exact, EXACT_EDGES, exact), MODEL, parameters=settings, variations=NARROW)
    for name, shift in fit.systematics.items():
        assert shift.up <= 0.01 * fit.parameters[name].error, name
