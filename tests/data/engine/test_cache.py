import os
import shutil
from dataclasses import replace
from functools import partial

import numpy as np
import pytest

from hepfit.core.errors import HepfitError, HepfitWarning
from hepfit.core.histogram import HistogramSums
from hepfit.data.engine import Engine, cache
from hepfit.data.engine.cache import Cache, key_of
from hepfit.data.request import Request
from hepfit.data.sample import Sample
from hepfit.runs.runner import execute


def fill(sample, *requests, **options):
    filled, summary = Engine(**options).fill(sample, requests)
    return [(one.sums.freeze(), one.absent, one.sum_of_weights) for one in filled], summary


def test_a_rerun_reads_no_events_and_a_new_request_only_its_own(files, kit, reads):
    sample = Sample(files[0], weight="w")
    first = fill(sample, kit.histogram("pt[0]"))
    reads.clear()
    assert fill(sample, kit.histogram("pt[0]")) == first
    assert not reads
    both = fill(sample, kit.histogram("met"), kit.histogram("pt[0]"))
    assert {tuple(read[1]) for read in reads} == {("met", "w")}
    reads.clear()
    assert both == fill(sample, kit.histogram("met"), kit.histogram("pt[0]"), cache=False)
    assert reads


def test_labels_style_and_models_do_not_read_events_again(files, cli, tmp_path, reads):
    (tmp_path / "a.yaml").write_text(
        f"samples: {{s: {{files: {files[0]}, weight: abs(w)}}}}\n"
        "histograms: {h: {sample: s, value: met, bins: 10, range: [0, 100]}}\n"
        "classifiers:\n"
        "  c: {sample: s, classes: {b: pt > 30, l: pt <= 30}, signal: b, reference: one,\n"
        "      scores: {one: score, two: score + pt}, working_points: {p: {efficiency: 0.7}}}\n"
    )
    assert cli("run", "a.yaml", "--no-plots").returncode == 0
    changes = [
        "histograms.h.label=MET",
        "style.experiment=CMS",
        "classifiers.c.scores.two={value: score + pt, label: New}",
        "fits.f={histogram: h, model: exponential}",
    ]
    cached = execute(tmp_path / "a.yaml", None, overrides=changes)
    assert not reads
    fresh = execute(tmp_path / "a.yaml", None, overrides=changes, cache=False)
    assert reads
    assert cached.histograms == fresh.histograms
    assert str(cached.classifiers["c"]) == str(fresh.classifiers["c"])


CHANGES = {
    "value": {"request": {"columns": {"value": "2 * x"}}},
    "cut": {"request": {"cuts": ("met > 20",)}},
    "weight": {"request": {"weights": ("met",)}},
    "binning": {"request": {"start": partial(HistogramSums, np.linspace(0, 99, 11))}},
    "no sample weight": {"request": {"use_sample_weight": False}},
    "before cuts": {"request": {"before_cuts": True}},
    "sample's cut": {"sample": {"cut": "met < 60"}},
    "sample's weight": {"sample": {"weight": "2 * w"}},
    "definition": {"sample": {"define": {"x": "met / 2"}}},
    "stored sum": {"sample": {"sum_of_weights": "Runs/sumw"}},
    "max_entries": {"engine": {"max_entries": 50}},
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_each_change_of_the_analysis_invalidates(tmp_path, kit, change):
    kit.write(tmp_path / "a.root", 100, stored=[5])
    sample = Sample(tmp_path / "a.root", tree="Events", cut="met < 80", weight="w")
    sample, request = replace(sample, define={"x": "met"}), kit.histogram("x", ("met > 10",))
    before = fill(sample, request)
    changed = (
        replace(sample, **change.get("sample", {})),
        replace(request, **change.get("request", {})),
    )
    after = fill(*changed, **change.get("engine", {}))
    assert after == fill(*changed, **change.get("engine", {}), cache=False)
    assert after != before


def test_each_change_of_the_inputs_invalidates(tmp_path, kit):
    main, friend = tmp_path / "main.csv", tmp_path / "friend.csv"
    main.write_text("x;z\n1,000;2\n2,000;2\n")
    friend.write_text("y,u\n10,0\n20,0\n")
    sample = Sample(main, decimal=",", friends={"f": friend})

    def total(sample):
        return Engine().fill(sample, [kit.kept("x + y")])[0][0].sums.arrays()["value"].sum()

    def rewrite(path, old, new):
        """Keeps the size and the modification time, as cp -p can."""
        status = path.stat()
        path.write_text(path.read_text().replace(old, new))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))

    assert total(sample) == 33
    rewrite(main, "1,000", "5,000")
    assert total(sample) == 37
    rewrite(friend, "20", "30")
    assert total(sample) == 47
    (tmp_path / "other.csv").write_text("y,u\n1,0\n1,0\n")
    assert total(replace(sample, friends={"f": tmp_path / "other.csv"})) == 9


