"""From ``files`` and ``friends`` to what is read."""

import os
import pickle
from pathlib import Path

import pytest
import uproot

import hepfit as hf
from hepfit.blocks.samples import SampleEntry
from hepfit.data.engine.sources import sources_of
from hepfit.data.engine.stored_weights import stored_weights


@pytest.fixture
def folder(tmp_path, monkeypatch, write_root):
    folder = tmp_path / "work [1]"
    write_root(folder / "mc" / "a.root", {"x": [1, 2]})
    write_root(folder / "mc" / "b.root", {"x": [3]}, "rntuple")
    write_root(folder / "scores" / "a.root", {"x": [-1, -2], "score": [10, 20]}, name="nn")
    write_root(folder / "scores" / "b.root", {"x": [-3], "score": [30]})
    (folder / "mc" / "all.txt").write_text("\ufeff# inputs\r\nb.root\r\n\r\n$WORK/mc/a.root \r\n")
    monkeypatch.setenv("WORK", str(folder))
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.chdir(folder)
    return folder


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ("mc/*.root", [1, 2, 3]),
        (["mc/b.root", Path("mc/a.root")], [3, 1, 2]),
        ("**/b.root", [3, -3]),
        ("mc/all.txt", [3, 1, 2]),
        ("~/mc/b.root", [3]),
        ("${WORK}/mc/*.root", [1, 2, 3]),
    ],
)
def test_ways_to_name_files(folder, read, files, expected):
    assert read(files, "x") == expected


def test_a_configs_paths_start_from_its_folder(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)
    entry = SampleEntry(files=["mc/*.root"], friends={"nn": "scores/*.root"}, weight="score")
    assert entry.to_sample(folder).histogram("x", bins=[0, 3, 4]).values().tolist() == [30, 30]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["mc/*.root", "data/*.root"], r"no file matches data/\*.root"),
        ("mc/aa.root", "did you mean 'a.root'"),
        ("mc/a.root:t", "tree: t"),
        ("mc", "is a folder"),
        ("$NOT_SET_ANYWHERE/a.root", "NOT_SET_ANYWHERE.*is not set"),
        ([], "empty"),
        ("", "not a path"),
        ("ftp://127.0.0.1/a.root", "URLs start with"),
        (Path("root://127.0.0.1//a.root"), "as a string"),
        ("gap.txt", "gap.txt, line 2: no file matches mc/c.root"),
        ("loop.txt", "include each other"),
    ],
)
def test_files_that_are_not_there(folder, files, message):
    (folder / "gap.txt").write_text("mc/a.root\nmc/c.root\n")
    (folder / "loop.txt").write_text("loop.txt\n" * 50)
    with pytest.raises(hf.HepfitError, match=message):
        sources_of(hf.Sample(files))


def test_a_file_listed_twice_is_read_once(folder):
    (folder / "link.root").symlink_to("mc/a.root")
    sample = hf.Sample(["mc/*.root", "link.root", "scores/../mc/a.root"])
    with pytest.warns(hf.HepfitWarning, match="mc/a.root is listed 3 times"):
        assert sample.histogram("x", bins=[0, 9]).sum().value == 3


def test_friends_add_branches(folder, read):
    friends = {"nn": "scores/*.root"}
    assert read("mc/*.root", "score", 1, tree="t", friends=friends) == [10, 20, 30]
    assert read("mc/*.root", "x", friends=friends) == [1, 2, 3]
    assert read("mc/*.root", "nn.x", friends=friends) == [-1, -2, -3]
    (folder / "a.csv").write_text("score\n0.5\n0.75\n")
    friends = {"old": "scores/a.root", "new": "a.csv"}
    assert read("mc/a.root", "new.score", friends=friends) == [0.5, 0.75]
    with pytest.raises(hf.HepfitError, match=r"write old\.score or new\.score"):
        read("mc/a.root", "score", friends=friends)


def test_a_friend_in_the_same_file(folder, read):
    with uproot.update(folder / "mc" / "a.root") as file:
        file.mktree("extra", {"y": "i4"}).extend({"y": [5, 6]})
    assert read("mc/a.root", "y", tree="t", friends={"f": {"tree": "extra"}}) == [5, 6]


@pytest.mark.parametrize(
    ("friend", "message"),
    [
        (["scores/b.root", "scores/a.root"], "a.root has 2 entries, but its friend .*b.root has 1"),
        ("scores/a.root", "the sample has 2 files and its friend 1"),
        ({"files": "scores/*.root", "tree": "nn"}, "b.root has no tree 'nn'"),
        ({"file": "scores/*.root"}, "not 'file'"),
    ],
)
def test_friends_that_do_not_fit(folder, read, friend, message):
    with pytest.raises(hf.HepfitError, match=message) as caught:
        read("mc/*.root", "score", friends={"f": friend})
    assert caught.value.key[:2] == ("friends", "f")


def test_the_identity_changes_with_all_that_is_read(folder):
    def identity(**options):
        (source,), _ = sources_of(hf.Sample("mc/a.root", **options))
        assert pickle.loads(pickle.dumps(source)) == source
        return source.identity

    friends = {"f": "scores/a.root"}
    options = [{}, {"tree": "t"}, {"decimal": ","}, {"delimiter": ";"}, {"skip_rows": 0}]
    options += [{"friends": friends}, {"friends": {"g": "scores/a.root"}}]
    seen = [identity(**one) for one in options]
    assert identity(cut="x > 1") == seen[0]
    for changed in ("scores/a.root", "mc/a.root"):
        os.utime(changed, (1, 1))
        seen.append(identity(friends=friends))
    assert len(set(seen)) == len(seen)
    for sample in (hf.Sample({"x": [1]}), hf.Sample("mc/b.root", friends={"f": {"y": [1]}})):
        assert sources_of(sample)[0][0].identity is None


@pytest.mark.parametrize(
    "options",
    [
        {"on_bad_file": "ignore"},
        {"decimal": ";"},
        {"delimiter": ";;"},
        {"skip_rows": -1},
        {"cross_section": float("nan")},
        {"friends": "scores.root"},
        {"sum_of_weights": 0},
        {"sum_of_weights": 10, "on_bad_file": "skip"},
    ],
)
def test_bad_options_are_named(options):
    with pytest.raises(hf.HepfitError, match=next(iter(options))):
        hf.Sample("a.root", **options)


def test_stored_sums_of_weights(written_by_root):
    (tree, objects), _ = sources_of(
        hf.Sample([written_by_root / "ttree.root", written_by_root / "objects.root"])
    )
    assert stored_weights(tree, "t/list.a") == sum(range(60)) / 2
    assert stored_weights(objects, "cutflow/all") == stored_weights(objects, "cutflow/2") == 125.5
    for source, name in ((tree, "t/x"), (tree, "t/absent"), (tree, "n"), (objects, "cutflow/0")):
        with pytest.raises(hf.HepfitError) as caught:
            stored_weights(source, name)
        assert caught.value.key == ("sum_of_weights",)
