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
    record = json.loads(Path("out/.hepfit/written.json").read_text())
    shutil.copy("out/tables/histograms_b.md", "outside.md")
    record["files"]["../outside.md"] = record["files"]["tables/histograms_b.md"]
    Path("out/.hepfit/written.json").write_text(json.dumps(record))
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


def test_a_folder_copied_without_its_hidden_part_can_be_written_again(earlier):
    shutil.rmtree("out/.hepfit")
    assert hf.run("a.yaml", "out", plots=False) == earlier


def test_only_drops_results_that_were_less_blinded(config):
    name = config("""
    SAMPLE
    histograms: {h: {sample: s, value: mass, bins: 20, range: [80, 100]}}
    fits: {a: {histogram: h, model: gauss}, b: {histogram: h, model: gauss}}
    """)
    hf.run(name, "out", plots=False)
    with pytest.warns(hf.HepfitWarning) as warned:
        hf.run(name, "out", plots=False, only="a", set="fits.a.blind=[90, 92]")
    assert any("gone: fits.b" in str(warning.message) for warning in warned)
    assert list(hf.load("out").fits) == ["a"]
    assert not list(Path("out").rglob("fits_b*"))


def test_names_neither_leave_the_folder_nor_collide(events):
    names = ["../../up", "/up", "up", "UP", "up_2", "μ", "τ", "x" * 300, "x" * 301, "a\nb"]
    entry = {"sample": "s", "value": "mass", "bins": [0, 1]}
    config = {"samples": {"s": {"files": "events.root"}}, "histograms": dict.fromkeys(names, entry)}
    run = hf.run(config, "deep/er/out", plots=False)
    assert snapshot(".").keys() - snapshot("deep/er/out").keys() == {"events.root"}
    files = {path.name.lower() for path in Path("deep/er/out/tables").glob("histograms*.md")}
    assert len(files) == len(names)
    assert hf.load("deep/er/out") == run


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
    assert snapshot("out/plots") == {"out/plots/histograms_b.svg": before}


def test_a_requirement_that_only_left_out_is_not_judged(config):
    with pytest.warns(hf.HepfitWarning, match="not judged"):
        run = hf.run(config(TWO + "\nrequire: histograms.b.nan > 0"), only="a")
    assert (list(run.histograms), run.failures) == (["a"], [])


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


def test_results_json_is_strict_and_has_an_array_on_one_line(earlier):
    text = Path("out/results.json").read_text()
    assert json.loads(text, parse_constant=pytest.fail)["format"] == 1
    assert '"edges": [70.0, 80.0, 90.0, 100.0, 110.0],' in text


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("results.json", lambda content: content[:200], "damaged"),
        ("results.json", lambda content: b"[]", "damaged"),
        ("results.json", lambda content: content.replace(b'at": 1', b'at": 2'), "format 2"),
        ("results.json", lambda content: content.replace(b"edges", b"e"), r"histograms\.a\.edges"),
        ("arrays.npz", lambda content: content[:50], "damaged"),
    ],
)
def test_a_damaged_folder_is_named(earlier, name, damage, cause):
    Path("out", name).write_bytes(damage(Path("out", name).read_bytes()))
    with pytest.raises(hf.HepfitError, match=cause):
        hf.load("out")
    with pytest.raises(hf.HepfitError, match="--only keeps"):
        hf.run("a.yaml", "out", only="a")
