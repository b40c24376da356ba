"""Stacks of combined and varied samples."""

import runpy
import warnings
from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import hepfit as hf

SAMPLES = """
style: {lumi: 7}
samples:
  data: {files: DIR/c.root}
  a: {files: DIR/a.root, weight: w * pu, cross_section: 3, sum_of_weights: 2000, MORE}
  b: {files: DIR/b.root, cross_section: 1}
  both: {combine: [a, b]}
  own: {combine: [a, b], lumi: 0.75}
  early: {combine: [a], lumi: 0.5}
  late: {combine: [b], lumi: 1.5}
  as_long: {combine: [b], lumi: 0.5}
  equal_eras: {combine: [early, as_long], lumi: 1}
  recorded: {combine: [data], lumi: 3}
"""
VARIED = (
    "variations: {m_up: {define: {m: m * 1.05}}, m_down: {define: {m: m * 0.9}}, flat: {weight: w}}"
)
EDGES = np.linspace(1, 9, 9)


@pytest.fixture
def stacked(run):
    def call(keys, more="", variable="value: m, bins: 8, range: [1, 9]"):
        text = SAMPLES.replace("MORE", more) + f"stacks: {{s: {{{variable}, {keys}}}}}"
        return run(text).stacks["s"]

    return call


def by_hand(columns, lumi_a, lumi_b, clip=(-np.inf, np.inf)):
    a, b = columns["a"], columns["b"]
    weights = np.r_[a["w"] * a["pu"] * 3000 * lumi_a / 2000, np.full(2500, 1000 * lumi_b / 2500)]
    return np.histogram(np.r_[a["m"], b["m"]].clip(*clip), EDGES, weights=weights)[0]


@pytest.mark.parametrize(
    ("keys", "lumis", "shown"),
    [
        ("simulation: [a, b]", (7, 7), 7),
        ("simulation: [both]", (7, 7), 7),
        ("simulation: [both], lumi: 2", (2, 2), 2),
        ("simulation: [own]", (0.75, 0.75), 0.75),
        ("simulation: [own], lumi: 2", (2, 2), 2),
        ("simulation: [early, b]", (0.5, 0.5), 0.5),
        ("simulation: [early, late]", (0.5, 1.5), 2),
        ("simulation: [early, late], lumi: 2.01", (0.5, 1.5), 2.01),
        ("simulation: equal_eras", (0.5, 0.5), 1),
        ("simulation: equal_eras, lumi: 4", (2, 2), 4),
    ],
)
def test_the_luminosity(stacked, toys, keys, lumis, shown):
    stack = stacked(keys)
    np.testing.assert_allclose(stack.simulation.values, by_hand(toys[1], *lumis))
    assert stack.data is None
    figure, _ = hf.plot.stack(stack, style={"experiment": "CMS", "lumi": 138})
    texts = [text.get_text() for text in figure.findobj(lambda one: hasattr(one, "get_text"))]
    assert any(text.startswith(f"{shown:g} $") for text in texts)


def test_the_data_may_state_the_luminosity(stacked, toys):
    stack = stacked("data: recorded, simulation: both")
    np.testing.assert_allclose(stack.simulation.values, by_hand(toys[1], 3, 3))
    assert stack.lumi == 3


def test_a_total_luminosity_must_be_that_of_the_eras(stacked, run):
    with pytest.raises(hf.HepfitError, match=r"stacks.s.lumi: .* add up to 2, not 20"):
        stacked("simulation: [early, late], lumi: 20")
    text = SAMPLES.replace("MORE", "") + "  all: {combine: [early, late], lumi: 20}\n"
    with pytest.raises(hf.HepfitError, match=r"samples.all.lumi: .* add up to 2, not 20"):
        run(text + "histograms: {m: {sample: all, value: m, bins: [0, 9]}}")


