import json

import numpy as np
import uproot

import hepfit as hf


def test_a_run_histograms_a_tree_and_loads_back(tmp_path, cli):
    x = np.random.default_rng(1).normal(size=1000)
    with uproot.recreate(tmp_path / "x.root") as file:
        file.mktree("t", {"x": "f8"}).extend({"x": x})
    (tmp_path / "a.yaml").write_text(
        "samples: {s: {files: x.root}}\n"
        "histograms: {h: {sample: s, value: x, bins: 8, range: [-2, 2]}}\n"
    )
    assert cli("run", "a.yaml", "-o", "out", "--no-plots").returncode == 0
    stored = json.loads((tmp_path / "out" / "results.json").read_text())
    assert stored["histograms"]["h"]["values"] == np.histogram(x, 8, (-2, 2))[0].tolist()
    assert hf.load(tmp_path / "out").histograms == hf.run(tmp_path / "a.yaml").histograms
