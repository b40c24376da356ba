import warnings

import awkward as ak
import numpy as np
import pytest
import uproot

import hepfit as hf

CONFIG = """
samples:
  jets: {files: "jets*.root", weight: w}
  log: {files: log.csv}
regressions:
  pt:
    sample: jets
    actual: Jet_true
    predicted: Jet_pt
    sigma: sqrt(Jet_true)
    cut: Jet_true > 25
    unit: GeV
    against:
      pt: {value: Jet_true, bins: [25, 50, 100, 400]}
      second: {value: "Jet_pt[1]", bins: 2, range: [0, 200]}
learning_curves:
  net: {sample: log, epoch: epoch, train: loss, validation: val_loss}
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("regression"), np.random.default_rng(1)
    counts = rng.integers(0, 4, 2000)
    true = 20 + rng.exponential(50, counts.sum())
    jets = ak.unflatten(ak.zip({"true": true, "pt": rng.normal(true, true**0.5)}), counts)
    weight = rng.normal(1, 0.7, 2000)
    for index, rows in enumerate([slice(700), slice(700, None)]):
        with uproot.recreate(folder / f"jets{index}.root") as file:
            tree = file.mktree("Events", {"Jet": jets.type.content, "w": "f8"})
            tree.extend({"Jet": jets[rows], "w": weight[rows]})
    rows = [f"{e},{1 / (e + 1)},{1 / (e + 1) + max(e - 9, 0) / 50}" for e in range(30)]
    (folder / "log.csv").write_text("\n".join(["epoch,loss,val_loss", *rows]))
    (folder / "a.yaml").write_text(CONFIG)
    with warnings.catch_warnings(action="ignore", category=hf.HepfitWarning):
        run = hf.run(folder / "a.yaml", folder / "out", plots=False)
    return folder, run, jets[jets.true > 25], weight


def test_files_give_what_arrays_give_and_load_back(made):
    folder, run, jets, weight = made
    against = {"pt": {"value": jets.true, "bins": [25, 50, 100, 400]}}
    direct = hf.residuals(jets.true, jets.pt, np.sqrt(jets.true), weight=weight, against=against)
    found = run.regressions["pt"]
    for field in ("entries", "bias", "half_68", "core_sigma_error", "r2", "r2_error", "pvalue"):
        assert getattr(found, field) == pytest.approx(getattr(direct, field), rel=1e-10)
    assert found.against["pt"].pulls.median == pytest.approx(direct.against["pt"].pulls.median)
    assert found.warnings[0].startswith("against second:")
    curve = run.learning_curves["net"]
    assert (curve.best_epoch, curve.divergence_epoch) == (9, 10)
    loaded = hf.load(folder / "out")
    assert (loaded.regressions, loaded.learning_curves) == (run.regressions, run.learning_curves)


def test_mistakes_name_their_line(made):
    (made[0] / "a.yaml").write_text(CONFIG.replace("[0, 200]", "[200, 0]"))
    with pytest.raises(hf.HepfitError, match=r"a.yaml:15: regressions.pt.against.second.*range"):
        hf.run(made[0] / "a.yaml")


def test_plots_show_the_results_numbers(made):
    found, curve = made[1].regressions["pt"], made[1].learning_curves["net"]
    _, ax = hf.plot.residuals(found, kind="pulls")
    np.testing.assert_allclose(
        np.nansum(ax.lines[0].get_ydata()), found.pulls.histogram.values.sum()
    )
    _, (width, centre) = hf.plot.resolution({"a": found, "b": found}, "pt", estimator="quantiles")
    np.testing.assert_array_equal(width.containers[1][0].get_ydata(), found.against["pt"].half_68)
    np.testing.assert_array_equal(centre.containers[0][0].get_ydata(), found.against["pt"].median)
    assert hf.plot.predictions(found)[1].get_xlabel() == "Actual [GeV]"
    legend = hf.plot.learning_curve(curve)[1].get_legend()
    assert legend.get_texts()[-1].get_text() == "Diverging from epoch 10"
    with pytest.raises(hf.HepfitError, match="needs sigma"):
        hf.plot.residuals(hf.residuals([1, 2], [2, 2]), kind="pulls")
    with pytest.raises(hf.HepfitError, match="did you mean 'second'"):
        hf.plot.resolution(found, "secnd")
