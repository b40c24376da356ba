"""Toy data and simulation that differ in known ways, for corrections and scale factors."""

from pathlib import Path
from typing import Any

import awkward as ak
import numpy as np
from numpy.random import Generator
from scipy.special import expit, logit, ndtr, ndtri

from hepfit.core.results import Floats
from hepfit.demo import truth
from hepfit.demo.correction_files import BLOCKS, GOOD_BLOCKS
from hepfit.demo.trees import single, write_tree

_FLAVOURS = ("b", "c", "light")
_SHARES = {"top": (0.4, 0.1, 0.5), "wjets": (0.04, 0.16, 0.8)}
_JETS = {"top": 4.0, "wjets": 2.0}
_VERTEX_MASSES = np.array([(7.0, 0.32), (6.0, 0.22), (2.0, 0.35)])  # gamma shape and scale


def write_calibration_ntuples(folder: Path) -> None:
    """Write muon_top, muon_wjets, muon_data, pairs_simulation and pairs_data."""
    top, wjets, data, simulated, recorded = np.random.default_rng(1618).spawn(5)
    for name, branches in {
        "muon_top": _simulation(top, "top", 30_000),
        "muon_wjets": _simulation(wjets, "wjets", 20_000),
        "muon_data": _data(data),
        "pairs_simulation": _pairs(simulated, 60_000, "simulation"),
        "pairs_data": _pairs(recorded, 60_000, "data"),
    }.items():
        write_tree(folder / f"{name}.root", "Events", branches)


def _generator_weights(rng: Generator, events: int) -> Floats:
    return rng.normal(1, 0.1, events) * np.where(rng.random(events) < 0.03, -1, 1)


def _simulation(rng: Generator, process: str, events: int) -> dict[str, Any]:
    found = _events(rng, np.full(events, process), np.full(events, _JETS[process]), False)
    return found | single({"genWeight": _generator_weights(rng, events)})


def _data(rng: Generator) -> dict[str, Any]:
    """The blocks outside the luminosity mask have noise, in the form of more jets."""
    runs, blocks = np.array([(run, n + 1) for run in GOOD_BLOCKS for n in range(BLOCKS)]).T
    is_good = np.array(
        [any(a <= n <= b for a, b in GOOD_BLOCKS[run]) for run, n in zip(runs, blocks, strict=True)]
    )
    rates = 1000 * truth.LUMI * np.array(list(truth.CROSS_SECTIONS.values()))
    block = np.repeat(np.arange(len(runs)), rng.poisson(rates.sum() / is_good.sum(), len(runs)))
    process = rng.choice(list(truth.CROSS_SECTIONS), len(block), p=rates / rates.sum())
    jets = np.where(process == "top", _JETS["top"], _JETS["wjets"]) + 4 * ~is_good[block]
    found = _events(rng, process, jets, True)
    del found["Pileup_nTrueInt"]
    numbers = {"run": runs[block], "luminosityBlock": blocks[block]}
    return found | {name: values.astype(np.uint32) for name, values in numbers.items()}


