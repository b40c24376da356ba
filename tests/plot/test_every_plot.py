from functools import partial

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.colors import LogNorm
from matplotlib.lines import Line2D
from matplotlib.offsetbox import AnchoredOffsetbox
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator
from ruamel.yaml import YAML

import hepfit as hf
from hepfit.plot.canvas.canvas import noting_unused_options
from hepfit.plot.canvas.curves import colour_of, drawn_on
from hepfit.plot.canvas.options import FigureOptions, checked, option_paths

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
  search: {histogram: mass, model: {sig: gauss, bkg: uniform}, significance: sig}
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
        "local_pvalue": ([run.fits["search"]], {}),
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


LOOKS = {"line": ("linestyle", "-."), "width": ("linewidth", 7), "marker": ("marker", "P")}


def texts(artist):
    return [text.get_text() for text in artist.findobj(Text) if text.get_visible()]


def entries(ax):
    listed = [text.get_text() for text in ax.legend_.texts] if ax.legend_ else []
    return [text.partition(": ")[0].removesuffix(" (reference)") for text in listed]


def colour_map(ax):
    return next((item for item in ax.collections if item.colorbar), None)


def box_of(ax):
    """The style has no label, so a block of text can only be the statistics box."""
    return next((item for item in ax.artists if isinstance(item, AnchoredOffsetbox)), None)


def inner(ends):
    return tuple(np.interp([0.1, 0.6], [0, 1], ends))


def features(main, lower):
    """Whether the figure has what an option needs. The options that are not listed need nothing."""
    found = {}
    for name, axis in {"x": main.xaxis, "y": main.yaxis}.items():
        has_scale = not isinstance(axis.get_major_locator(), FixedLocator)
        low, high = axis.get_view_interval()
        found |= {f"{name}_range": has_scale, f"log_{name}": has_scale and low >= -0.3 * high}
    found |= dict.fromkeys(["z_range", "z_label", "log_z"], colour_map(main) is not None)
    found |= dict.fromkeys(["ratio_range", "ratio_label", "log_ratio", "guides.ratio"], bool(lower))
    found |= dict.fromkeys(["box", "box_position"], box_of(main) is not None)
    found["counted"] = " / " in main.get_ylabel() and "(" not in main.get_ylabel().split(" / ")[0]
    legend = ["legend", *(f"legend.{key}" for key in ("position", "columns", "title", "font_size"))]
    return found | dict.fromkeys(legend, bool(entries(main)))


def used(plot, has, ax=None, **options):
    """Draws, and checks that just those options are refused that the figure cannot take."""
    with noting_unused_options() as unused:
        figure, axes = plot(ax=ax, **options)
    asked = map(".".join, option_paths(checked(options).model_dump(exclude_unset=True)))
    lacking = {key.rpartition(".")[2] for key, why in unused.items() if "drawn without" in why}
    refused = {key for key, why in unused.items() if "drawn without" not in why}
    assert refused == {key for key in asked if not has.get(key, True)}, unused
    return figure, np.ravel(axes), lacking


