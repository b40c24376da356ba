import numpy as np
import pytest
from matplotlib.text import Text
from scipy import stats

import hepfit as hf

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
RNG = np.random.default_rng(2)
VALUES = np.r_[RNG.normal(5, 0.4, 1500), RNG.exponential(5, 4000)]
COUNTS, EDGES = np.histogram(VALUES, 40, (0, 10))
MODEL = {"sig": "gauss", "bkg": "exponential"}


def points(ax, index=0):
    return ax.containers[index][0].get_xydata().T


def bars(ax):
    return np.array(ax.containers[0][2][-1].get_segments())[:, :, 1].T


def test_the_data_minus_the_background():
    fit = hf.fit((COUNTS, EDGES), MODEL)
    _, (_, lower) = hf.plot.fit(fit, panel="subtracted", rebin=2)
    shares = np.diff(np.exp(fit.parameters["bkg.slope"].value * EDGES[::2]))
    background = fit.parameters["bkg.yield"].value * shares / shares.sum()
    expected = COUNTS.reshape(-1, 2).sum(axis=1) - background
    np.testing.assert_allclose(points(lower)[1], expected, atol=0.1)
    _, (_, coarse) = hf.plot.fit(fit, panel="subtracted", rebin=8)
    peak = max(np.max(line.get_ydata()) for line in coarse.lines)
    assert points(coarse)[1].max() < peak < coarse.get_ylim()[1]
    unnamed = hf.fit((COUNTS, EDGES), {"a": "gauss", "b": "exponential"})
    with pytest.raises(hf.HepfitError, match="which parts to subtract: a, b"):
        hf.plot.fit(unnamed, panel="subtracted")
    with pytest.raises(hf.HepfitError, match="goes with panel: subtracted"):
        hf.plot.fit(unnamed, background="b")


def test_coarser_bins_have_their_own_bars_and_pulls():
    fit = hf.fit((COUNTS, EDGES), MODEL)
    _, (main, lower) = hf.plot.fit(fit, rebin=4)
    counts, model = (own.reshape(-1, 4).sum(1) for own in (COUNTS, fit.datasets["data"].expected))
    np.testing.assert_array_equal(points(main), [np.arange(10) + 0.5, counts])
    np.testing.assert_allclose(bars(main)[1], stats.gamma.ppf(stats.norm.cdf(1), counts + 1))
    np.testing.assert_allclose(lower.patches[0].get_data().values, (counts - model) / model**0.5)
    x, y = next(line for line in main.lines if line.get_label() == "Fit").get_xydata().T
    assert np.trapezoid(y, x) == pytest.approx(counts.sum(), rel=1e-3)
    assert main.get_ylabel() == "Events / 1"


def test_coarser_bins_keep_weights_and_blinded_windows():
    fit = hf.fit((COUNTS / 2, EDGES, COUNTS / 4), "exponential", blind=[4.25, 5.75])
    _, main = hf.plot.fit(fit, rebin=4, panel="none")
    starts = [0, 4, 8, 12, 16, 17, 23, 24, 28, 32, 36]
    counts, widths = (np.delete(np.add.reduceat(a, starts), 5) for a in (COUNTS, np.diff(EDGES)))
    np.testing.assert_allclose(points(main)[1], counts / 2 / widths)
    np.testing.assert_allclose(np.ptp(bars(main), axis=0), counts**0.5 / widths)


@pytest.fixture(scope="module")
def templates():
    shapes = {"large": np.array([900, 300, 100, 50]), "small": np.array([1, 40, 2, 60])}
    model = {
        name: {"shape": "template", "histogram": (100 * own, np.arange(5.0))}
        for name, own in shapes.items()
    }
    fit = hf.fit((sum(shapes.values()), np.arange(5.0)), model)
    parts = {k: fit.parameters[f"{k}.yield"].value * own / own.sum() for k, own in shapes.items()}
    return fit, parts


@pytest.mark.parametrize(("log_y", "lowest"), [(False, "large"), (True, "small")])
def test_templates_are_stacked(templates, log_y, lowest):
    fit, parts = templates
    _, (main, lower) = hf.plot.fit(fit, log_y=log_y, panel="subtracted", background="large")
    layer = next(item for item in main.collections if item.get_label() == lowest)
    heights = np.unique(layer.get_paths()[0].vertices[:, 1])
    np.testing.assert_allclose(heights, np.sort([0, *parts[lowest]]), rtol=1e-6)
    np.testing.assert_allclose(points(lower)[1], fit.datasets["data"].y - parts["large"], rtol=1e-6)


def test_a_log_axis_shows_a_small_signal_and_the_box_starts_with_the_yields():
    counts = np.round(1e5 + 3000 * np.exp(-0.5 * (EDGES[1:] - 5.125) ** 2))
    fixed = {"sig.mean": {"value": 5, "fixed": True}}
    fit = hf.fit((counts, EDGES), {"sig": "gauss", "bkg": "uniform"}, parameters=fixed)
    names = {name: name for name in fit.parameters}
    _, main = hf.plot.fit(fit, log_y=True, panel="none", legend=names)
    assert main.get_ylim()[0] < 1000
    listed = [text.get_text().partition(" = ")[0] for text in main.findobj(Text)]
    expected = ["sig.yield", "bkg.yield", "sig.sigma", "sig.mean"]
    assert [name for name in listed if name in names] == expected
