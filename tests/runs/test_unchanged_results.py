import json
import os
from pathlib import Path

import numpy as np
import pytest
import uproot

import hepfit as hf
from hepfit.runs.runner import execute

CONFIG = """
samples: {s: {files: 'part_*.csv'}}
histograms:
  a: {sample: s, value: x, bins: [0, 5]}
  stored: {file: '$STORED.root', object: h}
"""


def store(name, count):
    with uproot.recreate(name) as file:
        file["h"] = np.array([float(count)]), np.array([0.0, 1.0])


def counts(**options):
    """The two histograms' contents, and whether anything was computed."""
    tasks = []
    run = execute("a.yaml", "out", plots=False, progress=lambda *at: tasks.append(at), **options)
    assert hf.load("out") == run
    return [run.histograms[name].values.sum() for name in ("a", "stored")], bool(tasks)


@pytest.fixture(autouse=True)
def first_run(config, monkeypatch):
    Path("part_1.csv").write_text("x\n1\n2\n")
    store("one.root", 10)
    store("two.root", 20)
    os.symlink("one.root", "link.root")
    monkeypatch.setenv("STORED", "link")
    config(CONFIG)
    assert counts() == ([2, 10], True)


def test_other_looks_and_requirements_compute_nothing_again():
    written = Path("out/histograms.root").stat().st_mtime_ns
    changes = ["style.label=Internal", "require=histograms.a.nan > 0"]
    assert counts(overrides=changes) == ([2, 10], False)
    assert (hf.load("out").style.label, len(hf.load("out").failures)) == ("Internal", 1)
    assert Path("out/histograms.root").stat().st_mtime_ns == written
    assert counts() == ([2, 10], False)
    assert hf.load("out") == execute("a.yaml", None)


def point_the_link_elsewhere():
    os.remove("link.root")
    os.symlink("two.root", "link.root")


def edit_the_results():
    content = json.loads(Path("out/results.json").read_text())
    del content["checksum"]
    content["histograms"]["a"]["values"] = [7.0]
    Path("out/results.json").write_text(json.dumps(content))


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        (lambda: Path("part_1.csv").write_text("x\n1\n7\n"), [1, 10]),
        (lambda: Path("part_2.csv").write_text("x\n1\n"), [3, 10]),
        (lambda: store("one.root", 11), [2, 11]),
        (point_the_link_elsewhere, [2, 20]),
        (lambda: os.environ.update(STORED="two"), [2, 20]),
        (edit_the_results, [2, 10]),
        (lambda: Path("out/arrays.npz").write_text(""), [2, 10]),
    ],
)
def test_a_change_of_any_input_is_noticed(change, expected):
    change()
    assert counts() == (expected, True)


@pytest.mark.parametrize(
    ("options", "entries"),
    [
        ({"overrides": "samples.s.cut=x > 1"}, 1),
        ({"overrides": "style.lumi=3"}, 2),
        ({"max_entries": 1}, 1),
        ({"cache": False}, 2),
    ],
)
def test_so_is_a_change_of_the_settings(options, entries):
    assert counts(**options) == ([entries, 10], True)


def test_an_export_that_was_edited_or_removed_is_written_again():
    content = Path("out/curves/histograms_a.csv").read_text()
    Path("out/curves/histograms_a.csv").write_text("edited")
    os.remove("out/histograms.json")
    counts()
    assert Path("out/curves/histograms_a.csv").read_text() == content
    assert Path("out/histograms.json").exists()
