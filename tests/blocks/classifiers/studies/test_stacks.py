import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import chi2_contingency

import hepfit as hf

EDGES = [0, 20, 50, 100]


@pytest.fixture
def stacked(quietly, jets):
    def run(cross_sections=(2.0, 0.5), weight="w", **keys):
        samples = {"data": {"files": {"pt": jets["pt"][:3000], "eta": jets["eta"][:3000]}}}
        parts = {"tt": slice(3000, 20_000), "w": slice(20_000, None)}
        for (name, rows), cross_section in zip(parts.items(), cross_sections, strict=True):
            files = {key: values[rows] for key, values in jets.items()}
            samples[name] = {"files": files, "weight": weight, "cross_section": cross_section}
            samples[name]["cut"] = "eta < 2"
        entry = {"data": "data", "simulation": ["tt", "w"], "value": "pt", "bins": EDGES}
        return quietly({"samples": samples, "stacks": {"pt": entry | keys}}).stacks["pt"]

    return run


def test_normalised_by_cross_section_and_the_weights_before_any_cut(stacked, jets):
    result = stacked(lumi=1.5, cut="eta > 1", weight="w")
    pt, eta, weight = (jets[name][3000:20_000] for name in ("pt", "eta", "w"))
    weight = weight * 2.0 * 1500 / weight.sum() * ((eta > 1) & (eta < 2))
    for power, got in enumerate(result.parts["tt"].histogram.with_flow(), 1):
        assert got[1:-1] == pytest.approx(np.histogram(pt, EDGES, weights=weight**power)[0])
    assert (result.normalise, result.ndof) == ("lumi", 3)


def test_split_by_flavour_keeps_the_total(stacked):
    by_sample = stacked(lumi=1.5)
    by_flavour = stacked(lumi=1.5, preset="cms", classes={"b": {}, "c": {}})
    assert list(by_flavour.parts) == ["b", "c", "other"]
    assert by_flavour.simulation.values == pytest.approx(by_sample.simulation.values)


def test_normalised_to_data_keeps_the_shares_of_the_samples(stacked):
    to_lumi, to_data = stacked(lumi=1.5), stacked()
    assert to_data.simulation.values.sum() == pytest.approx(to_data.data.values.sum())
    shares = [r.parts["tt"].histogram.values / r.simulation.values for r in (to_lumi, to_data)]
    assert shares[0] == pytest.approx(shares[1])


def test_unweighted_chi2_is_that_of_a_contingency_table(stacked):
    result = stacked((None, None), None)
    expected = chi2_contingency([result.data.values, result.simulation.values / result.scale])
    assert (result.chi2, result.ndof) == (pytest.approx(expected.statistic), expected.dof)
    assert result.pvalue == pytest.approx(expected.pvalue)


def test_events_of_data_are_not_compared_with_jets_of_simulation(quietly, demo_files):
    samples = {name: {"files": demo_files / f"{name}.root"} for name in ("jets", "jets_data")}
    entry = {"data": "jets_data", "simulation": "jets", "preset": "cms", "value": "nPV"}
    with pytest.raises(hf.HepfitError, match="count different things"):
        quietly({"samples": samples, "stacks": {"vertices": entry | {"bins": EDGES}}})


def test_the_pvalue_is_calibrated_and_a_wrong_normalisation_is_seen(stacked):
    toys = runpy.run_path(str(Path(__file__).parents[3] / "validation" / "tagging_toys.py"))
    assert 0.025 < toys["stack_rejections"](np.random.default_rng(4), 20, 3, True, 1.0, 600) < 0.08
    assert stacked(lumi=2.0).pvalue < 1e-6


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"cross_sections": (1.0, None)}, "'w' needs a cross_section"),
        ({"normalise": "lumi"}, "give lumi"),
        ({"simulation": ["tt", "tt"]}, "listed twice"),
        ({"classes": {"low": "eta < 1.5", "high": "eta > 1"}}, "stacked twice"),
        ({"value": "one"}, "no branch 'one'"),
    ],
)
def test_mistakes_are_named(stacked, keys, message):
    with pytest.raises(hf.HepfitError, match=message):
        stacked(**keys)
