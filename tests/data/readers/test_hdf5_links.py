"""Virtual datasets, links and codecs of HDF5, against h5py."""

import subprocess
import sys

import numpy as np
import pytest

import hepfit as hf

h5py = pytest.importorskip("h5py")
WRITE_WITH_FTAG = """
import h5py
from ftag.hdf5 import H5Writer
from ftag.mock import get_mock_file
from ftag.vds import create_virtual_file

for number, count in enumerate((300, 200)):
    _, mock = get_mock_file(count, f"mock{number}.h5")
    data = {name: mock[name][:] for name in ("jets", "tracks")}
    dtypes, shapes = ({k: getattr(v, key) for k, v in data.items()} for key in ("dtype", "shape"))
    writer = H5Writer(f"sample/part{number}.h5", dtypes, shapes, shuffle=False)
    writer.write(data)
    writer.close()
create_virtual_file("sample/part*.h5", "virtual.h5")
"""


def rows(*values):
    return np.array(values, "f8").view([("x", "f8")])


def write(path, **datasets):
    with h5py.File(path, "w") as file:
        file.update(datasets)


def write_virtual(path, length, *pieces):
    """Each piece is (where in the layout, file, the source's length, which of its rows)."""
    layout = h5py.VirtualLayout((length,), rows().dtype)
    for there, source, size, taken in pieces:
        layout[there] = h5py.VirtualSource(source, "jets", shape=(size,))[taken]
    with h5py.File(path, "w") as file:
        file.create_virtual_dataset("jets", layout)


def total(files, **options):
    return hf.Sample(files, weight="x", **options).histogram("x", bins=[0, 99]).sum().value


@pytest.fixture
def parts(tmp_path, monkeypatch):
    """virtual.h5 joins a.h5 and b.h5."""
    monkeypatch.chdir(tmp_path)
    write("a.h5", jets=rows(1, 2, 3))
    write("b.h5", jets=rows(4, 5))
    write_virtual("virtual.h5", 5, (np.s_[:3], "a.h5", 3, ...), (np.s_[3:], "b.h5", 2, ...))
    return tmp_path


def test_files_of_atlas_ftag_tools(tmp_path, read, cli):
    pytest.importorskip("ftag")
    (tmp_path / "sample").mkdir()
    subprocess.run([sys.executable, "-c", WRITE_WITH_FTAG], cwd=tmp_path, check=True)
    with h5py.File(tmp_path / "sample/part0.h5") as file:
        assert file["jets"].id.get_create_plist().get_filter_by_id(32004)  # LZ4
    with h5py.File(tmp_path / "mock0.h5") as first, h5py.File(tmp_path / "mock1.h5") as second:
        jets, tracks = (np.concatenate([first[k], second[k]]) for k in ("jets", "tracks"))
    assert read(tmp_path / "sample/*.h5", "pt") == jets["pt"].tolist()
    with h5py.File(tmp_path / "virtual.h5") as file:
        order = np.argsort(jets["pt"])[np.argsort(np.argsort(file["jets"]["pt"]))]
    assert read(tmp_path / "virtual.h5", "pt", 130) == jets["pt"][order].tolist()
    assert read(tmp_path / "virtual.h5", "tracks.valid", 130) == tracks["valid"][order].tolist()
    # In a new process, where nothing has loaded the codec.
    assert cli("init", "virtual.h5", "-o", "a.yaml").returncode == 0
    assert "MockTagger" in (tmp_path / "a.yaml").read_text()
    (tmp_path / "sample/part1.h5").unlink()
    failed = cli("check", "a.yaml")
    assert failed.returncode > 0
    assert "part1.h5, which is missing" in failed.stderr


@pytest.mark.parametrize("step", [1, 2, 5])
def test_virtual_datasets_read_as_in_h5py(parts, read, monkeypatch, step):
    write_virtual("mixed.h5", 4, (np.s_[::2], "a.h5", 3, np.s_[::2]), (np.s_[1::2], "b.h5", 2, ...))
    write_virtual("nested.h5", 3, (..., str(parts / "virtual.h5"), 5, np.s_[1:4]))
    monkeypatch.chdir(parts.parent)
    for name in ("virtual.h5", "mixed.h5", "nested.h5"):
        with h5py.File(parts / name) as file:
            assert file["jets"]["x"].all()
            assert read(parts / name, "x", step) == file["jets"]["x"].tolist()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda folder: (folder / "b.h5").unlink(), r"b\.h5, which is missing"),
        (lambda folder: write("b.h5", other=rows(4, 5)), r"'jets' in b\.h5 does not exist"),
        (lambda folder: write("b.h5", jets=rows(4)), "has the shape"),
        (lambda folder: (folder / "b.h5").write_bytes(b"\x89HDF\r\n\x1a\n"), r"b\.h5 is damaged"),
        (lambda folder: write_virtual("virtual.h5", 4, (np.s_[:3], "a.h5", 3, ...)), "no source"),
    ],
)
def test_a_source_that_cannot_be_read_gives_no_zeros(parts, change, message):
    assert total("virtual.h5") == 15
    change(parts)
    with pytest.raises(hf.HepfitError, match=message):
        total("virtual.h5")


def test_sources_count_for_the_cache_and_the_provenance(parts):
    histogram = {"sample": "s", "value": "x", "bins": [0, 5, 10]}
    config = {"samples": {"s": {"files": "virtual.h5"}}, "histograms": {"h": histogram}}
    assert hf.run(config).histograms["h"].values.tolist() == [4, 1]
    write("b.h5", jets=rows(6, 7))
    run = hf.run(config)
    assert run.histograms["h"].values.tolist() == [3, 2]
    for files in (run.provenance.files, run.provenance.inputs["samples.s"]):
        assert {parts / file.path for file in files} == set(parts.glob("*.h5"))


def test_a_virtual_dataset_beside_its_sources_is_refused(parts):
    with pytest.raises(hf.HepfitError, match="count twice"):
        total("*.h5")


def test_links(parts, read):
    write("external.h5", jets=h5py.ExternalLink("a.h5", "jets"))
    write("soft.h5", stored=rows(8), mine=h5py.SoftLink("/stored"), loop=h5py.SoftLink("/"))
    assert read("soft.h5", "x") == read("soft.h5", "x", tree="mine") == [8]
    assert total("external.h5") == 6
    write("a.h5", jets=rows(2, 3, 4))
    assert total("external.h5") == 9
    (parts / "a.h5").unlink()
    with pytest.raises(hf.HepfitError, match=r"links to 'jets' in a\.h5"):
        total(["b.h5", "external.h5"], on_bad_file="skip")


def test_a_missing_codec_is_named_and_never_skipped(parts):
    with h5py.File("packed.h5", "w") as file:
        options = {"chunks": (1,), "compression": 511, "allow_unknown_filter": True}
        jets = file.create_dataset("jets", (1,), rows().dtype, **options)
        jets.id.write_direct_chunk((0,), b"12345678")
    with pytest.raises(hf.HepfitError, match="needs HDF5 filter 511"):
        total(["a.h5", "packed.h5"], on_bad_file="skip")
