"""Tag and probe, against RooFit, the demo's truth and plain counting."""

import json
from pathlib import Path

import correctionlib
import numpy as np
import pytest
import uproot
from scipy.stats import beta

import hepfit as hf
from hepfit.demo import truth

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")

# The efficiency and its MINOS interval, from tests/validation/roofit_tag_and_probe.py.
ROOFIT = [
    [0.96576, 0.95019, 0.97391],
    [0.98093, 0.97569, 0.98555],
    [0.97338, 0.96827, 0.97802],
    [0.98969, 0.98683, 0.992],
    [0.99012, 0.98721, 0.99264],
    [0.97869, 0.97407, 0.98289],
]
SPECTRUM = {"value": "mass", "bins": 30, "range": [60, 120]}
MODEL = {"sig": "voigt", "bkg": "exponential"}


def test_isolation_in_cms_open_data_agrees_with_roofit(real_data):
    config = Path(__file__).with_name("z_isolation.yaml")
    assert len(config.read_text().splitlines()) <= 15
    run = hf.run(config, set={"samples.data.files": str(real_data / "cms/Zmumu_Run2011A.csv")})
    result = run.scale_factors["isolation"]
    assert result.ratio is None
    for own, (value, low, high) in zip(result.against["pt"].bins, ROOFIT, strict=True):
        fitted = own.fits["data"].parameters["efficiency"]
        assert own.data.value == pytest.approx(value, abs=0.05 * (high - low) / 2)
        assert fitted.interval == pytest.approx((low, high), abs=0.03 * (high - low) / 2)


@pytest.fixture(scope="module")
def config(demo_files):
    def with_keys(**keys):
        samples = {
            "data": {"files": demo_files / "pairs_data.root"},
            "mc": {"files": demo_files / "pairs_simulation.root", "weight": "genWeight"},
        }
        entry = {"data": "data", "simulation": "mc", "passed": "probe_iso < 0.15", "model": MODEL}
        return {"samples": samples, "scale_factors": {"iso": entry | SPECTRUM | keys}}

    return with_keys


@pytest.mark.parametrize(
    "keys",
    [
        {},
        {"truth": "is_z"},
        {"truth": "is_z", "model": MODEL | {"sig": {"shape": "simulation", "resolution": "gauss"}}},
        {"truth": "is_z", "shared": ["sig.width"], "fail_model": {"bkg": "chebyshev(2)"}},
    ],
    ids=["fitted", "counted", "smeared", "unshared"],
)
def test_the_demos_factor_is_found(config, keys):
    result = hf.run(config(**keys)).scale_factors["iso"]
    assert (result.status, result.ratio.error) == ("", pytest.approx(0.003, abs=0.001))
    assert abs(result.ratio.value - truth.ISOLATION_SCALE_FACTOR) < 3 * result.ratio.error
    assert ("simulation" in result.fits) == ("truth" not in keys)
    parameters = result.fits["data"].parameters
    assert ("fail.sig.mean" in parameters) == ("shared" in keys)
    if smearing := parameters.get("sig.resolution.sigma"):
        data, simulation = (truth.PAIR_RESOLUTION[key] for key in ("data", "simulation"))
        assert smearing.value == pytest.approx(np.sqrt(data**2 - simulation**2), abs=0.15)


@pytest.fixture(scope="module")
def binned(config, tmp_path_factory):
    """No probe has less than 20 GeV, so the first bin fails."""
    folder = tmp_path_factory.mktemp("iso") / "out"
    own = config(
        truth="is_z",
        against={"pt": {"value": "probe_pt", "bins": [10, 20, 40, 200]}},
        variations={"narrow": {"bins": 20, "range": [70, 110]}},
    )
    own["samples"]["mc"]["variations"] = {"loose": {"define": {"probe_iso": "0.9 * probe_iso"}}}
    return hf.run(own, folder, plots=False).scale_factors["iso"], folder


def test_a_variation_equals_a_run_with_that_change(config, binned):
    result, _ = binned
    narrow = config(truth="is_z", bins=20, range=[70, 110])
    loose = config(truth="is_z")
    loose["samples"]["mc"]["define"] = {"probe_iso": "0.9 * probe_iso"}
    shifts = []
    for name, changed in {"narrow": narrow, "loose": loose}.items():
        alone = hf.run(changed).scale_factors["iso"].ratio
        assert result.ratio.variations[name] == pytest.approx(alone.value, abs=0.02 * alone.error)
        shifts.append(alone.value - result.ratio.value)
    assert result.ratio.systematic.up == pytest.approx(np.hypot(*shifts), rel=0.01)


