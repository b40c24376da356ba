import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import hepfit as hf

TWO = "SAMPLE\nhistograms: {a: HISTOGRAM, b: HISTOGRAM}"


def snapshot(folder="out"):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path): path.read_bytes() for path in files if ".hepfit" not in path.parts}


def run_with(prelude):
    """The real command, after some lines that arrange its accident."""
    code = f"import os, signal, sys\n{prelude}\nfrom hepfit.cli import main\nmain()"
    arguments = ["run", "a.yaml", "-o", "out", "--no-plots", "--set", "histograms.a.bins=2000"]
    arguments += ["--set", "histograms.b=null"]
    return subprocess.run([sys.executable, "-c", code, *arguments], capture_output=True, text=True)


def signal_at(event, file, number):
    return (
        "sent = []\n"
        "def hook(event, arguments):\n"
        f"    if event == {event!r} and str(arguments[0]).endswith({file!r}) and not sent:\n"
        "        sent.append(True)\n"
        f"        os.kill(os.getpid(), {int(number)})\n"
        "sys.addaudithook(hook)"
    )


@pytest.fixture
def earlier(config):
    return hf.run(config(TWO), "out", plots=False)


@pytest.mark.parametrize(
    ("number", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143), (signal.SIGKILL, -9)]
)
def test_a_signal_while_writing_leaves_the_earlier_output(earlier, number, status):
    before = snapshot()
    done = run_with(signal_at("open", "staging/report.html", number))
    assert (done.returncode, "Traceback" in done.stderr) == (status, False)
    assert snapshot() == before
    assert hf.load("out") == earlier
    hf.run("a.yaml", "out", plots=False)
    assert not Path("out/.hepfit/staging").exists()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_while_files_move_in_gives_the_new_output_whole(earlier, number):
    assert run_with(signal_at("os.rename", "ready/report.html", number)).returncode != 0
    run = hf.load("out")
    assert {name: h.values.size for name, h in run.histograms.items()} == {"a": 2000}
    assert Path("out/.hepfit/ready").exists() == (number == signal.SIGKILL)
    hf.save(run, "out", plots=False)
    hf.save(run, "clean", plots=False)
    assert [Path(name).name for name in sorted(snapshot())] == [
        Path(name).name for name in sorted(snapshot("clean"))
    ]


def test_a_disk_that_takes_no_more_leaves_the_earlier_output(earlier):
    before = snapshot()
    done = run_with("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (40_000, 40_000))")
    assert done.returncode == 2
    assert "error: cannot write to out: File too large; what it held is unchanged" in done.stderr
    assert snapshot() == before


def test_only_stale_files_that_hepfit_wrote_are_removed(earlier):
    Path("out/tables/mine.csv").write_text("mine")
    Path("out/tables/histograms_b.tex").write_text("edited")
    record = json.loads(Path("out/hepfit-files.json").read_text())
    shutil.copy("out/tables/histograms_b.md", "outside.md")
    record["files"]["../outside.md"] = record["files"]["tables/histograms_b.md"]
    Path("out/hepfit-files.json").write_text(json.dumps(record))
    hf.run("a.yaml", "out", plots=False, set=["histograms.b=null", "exports=markdown"])
    left = {path.name for path in Path("out/tables").iterdir()}
    assert left == {"mine.csv", "histograms_b.tex", "histograms_a.md", "samples_s.md"}
    assert Path("outside.md").exists()
    assert not Path("out/curves").exists()


@pytest.mark.parametrize("name", ["out", "out/histograms.root", "out/results.json", "out/tables"])
def test_a_file_of_the_user_is_never_overwritten(config, name):
    Path(name).parent.mkdir(exist_ok=True)
    Path(name).write_text("mine")
    with pytest.raises(hf.HepfitError, match=name):
        hf.run(config(TWO), "out", plots=False)
    assert Path(name).read_text() == "mine"


def test_nor_is_one_that_came_into_the_folder_later(config):
    hf.run(config(TWO), "out", plots=False, set="exports=[]")
    Path("out/histograms.root").write_text("mine")
    hf.run("a.yaml", "out", plots=False, set="exports=csv")
    with pytest.raises(hf.HepfitError, match="in the way"):
        hf.run("a.yaml", "out", plots=False)


def test_a_folder_copied_without_its_hidden_part_keeps_no_stale_file(earlier):
    shutil.rmtree("out/.hepfit")
    hf.run("a.yaml", "out", plots=False, set="histograms.b=null")
    assert not list(Path("out").rglob("histograms_b*"))


