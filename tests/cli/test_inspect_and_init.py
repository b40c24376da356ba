"""``hepfit inspect`` and ``hepfit init``."""

import re
from pathlib import Path

import awkward as ak
import numpy as np
import pytest
import uproot

import hepfit as hf
from hepfit.cli.inspection import inspect_file
from hepfit.cli.starter_config import starter_config

pytestmark = pytest.mark.filterwarnings("ignore::hepfit.HepfitWarning")


@pytest.fixture
def start(tmp_path):
    """Runs the config that init writes for a file."""

    def call(path, **options):
        config = tmp_path / "configs" / "a.yaml"
        config.parent.mkdir(exist_ok=True)
        config.write_text(starter_config(str(path), config.parent, **options), encoding="utf-8")
        run = hf.run(config)
        assert not run.failures
        return run

    return call


def test_inspect_lists_branches_with_their_types(written_by_root):
    (table,) = inspect_file(str(written_by_root / "ttree.root"))
    assert table.title == "t: TTree, 60 entries"
    expected = {
        "n": "int32",
        "grid": "list of list of float32",
        "text": "text",
        "list.a": "float64",
    }
    assert expected.items() <= dict(table.rows).items()
    assert "list" not in dict(table.rows)
    (table,) = inspect_file(str(written_by_root / "rntuple.root"))
    assert dict(table.rows)["either"].startswith("not usable")


def test_inspect_lists_objects(written_by_root):
    (table,) = inspect_file(str(written_by_root / "objects.root"))
    rows = {name: rest for name, *rest in table.rows}
    assert rows["deep/counts"][:2] == ["TH1F", "10 bins from 0 to 1"]
    assert rows["efficiency"][:2] == ["TEfficiency", "5 bins from 0 to 1"]
    assert rows["errors"][:2] == ["TGraphErrors", "4 points"]


def test_inspect_filters_by_part_or_pattern(written_by_root):
    path = str(written_by_root / "ttree.root")
    assert [name for name, _ in inspect_file(path, "LIST")[0].rows] == ["list.a", "list.b"]
    assert [name for name, _ in inspect_file(path, "pa*s")[0].rows] == ["pairs"]
    with pytest.raises(hf.HepfitError, match="did you mean 'grid'"):
        inspect_file(path, "gird")


@pytest.mark.parametrize("name", ["ttree.root", "rntuple.root", "objects.root"])
def test_init_runs_on_what_root_wrote(start, written_by_root, name):
    histograms = start(written_by_root / name).histograms
    assert len(histograms) == 4
    assert all(histogram.values.sum() > 0 for histogram in histograms.values())


