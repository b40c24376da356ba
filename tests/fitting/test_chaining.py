import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import norm

import hepfit as hf

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
X = np.arange(1.0, 9)
MODEL = {"sig": "gauss", "bkg": "exponential"}


def line(seed, x=X, **options):
    y = np.random.default_rng(seed).normal(1 + 2 * x, 0.5)
    return y, hf.fit_points(x, y, "a + b*x", yerr=0.5, **options)


@pytest.fixture(scope="module")
def simulated():
    mass = np.random.default_rng(1).normal(3.1, 0.05, 5000)
    return hf.fit(np.histogram(mass, 60, (2.8, 3.4)), {"sig": "gauss"})


@pytest.fixture(scope="module")
def spectrum():
    rng = np.random.default_rng(2)
    peaks = rng.normal(3.1, 0.05, 2000), rng.normal(3.69, 0.05, 300)
    return np.histogram(np.r_[*peaks, 2.5 + rng.exponential(1, 5000)], 80, (2.6, 4.2))


def test_a_constraint_with_its_covariance_equals_one_fit_to_both_sets_of_points():
    first, before = line(1)
    second, chained = line(2, X + 8, parameters={"*": {"from": before, "use": "constraint"}})
    both = hf.fit_points(np.r_[X, X + 8], np.r_[first, second], "a + b*x", yerr=0.5)
    for name in "ab":
        assert chained.parameters[name].value == pytest.approx(both.parameters[name].value)
    assert chained.covariance == pytest.approx(both.covariance)
    assert chained.chi2 + before.chi2 == pytest.approx(both.chi2)
    assert chained.ndof + before.ndof == both.ndof
    study = hf.toys(chained, 3000, seed=1)
    for name in "ab":
        assert study.parameters[name].pull_width.value == pytest.approx(1, abs=0.04)


def test_a_pattern_takes_the_shape_but_not_the_yield_and_a_name_outranks_it(simulated, spectrum):
    taken = {"sig.*": {"from": simulated}, "sig.mean": {"from": simulated, "use": "start"}}
    fit = hf.fit(spectrum, MODEL, range=(2.6, 3.5), parameters=taken)
    by_hand = {"sig.sigma": {"value": simulated.parameters["sig.sigma"].value, "fixed": True}}
    expected = hf.fit(spectrum, MODEL, range=(2.6, 3.5), parameters=by_hand)
    assert fit.free == expected.free
    assert fit.minimum == pytest.approx(expected.minimum)
    assert "fixed, from other fit" in str(fit)


def test_one_line_gives_a_second_peak_the_shape_of_the_first(spectrum):
    model = {**MODEL, "second": "gauss"}
    fit = hf.fit(spectrum, model, parameters={"second.*": {"tied": "sig.*"}})
    assert [name for name, one in fit.parameters.items() if one.tied] == ["second.sigma"]
    assert fit.parameters["second.mean"].value == pytest.approx(3.69, abs=0.02)
    assert fit.covariance_of(["sig.sigma", "second.sigma"]) == pytest.approx(
        np.full((2, 2), fit.parameters["sig.sigma"].error ** 2), rel=1e-6
    )


def test_names_match_without_their_part_or_as_stated(simulated, spectrum):
    alone = hf.fit(np.histogram(np.random.default_rng(3).normal(3.1, 0.05, 900), 30), "gauss")
    parameters = {
        "sig.sigma": {"from": alone},
        "second.s*": {"from": "mc", "parameter": "sig.s*"},
    }
    fit = hf.fit(
        spectrum, {**MODEL, "second": "gauss"}, parameters=parameters, results={"mc": simulated}
    )
    assert fit.parameters["sig.sigma"].value == alone.parameters["sigma"].value
    assert fit.parameters["second.sigma"].value == simulated.parameters["sig.sigma"].value


def test_derived_values_take_the_errors_and_correlations_of_other_fits():
    _, other = line(1, derived={"at_4": "a + 4*b"})
    derived = {
        "same": "o.a + 4*o.parameters.b.value",
        "none": "o.a + 4*o.b - o.at_4",
        "r": "b / o.b",
    }
    _, fit = line(2, derived=derived, results={"o": other})
    assert fit.derived["same"].error == pytest.approx(other.derived["at_4"].error)
    assert fit.derived["none"].error == pytest.approx(0, abs=1e-5)
    mine, theirs = fit.parameters["b"], other.parameters["b"]
    relative = np.hypot(mine.error / mine.value, theirs.error / theirs.value)
    assert fit.derived["r"].error == pytest.approx(mine.value / theirs.value * relative, rel=1e-4)


