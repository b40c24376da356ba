"""Whatever lies in a blinded window, a run writes the same files."""

import json

import numpy as np
import pytest
import uproot

import hepfit as hf

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
FITS = """
style: {formats: [svg]}
samples:
  data: {files: events.root, cut: CUT}
  again: {files: events.root, cut: CUT}
histograms:
  mass: {sample: data, value: m, bins: 40, range: [0, 10]}
  coarse: {sample: again, value: m, bins: 7, range: [0, 70]}
fits:
  sidebands: {histogram: mass, model: exponential, blind: [3.9, 6]}
  forgetful: {histogram: mass, model: exponential, method: unbinned, toys: 3}
"""


def numbers_in(folder):
    """Everything written but the sizes of the input files, which are no counts."""
    results = json.loads((folder / "results.json").read_text())
    for file in results["provenance"]["files"] + results["samples"]["data"]["files"]:
        del file["size"]
    content = {key: results[key] for key in ("histograms", "fits")}
    content["read"] = results["provenance"]["files"], results["samples"]["data"]
    with np.load(folder / "arrays.npz") as arrays:
        content["arrays"] = {name: arrays[name].tobytes() for name in arrays}
    with uproot.open(folder / "histograms.root") as file:
        content["root"] = {
            name: np.asarray(item.values()).tobytes()
            for name, item in file.items()
            if "values" in dir(item)
        }
    files = [path for path in folder.rglob("*") if path.suffix in (".csv", ".svg", ".md", ".tex")]
    return content | {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.mark.parametrize("has_cut", [True, False])
def test_the_output_does_not_depend_on_the_hidden_events(config, events, tmp_path, has_cut):
    path = config(FITS.replace("CUT", "good" if has_cut else "null"))
    written = []
    for folder in ("few", "many"):
        if folder == "many":
            # As many events in all where a cut hides that number anyway; more where none does.
            hidden = (events["m"] > 3.9) & (events["m"] < 6)
            changed = events | {"good": events["good"] | hidden}
            if not has_cut:
                changed = {name: np.r_[array, array[hidden]] for name, array in events.items()}
            with uproot.recreate(tmp_path / "events.root") as file:
                file.mktree("t", {k: v.dtype for k, v in changed.items()}).extend(changed)
        hf.run(path, tmp_path / folder, plots=False)
        written.append(numbers_in(tmp_path / folder))
    assert written[0]["root"]
    assert written[0].keys() == written[1].keys()
    assert [name for name in written[0] if written[0][name] != written[1][name]] == []


def test_exactly_the_overlapping_bins_are_hidden_and_stay_so(run, events):
    found = run(FITS.replace("CUT", "good"), only=["mass"])
    histogram = found.histograms["mass"]
    expected = np.histogram(events["m"][events["good"]], 40, (0, 10))[0].astype(float)
    expected[15:24] = np.nan
    np.testing.assert_array_equal(histogram.values, expected)
    assert "Blinded, and not in the sum: 3.9 to 6." in repr(histogram)
    np.testing.assert_array_equal(hf.fit(histogram, "exponential").datasets["data"].y, expected)


def test_blinding_later_clears_what_only_would_keep(config, tmp_path):
    text = FITS.replace("CUT", "good").replace(", toys: 3", "")
    hf.run(config(text.replace(", blind: [3.9, 6]", "")), tmp_path / "out", plots=False)
    hf.run(config(text), tmp_path / "out", only=["sidebands"], plots=False)
    kept = hf.load(tmp_path / "out")
    assert (list(kept.fits), list(kept.histograms)) == (["sidebands"], ["mass"])


def test_points_are_blinded_in_every_fit_to_them(run):
    points = "points: {sample: table, x: t, y: v, yerr: up}, model: a + b*x"
    fits = run(f"fits: {{one: {{{points}, blind: [2.5, 4.5]}}, other: {{{points}}}}}").fits
    assert np.flatnonzero(np.isnan(fits["other"].datasets["data"].y)).tolist() == [2, 3]


def test_what_blinding_cannot_cover_is_said(run):
    blind = "z: {histogram: mass, model: exponential, blind: [4, 6]}"
    other = "histograms: {loose: {sample: data, value: m, bins: 40, range: [0, 10]}}"
    assert "loose" in run(f"{other}\nfits: {{{blind}}}").histograms["mass"].warnings[0]
    template = "t: {histogram: loose, model: {shape: template, histogram: mass}}"
    with pytest.raises(hf.HepfitError, match="'mass' is blinded, so it cannot be a template"):
        run(f"{other}\nfits: {{{blind}, {template}}}")


TWO_TREES = """
samples:
  data: {files: both.root, tree: data}
  again: {files: ./both.root, tree: data}
  tight: {files: both.root, tree: data, cut: m > 1}
  mc: {files: both.root, tree: mc}
histograms:
  mass: &mass {sample: data, value: m, bins: 40, range: [0, 10]}
  again: {<<: *mass, sample: again}
  tight: {<<: *mass, sample: tight}
  signal: {<<: *mass, sample: mc}
fits:
  sidebands: {histogram: mass, model: exponential, blind: [4, 6]}
  peak: {histogram: signal, model: gauss}
"""


def test_a_window_follows_the_events_and_spares_another_tree_of_the_file(config, events, tmp_path):
    signal = np.random.default_rng(3).normal(5, 0.4, 3000)
    with uproot.recreate(tmp_path / "both.root") as file:
        file.mktree("data", {"m": "f8"}).extend({"m": events["m"]})
        file.mktree("mc", {"m": "f8"}).extend({"m": signal})
    run = hf.run(config(TWO_TREES))
    assert run.fits["peak"].parameters["yield"].value == pytest.approx(3000)
    assert np.isnan(run.histograms["again"].values[16:24]).all()
    assert "but tight of the same sample may hold" in run.histograms["mass"].warnings[0]


SPELLINGS = """
samples:
  globbed: {files: "ev*.root"}
  selected: {files: events.root, cut: w > 0}
  aliased: {files: [events.root], define: {mass: m, fine: good and w > 0}}
histograms:
  first: &first {sample: data, value: m, cut: good && w > 0, bins: 40, range: [0, 10]}
  globbed: {<<: *first, sample: globbed}
  split: {<<: *first, sample: selected, cut: good}
  reordered: {<<: *first, value: (m), cut: (w>0) and good}
  aliased: {<<: *first, sample: aliased, value: mass, cut: fine}
  control: {<<: *first, cut: not good}
stacks:
  loose: {data: data, simulation: [mc], value: m, bins: 10, range: [0, 10]}
fits:
  sidebands: {histogram: first, model: exponential, blind: [4, 6]}
"""


def test_a_window_holds_however_the_same_selection_is_written(run):
    found = run(SPELLINGS)
    for name in ("globbed", "split", "reordered", "aliased"):
        np.testing.assert_array_equal(
            found.histograms[name].values, found.histograms["first"].values
        )
    assert np.isfinite(found.histograms["control"].values).all()
    assert found.samples["globbed"].sum_of_weights is None
    assert "control, stacks.loose of the same sample" in found.histograms["first"].warnings[0]


STORED = """
histograms:
  one: {file: stored.root, object: h}
  other: {file: ./stored.root, object: "h;1"}
fits:
  sidebands: {histogram: one, model: exponential, blind: [2, 3.3]}
  as_points: {points: {file: ./stored.root, object: h}, model: a + b*x}
"""


def test_a_stored_histogram_with_rounded_edges_is_blinded_under_any_name(run, events, tmp_path):
    edges = np.array([0, 1, 2, 3.3, 7, 8, 9, 10], dtype=np.float32).astype(float)
    with uproot.recreate(tmp_path / "stored.root") as file:
        file["h"] = np.histogram(events["m"], edges)
    found = run(STORED)
    shown = [found.histograms["other"].values, *(f.datasets["data"].y for f in found.fits.values())]
    assert [np.flatnonzero(np.isnan(values)).tolist() for values in shown] == [[2]] * 3
