import runpy
from pathlib import Path

import awkward as ak
import numpy as np
import pytest

import hepfit as hf

TOYS = runpy.run_path(str(Path(__file__).parents[2] / "validation" / "judging_toys.py"))


def test_correlated_jets_are_no_overtraining():
    pvalues = TOYS["jet_pvalues"](0.6, "exponential", "none", 100, seed=0)
    assert np.mean(pvalues <= 0.05) < 0.11
    assert np.mean(pvalues) == pytest.approx(0.5, abs=0.08)


def pvalues(columns, split):
    """Of the signal: from arrays and from a run, for one score and for a multiclass model."""
    x, weight, actual = columns["x"], columns["w"], columns["truth"]
    parts = columns[split]
    entry = {"sample": "s", "classes": {"0": "truth == 0", "1": "truth == 1"}, "split": split}
    run = hf.run(
        {
            "samples": {"s": {"files": columns, "weight": "w"}},
            "classifiers": {"c": entry | {"signal": "1", "scores": {"x": "x"}}},
            "multiclass": {"m": entry | {"scores": {"0": "-x", "1": "x"}}},
        }
    )
    checks = [
        hf.split(actual, x, parts, weight).overtraining,
        hf.multiclass(actual, {0: -x, 1: x}, weight, split=parts).split.overtraining["1"],
        run.classifiers["c"].split["x"].overtraining,
        run.multiclass["m"].split.overtraining["1"],
    ]
    return [check["1"].classes["1"].pvalue for check in checks]


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(1)
    truth, fold = rng.integers(2, size=3000), rng.integers(3, size=3000)
    x = rng.normal(truth + 0.1 * (fold == 1))
    return {"x": x, "truth": truth, "fold": fold, "w": rng.uniform(0.5, 1.5, 3000)}


def test_copies_of_an_entry_count_as_one(events):
    alone = pvalues(events, "fold")
    copied = events | {"x": ak.unflatten(np.repeat(events["x"], 4), np.full(3000, 4))}
    assert 1e-3 < alone[0] < 0.5
    assert pvalues(copied, "fold") == pytest.approx(alone, rel=0.03)


@pytest.mark.filterwarnings("ignore:.*the scores differ")
def test_jets_of_one_event_in_both_parts_make_a_small_gap_significant(events):
    x = events["x"][:, None] + [0, 0.05] + np.random.default_rng(2).normal(0, 0.1, (3000, 2))
    flat = {"x": x.ravel(), "jet": np.tile([0, 1], 3000)}
    jagged = {name: ak.unflatten(values, np.full(3000, 2)) for name, values in flat.items()}
    assert hf.overtraining(*x[events["truth"] == 1].T).pvalue > 0.1
    assert max(pvalues(events | jagged, "jet")) < 1e-4
