"""The number and the sum of the values that TTree::Draw gave: see tests/validation/root_draw.py."""

import json
from pathlib import Path

import numpy as np
import pytest

from hepfit.core.errors import HepfitError
from hepfit.expr import Column, Scope

TABLE = json.loads(Path(__file__).with_name("root_draw.json").read_text())
EVENTS = [
    dict(zip(TABLE["branches"], event, strict=True))
    for event in zip(*(branch["values"] for branch in TABLE["branches"].values()), strict=True)
]


def column(branch):
    if "counter" not in branch:
        return Column(np.array(branch["values"], branch["type"]))
    offsets = np.cumsum([0, *map(len, branch["values"])])
    return Column(np.concatenate(branch["values"]).astype(branch["type"]), (offsets,))


def draw(value, cut=""):
    branches = {name: column(branch) for name, branch in TABLE["branches"].items()}
    scope = Scope(branches, range(len(EVENTS)), {})
    return scope.select({"v": value}, [cut] if cut else [], []).columns["v"]


def cases(verdict):
    chosen = [case for case in TABLE["cases"] if case.get("hepfit") == verdict]
    return pytest.mark.parametrize("case", chosen, ids=lambda c: f"{c['value']} {c['cut']}")


@cases(None)
def test_agrees_with_root(case):
    values = draw(case["value"], case["cut"])
    assert len(values) == case["root"][0]
    assert values.sum() == pytest.approx(case["root"][1], rel=1e-12, abs=1e-12)


@cases("refuses")
def test_refuses_what_root_and_python_read_differently(case):
    with pytest.raises(HepfitError, match=r"write|add brackets|as in|give the factor|per event"):
        draw(case["value"], case["cut"])


@cases("differs")
def test_the_documented_differences_are_real(case):
    values = draw(case["value"], case["cut"])
    assert [len(values), pytest.approx(values.sum())] != case["root"]


def test_where_it_differs_it_follows_python():
    def same(values, expected):
        np.testing.assert_allclose(values, expected, rtol=1e-6)

    same(draw("Jet_pt[-1]"), [e["Jet_pt"][-1] for e in EVENTS if e["nJet"]])
    same(draw("Jet_pt[nJet-1]"), [e["Jet_pt"][-1] for e in EVENTS if e["nJet"]])
    same(draw("MET", "1<q<3"), [e["MET"] for e in EVENTS if 1 < e["q"] < 3])
    same(
        draw("MET", "nJet==0||Jet_pt[0]>30"),
        [e["MET"] for e in EVENTS if e["nJet"] == 0 or e["Jet_pt"][0] > 30],
    )
    same(
        draw("Jet_pt[Muon_jet]"),
        [e["Jet_pt"][i] for e in EVENTS for i in e["Muon_jet"] if 0 <= i < e["nJet"]],
    )
    assert np.isnan(draw("sqrt(x)", "x < 0")).all()
    assert np.isinf(draw("1/q", "q == 0")).all()
