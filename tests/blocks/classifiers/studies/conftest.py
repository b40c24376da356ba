import warnings

import numpy as np
import pytest
from scipy.special import softmax

import hepfit as hf


@pytest.fixture(scope="session")
def jets():
    """Flat jets with two correlated scores, three probabilities and some negative weights."""
    rng = np.random.default_rng(5)
    n = 60_000
    flavour = rng.choice([5, 4, 0], n, p=[0.4, 0.2, 0.4])
    shift = np.select([flavour == 5, flavour == 4], [2.5, 1.0])
    pt, noise = rng.uniform(0, 110, n), rng.normal(size=n)
    logits = 1.5 * (flavour[:, None] == [5, 4, 0]) + rng.normal(size=(n, 3))
    pb, pc, pu = softmax(logits, axis=1).T
    return {
        "Jet_hadronFlavour": flavour,
        "pt": pt,
        "eta": rng.uniform(0, 2.5, n),
        "one": noise + shift * (0.8 + pt / 250),
        "two": (0.9 * noise + 0.4 * rng.normal(size=n) + shift).astype(np.float32),
        "T_pb": pb,
        "T_pc": pc,
        "T_pu": pu,
        "w": rng.lognormal(0, 0.3, n) * np.where(rng.random(n) < 0.05, -1, 1),
    }


@pytest.fixture(scope="session")
def quietly():
    """``hf.run``, with its warnings left in the results."""

    def run(config, *arguments, **options):
        with warnings.catch_warnings(action="ignore", category=hf.HepfitWarning):
            return hf.run(config, *arguments, **options)

    return run


@pytest.fixture(scope="session")
def classify(quietly, jets):
    """Runs one classifier with the CMS flavours on these columns."""

    def run(columns=jets, weight=None, **keys):
        entry = {
            "sample": "jets",
            "preset": "cms",
            "scores": {"one": "one", "two": "two"},
            "working_points": {"eff": {"efficiency": 0.7}, "M": {"mistag": 0.02, "of": "light"}},
        }
        samples = {"jets": {"files": columns, "weight": weight}}
        return quietly({"samples": samples, "classifiers": {"tag": entry | keys}}).classifiers[
            "tag"
        ]

    return run
