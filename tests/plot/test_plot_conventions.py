from contextlib import nullcontext

import matplotlib as mpl
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.offsetbox import AnchoredOffsetbox

import hepfit as hf
from hepfit.plot.canvas import shared_work
from hepfit.plot.canvas.canvas import Canvas
from hepfit.plot.canvas.drawing import Drawing, save_drawing
from hepfit.plot.canvas.figure import styled
from hepfit.plot.canvas.labels import label_problem, safe
from hepfit.plot.canvas.marks import colour_bar
from hepfit.plot.canvas.numbers import per_bin, pvalue_text
from hepfit.plot.canvas.style import Style

EXPERIMENTS = [None, "ATLAS", "CMS", "LHCb", "ALICE", "DUNE"]


@pytest.fixture(scope="module")
def curve():
    rng = np.random.default_rng(1)
    return hf.roc(rng.normal(2, 1, 2000), rng.normal(0, 1, 5000))


def texts(figure):
    return [text.get_text() for text in figure.findobj(mpl.text.Text)]


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_nothing_covers_the_data_and_nothing_unstated_is_said(experiment):
    x = np.linspace(0, 1, 200)
    with styled({"experiment": experiment, "label": "Toys", "text": "two\nlines"}) as style:
        canvas = Canvas(None, style)
        ax, figure = canvas.panel(), canvas.figure
        lines = [ax.plot(x, k + np.cos(9 * x), label=f"tagger {k}")[0] for k in range(6)]
        canvas.finish(ax, box=["parameter = 1.234 ± 0.056"] * 12)
    figure.draw_without_rendering()
    blocks = [ax.get_legend(), *ax.findobj(AnchoredOffsetbox)]
    frames = [block.get_window_extent() for block in blocks]
    for index, frame in enumerate(frames):
        assert not frame.count_overlaps(frames[:index])
        assert not any(frame.count_contains(ax.transData.transform(k.get_xydata())) for k in lines)
        assert figure.bbox.padded(1).count_contains(frame.corners()) == 4
    assert not any(word in text for text in texts(figure) for word in ("TeV", "Simulation", "None"))


@pytest.mark.parametrize("kind", ["rejection", "mistag", "textbook"])
def test_plots_use_given_axes_and_leave_pyplot_alone(curve, kind):
    own_figure, (left, right) = pyplot.subplots(1, 2)
    before = dict(mpl.rcParams)
    assert hf.plot.roc({"a": curve}, kind=kind, threshold=1, ax=left, style="CMS") == (
        own_figure,
        left,
    )
    assert hf.plot.scores(curve, threshold=1, ax=right, style="ATLAS") == (own_figure, right)
    own_figure.draw_without_rendering()
    assert pyplot.get_fignums() == [own_figure.number]
    assert dict(mpl.rcParams) == before


def test_the_drawn_curve_is_the_results(curve):
    _, ax = hf.plot.roc(curve)
    x, y = ax.lines[0].get_data()
    assert set(zip(x, y, strict=True)) <= set(zip(curve.efficiency, curve.rejection, strict=True))
    assert ax.get_yscale() == "log"


def test_short_log_axes_read_as_plain_numbers():
    with styled(None) as style:
        canvas = Canvas(None, style)
        ax, figure = canvas.panel(), canvas.figure
        ax.set(yscale="log", ylim=(1, 30))
        canvas.finish(ax)
    figure.draw_without_rendering()
    assert {"1", "2", "5", "10", "20"} <= {t.get_text() for t in ax.get_yticklabels(which="both")}


@pytest.mark.parametrize(
    ("label", "drawn"),
    [
        ("Sum$(a)/Length$(a)", r"Sum\$(a)/Length\$(a)"),
        (r"$\GeV$", r"$\mathrm{GeV}$"),
        ("$50%$", r"$50\%$"),
        ("p_{T} of Jet_pt", r"$\mathregular{p_{T}}$ of Jet_pt"),
        ("#mu", r"$\mathregular{\mu }$"),
        ("_hidden", r"$\_$hidden"),
        ("5 $ each", r"5 \$ each"),
        (r"$\nosuch$", r"\$\nosuch\$"),
    ],
)
def test_labels_are_translated(label, drawn):
    assert safe(label) == drawn
    assert (label_problem(label) is not None) == ("nosuch" in label)


def test_files_are_the_same_on_a_rerun_and_have_no_type_3_fonts(curve, tmp_path):
    style = Style(experiment="ATLAS", com=13.6, formats=("png", "pdf", "svg"))
    drawing = Drawing("", lambda style: hf.plot.roc({"$a^2$": curve}, style=style))
    for name in "ab":
        assert save_drawing(tmp_path / name, drawing, style) == (None, {})
    for extension in style.formats:
        assert (tmp_path / f"a.{extension}").read_bytes() == (
            tmp_path / f"b.{extension}"
        ).read_bytes()
    assert b"/Type3" not in (tmp_path / "a.pdf").read_bytes()
    assert pyplot.get_fignums() == []


def test_work_shared_between_figures_changes_no_pixel(curve, tmp_path, monkeypatch):
    def picture(name):
        drawing = Drawing("", lambda style: hf.plot.scores(curve, style=style))
        assert save_drawing(tmp_path / name, drawing, Style(formats=("png",))) == (None, {})
        return pyplot.imread(tmp_path / f"{name}.png")

    quick = picture("quick")
    monkeypatch.setattr(shared_work, "shared_work", lambda fonts: nullcontext())
    np.testing.assert_array_equal(quick, picture("plain"))


