"""Toy candidates for B → J/ψ K_S, with a mass in GeV and a decay time in ps."""

from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy.stats import crystalball

from hepfit.core.results import Floats
from hepfit.demo import truth
from hepfit.demo.trees import single, write_tree

_LOW, _HIGH = 5.1, 5.6


def write_decay_ntuples(folder: Path) -> None:
    """Write decays_simulation, which holds B0 alone, and decays_data."""
    simulated, recorded = np.random.default_rng(5280).spawn(2)
    background = _LOW + recorded.exponential(0.5, 30_000), recorded.exponential(0.4, 30_000)
    data = [_mesons(recorded, name, count, 0.011) for name, count in (("B0", 10_000), ("Bs", 600))]
    for name, (mass, time) in {
        "decays_simulation": _mesons(simulated, "B0", 40_000, 0.010),
        "decays_data": recorded.permutation(np.hstack([*data, background]), axis=1),
    }.items():
        inside = (mass > _LOW) & (mass < _HIGH)
        columns = single({"mass": mass[inside], "time": time[inside]})
        write_tree(folder / f"{name}.root", "Events", columns)


def _mesons(rng: Generator, name: str, count: int, resolution: float) -> Floats:
    mass, lifetime = truth.MESONS[name]
    masses = crystalball.rvs(1.5, 4, mass, resolution, size=count, random_state=rng)
    return np.array([masses, rng.exponential(lifetime, count)])
