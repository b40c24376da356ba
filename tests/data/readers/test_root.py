from contextlib import closing

import awkward as ak
import numpy as np
import pytest
import uproot

import hepfit as hf
from hepfit.data.readers import ReadOptions
from hepfit.data.readers.opening import FileReader

ENTRIES = range(60)
# The rules that files/make.py follows.
BOTH = {
    "n": [i % 4 for i in ENTRIES],
    "v": [[i + 0.25 * j for j in range(i % 4)] for i in ENTRIES],
    "flags": [[j % 2 == 1 for j in range(i % 4)] for i in ENTRIES],
    "grid": [[[i, i + 1, i + 2], [i + 3, i + 4, i + 5]] for i in ENTRIES],
    "text": ["odd" if i % 2 else "even" for i in ENTRIES],
}
TTREE = BOTH | {
    "x": BOTH["v"],
    "pairs": [[[i, j] for j in range(i % 4)] for i in ENTRIES],
    "packed": list(ENTRIES),
    "word": BOTH["text"],
    "list.a": [0.5 * i for i in ENTRIES],
    "list.b": [-i for i in ENTRIES],
    "p4.fP.fX": list(ENTRIES),
    "p4.fE": [2 * i for i in ENTRIES],
    "first.fCoordinates.fX": list(ENTRIES),
    "second.fCoordinates.fX": [-i for i in ENTRIES],
    "second/fCoordinates/fCoordinates.fX": [-i for i in ENTRIES],
}
RNTUPLE = BOTH | {
    "vv": [[[i] * j for j in range(i % 4)] for i in ENTRIES],
    "maybe": [i if i % 3 else None for i in ENTRIES],
    "pair._1": [-i for i in ENTRIES],
    "late": [i if i >= 25 else 0 for i in ENTRIES],
    "late_list": [[i] * (i % 4) if i >= 25 else [] for i in ENTRIES],
}


@pytest.mark.parametrize("step", [7, 60])
@pytest.mark.parametrize(("file", "expected"), [("ttree.root", TTREE), ("rntuple.root", RNTUPLE)])
def test_every_kind_of_branch_that_root_wrote(read, written_by_root, file, expected, step):
    assert {name: read(written_by_root / file, name, step) for name in expected} == expected


def test_the_newest_cycle_is_read_unless_one_is_named(read, written_by_root):
    path = written_by_root / "ttree.root"
    assert read(path, "n", tree="t") == BOTH["n"]
    assert read(path, "n", tree="t;1") == BOTH["n"][:30]


@pytest.mark.parametrize(
    ("file", "name", "message"),
    [
        ("ttree.root", "fCoordinates.fX", "write `first/.*` or `second/.*`"),
        ("ttree.root", "list", "several parts.*list.a, list.b"),
        ("ttree.root", "first", "several parts"),
        ("rntuple.root", "either", "variant"),
    ],
)
def test_what_is_no_column_is_refused(read, written_by_root, file, name, message):
    with pytest.raises(hf.HepfitError, match=message):
        read(written_by_root / file, name)


@pytest.mark.parametrize("kind", ["ttree", "rntuple"])
@pytest.mark.parametrize(
    "codec", [None, uproot.ZLIB(1), uproot.LZMA(1), uproot.LZ4(1), uproot.ZSTD(1)], ids=str
)
def test_every_dtype_in_every_codec(tmp_path, write_root, read, kind, codec):
    random = np.random.default_rng(1)
    counts = random.poisson(2, 300)
    arrays = {"flag": random.random(300) < 0.5}
    for dtype in ("i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"):
        limits = np.iinfo(dtype)
        arrays[dtype] = random.choice(np.array([limits.min, 1, limits.max], dtype), 300)
    for dtype in ("f4", "f8"):
        arrays[dtype] = ak.unflatten(random.integers(0, 9, counts.sum()).astype(dtype) / 7, counts)
    path = write_root(tmp_path / "a.root", arrays, kind, parts=3, compression=codec)
    for name, array in arrays.items():
        assert read(path, name, 130) == array.tolist()


