"""b-tagging scale factors from templates, against the demo's truth and toys."""

import runpy
from pathlib import Path

import correctionlib
import numpy as np
import pytest
from ruamel.yaml import YAML

import hepfit as hf
from hepfit.demo import truth

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")

REPOSITORY = Path(__file__).parents[3]
TOYS = runpy.run_path(REPOSITORY / "tests/validation/scale_factor_toys.py")


@pytest.fixture
def config(demo_files):
    text = (REPOSITORY / "configs/btag_scale_factors.yaml").read_text()
    own = YAML(typ="safe").load(text.replace("../hepfit-demo", str(demo_files)))
    del own["samples"]["simulation"]["variations"]
    return own


def test_the_measured_factors_make_the_tagged_spectrum_agree(config, tmp_path):
    entry = config["scale_factors"]["btag"]
    del entry["passed"]["L"]
    run = hf.run(config, tmp_path / "out", plots=False)
    assert run.stacks["before"].pvalue < 1e-10
    assert run.stacks["after"].pvalue > 0.01
    path = tmp_path / "out/scale_factors_btag_correctionlib.json"
    exported = correctionlib.CorrectionSet.from_file(str(path))["pt"]
    assert [one.name for one in exported.inputs] == ["systematic", "working_point", "flavor", "pt"]
    for point, result in run.scale_factors["btag"].selections.items():
        ratio = result.against["pt"].ratio
        assert np.all(np.abs(ratio.values - truth.SCALE_FACTORS["b"][point]) < 3 * ratio.errors)
        assert exported.evaluate("central", point, 5, 60.0) == pytest.approx(ratio.values[1])


def test_a_classifiers_working_points_are_selections(config):
    del config["stacks"], config["corrections"]["measured"]
    entry = config["scale_factors"]["btag"] | {"against": {}}
    config["classifiers"] = {
        "tagger": {
            "sample": "simulation",
            "preset": "cms",
            "cut": "jet",
            "scores": {"DeepJet": "Jet_btagDeepFlavB"},
            "working_points": {"M": {"threshold": 0.6428}, "half": {"efficiency": 0.5}},
        }
    }
    config["scale_factors"] = {
        "stated": entry | {"passed": entry["passed"]["M"]},
        "named": entry | {"passed": None, "classifier": "tagger"},
    }
    stated, named = hf.run(config).scale_factors.values()
    assert named.selections["M"].ratio == stated.ratio
    assert named.selections["half"].simulation.value == pytest.approx(0.5, abs=1e-3)


def test_a_failed_bin_is_no_correction(config):
    entry = config["scale_factors"]["btag"]
    entry |= {"passed": {"T": entry["passed"]["T"]}, "cut": "jet && Jet_pt > 50"}
    entry["against"]["pt"]["bins"] = [30, 50, 1000]
    with pytest.raises(hf.HepfitError, match=r"a bin without a scale factor.*T, 30 to 50"):
        hf.run(config, only="after", max_entries=8000)


def test_templates_that_are_alike_are_refused(config):
    del config["stacks"], config["corrections"]["measured"]
    config["scale_factors"]["btag"] |= {"value": "Jet_phi", "range": [-3, 3], "against": {}}
    for result in hf.run(config).scale_factors["btag"].selections.values():
        assert not result.valid
        assert "are too alike to separate" in result.status


@pytest.mark.parametrize("case", ["probe_99", "templates_70"])
def test_pulls_in_a_few_toys(case):
    """The bounds are three standard errors of so few toys."""
    toys = 20
    found = TOYS["study"](case, toys)
    mean, width, _ = found["ratio"]
    assert found["valid"] == 1
    assert abs(mean) < 3 / np.sqrt(toys)
    assert abs(width - 1) < 3 / np.sqrt(2 * toys)


@pytest.mark.parametrize(("variance", "valid"), [(1, True), (2, False)])
def test_a_signal_template_of_few_effective_entries_fails(variance, valid):
    """Negative weights double the variance, which leaves 20 effective entries of the 40."""
    edges, b, light = np.arange(5), np.array([2, 6, 12, 20]), np.array([200, 120, 60, 20])
    simulation = {
        "b": [(3 * b, edges), (b, edges, variance * b)],
        "light": [(light // 4, edges), (light, edges)],
    }
    result = hf.scale_factor([(6 * b + light // 4, edges), (4 * b + light, edges)], simulation)
    assert result.valid == valid
    assert ("only 20 effective simulated entries of 'b' fail" in result.status) != valid
    assert result.ratio.value == pytest.approx(0.8 if valid else np.nan, abs=1e-3, nan_ok=True)
