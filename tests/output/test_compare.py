import math
import shutil

import numpy as np
import pytest
import uproot

import hepfit as hf
from hepfit.output.run_overlays import overlays_of
from hepfit.plot.canvas.style import Style
from hepfit.runs.runner import execute


def test_a_run_equals_itself(output, cli):
    done = cli("compare", output, output)
    assert done.returncode == 0
    assert done.stdout.startswith("Nothing moved\nThe same in every table and histogram: ")


def test_a_shift_is_given_beside_its_cause(analysis, output):
    changes = {"histograms.mass.value": "mass + 0.3", "classifiers": None}
    comparison = hf.compare_runs(output, execute(analysis[0], None, overrides=changes))
    moved = {(item.result, item.quantity): item for item in comparison.changes}
    assert moved["fits.z", "Parameters: mean"].difference == pytest.approx(0.3, abs=0.05)
    assert moved["classifiers.tag", ""].second == "absent"
    assert any("bin that moved most" in name for _, name in moved)
    assert "samples.s" in comparison.unchanged
    settings = {item.quantity: (item.first, item.second) for item in comparison.settings}
    assert settings["histograms.mass.value"] == ("mass", "mass + 0.3")
    assert {item.sigmas for item in comparison.changes} == {None}
    assert "No shift is given in σ where both runs may have read the same" in str(comparison)


@pytest.fixture
def two_peaks(tmp_path, monkeypatch):
    """Runs a fit to some files, beside a fit to one that all runs share. All have one size."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(3)
    for name in ("a", "b", "c", "simulation"):
        np.savetxt(f"{name}.csv", random.normal(91, 3, 500), header="m", comments="")
    shutil.copy("a.csv", "copy.csv")

    def run(files, value):
        samples = {"data": {"files": files}, "all": {"combine": ["data"]}}
        histogram = {"value": value, "bins": 20, "range": [80, 100]}
        config = {
            "samples": samples | {"simulation": {"files": "simulation.csv"}},
            "histograms": {name: histogram | {"sample": name} for name in ("all", "simulation")},
            "fits": {name: {"histogram": name, "model": "gauss"} for name in ("all", "simulation")},
        }
        return execute(config, None)

    return run


@pytest.mark.parametrize(
    ("files", "is_independent"),
    [
        (["b.csv", "c.csv"], True),
        ("b.csv", True),
        (["b.csv", "a.csv"], False),
        ("copy.csv", False),
        ({"m": np.linspace(85, 97, 500)}, False),
    ],
)
def test_only_results_without_a_common_file_are_compared_in_sigmas(
    two_peaks, files, is_independent
):
    runs = two_peaks("a.csv", "m"), two_peaks(files, "m + 0.2")
    comparison = hf.compare_runs(*runs)
    sigmas = {c.result: c.sigmas for c in comparison.changes if c.quantity == "Parameters: mean"}
    old, new = (run.fits["all"].parameters["mean"] for run in runs)
    expected = pytest.approx((new.value - old.value) / math.hypot(old.error, new.error))
    assert sigmas == {"fits.all": expected if is_independent else None, "fits.simulation": None}
    assert ("fits.all" in comparison.sharing_events) != is_independent
    assert ("in σ" in comparison.tables()[0].columns) == is_independent


def test_fits_to_a_stored_histogram_share_its_events(tmp_path):
    random = np.random.default_rng(3)
    for name in "ab":
        with uproot.recreate(tmp_path / f"{name}.root") as file:
            file["h"] = np.histogram(random.normal(size=2000), 12, (-3, 3))

    def run(name, end):
        stored = {"file": str(tmp_path / f"{name}.root"), "object": "h"}
        fit = {"histogram": "h", "model": "gauss", "range": [-end, end]}
        return execute({"histograms": {"h": stored}, "fits": {"f": fit}}, None)

    same, other = (hf.compare_runs(run("a", 3), run(name, 2)) for name in "ab")
    assert (same.sharing_events, other.sharing_events) == (("fits.f",), ())
    assert {change.sigmas for change in same.changes} == {None}
    assert any(change.sigmas for change in other.changes)


def test_the_page_replaces_only_an_earlier_comparison(output, tmp_path):
    for _ in range(2):
        hf.compare_runs(output, output, tmp_path)
    assert "fits.z" in (tmp_path / "comparison.html").read_text()
    with pytest.raises(hf.HepfitError, match="is not a comparison"):
        hf.compare_runs(output, output, output / "report.html")


def test_an_overlay_shows_both_runs_and_their_ratio_where_the_bins_are_the_same(analysis):
    config, columns = analysis
    changes = [{}, {"samples.s.weight": "3 * w"}, {"histograms.mass.bins": 7}]
    old, heavier, coarser = (
        execute(config, None, only="mass", overrides=one).histograms["mass"] for one in changes
    )
    panels = {}
    for name, new in [("heavier", heavier), ("coarser", coarser)]:
        (drawing,) = overlays_of("histograms", {"old": old, name: new})
        panels[name] = drawing.figure(Style()).axes
    assert len(panels["coarser"]) == 1
    main, ratio = panels["heavier"]
    counts, _ = np.histogram(columns["mass"], old.edges, weights=columns["w"])
    for axes, expected in [(main, counts), (main, 3 * counts), (ratio, np.full(20, 3))]:
        steps = [patch.get_data().values for patch in axes.patches if hasattr(patch, "get_data")]
        assert any(np.allclose(values, expected) for values in steps)


def test_a_single_result_is_not_taken_for_a_run(output, tmp_path):
    fit = hf.load(output).fits["z"]
    with pytest.raises(hf.HepfitError, match="two runs or output folders, not a Fit"):
        hf.compare_runs(output, fit)
    with pytest.raises(hf.HepfitError, match=r"a whole run.* not a dict"):
        hf.save({"z": fit}, tmp_path / "out")
    assert not (tmp_path / "out").exists()
