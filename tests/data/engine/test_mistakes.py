"""Checks before a run, and bad files during one."""

from dataclasses import replace

import awkward as ak
import numpy as np
import pytest

from hepfit.core.errors import HepfitError
from hepfit.data.engine import Engine
from hepfit.data.engine.sample_checks import SampleMistakes
from hepfit.data.request import Request
from hepfit.data.sample import Sample
from hepfit.expr import enclosed


def test_every_mistake_is_found_once_without_reading_an_event(files, kit, reads):
    requests = [
        kit.histogram("ptt + mett", cuts=("met >", "w * (met > 1)"), weights=("sum(w)",)),
        kit.histogram(),
        Request(None, {"later": f"2 * {enclosed('scor')}"}),
    ]
    found = Engine().check(Sample(files[0]), requests)
    assert [[error.subject for error in errors] for errors in found] == [
        ["ptt + mett", "ptt + mett", "met >", "w * (met > 1)", "sum(w)"],
        [],
        ["scor"],
    ]
    assert "did you mean 'met'" in str(found[0][1])
    assert not reads


def test_the_samples_own_mistakes_come_with_their_keys(files, kit):
    define = {"a": "b", "b": "a", "ht": "sum(ptt)", "bad": "sum(met)", "unused": "no_such_branch"}
    sample = Sample(files[0], cut="met >> ", weight="ww", define=define)
    requests = [kit.histogram(value) for value in ("ht", "2 * ht", "bad + 1", "a", "htt")]
    with pytest.raises(SampleMistakes) as caught:
        Engine().check(sample, requests)
    keys = {error.key for error in caught.value.errors}
    assert keys == {("cut",), ("weight",), *(("define", name) for name in ("a", "b", "ht", "bad"))}
    assert len(caught.value.errors) == 6
    assert [len(errors) for errors in caught.value.by_request] == [0, 0, 0, 0, 1]
    assert "did you mean 'ht'" in str(caught.value.by_request[4][0])


def test_a_misspelt_header_gets_the_right_one(kit):
    with pytest.raises(HepfitError, match=r"did you mean 'time \(s\)'"):
        Engine().fill(Sample({"time (s)": np.ones(3)}), [kit.histogram("time (ms)")])


def test_a_branch_missing_from_a_later_file(tmp_path, kit, monkeypatch):
    paths = [tmp_path / f"{name}.root" for name in "abc"]
    for path, without in zip(paths, ((), ["met"], ["w"]), strict=True):
        kit.write(path, 10, without=without)
    ((error,),) = Engine().check(Sample(paths), [kit.histogram("w")])
    assert "c.root: no branch 'w'" in str(error)
    monkeypatch.setattr("hepfit.data.engine.sample_checks.MAX_FILES", 2)
    with pytest.raises(HepfitError, match=r"b\.root: no branch 'met'") as caught:
        Engine().fill(Sample(paths, on_bad_file="skip"), [kit.histogram("met")])
    assert caught.value.subject == "met"


def test_a_missing_file_is_never_skipped(tmp_path, files):
    with pytest.raises(SampleMistakes, match="no file matches"):
        Engine().check(Sample([*files[0], tmp_path / "gone.root"], on_bad_file="skip"), [])


@pytest.fixture
def damaged(tmp_path, kit):
    """Files a (truncated), b, c (the last basket of ``score`` spoilt) and d; the good events."""
    arrays = [kit.write(tmp_path / f"{name}.root", 900, seed) for seed, name in enumerate("abcd")]
    (tmp_path / "a.root").write_bytes((tmp_path / "a.root").read_bytes()[:5000])
    kit.damage(tmp_path / "c.root", "score")
    return Sample(tmp_path / "*.root", weight="w", on_bad_file="skip"), ak.concatenate(arrays[1::2])


def test_a_bad_file_is_named_and_ends_the_run(damaged, kit, tmp_path):
    sample = replace(damaged[0], on_bad_file="fail")
    with pytest.raises(SampleMistakes, match=r"a\.root is truncated.*on_bad_file: skip"):
        Engine().check(sample, [])
    (tmp_path / "a.root").unlink()
    with pytest.raises(HepfitError, match=r"c\.root is damaged"):
        Engine().fill(sample, [kit.histogram("score")])


