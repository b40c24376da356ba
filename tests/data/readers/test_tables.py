"""Parquet, HDF5 and arrays in memory."""

import awkward as ak
import numpy as np
import pytest

import hepfit as hf

NESTED = [
    {"w": 1.5, "tag": "b", "jet": [{"pt": 1.0, "hits": [1, 2]}, {"pt": 2.0, "hits": []}]},
    {"w": None, "tag": "c", "jet": []},
    {"w": 2.5, "tag": "µ", "jet": [{"pt": None, "hits": [3]}]},
]
LEAVES = {
    "w": [1.5, None, 2.5],
    "tag": ["b", "c", "µ"],
    "jet.pt": [[1.0, 2.0], [], [None]],
    "jet.hits": [[[1, 2], []], [], [[3]]],
}


@pytest.mark.parametrize("step", [1, 3])
@pytest.mark.parametrize("writer", ["memory", "arrow", "polars", "awkward", "pyarrow"])
def test_nested_records_with_gaps(tmp_path, read, writer, step):
    data = tmp_path / "a.parquet"
    if writer == "memory":
        data = ak.Array(NESTED)
    elif writer == "polars":
        data = pytest.importorskip("polars").DataFrame(NESTED)
    elif writer == "arrow":
        data = pytest.importorskip("pyarrow").Table.from_pylist(NESTED)
    else:
        pa, pq = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
        if writer == "awkward":
            ak.to_parquet(ak.Array(NESTED), data, row_group_size=2)
        else:
            pq.write_table(pa.Table.from_pylist(NESTED), data, row_group_size=2)
    assert {name: read(data, name, step) for name in LEAVES} == LEAVES


def test_structs_in_memory_have_their_fields(read):
    pa, pl = pytest.importorskip("pyarrow"), pytest.importorskip("polars")
    rows = [{"mu": {"p4": {"pt": 1.5}}}, {"mu": None}, {"mu": {"p4": {"pt": 2.5}}}]
    table = pa.concat_tables([pa.Table.from_pylist(rows)] * 2).slice(1)
    frame = pl.from_arrow(table)
    for data in (table, frame, {"mu": table["mu"]}, {"mu": frame["mu"]}, table.to_pandas()):
        assert read(data, "mu.p4.pt", 2) == [None, 2.5, 1.5, None, 2.5]


@pytest.mark.parametrize("on_disk", [False, True])
def test_a_data_frame(tmp_path, read, on_disk):
    pd = pytest.importorskip("pandas")
    columns = {"m (GeV)": [1.0, 2.0, 3.0], "a.b": [1, None, 3], "kind": ["b", "c", "b"]}
    columns |= {"lists": [[1.0], [], [2.0, 3.0]], "layout": [True, False, True]}
    data = pd.DataFrame(columns, index=[7, 0, 3]).astype({"a.b": "Int64", "kind": "category"})
    if on_disk:
        pytest.importorskip("pyarrow")
        data.to_parquet(data := tmp_path / "a.parquet")
    assert {name: read(data, name, 2) for name in columns} == columns


def test_a_dict_of_arrays_of_any_kind(read):
    data = {
        "list": [1, 2],
        "swapped": np.array([1.5, 2.5], ">f4"),
        "masked": np.ma.array([1.0, 2.0], mask=[True, False]),
        "matrix": np.array([[1, 2], [3, 4]]).T,
        "record": np.array([(1, 2.0), (3, 4.0)], "i4,f8"),
        "ragged": [np.array([1.0]), np.array([2.0, 3.0])],
    }
    expected = {
        "list": [1, 2],
        "swapped": [1.5, 2.5],
        "masked": [None, 2.0],
        "matrix": [[1, 3], [2, 4]],
        "record.f1": [2.0, 4.0],
        "ragged": [[1.0], [2.0, 3.0]],
    }
    assert {name: read(data, name, 1) for name in expected} == expected


@pytest.mark.parametrize(
    ("data", "message"),
    [
        ({"x": [1, 2], "y": [1]}, "'x' has 2 entries, but 'y' has 1"),
        ({"x": 1.0}, "'x' must be an array"),
        ({"x": [1j]}, "complex"),
        ({"x": [1, "a"]}, "not numbers"),
        ({"x": [object()]}, "Python objects"),
        (ak.Array([1.0]), "no named columns"),
        (np.zeros(3), "not ndarray"),
    ],
)
def test_unusable_arrays_are_named(read, data, message):
    with pytest.raises(hf.HepfitError, match=message):
        read(data, "x")


def test_a_config_in_python_takes_arrays_and_samples():
    data = {"x": np.array([0.5, 1.5, 1.5])}
    friends = {"more": {"w": np.array([1.0, 2.0, 4.0])}}
    samples = {"a": {"files": data}, "b": hf.Sample(data, friends=friends, weight="w")}
    histograms = {name: {"sample": name, "value": "x", "bins": [0, 1, 2]} for name in samples}
    run = hf.run({"samples": samples, "histograms": histograms})
    assert [one.values.tolist() for one in run.histograms.values()] == [[1, 2], [1, 6]]


def test_hdf5_jets_with_their_tracks(tmp_path, read):
    h5py = pytest.importorskip("h5py")
    jets = np.array([(1.5, 5, 0.25), (2.5, 0, 0.5)], [("pt", ">f4"), ("id", "i4"), ("pb", "f2")])
    tracks = np.array([[(1.0,), (2.0,)], [(3.0,), (4.0,)]], [("d0", "f4")])
    path = tmp_path / "a.h5"
    with h5py.File(path, "w") as file:
        file.create_dataset("jets", data=jets, compression="lzf")
        file["tracks"], file["events"] = tracks, np.array([(7,)], [("number", "i8")])
        file["plain/x"], file["plain/name"], file["plain/short"] = [1, 2, 3], ["a", "b", "µ"], [1]
    assert [read(path, name, 1) for name in ("pt", "id", "pb")] == [[1.5, 2.5], [5, 0], [0.25, 0.5]]
    assert read(path, "tracks.d0") == read(path, "d0", tree="tracks") == [[1, 2], [3, 4]]
    assert read(path, "number", tree="/events") == [7]
    assert read(path, "name", 2, tree="plain") == ["a", "b", "µ"]
    with pytest.raises(hf.HepfitError, match="has 1 entries, not 3"):
        read(path, "short", tree="plain")
    with pytest.raises(hf.HepfitError, match="did you mean 'jets'"):
        read(path, "pt", tree="jet")
