from concurrent.futures import ThreadPoolExecutor

import awkward as ak
import boost_histogram as bh
import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.figure import Figure
from matplotlib.text import Text
from scipy import stats

import hepfit as hf
from hepfit.classify.roc.curve import GRID
from hepfit.core.histogram import Histogram

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
EDGES = np.array([0.0, 1, 2, 3, 4])
OLD, NEW = np.array([10, 20, 30, 40]), np.array([40, 40, 60, 60])
QUANTILES = stats.norm.ppf((np.arange(20_000) + 0.5) / 20_000)


def lines(ax):
    return [patch.get_data().values for patch in ax.patches if not patch.get_fill()]


def entries(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def texts(artist):
    return [text.get_text() for text in artist.findobj(Text)]


def tagger(deep, weak=1.0, **keys):
    """Unit Gaussians, so that every rejection is known. The scores share no fluctuations."""
    is_b = np.repeat([1, 0], len(QUANTILES))
    columns = {
        "flavour": 5 * is_b,
        "pt": np.tile([10.0, 30.0], len(QUANTILES)),
        "deep": np.tile(QUANTILES, 2) + deep * is_b,
        "weak": np.tile(QUANTILES[::-1], 2) + weak * is_b,
    }
    entry = {
        "sample": "s",
        "classes": {"b": "flavour == 5", "light": "flavour == 0"},
        "signal": "b",
        "scores": {"Deep": "deep", "Weak": "weak"},
        "reference": "Weak",
        "working_points": {"eff70": {"efficiency": 0.7}},
        "against": {"pt": {"value": "pt", "bins": [0, 20, 40]}},
    }
    config = {"samples": {"s": {"files": columns}}, "classifiers": {"t": entry | keys}}
    return hf.run(config).classifiers["t"]


def rejection(separation, efficiency=0.7):
    return 1 / stats.norm.sf(separation - stats.norm.ppf(efficiency))


@pytest.fixture(scope="module")
def runs():
    return {"old": tagger(1.5, 0.5), "new": tagger(2.5, 1.0)}


def test_histograms_normalised_and_divided_by_the_reference():
    given = {"old": (OLD, EDGES), "new": (NEW, EDGES)}
    _, (main, lower) = hf.plot.overlay(given, normalise=True, reference="old")
    np.testing.assert_allclose(lines(main), [OLD / 100, NEW / 200])
    np.testing.assert_allclose(lines(lower), [[1] * 4, NEW / 2 / OLD])
    band = main.patches[1].get_data()
    np.testing.assert_allclose(band.values - band.baseline, 2 * OLD**0.5 / 100)
    assert (entries(main), main.get_ylabel()) == (
        ["old (reference)", "new"],
        "Fraction of events / 1",
    )


def test_histograms_with_other_bins_are_divided_by_the_width():
    given = {"fine": (OLD, EDGES), "coarse": (np.array([30, 70]), EDGES[::2])}
    _, main = hf.plot.histogram(given)
    assert [own.tolist() for own in lines(main)] == [[10, 20, 30, 40], [15, 35]]
    with pytest.raises(hf.HepfitError, match="a ratio needs equal bins"):
        hf.plot.histogram(given, reference="fine")


def test_a_blinded_window_is_left_out_of_every_sum():
    hidden = np.where([0, 1, 0, 0], np.nan, 2 * OLD)
    data = Histogram(edges=EDGES, values=hidden, variances=hidden, blind=((1, 2),))
    given = {"data": data, "simulation": (OLD, EDGES)}
    _, (_, lower) = hf.plot.histogram(given, normalise=True, reference="simulation")
    np.testing.assert_allclose(lower.patches[0].get_data().values, [1, np.nan, 1, 1])


def test_classes_are_normalised_and_each_has_its_own_ratio():
    columns = {"x": np.r_[np.repeat(EDGES[:-1], OLD), np.repeat(EDGES[:-1], NEW)]}
    columns["flavour"] = np.repeat([5, 0], [100, 200])
    entry = {"sample": "s", "value": "x", "bins": [*EDGES], "preset": "cms", "truth": "flavour"}
    histograms = {"all": entry, "heavy": entry | {"weight": "1 + flavour * x"}}
    run = hf.run({"samples": {"s": {"files": columns}}, "histograms": histograms})
    _, main = hf.plot.histogram(run.histograms["all"], rebin=2)
    np.testing.assert_allclose(lines(main), [[0.3, 0.7], [0.4, 0.6]])
    _, (_, lower) = hf.plot.overlay(run.histograms, normalise=False, reference="all")
    np.testing.assert_allclose(lines(lower)[2:], [[1, 6, 11, 16], [1] * 4])


def test_a_map_from_another_library():
    plane = bh.Histogram(bh.axis.Regular(4, 0, 4), bh.axis.Variable([0, 1, 3]))
    plane[...] = np.c_[OLD, NEW]
    _, main = hf.plot.histogram(plane)
    np.testing.assert_allclose(main.collections[0].get_array(), [OLD, NEW / 2])
    assert main.collections[0].colorbar.ax.get_ylabel() == "Events / bin area"


def test_curves_of_two_runs_are_divided_by_one_that_is_named(runs):
    curves = {name: one.scores["Deep"].roc["light"] for name, one in runs.items()}
    _, (main, lower) = hf.plot.roc(curves)
    assert entries(main) == ["old (reference)", "new"]
    ratio = np.interp(0.7, GRID, lower.lines[-1].get_ydata())
    assert ratio == pytest.approx(rejection(2.5) / rejection(1.5), rel=0.01)


def test_rates_and_scores_of_two_classifiers(runs):
    options = {"variable": "pt", "of": "light", "reference": "old"}
    _, (_, lower) = hf.plot.overlay(runs, **options)
    expected = [rejection(2.5) / rejection(1.5), rejection(1) / rejection(0.5)]
    found = [points[0].get_ydata().astype(float).mean() for points in lower.containers]
    np.testing.assert_allclose(found, expected, rtol=0.01)
    _, main = hf.plot.overlay(runs, kind="scores", score="Deep", of="b", range=(0, 4), bins=4)
    inner = [np.diff(stats.norm.cdf([1, 2, 3], mean)) for mean in (1.5, 2.5)]
    np.testing.assert_allclose(np.array(lines(main))[:, 1:3], inner, atol=1e-3)


def test_a_second_plot_joins_the_first_and_the_legend_can_be_moved():
    strong, weak = (hf.roc(QUANTILES + shift, QUANTILES) for shift in (3, 1))
    _, ax = pyplot.subplots()
    hf.plot.roc({"strong": strong}, ax=ax)
    hf.plot.roc({"weak": weak}, ax=ax, x_range=(0.5, 1))
    assert ax.get_ylim()[1] > rejection(3, 0.5)
    ax.legend(loc="lower left")
    assert entries(ax) == ["strong", "weak"]
    assert len({line.get_color() for line in ax.get_legend().get_lines()}) == 2


def test_threads_leave_the_settings_alone():
    before = dict(mpl.rcParams)

    def draw(style):
        hf.plot.histogram((OLD, EDGES), style=style, ax=Figure().subplots(), rc={"font.size": 7})

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(draw, ["ATLAS", "CMS", "LHCb", None] * 3))
    assert dict(mpl.rcParams) == before