def test_reader_options_and_the_code_are_in_the_key(tmp_path, kit, reads, monkeypatch):
    kit.write(tmp_path / "a.root", 100, stored=[5])
    for tree, entries in (("Events", 100), ("Runs", 1)):
        sample = Sample(tmp_path / "a.root", tree=tree)
        assert fill(sample, kit.histogram("1"))[0][0][0].values.sum() == entries
    reads.clear()
    monkeypatch.setattr(cache, "code_key", lambda: "another version")
    fill(sample, kit.histogram("1"))
    assert reads


def test_foreign_code_and_arrays_in_memory_are_not_cached(files, kit, reads):
    data = {"x": np.zeros(3)}
    fill(Sample(data), kit.histogram("x"))
    data["x"] += 15
    assert fill(Sample(data), kit.histogram("x"))[0][0][0].values[1] == 3
    for top in (50.0, 100.0):
        request = Request(lambda: HistogramSums(np.array([0, top])), {"value": "met"})  # noqa: B023
        assert fill(Sample(files[0]), request)[0][0][0].edges[-1] == top


def test_keys_tell_similar_values_apart():
    arrays = [np.zeros(2000), np.r_[np.zeros(1000), 1, np.zeros(999)], np.zeros((2, 1000))]
    values = [1, 1.0, "1", True, [1], [[1]], {"1": 1}, None, 0.1, 0.1 + 2e-17, *arrays]
    assert len({key_of(value) for value in values} - {None}) == len(values)


@pytest.fixture
def many(tmp_path, kit):
    for seed in range(12):
        kit.write(tmp_path / f"{seed:02}.root", 30, seed)
    return Sample(tmp_path / "*.root", cut="met > 10", weight="w")


@pytest.mark.parametrize("seed", range(2))
def test_damaged_and_lost_entries_are_recomputed(many, kit, cache_folder, seed):
    requests = kit.histogram(), kit.histogram("met")
    expected = fill(many, *requests)
    rng = np.random.default_rng(seed)
    for _ in range(3):
        entries = sorted(cache_folder.rglob("*.entry"), key=lambda path: path.stat().st_ino)
        other = entries[0].read_bytes()
        for path in entries:
            content = path.read_bytes()
            flipped = content[:-3] + bytes(byte ^ 1 for byte in content[-3:-2]) + content[-2:]
            choices = [content, content, None, None, b"", content[:100], flipped, other]
            choice = choices[rng.integers(len(choices))]
            path.unlink() if choice is None else path.write_bytes(choice)
        assert fill(many, *requests) == expected


def test_a_request_known_for_some_files_only(many, kit, tmp_path):
    fill(many, kit.histogram())
    fill(replace(many, files=tmp_path / "0[2-5].root"), kit.histogram("met"))
    requests = kit.histogram(), kit.histogram("met")
    assert fill(many, *requests) == fill(many, *requests) == fill(many, *requests, cache=False)


def test_an_interrupted_run_resumes(many, kit, reads):
    def interrupt(what, done, total):
        if len(reads) >= 8:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fill(many, kit.histogram(), workers=1, progress=interrupt)
    reads.clear()
    resumed = fill(many, kit.histogram())
    assert 0 < len({read[0] for read in reads}) <= 6
    assert resumed == fill(many, kit.histogram(), cache=False)


def test_the_cache_is_bounded_and_keeps_what_is_in_use(tmp_path):
    store = Cache(tmp_path, 10**6)
    (tmp_path / "notes.txt").write_text("not an entry")
    store.store("in use", 1)
    for number in range(60):
        store.store(str(number), bytes(60_000))
        os.utime(store._path(str(number)), (number, number))
        assert store.load("in use") == 1
        assert sum(path.stat().st_size for path in tmp_path.rglob("*.entry")) <= 10**6
    assert (store.has("59"), store.has("0")) == (True, False)
    assert (tmp_path / "notes.txt").exists()


def test_nothing_is_loaded_from_where_others_can_write(files, kit, cache_folder, reads):
    sample = Sample(files[0][0])
    fill(sample, kit.histogram())
    assert cache_folder.stat().st_mode & 0o077 == 0
    for path in cache_folder.rglob("*.entry"):
        path.chmod(0o666)
    reads.clear()
    fill(sample, kit.histogram())
    assert reads
    cache_folder.chmod(0o777)
    reads.clear()
    with pytest.warns(HepfitWarning, match="other users can write"):
        fill(sample, kit.histogram())
    assert reads


def test_an_unusable_cache_does_not_end_a_run(files, kit, cache_folder, monkeypatch):
    expected = fill(Sample(files[0]), kit.histogram())
    shutil.rmtree(cache_folder)
    cache_folder.write_text("a file in the folder's place")
    with pytest.warns(HepfitWarning, match="nothing is cached"):
        assert fill(Sample(files[0]), kit.histogram()) == expected
    monkeypatch.setenv("HEPFIT_CACHE_SIZE", "2 GB")
    with pytest.raises(HepfitError, match="megabytes"):
        fill(Sample(files[0]), kit.histogram())
