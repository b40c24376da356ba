import numpy as np
import pytest
import uproot

from hepfit.runs.runner import execute

AWKWARD_NAME = "../<b>=a_b & $x$ 100%"


@pytest.fixture(scope="session")
def analysis(tmp_path_factory):
    """A config with a histogram, a fit and a classifier, and the columns that it reads."""
    random = np.random.default_rng(2)
    is_b = random.random(2000) < 0.3
    columns = {
        "mass": random.normal(91, 3, 2000),
        "w": random.uniform(0.5, 1.5, 2000),
        "is_b": is_b,
        "score": random.normal(2.0 * is_b),
    }
    path = tmp_path_factory.mktemp("input") / "events.root"
    with uproot.recreate(path) as file:
        file.mktree("t", {name: array.dtype for name, array in columns.items()}).extend(columns)
    mass = {"sample": "s", "value": "mass", "bins": 20, "range": [84, 98], "unit": "GeV"}
    config = {
        "samples": {"s": {"files": str(path), "weight": "w"}},
        "histograms": {"mass": mass, AWKWARD_NAME: mass | {"bins": 2}},
        "fits": {"z": {"histogram": "mass", "model": "gauss"}},
        "classifiers": {
            "tag": {
                "sample": "s",
                "classes": {"b": "is_b", "light": "not is_b"},
                "signal": "b",
                "scores": {"<i>net</i> %{x}": "score"},
                "working_points": {"half": {"efficiency": 0.5}},
            }
        },
        "require": ["fits.z.valid", "fits.z.parameters.mean.value > 100"],
        "exports": ["root", "uhi", "csv", "markdown", "latex"],
    }
    return config, columns


@pytest.fixture(scope="session")
def output(analysis, tmp_path_factory):
    """The analysis's output folder, without plots."""
    folder = tmp_path_factory.mktemp("output")
    execute(analysis[0], folder, plots=False)
    return folder
