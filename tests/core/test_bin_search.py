"""Every way of finding a bin agrees with a plain binary search."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hepfit.core.edge_search import levels_in_rows
from hepfit.core.grid import bin_index, levels


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("count", [2, 32, 33, 300])
@pytest.mark.parametrize("spacing", [np.linspace, np.geomspace])
def test_values_on_and_beside_edges(spacing, count, dtype):
    edges = spacing(0.1, 70, count)
    on = edges.astype(dtype)
    values = np.r_[on, np.nextafter(on, -99), np.nextafter(on, 99), -np.inf, np.inf, np.nan]
    values = values.astype(dtype)
    assert bin_index(edges, values).tolist() == np.searchsorted(edges, values, "right").tolist()
    passed = np.where(np.isnan(values), 0, 1 + np.searchsorted(edges, values))
    assert levels(edges, values).tolist() == passed.tolist()


@settings(derandomize=True, deadline=None, max_examples=200)
@given(
    st.lists(st.floats(allow_nan=False) | st.floats(0, 1), min_size=3, max_size=30),
    st.integers(1, 40),
)
def test_each_value_is_searched_for_in_its_own_row(numbers, repeats):
    edges = np.sort(np.reshape(numbers[: len(numbers) // 3 * 3], (3, -1)))
    with np.errstate(over="ignore"):
        beside = [np.nextafter(numbers, side) for side in (-np.inf, np.inf)]
    values = np.tile(np.r_[numbers, *beside, -np.inf, np.inf, np.nan, 0.5], repeats)
    row = np.random.default_rng(1).integers(0, 3, len(values))
    level = (values > edges[row].T).sum(0) + ~np.isnan(values)
    assert np.array_equal(levels_in_rows(edges, values, row), row * (edges.shape[1] + 2) + level)


@pytest.mark.parametrize(
    "span", [(70, 110), (-0.3, 0.7), (1e-35, 2e-35), (5e4, 5e4 + 51), (1e6, 1e6 + 1), (0, 1e39)]
)
def test_float32_values_beside_the_edges(span):
    edges = np.linspace(*span, 101)
    with np.errstate(over="ignore"):
        near = edges.astype(np.float32)
    far = np.float32([-np.inf, -3e38, 0, 3e38, np.inf, np.nan])
    values = np.concatenate([near, far, *(np.nextafter(near, side) for side in far[[0, -2]])])
    expected = np.searchsorted(edges, values.astype(np.float64), "right")
    assert bin_index(edges, values).tolist() == expected.tolist()
