import numpy as np
import pytest
from scipy import optimize, stats

import hepfit as hf

X = np.linspace(-3, 5, 25)
DY = np.linspace(0.2, 0.6, 25)
Y = 1 + 2 * X + np.random.default_rng(0).normal(0, DY)
LINE = "a + b*x"


def numbers(fit, field="value"):
    return np.array([getattr(fit.parameters[name], field) for name in fit.free])


@pytest.mark.parametrize("correlation", [0, 0.7])
def test_generalised_least_squares(correlation):
    matrix = np.outer(DY, DY) * correlation ** np.abs(np.subtract.outer(*[np.arange(25)] * 2))
    fit = hf.fit_points(X, Y, LINE, **({"covariance": matrix} if correlation else {"yerr": DY}))
    design, inverse = np.vander(X, 2, increasing=True), np.linalg.inv(matrix)
    covariance = np.linalg.inv(design.T @ inverse @ design)
    values = covariance @ design.T @ inverse @ Y
    residuals = Y - design @ values
    np.testing.assert_allclose(numbers(fit), values, 1e-9)
    np.testing.assert_allclose(fit.covariance, covariance, 1e-7)
    np.testing.assert_allclose(fit.pulls, residuals / DY, atol=1e-8)
    assert fit.pvalue == pytest.approx(stats.chi2.sf(residuals @ inverse @ residuals, 23))


def test_without_errors_sigma_comes_from_the_residuals():
    fit, reference = hf.fit_points(X, Y, LINE), stats.linregress(X, Y)
    np.testing.assert_allclose(
        numbers(fit, "error"), [reference.intercept_stderr, reference.stderr]
    )
    assert fit.regression.r2 == pytest.approx(reference.rvalue**2)
    assert fit.regression.adjusted_r2 == pytest.approx(1 - (1 - reference.rvalue**2) * 24 / 23)
    assert np.isnan(fit.pvalue)
    assert "no errors" in fit.verdict
    # The pulls follow Student's t.
    width = hf.toys(fit, 2000).parameters["b"].pull_width
    assert width.value == pytest.approx(np.sqrt(23 / 21), abs=3 * width.error)


@pytest.mark.parametrize("y", [1 + 2 * X, 0.3 * X, 0 * X])
def test_exact_data(y):
    fit = hf.fit_points(X, y, LINE)
    assert fit.valid
    np.testing.assert_allclose(numbers(fit), np.polyfit(X, y, 1)[::-1], atol=1e-13)
    assert (numbers(fit, "error") < 1e-13).all()


def test_parameter_that_is_zero_but_for_rounding():
    with pytest.warns(hf.HepfitWarning, match="no p-value"):
        fit = hf.fit_points([1, 2], [1, 2], LINE, yerr=1)
    np.testing.assert_allclose(numbers(fit, "error"), np.sqrt([5, 2]), 1e-6)


def test_asymmetric_errors_use_the_side_of_the_curve():
    def cost(p):
        residuals = Y - p[0] - p[1] * X
        return np.sum((residuals / np.where(residuals > 0, DY, 3 * DY)) ** 2)

    fit = hf.fit_points(X, Y, LINE, yerr=(DY, 3 * DY))
    best = optimize.minimize(cost, (1, 2), method="Nelder-Mead", tol=1e-10)
    np.testing.assert_allclose(numbers(fit), best.x, 1e-6)
    assert fit.chi2 == pytest.approx(best.fun)


def test_x_errors_reproduce_yorks_line():
    """Pearson's data with York's weights."""
    x = [0, 0.9, 1.8, 2.6, 3.3, 4.4, 5.2, 6.1, 6.5, 7.4]
    y = [5.9, 5.4, 4.4, 4.6, 3.5, 3.7, 2.8, 2.8, 2.4, 1.5]
    x_weights = np.array([1000, 1000, 500, 800, 200, 80, 60, 20, 1.8, 1])
    y_weights = np.array([1, 1.8, 4, 8, 20, 20, 70, 70, 100, 500])
    fit = hf.fit_points(x, y, LINE, xerr=x_weights**-0.5, yerr=y_weights**-0.5)
    np.testing.assert_allclose(numbers(fit), [5.47991, -0.480533], 1e-5)
    np.testing.assert_allclose(numbers(fit, "error"), [0.29497, 0.057985], 1e-3)
    assert fit.chi2 == pytest.approx(11.8664, abs=1e-3)
    assert hf.toys(fit, 60).uniformity_pvalue > 0.001


def test_multiple_regression_and_functions():
    x = {"u": X, "y": np.cos(X)}
    values = np.linalg.lstsq(np.c_[np.ones(25), X, np.cos(X)], Y)[0]
    np.testing.assert_allclose(numbers(hf.fit_points(x, Y, "a + b*u + c*y")), values, 1e-8)
    fit = hf.fit_points(X, Y, lambda x, a, b, c: a + b * x + c * np.cos(x))
    np.testing.assert_allclose(numbers(fit), values, 1e-8)


def test_line_against_timestamps():
    with pytest.warns(hf.HepfitWarning, match="a and b are almost totally correlated"):
        fit = hf.fit_points(X * 100 + 1.7e9, Y, LINE, yerr=DY)
    plain = hf.fit_points(X * 100, Y, LINE, yerr=DY)
    assert fit.valid
    assert fit.parameters["b"].value == pytest.approx(plain.parameters["b"].value, rel=1e-6)
    assert fit.parameters["b"].error == pytest.approx(plain.parameters["b"].error, rel=1e-3)
    np.testing.assert_allclose(*(f.datasets["data"].expected_error for f in (fit, plain)), 1e-2)


def test_hard_start_of_a_stiff_problem():
    x = np.linspace(50, 125, 16)
    y = 0.0056 * np.exp(6181 / (x + 345))
    with pytest.warns(hf.HepfitWarning, match="correlated"):
        fit = hf.fit_points(x, y, "a*exp(b/(x + c))", parameters={"a": 2, "b": 4e5, "c": 25e3})
    np.testing.assert_allclose(numbers(fit), [0.0056, 6181, 345], 1e-8)


@pytest.mark.filterwarnings("ignore:.*correlated")
@pytest.mark.parametrize("starts", [(150, -100, 1, 2), (-100, 150, 0.5, 0.6)])
def test_exchangeable_terms_keep_the_order_of_their_starts(starts):
    x = np.arange(0, 330, 10.0)
    y = 0.375 + 1.94 * np.exp(-0.0129 * x) - 1.46 * np.exp(-0.0221 * x)
    settings = dict(zip(("a", "b", "slow", "fast"), starts, strict=True), c=50)
    fit = hf.fit_points(x, y, "c + a*exp(-slow*x) + b*exp(-fast*x)", parameters=settings)
    np.testing.assert_allclose(numbers(fit), [0.375, 1.94, 0.0129, -1.46, 0.0221], 1e-6)


def test_blinded_points_change_nothing():
    hidden = (X > 0.1) & (X < 1.9)
    one, other = (
        hf.fit_points(
            X, np.where(hidden, y, Y), LINE, yerr=np.where(hidden, y, DY), blind=(0.1, 1.9)
        )
        for y in (7, np.nan)
    )
    assert one == other
    assert one.ndof == 25 - hidden.sum() - 2
