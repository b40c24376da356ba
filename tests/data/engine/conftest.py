from functools import partial
from types import SimpleNamespace

import awkward as ak
import numpy as np
import pytest
import uproot

from hepfit.core.histogram import HistogramSums, bin_edges
from hepfit.data.readers.opening import FileReader
from hepfit.data.request import KeptColumns, Request


def _write(path, events=600, seed=0, basket=100, without=(), stored=None):
    """A tree of jets in baskets of ``basket`` events. Returns its arrays."""
    rng = np.random.default_rng(seed)
    counts = rng.poisson(2.0, events)
    arrays = {
        "pt": ak.unflatten(rng.exponential(40, counts.sum()).astype("f4"), counts),
        "score": ak.unflatten(rng.integers(0, 50, counts.sum()) / 50, counts),
        "met": rng.exponential(30, events).astype("f4"),
        "w": rng.normal(1, 0.7, events),
        "event": np.arange(events) + 10**6 * seed,
    }
    arrays = {name: array for name, array in arrays.items() if name not in without}
    with uproot.recreate(path) as file:
        tree = file.mktree("Events", {name: ak.type(a).content for name, a in arrays.items()})
        for start in range(0, events, basket):
            tree.extend({name: array[start : start + basket] for name, array in arrays.items()})
        if stored is not None:
            file.mktree("Runs", {"sumw": "f8"}).extend({"sumw": np.array(stored, float)})
    return ak.Array(arrays)


def _damage(path, branch, basket=-1):
    """Spoil one basket, so that the file opens and all else in it reads."""
    with uproot.open(path) as file:
        found = file["Events"][branch]
        number = range(found.num_baskets)[basket]
        end = int(found.member("fBasketSeek")[number] + found.member("fBasketBytes")[number])
    with open(path, "r+b") as stream:
        stream.seek(end - 40)
        stream.write(b"\xff" * 40)


def _histogram(value="pt", cuts=(), weights=(), edges=None, **options):
    edges = bin_edges(10, (0, 100)) if edges is None else np.array(edges, float)
    return Request(partial(HistogramSums, edges), {"value": value}, cuts, weights, **options)


@pytest.fixture(scope="session")
def kit():
    return SimpleNamespace(
        write=_write,
        damage=_damage,
        histogram=_histogram,
        kept=lambda value="event": Request(KeptColumns, {"value": value}),
    )


@pytest.fixture(scope="session")
def files(tmp_path_factory):
    """Files of very different lengths, one of them empty: their paths, and all their events."""
    folder = tmp_path_factory.mktemp("files")
    paths = [str(folder / f"{seed}.root") for seed in range(5)]
    lengths = (300, 0, 2000, 1, 450)
    arrays = [
        _write(path, n, seed) for seed, (path, n) in enumerate(zip(paths, lengths, strict=True))
    ]
    return paths, ak.concatenate(arrays)


@pytest.fixture(autouse=True)
def cache_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("HEPFIT_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache" / "accumulators"


@pytest.fixture
def reads(monkeypatch):
    """Each read of events from a real file, as (path, branches, start, stop)."""
    seen, read = [], FileReader.read

    def watched(self, branches, start, stop):
        if stop > start:
            seen.append((self._path, sorted(branches), start, stop))
        return read(self, branches, start, stop)

    monkeypatch.setattr(FileReader, "read", watched)
    return seen
