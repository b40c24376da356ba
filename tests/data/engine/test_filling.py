import threading
import weakref
from collections import Counter
from functools import partial
from itertools import pairwise

import awkward as ak
import numpy as np
import pytest

from hepfit.core.errors import HepfitError
from hepfit.data.engine import Engine, jobs
from hepfit.data.engine.executors import checkpoint
from hepfit.data.engine.jobs import aligned_chunks
from hepfit.data.engine.sources import Source
from hepfit.data.request import Request
from hepfit.data.sample import Sample
from hepfit.runs.runner import execute


@pytest.mark.parametrize("seed", range(10))
def test_results_depend_on_no_chunks_file_order_or_workers(files, kit, seed, monkeypatch):
    paths, events = files
    rng = np.random.default_rng(seed)
    monkeypatch.setattr(jobs, "BLOCK_VALUES", int(rng.choice([150, 2**19])))
    monkeypatch.setattr(jobs, "GROUP_REQUESTS", [1, 400][seed % 2])
    order = rng.permutation(len(paths))
    engine = Engine(int(rng.integers(1, 6)), chunk_entries=int(rng.choice([9, 100, 250, 10**5])))
    sample = Sample([paths[i] for i in order], cut="met > 5 && len(pt) >= 1", weight="w")
    requests = [kit.histogram(cuts=("score > 0.3",)), kit.kept(), kit.histogram("pt[1]")]
    (jets, kept, second), summary = engine.fill(sample, requests)

    passing = events[(events.met > 5) & (ak.num(events.pt) >= 1)]
    pt, w = (ak.flatten(a[passing.score > 0.3]) for a in ak.broadcast_arrays(passing.pt, passing.w))
    histogram = jets.sums.freeze()
    for filled, weight in ((histogram.values, w), (histogram.variances, w**2)):
        expected = np.histogram(pt.to_numpy(), histogram.edges, weights=weight.to_numpy())[0]
        np.testing.assert_allclose(filled, expected, rtol=1e-12)
    numbers = passing.event.to_numpy()
    in_order = np.concatenate([numbers[numbers // 10**6 == i] for i in order])
    np.testing.assert_array_equal(kept.sums.arrays()["value"], in_order)
    assert (jets.per_event, kept.per_event) == (False, True)
    assert second.absent == ak.sum(ak.num(passing.pt) == 1)
    assert [file.entries for file in summary.files] == [(300, 0, 2000, 1, 450)[i] for i in order]
    steps = {"all events": events, "met > 5": events[events.met > 5], "len(pt) >= 1": passing}
    assert [(step.cut, step.events, step.sum_of_weights) for step in summary.cutflow] == [
        (cut, len(left), pytest.approx(ak.sum(left.w), rel=1e-12)) for cut, left in steps.items()
    ]
    assert jets.sum_of_weights == pytest.approx(ak.sum(events.w), rel=1e-12)


def test_a_classifier_depends_on_neither_either(files):
    def curve(paths, workers, scale):
        classifier = {
            "sample": "s",
            "classes": {"b": "pt > 30 - 20 * score", "light": "pt <= 30 - 20 * score"},
            "signal": "b",
            "scores": {"s": "score"},
            "working_points": {"p": {"efficiency": 0.7}},
        }
        config = {
            "samples": {"s": {"files": paths, "weight": f"{scale} * abs(w)"}},
            "classifiers": {"c": classifier},
        }
        score = execute(config, None, workers=workers).classifiers["c"].scores["s"]
        point = score.working_points["p"]
        roc = score.roc["light"]
        return roc.auc, roc.auc_error, point.threshold, *point.classes["light"].interval

    assert curve(files[0], 1, 1) == pytest.approx(curve(files[0][::-1], 3, 1e-7), rel=1e-11)


def test_the_same_settings_give_the_same_bits(files, kit):
    def fill():
        engine = Engine(4, chunk_entries=100, cache=False)
        return engine.fill(Sample(files[0], weight="w"), [kit.histogram()])[0][0].sums.freeze()

    assert fill() == fill() == fill()


def test_one_big_file_is_shared_out_in_whole_baskets(files, kit, reads):
    meeting = threading.Barrier(4, timeout=30)

    class Meets:
        def fill(self, columns, weight):
            if len(columns["value"]) and not hasattr(self, "met"):
                self.met = meeting.wait()  # passes only if four threads fill at once

        def merge(self, other):
            pass

    Engine(4, chunk_entries=150).fill(Sample(files[0][2]), [Request(Meets, {"value": "met"})])
    assert sorted(read[1:] for read in reads) == [
        (["met"], start, start + 200) for start in range(0, 2000, 200)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_chunks_cover_each_entry_once(seed):
    rng = np.random.default_rng(seed)
    boundaries = [0, *np.cumsum(rng.choice([1, 7, 500], 12))]
    entries, size = int(rng.integers(0, boundaries[-1] + 1)), int(rng.choice([1, 10, 100]))
    chunks = aligned_chunks(boundaries, entries, size)
    assert [entry for chunk in chunks for entry in chunk] == list(range(entries))
    assert all(0 < len(chunk) <= 4 * size for chunk in chunks)


def test_a_check_and_two_passes_open_each_file_once(files, kit, monkeypatch):
    opened, real = Counter(), Source.open
    monkeypatch.setattr(Source, "open", lambda self: opened.update([self.path]) or real(self))
    monkeypatch.setattr("hepfit.data.engine.sample_checks.MAX_SECONDS", 1e9)
    sample = Sample(files[0])
    with Engine(2) as engine:
        engine.check(sample, [kit.histogram()])
        engine.fill(sample, [kit.histogram()])
        engine.fill(sample, [kit.histogram("met")])
    assert opened == dict.fromkeys(files[0], 1)


def test_few_accumulators_live_at_once_however_many_files(tmp_path):
    for number in range(150):
        (tmp_path / f"{number}.csv").write_text("x,y\n1,2\n3,4\n")
    alive, most = weakref.WeakSet(), []

    class Counts:
        def __init__(self):
            self.entries = 0
            alive.add(self)
            most.append(len(alive))

        def fill(self, columns, weight):
            self.entries += len(columns["x"])

        def merge(self, other):
            self.entries += other.entries

    (filled,), _ = Engine(2).fill(Sample(tmp_path / "*.csv"), [Request(Counts, {"x": "x"})])
    assert filled.sums.entries == 300
    assert max(most) <= 10


@pytest.mark.parametrize("limit", [1, 300, 301, 2301, 2751, 10**9])
def test_max_entries_counts_over_the_whole_sample(files, kit, limit):
    paths, events = files
    (kept,), summary = Engine(3, limit, chunk_entries=100).fill(Sample(paths), [kit.kept()])
    assert kept.sums.arrays()["value"].tolist() == events.event[:limit].tolist()
    assert sum(file.entries for file in summary.files) == min(limit, 2751)
    assert any("only the first" in text for text in summary.warnings) == (limit < 2751)


def test_sums_of_weights_belong_to_what_was_read(tmp_path, kit):
    events = kit.write(tmp_path / "a.root", 100, stored=[400, 600])
    kit.write(tmp_path / "b.root", 100, stored=[3000])

    def total(limit=None, **options):
        sample = Sample(tmp_path / "*.root", tree="Events", cut="met > 50", **options)
        return Engine(2, limit, chunk_entries=10).fill(sample, [])[1].sum_of_weights

    assert total() == 200
    assert total(50, weight="w") == pytest.approx(ak.sum(events.w[:50]))
    assert total(weight="score") is None
    assert total(sum_of_weights="Runs/sumw") == 4000
    assert total(150, sum_of_weights="Runs/sumw") == 2500
    assert total(sum_of_weights=8.0) == 8
    assert total(50, sum_of_weights=8.0) == 2
    with pytest.raises(HepfitError, match="did you mean 'sumw'"):
        total(sum_of_weights="Runs/sumW")


def test_before_cuts_bad_weights_and_a_cut_on_objects(kit):
    data = {"pt": ak.Array([[10, 50], [20], [60], []]), "w": np.array([2, 3, np.nan, 5])}
    sample = Sample(data, cut="pt > 30", weight="w")
    (cut, uncut), summary = Engine().fill(sample, [kit.kept("pt"), kit.histogram(before_cuts=True)])
    assert (cut.sums.arrays()["value"].tolist(), cut.bad_weights) == ([50], 1)
    assert uncut.sums.freeze().values.sum() == 7
    assert [(step.events, step.sum_of_weights) for step in summary.cutflow] == [(4, 10), (2, 2)]
    assert [table.title for table in summary.tables()] == ["Read", "Cut flow"]


def test_entry_numbers_are_those_in_the_file(files, kit):
    (kept,), summary = Engine(3, chunk_entries=30).fill(Sample(files[0]), [kit.kept("Entry$")])
    assert kept.sums.arrays()["value"].tolist() == (files[1].event % 10**6).tolist()
    assert "each file" in summary.warnings[0]


def test_progress_rises_to_its_end(files, kit):
    calls = []
    Engine(2, progress=lambda *call: calls.append(call)).fill(Sample(files[0]), [kit.kept()], "mc")
    assert {what for what, _, _ in calls} == {"reading mc"}
    assert all(a[1] <= b[1] for a, b in pairwise(calls))
    assert calls[0][1] < calls[-1][1] == calls[-1][2]


def test_an_interrupt_stops_running_jobs_and_starts_no_more():
    started, ended = [], threading.Semaphore(0)

    def endless(number):
        started.append(number)
        try:
            while not threading.Event().wait(0.01):
                checkpoint(0.5)
        finally:
            ended.release()

    def interrupt(what, done, total):
        if done >= 100:  # both threads are half way
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        Engine(2, progress=interrupt).map(endless, range(100))
    assert ended.acquire(timeout=30)
    assert ended.acquire(timeout=30)
    assert len(started) <= 4


def test_map_keeps_the_order():
    assert Engine(3).map(partial(pow, 2), range(40)) == [2**n for n in range(40)]
    assert Engine().map(abs, []) == []


@pytest.mark.parametrize("options", [{"workers": 0}, {"workers": 10**6}, {"max_entries": -1}])
def test_bad_options_are_named(options):
    with pytest.raises(HepfitError, match=next(iter(options))):
        Engine(**options)
