import json

import numpy as np
import pytest
from iminuit import Minuit
from scipy import special, stats

import hepfit as hf

MODEL = {"sig": "gauss", "bkg": "exponential"}
EDGES = np.linspace(0, 10, 51)


def expected(edges, n_sig, mean, sigma, n_bkg, slope, used=slice(None)):
    signal, background = (
        np.diff(special.ndtr((edges - mean) / sigma)),
        np.diff(np.exp(slope * edges)),
    )
    return n_sig * signal / signal[used].sum() + n_bkg * background / background[used].sum()


TRUTH = (800, 5, 0.5, 3000, -0.25)
COUNTS = np.random.default_rng(1).poisson(expected(EDGES, *TRUTH))
COSTS = {
    "poisson": lambda n, mu: 2 * (mu - n + special.xlogy(n, n / mu)).sum(),
    "neyman": lambda n, mu: ((n - mu)[n > 0] ** 2 / n[n > 0]).sum(),
    "pearson": lambda n, mu: ((n - mu) ** 2 / mu).sum(),
}


def plain_minuit(cost, start):
    minuit = Minuit(cost, np.array(start, dtype=float))
    minuit.tol, minuit.strategy = 1e-4, 2
    return minuit.migrad().hesse()


def numbers(fit, field="value"):
    return np.array([getattr(fit.parameters[name], field) for name in fit.free])


def assert_agrees(fit, minuit):
    assert fit.valid
    np.testing.assert_allclose((numbers(fit) - minuit.values) / minuit.errors, 0, atol=2e-3)
    np.testing.assert_allclose(numbers(fit, "error"), minuit.errors, rtol=2e-3)
    assert fit.minimum == pytest.approx(minuit.fval, abs=1e-4)


@pytest.fixture(scope="module")
def fit():
    return hf.fit((COUNTS, EDGES), MODEL, unit="GeV")


@pytest.mark.filterwarnings("ignore:.*is biased")
@pytest.mark.parametrize("method", COSTS)
@pytest.mark.parametrize(
    "edges", [EDGES, 10 * np.linspace(0, 1, 41) ** 1.5], ids=["even", "uneven"]
)
def test_agrees_with_plain_minuit(method, edges):
    counts = np.random.default_rng(2).poisson(expected(edges, *TRUTH))
    fit = hf.fit((counts, edges), MODEL, method=method)
    minuit = plain_minuit(lambda p: COSTS[method](counts, expected(edges, *p)), TRUTH)
    assert_agrees(fit, minuit)
    np.testing.assert_allclose(fit.correlation, minuit.covariance.correlation(), atol=3e-3)
    for name, cost in COSTS.items():
        assert fit.statistics[name].chi2 == pytest.approx(
            cost(counts, expected(edges, *numbers(fit)))
        )


def test_headline_numbers_belong_together(fit):
    mu = expected(EDGES, *numbers(fit))
    np.testing.assert_allclose(fit.pulls, (COUNTS - mu) / np.sqrt(mu), atol=1e-9)
    np.testing.assert_allclose(fit.residuals, COUNTS - mu, atol=1e-8)
    assert (fit.test, fit.ndof) == ("pearson", 45)
    assert fit.chi2 == pytest.approx(np.sum(fit.pulls**2))
    assert fit.pvalue == pytest.approx(stats.chi2.sf(fit.chi2, 45))
    assert fit.pull_width.value == pytest.approx(np.std(fit.pulls, ddof=1))
    assert mu.sum() == pytest.approx(COUNTS.sum())
    flipped = hf.fit((COUNTS, EDGES), MODEL, sign="model-data")
    np.testing.assert_array_equal(flipped.pulls, -fit.pulls)


def test_band_and_curve(fit):
    dataset = fit.datasets["data"]
    draws = np.random.default_rng(0).multivariate_normal(numbers(fit), fit.covariance, 3000)
    scatter = np.std([expected(EDGES, *draw) for draw in draws], axis=0)
    np.testing.assert_allclose(dataset.expected_error, scatter, rtol=0.06)
    assert [p.unit for p in fit.parameters.values()] == ["", "GeV", "GeV", "", ""]
    curve = dataset.curve
    np.testing.assert_allclose(sum(curve.components.values()), curve.y)
    assert np.trapezoid(curve.y, curve.x) / 0.2 == pytest.approx(COUNTS.sum(), rel=1e-4)


def test_excluded_window_and_range():
    used = (EDGES[:-1] > 0.99) & ((EDGES[1:] < 4.01) | (EDGES[:-1] > 4.99))
    fit = hf.fit((COUNTS, EDGES), MODEL, range=(1, 10), exclude=(4, 5))
    cost = lambda p: COSTS["poisson"](COUNTS[used], expected(EDGES, *p, used)[used])  # noqa: E731
    assert_agrees(fit, plain_minuit(cost, TRUTH))
    assert (len(fit.pulls), fit.ndof) == (40, 35)
    assert np.isfinite(fit.datasets["data"].y).all()


