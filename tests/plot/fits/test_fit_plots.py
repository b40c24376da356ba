import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pytest
from matplotlib.offsetbox import AnchoredOffsetbox
from matplotlib.text import Text
from scipy import stats

import hepfit as hf
from hepfit.blocks import fit_comparisons as comparison_block
from hepfit.blocks import fits as fit_block
from hepfit.core.tables import Measurement
from hepfit.plot.canvas.numbers import pvalue_text, typeset
from hepfit.plot.canvas.symbols import symbols

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
RNG = np.random.default_rng(1)
VALUES = np.r_[RNG.normal(5, 0.4, 1500), RNG.exponential(5, 4000)]
MODEL = {"sig": "gauss", "bkg": "exponential"}


@pytest.fixture(scope="module")
def peak():
    options = {"profiles": "sig.mean", "contours": ["sig.mean", "sig.sigma"], "unit": "GeV"}
    fit = hf.fit(np.histogram(VALUES, 40, (0, 10)), MODEL, label="m", **options)
    return fit.model_copy(update={"toys": hf.toys(fit, 40)})


def texts(artist):
    return [text.get_text() for text in artist.findobj(Text)]


def line(ax, label):
    return next(line for line in ax.lines if line.get_label() == label).get_xydata().T


def test_the_main_plot_shows_the_data_the_model_and_the_pulls(peak):
    before = dict(mpl.rcParams)
    figure, (main, lower) = hf.plot.fit(peak, legend={"sig": "Peak", "sig.mean": "Mass"})
    assert (dict(mpl.rcParams), plt.get_fignums()) == (before, [figure.number])
    counts = np.histogram(VALUES, 40, (0, 10))[0]
    np.testing.assert_array_equal(main.containers[0][0].get_ydata(), counts)
    x, y = line(main, "Peak")
    number, mean, sigma = (peak.parameters[f"sig.{n}"].value for n in ("yield", "mean", "sigma"))
    np.testing.assert_allclose(y, 0.25 * number * stats.norm.pdf(x, mean, sigma), atol=1e-6)
    np.testing.assert_allclose(line(main, "Fit")[1], y + line(main, "bkg")[1])
    np.testing.assert_allclose(lower.patches[0].get_data().values, peak.pulls)
    assert (main.get_ylabel(), lower.get_xlabel()) == ("Events / 0.25 GeV", "m [GeV]")
    assert "Data − fit" in lower.get_ylabel()
    assert rf"$\chi^2$/ndof = {peak.chi2:.1f}/{peak.ndof}" in texts(main)
    assert any(text.startswith(f"Mass = {mean:.3f} ± ") for text in texts(main))


@pytest.mark.parametrize("panel", ["ratio", "residual"])
def test_lower_panels_with_unequal_bins_and_the_other_sign(panel):
    counts, edges = np.histogram(VALUES, [0, 1, 2, 4, 4.5, 5, 5.5, 6, 8, 10])
    fit = hf.fit((counts, edges), MODEL, sign="model-data")
    _, (main, lower) = hf.plot.fit(fit, panel=panel)
    model, widths = fit.datasets["data"].expected, np.diff(edges)
    np.testing.assert_allclose(main.containers[0][0].get_ydata().astype(float), counts / widths)
    expected = counts / model if panel == "ratio" else (model - counts) / widths
    np.testing.assert_allclose(lower.containers[0][0].get_ydata().astype(float), expected)
    assert lower.get_ylabel() == {"ratio": "Data / fit", "residual": "Fit − data"}[panel]
    assert lower.get_ylim()[0] < expected.min() < expected.max() < lower.get_ylim()[1]


def test_blinded_bins_have_no_marker_and_excluded_ones_a_hollow_one():
    fit = hf.fit(np.histogram(VALUES, 20, (0, 10)), "exponential", blind=(4, 6), exclude=(0, 1))
    _, (main, _) = hf.plot.fit(fit, log_y=True)
    fitted, hollow = (container[0].get_xdata() for container in main.containers)
    assert (len(fitted), list(hollow)) == (14, [0.25, 0.75])
    assert not any(4 < x < 6 for x in fitted)
    assert {"Blinded", "Not fitted"} <= set(texts(main.get_legend()))


@pytest.mark.parametrize("experiment", ["ATLAS", "CMS", "LHCb"])
def test_twelve_parameters_cover_no_data(experiment):
    x = np.linspace(-1, 1, 60)
    y = np.random.default_rng(2).normal(np.cos(4 * x), 0.1)
    fit = hf.fit_points(x, y, "chebyshev(11)", yerr=0.1)
    style = {"experiment": experiment, "label": "Preliminary", "com": 13, "text": "Toys"}
    figure, (main, _) = hf.plot.fit(fit, style=style)
    figure.draw_without_rendering()
    blocks = [main.get_legend(), *main.findobj(AnchoredOffsetbox)]
    frames = [block.get_window_extent() for block in blocks]
    assert sum(" ± " in text for text in texts(main)) == 12
    for index, frame in enumerate(frames):
        assert frame.count_contains(main.transData.transform(np.c_[x, y])) == 0
        assert frame.count_overlaps(frames[:index]) == 0
        assert figure.bbox.count_contains(frame.corners()) == 4