def test_a_derived_value_knows_that_a_constraint_correlates_both_fits():
    _, other = line(1)
    constrained = {"*": {"from": "o", "use": "constraint"}}
    _, fit = line(2, parameters=constrained, derived={"d": "b - o.b"}, results={"o": other})
    # An estimate from all the data less one from a part of them has the difference as variance.
    variance = other.parameters["b"].error ** 2 - fit.parameters["b"].error ** 2
    assert fit.derived["d"].error == pytest.approx(variance**0.5, rel=1e-4)


def test_a_derived_value_takes_a_number_of_any_result_with_its_error():
    rng = np.random.default_rng(1)
    curve = hf.roc(rng.normal(1, 1, 500), rng.normal(0, 1, 500))
    _, fit = line(1, derived={"gini": "2*roc.auc - 1"}, results={"roc": curve})
    assert fit.derived["gini"].error == pytest.approx(2 * curve.auc_error)


def test_a_failed_fit_makes_those_that_need_it_invalid():
    broken = hf.fit_points(X, X, "a*b*x", yerr=1)
    for options in ({"parameters": {"a": {"from": "o"}}}, {"derived": {"c": "o.a"}}):
        _, fit = line(1, results={"o": broken}, **options)
        assert not fit.valid
        assert "needs 'o', which is invalid (the covariance is singular" in fit.verdict


def test_a_fit_to_the_same_data_is_no_independent_measurement():
    _, other = line(1)
    _, fit = line(1, derived={"d": "b - o.b"}, results={"o": other})
    assert "'o' is a fit to the same data" in fit.warnings[0]


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ({"tail.*": 1}, "no shape parameter matches 'tail.*'"),
        ({"bkg.*": {"from": "mc"}}, "'mc' has no parameter 'bkg.slope'"),
        ({"sig.*": {"from": "cm"}}, "there is no fit 'cm'"),
        ({"sig.*": {"tied": "other.*"}}, "matches no parameter to tie to"),
        ({"sig.mean": {"from": "mc", "value": 3}}, "use: start"),
        ({"sig.mean": {"use": "start"}}, "go with `from`"),
        ({"sig.mean": {"from": "mc", "limits": (4, 5)}}, "outside the limits"),
    ],
)
def test_mistakes_are_named(simulated, spectrum, setting, message):
    with pytest.raises(hf.HepfitError, match=message):
        hf.fit(spectrum, MODEL, parameters=setting, results={"mc": simulated})


def test_a_minos_interval_takes_a_confidence_level():
    fit = hf.fit(([3], [0, 1]), "uniform", minos=True, confidence_level=0.95)
    for end in fit.parameters["yield"].interval:
        assert 2 * (end - 3 - 3 * np.log(end / 3)) == pytest.approx(3.84146, rel=0.01)
    assert "95% interval" in str(fit)


def test_events_points_and_a_histogram_are_fitted_together():
    rng = np.random.default_rng(5)
    events, counts = rng.normal(5, 1, 300), np.histogram(rng.normal(5, 1, 900), 20, (2, 8))
    y = rng.normal(5 + 0.1 * X, 0.1)
    channels = {
        "events": {"values": events, "range": (-5, 15), "model": "gauss"},
        "binned": {"histogram": counts, "model": "gauss"},
        "points": {"x": X, "y": y, "yerr": 0.1, "model": "mean + b*x"},
    }
    fit = hf.fit_simultaneous(channels, shared="*")

    def cost(p):
        shares = np.diff(norm.cdf(counts[1], *p[:2]))
        unbinned, binned = (
            norm.logpdf(events, *p[:2]).sum(),
            counts[0] @ np.log(shares / shares.sum()),
        )
        return -2 * (unbinned + binned) + np.sum(((y - p[0] - p[2] * X) / 0.1) ** 2)

    best = minimize(cost, [5, 1, 0.1], method="Nelder-Mead", options={"xatol": 1e-7}).x
    found = [fit.parameters[name].value for name in ("mean", "sigma", "points.b")]
    assert found == pytest.approx(best, abs=1e-4)
    assert fit.method == "unbinned + poisson + least_squares"
    assert sum(one.ndof for one in fit.channels.values()) == pytest.approx(fit.ndof, abs=1e-4)
    assert fit.channels["points"].chi2 == pytest.approx(np.sum(fit.datasets["points"].pulls ** 2))
    assert hf.toys(fit, 20).failed == 0
    del channels["points"]["yerr"]
    with pytest.raises(hf.HepfitError, match="points: points need errors"):
        hf.fit_simultaneous(channels, shared="*")