def test_a_picture_follows_the_settings_for_saving(curve, tmp_path):
    rc = {"savefig.transparent": True, "savefig.dpi": 50, "savefig.bbox": "tight"}
    style = Style(formats=("png",), rc=rc | {"savefig.pad_inches": 1})
    drawing = Drawing("", lambda style: hf.plot.scores(curve, style=style))
    assert save_drawing(tmp_path / "clear", drawing, style) == (None, {})
    pixels = pyplot.imread(tmp_path / "clear.png")
    assert pixels.shape[1] == pytest.approx(50 * (8 + 2), abs=15)
    assert (pixels[0, 0, 3], pixels[..., 3].max()) == (0, 1)


def test_a_failing_plot_says_so_in_its_picture(tmp_path):
    drawn = save_drawing(
        tmp_path / "bad", Drawing("", lambda style: 1 / 0), Style(formats=("png",))
    )
    assert "bad could not be drawn: ZeroDivisionError" in drawn.failure
    assert [path.name for path in tmp_path.iterdir()] == ["bad.png"]


@pytest.mark.parametrize("fill", ["stairs", "fill_between"])
def test_the_box_keeps_off_the_inside_of_a_stack(fill):
    with styled(None) as style:
        canvas = Canvas(None, style)
        ax, figure = canvas.panel(), canvas.figure
        ax.stairs([9, 9], [0, 1, 2], fill=True) if fill == "stairs" else ax.fill_between([0, 2], 9)
        ax.set(xlim=(0, 2), yscale="log", ylim=(0.1, 10))
        canvas.finish(ax, box=["a line of text"] * 3)
    figure.draw_without_rendering()
    (box,) = ax.findobj(AnchoredOffsetbox)
    frame = box.get_window_extent()
    assert frame.y0 > ax.transData.transform((1, 9))[1] or frame.x0 > ax.bbox.x1


def test_guides_keep_off_the_legend_and_their_labels_off_the_data():
    edges = np.linspace(0, 10, 101)
    counts = np.round(1000 * np.exp(-0.5 * (edges[1:] - 5) ** 2))
    guides = [{"x": 5.05, "label": "Peak"}, {"x": 9.3}]
    figure, ax = hf.plot.overlay(
        {"a long name": (counts, edges)}, guides=guides, legend={"position": "upper right"}
    )
    figure.draw_without_rendering()
    (label,) = (text.get_window_extent() for text in ax.texts if text.get_text() == "Peak")
    assert not label.count_contains(ax.transData.transform(np.c_[edges[1:], counts]))
    tops = [ax.transData.transform(line.get_xydata())[:, 1].max() for line in ax.lines[-2:]]
    assert max(tops) < ax.legend_.get_window_extent().y0
    for stated, top in [({}, 3240), ({"y_range": (0, 1200)}, 1200)]:
        _, ax = hf.plot.histogram((counts, edges), guides=[{"y": 3000}], **stated)
        assert ax.get_ylim() == pytest.approx((0, top))


def test_numbers_keep_their_digits_and_powers_of_ten():
    assert [pvalue_text(p) for p in (0.04, 0.9996)] == ["p = 0.040", "p > 0.999"]
    assert per_bin("Events", 1.5e9, "eV") == r"Events / 1.5×$\mathregular{10^{9}}$ eV"
    figure, ax = hf.plot.histogram((np.array([1.0, 2.0]), np.array([0, 2e-9, 4e-9])))
    figure.draw_without_rendering()
    assert ax.xaxis.get_major_formatter().get_offset() == r"×$\mathregular{10^{−9}}$"


@pytest.mark.parametrize("experiment", EXPERIMENTS)
def test_every_style_has_true_minus_signs_and_room_over_the_data(experiment):
    figure, ax = hf.plot.histogram((np.array([5e3, 1e4]), np.array([-4, 0, 4])), style=experiment)
    figure.draw_without_rendering()
    assert "−2" in texts(figure)
    assert ax.get_ylim()[1] > 1.03e4


def test_the_marks_on_a_curve_are_in_its_legend(curve):
    assert "Threshold −0.5" in texts(hf.plot.roc(curve, threshold=-0.5)[0])


def test_a_long_legend_does_not_squeeze_the_unit_square(curve):
    curves = {f"a retrained tagger {k}": curve for k in range(6)}
    _, ax = hf.plot.roc(curves, kind="textbook", style={"experiment": "ATLAS", "text": "jets"})
    assert ax.get_ylim()[1] < 1.25


def test_a_logarithmic_colour_bar_reads_as_plain_numbers():
    with styled(None) as style:
        canvas = Canvas(None, style)
        ax, figure = canvas.panel(), canvas.figure
        bar = colour_bar(ax, ax.pcolormesh([[1, 1000]], norm="log"), "Entries")
    figure.draw_without_rendering()
    assert {"1", "10"} <= set(texts(bar.ax))


@pytest.mark.parametrize(("name", "slant"), [("", 0), ("Chinstrap ", 45)])
def test_names_and_numbers_fit_the_cells_of_a_matrix(name, slant):
    actual = [f"{name}{k}" for k in range(8)] * 37
    matrix = hf.confusion(actual, actual, weight=np.full(len(actual), 1.2e9))
    figure, ax = hf.plot.confusion(matrix, style={"experiment": "CMS", "com": 13})
    figure.draw_without_rendering()
    assert {label.get_rotation() for label in ax.get_xticklabels()} == {slant}
    assert max(text.get_window_extent().width for text in ax.texts) < ax.bbox.width / 8
    assert figure.axes[1].yaxis.get_offset_text().get_window_extent().x0 > ax.bbox.x1
