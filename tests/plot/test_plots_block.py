"""The config's ``plots``, from YAML to the files."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest

import hepfit as hf
from hepfit.analysis.figures import figures_of
from hepfit.plot.canvas.figure import styled

TWO = """
SAMPLE
style: {text: everywhere, formats: [svg], rc: {svg.fonttype: none}}
histograms:
  all: HISTOGRAM
  passed: {sample: s, value: mass, bins: 4, range: [70, 110], cut: passed}
"""


def written(name, folder="out"):
    return re.findall(r">([^<>]+)</text>", Path(folder, "plots", f"{name}.svg").read_text("utf-8"))


def drawn(run, name):
    drawing = next(one for _, own, one in figures_of(run, hf.load) if own == name)
    with styled(run.style):
        return drawing.figure(run.style)


def test_later_entries_win_and_a_report_needs_no_events(config, cli):
    plots = """plots:
      'histograms_*': {text: both, counted: Candidates}
      histograms_passed: {text: only here, draw: false}
    """
    hf.run(config(TWO + plots), "out")
    assert [path.name for path in Path("out/plots").iterdir()] == ["histograms_all.svg"]
    assert {"both", "Candidates / 10"} <= set(written("histograms_all"))
    Path("events.root").unlink()
    done = cli("report", "out", "--set", "plots.histograms_passed.draw=true")
    assert done.returncode == 0, done.stderr
    assert {"only here", "Candidates / 10"} <= set(written("histograms_passed"))


def test_an_overlay_with_a_stored_run(config):
    old = hf.run(config(TWO), "old", plots=False).histograms["all"].values
    plots = """plots:
      both:
        overlay: [{result: histograms.all, run: old, label: Before}, histograms.passed]
        reference: Before
    """
    run = hf.run(config(TWO + plots))
    main, lower = drawn(run, "both").axes
    assert main.get_legend().texts[0].get_text() == "Before (reference)"
    ratio = run.histograms["passed"].values / np.where(old, old, np.nan)
    np.testing.assert_allclose(lower.patches[2].get_data().values, ratio)


def test_a_style_sheet_lies_under_rc(config):
    Path("group.mplstyle").write_text("axes.linewidth: 4  # bold\nfont.size: 20\n")
    text = TWO.replace("rc: {", "sheet: group.mplstyle, rc: {font.size: 8, ")
    hf.run(config(text), "out", plots=False)
    Path("group.mplstyle").unlink()
    (ax,) = drawn(hf.load("out"), "histograms_all").axes
    assert (ax.spines["top"].get_linewidth(), ax.xaxis.label.get_fontsize()) == (4, 9)


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("histogram_all: {log_y: true}", "did you mean 'histograms_all'"),
        ("'fits_*': {log_y: true}", "no figure has such a name"),
        ("histograms_all: {y_rang: [0, 1]}", "did you mean 'y_range'"),
        ("histograms_all: {y_range: [2, 1]}", "from low to high"),
        ("histograms_all: {curves: {data: {colour: reed}}}", "'reed' is no colour"),
        ("both: {overlay: [histograms.al]}", "did you mean 'histograms.all'"),
    ],
)
def test_mistakes_that_a_check_finds(config, entry, message):
    with pytest.raises(hf.HepfitError, match=message):
        hf.check(config(f"{TWO}plots: {{{entry}}}"))


def test_options_that_no_figure_can_use_are_mistakes_that_lose_no_result(config):
    plots = "plots: {'*': {ratio_range: [0, 2], hide: dat, panel: ratio, log_y: true}}"
    with pytest.raises(hf.HepfitError) as caught:
        hf.run(config(TWO + plots), "out")
    for reason in ("has no lower panel", "did you mean 'data'", "panel: this kind of figure"):
        assert reason in str(caught.value)
    assert "log_y" not in str(caught.value)
    assert list(hf.load("out").histograms) == ["all", "passed"]


def test_the_shipped_example_has_a_use_for_each_option(demo_files, tmp_path):
    (tmp_path / "hepfit-demo").symlink_to(demo_files)
    (tmp_path / "configs").mkdir()
    config = shutil.copy(Path(__file__).parents[2] / "configs/figures.yaml", tmp_path / "configs")
    changes = {"style.formats": ["png"], "exports": []}
    hf.run(config, tmp_path / "out", set=changes)
    assert len(list((tmp_path / "out/plots").iterdir())) == 4