def _events(rng: Generator, process: Any, mean_jets: Floats, is_data: bool) -> dict[str, Any]:
    """One muon and some jets. As in NanoAOD, the muon is among the jets too."""
    events, counts = len(process), rng.poisson(mean_jets) + 1
    size, fakes = counts.sum(), np.cumsum(counts) - counts
    shares = np.where((process == "top")[:, None], _SHARES["top"], _SHARES["wjets"])
    kind = (rng.random((size, 1)) > np.repeat(shares.cumsum(axis=1)[:, :2], counts, 0)).sum(axis=1)
    kind[fakes] = _FLAVOURS.index("light")
    pt = (truth.LOWEST_PT + rng.exponential(truth.TTBAR_SLOPE, size)).astype(np.float32)
    jets = {
        "pt": pt,
        "eta": 3 * (2 * rng.beta(2, 2, size) - 1),
        "phi": rng.uniform(-np.pi, np.pi, size),
        "btagDeepFlavB": _scores(rng, kind, pt, is_data),
        "svMass": rng.gamma(*_VERTEX_MASSES[kind].T),
    }
    if not is_data:
        jets["hadronFlavour"] = np.array([truth.FLAVOURS[f] for f in _FLAVOURS], np.uint8)[kind]
    muons = {name: jets[name][fakes] for name in ("pt", "eta", "phi")}
    muons["pt"] = muons["pt"] * rng.uniform(0.85, 1, events)
    muons["eta"] = muons["eta"] + rng.normal(0, 0.02, events)
    order = np.lexsort((-pt, np.repeat(np.arange(events), counts)))
    profile = truth.data_pileup_profile() if is_data else truth.pileup_profile()
    collisions = rng.choice(len(profile), events, p=profile) + rng.uniform(0, 0.99, events)
    return {
        "Jet": ak.unflatten(ak.zip(single(jets))[order], counts),
        "Muon": ak.unflatten(ak.zip(single(muons)), np.ones(events, int)),
        "Pileup_nTrueInt": collisions.astype(np.float32),
        "PV_npvs": rng.poisson(0.7 * collisions).astype(np.int32),
        "event": np.arange(events),
    }


def _scores(rng: Generator, kind: Any, pt: Floats, is_data: bool) -> Floats:
    """The tagger Deep. In data, ranks are stretched to give each working point its scale factor."""
    centre = np.array([truth.CENTRES[f][0] for f in _FLAVOURS])[kind] * truth.separation("Deep", pt)
    rank = rng.random(len(kind))  # the share of such jets that have a higher score
    if is_data:
        points = sorted(truth.WORKING_POINTS, key=truth.WORKING_POINTS.__getitem__, reverse=True)
        thresholds = np.array([1, *map(truth.WORKING_POINTS.get, points), 0])
        cuts = logit(thresholds) / truth.SIGMOID_SLOPE + truth.SIGMOID_CENTRE
        factors = np.array([[1, *map(truth.SCALE_FACTORS[f].get, points), 1] for f in _FLAVOURS])
        simulated = ndtr(centre[:, None] - cuts)
        recorded = simulated * factors[kind]
        shares = ((rank[:, None] - recorded[:, :-1]) / np.diff(recorded)).clip(0, 1)
        rank = (shares * np.diff(simulated)).sum(axis=1)
    return np.asarray(expit(truth.SIGMOID_SLOPE * (centre - ndtri(rank) - truth.SIGMOID_CENTRE)))


def _pairs(rng: Generator, count: int, kind: str) -> dict[str, Any]:
    """Muon pairs for tag and probe: a Voigt profile on an exponential, from 60 to 120 GeV."""
    is_z = rng.random(count) < (0.8 if kind == "data" else 0.9)
    peak = truth.Z_MASS + truth.Z_WIDTH / 2 * rng.standard_cauchy(count)
    peak += rng.normal(0, truth.PAIR_RESOLUTION[kind], count)
    mass = np.where(is_z, peak, 60 + rng.exponential(30, count))
    pt = truth.LOWEST_PT + np.where(is_z, rng.gamma(3, 7, count), rng.exponential(18, count))
    factor = truth.ISOLATION_SCALE_FACTOR if kind == "data" else 1
    efficiency = np.where(is_z, factor * truth.isolation_efficiency(pt), 0.4)
    # An exponential has this efficiency below the threshold.
    isolation = rng.exponential(truth.ISOLATED / -np.log1p(-efficiency))
    columns = {
        "mass": mass,
        "probe_pt": pt,
        "probe_eta": rng.uniform(-2.4, 2.4, count),
        "probe_iso": isolation,
    }
    if kind != "data":
        columns |= {"is_z": is_z, "genWeight": _generator_weights(rng, count)}
    return single({name: one[(mass > 60) & (mass < 120)] for name, one in columns.items()})
