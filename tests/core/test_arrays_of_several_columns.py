"""Flattened, a table would pass for a sample of twice the size."""

import awkward as ak
import numpy as np
import pytest

import hepfit as hf

pd, pl, pa = map(pytest.importorskip, ("pandas", "polars", "pyarrow"))
TWO = np.random.default_rng(1).random((40, 2))
X, LABELS, EDGES = TWO[:, 0], np.arange(40) % 2, np.linspace(0, 1, 41)
NAMED = {"a": TWO[:, 0], "b": TWO[:, 1]}
TABLES = [TWO, TWO.T, TWO.tolist(), (X, X), TWO.view("f8,f8")[:, 0], NAMED, ak.Array(NAMED)]
TABLES += [pd.DataFrame(NAMED), pl.DataFrame(NAMED), pa.table(NAMED)]
CALLS = {
    "fit": lambda table: hf.fit((table, EDGES), "uniform"),
    "fit_efficiency": lambda table: hf.fit_efficiency((LABELS, EDGES), (table, EDGES), "a"),
    "fit_unbinned": lambda table: hf.fit_unbinned(table, "uniform", range=(0, 1)),
    "fit_points": lambda table: hf.fit_points(X, table, "a + b*x"),
    "roc": lambda table: hf.roc(X, table),
    "weights": lambda table: hf.roc(X, X, table),
    "confusion": lambda table: hf.confusion(LABELS, table, threshold=0.5),
    "multiclass": lambda table: hf.multiclass(table, TWO),
    "overtraining": lambda table: hf.overtraining(table, X),
    "split": lambda table: hf.split(LABELS, table, LABELS),
    "residuals": lambda table: hf.residuals(table, table),
    "learning_curve": lambda table: hf.learning_curve(table, table),
}


@pytest.mark.parametrize("name", CALLS)
def test_several_columns_are_refused(name):
    for table in TABLES:
        if not (name == "overtraining" and table is NAMED):  # there a dict holds the classes
            with pytest.raises(hf.HepfitError, match="one variable is meant"):
                CALLS[name](table)


def test_one_column_and_lists_of_objects_are_taken():
    single = [X[:, None], pd.DataFrame({"a": X}), pl.Series(X), pa.table({"a": X})]
    jagged = [[X[:15], X[15:]], ak.unflatten(X, 2)]
    expected = hf.roc(X + 0.3, X).auc
    assert [hf.roc(X + 0.3, array).auc for array in single + jagged] == [expected] * 6
