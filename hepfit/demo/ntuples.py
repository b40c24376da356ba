"""Small, seeded toy ntuples."""

from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
from numpy.random import Generator
from scipy.special import expit, softmax

from hepfit.core.results import Floats
from hepfit.demo import truth
from hepfit.demo.trees import single, write_tree

RESOLUTION, MUON_MASS = 1.4, 0.10566
_SUFFIXES = {"b": "pb", "c": "pc", "light": "pu", "tau": "ptau"}


def write_ntuples(folder: Path) -> None:
    """Write the demo's ROOT and CSV files."""
    dimuon, ttbar, zprime, data, flat, tables = np.random.default_rng(2718).spawn(6)
    folder.mkdir(parents=True, exist_ok=True)
    write_tree(folder / "dimuon.root", "Events", _dimuons(dimuon, 20_000))
    write_tree(folder / "jets.root", "Events", _events(ttbar, 40_000, truth.TTBAR_SLOPE))
    write_tree(folder / "zprime.root", "Events", _events(zprime, 10_000, truth.ZPRIME_SLOPE))
    recorded = _events(data, 5_000, truth.TTBAR_SLOPE)
    measured = [name for name in recorded["Jet"].fields if name not in ("hadronFlavour", "pt_true")]
    recorded = {"Jet": recorded["Jet"][measured]} | {k: recorded[k] for k in ("nPV", "event")}
    write_tree(folder / "jets_data.root", "Events", recorded)
    write_tree(folder / "jets_flat.root", "jets", _flat_jets(flat, 150_000))
    _write_tables(folder, tables)


def _dimuons(rng: Generator, events: int) -> dict[str, Any]:
    """A Z peak (a Voigt profile) on an exponential, between 60 and 120 GeV."""
    is_z = rng.random(2 * events) < 0.7
    peak = truth.Z_MASS + truth.Z_WIDTH / 2 * rng.standard_cauchy(len(is_z))
    true = np.where(is_z, peak, 50 + rng.exponential(25, len(is_z)))
    mass = true + rng.normal(0, RESOLUTION, len(true))
    inside = np.flatnonzero((mass > 60) & (mass < 120))[:events]
    mass, true = mass[inside], true[inside]
    # Back to back in the transverse plane, with the pT that gives this mass.
    half_gap = np.arctanh(rng.uniform(-0.85, 0.85, events))[:, None] * [1, -1]
    phi = rng.uniform(0, np.pi, events)[:, None] - [0, np.pi]
    muons = {
        "pt": np.sqrt(mass**2 / 4 - MUON_MASS**2)[:, None] / np.cosh(half_gap),
        "eta": rng.uniform(-1.1, 1.1, events)[:, None] + half_gap,
        "phi": phi,
        "mass": np.full((events, 2), MUON_MASS),
        "charge": (rng.choice([-1, 1], events)[:, None] * [1, -1]).astype(np.int32),
    }
    scalars = {"mass": mass, "mass_true": true, "mass_error": np.full(events, RESOLUTION)}
    return {
        "Muon": ak.from_regular(ak.zip(single(muons))),
        **single(scalars),
        "event": np.arange(events),
    }


def _jets(
    rng: Generator, count: int, pt_slope: float, shares: dict[str, float]
) -> tuple[dict[str, Any], dict[str, Floats]]:
    """Each jet's own columns with the taggers' probabilities, and each tagger's b score."""
    kind = rng.choice(len(shares), count, p=list(shares.values()))
    pt = (truth.LOWEST_PT + rng.exponential(pt_slope, count)).astype(np.float32)
    centres = np.array([truth.CENTRES[name] for name in shares])
    shared_noise = rng.normal(size=(count, 2))
    columns = {
        "pt": pt,
        "eta": 2.5 * (2 * rng.beta(1.6, 1.6, count) - 1),
        # Heavy jets look more like b jets, so tagging sculpts the mass.
        "mass": 0.14 * pt * np.exp(0.1 * shared_noise[:, 0] + rng.normal(0, 0.25, count)),
        "flavour": np.array([truth.FLAVOURS[name] for name in shares], np.int32)[kind],
    }
    scores = {}
    for tagger in truth.TAGGERS:
        apart = truth.separation(tagger, pt)[:, None, None] * centres
        noise = 0.9 * shared_noise + np.sqrt(1 - 0.9**2) * rng.normal(size=(count, 2))
        seen = apart[np.arange(count), kind] + noise
        probabilities = softmax(-np.square(seen[:, None] - apart).sum(axis=2) / 2, axis=1)
        for name, probability in zip(shares, probabilities.T, strict=True):
            columns[f"{tagger}_{_SUFFIXES[name]}"] = probability
        scores[f"btag{tagger}"] = expit(truth.SIGMOID_SLOPE * (seen[:, 0] - truth.SIGMOID_CENTRE))
    return columns, scores


def _events(rng: Generator, events: int, pt_slope: float) -> dict[str, Any]:
    """In the manner of CMS NanoAOD."""
    counts = rng.poisson(5, events)
    jets, scores = _jets(rng, counts.sum(), pt_slope, {"b": 0.3, "c": 0.1, "light": 0.6})
    scores["btagDeepFlavB"] = scores["btagDeep"]  # so that configs for NanoAOD run here too
    jets["hadronFlavour"] = jets.pop("flavour").astype(np.uint8)
    response = rng.normal(1, np.hypot(0.05, 0.6 / np.sqrt(jets["pt"]))).clip(0.3)
    jets["pt_true"] = jets["pt"] / response
    weight = rng.normal(1, 0.1, events) * np.where(rng.random(events) < 0.03, -1, 1)
    vertices = rng.poisson(35, events).astype(np.int32)
    tilt = np.exp(0.02 * (vertices - 35))
    weights = {"genWeight": weight, "weight_up": weight * tilt, "weight_down": weight / tilt}
    return {
        "Jet": ak.unflatten(ak.zip(single(jets | scores)), counts),
        **single(weights),
        "nPV": vertices,
        "event": np.arange(events),
    }


def _flat_jets(rng: Generator, count: int) -> dict[str, Any]:
    """In the manner of an ATLAS training sample: one jet per entry, in MeV."""
    shares = {"b": 0.3, "c": 0.1, "light": 0.55, "tau": 0.05}
    jets, _ = _jets(rng, count, truth.TTBAR_SLOPE, shares)
    jets["HadronConeExclTruthLabelID"] = jets.pop("flavour")
    in_mev = {name: 1000 * jets[name] for name in ("pt", "mass")}
    return single(jets | in_mev | {"weight": rng.lognormal(0, 0.2, count)})


def _write_tables(folder: Path, rng: Generator) -> None:
    t = np.arange(100, 4100, 200)
    error = np.full(len(t), 3.0)
    points = [t, rng.normal(240 * (1 - np.exp(-5.5e-4 * t)), error), error]
    epoch = np.arange(1, 61)
    loss = 0.25 + 0.6 * np.exp(-epoch / 8) - 0.0012 * epoch
    validation = loss + 0.01 + 1e-4 * (epoch - 20).clip(0) ** 2 + rng.normal(0, 0.003, len(epoch))
    for name, header, columns in [
        ("points.csv", "t,v,dv", points),
        ("training.csv", "epoch,loss,val_loss", [epoch, loss, validation]),
    ]:
        np.savetxt(folder / name, np.transpose(columns), "%.5g", ",", header=header, comments="")
