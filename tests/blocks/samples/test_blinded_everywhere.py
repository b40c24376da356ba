"""No block and no study can tell what lies in a blinded window."""

import numpy as np
import pytest
from ruamel.yaml import YAML

import hepfit as hf
from hepfit.analysis.registry import BLOCKS
from hepfit.blocks.classifiers.entry import STUDIES

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")

MASS = "value: m, bins: 10, range: [0, 10]"
CONFIG = f"""
samples:
  data: {{cut: good}}
  mc: {{}}
histograms:
  mass: {{sample: data, value: m, bins: 20, range: [0, 10]}}
  scaled: {{sample: data, value: m / 2, bins: 10, range: [0, 5]}}
fits:
  sidebands: {{histogram: mass, model: exponential}}
  flat: {{histogram: mass, model: uniform}}
  points: {{points: {{sample: data, x: m, y: t}}, model: a + b*x}}
fit_comparisons: {{both: {{fits: [sidebands, flat]}}}}
stacks: {{s: {{data: data, simulation: mc, value: 2 * m, bins: 10, range: [0, 20]}}}}
regressions: {{r: {{sample: data, actual: t, predicted: t + pb, against: {{m: {{{MASS}}}}}}}}}
learning_curves: {{log: {{sample: data, train: m, validation: t}}}}
multiclass:
  many: {{sample: data, classes: {{b: kind == 5, rest: kind != 5}}, scores: {{b: m, rest: pu}}}}
scale_factors:
  sf: {{data: data, passed: m > 3, value: t, bins: 5, range: [0, 2], model: uniform}}
classifiers:
  tag:
    sample: data
    classes: {{b: kind == 5, c: kind == 4, light: kind == 0}}
    signal: b
    scores:
      d: {{probabilities: {{b: pb, c: pc, light: pu}}, fractions: {{c: 0.2}}, form: ratio}}
      p: pb
    reference: p
    working_points: {{half: {{efficiency: 0.5}}}}
    confusion: true
    best: [f1]
    scan: true
    significance: true
    calibration: true
    split: {{train: t < 1, test: t >= 1}}
    pseudo_continuous: true
    probability_distributions: true
    score_pairs: {{both: {{scores: [d, p]}}}}
    fraction_scans: {{c: {{working_point: half, values: [0, 0.5]}}}}
    against: {{t: {{value: t, bins: [0, 1, 2]}}}}
    sculpting: {{m: {{{MASS}}}}}
    efficiency_maps:
      map: {{variables: {{t: {{value: t, bins: [0, 1, 2]}}, p: {{value: pc, bins: [0, 1]}}}}}}
"""


def events(seed, n):
    rng = np.random.default_rng(seed)
    pb, pc, pu = rng.dirichlet([1, 1, 1], n).T
    columns = {"m": rng.exponential(5, n), "t": rng.uniform(0, 2, n), "pb": pb, "pc": pc, "pu": pu}
    return columns | {"kind": rng.choice([0, 4, 5], n), "good": rng.random(n) < 0.9}


def results(way, peak):
    """With ``peak`` more events in the window, in place of as many that fail the cut."""
    config, data = YAML(typ="safe").load(CONFIG), events(1, 1500)
    moved = np.flatnonzero(~data["good"])[:peak]
    data["m"][moved], data["good"][moved] = 5, True
    config["samples"]["data"]["files"], config["samples"]["mc"]["files"] = data, events(2, 1500)
    if way == "fit":
        config["fits"]["sidebands"]["blind"] = [4, 6]
    elif way == "sample":
        config["samples"]["data"]["blind"] = "m >= 4 && m < 6"
    run = hf.run(config)
    return {(block, name): result for block, name, result in run.entries()} | run.samples


def test_the_config_has_every_block_and_study():
    config = YAML(typ="safe").load(CONFIG)
    assert BLOCKS.keys() <= config.keys()
    assert STUDIES.keys() <= config["classifiers"]["tag"].keys()


@pytest.mark.parametrize("way", ["fit", "sample"])
def test_nothing_depends_on_the_hidden_events(way):
    without, with_peak = results(way, 0), results(way, 100)
    assert [name for name in without if without[name] != with_peak[name]] == []
    if way == "fit":
        assert "a fit blinds 'm' from 4 to 6" in without["regressions", "r"].warnings[-1]


def test_without_blinding_everything_does():
    without, with_peak = results(None, 0), results(None, 100)
    assert [name for name in without if without[name] == with_peak[name]] == ["mc"]


def test_a_sample_loses_exactly_the_blinded_entries_under_any_variation(toys):
    columns = toys[1]["a"]
    varied = {"v": {"define": {"m": "m + 2"}}}
    sample = hf.Sample(columns, blind="m > 4 && Jet_pt[1] > 20", variations=varied)
    second = np.array([jets[1] if jets[1:] else 0 for jets in columns["Jet_pt"].tolist()])
    kept = columns["m"][~((columns["m"] > 4) & (second > 20))]
    for variation, shift in ((None, 0), ("v", 2)):
        found = sample.histogram("m", bins=10, range=(0, 10), variation=variation).values()
        np.testing.assert_array_equal(found, np.histogram(kept + shift, 10, (0, 10))[0])


def test_a_member_that_is_read_without_its_combinations_blind_draws_a_warning():
    samples = {"era": {"files": events(1, 50)}, "data": {"combine": ["era"], "blind": "m > 4"}}
    histograms = {name: {"sample": name, "value": "m", "bins": [0, 99]} for name in samples}
    found = hf.run({"samples": samples, "histograms": histograms}).histograms
    assert "blinded only as a part of 'data'" in found["era"].warnings[0]
    assert found["data"].warnings == ()
