"""Against what ROOT itself read from the objects that it wrote."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

import hepfit as hf
from hepfit.data.stored_objects import (
    stored_efficiency,
    stored_histogram,
    stored_matrix,
    stored_points,
)


@pytest.fixture
def path(written_by_root):
    return str(written_by_root / "objects.root")


@pytest.fixture
def by_root(written_by_root):
    return json.loads((written_by_root / "objects.json").read_text())


def assert_same(histogram, expected):
    view = histogram.to_boost().view(flow=True)
    assert_allclose(view.value, expected["values"], rtol=1e-14)
    assert_allclose(np.sqrt(view.variance), expected["errors"], rtol=1e-14)


def test_histograms_in_a_config(path, by_root):
    entries = {
        "counts": {"file": path, "object": "deep/counts"},
        "weighted": {"file": path, "object": "weighted", "label": "m", "unit": "GeV"},
    }
    run = hf.run({"histograms": entries})
    counts, weighted = run.histograms.values()
    assert_same(counts, by_root["counts"])
    assert_same(weighted, by_root["weighted"])
    assert (counts.label, weighted.label, weighted.unit) == ("m [GeV]", "m", "GeV")
    assert counts.edges[3] == 0.3
    assert weighted.edges.tolist() == [0, 0.1, 0.5, 1]
    assert [file.path for file in run.provenance.files] == [path]


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"object": "count"}, "did you mean 'counts'"),
        ({"object": "plane"}, "TH2D: a one-dimensional histogram"),
        ({"object": "profile"}, "'points'"),
        ({"object": "counts", "bins": 5}, "without 'bins'"),
        ({}, "'object' must be given"),
    ],
)
def test_mistakes_are_named(path, entry, message):
    with pytest.raises(hf.HepfitError, match=message):
        hf.run({"histograms": {"h": {"file": path, **entry}}})


def test_unknown_errors_draw_a_warning(path):
    assert "no Σw²" in stored_histogram(path, "by_hand").warnings[0]
    assert not stored_histogram(path, "counts").warnings


@pytest.mark.parametrize("name", ["profile", "spread"])
def test_a_profile_gives_means_and_their_errors(path, by_root, name):
    points = stored_points(path, name)
    assert points.x.tolist() == [0.125, 0.375, 0.625, 0.875, 1.125]
    assert_allclose(points.y, by_root["profile"]["values"][1:6], rtol=1e-12)
    assert_allclose(points.yerr, [by_root["profile"]["errors"][1:6]] * 2, rtol=1e-12)
    assert points.warnings == ("1 stored bins have no error and are left out",)


def test_an_efficiency(path, by_root):
    efficiency = stored_efficiency(path, "efficiency")
    assert_same(efficiency.passed, by_root["passed"])
    assert_same(efficiency.total, by_root["total"])


def test_graphs(path):
    plain, errors, asymmetric = (stored_points(path, n) for n in ("graph", "errors", "asymmetric"))
    assert (plain.y.tolist(), plain.xerr, plain.yerr) == ([0, 1, 4, 9], None, None)
    assert (errors.xerr, errors.label, errors.y_label) == (None, "t [s]", "v")
    assert_allclose(errors.yerr, [[0.5, 1.5, 2.5, 3.5]] * 2)
    assert_allclose(asymmetric.xerr, [[0.1] * 4, [0.2] * 4])
    assert_allclose(asymmetric.yerr, [[1, 2, 3, 4], [2, 3, 4, 5]])
    assert asymmetric.label == "angle"


def test_matrices(path, by_root, tmp_path):
    cells = np.reshape(by_root["plane"]["values"], (5, 4))
    assert_allclose(stored_matrix(path, "plane"), cells[1:-1, 1:-1].T)
    assert_allclose(stored_matrix(path, "matrix"), [[0, 1, 2], [10, 11, 12]])
    assert_allclose(stored_matrix(path, "symmetric"), np.outer([1, 2, 3], [1, 2, 3]))
    np.savetxt(tmp_path / "c.txt", [[1, 0.5], [0.5, 2]])
    assert_allclose(stored_matrix(str(tmp_path / "c.txt")), [[1, 0.5], [0.5, 2]])


def test_entries_in_a_buffer_count(written_by_root):
    path = str(written_by_root / "buffers.root")
    by_root = json.loads((written_by_root / "buffers.json").read_text())
    for name in ("waiting", "emptied"):
        assert_same(stored_histogram(path, name), by_root[name])
    without_range = stored_histogram(path, "without_range")
    assert without_range.values.sum() == pytest.approx(sum(by_root["without_range"]["values"]))
    assert "not yet chosen a range" in without_range.warnings[0]
    for name, reading in {"plane": stored_matrix, "profile": stored_points}.items():
        with pytest.raises(hf.HepfitError, match="still in its buffer"):
            reading(path, name)


@pytest.mark.parametrize(("part", "expected"), [("1", 50), ("0", 100), ("3", 25)])
def test_a_bins_label_comes_before_its_number(written_by_root, part, expected):
    sample = {"files": str(written_by_root / "buffers.root"), "tree": "t"}
    sample["sum_of_weights"] = f"cutflow/{part}"
    histogram = {"sample": "s", "value": "charge", "bins": [-2, 2]}
    run = hf.run({"samples": {"s": sample}, "histograms": {"h": histogram}})
    assert run.samples["s"].sum_of_weights == expected
