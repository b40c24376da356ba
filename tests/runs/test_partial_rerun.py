import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import hepfit as hf
from hepfit.runs.runner import execute

TWO = "SAMPLE\nhistograms: {a: HISTOGRAM, b: HISTOGRAM}"


@pytest.fixture
def earlier(config):
    return hf.run(config(TWO), "out", plots=False)


def test_only_keeps_the_other_results_and_says_so(earlier):
    with pytest.warns(hf.HepfitWarning, match="another config.*: histograms.b$"):
        run = hf.run("a.yaml", "out", only="a", set="histograms.a.bins=2", plots=False)
    assert run.histograms["a"].values.size == 2
    assert run.histograms["b"] == earlier.histograms["b"]
    assert run.provenance.earlier[0].config == earlier.provenance.config
    assert hf.load("out") == run
    assert Path("out/tables/histograms_b.md").exists()
    assert not hf.run("a.yaml", "out", only="histograms", plots=False).provenance.earlier


def test_only_keeps_the_plots_of_the_other_results(config):
    hf.run(config(TWO + "\nstyle: {formats: [svg]}"), "out")
    before = Path("out/plots/histograms_b.svg").read_bytes()
    with pytest.warns(hf.HepfitWarning, match="kept from an earlier run: histograms.b"):
        hf.run("a.yaml", "out", only="a", plots=False)
    assert {path.name: path.read_bytes() for path in Path("out/plots").iterdir()} == {
        "histograms_b.svg": before
    }


def test_a_requirement_that_only_left_out_is_not_judged(config):
    with pytest.warns(hf.HepfitWarning, match="not judged"):
        run = hf.run(config(TWO + "\nrequire: histograms.b.nan > 0"), only="a")
    assert (list(run.histograms), run.failures) == (["a"], [])


def test_parallel_runs_into_one_folder_keep_every_result(config):
    name = config("SAMPLE\nhistograms: {a: HISTOGRAM, b: HISTOGRAM, c: HISTOGRAM}")
    command = [sys.executable, "-m", "hepfit", "run", name, "-o", "out", "--no-plots", "--only"]
    runs = [subprocess.Popen([*command, one], stdout=subprocess.DEVNULL) for one in "abc"]
    assert [run.wait() for run in runs] == [0, 0, 0]
    assert sorted(hf.load("out").histograms) == ["a", "b", "c"]
    assert len(list(Path("out/curves").iterdir())) == 3


def replace_at_the_same_size_and_date():
    status = os.stat("part_1.csv")
    Path("part_1.csv").write_text("x\n" + "1\n" * 9000 + "2\n" + "1\n" * 9000)
    os.utime("part_1.csv", ns=(status.st_atime_ns, status.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda: shutil.copy("part_1.csv", "part_3.csv"), "part_3.csv is new"),
        (lambda: os.remove("part_2.csv"), "part_2.csv is gone"),
        (replace_at_the_same_size_and_date, "part_1.csv was modified"),
    ],
)
@pytest.mark.parametrize("sample", ["parts", "combined"])
def test_only_says_which_kept_results_have_changed_files(config, change, said, sample):
    for part in (1, 2):
        Path(f"part_{part}.csv").write_text("x\n" + "1\n" * 18001)
    name = config(f"""
    samples:
      s: {{files: events.root}}
      parts: {{files: 'part_*.csv'}}
      combined: {{combine: [parts]}}
    histograms: {{a: HISTOGRAM, b: HISTOGRAM, c: {{sample: {sample}, value: x, bins: [0, 5]}}}}
    """)
    execute(name, "out", plots=False)
    change()
    for _ in range(2):
        sound, stale = execute(name, "out", only="a", plots=False).warnings
        assert sound == "kept from an earlier run: histograms.b"
        assert stale.endswith(f"{said}), and may be out of date: histograms.c")


BLINDED = """
samples: {s: {files: events.root}, simulation: {files: other.csv}}
histograms:
  h: {sample: s, value: mass, bins: 20, range: [80, 100], cut: pt > 1}
  wide: {sample: s, value: mass, bins: 10, range: [80, 100], cut: pt > 2}
  simulated: {sample: simulation, value: x, bins: [0, 5]}
fits: {a: {histogram: h, model: gauss, blind: [90, 92]}}
"""


@pytest.mark.parametrize(
    "edit",
    [
        "histograms.h.cut=pt > 2",
        "histograms.wide.cut=pt > 1",
        "samples.s.cut=pt > 2",
        "samples.s.blind=abs(mass - 91) < 1",
        "fits.a.blind=[88, 92]",
    ],
)
def test_only_drops_the_results_that_an_edit_could_unblind(config, edit):
    Path("other.csv").write_text("x\n1\n")
    execute(config(BLINDED), "out", plots=False)
    unedited = execute("a.yaml", "out", only="a", plots=False, overrides="fits.a.model=voigt")
    assert "wide" in unedited.histograms
    run = execute("a.yaml", "out", only="a", plots=False, overrides=edit)
    assert run.warnings[-1].endswith("so they were removed: histograms.wide")
    assert list(hf.load("out").histograms) == ["h", "simulated"]
    assert not list(Path("out").rglob("*wide*"))


def test_a_blinded_samples_totals_do_not_stay_behind(config):
    Path("other.csv").write_text("x\n1\n")
    execute(config(BLINDED), "out", plots=False, overrides="fits=null")
    changes = ["fits=null", "samples.s.blind=abs(mass - 91) < 1"]
    execute("a.yaml", "out", only="wide", plots=False, overrides=changes)
    stored = hf.load("out")
    assert sorted(stored.histograms) == ["simulated", "wide"]
    runs = (stored.provenance, *stored.provenance.earlier)
    assert [file.entries for run in runs for file in run.files] == [None, 1]