def test_range_between_edges_is_announced():
    with pytest.warns(hf.HepfitWarning, match="no bin edge lies at 1.1: .* cover 1.2 to 10"):
        assert hf.fit((COUNTS, EDGES), MODEL, range=(1.1, 10)).datasets["data"].range[0] > 1.1


def test_blinded_counts_change_nothing():
    def blinded(hidden):
        counts = np.where((EDGES[:-1] > 2.99) & (EDGES[1:] < 7.01), hidden, COUNTS)
        window = {"sr": {"window": (3, 7)}}
        return hf.fit((counts, EDGES), "exponential", blind=[(3, 7)], derived=window)

    fit = blinded(987654)
    assert fit == blinded(0.0)
    assert hf.toys(fit, 20) == hf.toys(blinded(3), 20)
    assert "987654" not in json.dumps(fit.to_dict(), default=np.ndarray.tolist)
    true = expected(EDGES, 0, *TRUTH[1:])[15:35].sum()
    assert fit.derived["sr"].value == pytest.approx(true, abs=3 * fit.derived["sr"].error)


def test_constraint_fixing_and_ties():
    settings = {
        "sig.mean": {"constraint": (5.03, 0.02)},
        "bkg.slope": {"value": -0.25, "fixed": True},
        "sig.yield": {"tied": "share * bkg.yield"},
        "share": 0.2,
    }
    fit = hf.fit((COUNTS, EDGES), MODEL, parameters=settings)

    def cost(p):
        mu = expected(EDGES, p[3] * p[2], *p[:3], -0.25)
        return COSTS["poisson"](COUNTS, mu) + ((p[0] - 5.03) / 0.02) ** 2

    assert_agrees(fit, minuit := plain_minuit(cost, (5, 0.5, 3000, 0.3)))
    assert fit.ndof == 50 - 4 + 1
    slopes = np.array([0, 0, minuit.values[3], minuit.values[2]])
    tied_error = np.sqrt(slopes @ np.array(minuit.covariance) @ slopes)
    assert fit.parameters["sig.yield"].error == pytest.approx(tied_error, rel=2e-3)
    assert (fit.parameters["bkg.slope"].error, fit.parameters["bkg.slope"].fixed) == (0, True)


def test_everything_fixed_tests_the_model_as_given(fit):
    settings = {n: {"value": v, "fixed": True} for n, v in zip(fit.free, TRUTH, strict=True)}
    fixed = hf.fit((COUNTS, EDGES), MODEL, parameters=settings)
    assert (fixed.valid, fixed.ndof) == (True, 50)
    assert fixed.chi2 == pytest.approx(COSTS["pearson"](COUNTS, expected(EDGES, *TRUTH)))
    assert hf.toys(fixed, 400).pvalue.value == pytest.approx(fixed.pvalue, abs=0.08)


def test_derived_quantities_and_shape_summary():
    derived = {
        "total": "sig.yield + bkg.yield",
        "b": {"window": (4, 6), "of": "bkg"},
        "root_b": "sqrt(b)",
    }
    fit = hf.fit((COUNTS, EDGES), MODEL, derived=derived)
    assert fit.derived["total"].error == pytest.approx(np.sqrt(COUNTS.sum()), rel=1e-4)
    b = fit.derived["b"]
    assert b.value == pytest.approx(expected(EDGES, 0, *numbers(fit)[1:])[20:30].sum())
    assert fit.derived["root_b"].error == pytest.approx(b.error / 2 / np.sqrt(b.value), rel=1e-5)
    sigma, fwhm = fit.parameters["sig.sigma"], fit.shapes["sig"].fwhm
    assert (fwhm.value, fwhm.error) == pytest.approx(
        (2.35482 * sigma.value, 2.35482 * sigma.error), 1e-5
    )


def test_scans_agree_with_plain_minuit():
    counts = np.random.default_rng(3).poisson(expected(EDGES, 60, 5, 0.5, 300, -0.25))
    pair = ("sig.yield", "sig.sigma")
    fit = hf.fit((counts, EDGES), MODEL, minos=pair, profiles="sig.sigma", contours=pair)
    minuit = plain_minuit(lambda p: COSTS["poisson"](counts, expected(EDGES, *p)), numbers(fit))
    minuit.minos(0, 2)
    for name, key in zip(pair, ("x0", "x2"), strict=True):
        ends = np.array(fit.parameters[name].interval) - fit.parameters[name].value
        np.testing.assert_allclose(
            ends, [minuit.merrors[key].lower, minuit.merrors[key].upper], 0.01
        )
    profile = fit.profiles["sig.sigma"]
    rise = np.interp(fit.parameters["sig.sigma"].interval, profile.values, profile.rise)
    np.testing.assert_allclose(rise, 1, atol=0.03)
    for point in fit.contours[0].points[0][::13]:
        minuit.fixto(["x0", "x2"], point)
        assert minuit.migrad().fval - fit.minimum == pytest.approx(2.296, abs=0.03)