def check_changes(plot, plain, lower, has):
    names, mesh = entries(plain), colour_map(plain)
    x, y = inner(plain.get_xlim()), inner(plain.get_ylim())
    z = inner(np.clip(mesh.get_clim(), 0.01, None)) if mesh else (1, 2)
    options = {
        "x_range": sorted(x),
        "y_range": sorted(y),
        "z_range": z,
        "ratio_range": (0.3, 7),
        "x_label": "X!",
        "z_label": "Z!",
        "ratio_label": "R!",
        "counted": "Things",
        "experiment": "ATLAS",
        "label": "L!",
        "text": "T!",
        "com": 7,
        "lumi": 4.5,
        "size": (11, 9),
        "rc": {"axes.facecolor": "yellow"},
        "box_position": "lower left",
        "log_z": True,
        "log_ratio": True,
        "guides": [{"x": np.mean(x), "label": "G!"}, {"y": np.mean(y), "label": "H!"}],
        "legend": {"position": "upper right", "columns": 2, "title": "Key!", "font_size": 9},
    }
    options["guides"].append({"ratio": 2, "label": "I!"})
    if names:
        options["legend"] |= {"order": names[-1:], "texts": {names[-1]: "Renamed"}}
        options["curves"] = {
            names[0]: {"colour": "#123456", "line": "-.", "width": 7, "marker": "P"}
        }
    figure, (main, *others), lacking = used(plot, has, **options)
    written, mesh = texts(figure), colour_map(main)
    assert {"X!", "ATLAS", "L!", "T!", "G!", "H!"} <= set(written)
    assert any("7 TeV, 4.5" in text for text in written)
    assert (tuple(figure.get_size_inches()), main.get_facecolor()) == ((11, 9), (1, 1, 0, 1))
    assert not has["x_range"] or main.get_xlim() == pytest.approx(x)
    assert not has["y_range"] or main.get_ylim() == pytest.approx(y)
    assert main.get_ylabel().startswith("Things / ") == has["counted"]
    assert not mesh or (mesh.get_clim(), type(mesh.norm), "Z!" in written) == (z, LogNorm, True)
    for panel in others[: len(lower)]:
        assert (panel.get_ylim(), panel.get_yscale(), panel.get_ylabel()) == ((0.3, 7), "log", "R!")
        assert "I!" in texts(panel)
    to_panel = main.transAxes.inverted()
    if has["box"]:
        box = [item for item in main.artists if isinstance(item, AnchoredOffsetbox)][-1]
        assert max(box.get_window_extent().transformed(to_panel).p0) < 0.05
    if names:
        legend = main.legend_
        assert "Renamed" in entries(main)[0]
        assert (legend.get_title().get_text(), legend.texts[0].get_fontsize()) == ("Key!", 9)
        assert min(legend.get_window_extent().transformed(to_panel).p1) > 0.95
        assert legend._ncols == min(2, len(names))
        curve = [item for item in drawn_on(main) if colour_of(item) == "#123456"]
        assert curve
        for key, (look, value) in LOOKS.items():
            found = [getattr(item, f"get_{look}", list)() for item in curve]
            assert any(np.ravel(np.array(own, object)).tolist() == [value] for own in found) != (
                key in lacking
            )
        assert not lacking or not any(isinstance(i, Line2D) and i.get_ls() != "None" for i in curve)
    return options.keys()


def check_removals(plot, plain, has):
    """On the caller's own axes."""
    names, (own_figure, own) = entries(plain), pyplot.subplots()
    logs = {f"log_{name}": getattr(plain, f"get_{name}scale")() != "log" for name in "xy"}
    options = logs | {"box": False, "y_label": "Y!"}
    options |= {"hide": names[-1], "show": names[0]} if len(names) > 1 else {"legend": False}
    figure, axes, _ = used(plot, has, ax=own, **options)
    assert (figure, list(axes)) == (own_figure, [own])
    assert own.has_data()
    for name in "xy":
        is_log = getattr(own, f"get_{name}scale")() == "log"
        assert not has[f"log_{name}"] or is_log == logs[f"log_{name}"]
    assert (own.get_ylabel(), box_of(own)) == ("Y!", None)
    assert set(names[-1:]).isdisjoint(entries(own))
    assert len(names) < 2 or names[0] in entries(own)
    return options.keys()


@pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
@pytest.mark.parametrize("name", hf.plot.__all__)
def test_every_plot_takes_every_option_that_it_can_and_leaves_pyplot_alone(calls, name):
    arguments, keywords = calls[name]
    plot, before = partial(getattr(hf.plot, name), *arguments, **keywords), dict(mpl.rcParams)
    figure, axes = plot()
    assert not isinstance(axes, list) or len(axes) > 1
    assert all(ax.figure is figure and ax.has_data() for ax in np.ravel(axes))
    main, *others = np.ravel(axes)
    lower = [ax for ax in others if ax.get_shared_x_axes().joined(ax, main)]
    has = features(main, lower)
    tried = check_changes(plot, main, lower, has) | check_removals(plot, main, has)
    assert FigureOptions.model_fields.keys() - tried <= {"show", "hide", "curves"}
    assert len(pyplot.get_fignums()) == 3
    assert dict(mpl.rcParams) == before