def test_what_cannot_be_overlaid(runs):
    with pytest.raises(hf.HepfitError, match="one kind, not Classifier and Histogram"):
        hf.plot.overlay({"a": runs["old"], "b": (OLD, EDGES)})
    with pytest.raises(hf.HepfitError, match="did you mean 'old'"):
        hf.plot.overlay({"old": (OLD, EDGES), "new": (NEW, EDGES)}, reference="olde")
    with pytest.raises(hf.HepfitError, match="reference: there is only one histogram"):
        hf.plot.histogram((OLD, EDGES), reference="old")


@pytest.fixture(scope="module")
def btag(demo_files):
    points = {f"eff{n}": {"efficiency": n / 100} for n in (69, 70, 71)}
    points["eff71"]["label"] = "Loose"
    entry = {"sample": "s", "preset": "atlas", "working_points": points, "reference": "Baseline"}
    entry["scores"] = {name: {"fractions": {"c": 0.1}} for name in ("Baseline", "Graph")}
    entry["working_points"]["hard"] = {"efficiency": 0.02}
    entry["fraction_scans"] = {"c": {"working_point": "hard", "values": [0.05, 0.3]}}
    samples = {"s": {"files": str(demo_files / "jets_flat.root")}}
    config = {"samples": samples, "classifiers": {"t": entry}}
    return hf.run(config, max_entries=8000).classifiers["t"]


def test_working_points_have_labels_that_do_not_collide(btag):
    figure, main = hf.plot.scores(btag, "Graph")
    figure.draw_without_rendering()
    assert [text.get_text() for text in main.texts] == ["Loose", "70%", "69%", "2%"]
    boxes = [Text.get_window_extent(text) for text in main.texts]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * 4
    assert main.get_xlabel() == "Graph $D_{b}$"


def test_several_backgrounds_have_panels_of_one_kind(btag):
    _, (main, *lower) = hf.plot.roc(btag, background=["light", "c"])
    assert entries(main)[2:4] == ["Light jets", "$c$-jets"]
    assert [ax.get_yscale() for ax in lower] in (["log"] * 2, ["linear"] * 2)


def test_an_empty_fraction_scan_says_why(btag):
    assert "Graph: no $c$-jets pass the cut" in texts(hf.plot.fraction_scan(btag)[1])


def test_rates_as_boxes_hold_the_same_numbers_as_bars(runs):
    classifier = runs["old"]
    rates = classifier.against["pt"].fixed["Deep"]["eff70"].classes["light"]
    _, (main, _) = hf.plot.against(classifier, of="light", band=True)
    box = main.patches[0].get_data()
    np.testing.assert_allclose([box.baseline, box.values], rates.rejection_interval)
    np.testing.assert_allclose(main.lines[0].get_ydata()[::3], rates.rejection)


def test_points_beyond_a_ratio_panel_leave_a_mark_at_its_edge():
    given = {"old": (OLD, EDGES), "new": (NEW, EDGES)}
    options = {"reference": "old", "curves": {"new": {"marker": "o"}}, "ratio_range": (1.8, 3)}
    _, (_, lower) = hf.plot.histogram(given, **options)
    marks = {line.get_marker(): list(line.get_xdata()) for line in lower.lines}
    assert (marks["^"], marks["v"]) == ([0.5], [3.5])


@pytest.mark.parametrize(("value", "counted"), [("met", "Events"), ("jet_pt", "Entries")])
def test_a_sample_s_histogram_of_objects_does_not_call_them_events(value, counted):
    sample = hf.Sample({"met": [1.5, 2.5], "jet_pt": ak.Array([[1.5, 2.5], [3.5]])})
    _, main = hf.plot.histogram(sample.histogram(value, bins=4, range=(0, 4)))
    assert main.get_ylabel() == f"{counted} / 1"
