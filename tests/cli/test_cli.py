import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

import hepfit as hf

PLAIN = "SAMPLE\nhistograms: {h: HISTOGRAM}"
HEAVY = {"numpy", "pydantic", "scipy", "matplotlib", "uproot", "pandas", "plotly", "rich", "dask"}


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "hepfit", *arguments]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("| ")[2].strip() for line in lines}


def test_help_imports_nothing_heavy():
    assert not imported_by("run", "--help") & HEAVY


def test_a_run_without_plots_imports_no_plotting_library(config):
    name = config(PLAIN.replace("HISTOGRAM", "{sample: s, value: pt, bins: [0, 1], label: $p$}"))
    imported = imported_by("run", name, "--no-plots")
    assert "uproot" in imported
    assert not imported & {"matplotlib", "plotly", "pandas", "scipy.stats", "dask"}


def test_results_go_to_stdout_and_a_failed_requirement_gives_status_3(cli, config):
    name = config(PLAIN + "\nrequire: histograms.h.nan == 0")
    done = cli("run", name, "--no-plots", "--set", "histograms.h.value=sqrt(mass - 91)")
    assert done.returncode == 3
    assert "histograms.h: Content" in done.stdout
    assert "warning" not in done.stdout
    assert "reading s: 100%" in done.stderr
    assert "warning: histograms.h: " in done.stderr
    assert "failed: required, but not met: histograms.h.nan == 0" in done.stderr
    assert json.loads(Path("results/results.json").read_text())["histograms"]["h"]["nan"] > 0


def test_a_mistake_gives_status_2_and_writes_nothing(cli, config):
    done = cli("run", config(PLAIN), "--set", "histograms.h.value=mas", "--only", "hh")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.splitlines()[0] == "error: --only: no result 'hh'; did you mean 'h'?"
    assert not Path("results").exists()


def test_init_writes_a_config_that_passes_check_and_never_overwrites(cli, events):
    Path("mine").mkdir()
    assert cli("init", "events.root", "-o", "mine/a.yaml").returncode == 0
    assert hf.check("mine/a.yaml")
    again = cli("init", "events.root", "-o", "mine/a.yaml")
    assert (again.returncode, "exists" in again.stderr) == (2, True)


def test_a_terminal_gets_a_progress_bar(config):
    reader, terminal = pty.openpty()
    code = (
        "import time; from hepfit.core.progress import progress_bars\n"
        "with progress_bars() as show: show('reading [s]', 1, 4)"
    )
    environment = os.environ | {"TERM": "xterm"}
    subprocess.run([sys.executable, "-c", code], stderr=terminal, env=environment, check=True)
    shown = os.read(reader, 100_000).decode()
    os.close(reader)
    os.close(terminal)
    assert "reading [s]" in shown
    assert "25%" in shown


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_notebook_gets_a_progress_bar_that_vanishes():
    cells = [
        "import time; from hepfit.core.progress import progress_bars\n"
        "bars = progress_bars(); show = bars.__enter__(); time.sleep(0.6); show('<s>', 1, 4)",
        "bars.__exit__(None, None, None);",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    shown = []
    nbclient.execute(
        notebook,
        on_cell_executed=lambda **_: shown.append(notebook.cells[0].outputs[0].data["text/html"]),
    )
    assert shown == ['<progress value="1" max="4"></progress> &lt;s&gt;: 25%', ""]
