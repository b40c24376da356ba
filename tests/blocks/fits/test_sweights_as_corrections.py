import shutil
from pathlib import Path

import numpy as np
import pytest

import hepfit as hf
from hepfit.demo.truth import MESONS

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
SWEIGHTED = """
corrections:
  sw: {result: fits.peak, sweight: sig}
  bw: {result: fits.peak, sweight: bkg}
  binned: {result: fits.peak.against.t, sweight: sig}
samples:
  signal: {files: events.root, weight: sw(m)}
  rest: {files: events.root, weight: bw(m)}
histograms:
  all: {sample: data, value: m, bins: 40, range: [0, 10]}
  time: {sample: signal, value: t, bins: 20, range: [0, 10]}
  tilted: {sample: data, value: t * m, weight: sw(m), bins: 20, range: [0, 30]}
  by_bin: {sample: data, value: t, weight: "binned(m, t)", bins: [0, 0.7, 20]}
fits:
  peak:
    histogram: all
    method: unbinned
    model: {sig: gauss, bkg: exponential}
    against: {t: {value: t, bins: [0, 0.7, 20]}}
  lifetime: {histogram: time, method: unbinned, model: exponential}
"""
CLASSIFIER = """
classifiers:
  time: {classes: {signal: {sample: signal}, rest: {sample: rest}}, signal: signal, scores: {t: t}}
"""


@pytest.fixture(scope="module")
def events():
    rng = np.random.default_rng(1)
    m = np.r_[rng.normal(5, 0.4, 1500), rng.exponential(5, 6000)]
    return {
        "m": m,
        "t": rng.exponential(np.repeat([1.5, 0.5], [1500, 6000])),
        "good": m > 0,
        "w": m * 0 + 1,
    }


def test_histograms_fits_and_classifiers_use_sweights(config, events, tmp_path):
    run = hf.run(config(SWEIGHTED + CLASSIFIER), tmp_path / "out", plots=False)
    m, t, peak = events["m"], events["t"], run.fits["peak"]
    weights = peak.sweights(m)
    expected = np.histogram(t, 20, (0, 10), weights=weights["sig"])[0]
    assert run.histograms["time"].values == pytest.approx(expected)
    slope = hf.fit_unbinned(t, "exponential", (0, 10), weight=weights["sig"]).parameters["slope"]
    assert run.fits["lifetime"].parameters["slope"].value == pytest.approx(slope.value)
    assert slope.value == pytest.approx(-1 / 1.5, abs=3 * slope.error)
    yields = peak.against["t"].parameters["sig.yield"].values
    assert run.histograms["by_bin"].values == pytest.approx(yields, rel=1e-4)
    auc = run.classifiers["time"].scores["t"].roc["rest"].auc
    assert auc == pytest.approx(0.75, abs=0.03)
    assert (
        [text for text in run.all_warnings() if "depends on" in text]
        == [text for text in run.all_warnings() if "tilted: 't * m' depends on the fitted" in text]
        != []
    )
    assert hf.load(tmp_path / "out").fits["peak"].sweights(m)["sig"] == pytest.approx(
        weights["sig"]
    )


def test_uncertain_shapes_become_variations(config, events):
    wide = SWEIGHTED.replace("bins: 40, range: [0, 10]", "bins: 20, range: [3.9, 6.1]")
    run = hf.run(config(wide))
    varied = run.fits["peak"].sweight_variations(events["m"])
    assert list(run.fits["lifetime"].variations) == [f"peak_{name}" for name in varied] != []
    for name, weights in varied.items():
        expected = np.histogram(events["t"], 20, (0, 10), weights=weights["sig"])[0]
        assert run.histograms["time"].variations[f"peak_{name}"].values == pytest.approx(expected)


def test_an_invalid_fit_gives_no_sweights_and_its_users_say_so(config):
    text = SWEIGHTED.replace("bkg: exponential}", "bkg: uniform, twin: uniform}")
    run = hf.run(config(text))
    assert not run.fits["lifetime"].valid
    assert "'peak' gives no sWeights" in run.fits["lifetime"].verdict
    assert "'peak' gives no sWeights" in run.histograms["time"].warnings[-1]


def test_an_unknown_part_is_refused(config):
    with pytest.raises(hf.HepfitError, match=r"sgi.*sig"):
        hf.run(config(SWEIGHTED.replace("peak, sweight: sig", "peak, sweight: sgi")))


def test_the_shipped_config_finds_the_true_lifetime(demo_files, tmp_path):
    (tmp_path / "hepfit-demo").symlink_to(demo_files)
    shutil.copytree(Path(__file__).parents[3] / "configs", tmp_path / "configs")
    fits = hf.run(tmp_path / "configs/lifetime.yaml").fits
    lifetime, scale = fits["lifetime"].derived["lifetime"], fits["mass"].derived["resolution_scale"]
    assert lifetime.value == pytest.approx(MESONS["B0"][1], abs=3 * lifetime.error)
    assert scale.value == pytest.approx(1.1, abs=3 * scale.error)
    assert "background" in fits["lifetime"].variations
