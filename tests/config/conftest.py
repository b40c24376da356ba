import textwrap
from pathlib import Path

import numpy as np
import pytest
import uproot

import hepfit as hf


@pytest.fixture
def events(tmp_path, monkeypatch):
    """The columns of events.root, which is in the working directory."""
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(1)
    columns = {
        "mass": random.normal(91, 3, 1000),
        "passed": random.random(1000) < 0.2,
        "pt": random.exponential(20, 1000),
    }
    with uproot.recreate("events.root") as file:
        file.mktree("t", {name: array.dtype for name, array in columns.items()}).extend(columns)
    return columns


@pytest.fixture
def config(events):
    """Writes a config, in which SAMPLE and HISTOGRAM stand for lines that are right."""

    def write(text, name="a.yaml"):
        text = textwrap.dedent(text).lstrip("\n")
        text = text.replace("SAMPLE", "samples: {s: {files: events.root}}")
        text = text.replace("HISTOGRAM", "{sample: s, value: mass, bins: 4, range: [70, 110]}")
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")
        return name

    return write


@pytest.fixture
def mistakes(config):
    """The lines of the error that checking a config gives."""

    def check(text, **options):
        with pytest.raises(hf.HepfitError) as raised:
            hf.check(config(text), **options)
        return str(raised.value).splitlines()

    return check