@pytest.mark.parametrize("workers", [1, 6])
def test_a_skipped_file_is_in_no_sum_of_either_pass(damaged, kit, workers):
    sample, good = damaged
    Engine().fill(sample, [kit.kept()])  # caches c, whose damage this request does not meet
    with Engine(workers, chunk_entries=100) as engine:
        engine.check(sample, [kit.kept(), Request(None, {"later": "score"})])
        (first,), summary = engine.fill(sample, [kit.kept()])
        (second,), again = engine.fill(sample, [kit.kept("score")])
    assert first.sums.arrays()["value"].tolist() == good.event.tolist()
    assert second.sums.arrays()["value"].tolist() == ak.flatten(good.score).tolist()
    assert summary.sum_of_weights == pytest.approx(ak.sum(good.w))
    assert [file.path[-6] for file in (*summary.files, *summary.skipped)] == list("bdac")
    assert (summary.files, summary.skipped) == (again.files, again.skipped)
    assert len(summary.warnings) == 2


def test_damage_that_one_group_of_requests_meets_is_left_out_of_all(damaged, kit, monkeypatch):
    monkeypatch.setattr("hepfit.data.engine.jobs.GROUP_REQUESTS", 1)
    sample, good = damaged
    (events, scores), summary = Engine().fill(sample, [kit.kept(), kit.kept("score")])
    assert events.sums.arrays()["value"].tolist() == good.event.tolist()
    assert scores.sums.arrays()["value"].tolist() == ak.flatten(good.score).tolist()
    assert summary.sum_of_weights == pytest.approx(ak.sum(good.w))


def test_a_file_counted_once_is_not_dropped_later(damaged, kit):
    with Engine() as engine:
        engine.fill(damaged[0], [kit.kept()])
        with pytest.raises(HepfitError, match="earlier pass has counted"):
            engine.fill(damaged[0], [kit.kept("score")])


@pytest.mark.parametrize("name", ["a.root", "c.root"])
def test_skipping_every_file_is_an_error(damaged, kit, tmp_path, name):
    with pytest.raises(HepfitError, match="no file can be read"):
        Engine().fill(replace(damaged[0], files=tmp_path / name), [kit.kept("score")])


def test_mixed_collections_are_found_by_the_check(kit):
    jets = ak.Array([[1.0], [2.0, 3.0]])
    sample = Sample({"Jet_pt": jets, "GN2_pb": jets, "Muon_pt": ak.Array([[1.0], [2.0]])})
    asked = [("Jet_pt + Muon_pt", ()), ("Jet_pt", ("Muon_pt > 1",)), ("Jet_pt", ("GN2_pb > 1",))]
    found = Engine().check(sample, [kit.histogram(value, cuts=cuts) for value, cuts in asked])
    assert [["different lengths" in str(e) for e in errors] for errors in found] == [
        [True],
        [True],
        [],
    ]


@pytest.mark.parametrize("pasted", ["events.Jet_pt", "events.Jet.pt"])
def test_a_name_pasted_with_its_table_gets_the_bare_one(kit, pasted):
    sample = Sample({"Jet_pt": np.ones(3), "GenJet_pt": np.ones(3)})
    with pytest.raises(HepfitError, match="did you mean 'Jet_pt'"):
        Engine().fill(sample, [kit.histogram(pasted)])


@pytest.mark.parametrize("scale", [1e300, -1e61, 1e-200])
def test_weights_whose_squares_do_not_fit_are_refused(scale):
    sample = Sample({"x": np.ones(3), "w": np.full(3, scale)}, weight="w")
    with pytest.raises(HepfitError, match="the largest weight is"):
        sample.histogram("x", bins=1, range=(0, 2))


def test_extreme_weights_that_are_negligible_or_cut_do_no_harm():
    weights = np.array([1e-300, 2, 1.7e308, 1.7e308])
    sample = Sample({"x": np.ones(4), "w": weights}, weight="w", cut="w < 10")
    total = sample.histogram("x", bins=1, range=(0, 2)).sum()
    assert (total.value, total.variance) == (2, 4)