def test_a_failed_bin_is_flagged_in_every_output(binned):
    result, folder = binned
    bins = result.against["pt"]
    assert bins.valid == [False, True, True]
    assert np.isnan(bins.ratio.values).tolist() == [True, False, False]
    assert "10 to 20: failed: data: there are no entries" in bins.warnings[0]
    stored = json.loads((folder / "results.json").read_text())["scale_factors"]["iso"]
    assert stored["against"]["pt"]["valid"] == bins.valid
    for table in ("scale_factors_iso.tex", "scale_factors_iso_Scale_factor_against_pt.csv"):
        assert "failed: data" in (folder / "tables" / table).read_text()
    with uproot.open(folder / "histograms.root") as file:
        found = {key.split("pt_")[-1]: one for key, one in file.items(cycle=False)}
        assert found["failed"].values().tolist() == [1, 0, 0]
        assert found["ratio"].values()[1] == pytest.approx(bins.ratio.values[1:])
    assert hf.load(folder).scale_factors["iso"] == result


def test_the_correctionlib_file_has_cms_keys_and_refuses_a_failed_bin(binned):
    result, folder = binned
    file = correctionlib.CorrectionSet.from_file(
        str(folder / "scale_factors_iso_correctionlib.json")
    )
    assert [one.name for one in file["pt"].inputs] == ["systematic", "working_point", "pt"]
    own = result.against["pt"].bins[1].ratio
    up = np.hypot(own.interval[1] - own.value, own.systematic.up)
    expected = {
        "central": own.value,
        "up": own.value + up,
        "down_statistic": own.interval[0],
        "up_loose": own.variations["loose"],
    }
    assert {key: file["pt"].evaluate(key, "iso", 30.0) for key in expected} == pytest.approx(
        expected
    )
    assert file["inclusive"].evaluate("central", "iso") == pytest.approx(result.ratio.value)
    for pt in (15.0, 300.0):
        with pytest.raises((RuntimeError, IndexError)):
            file["pt"].evaluate("central", "iso", pt)


def peak(count, seed):
    return np.histogram(np.random.default_rng(seed).normal(91, 3, count), 30, (76, 106))


@pytest.mark.parametrize(("passed", "failed"), [(200, 0), (200, 2), (0, 50)])
def test_without_background_the_interval_holds_clopper_and_pearsons(passed, failed):
    found = hf.scale_factor((peak(passed, 1), peak(failed, 2)), model="gauss").data
    assert found.value == pytest.approx(passed / (passed + failed), abs=1e-4)
    low = beta.ppf(0.158655, passed, failed + 1) if passed else 0
    high = beta.ppf(0.841345, passed + 1, failed) if failed else 1
    assert found.interval == pytest.approx((low, high), abs=1e-4)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"passed": "probe_iso < 0"}, "nothing passes in data and nothing passes in simulation"),
        ({"passed": "probe_iso >= 0"}, "nothing fails in data and nothing fails in simulation"),
        ({"range": [200, 300]}, "no entries in the range of the fit"),
    ],
)
def test_a_selection_that_measures_nothing_says_why(config, keys, cause):
    result = hf.run(config(truth="is_z", **keys), max_entries=3000).scale_factors["iso"]
    assert not result.valid
    assert np.isnan(result.ratio.value)
    assert cause in result.status


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"cut": "is_z"}, "'is_z' is in the simulation but not in the data"),
        ({"signal": "sgi"}, "did you mean 'sig'"),
        ({"preset": "cms"}, "give a model for tag and probe, or else classes or a preset"),
        ({"passed": None}, "give the selection as passed"),
        ({"parameters": {"pass.sig.yield": 5}}, "follows from the efficiency"),
        ({"simulation": None, "truth": "is_z"}, "truth can only be used with simulation"),
    ],
)
def test_a_mistake_names_its_cause(config, keys, cause):
    with pytest.raises(hf.HepfitError, match=cause):
        hf.run(config(**keys), max_entries=3000)
