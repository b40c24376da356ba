import pickle
import runpy
from pathlib import Path

import awkward as ak
import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import hepfit as hf
from hepfit.core.variable import Axis
from hepfit.regression.api import judge
from hepfit.regression.prediction_plane import PredictionSums
from hepfit.regression.residual_sums import AgainstSums, ResidualSums
from hepfit.regression.residuals_result import Spread

STUDY = runpy.run_path(str(Path(__file__).parents[1] / "validation" / "regression_toys.py"))
FIELDS = list(Spread.model_fields)


def sample(n, seed=1):
    rng = np.random.default_rng(seed)
    actual = 20 + rng.exponential(50, n)
    sigma = np.sqrt(actual)
    return actual, 0.97 * actual + sigma * rng.standard_t(6, n), sigma, rng.normal(1, 0.8, n)


def numbers(result):
    return [getattr(result, field) for field in FIELDS]


@pytest.mark.parametrize("weighted", [False, True])
def test_agrees_with_scikit_learn(weighted):
    actual, predicted, _, weight = sample(3000)
    weight = weight if weighted else None
    found = hf.residuals(actual, predicted, weight=weight)
    options = {"y_true": actual, "y_pred": predicted, "sample_weight": weight}
    assert found.r2 == pytest.approx(metrics.r2_score(**options), rel=1e-12)
    assert found.rmse == pytest.approx(metrics.root_mean_squared_error(**options), rel=1e-12)
    explained = 1 - found.resolution**2 * (weight.sum() if weighted else 3000) / found.sst
    assert explained == pytest.approx(metrics.explained_variance_score(**options), rel=1e-12)
    mean = np.average(actual, weights=weight)
    ssr = np.sum((weight if weighted else 1) * (predicted - mean) ** 2)
    assert found.ssr == pytest.approx(ssr, rel=1e-12)


@pytest.mark.parametrize("decimals", [0, 12])
def test_agrees_with_numpy_and_scipy_also_with_ties(decimals):
    actual, predicted, sigma, _ = (np.round(array, decimals) for array in sample(1000))
    found = hf.residuals(actual, predicted, sigma, 3)
    residual = predicted - actual
    parts = {"": residual, "relative": residual / actual, "pulls": residual / sigma}
    for name, values in parts.items():
        part = getattr(found, name, found)
        low, high = np.quantile(values, stats.norm.cdf([-1, 1]), method="hazen")
        expected = (
            values.mean(),
            stats.sem(values),
            values.std(),
            np.median(values),
            (high - low) / 2,
        )
        got = part.bias, part.bias_error, part.resolution, part.median, part.half_68
        assert got == pytest.approx(expected, rel=1e-10)
        histogram = part.histogram
        assert np.array_equal(histogram.values, np.histogram(values, histogram.edges)[0])
        assert histogram.values.sum() + histogram.underflow + histogram.overflow == 1000
    assert (found.chi2, found.ndof) == (pytest.approx(np.sum(parts["pulls"] ** 2)), 997)
    assert found.pvalue == pytest.approx(stats.chi2.sf(found.chi2, 997), rel=1e-9, abs=0)
    assert found.adjusted_r2 == pytest.approx(1 - (1 - found.r2) * 999 / 997, rel=1e-12)


def test_sums_of_squares_add_up_for_a_least_squares_line_only():
    x, y, _, _ = sample(200)
    line = stats.linregress(x, y)
    found = hf.residuals(y, line.intercept + line.slope * x)
    assert found.sse + found.ssr == pytest.approx(found.sst, rel=1e-12)
    assert found.r2 == pytest.approx(line.rvalue**2, rel=1e-12)
    assert hf.residuals(y, y + 1000).r2 < 0


