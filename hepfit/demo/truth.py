"""The truth behind the toy files: taggers' efficiencies, and how data differ from simulation.

A tagger sees each jet as a point in a plane, drawn from a unit Gaussian around its flavour's
centre. Better taggers, and jets near 100 GeV, have the centres further apart. ``Jet_btagNAME`` is
a sigmoid of the first coordinate, so its efficiency is an error function.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import logit, ndtr

from hepfit.core.results import Floats

TAGGERS = {"Baseline": 0.85, "Deep": 1.0, "Graph": 1.13}
FLAVOURS = {"b": 5, "c": 4, "light": 0, "tau": 15}
CENTRES = {"b": (3.3, 0.0), "c": (1.4, 1.2), "light": (0.0, 0.0), "tau": (1.0, -1.4)}
SIGMOID_SLOPE, SIGMOID_CENTRE = 1.8, 2.0
# pT is LOWEST_PT plus an exponential, in GeV.
LOWEST_PT, TTBAR_SLOPE, ZPRIME_SLOPE = 20.0, 55.0, 400.0
Z_MASS, Z_WIDTH = 91.1876, 2.4952

# muon_data.root holds LUMI (1/fb) of muon_top.root and muon_wjets.root, in its good blocks.
LUMI, CROSS_SECTIONS = 1.0, {"top": 12.0, "wjets": 8.0}
# Thresholds on Jet_btagDeepFlavB, and the efficiency in data over that in simulation, at any pT.
WORKING_POINTS = {"L": 0.2153, "M": 0.6428, "T": 0.8768}
SCALE_FACTORS = {
    "b": {"L": 0.96, "M": 0.92, "T": 0.88},
    "c": {"L": 0.98, "M": 0.95, "T": 0.92},
    "light": {"L": 1.1, "M": 1.2, "T": 1.3},
}
# In pairs_data.root and pairs_simulation.root, for a probe from a Z with probe_iso < ISOLATED.
ISOLATED, ISOLATION_SCALE_FACTOR = 0.15, 0.96
PAIR_RESOLUTION = {"simulation": 1.4, "data": 1.7}
# The mass in GeV and the lifetime in ps of the peaks in decays_data.root.
MESONS = {"B0": (5.2797, 1.52), "Bs": (5.3669, 1.62)}


def separation(tagger: str, pt: ArrayLike) -> Floats:
    return np.asarray(TAGGERS[tagger] * (1.05 - 0.07 * np.log(np.divide(pt, 100)) ** 2).clip(0.3))


def efficiency(tagger: str, flavour: str, threshold: float, pt: ArrayLike | None = None) -> float:
    """P(Jet_btagNAME > threshold), averaged over ``pt``: by default, the spectrum of jets.root."""
    if pt is None:
        pt = LOWEST_PT - TTBAR_SLOPE * np.log((np.arange(20_000) + 0.5) / 20_000)
    cut = logit(threshold) / SIGMOID_SLOPE + SIGMOID_CENTRE
    return float(np.mean(ndtr(CENTRES[flavour][0] * separation(tagger, pt) - cut)))


def rejection(tagger: str, flavour: str, b_efficiency: float, pt: ArrayLike | None = None) -> float:
    """The true rejection of a flavour at a b efficiency."""
    threshold = brentq(lambda t: efficiency(tagger, "b", t, pt) - b_efficiency, 1e-9, 1 - 1e-9)
    return 1 / efficiency(tagger, flavour, threshold, pt)


def isolation_efficiency(pt: ArrayLike) -> Floats:
    """Of a probe from a Z in simulation. In data it is ISOLATION_SCALE_FACTOR times this."""
    return np.asarray(0.99 - 0.2 * np.exp(-np.subtract(pt, LOWEST_PT) / 20))


def pileup_profile(mean: float = 30.0, width: float = 10.0) -> Floats:
    """The share of events with 0 to 1, ..., 99 to 100 collisions: by default in simulation."""
    profile = np.exp(-0.5 * ((np.arange(100) + 0.5 - mean) / width) ** 2)
    return np.asarray(profile / profile.sum())


def data_pileup_profile(scale: float = 1.0) -> Floats:
    return pileup_profile(34 * scale, 8 * scale)