@pytest.mark.parametrize("kind", ["ttree", "rntuple"])
def test_a_collection_has_one_offsets_array(tmp_path, write_root, kind):
    jets = ak.Array([[1.0, 2.0], [], [3.0], [4.0]])
    others = ak.Array([[1.0], [2.0], [], [3.0, 4.0]])
    path = write_root(tmp_path / "a.root", {"a": jets, "b": jets, "c": others}, kind, parts=2)
    with closing(FileReader(str(path), ReadOptions())) as reader:
        assert reader.boundaries(["a", "c"]) == [0, 2, 4]
        a, b, c = reader.read(["a", "b", "c"], 0, 4).values()
        assert reader.read([], 1, 3) == {}
    assert a.offsets[0] is b.offsets[0]
    assert c.offsets[0].tolist() == [0, 1, 2, 2, 4]


@pytest.mark.parametrize("kind", ["ttree", "rntuple"])
def test_an_empty_tree_gives_an_empty_histogram(tmp_path, write_root, kind):
    write_root(tmp_path / "a.root", {"x": np.zeros(0)}, kind)
    write_root(tmp_path / "b.root", {"x": [0.5]}, kind)
    for pattern, total in (("a.root", 0), ("?.root", 1)):
        assert hf.Sample(tmp_path / pattern).histogram("x", bins=[0, 1]).sum().value == total


def test_odd_names_of_files_trees_and_branches(tmp_path, write_root):
    arrays = {"Jets:pt": [1.0, 2.0], "a/b": [0.0, 2.0], "x.y": [0.0, 1.0]}
    path = write_root(tmp_path / "run:1 [µ]" / "$a*.root.1", arrays, name="deep/er/t")
    histogram = hf.Sample(path).histogram("`Jets:pt` + `a/b` + x.y", bins=[1, 2, 5, 6])
    assert histogram.values().tolist() == [1, 0, 1]


def test_a_tree_must_be_named_where_there_are_several(tmp_path, read):
    with uproot.recreate(tmp_path / "a.root") as file:
        for value, name in enumerate(["Events", "meta/Runs"]):
            file.mktree(name, {"x": "i4"}).extend({"x": [value]})
    assert read(tmp_path / "a.root", "x", tree="meta/Runs") == [1]
    with pytest.raises(hf.HepfitError, match=r"several trees \(Events, meta/Runs\)"):
        read(tmp_path / "a.root", "x")
    with pytest.raises(hf.HepfitError, match="did you mean 'Events'"):
        read(tmp_path / "a.root", "x", tree="events")


def test_only_the_branches_in_use_are_parsed(tmp_path, write_root, read):
    arrays = {f"b{i:03}": [[float(i)], []] for i in range(50)}
    path = write_root(tmp_path / "a.root", arrays)
    with closing(FileReader(str(path), ReadOptions())) as reader:
        assert not reader.has("absent")
        assert reader.read(["b049"], 0, 2)["b049"].values.tolist() == [49]
        assert len(reader._reader._tree._loaded) == 2  # itself and its counter


def test_an_rntuples_char_has_a_sign(read, written_by_root):
    assert read(written_by_root / "buffers.root", "charge") == [-1, 1]
    assert read(written_by_root / "buffers.root", "charges") == [[-1], [-1, 1]]


def test_a_geant4_ntuple(read, written_by_root):
    path = written_by_root / "geant4.root"
    with uproot.open(path) as file:
        for tree in file.keys(filter_classname="TTree"):
            for name, branch in file[tree].items():
                assert read(path, name, 70, tree=tree) == branch.array().tolist()
            assert file[tree].num_entries == 200


@pytest.mark.parametrize("internal", ["lazy_tree.read_object_any", "baskets.Model_TBasket"])
def test_plain_uproot_takes_over_where_an_internal_fails(
    read, written_by_root, monkeypatch, internal
):
    monkeypatch.setattr(f"hepfit.data.readers.{internal}", None)
    assert {name: read(written_by_root / "ttree.root", name) for name in TTREE} == TTREE