def test_the_core_is_the_gaussian_under_the_outliers():
    rng = np.random.default_rng(2)
    residual = np.r_[rng.normal(1, 2, 90_000), rng.uniform(50, 1e4, 10_000)]
    found = hf.residuals(np.arange(100_000), np.arange(100_000) + residual)
    assert abs(found.core_mean - 1) < 3 * found.core_mean_error < 0.03
    assert abs(found.core_sigma - 2) < 3 * found.core_sigma_error < 0.04
    assert found.core_fraction == pytest.approx(0.9, abs=0.005)
    assert found.resolution > 1000


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e30, 0), (1, 1e9), (1e-7, 0.5)])
def test_any_scale_and_offset_of_many_residuals(scale, offset):
    rng = np.random.default_rng(3)
    actual = scale * rng.normal(size=200_000)
    predicted = actual + offset + scale * rng.normal(size=200_000)
    found, residual = hf.residuals(actual, predicted), predicted - actual
    low, median, high = np.quantile(residual, stats.norm.cdf([-1, 0, 1]))
    assert found.resolution == pytest.approx(residual.std(), rel=1e-9, abs=0)
    assert abs(found.median - median) < 0.05 * found.median_error
    assert abs(found.half_68 - (high - low) / 2) < 0.05 * found.half_68_error
    assert found.median_error / scale == pytest.approx((np.pi / 2 / 200_000) ** 0.5, rel=0.08)
    assert found.plane.values.sum() > 0.995 * 200_000


def test_chunks_and_their_order_do_not_matter():
    actual, predicted, sigma, weight = sample(300_000)
    predicted[5] = 1e25
    columns = {"actual": actual, "predicted": predicted, "sigma": sigma, "value": actual}

    axis = Axis(edges=[20, 60, 500], label="x")

    def result(parts):
        whole, binned = ResidualSums(), AgainstSums(axis.edges)
        for rows in parts:
            for total, part in ((whole, ResidualSums()), (binned, AgainstSums(axis.edges))):
                part.fill({name: column[rows] for name, column in columns.items()}, weight[rows])
                total.merge(pickle.loads(pickle.dumps(part)))
        return judge(whole, {"x": (binned, axis)}, 2, "", "")

    weight[5] = 1
    one = result([slice(None)])
    many = result(np.split(np.random.default_rng(1).permutation(300_000), [0, 1, 900, 140_000]))
    assert numbers(many) == pytest.approx(numbers(one), rel=1e-9)
    np.testing.assert_allclose(numbers(many.against["x"]), numbers(one.against["x"]), rtol=1e-9)
    np.testing.assert_array_equal(many.plane.actual_edges, one.plane.actual_edges)
    np.testing.assert_allclose(many.plane.values, one.plane.values, atol=1e-8)


def test_the_plane_is_an_exact_histogram_in_bounded_memory():
    rng, sums, points = np.random.default_rng(4), PredictionSums(), []
    for _ in range(8):
        points.append(rng.standard_t(3, (2, 100_000)))
        sums.fill(*points[-1], None)
    x_edges, y_edges, values = sums.histogram()
    assert min(values.shape) >= 50
    assert np.array_equal(values, np.histogram2d(*np.hstack(points), (x_edges, y_edges))[0])
    assert len(pickle.dumps(sums)) < 2.2e6


def test_weights_scale_away_and_whole_ones_repeat_entries():
    actual, predicted, sigma, weight = sample(500)
    plain = hf.residuals(actual, predicted, sigma, 2)
    assert hf.residuals(actual, predicted, sigma, 2, weight=np.ones(500)) == plain
    assert hf.residuals(actual, predicted, sigma, 2, weight=0.3).ndof == 498
    one, other = (hf.residuals(actual, predicted, sigma, 2, weight=weight * s) for s in (1, 1e-7))
    assert numbers(other) == pytest.approx(numbers(one), rel=1e-9)
    assert (other.chi2, other.adjusted_r2) == pytest.approx((one.chi2, one.adjusted_r2), rel=1e-9)
    copies = np.arange(500) % 3
    weighted = hf.residuals(actual, predicted, weight=copies)
    repeated = hf.residuals(np.repeat(actual, copies), np.repeat(predicted, copies))
    assert (weighted.bias, weighted.sse) == pytest.approx((repeated.bias, repeated.sse))


def test_negative_weights_subtract_a_background():
    rng = np.random.default_rng(5)
    residual = np.r_[rng.normal(0, 1, 20_000), rng.normal(2, 1, 20_000)]
    actual = rng.normal(10, 1, 40_000)
    found = hf.residuals(actual, actual + residual, weight=np.repeat([1, -1], [30_000, 10_000]))
    for field, true in zip(STUDY["FIELDS"][:6], [0, 1] * 3, strict=True):
        assert abs(getattr(found, field) - true) < 3 * getattr(found, f"{field}_error") < 0.1