@pytest.mark.parametrize("simulated", [None, "m > 5"])
def test_data_that_alone_are_blinded_draw_a_warning(toys, simulated):
    blind = {"data": "m > 5", "mc": simulated}
    samples = {name: {"files": toys[1]["a"], "blind": one} for name, one in blind.items()}
    entry = {"data": "data", "simulation": "mc", "value": "m", "bins": [0, 4, 8]}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", hf.HepfitWarning)
        stack = hf.run({"samples": samples, "stacks": {"s": entry}}).stacks["s"]
    assert any("the same blind" in text for text in stack.warnings) == (simulated is None)
    assert (stack.pvalue < 1e-6) == (simulated is None)


def test_a_combined_part_keeps_its_members_statistics(stacked):
    apart, joined = (stacked(f"data: data, simulation: {s}, lumi: 0.75") for s in ("[a, b]", "own"))
    assert list(joined.parts) == ["own"]
    assert joined.chi2 == pytest.approx(apart.chi2)
    split = stacked("data: data, simulation: own, classes: {a: {sample: a}, b: {sample: b}}")
    for name, part in apart.parts.items():
        np.testing.assert_allclose(split.parts[name].histogram.values, part.histogram.values)
    with pytest.raises(hf.HepfitError, match="'a' is listed twice"):
        stacked("simulation: [both, a]")


@pytest.mark.parametrize(
    ("fold", "clip"), [("overflow", (-1, 8.5)), ("underflow", (1.5, 99)), ("both", (1.5, 8.5))]
)
def test_folding(stacked, toys, fold, clip):
    stack = stacked(f"simulation: [a, b], fold: {fold}")
    np.testing.assert_allclose(stack.simulation.values, by_hand(toys[1], 7, 7, clip))


@pytest.mark.parametrize("normalise", ["lumi", "data"])
def test_a_variation_equals_a_run_with_that_change(stacked, normalise):
    keys = f"data: data, simulation: [own], classes: {{low: pu < 1}}, normalise: {normalise}"
    stack, alone = stacked(keys, VARIED), stacked(keys, "define: {m: m * 1.05}")
    np.testing.assert_allclose(stack.simulation.variations["m_up"].values, alone.simulation.values)
    for name, part in alone.parts.items():
        found = stack.parts[name].histogram.variations["m_up"]
        np.testing.assert_allclose(found.values, part.histogram.values)
    total = stack.simulation
    shifts = {name: one.values - total.values for name, one in total.variations.items()}
    rise = np.max([shifts["m_up"], shifts["m_down"], 0 * total.values], axis=0)
    expected = np.sqrt(total.variances + rise**2 + shifts["flat"] ** 2)
    np.testing.assert_allclose(stack.band()[1], expected)
    assert stack.chi2 < stacked(keys).chi2


def test_several_variables_are_stored_and_drawn(run, stacked, tmp_path):
    m, pt = "{value: m, bins: 8, range: [1, 9]}", "{value: Jet_pt, bins: [20, 40, 90]}"
    variables = f"variables: {{m: {m}, pt: {pt}}}"
    text = SAMPLES.replace("MORE", VARIED)
    found = run(
        text + f"stacks: {{s: {{data: data, simulation: own, {variables}}}}}", tmp_path / "o"
    )
    assert found.stacks["s"].variables["m"] == stacked("data: data, simulation: own", VARIED)
    assert hf.load(tmp_path / "o").stacks == found.stacks
    with pytest.raises(hf.HepfitError, match=r"stacks.s.variables.x.bins"):
        stacked("simulation: a", variable="variables: {x: {value: m, bins: 3}}")
    with pytest.raises(hf.HepfitError, match="give value for each variable"):
        stacked("simulation: a, value: m", variable=variables)


def test_the_chi2_is_calibrated_in_toys_that_draw_the_systematics():
    toys = runpy.run_path(str(Path(__file__).parents[2] / "validation" / "varied_stack_toys.py"))
    assert stats.kstest(toys["pvalues"](100, "lumi"), "uniform").pvalue > 0.01
