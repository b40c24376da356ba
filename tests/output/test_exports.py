import json
from types import SimpleNamespace

import boost_histogram as bh
import numpy as np
import pandas as pd
import pytest
import uhi.io.json
import uhi.schema
import uproot
from ruamel.yaml import YAML

import hepfit as hf
from hepfit.core.tables import Attachment, Binned, Curve, Quantity
from hepfit.output.export.content import Content
from hepfit.output.export.formats import write_exports

# HEPData's validator uses a deprecated interface, and leaves files open.
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*jsonschema:DeprecationWarning", "ignore:unclosed file.*yaml:ResourceWarning"
)


@pytest.fixture(scope="module")
def sums(analysis):
    """Σw and Σw² of the mass histogram, with underflow and overflow."""
    columns = analysis[1]
    edges = [-np.inf, *np.linspace(84, 98, 21), np.inf]
    return [np.histogram(columns["mass"], edges, weights=columns["w"] ** n)[0] for n in (1, 2)]


def test_the_root_file_has_the_histogram_and_the_fitted_curve(output, sums):
    with uproot.open(output / "histograms.root") as file:
        histogram = file["histograms_mass"]
        assert histogram.values(flow=True) == pytest.approx(sums[0])
        assert histogram.variances(flow=True) == pytest.approx(sums[1])
        assert histogram.axis().member("fTitle") == "mass [GeV]"
        x, y = file["fits_z_model"].values()
    assert x[y.argmax()] == pytest.approx(hf.load(output).fits["z"].parameters["mean"].value, 0.002)


def test_root_gets_the_sums_for_its_errors_and_chooses_a_graphs_range(output, sums):
    with uproot.open(output / "histograms.root") as file:
        members, graph = file["histograms_mass"].all_members, file["fits_z_model"]
    # TH1::GetEffectiveEntries is fTsumw² / fTsumw2, and GetMeanError divides by its root.
    inside = [own[1:-1].sum() for own in sums]
    assert [members["fTsumw"], members["fTsumw2"]] == pytest.approx(inside)
    assert members["fEntries"] == pytest.approx(sums[0].sum() ** 2 / sums[1].sum())
    assert graph.member("fMinimum") == graph.member("fMaximum") == -1111


def test_boost_histogram_reads_the_uhi_file(output, sums):
    text = (output / "histograms.json").read_text()
    uhi.schema.validate(json.loads(text))
    stored = json.loads(text, object_hook=uhi.io.json.object_hook)
    histogram = bh.Histogram(stored["histograms_mass"])
    assert histogram.values(flow=True) == pytest.approx(sums[0])
    assert histogram.variances(flow=True) == pytest.approx(sums[1])


def test_a_map_a_curve_and_an_attachment_in_each_format(tmp_path):
    axes = [
        Quantity("pt", np.array([0.0, 1, 5, np.inf]), "GeV"),
        Quantity(r"$\eta_\mu$ $p_\mathrm{T}^2$", np.arange(3.0)),
    ]
    values = np.array([[1, 2], [3, np.nan], [5, 6]])
    line = np.array([1, 2, np.inf])
    exports = [
        Binned("map", axes, values, values / 10, "efficiency"),
        Curve("map", [Quantity("x", np.arange(3.0)), Quantity("y", line, error=np.ones(3))]),
        Attachment("notes", "json", "{}"),
    ]
    content = Content("b", "n", SimpleNamespace(tables=list, exports=lambda: exports))
    write_exports([content], ["root", "uhi", "csv", "hepdata"], tmp_path)
    with uproot.open(tmp_path / "histograms.root") as file:
        assert file["b_n_map"].values().tolist() == [[1, 2], [3, 0], [5, 6]]
        assert file["b_n_map"].axis(1).member("fTitle") == "#eta_{#mu} p_{T}^{2}"
        assert file["b_n_map_2_high"].values()[1].tolist() == [2, 3]
    rows = pd.read_csv(tmp_path / "curves" / "b_n_map.csv")
    assert rows.iloc[2].tolist() == [1, 5, 0, 1, 3, 0.3]
    assert list(pd.read_csv(tmp_path / "curves" / "b_n_map_2.csv")) == ["x", "y", "y error"]
    assert (tmp_path / "b_n_notes.json").read_text() == "{}"
    assert_valid(tmp_path / "hepdata")


def assert_valid(folder):
    from hepdata_validator.full_submission_validator import FullSubmissionValidator

    validator = FullSubmissionValidator(autoload_remote_schemas=False)
    is_valid = validator.validate(archive=str(folder / "submission.tar.gz"))
    assert is_valid, [item.message for items in validator.get_messages().values() for item in items]


def test_the_hepdata_submission_is_valid_and_holds_the_numbers(output, sums, tmp_path):
    hf.save(hf.load(output), tmp_path, exports=["hepdata"], plots=False)
    assert_valid(tmp_path / "hepdata")
    table = YAML(typ="safe", pure=True).load(tmp_path / "hepdata" / "histograms_mass.yaml")
    assert table["independent_variables"][0]["values"][0] == {"low": 84, "high": 84.7}
    points = table["dependent_variables"][0]["values"]
    assert [point["value"] for point in points] == pytest.approx(sums[0][1:-1])
    assert [point["errors"][0]["symerror"] ** 2 for point in points] == pytest.approx(sums[1][1:-1])