@pytest.mark.parametrize("record", [None, "{", '{"files": 3}', "[]"])
def test_a_folder_without_a_sound_list_of_files_can_be_written_again(earlier, record):
    Path("out/hepfit-files.json").unlink()
    if record:
        Path("out/hepfit-files.json").write_text(record)
    assert hf.run("a.yaml", "out", plots=False) == earlier


def test_the_list_of_a_folder_of_format_1_is_taken_over(earlier):
    record = json.loads(Path("out/hepfit-files.json").read_text())
    del record["files"]["hepfit-files.json"]
    Path("out/hepfit-files.json").unlink()
    Path("out/.hepfit/written.json").write_text(json.dumps({"files": record["files"], "plots": {}}))
    for _ in range(2):
        hf.run("a.yaml", "out", plots=False, set="histograms.b=null")
        assert not list(Path("out").rglob("histograms_b*"))


@pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")
@pytest.mark.parametrize("accident", ["list lost", "file edited"])
def test_a_blinded_run_refuses_a_folder_with_files_that_it_would_leave(earlier, accident):
    if accident == "list lost":
        Path("out/hepfit-files.json").unlink()
    else:
        with open("out/curves/histograms_b.csv", "a") as file:
            file.write("# checked")
    before = snapshot()
    changes = ["histograms.b=null", "samples.s.blind=abs(mass - 91) < 1"]
    with pytest.raises(hf.HepfitError, match=r"may show what this run blinds: .*histograms_b\.csv"):
        hf.run("a.yaml", "out", plots=False, set=changes)
    assert snapshot() == before


def test_names_neither_leave_the_folder_nor_collide(events):
    names = ["../../up", "/up", "up", "UP", "up_2", "μ", "τ", "x" * 300, "x" * 301, "a\nb"]
    entry = {"sample": "s", "value": "mass", "bins": [0, 1]}
    config = {"samples": {"s": {"files": "events.root"}}, "histograms": dict.fromkeys(names, entry)}
    run = hf.run(config, "deep/er/out", plots=False)
    assert snapshot(".").keys() - snapshot("deep/er/out").keys() == {"events.root"}
    files = {path.name.lower() for path in Path("deep/er/out/tables").glob("histograms*.md")}
    assert len(files) == len(names)
    assert hf.load("deep/er/out") == run


def test_the_stored_config_runs_again_from_anywhere(config, monkeypatch):
    config("samples: {s: {files: '../*.root', cut: '! passed'}}", "group/shared.yaml")
    name = config(r"""
    include: group/shared.yaml
    style: {text: "two\nlines"}
    histograms: {2018: {sample: s, value: mass, bins: [80, 90], label: '$\tau$ #mu', unit: 1e3}}
    """)
    run = hf.run(name, "out", plots=False, set="histograms.2018.weight=max(pt, 2)")
    monkeypatch.chdir("group")
    again = hf.run("../out/config-as-run.yaml")
    assert (again.histograms, again.style) == (run.histograms, run.style)
    assert again.provenance.config == run.provenance.config


def test_saving_changes_the_style_keys_that_it_names(config):
    run = hf.run(config(TWO + "\nstyle: {label: Toys, com: 8}"))
    hf.save(run, "out", style={"experiment": None, "com": None, "lumi": 3}, plots=False)
    assert hf.load("out").provenance.config["style"] == {"label": "Toys", "lumi": 3}
    hf.save(run, "out", style=run.style, plots=False)
    assert hf.load("out").style == run.style


def test_running_out_of_memory_is_said_in_a_line(earlier):
    before = snapshot()
    done = run_with(
        "import numpy\n"
        "def hook(event, arguments):\n"
        "    if event == 'open' and str(arguments[0]).endswith('staging/report.html'):\n"
        "        numpy.empty(2**58, 'u1')\n"
        "sys.addaudithook(hook)"
    )
    assert (done.returncode, done.stderr.splitlines()[-1][:20]) == (2, "error: out of memory")
    assert snapshot() == before


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_log_on_a_full_disk_changes_neither_the_output_nor_the_status(config, stream):
    name = config(TWO + "\nrequire: histograms.a.nan > 0")
    with open("/dev/full", "w") as full:
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: full}
        command = [sys.executable, "-m", "hepfit", "run", name, "-o", "out", "--no-plots"]
        done = subprocess.run(command, text=True, **streams)
    assert done.returncode == 3
    assert list(hf.load("out").histograms) == ["a", "b"]
    if stream == "stdout":
        assert "warning: cannot print to stdout: No space left on device" in done.stderr