@pytest.mark.parametrize("case", ["Gaussian", "weights that depend on the residual"])
def test_errors_cover(case):
    # 300 toys measure a coverage to ±2.7%.
    assert STUDY["coverage"](case, 1000, 300, seed=1) == pytest.approx(0.683, abs=0.085)


def test_each_bin_equals_its_entries_alone():
    actual, predicted, sigma, weight = sample(2000)
    x = np.round(actual)
    x[:3] = np.nan
    against = {"x": {"value": x, "bins": [0, 10, 40, 80]}}
    with pytest.warns(hf.HepfitWarning) as caught:
        binned = hf.residuals(actual, predicted, sigma, weight=weight, against=against).against["x"]
    assert [str(w.message)[:14] for w in caught] == ["3 entries have", "1 bins of x ar"]
    assert np.isnan(binned.bias[0])
    rows = (x >= 40) & (x < 80)
    alone = hf.residuals(actual[rows], predicted[rows], sigma[rows], weight=weight[rows])
    for kind in ("", "relative", "pulls"):
        in_bin = np.array(numbers(getattr(binned, kind, binned)))[:, 2]
        assert in_bin == pytest.approx(numbers(getattr(alone, kind, alone)))


def test_every_kind_of_array():
    actual, predicted = [[1, 2], [], [4, 0]], [[1.5, 2], [], [3, 1]]
    flat = hf.residuals(np.uint8([1, 2, 4, 0]), pd.Series([1.5, 2, 3, 1]), weight=[2, 2, 1, 1])
    assert hf.residuals(ak.Array(actual), predicted, weight=[2, 5, 1]) == flat
    assert (flat.bias, flat.relative.entries) == (pytest.approx(1 / 6), 3)
    assert "1 entries with actual = 0" in repr(flat)


def test_undefined_numbers_are_nan():
    perfect = hf.residuals([1, 2, 3], [1, 2, 3])
    assert (perfect.r2, perfect.rmse, perfect.resolution, perfect.chi2) == (1, 0, 0, None)
    with pytest.warns(hf.HepfitWarning, match="do not vary"):
        assert np.isnan(hf.residuals([0.1] * 3, [0.1, 0.2, 0.4]).r2)
    with pytest.warns(hf.HepfitWarning, match="too few for an adjusted R²|no p-value"):
        saturated = hf.residuals([1, 2], [1.1, 2], 0.1, 2)
    assert np.isnan([saturated.adjusted_r2, saturated.pvalue]).all()
    with pytest.warns(hf.HepfitWarning, match="2 entries have a NaN or infinite"):
        assert hf.residuals([1, 2, np.nan, 4], [2, 3, 3, np.inf]).bias == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"predicted": [1, 2]}, "actual has 3, predicted has 2"),
        ({"actual": [], "predicted": []}, "no entries"),
        ({"actual": list("abc")}, "actual must be numbers"),
        ({"sigma": [1, 0, np.nan]}, "sigma holds 2"),
        ({"weight": [1, np.nan, 1]}, "weight holds 1 NaN"),
        ({"weight": [1, -2, 1]}, "do not sum to more than 0"),
        ({"predicted": [1, 2, 1.7e308]}, "values reach 1.7e.308"),
        ({"actual": [0, 0, 0], "predicted": [1e-99, 0, 0]}, "rescale"),
        ({"n_parameters": -1}, "n_parameters"),
        ({"against": {"x": [1, 2, 3]}}, "'value' and 'bins'"),
        ({"against": {"x": {"value": 1, "bins": 2, "rnage": 1}}}, "did you mean 'range'"),
        ({"against": {"x": {"value": 1, "bins": 999, "range": (0, 1)}}}, "at most 250"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(hf.HepfitError, match=message):
        hf.residuals(**{"actual": [1, 2, 3], "predicted": [1, 2, 4], **options})


def test_ties_that_pin_a_quantile_are_named():
    rng = np.random.default_rng(1)
    actual, residual = rng.integers(10, 50, 5000), rng.normal(0, 1.3, 5000)
    share = 100 * np.mean(residual.round() == 0)
    with pytest.warns(hf.HepfitWarning, match=f"{share:.3g}% of the residuals are exactly 0"):
        hf.residuals(actual, actual + residual.round())
    assert not hf.residuals(actual, actual + residual.round(2)).warnings