def test_init_keeps_names_as_text(start, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["a: {b} #c", "it's $5 \\tau", "null", "../Δm"]
    path = Path("*my: 'data' #1.tsv")
    path.write_text("\t".join(names) + "\n1\t2\t3\t4\n2\t3\t4\t5\n", encoding="utf-8")
    histograms = start(path).histograms.values()
    assert [one.edges.tolist() for one in histograms] == [
        [n + 0.5, n + 1.5, n + 2.5] for n in range(4)
    ]
    assert all(one.values.tolist() == [1, 1] for one in histograms)


@pytest.mark.parametrize(
    "values",
    [[], [0.25], [np.nan], [1e-30, 2e-30], [-1e300, 1e300], [1e15, 1e15 + 0.5], [2**62, 2**62 + 1]],
)
def test_init_finds_a_range_for_any_values(start, tmp_path, write_root, values):
    (histogram,) = start(
        write_root(tmp_path / "a.root", {"x": np.array(values)})
    ).histograms.values()
    assert histogram.values.sum() == np.isfinite(values).sum()


def test_init_passes_over_a_column_that_only_rounding_moves(start, tmp_path, write_root):
    arrays = {"mass": np.array([0.10565836, 0.10565839]), "x": np.array([1.0, 2.0])}
    assert list(start(write_root(tmp_path / "a.root", arrays)).histograms) == ["x"]


def test_init_chooses_the_largest_tree(start, tmp_path):
    with uproot.recreate(tmp_path / "a.root") as file:
        for name, values in {"meta": [1.0], "a/b/nominal": [1.0, 2.0]}.items():
            branch = name.rpartition("/")[2]
            file.mktree(name, {branch: "f8"}).extend({branch: values})
    assert list(start(tmp_path / "a.root").histograms) == ["nominal"]
    assert list(start(tmp_path / "a.root", tree="meta").histograms) == ["meta"]


def test_init_recognises_nanoaod(start, tmp_path, write_root):
    random = np.random.default_rng(1)
    flavour = random.choice([0, 4, 5], 3000)
    jets = {"pt": random.uniform(30, 90, 3000), "eta": np.zeros(3000), "hadronFlavour": flavour}
    for tagger in ("DeepFlavB", "PNetB", "PNetCvL", "DeepC"):
        jets[f"btag{tagger}"] = random.beta(1 + flavour, 2)
    jets["btagPNetB"][::50] = -1
    arrays = {
        f"Jet_{name}": ak.unflatten(values, 3 * np.ones(1000, int)) for name, values in jets.items()
    }
    run = start(write_root(tmp_path / "a.root", arrays | {"genWeight": np.full(1000, 2.0)}))
    assert list(run.classifiers["btag"].scores) == ["DeepJet", "ParticleNet"]
    assert run.provenance.config["classifiers"]["btag"]["scores"]["ParticleNet"]["missing"] == [-1]
    assert run.histograms["Jet_pt"].values.sum() == 6000


@pytest.mark.parametrize("prefix", ["", "jet_"])
def test_init_recognises_atlas_taggers(start, tmp_path, write_root, prefix):
    random = np.random.default_rng(1)
    arrays = {"HadronConeExclTruthLabelID": random.choice([0, 4, 5, 15], 2000)}
    for tagger in ("GN2v01", "DL1dv01"):
        arrays |= {f"{tagger}_p{flavour}": random.random(2000) for flavour in "bcu"}
    arrays |= {"GN2v01_ptau": random.random(2000)}
    run = start(write_root(tmp_path / "a.root", {prefix + k: v for k, v in arrays.items()}))
    assert list(run.classifiers["btag"].scores) == ["GN2v01", "DL1dv01"]
    written = run.provenance.config["classifiers"]["btag"]["scores"]
    assert written["GN2v01"]["fractions"] == {"c": 0.2, "tau": 0.01}
    assert written["DL1dv01"]["fractions"] == {"c": 0.018}
    points = run.classifiers["btag"].scores["GN2v01"].working_points
    assert list(points) == ["eff65", "eff70", "eff77", "eff85", "eff90"]
    b, c, u, tau = (arrays[f"GN2v01_p{flavour}"] for flavour in ("b", "c", "u", "tau"))
    score = np.log(b / (0.2 * c + 0.01 * tau + 0.79 * u))[arrays["HadronConeExclTruthLabelID"] == 5]
    assert np.mean(score > points["eff90"].threshold) == pytest.approx(0.9, abs=1 / len(score))


@pytest.mark.parametrize("name", ["EventData", "Other"])
def test_init_passes_over_the_bookkeeping_of_physlite(start, tmp_path, name):
    with uproot.recreate(tmp_path / "a.root") as file:
        file.mkrntuple("##Links", {"index": np.arange(50)})
        file.mkrntuple(name, {"a": np.arange(3.0), "AnalysisJetsAuxDyn:pt": np.arange(3.0)})
    assert list(start(tmp_path / "a.root").histograms) == ["AnalysisJetsAuxDyn_pt", "a"]


def test_the_commented_fit_runs_too(tmp_path, write_root):
    random = np.random.default_rng(1)
    values = np.r_[random.normal(5, 0.3, 2000), random.exponential(3, 3000)]
    text = starter_config(str(write_root(tmp_path / "a.root", {"m": values})), tmp_path)
    fits = re.search(r"# fits:(\n#.*)*", text)[0]
    (tmp_path / "a.yaml").write_text(text.replace(fits, re.sub(r"(?m)^# ", "", fits)))
    assert hf.run(tmp_path / "a.yaml").fits["peak"].parameters["sig.mean"].value == pytest.approx(
        5, abs=0.05
    )
