"""ROOT's spellings, against its own answers: see tests/validation/root_objects.py."""

import json
import re
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

import hepfit as hf
from hepfit.data.engine import Engine
from hepfit.data.request import KeptColumns, Request
from hepfit.fitting.models.custom import FormulaShape

TABLE = json.loads(Path(__file__).with_name("root_objects.json").read_text())
PATH = Path(__file__).with_name("objects.root")
REFUSED = {
    **dict.fromkeys(
        ["m[k][0]", "m[k][1]", "m[k][one]", "vv[k][0]", "vv[k][1]"], r"x\[\]\[0\]\[k\]"
    ),
    **dict.fromkeys(["whole.Pt()", "whole.M()"], "holds ROOT::Math::Lorentz"),  # as for uproot
    "m[][k]": "one number for each event",
    **dict.fromkeys(["gaus+expo", "pol1+pol1"], "the same parameters"),
    **dict.fromkeys(["crystalball", "cheb2", "cheb2(0)+gaus(3)"], "use the shape"),
    "gaus(x,[0],[1],[2])": "gaus takes",
}


@pytest.fixture(scope="module")
def draw():
    plain = hf.Sample(PATH)
    with Engine(cache=False) as engine:

        def values(text, sample=plain):
            request = Request(KeptColumns, {"value": text})
            for error in engine.check(sample, [request])[0]:
                raise error
            return engine.fill(sample, [request])[0][0].sums.arrays()["value"]

        yield values


@pytest.mark.parametrize("text", [text for text in TABLE["draw"] if text not in REFUSED])
def test_agrees_with_draw(draw, text):
    values, (count, total) = draw(text), TABLE["draw"][text]
    assert len(values) == count
    # ROOT's Landau and Voigt are approximations.
    tolerance = 1e-4 if "Voigt" in text else 1e-6 if "Landau" in text else 1e-10
    assert values @ np.arange(1, count + 1) == pytest.approx(total, rel=tolerance)


@pytest.mark.parametrize("text", [text for text in TABLE["formulas"] if text not in REFUSED])
def test_agrees_with_tf1(text):
    shape, (names, values) = FormulaShape(0, 10, ["x"], text), TABLE["formulas"][text]
    assert list(shape.parameters) == [name for name in names if name in shape.parameters]
    parameters = [0.7 + 0.4 * names.index(name) for name in shape.parameters]
    found = np.broadcast_to(shape.density(np.array([0.5, 2, 7.5]), *parameters), 3)
    assert found == pytest.approx(values, rel=1e-6 if "andau" in text else 1e-12)


@pytest.mark.parametrize("text", REFUSED)
def test_what_root_reads_in_its_own_way_is_refused(draw, text):
    read = draw if text in TABLE["draw"] else lambda text: FormulaShape(0, 10, ["x"], text)
    with pytest.raises(hf.HepfitError, match=REFUSED[text]):
        read(text)


@pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
@pytest.mark.parametrize("text", TABLE["fits"])
def test_a_tf1_fit_needs_no_starts_to_find_roots_parameters(text):
    fit = hf.fit((TABLE["counts"]["values"], np.linspace(0, 10, 41)), text)
    assert list(fit.parameters) == list(TABLE["fits"][text]["root"])
    for name, (value, error) in TABLE["fits"][text]["root"].items():
        assert fit.parameters[name].value == pytest.approx(value, abs=0.02 * error)


def test_both_readings_of_a_second_index_can_be_written(draw):
    vv, k, one = ak.unzip(uproot.open(PATH)["t"].arrays(["vv", "k", "one"]))
    assert draw("vv[][0][k]").tolist() == ak.flatten(vv[k][:, :, 0]).tolist()
    assert draw("(vv[k])[0]").tolist() == ak.flatten(vv[k][:, :1], axis=None).tolist()
    assert draw("vv[][-1]").tolist() == ak.flatten(vv[:, :, -1]).tolist()
    wanted = [row[i] for rows, i in zip(vv.tolist(), one, strict=True) for row in rows if row[i:]]
    assert draw("vv[][one]").tolist() == wanted


def test_a_method_follows_a_redefined_member(draw):
    scaled = hf.Sample(PATH, define={"Jet.PT": "2 * Jet.PT"})
    assert draw("Jet[0].P4().Px()", scaled) == pytest.approx(2 * draw("Jet[0].P4().Px()"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("p4.Pts()", "did you mean 'Pt'"),
        ("v3.M()", "not a stored vector with the members"),
        ("p4.DeltaR(dotted)", "unknown function"),
        ("Jet[0].Pt", "no branch 'Jet.Pt'; did you mean 'Jet.PT'"),
        ("(p4 + dotted).M()", "only a stored object"),
        ("Landau(one)", "did you mean 'TMath::Landau'"),
    ],
)
def test_a_slip_is_named(draw, text, message):
    with pytest.raises(hf.HepfitError, match=message):
        draw(text)


def test_an_ambiguous_name_offers_names_that_differ_and_work(draw):
    with pytest.raises(hf.HepfitError, match="several branches") as caught:
        draw("twice.Pt()")
    first, second = map(draw, re.findall("`[^`]+`", str(caught.value)))
    assert first.tolist() == draw("polar.Pt()").tolist()
    assert set(second) == {7}
