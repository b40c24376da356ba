import json
import shutil
from pathlib import Path

import numpy as np
import pytest

import hepfit as hf
from hepfit.output.packing import read_arrays, write_arrays
from hepfit.runs.runner import execute

TWO = "SAMPLE\nhistograms: {a: HISTOGRAM, b: HISTOGRAM}"


@pytest.fixture
def earlier(config):
    return hf.run(config(TWO), "out", plots=False)


FORMAT_1 = Path(__file__).parents[1] / "product" / "format_1"


def test_results_json_is_strict_and_has_an_array_on_one_line(earlier):
    text = Path("out/results.json").read_text()
    assert json.loads(text, parse_constant=pytest.fail)["format"] == 2
    assert '"edges": [70.0, 80.0, 90.0, 100.0, 110.0],' in text


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("results.json", lambda content: content[:200], "damaged"),
        ("results.json", lambda content: b"[]", "damaged"),
        ("results.json", lambda content: content.replace(b'at": 2', b'at": 3'), "format 3"),
        ("results.json", lambda content: content.replace(b"70.0", b"71.0"), "edited or damaged"),
        ("arrays.npz", lambda content: content[:50], "damaged"),
    ],
)
def test_a_damaged_folder_is_named(earlier, name, damage, cause):
    Path("out", name).write_bytes(damage(Path("out", name).read_bytes()))
    with pytest.raises(hf.HepfitError, match=cause):
        hf.load("out")
    with pytest.raises(hf.HepfitError, match="--only keeps"):
        hf.run("a.yaml", "out", only="a")


def test_arrays_come_back_bit_for_bit(tmp_path):
    odd = np.array([0.0, -0.0, np.nan, -np.nan, np.inf, 5e-324, 1e200, 0.1])
    arrays = {
        ("s", "sumw", "b"): odd,
        ("s", "sumw2", "b"): odd[::-1].copy(),
        ("s", "sumw2", "alone"): odd.reshape(2, 4),
        ("upper", "sumw2"): odd,
        ("upper", "sumw"): odd[::-1].copy(),
        ("lower", "sumw"): odd,
        ("empty", 0): np.zeros((0, 3)),
        ("number",): np.array(np.nan),
    }
    write_arrays(arrays, tmp_path / "a.npz")
    assert {key: (a.shape, a.tobytes()) for key, a in read_arrays(tmp_path / "a.npz").items()} == {
        key: (a.shape, a.tobytes()) for key, a in arrays.items()
    }


def test_a_scores_fine_bins_take_little_more_room_than_its_entries(analysis, output):
    entries = len(analysis[1]["score"])
    other_arrays = 30_000
    assert (output / "arrays.npz").stat().st_size < 2 * 8 * entries + other_arrays


def test_another_runs_arrays_are_refused(analysis, output, tmp_path):
    execute(analysis[0], tmp_path, plots=False, overrides={"samples.s.weight": "2 * w"})
    shutil.copy(output / "arrays.npz", tmp_path)
    with pytest.raises(hf.HepfitError, match=r"arrays\.npz belongs to another run"):
        hf.load(tmp_path)
    shutil.copy(FORMAT_1 / "results.json", tmp_path)
    with pytest.raises(hf.HepfitError, match=r"arrays\.npz belongs to another run"):
        hf.load(tmp_path)


@pytest.mark.parametrize("name", ["results.json", "arrays.npz"])
def test_a_flipped_bit_is_refused_or_changes_nothing(output, tmp_path, name):
    for file in ("results.json", "arrays.npz"):
        shutil.copy(output / file, tmp_path)
    sound, content, refused = hf.load(output), (output / name).read_bytes(), 0
    # The ends hold the headers.
    places = np.r_[0:120:2, -200:0:4, np.linspace(0, len(content) - 1, 60).astype(int)]
    for count, place in enumerate(places):
        damaged = bytearray(content)
        damaged[place] ^= 1 << count % 8
        (tmp_path / name).write_bytes(damaged)
        try:
            assert hf.load(tmp_path) == sound
        except hf.HepfitError:
            refused += 1
    assert refused > len(places) / 2


def test_other_indents_and_line_endings_are_no_edit(earlier):
    content = json.loads(Path("out/results.json").read_text())
    Path("out/results.json").write_text(json.dumps(content, indent=4), newline="\r\n")
    assert hf.load("out") == earlier


def test_an_edit_without_the_checksum_loads_if_it_can_be_shown(earlier):
    content = json.loads(Path("out/results.json").read_text())
    del content["checksum"]
    content["histograms"]["a"]["label"] = "edited"
    Path("out/results.json").write_text(json.dumps(content))
    assert hf.load("out").histograms["a"].label == "edited"
    content["histograms"]["a"]["values"].pop()
    Path("out/results.json").write_text(json.dumps(content))
    with pytest.raises(hf.HepfitError, match="damaged"):
        hf.load("out")
