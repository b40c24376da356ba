from contextlib import closing

import awkward as ak
import numpy as np
import pytest
import uproot

import hepfit as hf
from hepfit.data.readers import BadFileError, ReadOptions
from hepfit.data.readers.opening import FileReader

VALUES = np.arange(2000) % 17 / 4


@pytest.fixture(params=["ttree", "rntuple", "parquet", "h5"])
def whole(request, tmp_path, write_root):
    path = tmp_path / f"a.{request.param}"
    if request.param == "parquet":
        pytest.importorskip("pyarrow")
        ak.to_parquet(ak.Array({"x": VALUES}), path)
    elif request.param == "h5":
        with pytest.importorskip("h5py").File(path, "w") as file:
            file["x"] = VALUES
    else:
        path = write_root(tmp_path / "a.root", {"x": VALUES}, request.param, parts=3)
    return path


def test_a_truncated_file_is_named(whole, read):
    content = whole.read_bytes()
    assert read(whole, "x") == VALUES.tolist()
    for size in (0, 3, 50, 300, len(content) // 2, len(content) - 1):
        whole.write_bytes(content[:size])
        with pytest.raises(BadFileError, match=whole.name):
            read(whole, "x")


def test_an_error_page_saved_as_a_root_file(tmp_path, read):
    (tmp_path / "a.root").write_text("<html>Not found</html>")
    with pytest.raises(BadFileError, match="not a ROOT file"):
        read(tmp_path / "a.root", "x")


def test_a_file_that_was_never_filled(tmp_path, read):
    uproot.recreate(tmp_path / "a.root").close()
    with pytest.raises(BadFileError, match="holds nothing"):
        read(tmp_path / "a.root", "x")


def test_a_damaged_basket_is_named_and_can_be_skipped(tmp_path, write_root):
    write_root(tmp_path / "good.root", {"x": VALUES})
    bad = write_root(tmp_path / "bad.root", {"x": VALUES}, parts=2)
    with uproot.open(bad) as file:
        branch = file["t"]["x"]
        end = branch.member("fBasketSeek")[1] + branch.member("fBasketBytes")[1]
    content = bytearray(bad.read_bytes())
    content[end - 20] ^= 0xFF
    bad.write_bytes(content)
    with pytest.raises(hf.HepfitError, match=r"bad\.root is damaged"):
        hf.Sample(tmp_path / "*.root").histogram("x", bins=[0, 9])
    with pytest.warns(hf.HepfitWarning, match=r"bad\.root"):
        kept = hf.Sample(tmp_path / "*.root", on_bad_file="skip").histogram("x", bins=[0, 9])
    assert kept.sum().value == len(VALUES)


@pytest.mark.parametrize("name", ["ttree.root", "rntuple.root"])
def test_a_flipped_bit_anywhere_gives_the_same_numbers_or_an_error(tmp_path, written_by_root, name):
    """Only where there is a checksum: ROOT stores these RNTuple pages and ZLIB baskets with one."""

    def numbers(path):
        with closing(FileReader(str(path), ReadOptions("t"))) as reader:
            column = reader.read(["grid"], 0, reader.entries)["grid"]
        return column.values.tolist()

    content, expected = (written_by_root / name).read_bytes(), numbers(written_by_root / name)
    refused = 0
    for place in np.random.default_rng(1).choice(len(content), 150, replace=False):
        damaged = bytearray(content)
        damaged[place] ^= 1 << place % 8
        (tmp_path / name).write_bytes(damaged)
        try:
            assert numbers(tmp_path / name) == expected
        except hf.HepfitError:
            refused += 1
    assert refused > 5


def assert_never_skipped(files, message):
    with pytest.raises(hf.HepfitError, match=message) as caught:
        hf.Sample(files, on_bad_file="skip").histogram("x", bins=[0, 9])
    assert "is damaged" not in str(caught.value)


@pytest.mark.parametrize("codec", [b"CS", b"Q9"])
def test_a_codec_that_uproot_lacks_is_no_damage(tmp_path, write_root, codec):
    write_root(tmp_path / "good.root", {"x": VALUES})
    path = write_root(tmp_path / "other.root", {"x": VALUES})
    with uproot.open(path) as file:
        start = int(file["t"]["x"].member("fBasketSeek")[0])
    content = path.read_bytes()
    path.write_bytes(content[:start] + content[start:].replace(b"ZL\x08", codec + b"\x08", 1))
    assert_never_skipped(tmp_path / "*.root", r"other\.root.*compression")


def test_a_fault_of_our_own_is_no_damage(whole, monkeypatch):
    for module in ("ttree", "block_reader", "hdf5"):
        monkeypatch.setattr(f"hepfit.data.readers.{module}.sharing_offsets", None)
    assert_never_skipped(whole, "TypeError.*on_bad_file does not apply")
