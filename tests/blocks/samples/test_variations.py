"""A varied result equals a separate run with that change."""

import numpy as np
import pytest
import uproot
from ruamel.yaml import YAML

import hepfit as hf
from hepfit.core.systematics import Systematic, shift_covariance, shifts_by_source

CONFIG = """
samples:
  mc:
    files: DIR/[ab].root
    define: {good: Jet_pt > 30, ht: "Sum$(Jet_pt * good)", pileup: pu, CHANGE}
    cut: Sum$(good) >= 1 && m > 0.5
    weight: WEIGHT
    VARIATIONS
  other: {files: DIR/c.root, define: {ht: Sum$(Jet_pt)}, weight: pu}
  both: {combine: [mc, other]}
histograms:
  ht: {sample: mc, value: ht, bins: 8, range: [0, 400]}
  both: {sample: both, value: ht, bins: 8, range: [0, 400], cut: m < 9}
"""
VARIATIONS = """variations:
      jes_up: {define: {Jet_pt: Jet_pt * 1.03}}
      jes_down: {define: {Jet_pt: Jet_pt * 0.97}}
      pileup_up: {define: {pileup: pileup**2}}
      flat: {weight: w}
      unused: {define: {Jet_tag: "0"}}"""
CHANGES = {
    "jes_up": ("Jet_pt: Jet_pt * 1.03", "w * pileup"),
    "jes_down": ("Jet_pt: Jet_pt * 0.97", "w * pileup"),
    "pileup_up": ("", "w * pileup**2"),
    "flat": ("", "w"),
    "unused": ("", "w * pileup"),
}


def written(change="", weight="w * pileup", variations=""):
    text = CONFIG.replace("CHANGE", change).replace("WEIGHT", weight)
    return text.replace("VARIATIONS", variations)


@pytest.mark.parametrize("name", CHANGES)
def test_histograms(run, name):
    varied, alone = run(written(variations=VARIATIONS)), run(written(*CHANGES[name]))
    for key, histogram in alone.histograms.items():
        found = varied.histograms[key].variations[name]
        np.testing.assert_allclose(found.with_flow(), histogram.with_flow(), rtol=1e-12)
    assert varied.samples["mc"] == run(written()).samples["mc"]


def test_all_variations_take_one_pass(run):
    passes = []

    def progress(what, done, total):
        passes.extend([what] * (what.startswith("reading") and done == total))

    run(written(), progress=progress, cache=False)
    nominal = passes.copy()
    run(written(variations=VARIATIONS), progress=progress, cache=False)
    assert nominal
    assert passes == 2 * nominal


def test_the_sum_of_weights_stays_nominal(toys):
    columns = toys[1]["a"]
    own = hf.Sample(columns, weight="w", cross_section=1, variations={"v": {"weight": "2 * w"}})
    varied = hf.Sample(combine=[own]).histogram("1", bins=[0, 2], variation="v")
    assert varied.values()[0] == pytest.approx(2000)


@pytest.mark.filterwarnings("ignore:.*jsonschema:DeprecationWarning", "ignore::ResourceWarning")
def test_sources_are_stored_and_exported(run, tmp_path):
    found = run(written(variations=VARIATIONS) + "exports: [root, hepdata]", tmp_path / "out")
    histogram = found.histograms["ht"]
    assert hf.load(tmp_path / "out").histograms["ht"] == histogram
    up, down = (histogram.variations[f"jes_{side}"].values for side in ("up", "down"))
    with uproot.open(tmp_path / "out" / "histograms.root") as file:
        np.testing.assert_array_equal(file["histograms_ht_jes_up"].values(), up)
    table = YAML(typ="safe").load(tmp_path / "out" / "hepdata" / "histograms_ht.yaml")
    errors = {one["label"]: one for one in table["dependent_variables"][0]["values"][2]["errors"]}
    shifts = {"minus": down[2] - histogram.values[2], "plus": up[2] - histogram.values[2]}
    assert errors["jes"]["asymerror"] == pytest.approx(shifts)
    assert [row[1] for row in histogram.table("Systematic shifts").rows] == [
        *("jes", "pileup", "flat", "unused", "total")
    ]


def test_sources_add_in_quadrature():
    varied = {"a_up": 13, "a_down": 8, "same_up": 14, "same_down": 11, "lone": 4}
    total = Systematic.of(10, varied)
    assert (total.down, total.up) == pytest.approx((np.hypot(2, 6), np.sqrt(9 + 16 + 36)))
    covariance = shift_covariance(np.zeros(2), {"a_up": np.array([1, -2]), "b": np.array([3, 0])})
    np.testing.assert_allclose(covariance, [[10, -2], [-2, 4]])


@pytest.mark.parametrize(
    "names", [("aUp", "aDown"), ("a_Up", "a_Down"), ("a_UP", "a_DOWN"), ("a__1up", "a__1down")]
)
def test_the_experiments_spellings_are_two_sides_of_one_source(names):
    assert shifts_by_source(10, dict(zip(names, (13, 8), strict=True))) == {"a": (-2, 3)}


def test_no_variation_is_lost_to_its_name():
    assert list(shifts_by_source(0, {"pileup": 1, "a_up": 2, "aUp": 3})) == ["pileup", "a", "aUp"]


def test_a_name_that_two_layers_state_has_the_inner_meaning_once():
    member = hf.Sample({"x": [1.0]}, variations={"v": {"define": {"x": "x + 1"}}})
    inner = hf.Sample(combine=[member], define={"x": "x + 2"})
    outer = hf.Sample(combine=[inner], define={"x": "x * 2"}, variations=member.variations)
    for variation, wanted in {None: 3, "v": 4}.items():
        found = outer.histogram("x", bins=9, range=(0, 9), variation=variation)
        assert found.values().argmax() == wanted


@pytest.mark.parametrize(
    ("variation", "message"),
    [
        ("{define: {Jet_ptt: '1'}}", r"variations.v.define.Jet_ptt: there is no branch or defin"),
        ("{define: {Jet_pt: Jet_pt * k}}", r"samples.mc.variations.v.*no branch 'k'"),
        ("{define: {Jet_tag: 'Jet_tag +'}}", r"samples.mc.variations.v.*ends too early"),
        ("{weight: ww}", r"samples.mc.variations.v.weight.*no branch 'ww'"),
        ("{weight: Jet_pt}", "in variation 'v', histograms.ht would count objects instead of"),
        ("{}", "needs define or weight"),
    ],
)
def test_mistakes(run, variation, message):
    with pytest.raises(hf.HepfitError, match=message) as raised:
        run(written(variations=f"variations: {{v: {variation}}}"))
    assert "\n" not in str(raised.value)
