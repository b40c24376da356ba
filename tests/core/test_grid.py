"""Sums and accumulators on a grid, against NumPy's histograms and plain masks."""

import pickle

import numpy as np
import pytest

from hepfit.core.grid import GridSums, PerCell, Thresholds
from hepfit.data.request import KeptColumns

EDGES = {"x": np.array([-1.0, 0, 0.5, 2]), "y": np.linspace(-2, 2, 101)}


@pytest.fixture
def entries():
    x, y, score, weight = np.random.default_rng(3).normal(size=(4, 2000))
    x[:3], y[2:6], score[6:9] = np.nan, np.inf, np.nan
    return {"x": x, "y": y, "score": score}, weight


def in_two_parts(start, columns, weight):
    one, other = start(), start()
    for sums, rows in ((one, slice(700)), (one, slice(0)), (other, slice(700, None))):
        sums.fill({name: values[rows] for name, values in columns.items()}, weight[rows])
    one.merge(pickle.loads(pickle.dumps(other)))
    assert (one.nan, one.infinite) == (3, 3)
    return one


def test_sums_by_edges_and_thresholds(entries):
    columns, weight = entries
    grid = EDGES | {"score": Thresholds(np.array([0.3]))}
    found = in_two_parts(lambda: GridSums(grid), columns, weight)
    assert found.sums[0].sum() == pytest.approx(weight[6:].sum())
    x, y, score = columns.values()
    for level, rows in enumerate([np.isnan(score), score <= 0.3, score > 0.3]):
        for power in (1, 2):
            sums = np.histogram2d(x, y, list(EDGES.values()), weights=rows * weight**power)[0]
            np.testing.assert_allclose(found.inside[power - 1, ..., level], sums, atol=1e-12)


def test_each_cell_gets_its_own_entries_in_order(entries):
    columns, weight = entries
    found = in_two_parts(lambda: PerCell(KeptColumns, EDGES), columns, weight)
    i, j = (np.digitize(columns[name], edges) - 1 for name, edges in EDGES.items())
    inside = (i >= 0) & (i < 3) & (j >= 0) & (j < 100)
    assert set(found.filled) == set(zip(i[inside], j[inside], strict=True))
    for cell, kept in found.filled.items():
        assert kept.arrays()["weight"].tolist() == weight[(i == cell[0]) & (j == cell[1])].tolist()
