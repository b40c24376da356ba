import awkward as ak
import numpy as np
import pytest

from hepfit.runs.runner import execute


def _events(seed, n):
    rng = np.random.default_rng(seed)
    counts = rng.poisson(3, n)
    flavour = rng.choice([0, 5], counts.sum())
    jets = {
        "Jet_pt": 15 + rng.exponential(30, counts.sum()),
        "Jet_flavour": flavour,
        "Jet_tag": rng.normal(0.4 * flavour, 1),
    }
    return {name: ak.unflatten(values, counts) for name, values in jets.items()} | {
        "m": np.where(rng.random(n) < 0.4, rng.normal(5, 0.5, n), rng.exponential(6, n)),
        "w": rng.normal(1, 0.7, n),
        "pu": rng.uniform(0.8, 1.2, n),
    }


@pytest.fixture(scope="session")
def toys(tmp_path_factory, write_root):
    """Three files of events with jets, and their columns."""
    folder = tmp_path_factory.mktemp("samples")
    columns = {name: _events(seed, 2000 + 500 * seed) for seed, name in enumerate("abc")}
    for name, own in columns.items():
        write_root(folder / f"{name}.root", own, parts=2)
    return folder, columns


@pytest.fixture
def run(toys, tmp_path, monkeypatch):
    """Runs a config's text beside the files."""

    def call(text, out=None, **options):
        path = tmp_path / "a.yaml"
        path.write_text(text.replace("DIR", str(toys[0])))
        return execute(path, out, plots=False, **options)

    return call
