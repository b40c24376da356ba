"""Public files from several experiments, against uproot and NumPy alone."""

import awkward as ak
import numpy as np
import pytest
import uproot

import hepfit as hf
from hepfit.data.readers.ttree import TTreeReader
from hepfit.expr import quoted

CASES = {
    **{f"uproot-Zmumu{codec}": ("events", "M Q1") for codec in ("", "-lz4", "-lzma", "-zstd")},
    "uproot-HZZ": ("events", "Muon_Px EventWeight Jet_ID"),
    "uproot-hepdata-example": ("ntuple", "px i"),
    "nano_tt_v12": ("Events", "Jet_btagDeepFlavB Jet_hadronFlavour genWeight"),
    "nanoAOD_2015_CMS_Open_Data_ttbar": ("Events", "Jet_pt genWeight event"),
    "nano_dy": ("Events", "Muon_pt nMuon"),
    "nano_dy_rntuple": ("Events", "Muon_pt nMuon"),
    "nano_dy_empty_rntuple": ("Events", "Muon_pt"),
    "uproot-empty": ("tree", "x y z"),
    "Run2012BC_DoubleMuParked_Muons_1000evts_rntuple_v1-0-0-0": ("Events", "Muon_pt nMuon"),
    "test_multiple_cluster_groups_rntuple_v1-0-0-0": ("ntuple", "one int_vector"),
    "PHYSLITE_example": (
        "CollectionTree",
        "AnalysisJetsAuxDyn.pt AnalysisJetsAuxDyn.NumTrkPt500 EventInfoAuxDyn.mcEventWeights",
    ),
    "uproot-mc10events": ("Events", "Muon.pt Muon/Muon.eta"),
    "uproot-nesteddirs": ("one/two/tree", "Float64 ArrayInt32 SliceFloat32"),
    "uproot-sample-6.20.04-zlib": (
        "sample",
        " ".join(
            shape + dtype
            for shape in ("", "a", "A")
            for dtype in ("b", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "f4", "f8")
        ),
    ),
    "uproot-leaflist": ("tree", "leaflist.x leaflist.y leaflist.z"),
    "uproot-vectorVectorDouble": ("t", "x"),
}


def assert_same_histogram(sample, name, array):
    values = ak.to_numpy(ak.flatten(array, axis=None)).astype(np.float64)
    edges = np.linspace(values.min(initial=0) - 0.5, values.max(initial=0) + 0.5, 30)
    histogram = sample.histogram(quoted(name), bins=edges)
    assert histogram.values().tolist() == np.histogram(values, edges)[0].tolist()
    assert histogram.sum(flow=True).value == len(values)


def test_no_file_is_left_out(real_data):
    assert {path.stem for path in (real_data / "root").glob("*.root")} <= CASES.keys()


@pytest.mark.parametrize("stem", CASES)
def test_root_files(real_data, read, stem):
    path, (tree, names) = real_data / "root" / f"{stem}.root", CASES[stem]
    # uproot takes seconds to read a field of these two, whose entries are those of the TTree.
    twin = path.with_name("nano_dy.root") if stem.startswith("nano_dy_") else path
    with uproot.open(twin) as file:
        for name in names.split():
            if name.startswith("leaflist."):
                array = file[tree]["leaflist"].array()[name.removeprefix("leaflist.")]
            else:
                array = file[tree][name].array()
            array = array[:0] if "empty" in stem else array
            assert read(path, name, len(array) // 3 + 1, tree=tree) == array.tolist()
            assert_same_histogram(hf.Sample(path, tree=tree), name, array)


def test_parquet(real_data, read):
    with uproot.open(real_data / "root" / "nano_dy.root") as file:
        for name in ("Muon_pt", "genWeight", "Jet_jetId"):
            array = file["Events"][name].array()
            assert read(real_data / "nano_dy.parquet", name, 9) == array.tolist()
            assert_same_histogram(hf.Sample(real_data / "nano_dy.parquet"), name, array)


@pytest.mark.parametrize("stem", [stem for stem in CASES if "rntuple" not in stem])
def test_the_quick_reader_agrees_with_plain_uproot(real_data, stem):
    """On every tree, and on every branch or, in the widest trees, on 60 at even steps."""
    compared = 0
    with uproot.open(real_data / "root" / f"{stem}.root") as file:
        for tree in file.keys(filter_classname=["TTree", "TNtuple"]):
            quick, plain = (TTreeReader(file.key(tree), 0) for _ in range(2))
            while plain.slow_down():
                pass
            names = plain.branches()
            for name in reversed(names[:: len(names) // 60 + 1]):
                assert outcome(quick, name) == outcome(plain, name), name
                compared += 1
            assert quick.branches() == names
            assert quick._is_lazy
            assert quick._reads_baskets
    assert compared


def outcome(reader, name):
    try:
        column = reader.read([name], min(1, reader.entries), min(3000, reader.entries))[name]
    except hf.HepfitError as error:
        return str(error)
    return column.values.dtype, column.values.tobytes(), [one.tolist() for one in column.offsets]
