import os
import pickle
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import hepfit as hf
from hepfit.analysis.figures import figures_of
from hepfit.output import plot_files
from hepfit.runs.runner import execute

TWO = "SAMPLE\nhistograms: {a: HISTOGRAM, b: HISTOGRAM}\nstyle: {formats: [pdf]}"


def redrawn(action):
    def times():
        return {path.stem: path.stat().st_mtime_ns for path in Path("out/plots").glob("*")}

    before = times()
    action()
    return {name for name, written in times().items() if before.get(name) != written}


def test_a_figure_is_drawn_again_only_if_its_data_options_or_code_changed(config, monkeypatch):
    name, changes = config(TWO), []

    def run(*more):
        changes.extend(more)
        return redrawn(lambda: execute(name, "out", overrides=changes, cache=False))

    assert run() == {"histograms_a", "histograms_b"}
    assert run() == set()
    assert redrawn(lambda: hf.save(hf.load("out"), "out")) == set()
    assert Path("out/report.html").read_text().count("data:image/png") == 2
    assert run("histograms.a.bins=5") == {"histograms_a"}
    assert run("plots.histograms_b.log_y=true") == {"histograms_b"}
    Path("out/plots/histograms_a.pdf").write_text("edited")
    assert run("histograms.b=null", "plots=null") == {"histograms_a"}
    assert run("style.text=Toys") == {"histograms_a"}
    monkeypatch.setattr(plot_files, "code_key", lambda: "another version")
    assert run() == {"histograms_a"}
    execute(name, "out", plots=False)
    assert not list(Path("out").rglob("*.p[dn][fg]"))


def test_the_tables_are_printed_before_anything_is_drawn(config):
    command = [sys.executable, "-m", "hepfit", "run", config(TWO), "-o", "out"]
    both = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert both.stdout.rindex("histograms.b: ") < both.stdout.index("drawing plots")


def test_a_classifiers_figures_get_only_what_they_draw(analysis):
    def jobs(**changes):
        more = {f"classifiers.tag.{key}": value for key, value in changes.items()}
        run = execute(analysis[0], None, overrides=more)
        return {name: drawing for _, name, drawing in figures_of(run)}

    scores = {"first": "score", "second": "score + w"}
    plain = jobs(scores=scores)
    studied = jobs(scores=scores, against={"m": {"value": "mass", "bins": [80, 90, 100]}})
    sizes = {name: len(pickle.dumps(drawing)) for name, drawing in studied.items()}
    curves = sizes["classifiers_tag_rejection"]
    assert sizes["classifiers_tag_scores_first"] < 0.6 * curves
    assert max(size for name, size in sizes.items() if "against" in name) < 0.2 * curves
    classes = {"b": "is_b", "light": "not is_b and w < 1", "c": "not is_b and w >= 1"}
    (pair,) = jobs(classes=classes)["classifiers_tag_roc_c"].draw.args
    assert [[*score.bins.sumw, *score.roc] for score in pair.scores.values()] == [["b", "c", "c"]]
    for name, drawing in plain.items():
        assert plot_files.key_of(drawing) == plot_files.key_of(studied[name]) is not None


@pytest.fixture
def drawing(config):
    """A run that has printed its tables and started another process to draw, and its children."""
    entries = ", ".join(f"h{number}: HISTOGRAM" for number in range(40))
    command = ["run", config(f"SAMPLE\nhistograms: {{{entries}}}"), "-o", "out", "--workers", "2"]
    with subprocess.Popen(
        [sys.executable, "-m", "hepfit", *command],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    ) as run:
        assert any(line.startswith("histograms.h39") for line in run.stdout)
        assert not Path("out/results.json").exists()
        while not list(Path("out/.hepfit/staging/plots").glob("*")):
            assert run.poll() is None
            time.sleep(0.05)
        yield run, psutil.Process(run.pid).children()
        run.kill()


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_the_drawing_processes_end_after_kill_9(drawing):
    run, children = drawing
    assert len(children) >= 2
    run.kill()
    deadline = time.monotonic() + 30
    while any(map(is_alive, children)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not any(map(is_alive, children))


def test_a_drawing_process_that_is_killed_loses_no_result(drawing):
    run, children = drawing
    worker = next(child for child in children if "LokyProcess" in " ".join(child.cmdline()))
    os.kill(worker.pid, signal.SIGKILL)
    said = run.communicate()[1]
    assert (run.returncode, "Traceback" in said) == (0, False)
    assert "plots are missing: a drawing process was killed" in said
    assert len(hf.load("out").histograms) == 40