def test_simultaneous_fit_agrees_with_plain_minuit():
    edges = np.linspace(3, 7, 21)
    other = np.random.default_rng(4).poisson(expected(edges, 400, 5, 0.5, 0, -1))
    channels = {
        "a": {"histogram": (COUNTS, EDGES), "model": MODEL},
        "b": {"histogram": (other, edges), "model": {"sig": "gauss"}},
    }
    fit = hf.fit_simultaneous(
        channels, shared=["sig.mean", "sig.sigma"], derived={"n": {"window": (3, 7), "of": "b.sig"}}
    )

    def cost(p):
        second = COSTS["poisson"](other, expected(edges, p[5], p[1], p[2], 0, -1))
        return COSTS["poisson"](COUNTS, expected(EDGES, *p[:5])) + second

    assert fit.free[:3] == ("a.sig.yield", "sig.mean", "sig.sigma")
    assert_agrees(fit, plain_minuit(cost, (*TRUTH, 400)))
    assert fit.statistics["poisson"].ndof == 70 - 6
    assert fit.derived["n"].value == pytest.approx(other.sum())


def test_template_statistics_enter_the_errors():
    rng = np.random.default_rng(5)
    shapes = expected(EDGES, 1, 5, 1.5, 0, -1), expected(EDGES, 0, 5, 1, 1, -0.25)
    templates = [rng.poisson(3000 * shape) for shape in shapes]
    counts = rng.poisson(1000 * shapes[0] + 2000 * shapes[1])
    fit = hf.fit((counts, EDGES), {"s": (templates[0], EDGES), "b": (templates[1], EDGES)})

    def deviance(yields):
        """With a mean for every bin of each template, fitted by expectation-maximisation."""
        factors, means = (np.divide(yields, np.sum(templates, 1)))[:, None], np.add(templates, 0.1)
        for _ in range(300):
            parts = factors * means
            means = (templates + counts * parts / (parts.sum(0) + 1e-300)) / (1 + factors)
        observed, means = (
            np.vstack([counts, templates]),
            np.vstack([(factors * means).sum(0), means]),
        )
        return 2 * special.kl_div(observed, means).sum()

    minuit = plain_minuit(deviance, (1000, 2000))
    for found, value, error in zip(
        fit.parameters.values(), minuit.values, minuit.errors, strict=True
    ):
        assert found.value == pytest.approx(value, abs=0.01 * error)
        assert found.error_with_total == pytest.approx(error, rel=0.02)


@pytest.mark.parametrize("scale", [1e-9, 1.0, 1e6])
def test_units_of_x_do_not_matter(fit, scale):
    moved = hf.fit((COUNTS, (EDGES + 1000) * scale), MODEL)
    for name, power in {"sig.yield": 0, "sig.sigma": 1, "bkg.slope": -1}.items():
        mine, theirs = moved.parameters[name], fit.parameters[name]
        assert mine.value == pytest.approx(theirs.value * scale**power, rel=1e-6)
        assert mine.error == pytest.approx(theirs.error * scale**power, rel=1e-4)


def test_a_window_of_a_template_has_the_errors_of_all_counts():
    """Scaling a template to the sidebands is n·a/b, of three independent Poisson counts."""
    rng, shape = np.random.default_rng(6), expected(EDGES, 0, 5, 1, 1, -0.25)
    counts, template = rng.poisson(20_000 * shape), rng.poisson(10_000 * shape)
    windows = {"hidden": (4, 4.6), "left": (0, 4), "right": (4.6, 10)}
    derived = {name: {"window": window} for name, window in windows.items()}
    derived |= {"sidebands": "left + right", "twice": "2 * yield"}
    fit = hf.fit((counts, EDGES), (template, EDGES), blind=(4, 4.6), derived=derived)
    n, a = counts.sum() - counts[20:23].sum(), template[20:23].sum()
    b = template.sum() - a
    hidden = fit.derived["hidden"]
    assert hidden.value == pytest.approx(n * a / b, rel=1e-6)
    assert hidden.error == pytest.approx(n * a / b * np.sqrt(1 / n + 1 / a + 1 / b), rel=0.005)
    assert fit.derived["sidebands"].error == pytest.approx(np.sqrt(n), rel=0.005)
    assert fit.parameters["yield"].error == pytest.approx(np.sqrt(n), rel=0.005)
    with_total = fit.parameters["yield"].error_with_total
    assert with_total == pytest.approx(n * np.sqrt(1 / n + 1 / b), rel=0.005)
    assert fit.derived["twice"].error == pytest.approx(2 * fit.parameters["yield"].error)
    with pytest.raises(hf.HepfitError, match="beyond the template, which covers 0 to 10"):
        hf.fit((counts, EDGES), (template, EDGES), derived={"far": {"window": (9, 12)}})


def test_a_very_wide_bin_does_not_swallow_a_window():
    edges, counts = np.array([0, 1, 2, 3, 4, 5, 5000.0]), np.array([90, 70, 60, 50, 40, 987])
    with pytest.warns(hf.HepfitWarning, match="no bin edge lies at 8"):
        fit = hf.fit((counts, edges), "exponential", blind=(4, 8))
    assert np.isnan(fit.datasets["data"].y).tolist() == [False] * 4 + [True] * 2
