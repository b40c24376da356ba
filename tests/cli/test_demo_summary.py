import shlex
import shutil
import sys

from click.testing import CliRunner

from hepfit.cli.commands import app
from hepfit.cli.demo_summary import out_of, summary_of
from hepfit.demo import CONFIGS
from hepfit.runs.runner import execute


def test_the_demo_ends_on_one_screen_with_commands_that_work(demo_files, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["hepfit"])
    folder = shutil.copytree(demo_files, tmp_path / "my demo")
    configs = [folder / name for name in CONFIGS]
    with configs[0].open("a") as file:
        file.write("\nplots: {'*': {draw: false}}\n")
    runs = {one: execute(one, out_of(one), plots=False, max_entries=5000) for one in configs}
    lines = summary_of(runs).splitlines()
    assert len(lines) < 30
    assert f"  z: {runs[configs[0]].fits['z'].verdict}" in lines
    assert any(line.startswith("  z_gauss: The model fits badly") for line in lines)
    assert all(f"  {out_of(one) / 'report.html'}" in lines for one in configs)
    commands = [shlex.split(line)[1:] for line in lines if line.startswith("  hepfit ")]
    assert [words[0] for words in commands] == ["run", "compare", "report", "init"]
    for words in commands:
        words = [str(folder / "dimuon.root") if word == "FILE" else word for word in words]
        done = CliRunner().invoke(app, words)
        assert done.exit_code == 0, done.output
    assert "histograms.mass.bins" in (folder / "comparison.html").read_text()
