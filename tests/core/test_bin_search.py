"""Every way of finding a bin agrees with a plain binary search."""

import numpy as np
import pytest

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