def test_the_users_axes_an_invalid_fit_and_no_errors():
    _, ax = plt.subplots()
    fit = hf.fit_points([1, 2, 3, 4, 5], [2.1, 3.9, 6.2, 8, 9.7], "a*b*x")
    assert hf.plot.fit(fit, ax=ax)[1] is ax
    assert len(plt.get_fignums()) == 1
    shown = " ".join(texts(ax))
    assert ("Invalid" in shown, "R^2" in shown, "chi" in shown) == (True, True, False)


def test_errors_and_toys(peak):
    assert np.nansum(hf.plot.pulls(peak)[1].lines[0].get_ydata().astype(float)) == 40
    mesh = hf.plot.correlation(peak)[1].collections[0]
    np.testing.assert_array_equal(mesh.get_array(), peak.correlation)
    scan = line(hf.plot.profile(peak)[1], "Profile")
    np.testing.assert_array_equal(scan[1], peak.profiles["sig.mean"].rise)
    _, ax = hf.plot.contour(peak, ["sig.sigma", "sig.mean"])
    best = [peak.parameters[name].value for name in ("sig.sigma", "sig.mean")]
    assert all(patch.get_path().contains_point(best) for patch in ax.patches)
    means = hf.plot.toy_pulls(peak.toys)[1].containers[0][0].get_ydata().astype(float)
    np.testing.assert_allclose(means, [pulls.mean() for pulls in peak.toys.pulls.values()])
    for _, ax in (hf.plot.toy_pulls(peak.toys, "sig.mean"), hf.plot.toy_pvalues(peak.toys)):
        assert np.nansum(ax.lines[0].get_ydata().astype(float)) == 40 - peak.toys.failed


def test_a_comparison_has_a_curve_for_each_model(peak):
    flat = hf.fit(np.histogram(VALUES, 40, (0, 10)), "exponential", sign="model-data")
    (drawing,) = comparison_block.drawings(hf.compare_fits({"peak": peak, "flat": flat}))
    _, (main, lower) = drawing.draw()
    entry = main.get_legend().get_texts()[2].get_text()
    assert entry.startswith(f"flat: ΔAIC = {flat.aic - peak.aic:.1f}")
    np.testing.assert_allclose(lower.patches[1].get_data().values, -flat.pulls)


def test_a_runs_drawings(peak):
    names = [drawing.name for drawing in fit_block.drawings(peak)]
    assert names[:4] == ["", "pulls", "correlation", "profile_sig.mean"]
    assert names[4:] == ["contour_sig.mean_sig.sigma", "toy_pulls", "toy_pvalues"]
    assert list(fit_block.drawings(type(peak).failure("poisson", "no reason"))) == []


def test_what_cannot_be_drawn_is_named(peak):
    for draw, message in [
        (lambda: hf.plot.fit(peak, panel="pulls"), "did you mean 'pull'"),
        (lambda: hf.plot.fit(peak, box=["sig.man"]), "did you mean 'sig.mean'"),
        (lambda: hf.plot.profile(peak, "sig.sigma"), "no profile of 'sig.sigma'"),
        (lambda: hf.plot.contour(peak.model_copy(update={"contours": ()})), "contours="),
        (lambda: hf.plot.fit(type(peak).failure("poisson", "no reason")), "no reason"),
    ]:
        with pytest.raises(hf.HepfitError, match=message):
            draw()


def test_numbers_and_names_as_a_paper_writes_them():
    assert typeset(Measurement(-2.5e-9, 1.2e-10)) == r"(−2.50 ± 0.12)×$\mathregular{10^{−9}}$"
    assert typeset(Measurement(3, None, (2.5, 4))) == r"3.00$\mathregular{\,{}^{+1.00}_{−0.50}}$"
    assert [pvalue_text(p) for p in (0.0314, 0.9971, 1)] == ["p = 0.031", "p = 0.997", "p > 0.999"]
    found = symbols(["sig.sigma", "b1", "mean", "mu", "_odd $name"])
    assert (found["sig.sigma"], found["b1"]) == (
        r"$\sigma_{\mathregular{sig}}$",
        r"$b_{\mathregular{1}}$",
    )
    assert (found["mean"], found["mu"]) == ("mean", "mu")
