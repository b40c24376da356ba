import numpy as np
import pytest
import uproot
from ruamel.yaml import YAML

from hepfit.runs.runner import execute

SHARED = """
samples:
  data: {files: events.root}
  mc: {files: events.root, weight: w}
  table: {files: points.csv}
histograms:
  mass: {sample: data, value: m, cut: good, bins: 40, range: [0, 10], unit: GeV}
"""


@pytest.fixture(scope="session")
def events():
    rng = np.random.default_rng(1)
    m = rng.permutation(np.r_[rng.normal(5, 0.4, 1500), rng.exponential(5, 6000)])
    return {
        "m": m,
        "good": rng.random(len(m)) < 0.8,
        "w": rng.normal(1, 0.5, len(m)),
        "fired": rng.normal(m, 1) > 3,
        "background": rng.exponential(5, len(m)),
    }


@pytest.fixture(scope="session")
def table():
    rng, t = np.random.default_rng(2), np.arange(1.0, 9)
    u = rng.normal(size=8)
    errors = {"down": np.full(8, 0.2), "up": 0.2 + t / 50, "dt": t / 100}
    return {"t": t, "u": u, "v": rng.normal(1 + 2 * t + 0.1 * u, 0.25), **errors}


@pytest.fixture
def config(tmp_path, events, table):
    """Writes a config of the shared entries and the given text, beside its files."""
    with uproot.recreate(tmp_path / "events.root") as file:
        file.mktree("t", {name: array.dtype for name, array in events.items()}).extend(events)
    rows = np.column_stack(list(table.values()))
    np.savetxt(tmp_path / "points.csv", rows, delimiter=",", header=",".join(table), comments="")

    def write(text):
        content, more = YAML().load(SHARED), YAML().load(text)
        for block, entries in more.items():
            content.setdefault(block, {}).update(entries)
        YAML().dump(content, tmp_path / "a.yaml")
        return tmp_path / "a.yaml"

    return write


@pytest.fixture
def run(config):
    return lambda text, **options: execute(config(text), None, **options)
