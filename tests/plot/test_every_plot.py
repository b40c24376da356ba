import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from ruamel.yaml import YAML

import hepfit as hf

CONFIG = """
samples:
  muons: {files: dimuon.root}
  jets: {files: jets_flat.root, weight: weight}
  log: {files: training.csv}
  pairs: {files: pairs_data.root}
histograms:
  mass: {sample: muons, value: mass, bins: 10, range: [86, 96]}
fits:
  peak: {histogram: mass, model: gauss, profiles: mean, contours: [[mean, sigma]], toys: 10}
  flat: {histogram: mass, model: uniform}
  binned: {histogram: mass, model: gauss, against: {n: {value: nMuon, bins: [0, 9]}}}
fit_comparisons:
  both: {fits: [flat, peak]}
regressions:
  mass:
    sample: muons
    actual: mass_true
    predicted: mass
    against: {mass: {value: mass_true, bins: [80, 91, 100]}}
learning_curves:
  log: {sample: log, epoch: epoch, train: loss, validation: val_loss}
stacks:
  eta: {data: jets, simulation: [jets], normalise: data, value: eta, bins: 4, range: [-2, 2]}
scale_factors:
  isolation:
    {data: pairs, simulation: pairs, truth: 1 > 0, passed: probe_iso < 0.15, value: mass, bins: 20,
     range: [70, 110], model: {sig: gauss, bkg: uniform},
     against: {pt: {value: probe_pt, bins: [20, 40, 200]}}}
classifiers:
  btag:
    sample: jets
    preset: atlas
    scores: {Deep: {fractions: {c: 0.1}}, Graph: {fractions: {c: 0.2}}}
    reference: Deep
    working_points: {half: {efficiency: 0.5}}
    pseudo_continuous: true
    probability_distributions: true
    fraction_scans: {c: {working_point: half, values: [0.05, 0.3]}}
    against: {eta: &eta {value: eta, bins: [-2, 0, 2]}}
    efficiency_maps: {map: {variables: {eta: *eta, pt: {value: pt, bins: [0, 5.0e+4, 1.0e+6]}}}}
    sculpting: {eta: {<<: *eta, classes: [c]}}
    score_pairs:
      pair: {scores: [Deep, Graph], working_points: {L: {threshold: {Deep: 0, Graph: 0}}}}
"""


@pytest.fixture(scope="module")
def calls(demo_files):
    """Each plot's positional arguments and keywords."""
    config = YAML(typ="safe").load(CONFIG)
    for sample in config["samples"].values():
        sample["files"] = str(demo_files / sample["files"])
    rng = np.random.default_rng(1)
    actual = rng.integers(0, 2, 600)
    score = 1 / (1 + np.exp(1 - 2 * actual - rng.normal(size=600)))
    run = hf.run(config, max_entries=4000)
    fit, btag, quality = run.fits["peak"], run.classifiers["btag"], run.regressions["mass"]
    curve = hf.roc(score[actual == 1], score[actual == 0])
    many = hf.multiclass(actual, np.c_[1 - score, score])
    split = hf.split(actual, score, rng.choice(["train", "test"], 600))
    return {
        **dict.fromkeys(["fit", "pulls", "correlation", "profile", "contour"], ([fit], {})),
        **dict.fromkeys(["fit_against", "fit_sheet"], ([run.fits["binned"]], {})),
        **dict.fromkeys(["toy_pulls", "toy_pvalues"], ([fit.toys], {})),
        **dict.fromkeys(["residuals", "predictions", "resolution"], ([quality], {})),
        **dict.fromkeys(["roc", "against", "fraction_scan", "score_pair"], ([btag], {})),
        **dict.fromkeys(["scores", "pseudo_continuous"], ([btag, "Deep"], {})),
        **dict.fromkeys(["scan", "precision_recall"], ([curve.scan()], {})),
        **dict.fromkeys(
            ["scale_factor", "pass_fail", "scale_factor_summary"],
            ([run.scale_factors["isolation"]], {}),
        ),
        "overlay": ([{"a": curve, "b": curve}], {}),
        "histogram": ([run.histograms["mass"]], {}),
        "fit_comparison": ([run.fit_comparisons["both"]], {}),
        "learning_curve": ([run.learning_curves["log"]], {}),
        "stack": ([run.stacks["eta"]], {}),
        "sculpting": ([btag], {}),
        "probabilities": ([btag, "Deep"], {"output": "b"}),
        "efficiency_map": ([btag], {"score": "Deep", "of": "b"}),
        "significance": ([curve.significance(100, 500)], {}),
        "calibration": ([curve.calibration()], {}),
        "confusion": ([many.confusion], {}),
        "class_curves": ([many], {}),
        "split": ([split], {}),
        "overtraining": ([split.overtraining["test"]], {}),
        "decision_regions": ([lambda rows: rows, score, score[::-1], actual], {}),
    }


@pytest.fixture(autouse=True)
def _close():
    yield
    pyplot.close("all")


@pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
@pytest.mark.parametrize("name", hf.plot.__all__)
def test_every_plot_takes_axes_and_leaves_pyplot_alone(calls, name):
    arguments, keywords = calls[name]
    plot = getattr(hf.plot, name)
    own_figure, own = pyplot.subplots()
    before = dict(mpl.rcParams)
    assert plot(*arguments, **keywords, ax=own) == (own_figure, own)
    assert own.has_data()
    assert pyplot.get_fignums() == [own_figure.number]
    figure, axes = plot(*arguments, **keywords, style="CMS")
    assert not isinstance(axes, list) or len(axes) > 1
    assert all(ax.figure is figure and ax.has_data() for ax in np.ravel(axes))
    assert pyplot.get_fignums() == [own_figure.number, figure.number]
    assert dict(mpl.rcParams) == before
